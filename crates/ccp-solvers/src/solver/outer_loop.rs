//! Coulomb friction as a fixed point around convex solves.

use ccp_core::{Constraint, Model, Problem};

use super::attempt::{Starter, solve_inner};
use super::capabilities::FrozenTerm;
use crate::driver::{Method, ProgressTracker, Step, Task};
use crate::support::Workspace;
use crate::{Solution, Status};

/// Each convex solve goes this far below the Coulomb residual that it starts from.
const INNER_REDUCTION: f64 = 0.1;
/// Outer iterations without progress that make a stall.
const PATIENCE: usize = 50;

/// What the residual must fall to in that time.
const PROGRESS: f64 = 0.9;
/// An outer iteration whose convex solve stalls counts as this many.
const STALLED_STEP: usize = 10;
/// Outer iterations without progress after which the frozen term is averaged.
const CYCLING: usize = 3;

impl FrozenTerm {
    /// One value per contact.
    fn values(self, problem: &Problem, impulses: &[f64]) -> Vec<f64> {
        let contacts =
            problem.cones().constraints().filter(|(name, _)| matches!(name, Constraint::Contact(_)));
        let normals = contacts.map(|(_, rows)| impulses[rows.start]);
        match self {
            Self::Slip if impulses.iter().any(|&impulse| impulse != 0.0) => {
                problem.fixed_point().slip(impulses)
            }
            _ => normals.map(|normal| normal.max(0.0)).collect(),
        }
    }

    fn subproblem(self, problem: &Problem, values: &[f64]) -> Option<Problem> {
        match self {
            Self::Slip => problem.fixed_point().subproblem(values).ok(),
            Self::Bounds => problem
                .clone()
                .with_friction(problem.cones().friction().with_fixed_bounds(), Some(values))
                .ok(),
        }
    }
}

/// A step is one convex solve; iterations are those of the inner solver.
pub(super) struct OuterLoop<'a, S> {
    solver: &'a S,
    task: &'a Task,
    frozen: FrozenTerm,
    /// All the convex problems have one structure.
    workspace: Workspace,
    values: Vec<f64>,
    impulses: Vec<f64>,
    residual: f64,
    iterations: usize,
    steps: usize,
    progress: ProgressTracker,
}

impl<'a, S: Starter> OuterLoop<'a, S> {
    pub(super) fn new(solver: &'a S, task: &'a Task, frozen: FrozenTerm) -> Self {
        let (impulses, residual) = (task.start().to_vec(), task.start_evaluation.residual());
        let values = frozen.values(task.problem(), &impulses);
        let workspace = task.options.workspace.clone().unwrap_or_default();
        Self {
            solver,
            task,
            frozen,
            workspace,
            values,
            impulses,
            residual,
            iterations: 0,
            steps: 0,
            progress: ProgressTracker::new(PROGRESS, f64::INFINITY),
        }
    }

    fn take(&mut self, solution: Solution) -> Step {
        let (task, problem) = (self.task, self.task.problem());
        solution.notes().iter().for_each(|note| task.note(note));
        self.iterations += solution.iterations().max(usize::from(!task.should_stop()));
        let solution = solution.into_parts();
        task.count(solution.work.unwrap_or_default());
        self.impulses = solution.impulses;
        self.residual = problem.residual(&self.impulses, Model::Coulomb, task.residual_kind());
        self.steps += if solution.status == Status::Stalled { STALLED_STEP } else { 1 };
        self.progress.record(self.steps, self.residual);

        let mut next = self.frozen.values(problem, &self.impulses);
        if self.frozen == FrozenTerm::Slip {
            task.machine.tally.product();
        }
        if let Some(certificate) = solution.certificate {
            if problem.certify_infeasible(certificate.direction(), Model::Coulomb).is_some() {
                return Step::Infeasible(certificate.direction().to_vec());
            }
            // Only the relaxation is infeasible: more slip opens its constraints.
            let size = problem.r().iter().fold(0.0, |most: f64, r| most.max(r.abs()));
            next.iter_mut().zip(&self.values).for_each(|(next, old)| *next = 2.0 * old + size);
        } else if solution.status == Status::TimeLimit {
            return Step::OutOfTime;
        } else if solution.status == Status::Diverged || !self.residual.is_finite() {
            return Step::Finished;
        } else if self.progress.idle() > CYCLING {
            // Averaging breaks the cycles that the plain iteration can fall into.
            next.iter_mut().zip(&self.values).for_each(|(next, old)| *next = 0.5 * (*next + old));
        }
        self.values = next;
        if self.progress.idle() >= PATIENCE && task.tolerance() > 0.0 {
            Step::Finished
        } else {
            Step::Iterated
        }
    }
}

impl<S: Starter> Method for OuterLoop<'_, S> {
    fn step(&mut self) -> Step {
        let (task, kind) = (self.task, self.task.residual_kind());
        let Some(convex) = self.frozen.subproblem(task.problem(), &self.values) else {
            return Step::Finished;
        };
        // The subproblem's residual has a divisor of its own.
        let divisors = task.problem().residual_scales(kind).1 / convex.residual_scales(kind).1;
        let tolerance = (INNER_REDUCTION * self.residual * divisors).clamp(f64::MIN_POSITIVE, f64::MAX);
        let mut options = task.inner_options().tolerance(tolerance).warm_start(self.impulses.clone());
        (options.form, options.workspace) = (task.form(), Some(self.workspace.clone()));
        options.device = task.options.device;
        options.max_iterations = task.max_iterations().map(|most| most.saturating_sub(self.iterations));
        solve_inner(self.solver, convex, &options).map_or_else(Step::Failed, |solution| self.take(solution))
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
