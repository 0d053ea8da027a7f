//! Chooses the plane of a contact that is still open.
//!
//! A contact keeps two convex solids on either side of one plane for a whole step, and any plane between
//! them is safe. The one through their nearest points, though, may stop a motion that would have passed.
//! So a path that misses gets a plane that it does not cross, and one that hits gets that of the impact.

use super::convex::{Clipper, Solid, nearest, separation};
use super::narrow::{SAME_IMPACT, Touch};
use crate::geometry::Geometry;
use crate::math::{Pose, Vector};

/// The cosine under which a second separating face makes a corner.
const CORNER: f64 = 0.87;
/// The cosine from which two normals differ by no more than their error.
const SAME_NORMAL: f64 = 1.0 - 1e-8;
/// A path is too short to aim at if it crosses the plane by less than this share of a touch.
const LEAST_CROSSING: f64 = 1e-3;
const MOST_ADVANCES: usize = 8;

/// Two solids about to move.
#[derive(Clone, Copy)]
pub(super) struct Approach<'a> {
    pub(super) solids: [Solid<'a>; 2],
    /// How far the second moves against the first.
    pub(super) path: Vector,
    /// The depth of overlap that still counts as a touch.
    pub(super) slop: f64,
    /// The solid whose surface the contact points lie on.
    pub(super) anchor: usize,
}

/// The outward normals of a solid's flat faces.
fn face_normals(solid: Solid<'_>) -> impl Iterator<Item = Vector> {
    let (faces, caps) = match solid.geometry {
        Geometry::Polytope(polytope) => (&polytope.faces[..], &[][..]),
        Geometry::Cylinder { .. } => (&[][..], &[Vector::Z, Vector::NEG_Z][..]),
        _ => (&[][..], &[][..]),
    };
    faces.iter().map(|face| face.normal).chain(caps.iter().copied()).map(move |own| solid.pose.rotation * own)
}

impl Approach<'_> {
    /// Whether the solids meet edge to edge, as at the seam between flush boxes. Either of two planes then
    /// parts them, and only the solved motion can tell which one holds.
    pub(super) fn is_cornered(&self, normal: Vector) -> bool {
        let [first, second] = self.solids;
        let mut planes = face_normals(first).chain(face_normals(second).map(|outward| -outward));
        self.solids.iter().all(|&solid| face_normals(solid).next().is_some())
            && planes.any(|plane| {
                (-0.5..CORNER).contains(&plane.dot(normal)) && separation(self.solids, plane) >= -self.slop
            })
    }

    /// The solids after this share of the path.
    fn after(&self, share: f64) -> [Solid<'_>; 2] {
        let [first, second] = self.solids;
        let pose = Pose::from_parts(second.pose.translation + self.path * share, second.pose.rotation);
        [first, Solid { pose, ..second }]
    }

    /// Writes the touches, given the nearest one now, and says whether their plane is another.
    pub(super) fn touches(
        &self,
        now: Touch,
        reach: f64,
        clipper: &mut Clipper,
        touches: &mut Vec<Touch>,
    ) -> bool {
        let crossing = -now.normal.dot(self.path) - now.gap.max(0.0);
        if now.gap > -self.slop
            && crossing > LEAST_CROSSING * self.slop
            && let Some(passing) = nearest(self.solids, self.path, f64::INFINITY)
        {
            if passing.gap >= -self.slop && passing.normal.dot(now.normal) < SAME_NORMAL {
                clipper.around(self.solids, self.along(passing.normal), reach, touches);
                return true;
            }
            if passing.gap < -self.slop
                && let Some((share, impact)) = self.impact(now)
                && impact.normal.dot(now.normal) < SAME_IMPACT
            {
                clipper.around(self.after(share), impact, reach, touches);
                touches.iter_mut().for_each(|touch| self.take_back(touch, share));
                return true;
            }
        }
        clipper.around(self.solids, now, reach, touches);
        false
    }

    /// The touch with this normal: on a sphere, or else on the smaller solid.
    fn along(&self, normal: Vector) -> Touch {
        let gap = separation(self.solids, normal);
        let [first, second] = self.solids;
        let on_first = match self.solids[self.anchor].geometry {
            Geometry::Sphere { .. } => self.anchor == 0,
            _ => first.geometry.bound() < second.geometry.bound(),
        };
        let point = match on_first {
            true => first.farthest(normal) + normal * (first.geometry.rounding() + gap),
            false => second.farthest(-normal) - normal * second.geometry.rounding(),
        };
        Touch { normal, point, gap }
    }

    /// The share of the path at which the solids first touch, by conservative advancement.
    fn impact(&self, mut touch: Touch) -> Option<(f64, Touch)> {
        let mut share = 0.0;
        for _ in 0..MOST_ADVANCES {
            let closing = -touch.normal.dot(self.path);
            if touch.gap <= self.slop || closing <= 0.0 {
                break;
            }
            share += (touch.gap - 0.5 * self.slop) / closing;
            touch = nearest(self.after(share), Vector::ZERO, f64::INFINITY)?;
        }
        (share <= 1.0).then_some((share, touch))
    }

    /// Moves a touch that was found after a share of the path back to the start.
    fn take_back(&self, touch: &mut Touch, share: f64) {
        let closed = -touch.normal.dot(self.path) * share;
        touch.gap += closed;
        touch.point += if self.anchor == 0 { touch.normal * closed } else { -self.path * share };
    }
}
