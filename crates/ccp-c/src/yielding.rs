//! Impulses that a host can apply when its constraints contradict each other.
//!
//! A solver then piles up impulses that cancel, and its best iterate may have any size. So the constraints that
//! carry those yield, as in a penalty method, while all others stay rigid.

use ccp_core::norm::largest;
use ccp_core::{Problem, Residual};
use ccp_solvers::{Options, Solution, Solver, Status};

/// Impulses have run away if, alone, one would move its row by this many times the largest free velocity. A solve
/// that was cut short may be on its way to carrying a heavy body, so it gets more room than one that has stalled.
const RUNAWAY_WHEN_STALLED: f64 = 1e2;
const RUNAWAY_WHEN_CUT_SHORT: f64 = 1e4;
/// They have too if an overlap drives them to this many times the largest free velocity, and beyond all momenta that
/// they could be carrying. Such impulses may nearly solve the problem, by wedging a body out.
const STRAINED: f64 = 5.0 / COMPLIANCE;
/// At a solution the objective is at least ½rᵀγ, and along impulses that cancel it is rᵀγ.
const CANCELLING: f64 = 0.75;
/// A conflict can also make every iterate look worse than the start. That is of no use from this residual on.
const USELESS: f64 = 0.1;
/// A constraint takes part if its strain is at least this share of the largest.
const INVOLVED: f64 = 0.05;
/// Its compliance, as a share of its mobility. The impulses are then those of about a hundred Gauss-Seidel sweeps.
const COMPLIANCE: f64 = 1e-2;
/// Each round may show another conflict. In the last, every constraint yields.
const ROUNDS: usize = 4;

pub(crate) const NOTE: &str = "the constraints that contradict each other were made compliant, so that the impulses are \
                               bounded; the residual is that of these impulses in the problem as given";

/// The work that each row's offset does on these impulses, as a squared velocity.
fn strains<'a>(problem: &'a Problem, impulses: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
    let rows = problem.b().unwrap_or(problem.r()).iter().zip(problem.diagonal()).zip(impulses);
    rows.map(|((offset, mobility), impulse)| (offset * mobility * impulse).abs())
}

fn is_strained(solution: &Solution) -> bool {
    let (problem, impulses) = (solution.problem(), solution.impulses());
    let momenta: f64 = problem.k().unwrap_or_default().iter().map(|momentum| momentum.abs()).sum();
    largest(strains(problem, impulses)) > STRAINED * largest(problem.r().iter().copied()).powi(2)
        && largest(impulses.iter().copied()) > momenta
}

/// Whether the solve ended with impulses that no host should apply, or start from. `start` is empty for zeros.
pub(crate) fn is_unusable(solution: &Solution, start: &[f64]) -> bool {
    let most = match solution.status() {
        Status::Converged => return false,
        Status::Infeasible | Status::Diverged => return true,
        Status::Stalled => RUNAWAY_WHEN_STALLED,
        _ => RUNAWAY_WHEN_CUT_SHORT,
    };
    let (problem, impulses) = (solution.problem(), solution.impulses());
    let is_start =
        impulses.iter().zip(start.iter().chain(std::iter::repeat(&0.0))).all(|(ours, theirs)| ours == theirs);
    let residual = || {
        problem.evaluate_pair(solution.velocities(), impulses, solution.model(), Residual::Scaled).residual()
    };
    if is_strained(solution) || (is_start && solution.iterations() > 0 && residual() > USELESS) {
        return true;
    }
    let work: f64 = problem.r().iter().zip(impulses).map(|(r, impulse)| r * impulse).sum();
    let speed =
        largest(problem.diagonal().iter().zip(impulses).map(|(mobility, impulse)| mobility * impulse));
    speed > most * largest(problem.r().iter().copied()) && solution.objective() < CANCELLING * work
}

/// The solution of the problem whose conflicting constraints yield. `None` if the solver takes no compliance.
pub(crate) fn solve(solver: &dyn Solver, options: &Options, failed: &Solution) -> Option<Solution> {
    let (problem, mut last) = (failed.problem(), failed.clone());
    let (mobilities, mut compliance) =
        (problem.residual_scales(Residual::Scaled).0, vec![0.0; problem.rows()]);
    let solve_with = |compliance: Vec<f64>| {
        solver.solve(&problem.clone().with_diagonal_compliance(compliance).ok()?, options).ok()
    };
    if failed.certificate().is_none() && failed.impulses().iter().all(|&impulse| impulse == 0.0) {
        // Nothing shows where the conflict is. When all yield, it has the largest impulses.
        last = solve_with(mobilities.iter().map(|mobility| COMPLIANCE * mobility).collect())?;
    }
    for round in 1..=ROUNDS {
        let direction = last.certificate().map_or(last.impulses(), |certificate| certificate.direction());
        let sizes: Vec<f64> = strains(problem, direction).collect();
        let least = if round < ROUNDS { INVOLVED * largest(sizes.iter().copied()) } else { 0.0 };
        for (_, rows) in problem
            .cones()
            .constraints()
            .filter(|(_, rows)| largest(sizes[rows.clone()].iter().copied()) >= least)
        {
            // Friction stays rigid, so that what is squeezed does not creep.
            compliance[rows.start] = COMPLIANCE * mobilities[rows.start];
        }
        last = solve_with(compliance.clone())?;
        if !is_unusable(&last, &[]) && !is_strained(&last) {
            break;
        }
    }
    Some(last)
}
