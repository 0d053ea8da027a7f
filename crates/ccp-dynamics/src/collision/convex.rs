//! Contact points of convex solids: a search finds the normal, and clipping finds the patch.
//!
//! Parry's own manifolds repeat the corners of aligned boxes, give parallel capsules one point, cut
//! faces at four corners and know no ellipsoid.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use parry3d_f64::query::details::contact_support_map_support_map;
use parry3d_f64::shape::SupportMap;

use super::distance::{Corner, parting};
use super::narrow::{Touch, Wall};
use crate::geometry::Geometry;
use crate::math::{Pose, Vector};

/// A cylinder's cap is level up to this sine of its tilt.
const LEVEL_CAP: f64 = 1e-4;
/// Two faces whose cosines to the normal differ by less face it equally.
const SAME_FACING: f64 = 1e-6;
/// A pair's size is at least this share of its larger solid's.
const LEAST_SIZE_RATIO: f64 = 1e-4;
/// Solids that touch or overlap are moved this share of their size apart, to find their normal.
const CLEARANCE: f64 = 1e-4;
/// For a first normal they shrink by these shares in turn. From the last but one on, parry is asked too.
const SHRINKINGS: [f64; 5] = [0.0, 1e-7, 1e-5, 1e-3, 0.1];
/// The error of a point, over its distance from the smaller solid.
const POINT_ROUNDING: f64 = 4.0 * f64::EPSILON;
/// They are moved apart at most so often, until the normal's squared change is below the second.
const MOST_REFINEMENTS: usize = 16;
const SETTLED_NORMAL: f64 = 1e-8;
/// The cosine from which a face counts as facing the normal, or two edges as parallel.
const ALIGNED: f64 = 0.9995;
/// The cosine from which a face can come to face the normal within a step.
const NEARLY_ALIGNED: f64 = 0.85;
/// A corner adds to the nearest point if it is this share of the smaller solid's size away.
const APART: f64 = 0.1;
/// Corners of the polygon that stands for a cylinder's cap.
const CAP_CORNERS: usize = 8;
/// Parry's tolerances are absolute, so it sees the smaller solid at this size.
const WORKING_SIZE: f64 = 100.0;
/// Points nearer than this share of the smaller solid's size are one point.
pub(super) const SAME_POINT: f64 = 1e-3;

#[derive(Clone, Copy)]
pub(super) struct Solid<'a> {
    pub(super) geometry: &'a Geometry,
    pub(super) pose: Pose,
}

impl Solid<'_> {
    pub(super) fn farthest(&self, towards: Vector) -> Vector {
        self.geometry.support_point(&self.pose, towards)
    }

    /// Writes the point, edge or face of the core that looks `towards`; returns a face's normal.
    fn feature(&self, towards: Vector, corners: &mut Vec<Vector>) -> Option<Vector> {
        let local = self.pose.rotation.inverse() * towards;
        let farthest = self.geometry.local_support_point(local);
        let mut normal = None;
        corners.clear();
        match *self.geometry {
            Geometry::Polytope(ref polytope) => {
                let face = polytope.face_towards(local);
                corners.extend(&face.corners);
                normal = Some(face.normal);
            }
            Geometry::Cylinder { radius, .. } if local.z.abs() > FRAC_1_SQRT_2 => {
                // Corners stay put on a level cap, so that contacts persist; a tilted one has its lowest.
                let first = if local.truncate().length() > LEVEL_CAP { local.y.atan2(local.x) } else { 0.0 };
                corners.extend((0..CAP_CORNERS).map(|corner| {
                    let (sin, cos) = (first + TAU * corner as f64 / CAP_CORNERS as f64).sin_cos();
                    Vector::new(radius * cos, radius * sin, farthest.z)
                }));
                normal = Some(Vector::Z * local.z.signum());
            }
            Geometry::Cylinder { .. } | Geometry::Capsule { .. } => {
                corners.extend([farthest.with_z(-farthest.z), farthest]);
            }
            _ => corners.push(farthest),
        }
        corners.iter_mut().for_each(|corner| *corner = self.pose * *corner);
        normal.map(|normal| self.pose.rotation * normal)
    }
}

/// Scratch polygons, kept between pairs.
#[derive(Debug, Default)]
pub(super) struct Clipper {
    features: [Vec<Vector>; 2],
    spare: Vec<Vector>,
}

impl Clipper {
    pub(super) fn on_plane(&mut self, wall: &Wall, solid: Solid, reach: f64, touches: &mut Vec<Touch>) {
        let Wall::Plane { normal, .. } = *wall else { return };
        let corners = &mut self.features[0];
        if let Geometry::Polytope(polytope) = solid.geometry {
            corners.clear();
            corners.extend(polytope.vertices.iter().map(|&vertex| solid.pose * vertex));
        } else {
            solid.feature(-normal, corners);
        }
        touches.extend(
            corners.iter().filter_map(|&corner| wall.touch(corner, solid.geometry.rounding(), reach)),
        );
    }

    /// The touches around the `nearest` one.
    pub(super) fn around(
        &mut self,
        solids: [Solid; 2],
        nearest: Touch,
        reach: f64,
        touches: &mut Vec<Touch>,
    ) {
        let size = solids[0].geometry.bound().min(solids[1].geometry.bound());
        self.patch(solids, nearest.normal, SAME_POINT * size, ALIGNED, touches);
        if touches.is_empty() && solids.iter().all(|solid| matches!(solid.geometry, Geometry::Polytope(_))) {
            // Edges cross, and a turn about that point may bring their faces together within the step.
            // With the same normal and wider gaps, the faces' corners stop no other motion.
            self.patch(solids, nearest.normal, SAME_POINT * size, NEARLY_ALIGNED, touches);
            touches.retain(|touch| {
                touch.gap > nearest.gap && touch.point.distance(nearest.point) > APART * size
            });
            touches.iter_mut().for_each(|touch| touch.normal = nearest.normal);
        }
        touches.retain(|touch| touch.gap <= reach);
        if !touches.iter().any(|touch| touch.gap <= nearest.gap + 0.1 * SAME_POINT * size) {
            touches.push(nearest);
        }
    }

    /// The corners of the region where a face or an edge lies against the other solid.
    fn patch(
        &mut self,
        solids: [Solid; 2],
        normal: Vector,
        slack: f64,
        aligned: f64,
        touches: &mut Vec<Touch>,
    ) {
        let towards = [normal, -normal];
        let faces = [0, 1].map(|side| solids[side].feature(towards[side], &mut self.features[side]));
        let facing = [0, 1].map(|side| faces[side].map_or(0.0, |face| face.dot(towards[side])));
        // The margin keeps the choice steady between parallel faces.
        let side = usize::from(facing[1] > facing[0] + SAME_FACING);
        let [first, second] = &mut self.features;
        let (reference, incident) = if side == 0 { (first, second) } else { (second, first) };

        let outward = match faces[side] {
            Some(face) if facing[side] > aligned => {
                let centre = reference.iter().sum::<Vector>() / reference.len() as f64;
                for (&from, &to) in reference.iter().zip(reference.iter().cycle().skip(1)) {
                    let across = (to - from).cross(face).normalize_or_zero();
                    let across = across * across.dot(from - centre).signum();
                    clip(incident, &mut self.spare, from, across, slack);
                }
                face
            }
            _ => {
                keep_leading_edge(reference, towards[side]);
                keep_leading_edge(incident, -towards[side]);
                let (&[from, to], &[start, end]) = (&reference[..], &incident[..]) else { return };
                let along = (to - from).normalize_or_zero();
                let level = along.dot(normal).powi(2) < 1.0 - ALIGNED * ALIGNED;
                if !level || along.dot((end - start).normalize_or_zero()).abs() < ALIGNED {
                    return;
                }
                clip(incident, &mut self.spare, from, -along, slack);
                clip(incident, &mut self.spare, to, along, slack);
                towards[side].reject_from_normalized(along).normalize()
            }
        };
        let roundings = solids.map(|solid| solid.geometry.rounding());
        touches.extend(incident.iter().map(|&corner| {
            let height = outward.dot(corner - reference[0]);
            let (normal, on_core) =
                if side == 0 { (outward, corner) } else { (-outward, corner - outward * height) };
            Touch {
                normal,
                point: on_core - normal * roundings[1],
                gap: height - roundings[0] - roundings[1],
            }
        }));
    }
}

/// A solid, swept along a vector in its own frame, at a scale.
struct Scaled<'a>(&'a Geometry, Vector, f64);

impl SupportMap for Scaled<'_> {
    fn local_support_point(&self, towards: Vector) -> Vector {
        let swept = if self.1.dot(towards) > 0.0 { self.1 } else { Vector::ZERO };
        (self.0.local_support_point(towards) + swept) * self.2
    }
}

/// The gap between two solids along a direction from the first to the second.
pub(super) fn separation([first, second]: [Solid; 2], normal: Vector) -> f64 {
    normal.dot(second.farthest(-normal) - first.farthest(normal))
        - first.geometry.rounding()
        - second.geometry.rounding()
}

/// The direction of widest separation, with its gap, where the second solid is swept along `path`.
///
/// Solids that touch, as resting ones do, have no nearest points to take it from. They shrink until they part, which
/// gives a direction that is nearly right. Then the second is held a little away along the best direction so far, and
/// the search runs again; each round can only widen the separation.
pub(super) fn nearest(solids: [Solid; 2], path: Vector, reach: f64) -> Option<Touch> {
    let bounds = solids.map(|solid| solid.geometry.bound());
    // Rounding is least about the smaller solid.
    let origin = solids[usize::from(bounds[1] < bounds[0])].pose.translation;
    let solids @ [first, second] = solids.map(|solid| Solid {
        pose: Pose::from_parts(solid.pose.translation - origin, solid.pose.rotation),
        ..solid
    });
    let rounding = first.geometry.rounding() + second.geometry.rounding();
    let separation = |normal: Vector| {
        normal.dot(second.farthest(-normal) - first.farthest(normal)) + normal.dot(path).min(0.0)
    };
    let offset = second.pose.translation - first.pose.translation;
    let mut normal = offset.normalize_or(Vector::X);
    if separation(normal) > reach + rounding {
        return None;
    }
    let size = bounds[0].min(bounds[1]).max(LEAST_SIZE_RATIO * bounds[0].max(bounds[1]));
    let error = POINT_ROUNDING * (bounds[0] + bounds[1] + offset.length() + path.length());
    let search = |start: Vector, shift: Vector, shrinking: f64| {
        let lowest = |along: Vector| {
            let [near, far] = [(0, along), (1, -along)].map(|(side, towards)| {
                let share = shrinking * size / bounds[side].max(size);
                solids[side].farthest(towards).lerp(solids[side].pose.translation, share)
            });
            let far = if along.dot(path) < 0.0 { far + path } else { far };
            Corner { difference: far + shift - near, second: far }
        };
        parting(lowest, start, error)
    };
    let parted = SHRINKINGS.iter().find_map(|&share| Some((share, search(normal, Vector::ZERO, share)?)));
    let mut point = second.farthest(-normal);
    let is_deep = parted.is_none_or(|(share, _)| share >= SHRINKINGS[SHRINKINGS.len() - 2]);
    let deepest = is_deep.then(|| by_parry(solids, path, size)).flatten();
    let mut gap = if parted.is_some() { f64::NEG_INFINITY } else { separation(normal) };
    for found in parted.map(|own| own.1).into_iter().chain(deepest) {
        let own = separation(found.0);
        if own > gap {
            (gap, (normal, point)) = (own, found);
        }
    }
    let clearance = CLEARANCE * size;
    for _ in 0..MOST_REFINEMENTS {
        let found = (gap < clearance).then(|| search(normal, normal * (clearance - gap), 0.0)).flatten();
        let Some(found) = found else { break };
        let (own, change) = (separation(found.0), found.0.distance_squared(normal));
        if own < gap - clearance * SETTLED_NORMAL - error {
            break;
        }
        (gap, (normal, point)) = (own, found);
        if change < SETTLED_NORMAL {
            break;
        }
    }
    let point = origin + point - normal * second.geometry.rounding();
    (gap - rounding <= reach).then_some(Touch { normal, point, gap: gap - rounding })
}

/// The normal and the second solid's point of a deep overlap, by parry's expanding polytope.
fn by_parry([first, second]: [Solid; 2], path: Vector, size: f64) -> Option<(Vector, Vector)> {
    let (mut relative, scale) = (first.pose.inv_mul(&second.pose), WORKING_SIZE / size);
    relative.translation *= scale;
    contact_support_map_support_map(
        &relative,
        &Scaled(first.geometry, Vector::ZERO, scale),
        &Scaled(second.geometry, second.pose.rotation.inverse() * path, scale),
        f64::MAX,
    )
    .map(|found| (first.pose.rotation * found.normal1, second.pose * (found.point2 / scale)))
    .filter(|(normal, point)| normal.is_normalized() && point.is_finite())
}

/// Reduces a face to the edge that lies farthest `towards`.
fn keep_leading_edge(corners: &mut Vec<Vector>, towards: Vector) {
    let edges = (0..corners.len()).map(|index| [corners[index], corners[(index + 1) % corners.len()]]);
    let height = |[from, to]: &[Vector; 2]| towards.dot(*from + *to);
    if let Some(edge) = edges.max_by(|a, b| height(a).total_cmp(&height(b))).filter(|_| corners.len() > 2) {
        corners.clear();
        corners.extend(edge);
    }
}

/// Cuts off what lies beyond a plane (Sutherland and Hodgman). Corners within `slack` stay as they are.
fn clip(polygon: &mut Vec<Vector>, spare: &mut Vec<Vector>, origin: Vector, outward: Vector, slack: f64) {
    spare.clear();
    for (index, &from) in polygon.iter().enumerate() {
        let to = polygon[(index + 1) % polygon.len()];
        let (start, end) = (outward.dot(from - origin), outward.dot(to - origin));
        if start <= slack {
            spare.push(from);
        }
        if start.min(end) < -slack && start.max(end) > slack {
            spare.push(from.lerp(to, start / (start - end)));
        }
    }
    std::mem::swap(polygon, spare);
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::geometry::Polytope;
    use crate::math::{Random, Rotation};

    fn between(solids: [Solid; 2], reach: f64) -> Vec<Touch> {
        let mut touches = Vec::new();
        Clipper::default().around(solids, nearest(solids, Vector::ZERO, reach).unwrap(), reach, &mut touches);
        touches
    }

    fn shapes(scale: f64) -> [Geometry; 5] {
        let (radius, half_length) = (0.4 * scale, 0.7 * scale);
        [
            Geometry::Sphere { radius },
            Geometry::Capsule { radius, half_length },
            Geometry::Cylinder { radius, half_length },
            Geometry::Ellipsoid { radii: Vector::new(0.3, 0.5, 0.8) * scale },
            Geometry::Polytope(Arc::new(Polytope::cuboid(Vector::new(0.3, 0.5, 0.8) * scale))),
        ]
    }

    /// Two solids are set on either side of a known plane, touching it at one point.
    #[test]
    fn solids_that_just_touch_have_no_gap_and_a_separating_normal() {
        let mut random = Random::new(3, 0);
        for scale in [1e-3, 1.0, 1e3] {
            let shapes = shapes(scale);
            for case in 0..1000 {
                let normal = random.rotation() * Vector::X;
                let solids = [(case % 5, normal), (case / 5 % 5, -normal)].map(|(shape, towards)| {
                    let pose = Pose::from_parts(Vector::ZERO, random.rotation());
                    let mut solid = Solid { geometry: &shapes[shape], pose };
                    solid.pose.translation = -solid.farthest(towards) - towards * solid.geometry.rounding();
                    solid
                });
                let touches = between(solids, 0.01 * scale);
                let deepest = touches.iter().min_by(|a, b| a.gap.total_cmp(&b.gap)).unwrap();
                assert!(deepest.gap.abs() < 1e-3 * scale, "case {case} at scale {scale}: {touches:?}");
                assert!(
                    touches.iter().any(|touch| touch.point.length() < 0.05 * scale),
                    "case {case}: {touches:?}"
                );
            }
        }
    }

    #[test]
    fn aligned_solids_touch_at_the_corners_of_their_patch() {
        let [_, capsule, cylinder, _, cuboid] = &shapes(1.0);
        for (geometry, offset, corners) in [
            (cuboid, Vector::Z * 1.6, 4),
            (cylinder, Vector::Z * 1.4, CAP_CORNERS),
            (capsule, Vector::X * 0.8, 2),
            (cylinder, Vector::X * 0.8, 2),
        ] {
            let moved = Pose::from_parts(offset, Rotation::from_rotation_z(1e-9));
            let solids = [Pose::IDENTITY, moved].map(|pose| Solid { geometry, pose });
            let touches = between(solids, 0.01);
            assert_eq!(touches.len(), corners, "{geometry:?}");
            for touch in touches {
                assert!(
                    touch.gap.abs() < 1e-7 && touch.normal.distance(offset.normalize()) < 1e-4,
                    "{touch:?}"
                );
            }
        }
    }
}
