//! A solve inside the task's.

use ccp_core::Problem;

use super::islands::start_stages;
use crate::driver::{Outcome, Run, Task, factor_m};
use crate::error::SolveError;
use crate::options::Options;
use crate::support::Clock;

/// The stages on a problem that is a part or a step of the task's, and the body velocities that they find.
pub(super) fn run_stages(
    task: &Task,
    problem: Problem,
    options: Options,
) -> Result<(Outcome, Vec<f64>), SolveError> {
    let clock = Clock::start(options.time_limit, options.cancel.clone());
    if !factor_m(&problem, &options, &clock)? {
        return Err(SolveError::Unsupported("the time ran out".into()));
    }
    let inner = Task::new(problem, options, clock, task.threads());
    let mut run = Run::new(&inner);
    let ending = run.ending_at_start().map_or_else(|| run.iterate(&mut *start_stages(&inner)?), Ok)?;
    let outcome = run.finish(ending);
    task.count(outcome.work.unwrap_or_default());
    let velocities = inner.judge().body_velocities(inner.problem(), &outcome.impulses, Vec::new());
    Ok((outcome, velocities.unwrap_or_default()))
}
