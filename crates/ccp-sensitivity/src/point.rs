//! A solution, with the state of each of its constraints.

use ccp_core::{Model, Problem, Solution};
use ccp_solvers::SolveError;
use sprs::CsMat;

use crate::algebra::{Side, add_product, largest, line};
use crate::state::State;

/// A constraint is on an edge if it is within this many times the solution's largest error of one.
const ERRORS_PER_MARGIN: f64 = 100.0;
/// The least margin, over the speed that the largest impulse alone would cause, and over the largest offset or velocity.
const IMPULSE_ROUNDING: f64 = 1e-11;
const OFFSET_ROUNDING: f64 = 1e-14;

/// Impulses that solve a problem under its own model and friction set.
#[derive(Debug, Clone)]
pub struct Point {
    pub(crate) problem: Problem,
    pub(crate) impulses: Vec<f64>,
    /// Those of the bodies, if the problem is global.
    pub(crate) velocities: Option<Vec<f64>>,
    /// See [`mobilities`]; none is 0.
    pub(crate) mobilities: Vec<f64>,
    pub(crate) states: Vec<State>,
    /// The speed below which the solution cannot tell two states apart.
    pub(crate) margin: f64,
}

impl Point {
    /// Refuses a solution that has not converged.
    pub(crate) fn of(solution: &Solution) -> Result<Self, SolveError> {
        if !solution.is_converged() {
            return Err(Self::refusal(solution.status().name()));
        }
        let velocities = solution.velocities().map(<[f64]>::to_vec);
        Ok(Self::new(solution.problem().clone(), solution.impulses().to_vec(), velocities))
    }

    /// The error for a solve that ended with this status.
    pub fn refusal(status: &str) -> SolveError {
        SolveError::Invalid(format!(
            "the solve ended as {status}, so its impulses are no solution; solve again with a tolerance that it can meet"
        ))
    }

    /// The caller vouches that these solve the problem. A global problem's velocities are computed if need be.
    pub fn new(problem: Problem, impulses: Vec<f64>, velocities: Option<Vec<f64>>) -> Self {
        let velocities = velocities.or_else(|| problem.body_velocities(&impulses));
        let u = match (&velocities, problem.d().zip(problem.b())) {
            (Some(v), Some((d, b))) => {
                let mut u = b.to_vec();
                add_product(&mut u, 1.0, (d, Side::Transposed), v);
                problem
                    .compliance()
                    .iter()
                    .for_each(|c| add_product(&mut u, 1.0, (c, Side::Plain), &impulses));
                u
            }
            _ => problem.constraint_velocities(&impulses),
        };
        let (cones, diagonal) = (problem.cones(), mobilities(&problem));
        let typical = Some(diagonal.iter().sum::<f64>() / diagonal.len() as f64).filter(|mean| *mean > 0.0);
        let mobilities: Vec<f64> =
            diagonal.iter().map(|&entry| if entry > 0.0 { entry } else { typical.unwrap_or(1.0) }).collect();
        let state = |(law, (name, rows)): (_, (_, std::ops::Range<usize>))| {
            let own = [&impulses, &u, &mobilities].map(|values| &values[rows.clone()]);
            State::new((cones, &law), (name, rows), own, problem.model() == Model::Relaxed)
        };
        let states: Vec<State> = cones.laws().zip(cones.constraints()).map(state).collect();
        let margin = largest([
            ERRORS_PER_MARGIN
                * largest(states.iter().map(|state| state.error(&impulses[state.rows.clone()]))),
            IMPULSE_ROUNDING * largest(states.iter().map(|state| state.mobility * state.impulse)),
            OFFSET_ROUNDING * largest(problem.b().unwrap_or_else(|| problem.r()).iter().chain(&u).copied()),
            f64::MIN_POSITIVE.sqrt(),
        ]);
        Self { problem, impulses, velocities, mobilities, states, margin }
    }

    /// Other impulses with the same velocities.
    pub(crate) fn with_impulses(&self, impulses: Vec<f64>) -> Self {
        Self::new(self.problem.clone(), impulses, self.velocities.clone())
    }

    pub(crate) fn dofs(&self) -> usize {
        self.problem.m().map_or(0, CsMat::rows)
    }

    /// The matrix by which impulses change u at once: N where it was given, or else any compliance.
    pub(crate) fn coupling(&self) -> Option<&CsMat<f64>> {
        self.problem.n().or(self.problem.compliance())
    }

    pub(crate) fn is_relaxed(&self) -> bool {
        self.problem.model() == Model::Relaxed
    }

    pub(crate) fn has_edges(&self) -> bool {
        self.states.iter().any(|state| state.edges(self.margin).next().is_some())
    }

    pub(crate) fn has_sliding(&self) -> bool {
        self.states.iter().any(|state| state.sliding(self.margin).next().is_some())
    }
}

/// Whether M couples whole bodies, or is singular, or nearly so.
pub(crate) fn is_soft(problem: &Problem) -> bool {
    problem.has_coupled_m() || problem.has_weak_m()
}

/// M's diagonal, with its mean where that is 0.
pub(crate) fn lumped_masses(m: &CsMat<f64>) -> Vec<f64> {
    let mut masses: Vec<f64> = m.diag_iter().map(|mass| mass.copied().unwrap_or(0.0)).collect();
    let mean = masses.iter().sum::<f64>() / masses.len() as f64;
    masses
        .iter_mut()
        .filter(|mass| **mass <= 0.0)
        .for_each(|mass| *mass = if mean > 0.0 { mean } else { 1.0 });
    masses
}

/// N's diagonal. For soft bodies it is that of M's diagonal alone: N's would be all the motion of a whole body on
/// weak springs, and hide how its contacts differ.
fn mobilities(problem: &Problem) -> Vec<f64> {
    let Some((m, d)) = problem.m().zip(problem.d()).filter(|_| is_soft(problem)) else {
        return problem.diagonal().to_vec();
    };
    let masses = lumped_masses(m);
    let compliance = |row: usize| problem.compliance().and_then(|c| c.get(row, row)).unwrap_or(&0.0);
    (0..d.cols())
        .map(|row| {
            line(d, row).map(|(dof, entry)| entry * entry / masses[dof]).sum::<f64>() + compliance(row)
        })
        .collect()
}

/// Refuses a vector of another length, or with an entry that is not finite.
pub(crate) fn check_vector(
    name: &str,
    values: &[f64],
    (length, each): (usize, &str),
) -> Result<(), SolveError> {
    let cause = match values.iter().position(|value| !value.is_finite()) {
        _ if values.len() != length => {
            format!("expected {length} values, one per {each}, found {}", values.len())
        }
        Some(at) => format!("entry {at} is {}, but must be finite", values[at]),
        None => return Ok(()),
    };
    Err(SolveError::Invalid(format!("{name}: {cause}")))
}
