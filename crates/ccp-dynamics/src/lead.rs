//! What makes a closed contact of second order.
//!
//! An opening solve has the contact's place at the start of the substep, and the mean velocities. But a gap and a
//! sticking point follow the place at the substep's middle, and sliding friction opposes the slip at its start.
//! Either is foreseen, and the difference goes into b.

use crate::body::{Body, Twist};
use crate::collision::{Contact, Detector, Role};
use crate::math::Vector;
use crate::pace::Pace;
use crate::world::World;

/// A contact slides for certain if its slip is this many times what it changes by.
const BRISK_SLIP: f64 = 4.0;
/// A contact is the same half a substep later if it has moved by less than this share of the smaller body's reach,
/// and its normal by less than the angle of this cosine.
const SAME_PLACE: f64 = 0.25;
const SAME_NORMAL: f64 = 0.95;
/// A turn under this share of the accuracy changes no contact.
const LEAST_TURN: f64 = 1e-4;

/// Whether the pair's contacts move or turn against the bodies' centres.
fn shifts(world: &World, detector: &Detector, contact: &Contact, expected: &[Twist]) -> bool {
    let ([a, b], least) = (contact.ends(), LEAST_TURN * world.accuracy / world.reach.step);
    let turns = |end: usize| !world.bodies[end].kind.is_ball && expected[end].spin.length() > least;
    let travels = || {
        let size = world.bodies[a].size_with(&world.bodies[b]);
        expected[a].velocity.distance(expected[b].velocity) > least * size
    };
    turns(a) || turns(b) || travels() && !detector.is_flat(&world.bodies, contact.key)
}

/// Whether any contact has a lead, if the bodies move by `twists`.
pub(crate) fn is_needed(
    world: &World,
    detector: &Detector,
    pace: &Pace,
    contacts: &[Contact],
    twists: &[Twist],
) -> bool {
    contacts.iter().filter(|contact| contact.role == Role::Closed).any(|contact| {
        contact.velocity(&pace.now).length() > pace.gentle_speed(world, contact.ends())
            || shifts(world, detector, contact, twists)
    })
}

/// The contact of `later` that this one has become.
fn successor<'a>(world: &World, contact: &Contact, later: &'a [Contact]) -> Option<&'a Contact> {
    let reach = |body: &Body| if body.is_free() { body.radius() } else { f64::INFINITY };
    let reaches = contact.ends().map(|end| reach(&world.bodies[end]));
    let side = usize::from(reaches[1] <= reaches[0]);
    let distance = |other: &Contact| other.arms[side].distance(contact.arms[side]);
    let own = later[later.partition_point(|other| other.key < contact.key)..].iter();
    let nearest =
        own.take_while(|other| other.key == contact.key).min_by(|a, b| distance(a).total_cmp(&distance(b)));
    nearest.filter(|other| {
        distance(other) <= SAME_PLACE * reaches[side] && other.normal.dot(contact.normal) > SAME_NORMAL
    })
}

/// Sets the lead of each closed contact, for a substep in which the bodies are `expected` to move so.
pub(crate) fn foresee(
    world: &World,
    detector: &Detector,
    pace: &Pace,
    contacts: &mut [Contact],
    expected: &[Twist],
) {
    let is_closed = |contact: &Contact| contact.role == Role::Closed;
    let moving = contacts.iter().filter(|contact| {
        is_closed(contact) && !contact.is_aimed && shifts(world, detector, contact, expected)
    });
    let mut keys: Vec<[u32; 2]> = moving.map(|contact| contact.key).collect();
    keys.dedup();
    let mut later = Vec::new();
    if !keys.is_empty() {
        let midway = |(body, twist): (&Body, &Twist)| Body {
            pose: twist.moved(body.pose, 0.5 * world.reach.step),
            ..body.clone()
        };
        later = detector.touches(&world.bodies.iter().zip(expected).map(midway).collect::<Vec<_>>(), &keys);
    }
    for contact in contacts.iter_mut().filter(|contact| is_closed(contact)) {
        let (normal, velocity) = (contact.normal, contact.velocity(expected));
        let slip = velocity.reject_from_normalized(normal);
        let (parting, mut sliding) = match successor(world, contact, &later) {
            Some(midway) => {
                let then = midway.velocity(expected);
                let slip_then = then.reject_from_normalized(midway.normal).reject_from_normalized(normal);
                (midway.normal.dot(then) - normal.dot(velocity), slip_then - slip)
            }
            None => (0.0, Vector::ZERO),
        };
        let slip_now = contact.velocity(&pace.now).reject_from_normalized(normal);
        if slip_now.length()
            > (BRISK_SLIP * slip_now.distance(slip)).max(pace.gentle_speed(world, contact.ends()))
        {
            sliding = slip_now - slip;
        }
        contact.lead = normal * parting + sliding;
    }
}
