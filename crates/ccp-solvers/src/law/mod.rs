//! What a constraint allows, in the scaled variables: the mathematics of every law.
//!
//! P is the projection on the admissible set. T is the map for which x = T(x − ρu) says that x is a
//! solution, whatever ρ > 0 is. It is P under the relaxed model. Under Coulomb's it clips the normal,
//! then each group of friction rows to μ times that (Alart and Curnier).
//!
//! The change of variables to a system removes cohesion and mild anisotropy.

pub(crate) mod ellipsoid;
mod groups;
mod section;
mod smooth;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use ccp_core::Friction;

pub(crate) use groups::{Group, Groups};
pub(crate) use section::Section;
pub(crate) use smooth::smooth_map;

use crate::support::small::{Mat3, Vec3};

/// The law of the constraint that starts in a block.
///
/// The methods on a `Vec3` are for the laws of one block. They leave the blocks of a
/// [`Grouped`](Self::Grouped) contact as they are; the `*_rows` methods take any law.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Law {
    /// A bilateral row.
    Free,
    Interval {
        lower: f64,
        upper: f64,
    },
    /// The circular cone. With μ = 0 it is also a unilateral row.
    Cone {
        mu: f64,
    },
    /// A cone over a square or a polygon.
    Faceted {
        section: Section,
        mu: f64,
    },
    /// Friction within a bound that does not follow the normal impulse.
    Bounded {
        section: Section,
        radius: f64,
    },
    /// A contact with any other groups of friction rows, which may run on into later blocks.
    Grouped(Arc<Groups>),
    /// One of those later blocks.
    Continued,
}

impl Law {
    pub(crate) const UNILATERAL: Self = Self::Cone { mu: 0.0 };

    /// A contact of one block. `limit` is the one that [`Friction::project`] takes.
    pub(crate) fn of_set(set: Friction, limit: f64) -> Self {
        match (set, Section::of(set)) {
            (Friction::None, _) => Self::UNILATERAL,
            (_, section) if set.has_fixed_bounds() => Self::Bounded { section, radius: limit },
            (_, Section::Disc) => Self::Cone { mu: limit },
            (_, section) => Self::Faceted { section, mu: limit },
        }
    }

    /// A contact with these groups.
    pub(crate) fn of_groups(groups: Groups) -> Self {
        match groups.as_slice() {
            [] => Self::UNILATERAL,
            [only] if only.rows.len() <= 2 && groups.are_round() => Self::Cone { mu: only.mu },
            _ => Self::Grouped(Arc::new(groups)),
        }
    }

    /// The blocks that the constraint takes.
    #[inline(always)]
    pub(crate) fn blocks(&self) -> usize {
        match self {
            Self::Grouped(groups) => groups.blocks(),
            Self::Continued => 0,
            _ => 1,
        }
    }

    /// The set and the limit that [`Friction::project`] takes, for a contact of one block.
    #[inline(always)]
    pub(crate) fn set(&self) -> Option<(Friction, f64)> {
        match *self {
            Self::Cone { mu } => Some((Friction::Cone, mu)),
            Self::Faceted { section, mu } => Some((section.coupled(), mu)),
            Self::Bounded { section, radius } => Some((section.coupled().with_fixed_bounds(), radius)),
            _ => None,
        }
    }

    /// μ of a contact of one block whose bound follows its normal impulse; else 0.
    #[inline(always)]
    pub(crate) fn mu(&self) -> f64 {
        if let Self::Cone { mu } | Self::Faceted { mu, .. } = *self { mu } else { 0.0 }
    }

    /// The radius of the friction's cross-section at this normal impulse.
    #[inline(always)]
    pub(crate) fn friction_bound(&self, normal: f64) -> f64 {
        if let Self::Bounded { radius, .. } = *self { radius } else { self.mu() * normal.max(0.0) }
    }

    /// A law of one block in the variables y = factor(row)·x, where the tangents share a factor.
    #[inline(always)]
    pub(crate) fn rescaled(&self, factor: impl Fn(usize) -> f64) -> Self {
        match *self {
            Self::Cone { mu } => Self::Cone { mu: mu * (factor(1) / factor(0)) },
            Self::Faceted { section, mu } => Self::Faceted { section, mu: mu * (factor(1) / factor(0)) },
            Self::Bounded { section, radius } => Self::Bounded { section, radius: radius * factor(1) },
            Self::Interval { lower, upper } => {
                Self::Interval { lower: lower * factor(0), upper: upper * factor(0) }
            }
            Self::Free => Self::Free,
            _ => self.clone(),
        }
    }

    /// P(z).
    #[inline(always)]
    pub(crate) fn project(&self, z: Vec3) -> Vec3 {
        match *self {
            Self::Cone { mu } => Vec3(Friction::Cone.project(mu, z.0)),
            Self::Free => z,
            _ => self.project_rare(z).0,
        }
    }

    /// P(z) and its derivative.
    #[inline(always)]
    pub(crate) fn project_with_derivative(&self, z: Vec3) -> (Vec3, Mat3) {
        match *self {
            Self::Cone { mu } => on_set(Friction::Cone, mu, z),
            _ => self.project_rare(z),
        }
    }

    /// Kept out of line, so that the loops over circular cones stay short.
    #[inline(never)]
    fn project_rare(&self, z: Vec3) -> (Vec3, Mat3) {
        if let Self::Interval { lower, upper } = *self {
            let inside = f64::from(lower < z[0] && z[0] < upper);
            return (Vec3::normal(z[0].max(lower).min(upper)), Mat3::diagonal(Vec3::normal(inside)));
        }
        self.set().map_or((z, Mat3::IDENTITY), |(set, limit)| on_set(set, limit, z))
    }

    /// Coulomb's term μ‖u_t‖, or its like for the cross-section.
    #[inline(always)]
    pub(crate) fn slip_term(&self, u: Vec3) -> f64 {
        match *self {
            Self::Cone { mu } => mu * Friction::Cone.slip([u[1], u[2]]),
            Self::Faceted { section, mu } => mu * section.coupled().slip([u[1], u[2]]),
            _ => 0.0,
        }
    }

    /// T(z).
    #[inline(always)]
    pub(crate) fn map(&self, coulomb: bool, z: Vec3) -> Vec3 {
        match *self {
            Self::Cone { mu } if coulomb => Vec3(Friction::Cylinder.project(mu * z[0].max(0.0), z.0)),
            Self::Faceted { .. } => self.map_with_derivative(coulomb, z).0,
            _ => self.project(z),
        }
    }

    /// T(z) and its derivative.
    #[inline(always)]
    pub(crate) fn map_with_derivative(&self, coulomb: bool, z: Vec3) -> (Vec3, Mat3) {
        let radius = self.mu() * z[0].max(0.0);
        let (x, mut derivative) = match *self {
            Self::Cone { .. } if coulomb => on_set(Friction::Cylinder, radius, z),
            Self::Faceted { section, .. } if coulomb => Self::Bounded { section, radius }.project_rare(z),
            _ => return self.project_with_derivative(z),
        };
        if z[0] > 0.0 {
            // T is homogeneous, so T′z = T; that fixes how the tangents follow the normal.
            let missing = x - derivative * z;
            (derivative[1][0], derivative[2][0]) = (missing[1] / z[0], missing[2] / z[0]);
        }
        (x, derivative)
    }

    /// The same contact with its friction bound held where this normal impulse puts it.
    pub(crate) fn with_bound_at(&self, normal: f64) -> Self {
        let bounded =
            |(set, _)| Self::Bounded { section: Section::of(set), radius: self.friction_bound(normal) };
        self.set().map_or_else(|| self.clone(), bounded)
    }

    /// z ← T(z), on a vector that starts with the constraint's blocks. P is T without `coulomb`.
    #[inline(always)]
    pub(crate) fn map_rows(&self, coulomb: bool, z: &mut [Vec3]) {
        match self {
            Self::Grouped(groups) => groups.map(coulomb, z),
            _ => z[0] = self.map(coulomb, z[0]),
        }
    }

    /// The same, and T′ as a [square](crate::support::square) of blocks.
    #[inline(always)]
    pub(crate) fn map_rows_with_derivative(&self, coulomb: bool, z: &mut [Vec3], derivative: &mut [Mat3]) {
        match self {
            Self::Grouped(groups) => groups.map_with_derivative(coulomb, z, derivative),
            _ => (z[0], derivative[0]) = self.map_with_derivative(coulomb, z[0]),
        }
    }

    /// Coulomb's term, of a vector that starts with the constraint's blocks.
    #[inline(always)]
    pub(crate) fn slip_term_of_rows(&self, u: &[Vec3]) -> f64 {
        if let Self::Grouped(groups) = self { groups.slip_term(u) } else { self.slip_term(u[0]) }
    }
}

#[inline(always)]
fn on_set(set: Friction, limit: f64, z: Vec3) -> (Vec3, Mat3) {
    let (x, derivative) = set.project_with_derivative(limit, z.0);
    (Vec3(x), Mat3::from_rows(derivative))
}
