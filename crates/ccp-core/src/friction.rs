//! The admissible set of one contact (Preclik et al., Table 1).

use std::f64::consts::{PI, TAU};
use std::fmt;
use std::str::FromStr;

use crate::UnknownName;
use crate::norm::length;

type Jacobian = [[f64; 3]; 3];

const IDENTITY: Jacobian = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
const ZERO: Jacobian = [[0.0; 3]; 3];

/// The set of one contact's impulses (normal, tangent, tangent).
///
/// The tangential part lies in a cross-section (disc, square or polygon) of some radius. For the
/// *coupled* sets that radius is μγ_n. For those with *fixed bounds* it is μ times an estimate of
/// γ_n. The methods here take a `limit`: μ for the former, the radius itself for the latter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Default)]
#[non_exhaustive]
pub enum Friction {
    /// The circular cone, ‖γ_t‖ ≤ μγ_n.
    #[default]
    Cone,
    /// Each tangential entry within ±μγ_n.
    Pyramid,
    /// A cone over the regular polygon with this many sides, inscribed in the circle with a vertex
    /// on the first tangent.
    Polygon(usize),
    /// [`Cone`](Self::Cone) with a fixed bound.
    Cylinder,
    /// [`Pyramid`](Self::Pyramid) with fixed bounds.
    Box,
    /// [`Polygon`](Self::Polygon) with fixed bounds.
    Prism(usize),
    /// No friction: γ_t = 0.
    None,
}

/// The side of a polygon of unit radius that a point faces.
struct Facet {
    outward: [f64; 2],
    distance: f64,
    half_width: f64,
}

impl Friction {
    pub(crate) const SIDES: std::ops::RangeInclusive<usize> = 3..=1024;

    /// Whether the bounds come from an estimate of the normal impulses.
    #[doc(hidden)]
    #[inline(always)]
    pub fn has_fixed_bounds(self) -> bool {
        matches!(self, Self::Cylinder | Self::Box | Self::Prism(_))
    }

    /// The set with the same cross-section and fixed bounds.
    #[doc(hidden)]
    #[inline(always)]
    pub fn with_fixed_bounds(self) -> Self {
        match self {
            Self::Cone => Self::Cylinder,
            Self::Pyramid => Self::Box,
            Self::Polygon(sides) => Self::Prism(sides),
            other => other,
        }
    }

    /// The nearest point of the set.
    #[doc(hidden)]
    #[inline(always)]
    pub fn project(self, limit: f64, point: [f64; 3]) -> [f64; 3] {
        self.nearest(limit, point).0
    }

    /// The nearest point and its derivative by `point`; on a kink, one of the limits there.
    #[doc(hidden)]
    #[inline(always)]
    pub fn project_with_derivative(self, limit: f64, point: [f64; 3]) -> ([f64; 3], [[f64; 3]; 3]) {
        self.nearest(limit, point)
    }

    /// The Coulomb term over μ: the largest −s·u_t over the cross-section's points s. That is
    /// ‖u_t‖₂ for the cone and ‖u_t‖₁ for the pyramid; it is 0 where the bounds are fixed.
    #[doc(hidden)]
    #[inline(always)]
    pub fn slip(self, [a, b]: [f64; 2]) -> f64 {
        if self.has_fixed_bounds() || self == Self::None {
            return 0.0;
        }
        match self.facet([-a, -b]) {
            None => length(a, b),
            Some(Facet { outward: [c, s], distance, half_width }) => {
                -(a * c + b * s) * distance + (a * s - b * c).abs() * half_width
            }
        }
    }

    #[inline(always)]
    fn facet(self, tangent: [f64; 2]) -> Option<Facet> {
        if matches!(self, Self::Cone | Self::Cylinder) { None } else { self.polygon_facet(tangent) }
    }

    fn polygon_facet(self, [a, b]: [f64; 2]) -> Option<Facet> {
        match self {
            Self::Pyramid | Self::Box => {
                let outward = if a.abs() >= b.abs() { [a.signum(), 0.0] } else { [0.0, b.signum()] };
                Some(Facet { outward, distance: 1.0, half_width: 1.0 })
            }
            Self::Polygon(sides) | Self::Prism(sides) => {
                let sector = TAU / sides as f64;
                let (sin, cos) = (((b.atan2(a) / sector).floor() + 0.5) * sector).sin_cos();
                let (half_width, distance) = (PI / sides as f64).sin_cos();
                Some(Facet { outward: [cos, sin], distance, half_width })
            }
            Self::Cone | Self::Cylinder | Self::None => None,
        }
    }

    #[inline(always)]
    fn nearest(self, limit: f64, point: [f64; 3]) -> ([f64; 3], Jacobian) {
        let [normal, a, b] = point;
        let pressed = f64::from(normal > 0.0);
        if self == Self::None || limit == 0.0 {
            return ([normal.max(0.0), 0.0, 0.0], [[pressed, 0.0, 0.0], [0.0; 3], [0.0; 3]]);
        }
        if self == Self::Cone {
            return onto_cone(limit, point);
        }
        let facet = self.facet([a, b]);
        if let (Some(facet), false) = (&facet, self.has_fixed_bounds()) {
            return onto_polygonal_cone(facet, limit, point);
        }
        let ([a, b], [first, second]) = onto_section(facet, limit, [a, b]);
        (
            [normal.max(0.0), a, b],
            [[pressed, 0.0, 0.0], [0.0, first[0], first[1]], [0.0, second[0], second[1]]],
        )
    }
}

#[inline(always)]
fn onto_section(facet: Option<Facet>, radius: f64, [a, b]: [f64; 2]) -> ([f64; 2], [[f64; 2]; 2]) {
    let inside = ([a, b], [[1.0, 0.0], [0.0, 1.0]]);
    let along = |[c, s]: [f64; 2], gain: f64| [[gain * s * s, -gain * c * s], [-gain * c * s, gain * c * c]];
    let Some(Facet { outward: [c, s], distance, half_width }) = facet else {
        let reach = length(a, b);
        if reach <= radius {
            return inside;
        }
        let [c, s] = [a / reach, b / reach];
        return ([radius * c, radius * s], along([c, s], radius / reach));
    };
    let (out, end) = (radius * distance, radius * half_width);
    if a * c + b * s <= out {
        return inside;
    }
    let side = b * c - a * s;
    let held = side.max(-end).min(end);
    ([out * c - held * s, out * s + held * c], along([c, s], f64::from(side.abs() < end)))
}

#[inline(always)]
fn onto_cone(mu: f64, point: [f64; 3]) -> ([f64; 3], Jacobian) {
    let [normal, a, b] = point;
    let reach = length(a, b);
    if normal + mu * reach <= 0.0 {
        return ([0.0; 3], ZERO);
    }
    if reach <= mu * normal {
        return (point, IDENTITY);
    }
    let [c, s] = [a / reach, b / reach];
    let (nearest, derivative) = onto_ray([1.0, mu * c, mu * s], point);
    (nearest, plus_outer(derivative, [0.0, -s, c], mu * nearest[0] / reach))
}

fn onto_polygonal_cone(facet: &Facet, mu: f64, point: [f64; 3]) -> ([f64; 3], Jacobian) {
    let [normal, a, b] = point;
    let [c, s] = facet.outward;
    let (slope, spread) = (mu * facet.distance, mu * facet.half_width);
    if a * c + b * s <= slope * normal && normal > 0.0 {
        return (point, IDENTITY);
    }
    let side = b * c - a * s;
    let (middle, derivative) = onto_ray([1.0, slope * c, slope * s], point);
    if side.abs() < spread * middle[0] {
        let on_facet = [middle[0], middle[1] - side * s, middle[2] + side * c];
        return (on_facet, plus_outer(derivative, [0.0, -s, c], 1.0));
    }
    let spread = spread.copysign(side);
    onto_ray([1.0, slope * c - spread * s, slope * s + spread * c], point)
}

#[inline(always)]
fn onto_ray(ray: [f64; 3], point: [f64; 3]) -> ([f64; 3], Jacobian) {
    let share = 1.0 / (ray[0] * ray[0] + ray[1] * ray[1] + ray[2] * ray[2]);
    let height = (ray[0] * point[0] + ray[1] * point[1] + ray[2] * point[2]) * share;
    if height <= 0.0 {
        return ([0.0; 3], ZERO);
    }
    ([height * ray[0], height * ray[1], height * ray[2]], plus_outer(ZERO, ray, share))
}

#[inline(always)]
fn plus_outer(mut matrix: Jacobian, vector: [f64; 3], gain: f64) -> Jacobian {
    for (row, left) in matrix.iter_mut().zip(vector) {
        for (entry, right) in row.iter_mut().zip(vector) {
            *entry += gain * left * right;
        }
    }
    matrix
}

impl fmt::Display for Friction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cone => f.pad("cone"),
            Self::Pyramid => f.pad("pyramid"),
            Self::Polygon(sides) => f.pad(&format!("polygon:{sides}")),
            Self::Cylinder => f.pad("cylinder"),
            Self::Box => f.pad("box"),
            Self::Prism(sides) => f.pad(&format!("prism:{sides}")),
            Self::None => f.pad("none"),
        }
    }
}

impl FromStr for Friction {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        let lower = text.trim().to_ascii_lowercase();
        let sided = |(name, sides): (&str, &str)| {
            let sides = sides.trim().parse().ok().filter(|sides| Self::SIDES.contains(sides))?;
            match name {
                "polygon" => Some(Self::Polygon(sides)),
                "prism" => Some(Self::Prism(sides)),
                _ => None,
            }
        };
        let plain = [Self::Cone, Self::Pyramid, Self::Cylinder, Self::Box, Self::None];
        let found = plain.into_iter().find(|set| set.to_string() == lower);
        found.or_else(|| lower.split_once(':').and_then(sided)).ok_or_else(|| UnknownName {
            kind: "friction set",
            given: text.to_owned(),
            expected: "cone, pyramid, polygon:K, cylinder, box, prism:K or none, with K from 3 to 1024"
                .into(),
        })
    }
}
