//! What a solve returns. Only the driver makes one.

use std::fmt;

use ccp_core::{Certificate, Evaluation, Friction, Model, Problem, Residual};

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
    /// ‖v − v*‖₂ over its value at γ = 0, where v* goes with [`Options::reference`](crate::Options).
    /// A local problem uses constraint velocities.
    pub velocity_error: Option<f64>,
    /// The constraints that opened, closed, stuck or slid in this iteration, where the iterate
    /// before it is known.
    pub active_set_changes: Option<usize>,
    /// The stage of a staged solver; empty for the others.
    pub stage: &'static str,
}

/// The best iterate of a solve, and how the solve ended.
#[derive(Debug, Clone)]
pub struct Solution {
    pub(crate) status: Status,
    pub(crate) solver: String,
    pub(crate) problem: Problem,
    pub(crate) residual_kind: Residual,
    pub(crate) iterations: usize,
    pub(crate) evaluation: Evaluation,
    pub(crate) seconds: f64,
    pub(crate) impulses: Vec<f64>,
    pub(crate) velocities: Option<Vec<f64>>,
    pub(crate) history: Vec<Record>,
    pub(crate) certificate: Option<Certificate>,
    pub(crate) notes: Vec<String>,
}

impl Solution {
    /// How the solve ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Whether the status is [`Status::Converged`].
    pub fn is_converged(&self) -> bool {
        self.status == Status::Converged
    }

    /// The solver's name, with the settings it was given by name.
    pub fn solver(&self) -> &str {
        &self.solver
    }

    /// The problem as it was posed: with the options' model and friction set.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The friction law.
    pub fn model(&self) -> Model {
        self.problem.model()
    }

    /// The contacts' set.
    pub fn friction(&self) -> Friction {
        self.problem.cones().friction()
    }

    /// The normal impulses that fixed bounds were based on.
    pub fn normal_estimate(&self) -> Option<&[f64]> {
        self.problem.cones().normal_estimate()
    }

    /// Iterations run, whichever of them gave the returned impulses.
    pub fn iterations(&self) -> usize {
        self.iterations
    }

    /// The residual of the returned impulses.
    pub fn residual(&self) -> f64 {
        self.evaluation.residual()
    }

    /// Which residual that is.
    pub fn residual_kind(&self) -> Residual {
        self.residual_kind
    }

    /// ½γᵀNγ + rᵀγ.
    pub fn objective(&self) -> f64 {
        self.evaluation.objective()
    }

    /// Wall time of the solve: reordering, packing, factorizing, iterating and the final check.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// The impulses, all finite, in the problem's row order.
    pub fn impulses(&self) -> &[f64] {
        &self.impulses
    }

    /// The body velocities of a global problem.
    pub fn velocities(&self) -> Option<&[f64]> {
        self.velocities.as_deref()
    }

    /// The recorded iterates; empty unless [`Options::history`](crate::Options) is set.
    pub fn history(&self) -> &[Record] {
        &self.history
    }

    /// The proof behind [`Status::Infeasible`].
    pub fn certificate(&self) -> Option<&Certificate> {
        self.certificate.as_ref()
    }

    /// What the user should know, such as that the method symmetrised N.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}
