//! Why a solve fell short, as far as that is known, and what to try next.

use ccp_core::{Certificate, Model, Problem, listing};

use crate::Status;
use crate::driver::{Outcome, Task, is_at_rounding};

/// Constraints that a note names before it counts the rest.
const MOST_NAMED: usize = 12;
/// From this friction coefficient on, it is the likely cause of a stall.
const HUGE_MU: f64 = 100.0;
/// The same for the ratio of the masses.
const HUGE_MASS_RATIO: f64 = 1e6;

/// The least number of one digit that is at least this.
fn rounded_up(value: f64) -> String {
    let exponent = value.log10().floor();
    format!("{:.0e}", (value / 10f64.powf(exponent)).ceil() * 10f64.powf(exponent))
}

pub(super) fn explain(solver: &str, task: &Task, outcome: &Outcome, relaxed_conflict: Option<&Certificate>) {
    let (residual, rounding) = (outcome.evaluation.residual(), outcome.evaluation.rounding());
    if outcome.status == Status::Infeasible {
        task.note(
            "no velocities satisfy the constraints in the conflict at once; remove their overlap or \
             offset from b, or give them a compliance",
        );
        return;
    }
    if let Some(certificate) = relaxed_conflict {
        task.note(format!(
            "the relaxed problem is infeasible, so Coulomb's may have no solution either: friction wedges \
             {} and cannot undo their overlap; remove it from b, or lower their friction",
            listing(certificate.conflict().iter(), MOST_NAMED)
        ));
    }
    if rounding > task.tolerance() && is_at_rounding(residual, rounding) {
        task.note(format!(
            "with impulses this large, rounding allows no residual under about {rounding:.1e}; \
             a tolerance of {} can be met",
            rounded_up(residual)
        ));
        return;
    }
    wandering(task.problem(), outcome).into_iter().for_each(|note| task.note(note));
    task.hindrances().into_iter().for_each(|hindrance| task.note(hindrance));
    let is_auto = solver.split(':').next() == Some("auto");
    let other = if is_auto { "" } else { ", or try auto" };
    match outcome.status {
        Status::IterationLimit => {
            task.note(format!("the iterations ran out; raise their limit or the tolerance{other}"))
        }
        Status::TimeLimit => task.note(format!("the time ran out; raise its limit or the tolerance{other}")),
        Status::Diverged => task.note(format!(
            "the iterate stopped being finite, as it does when a step is too long or N is far from \
             positive semidefinite; check the data and the solver's settings{other}"
        )),
        _ if residual.is_finite() => task.note(format!(
            "the residual stopped falling{}; a tolerance of {} can be met{other}",
            likely_cause(task, residual, rounding),
            rounded_up(residual)
        )),
        _ => task.note("the residual is not finite even at the start; rescale the problem's units"),
    }
}

/// How far the velocities of equally good iterates lie from the answer's, if there were any.
fn wandering(problem: &Problem, outcome: &Outcome) -> Option<String> {
    let velocities = |impulses: &[f64]| {
        problem.body_velocities(impulses).unwrap_or_else(|| problem.constraint_velocities(impulses))
    };
    let own = (!outcome.alike.is_empty()).then(|| velocities(&outcome.impulses))?;
    let (mut distance, mut largest) = (0f64, 0f64);
    for other in outcome.alike.iter().map(|(_, impulses)| velocities(impulses)) {
        let differences = other.iter().zip(&own).map(|(other, own)| (other - own).abs());
        distance = distance.max(differences.clone().map(|difference| difference * difference).sum());
        largest = differences.fold(largest, f64::max);
    }
    let percent = 100.0 * (distance / own.iter().map(|entry| entry * entry).sum::<f64>()).sqrt();
    let shown = if percent < 0.01 {
        "under 0.01".into()
    } else {
        format!("{percent:.*}", if percent < 1.0 { 2 } else { 0 })
    };
    let worst = outcome.alike.iter().fold(outcome.evaluation.residual(), |worst, (own, _)| worst.max(*own));
    percent.is_normal().then(|| {
        format!(
            "the velocities still wander by {shown}% of their norm, and single ones by {largest:.1e}, \
             among iterates with residuals up to {worst:.1e}"
        )
    })
}

fn likely_cause(task: &Task, residual: f64, rounding: f64) -> String {
    let problem = task.problem();
    let mu = problem.cones().mu().iter().copied().fold(0.0, f64::max);
    let mass_ratio = mass_ratio(problem);
    if is_at_rounding(0.1 * residual, rounding) {
        format!(" close to its rounding error of {rounding:.0e}")
    } else if mu >= HUGE_MU {
        format!(
            ", probably because a friction coefficient of {mu:.0e} magnifies every error in a tangent; \
             a contact that must never slip is better posed as a unilateral row and bilateral ones"
        )
    } else if mass_ratio >= HUGE_MASS_RATIO {
        format!(", probably because the masses differ by a factor of {mass_ratio:.0e}")
    } else if task.model() == Model::Coulomb {
        "; Coulomb's model is not convex and may lack a solution, and the relaxed model, lower friction \
         or a small compliance is easier"
            .into()
    } else {
        String::new()
    }
}

/// The largest over the smallest mass that the constraints push on; without M, of their effective masses.
fn mass_ratio(problem: &Problem) -> f64 {
    let first_rows = problem.cones().constraints().map(|(_, rows)| rows.start);
    let masses: Vec<f64> = match problem.m().zip(problem.d()) {
        // A unit direction has an entry of over a half, which tells masses from the inertias of small bodies.
        Some((m, d)) => first_rows
            .flat_map(|row| {
                d.outer_view(row)
                    .into_iter()
                    .flat_map(|column| column.iter().map(|(dof, &entry)| (dof, entry)).collect::<Vec<_>>())
            })
            .filter(|(_, entry)| entry.abs() > 0.5)
            .map(|(dof, _)| m[[dof, dof]])
            .collect(),
        None => first_rows.map(|row| problem.diagonal()[row]).filter(|&entry| entry > 0.0).collect(),
    };
    masses.iter().copied().fold(0.0, f64::max) / masses.iter().copied().fold(f64::INFINITY, f64::min)
}
