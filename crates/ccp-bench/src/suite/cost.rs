//! What a suite's summary and figures measure.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::Error;
use crate::plot::Axis;
use crate::report::Cell;

/// In seconds.
const CLOCK_RESOLUTION: f64 = 1e-7;
/// The shifts of the geometric means.
const SHIFT_SECONDS: f64 = 1e-3;
const SHIFT_COUNT: f64 = 10.0;

/// What a run costs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cost {
    /// Its time.
    #[default]
    Seconds,
    /// Its products with N, which depend on neither the machine nor the language.
    Products,
    /// Its iterations.
    Iterations,
}

impl Cost {
    const ALL: [Self; 3] = [Self::Seconds, Self::Products, Self::Iterations];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Seconds => "seconds",
            Self::Products => "products",
            Self::Iterations => "iterations",
        }
    }

    /// Its name in a heading.
    pub(super) fn noun(self) -> &'static str {
        if self == Self::Seconds { "time" } else { self.name() }
    }

    /// Never 0, which would make every ratio infinite.
    pub(super) fn of(self, outcome: &Outcome) -> Option<f64> {
        let count = |count: Option<usize>| count.map(|count| count.max(1) as f64);
        match self {
            Self::Seconds => outcome.seconds.map(|seconds| seconds.max(CLOCK_RESOLUTION)),
            Self::Products => count(outcome.products),
            Self::Iterations => count(outcome.iterations),
        }
    }

    /// Keeps the smallest costs, which are mostly noise or set-up, from ruling a geometric mean.
    pub(super) fn shift(self) -> f64 {
        if self == Self::Seconds { SHIFT_SECONDS } else { SHIFT_COUNT }
    }

    /// The shifted geometric mean.
    pub(super) fn mean(self, costs: impl ExactSizeIterator<Item = f64>) -> f64 {
        let count = costs.len() as f64;
        (costs.map(|cost| (cost + self.shift()).ln()).sum::<f64>() / count).exp() - self.shift()
    }

    pub(super) fn cell(self, value: f64) -> Cell {
        if self == Self::Seconds { Cell::seconds(value) } else { Cell::digits(value, 3) }
    }

    pub(super) fn axis(self, prefix: &str) -> Axis {
        let axis = Axis::log(format!("{prefix}{}", self.noun()));
        if self == Self::Seconds { axis.unit("s") } else { axis }
    }
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Cost {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = || {
            Error::Invalid(format!("expected seconds, products or iterations as the cost, found {name:?}"))
        };
        Self::ALL.into_iter().find(|cost| cost.name() == name).ok_or_else(unknown)
    }
}
