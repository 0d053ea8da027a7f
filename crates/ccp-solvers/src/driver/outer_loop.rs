//! Coulomb friction as a fixed point around relaxed solves (Mazhar et al., Eq. 26 and 27).

use ccp_core::Model;

use crate::{Method, Solver, Status, Step, Task};

/// Each relaxed solve goes this far below the Coulomb residual that it starts from.
const INNER_GAIN: f64 = 0.1;
/// Outer iterations without progress that make a stall.
const PATIENCE: usize = 50;

/// A step is one relaxed solve; iterations are those of the inner solver.
pub(super) struct OuterLoop<'a, S: ?Sized> {
    solver: &'a S,
    task: &'a Task,
    impulses: Vec<f64>,
    /// `None` before the first solve of a cold start, which has no Coulomb term.
    slip: Option<Vec<f64>>,
    residual: f64,
    iterations: usize,
    best: f64,
    fruitless: usize,
}

impl<'a, S: Solver + ?Sized> OuterLoop<'a, S> {
    pub(super) fn new(solver: &'a S, task: &'a Task) -> Self {
        let (impulses, residual) = (task.start().to_vec(), task.start_evaluation.residual());
        let warm = impulses.iter().any(|&impulse| impulse != 0.0);
        let slip = warm.then(|| task.problem().fixed_point().slip(&impulses));
        Self { solver, task, impulses, slip, residual, iterations: 0, best: f64::INFINITY, fruitless: 0 }
    }
}

impl<S: Solver + ?Sized> Method for OuterLoop<'_, S> {
    fn step(&mut self) -> Step {
        let (task, kind) = (self.task, self.task.residual_kind());
        let slip = self.slip.take().unwrap_or_else(|| vec![0.0; task.problem().cones().contacts()]);
        let Ok(relaxed) = task.problem().fixed_point().subproblem(&slip) else { return Step::Finished };
        // The subproblem's residual has a divisor of its own.
        let divisors = task.problem().residual_scales(kind).1 / relaxed.residual_scales(kind).1;
        let tolerance = (INNER_GAIN * self.residual * divisors).clamp(f64::MIN_POSITIVE, f64::MAX);
        let mut options = task.inner_options().tolerance(tolerance).warm_start(self.impulses.clone());
        options.form = task.form();
        options.max_iterations = task.max_iterations().map(|most| most.saturating_sub(self.iterations));
        let solution = match super::solve(self.solver, &relaxed, &options) {
            Ok(solution) => solution,
            Err(error) => return Step::Failed(error),
        };
        solution.notes().iter().for_each(|note| task.note(note));
        self.iterations += solution.iterations().max(usize::from(!task.should_stop()));
        self.impulses = solution.impulses;
        self.residual = task.problem().residual(&self.impulses, Model::Coulomb, kind);
        let mut next = task.problem().fixed_point().slip(&self.impulses);

        if self.residual < 0.9 * self.best {
            (self.best, self.fruitless) = (self.residual, 0);
        } else {
            self.fruitless += 1;
        }
        if let Some(certificate) = solution.certificate {
            if task.problem().certify_infeasible(certificate.direction(), Model::Coulomb).is_some() {
                return Step::Infeasible(certificate.direction().to_vec());
            }
            // Only the relaxation is infeasible: more slip opens its constraints.
            let size = task.problem().r().iter().fold(0.0, |most: f64, r| most.max(r.abs()));
            next.iter_mut().zip(&slip).for_each(|(next, old)| *next = 2.0 * old + size);
        } else if solution.status == Status::Diverged || !self.residual.is_finite() {
            return Step::Finished;
        } else if solution.status == Status::Stalled {
            self.fruitless += PATIENCE / 5;
        } else if self.fruitless > 3 {
            // Averaging breaks the cycles that the plain iteration can fall into.
            next.iter_mut().zip(&slip).for_each(|(next, old)| *next = 0.5 * (*next + old));
        }
        self.slip = Some(next);
        if self.fruitless >= PATIENCE && task.tolerance() > 0.0 { Step::Finished } else { Step::Iterated }
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.copy_from_slice(&self.impulses);
    }

    fn residual(&mut self) -> Option<f64> {
        Some(self.residual)
    }

    fn patience(&self) -> usize {
        usize::MAX
    }

    fn iterations(&self) -> Option<usize> {
        Some(self.iterations)
    }
}
