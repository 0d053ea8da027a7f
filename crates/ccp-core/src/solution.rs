//! What a solve returns. It lives here so that files can hold one without the solvers, whose driver makes it.

use std::fmt;

use crate::{Certificate, Evaluation, Friction, Model, Problem, Residual, Work};

/// How a solve ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The residual of the returned impulses, recomputed from the problem, is within the tolerance.
    Converged,
    /// The iterations ran out.
    IterationLimit,
    /// The time ran out.
    TimeLimit,
    /// The residual stopped falling, or the method had nothing left to try.
    Stalled,
    /// The iterate stopped being finite.
    Diverged,
    /// No solution exists; [`Solution::certificate`] proves it.
    Infeasible,
    /// The solve was cancelled.
    Interrupted,
}

impl Status {
    /// Its name in files and tables, such as `iteration_limit`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration_limit",
            Self::TimeLimit => "time_limit",
            Self::Stalled => "stalled",
            Self::Diverged => "diverged",
            Self::Infeasible => "infeasible",
            Self::Interrupted => "interrupted",
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One iterate of a history.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// Iterations so far; 0 is the start.
    pub iteration: usize,
    /// Seconds on the solve's clock, set-up included.
    pub seconds: f64,
    /// The residual of this iterate, from the problem as given.
    pub residual: f64,
    /// ½γᵀNγ + rᵀγ.
    pub objective: f64,
    /// ‖v − v*‖₂ over its value at γ = 0, where v* goes with the solve's reference.
    /// A local problem uses constraint velocities.
    pub velocity_error: Option<f64>,
    /// The constraints that opened, closed, stuck or slid in this iteration, where the iterate
    /// before it is known.
    pub active_set_changes: Option<usize>,
    /// The stage of a staged solver; empty for the others.
    pub stage: &'static str,
    /// The products and factorizations so far, if the solver counts them.
    pub work: Option<Work>,
}

impl Record {
    /// For `ccp-solvers`, which fills in the rest.
    #[doc(hidden)]
    pub fn new(iteration: usize, seconds: f64, evaluation: &Evaluation, stage: &'static str) -> Self {
        let (residual, objective) = (evaluation.residual(), evaluation.objective());
        Self {
            iteration,
            seconds,
            residual,
            objective,
            velocity_error: None,
            active_set_changes: None,
            stage,
            work: None,
        }
    }
}

/// The best iterate of a solve, and how the solve ended.
#[derive(Debug, Clone)]
pub struct Solution(SolutionParts);

/// How `ccp-solvers` makes a [`Solution`]. It is no part of the public interface.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct SolutionParts {
    pub status: Status,
    pub solver: String,
    pub problem: Problem,
    pub residual_kind: Residual,
    pub iterations: usize,
    pub work: Option<Work>,
    pub evaluation: Evaluation,
    pub seconds: f64,
    pub impulses: Vec<f64>,
    pub velocities: Option<Vec<f64>>,
    pub history: Vec<Record>,
    pub certificate: Option<Certificate>,
    pub notes: Vec<String>,
    pub adapter: Option<String>,
}

impl Solution {
    #[doc(hidden)]
    pub fn from_parts(parts: SolutionParts) -> Self {
        Self(parts)
    }

    #[doc(hidden)]
    pub fn into_parts(self) -> SolutionParts {
        self.0
    }

    /// How the solve ended.
    pub fn status(&self) -> Status {
        self.0.status
    }

    /// Whether the status is [`Status::Converged`].
    pub fn is_converged(&self) -> bool {
        self.0.status == Status::Converged
    }

    /// The solver's name, with the settings it was given by name.
    pub fn solver(&self) -> &str {
        &self.0.solver
    }

    /// The name of the GPU, after a solve with [`Device::Gpu`](crate::Device::Gpu).
    pub fn adapter(&self) -> Option<&str> {
        self.0.adapter.as_deref()
    }

    /// The problem as it was posed: with the options' model and friction set.
    pub fn problem(&self) -> &Problem {
        &self.0.problem
    }

    /// The friction law.
    pub fn model(&self) -> Model {
        self.0.problem.model()
    }

    /// The contacts' set.
    pub fn friction(&self) -> Friction {
        self.0.problem.cones().friction()
    }

    /// The normal impulses that fixed bounds were based on.
    pub fn normal_estimate(&self) -> Option<&[f64]> {
        self.0.problem.cones().normal_estimate()
    }

    /// Iterations run, whichever of them gave the returned impulses.
    pub fn iterations(&self) -> usize {
        self.0.iterations
    }

    /// The products with N, as [`Work`] counts them. `None` for a solver that counts nothing.
    pub fn products(&self) -> Option<usize> {
        self.0.work.map(|work| work.products)
    }

    /// The factorizations, as [`Work`] counts them. `None` for a solver that counts nothing.
    pub fn factorizations(&self) -> Option<usize> {
        self.0.work.map(|work| work.factorizations)
    }

    /// The residual of the returned impulses.
    pub fn residual(&self) -> f64 {
        self.0.evaluation.residual()
    }

    /// Which residual that is.
    pub fn residual_kind(&self) -> Residual {
        self.0.residual_kind
    }

    /// ½γᵀNγ + rᵀγ.
    pub fn objective(&self) -> f64 {
        self.0.evaluation.objective()
    }

    /// Wall time of the solve: reordering, packing, factorizing, iterating and the final check.
    pub fn seconds(&self) -> f64 {
        self.0.seconds
    }

    /// The impulses, all finite, in the problem's row order.
    pub fn impulses(&self) -> &[f64] {
        &self.0.impulses
    }

    /// The body velocities of a global problem.
    pub fn velocities(&self) -> Option<&[f64]> {
        self.0.velocities.as_deref()
    }

    /// The recorded iterates; empty unless the solve's options ask for them.
    pub fn history(&self) -> &[Record] {
        &self.0.history
    }

    /// The proof behind [`Status::Infeasible`].
    pub fn certificate(&self) -> Option<&Certificate> {
        self.0.certificate.as_ref()
    }

    /// What the user should know, such as that the method symmetrised N.
    pub fn notes(&self) -> &[String] {
        &self.0.notes
    }
}
