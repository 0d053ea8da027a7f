//! Contact points of a sphere with a sphere, and of anything with a wall.

use crate::geometry::Geometry;
use crate::math::{Pose, Vec2, Vector};

/// A pair of nearest points: `point` on the second shape, and `point − gap·normal` on the first.
#[derive(Debug, Clone, Copy)]
pub(super) struct Touch {
    pub(super) normal: Vector,
    pub(super) point: Vector,
    pub(super) gap: f64,
}

#[inline]
pub(super) fn spheres(offset: Vector, radius: f64, other_centre: Vector, other_radius: f64) -> Touch {
    let distance = offset.length();
    let normal = if distance > 0.0 { offset / distance } else { Vector::X };
    Touch { normal, point: other_centre - normal * other_radius, gap: distance - radius - other_radius }
}

/// A wall placed in the world.
pub(super) enum Wall {
    Plane { origin: Vector, normal: Vector },
    Band { pose: Pose, from: Vec2, to: Vec2 },
}

impl Wall {
    pub(super) fn new(geometry: &Geometry, pose: Pose) -> Option<Self> {
        match *geometry {
            Geometry::Plane { normal } => {
                Some(Self::Plane { origin: pose.translation, normal: pose.rotation * normal })
            }
            Geometry::Band { from, to } => Some(Self::Band { pose, from, to }),
            _ => None,
        }
    }

    /// The wall's nearest approach to a sphere, if the gap is within `reach`.
    #[inline]
    pub(super) fn touch(&self, centre: Vector, radius: f64, reach: f64) -> Option<Touch> {
        let (normal, distance) = match *self {
            Self::Plane { origin, normal } => (normal, normal.dot(centre - origin)),
            Self::Band { ref pose, from, to } => {
                let local = pose.inverse_transform_point(centre);
                let (in_profile, along) = (Vec2::new(local.truncate().length(), local.z), to - from);
                let share = ((in_profile - from).dot(along) / along.length_squared()).clamp(0.0, 1.0);
                let offset = in_profile - from - along * share;
                if offset.length_squared() > (radius + reach).powi(2) {
                    return None;
                }
                let away = offset.try_normalize().unwrap_or_else(|| along.perp().normalize());
                let outward = local.truncate().normalize_or(Vec2::X);
                (pose.rotation * (outward * away.x).extend(away.y), offset.length())
            }
        };
        let gap = distance - radius;
        (gap <= reach).then(|| Touch { normal, point: centre - normal * radius, gap })
    }
}
