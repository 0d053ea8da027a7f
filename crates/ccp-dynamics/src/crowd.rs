//! Tells the grains of a pile from the bodies whose own path matters.
//!
//! Nobody asks where one grain of a thousand goes, and no stepper could tell. So the steps are divided for a
//! *followed* body's every impact, and for grains only as their mean error asks.

use crate::body::{Body, Twist};
use crate::collision::Contact;
use crate::world::World;

/// Bodies whose masses are within this factor are peers.
const PEER_RATIO: f64 = 30.0;
/// A body is a grain if it has more peers than this and a free neighbour, or more than the second and any neighbour.
const FEW: u32 = 16;
const MANY: u32 = 64;

/// The number of each free body's peers, itself included.
pub(crate) fn peers(bodies: &[Body]) -> Vec<u32> {
    let mut masses: Vec<f64> = bodies.iter().filter(|body| body.is_free()).map(Body::mass).collect();
    masses.sort_unstable_by(f64::total_cmp);
    let up_to = |most: f64| masses.partition_point(|&mass| mass <= most) as u32;
    bodies.iter().map(|body| up_to(body.mass() * PEER_RATIO) - up_to(body.mass() / PEER_RATIO)).collect()
}

/// Whether each body is a grain, when they move by `twists`.
pub(crate) fn grains(world: &World, contacts: &[Contact], twists: &[Twist], peak_energy: f64) -> Vec<bool> {
    let mut is_grain = vec![false; world.bodies.len()];
    let is_free = |body: usize| world.first_dof[body].is_some();
    for [a, b] in contacts.iter().map(Contact::ends) {
        // The relaxed model's contacts have no limit at short steps, so none of them is followed.
        let most = match is_free(a) && is_free(b) {
            _ if world.is_relaxed => 0,
            true => FEW,
            false => MANY,
        };
        is_grain[a] |= world.peers[a] > most;
        is_grain[b] |= world.peers[b] > most;
    }
    if world.is_relaxed || !is_grain.contains(&true) {
        return is_grain;
    }
    // One that holds much of the energy matters, as the running ball of a long cradle does.
    for ((is_grain, body), &twist) in is_grain.iter_mut().zip(&world.bodies).zip(twists) {
        *is_grain &= 0.5 * body.mass() * body.speed_of(twist).powi(2) * f64::from(FEW) <= peak_energy;
    }
    // What lies on grains or ploughs through them is shaken by each, and so counts as one.
    let of_their_own = is_grain.clone();
    for contact in contacts {
        let [a, b] = contact.ends();
        for (grain, other) in [(a, b), (b, a)].into_iter().filter(|&(grain, _)| of_their_own[grain]) {
            let is_heavier = world.bodies[other].mass() > PEER_RATIO * world.bodies[grain].mass();
            is_grain[other] |= is_free(other) && (contact.is_loaded() || is_heavier);
        }
    }
    is_grain
}
