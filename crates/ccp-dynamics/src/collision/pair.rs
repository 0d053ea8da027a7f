//! The contacts of one pair of colliders.

use super::aim::Approach;
use super::contact::Contact;
use super::convex::{Clipper, SAME_POINT, Solid, nearest};
use super::narrow::{TOUCHING, Touch, Wall, sphere_normal};
use crate::body::{Body, Twist};
use crate::geometry::Part;
use crate::math::{ROUNDING, Vector};

/// One part of one body.
#[derive(Debug, Clone, Copy)]
pub(super) struct Collider {
    /// Walls come first.
    pub(super) number: u32,
    pub(super) body: u32,
    pub(super) part: u32,
    pub(super) is_free: bool,
    pub(super) is_sphere: bool,
    pub(super) is_ball: bool,
    pub(super) bound: f64,
}

impl Collider {
    pub(super) fn part<'a>(&self, bodies: &'a [Body]) -> &'a Part {
        &bodies[self.body as usize].kind.parts[self.part as usize]
    }

    pub(super) fn solid<'a>(&self, bodies: &'a [Body]) -> Solid<'a> {
        let part = self.part(bodies);
        Solid { geometry: &part.geometry, pose: bodies[self.body as usize].pose * part.pose }
    }
}

/// Lists the contacts of one pair after another, for bodies that are expected to move by `twists`.
pub(super) struct Lister<'a> {
    pub(super) bodies: &'a [Body],
    pub(super) twists: &'a [Twist],
    pub(super) step: f64,
    pub(super) planar: bool,
    pub(super) contacts: &'a mut Vec<Contact>,
    /// Where to note the pairs that meet edge to edge, in place of listing their contacts.
    pub(super) cornered: Option<&'a mut Vec<[u32; 2]>>,
    pub(super) clipper: Clipper,
    pub(super) touches: Vec<Touch>,
}

impl Lister<'_> {
    /// How far a collider's outline moves at a point.
    #[inline]
    fn path(&self, collider: &Collider, point: Vector) -> Vector {
        let twist = &self.twists[collider.body as usize];
        if collider.is_ball {
            return twist.velocity * self.step;
        }
        let body = &self.bodies[collider.body as usize];
        (twist.velocity + body.visible_spin(twist.spin).cross(point - body.pose.translation)) * self.step
    }

    /// `bounding` is the touch of the solid's bounding sphere.
    pub(super) fn on_wall(&mut self, pair: [&Collider; 2], wall: &Wall, bounding: Touch, within: f64) {
        self.touches.clear();
        let mut is_aimed = false;
        if pair[1].is_sphere {
            let centre = bounding.point + bounding.normal * pair[1].bound;
            let path = self.path(pair[1], centre) - self.path(pair[0], centre);
            let touch = wall.aimed(centre, pair[1].bound, path).unwrap_or(bounding);
            is_aimed = touch.normal.distance_squared(bounding.normal) > ROUNDING;
            self.touches.push(touch);
        } else {
            self.clipper.on_plane(wall, pair[1].solid(self.bodies), within, &mut self.touches);
        }
        self.add_touches(pair, is_aimed);
    }

    #[inline]
    pub(super) fn spheres(&mut self, pair: [&Collider; 2], centres: [Vector; 2]) {
        let (offset, radii) = (centres[1] - centres[0], pair[0].bound + pair[1].bound);
        let normal =
            sphere_normal(offset, radii, self.path(pair[1], centres[1]) - self.path(pair[0], centres[0]));
        let gap = normal.dot(offset) - radii;
        let share = gap_share(pair);
        let points = [
            centres[0] + normal * (pair[0].bound + (1.0 - share) * gap),
            centres[1] - normal * (pair[1].bound + share * gap),
        ];
        let is_aimed = normal.cross(offset).length_squared() > ROUNDING * radii * radii;
        self.contacts.extend(self.contact(pair, normal, points, gap).map(|own| Contact { is_aimed, ..own }));
    }

    pub(super) fn solids(&mut self, pair: [&Collider; 2], within: f64) {
        let solids = pair.map(|collider| collider.solid(self.bodies));
        let Some(now) = nearest(solids, Vector::ZERO, within) else { return };
        let smaller = usize::from(pair[1].bound <= pair[0].bound);
        let centre = solids[smaller].pose.translation;
        let path = |side: usize| {
            self.path(pair[side], if pair[side].is_sphere { solids[side].pose.translation } else { centre })
        };
        let [first, second] = pair.map(|collider| &self.bodies[collider.body as usize]);
        let rank = |&side: &usize| (pair[side].is_free, pair[side].is_sphere, side == smaller);
        let approach = Approach {
            solids,
            path: path(1) - path(0),
            slop: TOUCHING * first.size_with(second),
            anchor: (0..2).max_by_key(rank).unwrap_or(smaller),
        };
        if let Some(cornered) = self.cornered.as_mut().filter(|_| approach.is_cornered(now.normal)) {
            return cornered.push(pair.map(|collider| collider.number));
        }
        self.touches.clear();
        let is_aimed = approach.touches(now, within, &mut self.clipper, &mut self.touches);
        self.add_touches(pair, is_aimed);
    }

    /// Turns the touches into contacts, merging those that coincide.
    fn add_touches(&mut self, pair: [&Collider; 2], is_aimed: bool) {
        let (first, apart) = (self.contacts.len(), same_point(pair));
        for touch in &self.touches {
            let point = touch.point - touch.normal * (gap_share(pair) * touch.gap);
            let Some(contact) = self.contact(pair, touch.normal, [point; 2], touch.gap) else { continue };
            let contact = Contact { is_aimed, ..contact };
            match self.contacts[first..]
                .iter_mut()
                .find(|other| other.arms[1].distance(contact.arms[1]) <= apart)
            {
                Some(other) if contact.gap < other.gap => *other = contact,
                Some(_) => {}
                None => self.contacts.push(contact),
            }
        }
    }

    /// In a planar scene, a normal along z makes no contact.
    #[inline]
    fn contact(
        &self,
        pair: [&Collider; 2],
        mut normal: Vector,
        points: [Vector; 2],
        gap: f64,
    ) -> Option<Contact> {
        let bodies = pair.map(|collider| collider.body);
        let mut arms = [0, 1].map(|side| points[side] - self.bodies[bodies[side] as usize].pose.translation);
        if self.planar {
            if normal.truncate().length_squared() < 1e-6 {
                return None;
            }
            (normal, arms) = (normal.with_z(0.0).normalize(), arms.map(|arm| arm.with_z(0.0)));
        }
        Some(Contact {
            key: pair.map(|collider| collider.number),
            bodies,
            normal,
            arms,
            gap,
            ..Contact::default()
        })
    }
}

/// Where a contact lies in its gap, from the second surface. Two free bodies share the middle, which
/// conserves angular momentum. A lone one keeps its surface.
#[inline]
fn gap_share(pair: [&Collider; 2]) -> f64 {
    match (pair[0].is_free, pair[1].is_free) {
        (true, true) => 0.5,
        (true, false) => 1.0,
        _ => 0.0,
    }
}

/// The distance within which two contacts of a pair are one.
pub(super) fn same_point(pair: [&Collider; 2]) -> f64 {
    SAME_POINT * if pair[0].bound > 0.0 { pair[0].bound.min(pair[1].bound) } else { pair[1].bound }
}
