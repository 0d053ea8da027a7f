//! What the benchmark of the GPU measures of a whole method. None of it is part of the public interface.

use std::time::Instant;

use ccp_core::Problem;

use crate::driver::{Step, Task, pool};
use crate::error::SolveError;
use crate::gpu::timing::{SPELL, median_seconds};
use crate::options::Options;
use crate::solver::Solver;
use crate::support::Clock;

/// Steps after which the batches have their full length.
const WARM_UP: usize = 3000;

/// The time of a method's step on either device, without its set-up and the driver's checks.
#[doc(hidden)]
pub fn step_seconds(problem: &Problem, options: &Options, solver: &dyn Solver) -> Result<f64, SolveError> {
    let task =
        Task::new(problem.clone(), options.clone(), Clock::start(None, None), options.threads.unwrap_or(1));
    let measure = || {
        let (mut method, began) = (solver.start(&task)?, Instant::now());
        let mut step = || if let Step::Failed(error) = method.step() { Err(error) } else { Ok(1) };
        for _ in (0..WARM_UP).take_while(|_| began.elapsed() < 3 * SPELL) {
            step()?;
        }
        median_seconds(step)
    };
    pool::of(Some(task.threads())).map_or_else(measure, |pool| pool.install(measure))
}
