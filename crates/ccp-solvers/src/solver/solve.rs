//! One solve, from the options to the solution.

use ccp_core::{Device, Evaluation, Model, Problem, SolutionParts};

use super::attempt::{Starter, find_conflict, find_relaxed_conflict, run, solution};
use super::outer_loop::OuterLoop;
use super::pose::pose_noting;
use super::{Solver, advice};
use crate::driver::{Method, Task, factor_m};
use crate::error::SolveError;
use crate::gpu::{self, Adapter};
use crate::options::Options;
use crate::support::Clock;
use crate::{Solution, Status, unresisted};

/// A solver, inside the outer loop if it needs one for the task's model.
struct Looped<'a, S: ?Sized>(&'a S);

impl<S: Solver + ?Sized> Starter for Looped<'_, S> {
    fn method<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        match self.0.capabilities().outer_loop.filter(|_| task.model() == Model::Coulomb) {
            Some(frozen) => Ok(Box::new(OuterLoop::new(self, task, frozen))),
            None => self.0.start(task),
        }
    }
}

/// Solves under the driver.
pub(crate) fn drive<S: Solver + ?Sized>(
    solver: &S,
    problem: &Problem,
    options: &Options,
) -> Result<Solution, SolveError> {
    let (clock, mut notes) = (Clock::start(options.time_limit, options.cancel.clone()), Vec::new());
    options.validate(problem)?;
    solver.capabilities().check(&solver.name(), problem, options)?;
    let adapter = (options.device == Device::Gpu).then(|| clock.paused(|_| gpu::open())).transpose()?;
    notes.extend(adapter.iter().filter(|adapter| adapter.is_software()).map(|adapter| {
        format!("{} is no GPU but software, which is far slower than the device cpu", adapter.name())
    }));
    if problem.has_coupled_m() && !factor_m(problem, options, &clock)? {
        return Ok(unfactored(solver.name(), problem, options, &clock));
    }
    solver.capabilities().check_mass(&solver.name(), problem, options)?;
    let (task, mut outcome) =
        run(&Looped(solver), pose_noting(problem, options, &mut notes)?, options, clock)?;
    notes.into_iter().for_each(|note| task.note(note));
    let mut seconds = task.machine.clock.elapsed();
    if !matches!(outcome.status, Status::Converged | Status::Interrupted) && task.tolerance() > 0.0 {
        if let Some(certificate) = find_conflict(&task, &outcome) {
            (outcome.status, outcome.certificate) = (Status::Infeasible, Some(certificate));
            seconds = task.machine.clock.elapsed();
        }
        let is_coulomb = task.model() == Model::Coulomb;
        let relaxed_conflict = is_coulomb.then(|| find_relaxed_conflict(&task, &outcome)).flatten();
        advice::explain(&solver.name(), &task, &outcome, relaxed_conflict.as_ref());
    }
    if task.problem().free_motions() > 0 && outcome.status != Status::Infeasible {
        let converged = outcome.status == Status::Converged;
        let impulses = if converged || outcome.last.is_empty() { &outcome.impulses } else { &outcome.last };
        // A solve that a limit cut short says nothing of which constraints hold.
        if converged || matches!(outcome.status, Status::Stalled | Status::Diverged) {
            unresisted::report(task.problem(), impulses, converged, &task.machine)?
                .into_iter()
                .for_each(|note| task.note(note));
            seconds = task.machine.clock.elapsed();
        }
    }
    let parts = solution(solver.name(), task, outcome, seconds.as_secs_f64()).into_parts();
    Ok(Solution::from_parts(SolutionParts {
        adapter: adapter.as_ref().map(Adapter::name).map(Into::into),
        ..parts
    }))
}

/// The start, for a solve that ended before M was factored.
fn unfactored(solver: String, problem: &Problem, options: &Options, clock: &Clock) -> Solution {
    Solution::from_parts(SolutionParts {
        status: if clock.is_cancelled() { Status::Interrupted } else { Status::TimeLimit },
        solver,
        problem: problem.clone().with_model(options.model.unwrap_or(problem.model())),
        residual_kind: options.residual,
        iterations: 0,
        work: None,
        evaluation: Evaluation::UNKNOWN,
        seconds: clock.elapsed().as_secs_f64(),
        impulses: options.warm_start.clone().unwrap_or_else(|| vec![0.0; problem.rows()]),
        velocities: None,
        history: Vec::new(),
        certificate: None,
        adapter: None,
        notes: vec!["the solve ended before M was factored, so there is no iterate and no residual".into()],
    })
}
