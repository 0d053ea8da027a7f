//! Finds the contacts of a configuration, and carries their impulses over from the last one.

mod broad;
mod convex;
mod narrow;

use self::broad::{Ball, Neighbours};
use self::convex::{Clipper, SAME_POINT, Solid};
use self::narrow::{Touch, Wall};
use crate::body::Body;
use crate::error::{Error, Result};
use crate::geometry::{Geometry, Part};
use crate::math::Vector;

/// The normal points from the first body to the second, on which `impulse` acts.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Contact {
    /// The two colliders. Contacts are listed in the order of this key.
    pub(crate) key: [u32; 2],
    pub(crate) bodies: [u32; 2],
    pub(crate) normal: Vector,
    /// From each body's centre to the point of contact.
    pub(crate) arms: [Vector; 2],
    pub(crate) gap: f64,
    pub(crate) impulse: Vector,
}

/// One part of one body.
#[derive(Debug, Clone, Copy)]
struct Collider {
    body: u32,
    part: u32,
    is_free: bool,
    is_sphere: bool,
    bound: f64,
}

impl Collider {
    fn part<'a>(&self, bodies: &'a [Body]) -> &'a Part {
        &bodies[self.body as usize].kind.parts[self.part as usize]
    }

    fn solid<'a>(&self, bodies: &'a [Body]) -> Solid<'a> {
        let part = self.part(bodies);
        Solid { geometry: &part.geometry, pose: bodies[self.body as usize].pose * part.pose }
    }
}

/// How far apart two shapes may be and still get a contact.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reach {
    pub(crate) envelope: f64,
    pub(crate) step: f64,
    pub(crate) gravity: Vector,
}

/// A body's travel over the coming step: that of its centre, and the most that turning adds.
#[derive(Debug, Clone, Copy)]
struct Travel {
    shift: Vector,
    length: f64,
    swing: f64,
}

impl Travel {
    fn of(body: &Body, reach: Reach) -> Self {
        let fall = if body.is_free() { reach.gravity * reach.step } else { Vector::ZERO };
        let shift = (body.velocity + fall) * reach.step;
        let turn = if body.kind.is_ball { 0.0 } else { body.spin.length() * reach.step };
        Self { shift, length: shift.length(), swing: turn.min(2.0) * body.kind.bound }
    }

    /// The most that a gap closes, even if something else stops either body within the step.
    #[inline]
    fn closing(&self, other: &Self) -> f64 {
        self.length.max(other.length).max(self.shift.distance(other.shift)) + self.swing + other.swing
    }
}

#[derive(Debug)]
pub(crate) struct Detector {
    walls: Vec<Collider>,
    solids: Vec<Collider>,
    /// Pairs of jointed bodies, sorted.
    excluded: Vec<[u32; 2]>,
    planar: bool,
    neighbours: Neighbours,
    balls: Vec<Ball>,
    travels: Vec<Travel>,
    clipper: Clipper,
    touches: Vec<Touch>,
}

impl Detector {
    pub(crate) fn new(bodies: &[Body], excluded: &[[usize; 2]], planar: bool) -> Self {
        let colliders = bodies.iter().enumerate().flat_map(|(index, body)| {
            body.kind.parts.iter().enumerate().map(move |(part, Part { geometry, .. })| Collider {
                body: index as u32,
                part: part as u32,
                is_free: body.is_free(),
                is_sphere: matches!(geometry, Geometry::Sphere { .. }),
                bound: geometry.bound(),
            })
        });
        let (walls, solids) = colliders.partition(|collider| collider.part(bodies).geometry.is_wall());
        let mut excluded: Vec<_> =
            excluded.iter().map(|&[a, b]| [a.min(b) as u32, a.max(b) as u32]).collect();
        excluded.sort_unstable();
        Self {
            walls,
            solids,
            excluded,
            planar,
            neighbours: Neighbours::default(),
            balls: Vec::new(),
            travels: Vec::new(),
            clipper: Clipper::default(),
            touches: Vec::new(),
        }
    }

    /// Lists the contacts, without impulses. They depend on the bodies alone, not on earlier calls.
    pub(crate) fn detect(
        &mut self,
        bodies: &[Body],
        reach: Reach,
        contacts: &mut Vec<Contact>,
    ) -> Result<()> {
        let Self { walls, solids, excluded, planar, neighbours, balls, travels, clipper, touches } = self;
        travels.clear();
        travels.extend(bodies.iter().map(|body| Travel::of(body, reach)));
        balls.clear();
        balls.extend(solids.iter().map(|solid| {
            let (body, travel) = (&bodies[solid.body as usize], &travels[solid.body as usize]);
            let offset = solid.part(bodies).pose.translation;
            let centre = if body.kind.is_ball { body.pose.translation } else { body.pose * offset };
            Ball { centre, radius: solid.bound + 0.5 * reach.envelope + travel.length + travel.swing }
        }));
        let apart = |a: u32, b: u32| a == b || excluded.binary_search(&[a.min(b), a.max(b)]).is_ok();
        contacts.clear();

        for (index, collider) in walls.iter().enumerate() {
            let (body, placed) = (&bodies[collider.body as usize], collider.solid(bodies));
            let Some(wall) = Wall::new(placed.geometry, placed.pose) else { continue };
            for (other, (solid, ball)) in
                solids.iter().zip(&*balls).enumerate().filter(|(_, (solid, _))| solid.is_free)
            {
                let sweep = body.velocity_at(ball.centre - body.pose.translation).length() * reach.step;
                let travel = &travels[solid.body as usize];
                let within = reach.envelope + sweep + travel.length + travel.swing;
                let Some(touch) = wall.touch(ball.centre, solid.bound, within) else { continue };
                if apart(collider.body, solid.body) {
                    continue;
                }
                touches.clear();
                if solid.is_sphere {
                    touches.push(touch);
                } else {
                    clipper.on_plane(&wall, solid.solid(bodies), within, touches);
                }
                let key = [index as u32, (walls.len() + other) as u32];
                add(key, [collider, solid], touches, bodies, *planar, contacts);
            }
        }

        let pairs = neighbours.update(balls).map_err(|_| {
            Error::new("step", "too many bodies can meet within one step; shorten it, or the envelope")
        })?;
        for &[a, b] in pairs {
            let ([first, second], [near, far]) =
                ([a, b].map(|at| &solids[at as usize]), [a, b].map(|at| &balls[at as usize]));
            let offset = far.centre - near.centre;
            if offset.length_squared() > (near.radius + far.radius).powi(2) {
                continue;
            }
            let within =
                reach.envelope + travels[first.body as usize].closing(&travels[second.body as usize]);
            if offset.length_squared() > (first.bound + second.bound + within).powi(2)
                || !(first.is_free || second.is_free)
                || apart(first.body, second.body)
            {
                continue;
            }
            touches.clear();
            if first.is_sphere && second.is_sphere {
                touches.push(narrow::spheres(offset, first.bound, far.centre, second.bound));
            } else {
                clipper.between([first.solid(bodies), second.solid(bodies)], within, touches);
            }
            add(
                [a, b].map(|at| at + walls.len() as u32),
                [first, second],
                touches,
                bodies,
                *planar,
                contacts,
            );
        }
        Ok(())
    }
}

/// Turns the touches of one pair into contacts, merging those that coincide.
#[inline]
fn add(
    key: [u32; 2],
    pair: [&Collider; 2],
    touches: &[Touch],
    bodies: &[Body],
    planar: bool,
    contacts: &mut Vec<Contact>,
) {
    let first = contacts.len();
    let size = if pair[0].bound > 0.0 { pair[0].bound.min(pair[1].bound) } else { pair[1].bound };
    // Two free bodies share one point, which conserves angular momentum. A lone one keeps its surface.
    let share = match (pair[0].is_free, pair[1].is_free) {
        (true, true) => 0.5,
        (true, false) => 1.0,
        _ => 0.0,
    };
    for touch in touches {
        let point = touch.point - touch.normal * (share * touch.gap);
        let mut arms = pair.map(|collider| point - bodies[collider.body as usize].pose.translation);
        let mut normal = touch.normal;
        if planar {
            if normal.truncate().length_squared() < 1e-6 {
                continue;
            }
            (normal, arms) = (normal.with_z(0.0).normalize(), arms.map(|arm| arm.with_z(0.0)));
        }
        let bodies = pair.map(|collider| collider.body);
        let contact = Contact { key, bodies, normal, arms, gap: touch.gap, impulse: Vector::ZERO };
        match contacts[first..].iter_mut().find(|other| other.arms[1].distance(arms[1]) <= SAME_POINT * size)
        {
            Some(other) if contact.gap < other.gap => *other = contact,
            Some(_) => {}
            None => contacts.push(contact),
        }
    }
}

/// Gives each earlier impulse to the nearest contact of the same two colliders.
pub(crate) fn carry_impulses(earlier: &[Contact], contacts: &mut [Contact]) {
    let mut first = 0;
    for old in earlier.iter().filter(|old| old.impulse != Vector::ZERO) {
        first += contacts[first..].iter().take_while(|new| new.key < old.key).count();
        let distance = |new: &Contact| new.arms[1].distance_squared(old.arms[1]);
        let same_pair = contacts[first..].iter_mut().take_while(|new| new.key == old.key);
        if let Some(nearest) = same_pair.min_by(|a, b| distance(a).total_cmp(&distance(b))) {
            nearest.impulse += old.impulse;
        }
    }
}
