//! The contacts that only the relaxed model would load.
//!
//! That model parts two bodies by μh times their sliding speed, so it would deflect a body that merely passes
//! another. Such a pair is left out of the problem, and comes back if the solved motion makes it touch.

use crate::collision::{Contact, TOUCHING};
use crate::contact_law::Meeting;
use crate::math::Vector;
use crate::world::World;

/// The cosine from which a contact goes on with the support that a body has, as across a seam.
const SAME_SUPPORT: f64 = 0.99;
/// A body with this many free ones within reach is in a pile, as is one that a free one presses on.
const PILE_NEIGHBOURS: usize = 3;

/// The keys of the pairs that pass each other, ascending. Bodies in a pile keep their contacts, since their
/// motion is hard to foresee, and so do those that glide on a support.
pub(crate) fn passing_pairs(world: &World, contacts: &[Contact]) -> Vec<[u32; 2]> {
    let (mut in_pile, mut support) =
        (vec![false; world.bodies.len()], vec![Vector::ZERO; world.bodies.len()]);
    let is_free = |body: usize| world.first_dof[body].is_some();
    for contact in contacts.iter().filter(|contact| contact.is_loaded()) {
        match contact.bodies.map(|body| body as usize) {
            [a, b] if is_free(a) && is_free(b) => (in_pile[a], in_pile[b]) = (true, true),
            [a, _] if is_free(a) => support[a] -= contact.normal,
            [_, b] => support[b] += contact.normal,
        }
    }
    let mut neighbours = vec![0; world.bodies.len()];
    for points in contacts.chunk_by(|a, b| a.key == b.key) {
        let ends = points[0].bodies.map(|body| body as usize);
        for body in ends.into_iter().filter(|_| ends.into_iter().all(is_free)) {
            neighbours[body] += 1;
            in_pile[body] |= neighbours[body] >= PILE_NEIGHBOURS;
        }
    }
    // The speed by which it stays open, and the least that the relaxed model asks.
    let speeds = |contact: &Contact| {
        let meeting = Meeting::new(world, contact);
        let velocity = meeting.velocity();
        let slip = velocity.reject_from_normalized(contact.normal).length();
        (contact.gap / world.reach.step + contact.normal.dot(velocity), meeting.largest_mu() * slip)
    };
    let stays_open = |contact: &Contact| {
        let [a, b] = contact.bodies.map(|body| body as usize);
        let supports = |push: Vector| push.dot(contact.normal) > SAME_SUPPORT * push.length();
        !(in_pile[a] || in_pile[b] || contact.is_loaded() || supports(-support[a]) || supports(support[b]))
            && contact.gap > TOUCHING * Meeting::new(world, contact).size()
            && speeds(contact).0 > 0.0
    };
    let passes = |points: &&[Contact]| {
        points.iter().all(stays_open) && points.iter().map(speeds).any(|(opening, least)| opening < least)
    };
    contacts.chunk_by(|a, b| a.key == b.key).filter(passes).map(|points| points[0].key).collect()
}
