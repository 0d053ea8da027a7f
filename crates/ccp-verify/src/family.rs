//! The kinds of problem that a solver is tried on.

use std::fmt;
use std::str::FromStr;

use ccp_solvers::SolveError;

/// A kind of [`Case`](crate::Case). Unless it says otherwise, it has circular cones in 3D between rigid
/// bodies, and a planted solution with open, sticking and sliding contacts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// Few contacts on each body.
    Plain,
    /// Several contacts on one face, so that N is singular and the impulses are not unique.
    RankDeficient,
    /// μ = 0 on all contacts, or on some.
    Frictionless,
    /// Masses up to 100 times apart, in units far from 1.
    BadlyScaled,
    /// With bilateral rows, some of them redundant, and unilateral rows.
    Joints,
    /// Bodies that run into each other. Nothing is planted, and the reference solver gives the solution.
    Impact,
    /// Contacts of two rows.
    Planar,
    /// With rows that resist rolling and spinning.
    Rolling,
    /// A coefficient for each tangent.
    Anisotropic,
    /// Contacts that can pull.
    Cohesive,
    /// With bounded rows among the contacts.
    Intervals,
}

impl Family {
    /// Every family.
    pub const ALL: &'static [Self] = &[
        Self::Plain,
        Self::RankDeficient,
        Self::Frictionless,
        Self::BadlyScaled,
        Self::Joints,
        Self::Impact,
        Self::Planar,
        Self::Rolling,
        Self::Anisotropic,
        Self::Cohesive,
        Self::Intervals,
    ];

    /// Those that run unless others are asked for: circular cones in 3D, and joints.
    pub const USUAL: &'static [Self] = Self::ALL.split_at(6).0;

    /// Its name on the command line, such as `rank-deficient`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::RankDeficient => "rank-deficient",
            Self::Frictionless => "frictionless",
            Self::BadlyScaled => "badly-scaled",
            Self::Joints => "joints",
            Self::Impact => "impact",
            Self::Planar => "planar",
            Self::Rolling => "rolling",
            Self::Anisotropic => "anisotropic",
            Self::Cohesive => "cohesive",
            Self::Intervals => "intervals",
        }
    }

    /// The families of a list such as `plain,rolling`. `usual` and `all` stand for several.
    #[doc(hidden)]
    pub fn parse_list(list: &str) -> Result<Vec<Self>, SolveError> {
        let mut named = Vec::new();
        for name in list.split(',').map(str::trim) {
            match name {
                "usual" => named.extend(Self::USUAL),
                "all" => named.extend(Self::ALL),
                _ => named.push(name.parse()?),
            }
        }
        Ok(Self::ALL.iter().copied().filter(|family| named.contains(family)).collect())
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Family {
    type Err = SolveError;

    fn from_str(name: &str) -> Result<Self, SolveError> {
        Self::ALL.iter().copied().find(|family| family.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|family| family.name()).collect();
            SolveError::Invalid(format!("unknown family {name:?}; the families are {}", names.join(", ")))
        })
    }
}
