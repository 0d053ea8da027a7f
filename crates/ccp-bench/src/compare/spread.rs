//! What the best answer leaves open. Other impulses with its velocities are as right, and no error.

use ccp_core::Model;
use ccp_sensitivity::{ImpulseSet, Point};
use ccp_solvers::{Cancel, Solution};

/// On a larger problem the search could outlast all the solvers.
const MOST_ROWS: usize = 30_000;

#[derive(Debug, Clone, Default)]
pub(super) struct Spread {
    /// How far below and above the answer's objective theirs reach. Only under Coulomb's model can they differ.
    objective: [f64; 2],
    /// The ones of least norm, if they were asked for.
    pub(super) least: Option<Vec<f64>>,
}

impl Spread {
    /// What cannot be found is left out.
    pub(super) fn of(best: &Solution, wants_least: bool, cancel: Option<Cancel>) -> Self {
        let problem = best.problem();
        // A self-stress z has Nz = 0, so it adds rᵀz to the objective, which for a global problem is bᵀz.
        let offsets = problem.b().unwrap_or(problem.r());
        let can_differ = best.model() == Model::Coulomb && offsets.iter().any(|&offset| offset != 0.0);
        let is_worthwhile = (wants_least || can_differ) && best.is_converged() && problem.rows() <= MOST_ROWS;
        let point =
            || Point::new(problem.clone(), best.impulses().to_vec(), best.velocities().map(<[f64]>::to_vec));
        let Some(Ok(set)) = is_worthwhile.then(|| ImpulseSet::new(point(), cancel)) else {
            return Self::default();
        };
        let objective = can_differ.then(|| set.reach(offsets).ok()).flatten().unwrap_or_default();
        Self { objective, least: wants_least.then(|| set.least().ok()).flatten() }
    }

    /// The distance of an objective from those that go with the best one f*, over |f*| unless that is 0.
    pub(super) fn objective_gap(&self, objective: f64, best: f64) -> f64 {
        let [below, above] = self.objective;
        (objective - objective.clamp(best + below, best + above)).abs()
            / if best == 0.0 { 1.0 } else { best.abs() }
    }
}
