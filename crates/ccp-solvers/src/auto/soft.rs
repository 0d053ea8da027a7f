//! Problems with soft bodies: one [`Attempt`] after another, until one converges.

use ccp_core::Status;

use super::inner::run_stages;
use super::islands::start_stages;
use super::plan::{self, Attempt};
use super::proximal::Proximal;
use crate::driver::{Method, Step, Task};
use crate::engine::splitting::{Matrix, Refactor, Splitting};
use crate::error::SolveError;
use crate::unresisted;

pub(crate) fn start_after_opening(task: &Task) -> Result<Box<dyn Method + '_>, SolveError> {
    let mut attempts = plan::attempts(task).into_iter();
    if attempts.as_slice() == [Attempt::Stages] {
        return start_stages(task);
    }
    let mut refusal = None;
    while let Some(attempt) = attempts.next() {
        match begin(task, attempt) {
            Ok(method) => return Ok(Box::new(Attempts { task, attempts, attempt, method, is_over: false })),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    Err(refusal.expect("every plan has an attempt"))
}

/// The impulses of the islands that have no soft body, which the stages solve faster than the splitting.
fn solve_rigid_islands(task: &Task) -> Vec<Option<f64>> {
    let Some((part, rows)) = task.problem().rigid_part() else { return Vec::new() };
    let mut options = task.inner_options().tolerance(plan::rigid_tolerance(task.tolerance()));
    options.time_limit = options.time_limit.map(|left| left / 2);
    options.max_iterations = task.max_iterations();
    options.warm_start = Some(rows.iter().map(|&row| task.start()[row]).collect());
    let mut given = vec![None; task.problem().rows()];
    if let Ok((outcome, _)) = run_stages(task, part, options)
        && outcome.status != Status::Diverged
    {
        rows.into_iter().zip(outcome.impulses).for_each(|(row, impulse)| given[row] = Some(impulse));
    }
    given
}

fn begin(task: &Task, attempt: Attempt) -> Result<Box<dyn Method + '_>, SolveError> {
    Ok(match attempt {
        Attempt::Splitting => {
            Box::new(Splitting::new(task, (Matrix::Cheaper, Refactor::Early), solve_rigid_islands(task))?)
        }
        Attempt::Stages => start_stages(task)?,
        Attempt::Proximal => Box::new(Proximal::new(task)),
    })
}

struct Attempts<'a> {
    task: &'a Task,
    attempts: std::vec::IntoIter<Attempt>,
    attempt: Attempt,
    method: Box<dyn Method + 'a>,
    /// Whether the method has finished, and the driver has had its last iterate.
    is_over: bool,
}

impl Attempts<'_> {
    /// Whether a large body with a singular M has come loose, so that another attempt would only chase it.
    fn has_run_away(&mut self) -> bool {
        let problem = self.task.problem();
        if !plan::ends_when_loose(problem) {
            return false;
        }
        let mut impulses = self.task.start().to_vec();
        self.method.impulses(&mut impulses);
        !matches!(unresisted::report(problem, &impulses, false, &self.task.machine), Ok(None))
    }
}

impl Method for Attempts<'_> {
    fn step(&mut self) -> Step {
        while self.is_over {
            let Some(attempt) = self.attempts.next().filter(|_| !self.has_run_away()) else {
                return Step::Finished;
            };
            if let Ok(method) = begin(self.task, attempt) {
                (self.attempt, self.method, self.is_over) = (attempt, method, false);
            }
        }
        match self.method.step() {
            Step::Finished => {
                self.is_over = true;
                // An estimate of 0 has the driver look at once.
                Step::Estimated(0.0)
            }
            step => step,
        }
    }

    fn impulses(&mut self, out: &mut [f64]) {
        self.method.impulses(out);
    }

    fn overwrite_with_running(&mut self, impulses: &mut [f64]) {
        self.method.overwrite_with_running(impulses);
    }

    fn velocities(&mut self) -> Option<Vec<f64>> {
        self.method.velocities()
    }

    fn residual(&mut self) -> Option<f64> {
        self.method.residual()
    }

    /// Each attempt ends by itself.
    fn patience(&self) -> usize {
        usize::MAX
    }

    fn stage(&self) -> &'static str {
        match self.attempt {
            Attempt::Splitting => "splitting",
            Attempt::Stages => self.method.stage(),
            Attempt::Proximal => "proximal",
        }
    }
}
