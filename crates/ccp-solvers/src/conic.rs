//! Conic programs of a sibling crate, so that Clarabel is compiled once. None of it is part of the public interface.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{self, NonnegativeConeT, SecondOrderConeT, ZeroConeT};
use clarabel::solver::{DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SolverStatus};
use sprs::{CsMat, TriMat};

use crate::error::SolveError;
use crate::support::Cancel;

/// What Clarabel aims for, and what it must at least reach.
const TIGHT: f64 = 1e-11;
const LOOSE: f64 = 1e-6;
/// Tried in turn. Equations that repeat each other need more than Clarabel's own 1e-8.
const REGULARIZATIONS: [f64; 3] = [1e-7, 1e-6, 1e-8];

/// Constraints on some variables. A *term* is a variable with its coefficient.
#[derive(Debug, Clone, Default)]
pub struct Conic {
    /// The entries of A, where offsets − Ax lies in the cones.
    entries: Vec<(usize, usize, f64)>,
    offsets: Vec<f64>,
    cones: Vec<SupportedConeT<f64>>,
}

/// How a minimization ended.
#[derive(Debug, Clone)]
pub enum ConicOutcome {
    /// At this minimum.
    Solved(Vec<f64>),
    /// The cost falls for ever along this ray.
    Unbounded(Vec<f64>),
}

impl Conic {
    fn row(&mut self, offset: f64, terms: impl IntoIterator<Item = (usize, f64)>) {
        let row = self.offsets.len();
        self.entries.extend(terms.into_iter().map(|(variable, coefficient)| (row, variable, -coefficient)));
        self.offsets.push(offset);
    }

    /// Σ terms = 0.
    pub fn equation(&mut self, terms: impl IntoIterator<Item = (usize, f64)>) {
        self.row(0.0, terms);
        self.cones.push(ZeroConeT(1));
    }

    /// offset + Σ terms ≥ 0.
    pub fn inequality(&mut self, offset: f64, terms: impl IntoIterator<Item = (usize, f64)>) {
        self.row(offset, terms);
        self.cones.push(NonnegativeConeT(1));
    }

    /// The first entry is at least the length of the others. Each is an offset and at most one term.
    pub fn cone(&mut self, entries: impl Iterator<Item = (f64, Option<(usize, f64)>)>) {
        let first = self.offsets.len();
        entries.for_each(|(offset, term)| self.row(offset, term));
        self.cones.push(SecondOrderConeT(self.offsets.len() - first));
    }

    /// The number of variables, up to the last that has a term.
    pub fn variables(&self) -> usize {
        self.entries.iter().map(|entry| entry.1 + 1).max().unwrap_or(0)
    }

    /// The same constraints in another unit.
    #[must_use]
    pub fn with_offsets_times(&self, factor: f64) -> Self {
        Self { offsets: self.offsets.iter().map(|offset| factor * offset).collect(), ..self.clone() }
    }

    /// Minimizes Σ ½·squares·x² + costs·x. The constraints must allow some x.
    pub fn minimize(
        &self,
        squares: &[f64],
        costs: &[f64],
        cancel: Option<&Cancel>,
    ) -> Result<ConicOutcome, SolveError> {
        let compressed = |rows: usize, entries: &mut dyn Iterator<Item = (usize, usize, f64)>| {
            let mut triplets = TriMat::new((rows, costs.len()));
            entries
                .filter(|entry| entry.2 != 0.0)
                .for_each(|(row, column, value)| triplets.add_triplet(row, column, value));
            let merged: CsMat<f64> = triplets.to_csc();
            let (starts, indices, values) = merged.into_raw_storage();
            CscMatrix::new(rows, costs.len(), starts, indices, values)
        };
        let p =
            compressed(costs.len(), &mut squares.iter().enumerate().map(|(at, &square)| (at, at, square)));
        let a = compressed(self.offsets.len(), &mut self.entries.iter().copied());
        let settings = DefaultSettings {
            verbose: false,
            max_threads: 1,
            tol_gap_abs: TIGHT,
            tol_gap_rel: TIGHT,
            reduced_tol_gap_abs: LOOSE,
            reduced_tol_gap_rel: LOOSE,
            reduced_tol_feas: LOOSE,
            // The program is scaled already.
            equilibrate_enable: false,
            ..DefaultSettings::default()
        };
        let mut status = SolverStatus::Unsolved;
        for static_regularization_constant in REGULARIZATIONS {
            let settings = DefaultSettings { static_regularization_constant, ..settings.clone() };
            let mut solver = DefaultSolver::new(&p, costs, &a, &self.offsets, &self.cones, settings)
                .map_err(|error| SolveError::Failed(format!("Clarabel refused the program: {error}")))?;
            let cancel = cancel.cloned().unwrap_or_default();
            solver.set_termination_callback(move |_: &DefaultInfo<f64>| cancel.is_cancelled());
            solver.solve();
            let x = std::mem::take(&mut solver.solution.x);
            match solver.solution.status {
                SolverStatus::Solved | SolverStatus::AlmostSolved => return Ok(ConicOutcome::Solved(x)),
                SolverStatus::DualInfeasible | SolverStatus::AlmostDualInfeasible => {
                    return Ok(ConicOutcome::Unbounded(x));
                }
                SolverStatus::CallbackTerminated => {
                    return Err(SolveError::Failed("it was interrupted".into()));
                }
                other => status = other,
            }
        }
        Err(SolveError::Failed(format!(
            "the search among the impulses ended short of its accuracy, with Clarabel's status {status:?}"
        )))
    }
}
