//! The forces of contacts and joints, as programs and frames read them.

use crate::assemble::TRACE;
use crate::collision::Contact;
use crate::contact_law::Meeting;
use crate::math::{Matrix, Vector, outer};
use crate::simulation::Simulation;

/// What a contact does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ContactState {
    /// It bears no force.
    Open,
    /// It bears a force, and slips by no more than the scene's `sticking_speed`.
    Sticking,
    /// It bears a force, and slips faster.
    Sliding,
}

impl ContactState {
    /// `open`, `sticking` or `sliding`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Sticking => "sticking",
            Self::Sliding => "sliding",
        }
    }
}

/// One point at which two bodies touch, or are within reach. Vectors are in the world's frame.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct ContactForce {
    /// Places in [`Simulation::bodies`].
    pub bodies: [usize; 2],
    /// Where it is.
    pub point: [f64; 3],
    /// From the first body to the second.
    pub normal: [f64; 3],
    /// Negative where they overlap.
    pub gap: f64,
    /// On the second body; the first gets the opposite.
    pub force: [f64; 3],
    /// On the second body, from rolling and spinning resistance.
    pub torque: [f64; 3],
    /// What it does.
    pub state: ContactState,
}

/// What a joint does to its second body, its limits, friction and motor included.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Reaction {
    /// In the world's frame.
    pub force: [f64; 3],
    /// About the joint's anchor on that body.
    pub torque: [f64; 3],
}

impl Simulation {
    /// The contacts at the time reached, with the forces of the last solve. Before the first step those are 0.
    pub fn contacts(&self) -> Vec<ContactForce> {
        let (world, twists) =
            (&self.world, self.present().iter().map(|body| body.twist()).collect::<Vec<_>>());
        let read = |contact: &Contact| {
            let meeting = Meeting::new(world, contact);
            let [first, second] = meeting.points();
            let slip = contact.velocity(&twists).reject_from_normalized(contact.normal).length();
            let travel = contact.impulse.length() * meeting.mobility() * world.interval;
            let is_trace = travel < TRACE * contact.gap;
            ContactForce {
                bodies: contact.ends(),
                point: (0.5 * (first + second)).into(),
                normal: contact.normal.into(),
                gap: contact.gap,
                force: (contact.impulse / world.interval).into(),
                torque: (contact.moment / world.interval).into(),
                state: match contact.is_loaded() && !is_trace {
                    false => ContactState::Open,
                    true if slip > world.sticking_speed(contact.ends()) => ContactState::Sliding,
                    true => ContactState::Sticking,
                },
            }
        };
        self.contacts.iter().map(read).collect()
    }

    /// Each joint's reaction in the last solve.
    pub fn joint_reactions(&self) -> Vec<Reaction> {
        let world = &self.world;
        let reactions = world.joints.iter().zip(&self.link_impulses).map(|(joint, impulses)| {
            let [force, torque] =
                joint.wrench(&world.bodies, world.planar, impulses, 1).map(|sum| sum / world.interval);
            let arm = joint.link.arms(joint.link.poses(&world.bodies))[1];
            Reaction { force: force.into(), torque: (torque - arm.cross(force)).into() }
        });
        reactions.collect()
    }

    /// Each free body's mean stress from its contacts, as xx, yy, zz, xy, yz, xz; tension is positive.
    ///
    /// That is the symmetric part of Σ force ⊗ arm over the body's volume (Love and Weber). It is 0 without a volume.
    pub fn stresses(&self) -> Vec<[f64; 6]> {
        let mut sums = vec![Matrix::ZERO; self.bodies().len()];
        for contact in self.contacts.iter().filter(|contact| contact.is_loaded()) {
            let ([a, b], force): (_, Vector) = (contact.ends(), contact.impulse / self.world.interval);
            sums[a] -= outer(force, contact.arms[0]);
            sums[b] += outer(force, contact.arms[1]);
        }
        let stresses = sums.into_iter().zip(self.bodies()).map(|(sum, body)| {
            let share = if body.kind.volume > 0.0 { 0.5 / body.kind.volume } else { 0.0 };
            let [x, y, z] = ((sum + sum.transpose()) * share).to_cols_array_2d();
            [x[0], y[1], z[2], x[1], y[2], x[2]]
        });
        stresses.collect()
    }
}
