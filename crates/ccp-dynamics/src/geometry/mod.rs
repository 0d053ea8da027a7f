//! The convex pieces and walls that bodies are made of.

mod inertia;
mod polytope;

use std::sync::Arc;

use parry3d_f64::shape::SupportMap;

pub(crate) use self::inertia::Moments;
pub(crate) use self::polytope::Polytope;
use crate::error::{Result, non_negative, positive, require};
use crate::math::{Pose, Rotation, SLACK, Vec2, Vector, direction, vector};
use crate::spec::{RotationSpec, ShapeSpec};

/// Capsules, cylinders and bands lie along the local z axis.
#[derive(Debug, Clone)]
pub(crate) enum Geometry {
    Sphere {
        radius: f64,
    },
    Capsule {
        radius: f64,
        half_length: f64,
    },
    Cylinder {
        radius: f64,
        half_length: f64,
    },
    Ellipsoid {
        radii: Vector,
    },
    Polytope(Arc<Polytope>),
    Plane {
        normal: Vector,
    },
    /// The thin shell swept by a segment in (radius, height).
    Band {
        from: Vec2,
        to: Vec2,
    },
}

impl Geometry {
    pub(crate) fn is_wall(&self) -> bool {
        matches!(self, Self::Plane { .. } | Self::Band { .. })
    }

    /// The solid is its core, which [`SupportMap`] describes, grown by this much.
    pub(crate) fn rounding(&self) -> f64 {
        match *self {
            Self::Sphere { radius } | Self::Capsule { radius, .. } => radius,
            _ => 0.0,
        }
    }

    /// The radius of a ball about the origin that holds a solid; 0 for a wall.
    pub(crate) fn bound(&self) -> f64 {
        match *self {
            Self::Sphere { radius } => radius,
            Self::Capsule { radius, half_length } => radius + half_length,
            Self::Cylinder { radius, half_length } => radius.hypot(half_length),
            Self::Ellipsoid { radii } => radii.max_element(),
            Self::Polytope(ref polytope) => polytope.bound,
            Self::Plane { .. } | Self::Band { .. } => 0.0,
        }
    }

    /// Half a solid's least width, or nearly.
    pub(crate) fn thickness(&self) -> f64 {
        match *self {
            Self::Cylinder { radius, half_length } => radius.min(half_length),
            Self::Ellipsoid { radii } => radii.min_element(),
            Self::Polytope(ref polytope) => polytope.thickness,
            _ => self.rounding(),
        }
    }
}

impl SupportMap for Geometry {
    fn local_support_point(&self, towards: Vector) -> Vector {
        match *self {
            Self::Capsule { half_length, .. } => Vector::Z * half_length.copysign(towards.z),
            Self::Cylinder { radius, half_length } => {
                (towards.truncate().normalize_or_zero() * radius).extend(half_length.copysign(towards.z))
            }
            Self::Ellipsoid { radii } => radii * (radii * towards).normalize_or_zero(),
            Self::Polytope(ref polytope) => polytope.farthest(towards),
            Self::Sphere { .. } | Self::Plane { .. } | Self::Band { .. } => Vector::ZERO,
        }
    }
}

/// A piece of a body, placed in the body's frame.
#[derive(Debug, Clone)]
pub(crate) struct Part {
    pub(crate) geometry: Geometry,
    pub(crate) pose: Pose,
}

/// An axis through the origin that all the parts are round about.
pub(crate) fn symmetry_axis(parts: &[Part]) -> Option<Vector> {
    let own_axis = |part: &Part| {
        let local = match part.geometry {
            Geometry::Capsule { .. } | Geometry::Cylinder { .. } | Geometry::Band { .. } => Vector::Z,
            Geometry::Plane { normal } => normal,
            Geometry::Ellipsoid { radii } => {
                Vector::AXES[(0..3).find(|axis| radii[(axis + 1) % 3] == radii[(axis + 2) % 3])?]
            }
            Geometry::Sphere { .. } | Geometry::Polytope(_) => return None,
        };
        Some(part.pose.rotation * local)
    };
    let axis = parts.iter().find_map(own_axis)?;
    let is_along = |vector: Vector, length: f64| vector.cross(axis).length() <= SLACK * length;
    let is_round = |part: &Part| {
        let is_aligned = own_axis(part).is_some_and(|own| is_along(own, 1.0));
        (is_aligned || matches!(part.geometry, Geometry::Sphere { .. }))
            && is_along(part.pose.translation, part.geometry.bound())
    };
    parts.iter().all(is_round).then_some(axis)
}

pub(crate) fn pose(position: [f64; 3], rotation: Option<&RotationSpec>) -> Result<Pose> {
    let rotation = match rotation {
        Some(turn) => {
            Rotation::from_axis_angle(direction("rotation.axis", turn.axis)?, turn.degrees.to_radians())
        }
        None => Rotation::IDENTITY,
    };
    Ok(Pose::from_parts(vector("position", position)?, rotation))
}

/// Checks a shape and splits it into parts.
pub(crate) fn parts(shape: &ShapeSpec) -> Result<Vec<Part>> {
    let all_positive = |field, sizes: [f64; 3]| {
        sizes.iter().try_for_each(|&size| positive(field, size).map(drop)).map(|()| Vector::from(sizes))
    };
    let geometry = match *shape {
        ShapeSpec::Sphere { radius } => Geometry::Sphere { radius: non_negative("sphere.radius", radius)? },
        ShapeSpec::Box { size } => {
            Geometry::Polytope(Arc::new(Polytope::cuboid(0.5 * all_positive("box.size", size)?)))
        }
        ShapeSpec::Capsule { radius, length } => Geometry::Capsule {
            radius: non_negative("capsule.radius", radius)?,
            half_length: 0.5 * positive("capsule.length", length)?,
        },
        ShapeSpec::Cylinder { radius, length } => Geometry::Cylinder {
            radius: positive("cylinder.radius", radius)?,
            half_length: 0.5 * positive("cylinder.length", length)?,
        },
        ShapeSpec::Ellipsoid { radii } => {
            Geometry::Ellipsoid { radii: all_positive("ellipsoid.radii", radii)? }
        }
        ShapeSpec::Plane { normal } => Geometry::Plane { normal: direction("plane.normal", normal)? },
        ShapeSpec::Hull { ref points } => {
            let (polytope, centre) = Polytope::hull(points).map_err(|error| error.inside("hull.points"))?;
            let geometry = Geometry::Polytope(Arc::new(polytope));
            return Ok(vec![Part { geometry, pose: Pose::from_translation(centre) }]);
        }
        ShapeSpec::Vessel { ref profile } => return bands(profile),
        ShapeSpec::Compound { parts: ref pieces } => {
            require(!pieces.is_empty(), "compound.parts", "must not be empty")?;
            let mut all = Vec::new();
            for (index, piece) in pieces.iter().enumerate() {
                let place = |error: crate::Error| error.inside(&format!("compound.parts[{index}]"));
                let offset = pose(piece.position, piece.rotation.as_ref()).map_err(place)?;
                let inner = parts(&piece.shape).map_err(|error| place(error.inside("shape")))?;
                all.extend(inner.into_iter().map(|part| Part { pose: offset * part.pose, ..part }));
            }
            return Ok(all);
        }
    };
    Ok(vec![Part { geometry, pose: Pose::IDENTITY }])
}

fn bands(profile: &[[f64; 2]]) -> Result<Vec<Part>> {
    let field = "vessel.profile";
    require(profile.len() >= 2, field, "needs at least two [radius, height] points")?;
    for &[radius, height] in profile {
        non_negative(field, radius)?;
        non_negative(field, height.abs())?;
    }
    let band = |ends: &[[f64; 2]]| {
        require(ends[0] != ends[1], field, format_args!("repeats the point {:?}", ends[0]))?;
        Ok(Part {
            geometry: Geometry::Band { from: ends[0].into(), to: ends[1].into() },
            pose: Pose::IDENTITY,
        })
    };
    profile.windows(2).map(band).collect()
}
