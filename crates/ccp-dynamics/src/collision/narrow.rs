//! Contact points of a sphere with a sphere, and of anything with a wall.

use crate::geometry::Geometry;
use crate::math::{Pose, Vec2, Vector};

/// A gap or an overlap under this share of the thinner body's half width is a touch.
pub(crate) const TOUCHING: f64 = 1e-3;
/// The cosine from which the normal at the impact is not worth taking for the present one, which
/// keeps two balls' angular momentum exactly.
pub(super) const SAME_IMPACT: f64 = 0.999;

/// A pair of nearest points: `point` on the second shape, and `point − gap·normal` on the first.
#[derive(Debug, Clone, Copy)]
pub(super) struct Touch {
    pub(super) normal: Vector,
    pub(super) point: Vector,
    pub(super) gap: f64,
}

/// The normal of two spheres whose centres are `offset` apart and whose radii add up to `radii`, when the
/// second moves by `path` against the first. It is aimed as the module `aim` describes.
#[inline]
pub(super) fn sphere_normal(offset: Vector, radii: f64, path: Vector) -> Vector {
    let distance = offset.length();
    let normal = if distance > 0.0 { offset / distance } else { Vector::X };
    // Spheres that part have no impact to aim at, though rounding may put their gap below 0.
    if distance <= radii || normal.dot(path) >= 0.0 || normal.dot(offset + path) >= radii {
        return normal;
    }
    let closest = -offset.dot(path) / path.length_squared();
    let nearest = offset + path * closest.min(1.0);
    if nearest.length_squared() >= radii * radii {
        return nearest.normalize_or(normal);
    }
    let half_chord = (radii * radii - (offset + path * closest).length_squared()).max(0.0).sqrt();
    let at_impact = (offset + path * (closest - half_chord / path.length())).normalize_or(normal);
    if at_impact.dot(normal) < SAME_IMPACT { at_impact } else { normal }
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
                let (outward, offset, _) = in_profile(pose, [from, to], centre);
                if offset.length_squared() > (radius + reach).powi(2) {
                    return None;
                }
                let away = offset.try_normalize().unwrap_or_else(|| (to - from).perp().normalize());
                (pose.rotation * (outward * away.x).extend(away.y), offset.length())
            }
        };
        let gap = distance - radius;
        (gap <= reach).then(|| Touch { normal, point: centre - normal * radius, gap })
    }

    /// The touch of a sphere that moves by `path` towards a band's rim, aimed as for two spheres.
    pub(super) fn aimed(&self, centre: Vector, radius: f64, path: Vector) -> Option<Touch> {
        let Self::Band { ref pose, from, to } = *self else { return None };
        let (outward, offset, share) = in_profile(pose, [from, to], centre);
        if 0.0 < share && share < 1.0 || offset.length() <= radius {
            return None;
        }
        let path = pose.rotation.inverse() * path;
        let path = Vec2::new(path.truncate().dot(outward), path.z);
        let mut away = sphere_normal(offset.extend(0.0), radius, path.extend(0.0)).truncate();
        // The plane must leave the whole band behind it.
        let inward = if share == 0.0 { to - from } else { from - to }.normalize();
        if away.dot(inward) > 0.0 {
            away = away.reject_from_normalized(inward).try_normalize()?;
        }
        let normal = pose.rotation * (outward * away.x).extend(away.y);
        let gap = away.dot(offset) - radius;
        (gap >= -TOUCHING * radius).then(|| Touch { normal, point: centre - normal * radius, gap })
    }
}

/// A point's direction from a band's axis, its offset from the band in the plane of the profile, and the
/// share of the way along the band that is nearest.
#[inline]
fn in_profile(pose: &Pose, [from, to]: [Vec2; 2], point: Vector) -> (Vec2, Vec2, f64) {
    let local = pose.inverse_transform_point(point);
    let (place, along) = (Vec2::new(local.truncate().length(), local.z), to - from);
    let share = ((place - from).dot(along) / along.length_squared()).clamp(0.0, 1.0);
    (local.truncate().normalize_or(Vec2::X), place - from - along * share, share)
}
