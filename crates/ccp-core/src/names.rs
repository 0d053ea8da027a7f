//! The choices that have a name on the command line and in files.

use std::fmt;
use std::str::FromStr;

/// A name that is none of the accepted ones.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} {given:?}: expected {expected}")]
pub struct UnknownName {
    pub(crate) kind: &'static str,
    pub(crate) given: String,
    pub(crate) expected: String,
}

macro_rules! named {
    ($type:ident, $kind:literal, $($variant:ident => $name:literal),+) => {
        impl $type {
            /// Every choice.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// Its name on the command line and in files.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),+ }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = UnknownName;

            fn from_str(text: &str) -> Result<Self, UnknownName> {
                let found = Self::ALL.iter().find(|choice| choice.name().eq_ignore_ascii_case(text.trim()));
                found.copied().ok_or_else(|| UnknownName {
                    kind: $kind,
                    given: text.to_owned(),
                    expected: [$($name),+].join(", "),
                })
            }
        }
    };
}

/// The friction law: K ∋ γ ⊥ û ∈ K*, for one of two û.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Model {
    /// û = u. Convex; a sliding contact lifts off at μ‖u_t‖.
    #[default]
    Relaxed,
    /// û = u + (μ‖u_t‖, 0, 0). Exact friction; not convex.
    Coulomb,
}
named!(Model, "model", Relaxed => "relaxed", Coulomb => "coulomb");

/// The unknowns that a solver works in (Mazhar et al., section 4).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    /// Impulses.
    Dual,
    /// Body velocities; needs a global problem.
    Primal,
    /// Both at once, in the discrete equations of motion; needs a global problem.
    Eom,
}
named!(Form, "form", Dual => "dual", Primal => "primal", Eom => "eom");

/// Where the first-order methods run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Device {
    /// The processor.
    #[default]
    Cpu,
    /// A graphics processor. It needs the cargo feature `gpu`.
    Gpu,
}
named!(Device, "device", Cpu => "cpu", Gpu => "gpu");

/// A measure of the distance from a solution. P projects on the cones.
///
/// Each numerator is at least its own rounding error, 4ε‖wγ‖, so that huge impulses cannot pass by
/// swallowing û.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Residual {
    /// ‖w(γ − P(γ − û/w))‖₂ / ‖wP(−r/w)‖₂, with w the mean diagonal of each contact's block of N
    /// (1 where that is 0). The divisor falls back to ‖r‖₂, then 1. Free of units.
    #[default]
    Scaled,
    /// ‖γ − P(γ − û)‖₂ / ‖r‖₂, as in the FCLIB literature.
    Fclib,
    /// ‖γ − P(γ − g û)‖₂ / g with g = 1e-6 (Melanz et al., Eq. 39), in units of velocity.
    ProjectedGradient,
    /// The largest entry of γ − P(γ − û) (Preclik et al.).
    Max,
}
named!(
    Residual, "residual",
    Scaled => "scaled", Fclib => "fclib", ProjectedGradient => "projected-gradient", Max => "max"
);
