//! An island's factorization, made as late as possible.

use ccp_core::Form;

use super::cost;
use super::tuning::TUNING;
use crate::driver::Task;
use crate::linear::{NewtonMatrix, Plan};
use crate::system::{Setup, System};

pub(super) enum Factoring {
    Unplanned {
        has_symmetric_factors: bool,
    },
    /// The running engine may be holding the matrix.
    Planned(Box<Plan>, Option<Box<NewtonMatrix>>),
    TooLarge,
}

impl Factoring {
    /// Rough nanoseconds for a step that factorizes; before planning, an optimistic guess.
    pub(super) fn step_cost(&self, system: &System) -> f64 {
        let factorization = match self {
            Self::Unplanned { .. } => cost::guessed_factorization(system),
            Self::Planned(plan, _) => plan.cost(),
            Self::TooLarge => f64::INFINITY,
        };
        factorization + cost::around_factorization(system)
    }

    pub(super) fn plan(&mut self, system: &System, task: &Task) {
        let Self::Unplanned { has_symmetric_factors } = *self else { return };
        let pattern = &system.pattern;
        let dual_suits = || {
            system.is_linear()
                && pattern.coupled_pairs(false) <= TUNING.dual_bias * pattern.coupled_pairs(true)
        };
        let form = task.form().or_else(|| dual_suits().then_some(Form::Dual));
        let plan = Plan::new(pattern, form, has_symmetric_factors && !system.coulomb, &task.machine);
        *self = plan.map_or_else(|| Self::too_large(task), |plan| Self::Planned(Box::new(plan), None));
    }

    fn too_large(task: &Task) -> Self {
        task.hinder("a factorization did not fit in memory, which left only the first-order methods; allow more memory");
        Self::TooLarge
    }

    /// Lends the matrix out, unless it does not fit in memory.
    pub(super) fn lend(&mut self, setup: Setup, task: &Task) -> Option<NewtonMatrix> {
        self.plan(setup.system, task);
        let Self::Planned(plan, kept) = self else { return None };
        let matrix = kept.take().map(|matrix| *matrix).or_else(|| NewtonMatrix::new(setup, plan));
        if matrix.is_none() {
            Self::too_large(task);
        }
        matrix
    }

    /// Keeps a matrix for the next stage, or with `None` frees it.
    pub(super) fn keep(&mut self, matrix: Option<NewtonMatrix>) {
        if let Self::Planned(_, kept) = self {
            *kept = matrix.map(Box::new);
        }
    }
}
