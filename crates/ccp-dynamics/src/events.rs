//! Where a substep must end: at an impact, or before a body has turned too far.

use crate::body::{Body, RESOLVED_TURN, Twist};
use crate::collision::{Contact, Role, TOUCHING};
use crate::contact_law::Meeting;
use crate::joint::{self, JointRow};
use crate::math::Vector;
use crate::pace::Pace;
use crate::world::World;

/// A substep aims to end this share of a slop before an impact.
const AIM: f64 = 0.5;
/// An impact is found once the bodies close no more than this many slops in the substep.
const FOUND: f64 = 4.0;
/// The most radians that a followed body near another, or a jointed one, turns in a substep.
const MOST_TURN: f64 = 0.25;
/// The same for the phase of a prescribed swing.
const MOST_SWING: f64 = 0.5;
/// The most of h²|dω/dt| in free rotation, as a multiple of the accuracy.
const MOST_TUMBLE: f64 = 4.0;
/// A substep that passed an impact is cut to a share within these.
const CUTS: [f64; 2] = [0.05, 0.999];

fn slop(world: &World, contact: &Contact) -> f64 {
    let [first, second] = contact.ends().map(|end| &world.bodies[end]);
    world.slop(first, second)
}

/// Whether its gap is closed. One that bears a load stays closed while it drifts.
pub(crate) fn is_closed(world: &World, contact: &Contact) -> bool {
    contact.gap <= slop(world, contact)
        || contact.is_loaded() && contact.gap <= TOUCHING * Meeting::new(world, contact).size()
}

/// The speed at which it closes now, if that makes an impact.
pub(crate) fn impact_speed(world: &World, pace: &Pace, contact: &Contact, twists: &[Twist]) -> Option<f64> {
    let approach = -contact.normal.dot(contact.velocity(twists));
    (approach > pace.gentle_speed(world, contact.ends())).then_some(approach)
}

/// The role of a contact between bodies that move by `twists`.
fn role(world: &World, pace: &Pace, contact: &Contact, twists: &[Twist]) -> Role {
    if !contact.ends().into_iter().any(|end| pace.follows(world, end)) {
        Role::Plain
    } else if !is_closed(world, contact) {
        if Meeting::new(world, contact).is_bonded() { Role::Plain } else { Role::Open }
    } else if !contact.is_loaded() && impact_speed(world, pace, contact, twists).is_some() {
        Role::Hit
    } else {
        Role::Closed
    }
}

pub(crate) fn assign_roles(world: &World, pace: &Pace, contacts: &mut [Contact], twists: &[Twist]) {
    contacts.iter_mut().for_each(|contact| contact.role = role(world, pace, contact, twists));
}

/// Whether the velocities break a joint, as those of the start or of a program may.
pub(crate) fn jolts_a_joint(world: &World, pace: &Pace) -> bool {
    world.joints.iter().any(|joint| {
        let (ends, gentle) = (joint.link.bodies, pace.gentle_speed(world, joint.link.bodies));
        joint.rows(joint.link.poses(&world.bodies), world.planar).iter().any(
            |&JointRow { row, role, .. }| {
                let (rate, length) = (row.rate(ends.map(|end| pace.now[end])), joint.length_of(&row));
                let excess = match role {
                    joint::Role::Lock => rate.abs(),
                    joint::Role::Motor if joint.max_torque.is_none() => (rate - joint.speed).abs(),
                    joint::Role::Limit if row.value * length <= world.slop_of(&joint.link) => -rate,
                    _ => 0.0,
                };
                excess * length > gentle
            },
        )
    })
}

/// The time until a gap has fallen to its aim, if the bodies keep their accelerations.
fn time_to_impact(world: &World, pace: &Pace, contact: &Contact) -> f64 {
    let (slop, parting) = (slop(world, contact), contact.normal.dot(contact.velocity(&pace.now)));
    let is_bouncing = || parting > pace.gentle_speed(world, contact.ends());
    if contact.role == Role::Plain || contact.role != Role::Open && !is_bouncing() {
        return f64::INFINITY;
    }
    let inward = |side: usize| {
        let end = contact.ends()[side];
        let spin = world.bodies[end].visible_spin(pace.now[end].spin);
        spin.cross(spin.cross(contact.arms[side]))
    };
    // The solve sees no curve, so one that parts the bodies does not count.
    let curve = contact.normal.dot(inward(1) - inward(0)).min(0.0);
    let acceleration = contact.normal.dot(contact.velocity(&pace.trend)) + curve;
    let distance = (contact.gap - AIM * slop).max(0.0);
    let root = (parting * parting - 2.0 * acceleration * distance).sqrt();
    let time =
        if parting > 0.0 { (parting + root) / -acceleration } else { 2.0 * distance / (root - parting) };
    if time > 0.0 { time } else { f64::INFINITY }
}

pub(crate) fn time_to_first_impact(world: &World, pace: &Pace, contacts: &[Contact]) -> f64 {
    let followed = contacts.iter().filter(|contact| contact.role != Role::Plain);
    followed.map(|contact| time_to_impact(world, pace, contact)).fold(f64::INFINITY, f64::min)
}

/// The longest substep in which no body turns or swings too far.
pub(crate) fn longest_substep(world: &World, pace: &Pace, contacts: &[Contact]) -> f64 {
    let mut rate: f64 = 0.0;
    let visible = |end: usize| world.bodies[end].visible_spin(pace.now[end].spin).length();
    for contact in contacts {
        let most = if contact.role == Role::Plain { RESOLVED_TURN } else { MOST_TURN };
        for end in contact.ends().into_iter().filter(|&end| !world.bodies[end].kind.is_ball) {
            rate = rate.max(visible(end) / most);
        }
    }
    for (index, body) in world.bodies.iter().enumerate() {
        let spin = pace.now[index].spin;
        if !body.is_free() {
            rate = rate.max(body.swing_rate() / MOST_SWING);
        } else if !body.kind.isotropic && !pace.is_grain[index] {
            rate = rate.max((tumble(body, spin) / (MOST_TUMBLE * world.accuracy)).sqrt());
        }
        if body.is_jointed {
            rate = rate.max(spin.length() / MOST_TURN);
        }
    }
    rate.recip()
}

/// |dω/dt| without a torque.
fn tumble(body: &Body, spin: Vector) -> f64 {
    let (spin, inertia) = (body.to_principal(spin), body.kind.inertia);
    (spin.cross(inertia * spin) / inertia).length()
}

/// If the opening solve has stopped an open contact, the share of the substep that ends before that impact.
/// `free` are the twists that were expected, and `solved` those that came.
pub(crate) fn stopped_early(
    world: &World,
    pace: &Pace,
    contacts: &[Contact],
    [free, solved]: [&[Twist]; 2],
) -> Option<f64> {
    let step = world.reach.step;
    let share = |contact: &Contact| {
        let travel = step * -contact.normal.dot(contact.velocity(free));
        let mobility = Meeting::new(world, contact).mobility();
        let lost = contact.normal.dot(contact.impulse) * world.impulse_scale() * mobility;
        let travel = travel.max(contact.gap + 2.0 * step * lost);
        let is_impact = travel > step * pace.gentle_speed(world, contact.ends());
        is_impact.then(|| ((contact.gap - AIM * slop(world, contact)) / travel).clamp(CUTS[0], 0.9))
    };
    let stopped = contacts.iter().filter(|contact| {
        let closes = || -2.0 * step * contact.normal.dot(contact.velocity(solved)) >= contact.gap;
        contact.role == Role::Open && contact.is_loaded() && closes()
    });
    stopped.filter_map(share).reduce(f64::min)
}

/// If the bodies have just run into each other, the share of the substep that ends at that impact.
pub(crate) fn overshot(world: &World, contacts: &[Contact], twists: &[Twist], step: f64) -> Option<f64> {
    let share = |contact: &Contact| {
        let (slop, travel) = (slop(world, contact), step * -contact.normal.dot(contact.velocity(twists)));
        let depth = AIM * slop - contact.gap;
        // A deeper overlap was there before.
        let is_new = contact.gap < -slop && travel > FOUND * slop && depth < 2.0 * travel;
        is_new.then(|| (1.0 - depth / travel).clamp(CUTS[0], CUTS[1]))
    };
    contacts.iter().filter(|contact| contact.role == Role::Hit).filter_map(share).reduce(f64::min)
}

/// Whether nothing starts, stops or turns back between the `mean` twists of a substep and the `foreseen` ones
/// at its end, so that the forces of its first half go on.
pub(crate) fn is_uneventful(
    world: &World,
    pace: &Pace,
    contacts: &[Contact],
    [mean, foreseen]: [&[Twist]; 2],
    share: f64,
) -> bool {
    let allowed = |ends: [usize; 2]| {
        let free = ends.into_iter().filter(|&end| world.first_dof[end].is_some());
        share * free.map(|end| pace.tolerance(world, end, mean[end])).fold(f64::INFINITY, f64::min)
    };
    let goes_on = |before: Vector, after: Vector, allowed: f64| {
        after.length() <= allowed || before.dot(after) > 0.5 * before.length_squared()
    };
    let contact_holds = |contact: &Contact| {
        let (normal, [a, b]) = (contact.normal, contact.ends());
        let [before, after] = [mean, foreseen].map(|twists| contact.velocity(twists));
        let excess = normal.dot(after) + world.recovery(contact.gap);
        let allowed = allowed([a, b]);
        if !contact.is_loaded() {
            return excess >= -allowed;
        }
        let turns_on = || {
            let [before, after] = [mean, foreseen].map(|twists| twists[b].spin - twists[a].spin);
            let allowed = allowed / Meeting::new(world, contact).size();
            goes_on(before.reject_from_normalized(normal), after.reject_from_normalized(normal), allowed)
                && goes_on(normal * normal.dot(before), normal * normal.dot(after), allowed)
        };
        excess.abs() <= allowed
            && goes_on(before.reject_from_normalized(normal), after.reject_from_normalized(normal), allowed)
            && (world.materials.are_plain || turns_on())
    };
    let joint_holds = |joint: &joint::Joint| {
        let ends = joint.link.bodies;
        let row = joint.coordinate(joint.link.poses(&world.bodies));
        row.is_none_or(|row| {
            let [before, after] = [mean, foreseen].map(|twists| row.rate(ends.map(|end| twists[end])));
            let passes = |speed: f64| {
                let allowed = allowed(ends) / joint.length_of(&row);
                !goes_on(Vector::X * (before - speed), Vector::X * (after - speed), allowed)
            };
            !(passes(0.0) && joint.friction > 0.0 || passes(joint.speed) && joint.max_torque.is_some())
        })
    };
    let mut rubbing = world.joints.iter().filter(|joint| joint.friction > 0.0 || joint.max_torque.is_some());
    contacts.iter().all(|contact| match contact.role {
        Role::Plain | Role::Open => true,
        Role::Closed => contact_holds(contact),
        Role::Hit => false,
    }) && rubbing.all(joint_holds)
}
