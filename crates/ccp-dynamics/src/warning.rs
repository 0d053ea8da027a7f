//! What a run says when its result may be wrong.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WarningKind {
    /// The bodies gained energy that nothing supplied.
    Energy,
    /// A joint opened, or went past a limit.
    Joint,
    /// Two bodies overlap deeply.
    Overlap,
    /// The step is too long for the impacts.
    Impact,
    /// The step is too long for a body's spin.
    Spin,
    /// The step could not be divided as finely as its accuracy needs.
    Accuracy,
}

impl WarningKind {
    /// Its name in files, such as `overlap`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Energy => "energy",
            Self::Joint => "joint",
            Self::Overlap => "overlap",
            Self::Impact => "impact",
            Self::Spin => "spin",
            Self::Accuracy => "accuracy",
        }
    }
}

/// The first fault of one kind in a run. It displays as a sentence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Warning {
    pub(crate) kind: WarningKind,
    pub(crate) step: usize,
    pub(crate) bodies: Vec<usize>,
    pub(crate) cause: String,
    pub(crate) steps: usize,
    pub(crate) suggested_step: Option<f64>,
}

impl Warning {
    /// What went wrong.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// The step at which it first did, counted from 1; 0 for the scene as it was given.
    pub fn step(&self) -> usize {
        self.step
    }

    /// The bodies at fault in that step, as places in `Simulation::bodies`.
    pub fn bodies(&self) -> &[usize] {
        &self.bodies
    }

    /// The number of steps with this fault.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// A time step that should do for the worst of them, unless the scene itself is at fault.
    pub fn suggested_step(&self) -> Option<f64> {
        self.suggested_step
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.step, self.steps.saturating_sub(1)) {
            (0, _) => write!(f, "at the start"),
            (step, 0) => write!(f, "at step {step}"),
            (step, 1) => write!(f, "at step {step} and one more"),
            (step, more) => write!(f, "at step {step} and {more} more"),
        }?;
        write!(f, ", {}", self.cause)?;
        self.suggested_step.map_or(Ok(()), |step| write!(f, "; try a step of {step:e} s"))
    }
}
