//! Bodies as spheres and triangles, for pictures.

use std::f64::consts::{PI, TAU};

use crate::Simulation;
use crate::geometry::Geometry;
use crate::math::{Pose, SLACK, Vec2, Vector};

/// Facets around a body's axis, and around a vessel's.
const FACETS: usize = 20;
const WALL_FACETS: usize = 48;

/// One part of a body, as it stands in the world.
#[derive(Debug, Clone)]
pub struct Surface {
    body: usize,
    geometry: Geometry,
    pose: Pose,
    /// The box that a plane is cut to.
    view: [Vector; 2],
}

impl Simulation {
    /// Every part of every body. Planes are cut to the region that the solids take up.
    #[doc(hidden)]
    pub fn surfaces(&self) -> Vec<Surface> {
        let parts = self.bodies().iter().enumerate().flat_map(|(index, body)| {
            body.kind.parts.iter().map(move |part| (index, &part.geometry, body.pose * part.pose))
        });
        let (mut low, mut high) = (Vector::INFINITY, Vector::NEG_INFINITY);
        for (_, geometry, pose) in parts.clone().filter(|part| !part.1.is_wall()) {
            (low, high) =
                (low.min(pose.translation - geometry.bound()), high.max(pose.translation + geometry.bound()));
        }
        let extent = (high - low).max_element();
        let margin = if extent > 0.0 { 0.2 * extent } else { 1.0 };
        let mut view = [low - margin, high + margin];
        // Planes square to an axis close the box, so that a bin's walls meet at its edges.
        for (_, geometry, pose) in parts.clone() {
            let Geometry::Plane { normal } = *geometry else { continue };
            let normal = pose.rotation * normal;
            for axis in (0..3).filter(|&axis| normal[axis].abs() > 1.0 - SLACK) {
                view[usize::from(normal[axis] < 0.0)][axis] = pose.translation[axis];
            }
        }
        parts.map(|(body, geometry, pose)| Surface { body, geometry: geometry.clone(), pose, view }).collect()
    }
}

impl Surface {
    /// Its body's place in [`Simulation::bodies`].
    pub fn body(&self) -> usize {
        self.body
    }

    /// Whether it is a plane or part of a vessel.
    pub fn is_wall(&self) -> bool {
        self.geometry.is_wall()
    }

    /// Its centre and radius, if it is a sphere.
    pub fn sphere(&self) -> Option<([f64; 3], f64)> {
        match self.geometry {
            Geometry::Sphere { radius } => Some((self.pose.translation.into(), radius)),
            _ => None,
        }
    }

    /// Its facets, counter-clockwise as seen from outside the solid, or from inside a vessel whose
    /// profile rises.
    pub fn triangles(&self) -> Vec<[[f64; 3]; 3]> {
        let rounded = |radius: f64, half_length: f64| {
            let arc = |step: usize, shift: f64| {
                Vec2::from_angle(PI * (step as f64 / 10.0 - 0.5)) * radius + Vec2::Y * shift
            };
            let ends = (0..=5)
                .map(|step| arc(step, -half_length))
                .chain((5..=10).map(|step| arc(step, half_length)));
            revolve(&ends.collect::<Vec<_>>(), FACETS)
        };
        let local = match self.geometry {
            Geometry::Sphere { radius } => rounded(radius, 0.0),
            // A bare rod gets some width, to be seen.
            Geometry::Capsule { radius, half_length } => rounded(radius.max(0.02 * half_length), half_length),
            Geometry::Ellipsoid { radii } => {
                rounded(1.0, 0.0).into_iter().map(|facet| facet.map(|corner| corner * radii)).collect()
            }
            Geometry::Cylinder { radius, half_length: half } => {
                revolve(&[[0.0, -half], [radius, -half], [radius, half], [0.0, half]].map(Vec2::from), FACETS)
            }
            Geometry::Band { from, to } => revolve(&[to, from], WALL_FACETS),
            Geometry::Polytope(ref polytope) => {
                polytope.triangles().map(|facet| facing(facet, facet[0])).collect()
            }
            Geometry::Plane { normal } => return self.plane(self.pose.rotation * normal),
        };
        local.into_iter().map(|facet| facet.map(|corner| (self.pose * corner).into())).collect()
    }

    /// The rectangle that the view casts on the plane.
    fn plane(&self, normal: Vector) -> Vec<[[f64; 3]; 3]> {
        let (middle, half) = (0.5 * (self.view[0] + self.view[1]), 0.5 * (self.view[1] - self.view[0]).abs());
        let centre = middle - normal * normal.dot(middle - self.pose.translation);
        let (u, v) = normal.any_orthonormal_pair();
        let [u, v] = [u, v].map(|axis| axis * axis.abs().dot(half));
        let [a, b, c, d] = [u + v, v - u, -u - v, u - v].map(|offset| centre + offset);
        [[a, b, c], [a, c, d]].map(|facet| facing(facet, normal).map(Into::into)).into()
    }
}

fn facing([a, b, c]: [Vector; 3], outward: Vector) -> [Vector; 3] {
    if (b - a).cross(c - a).dot(outward) >= 0.0 { [a, b, c] } else { [a, c, b] }
}

/// Sweeps (radius, height) points around the z axis; a rising profile faces outward.
fn revolve(profile: &[Vec2], facets: usize) -> Vec<[Vector; 3]> {
    let at = |point: Vec2, facet: usize| {
        (Vec2::from_angle(TAU * facet as f64 / facets as f64) * point.x).extend(point.y)
    };
    let strips = profile.windows(2).filter(|ends| ends[0] != ends[1]).flat_map(|ends| {
        (0..facets).flat_map(move |facet| {
            let [a, b, c, d] =
                [(0, 0), (0, 1), (1, 1), (1, 0)].map(|(end, next)| at(ends[end], facet + next));
            [[a, b, c], [a, c, d]]
        })
    });
    strips.collect()
}
