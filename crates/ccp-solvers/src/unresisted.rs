//! Motions that neither a singular M nor the constraints resist.

use ccp_core::cholesky::{Analysis, Cholesky, Graph, OuterProducts, Sum, columns_by_row};
use ccp_core::{Friction, Law, Problem, listing, mobilities};

use crate::error::SolveError;
use crate::support::Machine;

/// The share of the largest entry of a motion, in units of energy, from which a row takes part in it.
const TAKES_PART: f64 = 1e-6;
/// Rows that a message names before it counts the rest.
const MOST_NAMED: usize = 24;
/// An impulse below this share of the largest holds nothing, and one this near to its bound is on it.
const TRACE: f64 = 1e-7;
/// The look after a solve is left out if its factor is larger than M's by this factor, unless it is this small.
const MOST_FILL: usize = 20;
const FEW_ENTRIES: usize = 1_000_000;

/// The rows of the motions that are left free in a factor of M plus the constraints' stiffness, if there are any.
pub(crate) fn moving_rows(problem: &Problem, factor: &Cholesky) -> Option<Vec<usize>> {
    let (dofs, mut motion) = (problem.m()?.rows(), vec![0.0; factor.analysis().positions().len()]);
    factor.pinned().find(|&row| row < dofs)?;
    let masses = problem.lumped_masses();
    // Irregular loads on the pinned rows keep the motions from cancelling.
    factor
        .pinned()
        .filter(|&row| row < dofs)
        .for_each(|row| motion[row] = (2.0 + (row as f64).sin()) * masses[row].sqrt());
    factor.solve(&mut motion);
    let sizes: Vec<f64> = motion.iter().zip(masses).map(|(v, mass)| v.abs() * mass.sqrt()).collect();
    let least = TAKES_PART * sizes.iter().copied().fold(0.0, f64::max);
    Some((0..dofs).filter(|&row| sizes[row] > least).collect())
}

fn named(rows: &[usize]) -> String {
    let plural = if rows.len() == 1 { "" } else { "s" };
    format!("row{plural} {} of M (counted from 0)", listing(rows.iter(), MOST_NAMED))
}

pub(crate) fn error(rows: &[usize]) -> SolveError {
    SolveError::Invalid(format!(
        "M is singular, and no constraint resists a motion of {}; give them mass or stiffness, or hold them",
        named(rows)
    ))
}

/// The rows that are free while only the constraints' rows that `hold` resist.
fn free_rows(problem: &Problem, holds: &[bool], machine: &Machine) -> Option<Vec<usize>> {
    let (m, d, masses) = (problem.m()?, problem.d()?, problem.lumped_masses());
    let root = |(mobility, &holds): (f64, &bool)| {
        if holds && mobility > 0.0 { mobility.sqrt().recip() } else { 0.0 }
    };
    let (roots, by_row): (Vec<f64>, _) =
        (mobilities(d, &masses).zip(holds).map(root).collect(), columns_by_row(d));
    let matrix = Sum { m, products: Some(OuterProducts { d, by_row: &by_row, roots: &roots }) };
    let (graph, symmetric) = (Graph::of(matrix), problem.has_symmetric_m());
    // A matrix that fills in far more than M would cost more than the solve did.
    let most = (MOST_FILL * (problem.m_factor_entries() + d.nnz())).max(FEW_ENTRIES);
    let of_m = problem.m_analysis().filter(|analysis| analysis.serves(&graph)).cloned();
    let analysis = of_m.or_else(|| Analysis::new(&graph, most).map(Into::into))?;
    let mut factor =
        Cholesky::new(machine.memory.has_room(analysis.bytes(symmetric)).then_some(analysis)?, symmetric);
    factor.factor(matrix, &|_| machine.clock.is_over()).ok()?;
    moving_rows(problem, &factor)
}

/// Whether each row of a constraint resists a motion: with these impulses, or else with any.
fn holding(law: &Law, impulses: Option<(&[f64], f64)>, out: &mut [bool]) {
    let (lower, upper) = law.bounds().unwrap_or((-law.cohesion(), f64::INFINITY));
    out[0] = impulses.map_or(lower < upper, |(own, trace)| lower + trace < own[0] && own[0] < upper - trace);
    let mut first = 1;
    for mu in law.groups() {
        let is_inside = impulses.is_none_or(|(own, _)| {
            let used =
                mu.iter().zip(&own[first..]).filter(|(mu, _)| **mu > 0.0).map(|(mu, x)| (x / mu).powi(2));
            used.sum::<f64>().sqrt() < (1.0 - TRACE) * (own[0] - lower)
        });
        (0..mu.len()).for_each(|row| out[first + row] = out[0] && is_inside && mu[row] > 0.0);
        first += mu.len();
    }
}

/// A note on the motions that the constraints leave free at a solve's last impulses, or the error if they always do.
pub(crate) fn report(
    problem: &Problem,
    impulses: &[f64],
    converged: bool,
    machine: &Machine,
) -> Result<Option<String>, SolveError> {
    let (cones, trace) =
        (problem.cones(), TRACE * impulses.iter().fold(0.0, |most: f64, x| most.max(x.abs())));
    let free = |impulses: Option<&[f64]>, sliding_holds: bool| {
        let mut holds = vec![false; problem.rows()];
        for (law, (_, rows)) in cones.laws().zip(cones.constraints()) {
            let own = &mut holds[rows.clone()];
            holding(&law, impulses.map(|all| (&all[rows], trace)), own);
            for (row, &mu) in law.groups().flatten().enumerate() {
                own[row + 1] = (own[row + 1] || (sliding_holds && own[0] && mu > 0.0))
                    && cones.friction() != Friction::None;
            }
        }
        free_rows(problem, &holds, machine)
    };
    let Some(rows) = free(Some(impulses), converged) else { return Ok(None) };
    if let Some(rows) = free(None, true) {
        return Err(error(&rows));
    }
    Ok(Some(match converged {
        true => {
            format!("the velocities are one of many: no loaded constraint holds a motion of {}", named(&rows))
        }
        false => format!(
            "there may be no equilibrium: the contacts that would hold a motion of {} are open or sliding, and M does not resist it",
            named(&rows)
        ),
    }))
}
