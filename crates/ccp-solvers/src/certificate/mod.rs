//! The search for a certificate of infeasibility.
//!
//! A certificate is an admissible y with Dy = 0, Cy = 0 and bᵀy < 0. Most involve a few constraints, on
//! which a solve's error or its impulses pile up. So the search minimizes bᵀy over such y of unit
//! size on growing sets of suspects, and polishes the result until the problem itself accepts it.

mod polish;
#[cfg(feature = "clarabel")]
mod program;
mod rays;

use ccp_core::{Certificate, Model, Problem, Residual};

use rays::Rays;

use crate::support::Machine;

/// How many suspects a search goes up to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    /// Milliseconds.
    Brief,
    /// Up to about a second.
    Thorough,
}

impl Effort {
    fn suspects(self) -> &'static [usize] {
        match self {
            Self::Brief => &[16, 128],
            Self::Thorough => &[16, 128, 512, 2048],
        }
    }
}

/// False if a glance at b shows that there is no certificate.
pub(crate) fn is_conceivable(problem: &Problem, model: Model) -> bool {
    Rays::new(problem, model).can_do_negative_work()
}

/// `impulses` are the best that a solve has found.
pub(crate) fn search(
    problem: &Problem,
    model: Model,
    impulses: &[f64],
    effort: Effort,
    machine: &Machine,
) -> Option<Certificate> {
    let rays = Rays::new(problem, model);
    if !rays.can_do_negative_work() {
        return None;
    }
    let errors = problem.residual_by_constraint(impulses, problem.model(), Residual::Scaled);
    let ranking = |score: &dyn Fn(&rays::Ray) -> f64| {
        let mut scored: Vec<(f64, usize)> = rays.iter().map(score).zip(0..).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored
    };
    let by_error = ranking(&|ray| errors[ray.constraint].1);
    let by_impulse = ranking(&|ray| impulses[ray.first_row()].abs());
    let accept = |y: &[f64]| problem.certify_infeasible(y, model);
    for &count in effort.suspects() {
        let worst = by_error.iter().take(count).chain(by_impulse.iter().take(count / 2));
        let mut suspects: Vec<usize> = worst.map(|&(_, ray)| ray).collect();
        suspects.sort_unstable();
        suspects.dedup();
        let chosen = rays.subset(&suspects);
        #[cfg(feature = "clarabel")]
        let rough = program::most_negative_work(&chosen, machine);
        #[cfg(not(feature = "clarabel"))]
        let rough = Some(chosen.read(impulses));
        if let Some(certificate) = rough.and_then(|rough| polish::polish(&chosen, &rough, machine, &accept)) {
            return Some(certificate);
        }
        if count >= by_error.len() || machine.clock.is_over() {
            return None;
        }
    }
    // A conflict among more constraints than that shows as growing impulses, or as velocities that stay wrong.
    let opposed: Vec<f64> = problem.constraint_velocities(impulses).iter().map(|u| -u).collect();
    let weighted: Vec<f64> =
        opposed.iter().zip(problem.diagonal()).map(|(u, w)| u / w.max(f64::MIN_POSITIVE)).collect();
    let hints = [impulses, &weighted, &opposed].into_iter().filter(|_| effort == Effort::Thorough);
    hints.into_iter().find_map(|hint| polish::polish(&rays, &rays.read(hint), machine, &accept))
}
