//! Volume, centre and inertia of uniform solids.

use std::f64::consts::PI;

use super::{Geometry, Part};
use crate::math::{Matrix, ROUNDING, Vector, outer};

/// The integrals of 1, x and xxᵀ over a solid.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Moments {
    pub(crate) volume: f64,
    first: Vector,
    second: Matrix,
}

impl Moments {
    const ZERO: Self = Self { volume: 0.0, first: Vector::ZERO, second: Matrix::ZERO };

    /// Where parts overlap, the overlap counts twice.
    pub(crate) fn of(parts: &[Part]) -> Self {
        parts.iter().fold(Self::ZERO, |sum, part| {
            let own = Self::of_geometry(&part.geometry);
            let (turn, shift) = (Matrix::from_quat(part.pose.rotation), part.pose.translation);
            let first = turn * own.first;
            let cross_terms = outer(first, shift) + outer(shift, first) + outer(shift, shift) * own.volume;
            Self {
                volume: sum.volume + own.volume,
                first: sum.first + first + shift * own.volume,
                second: sum.second + turn * own.second * turn.transpose() + cross_terms,
            }
        })
    }

    fn of_geometry(geometry: &Geometry) -> Self {
        let centred = |volume, second| Self { volume, second: Matrix::from_diagonal(second), ..Self::ZERO };
        let ellipsoid = |radii: Vector| {
            let volume = 4.0 / 3.0 * PI * radii.element_product();
            centred(volume, radii * radii * (volume / 5.0))
        };
        let cylinder = |radius: f64, half: f64| {
            let (volume, across) = (2.0 * PI * radius * radius * half, radius * radius / 4.0);
            centred(volume, Vector::new(across, across, half * half / 3.0) * volume)
        };
        match *geometry {
            Geometry::Sphere { radius } => ellipsoid(Vector::splat(radius)),
            Geometry::Ellipsoid { radii } => ellipsoid(radii),
            Geometry::Cylinder { radius, half_length } => cylinder(radius, half_length),
            Geometry::Capsule { radius, half_length } => {
                let (shaft, ends) = (cylinder(radius, half_length), ellipsoid(Vector::splat(radius)));
                // Each half ball moves out by half the length; its centre is 3/8 of a radius further.
                let moved = Vector::Z * ends.volume * half_length * (half_length + 0.75 * radius);
                let second = shaft.second + ends.second + Matrix::from_diagonal(moved);
                Self { volume: shaft.volume + ends.volume, second, ..Self::ZERO }
            }
            Geometry::Polytope(ref polytope) => polytope.triangles().fold(Self::ZERO, |sum, [a, b, c]| {
                let (volume, total) = (a.dot(b.cross(c)).abs() / 6.0, a + b + c);
                let second = outer(a, a) + outer(b, b) + outer(c, c) + outer(total, total);
                Self {
                    volume: sum.volume + volume,
                    first: sum.first + total * (volume / 4.0),
                    second: sum.second + second * (volume / 20.0),
                }
            }),
            Geometry::Plane { .. } | Geometry::Band { .. } => Self::ZERO,
        }
    }

    /// The centroid; the origin, for a shape without volume.
    pub(crate) fn centre(&self) -> Vector {
        let centre = self.first / self.volume;
        let rounding = ROUNDING * self.volume.cbrt();
        if self.volume > 0.0 && centre.length() > rounding { centre } else { Vector::ZERO }
    }

    /// The inertia tensor about the centroid, for unit mass.
    pub(crate) fn unit_inertia(&self) -> Matrix {
        let spread = self.second / self.volume - outer(self.centre(), self.centre());
        Matrix::IDENTITY * (spread.x_axis.x + spread.y_axis.y + spread.z_axis.z) - spread
    }
}

#[cfg(test)]
mod tests {
    use parry3d_f64::mass_properties::MassProperties;
    use serde_json::json;

    use super::*;

    #[test]
    fn moments_match_parry() {
        let points = [[1.0, 0.0, 0.0], [3.0, 0.5, 0.0], [1.0, 2.0, 0.3], [1.5, 0.0, 4.0], [3.0, 2.0, 2.0]];
        let (vertices, triangles) = parry3d_f64::transformation::convex_hull(&points.map(Vector::from));
        let ball =
            |x| MassProperties::new(Vector::new(x, x, 0.0), 4.0 / 3.0 * PI, Vector::splat(1.6 / 3.0 * PI));
        let ball_at = |x| json!({"shape": {"sphere": {"radius": 1}}, "position": [x, x, 0]});
        let cases = [
            (
                json!({"box": {"size": [2, 4, 6]}}),
                MassProperties::from_cuboid(1.0, Vector::new(1.0, 2.0, 3.0)),
            ),
            (
                json!({"capsule": {"radius": 0.5, "length": 2}}),
                MassProperties::from_capsule(1.0, -Vector::Z, Vector::Z, 0.5),
            ),
            (json!({"hull": {"points": points}}), MassProperties::from_trimesh(1.0, &vertices, &triangles)),
            (json!({"compound": {"parts": [ball_at(1), ball_at(4)]}}), ball(1.0) + ball(4.0)),
        ];
        for (shape, expected) in cases {
            let parts = crate::geometry::parts(&serde_json::from_value(shape.clone()).unwrap()).unwrap();
            let found = Moments::of(&parts);
            assert!((found.volume - expected.mass()).abs() < 1e-9, "{shape}");
            assert!(found.centre().abs_diff_eq(expected.local_com, 1e-9), "{shape}");
            let inertia = found.unit_inertia() * found.volume;
            assert!(inertia.abs_diff_eq(expected.reconstruct_inertia_matrix(), 1e-5), "{shape}");
        }
    }
}
