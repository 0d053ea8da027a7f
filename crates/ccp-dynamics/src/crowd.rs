//! Tells the grains of a pile from the bodies whose own path matters.
//!
//! Nobody asks where one grain of a thousand goes, and no stepper could tell. So the steps are divided for a
//! *followed* body's every impact, and for grains only as their mean error asks.

use crate::body::Twist;
use crate::collision::Contact;
use crate::standing::PEER_RATIO;
use crate::world::World;

/// A body is a grain if it has more peers than this and a free neighbour, or more than the second and any neighbour.
pub(crate) const FEW: u32 = 16;
const MANY: u32 = 64;
/// A grain runs if it has this share of the most kinetic energy that all bodies have held, and is faster than after
/// a fall from half the second share of its size.
const RUNNING_SHARE: f64 = 0.25;
const LEAST_FALL: f64 = 0.05;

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
    if !is_grain.contains(&true) {
        return is_grain;
    }
    // One that holds much of the energy matters, as the running ball of a long cradle does.
    for ((is_grain, body), &twist) in
        is_grain.iter_mut().zip(&world.bodies).zip(twists).filter(|own| *own.0.0 && !world.is_relaxed)
    {
        let speed = body.speed_of(twist);
        *is_grain = 0.5 * body.mass() * speed * speed <= RUNNING_SHARE * peak_energy
            || speed * speed <= LEAST_FALL * world.reach.gravity.length() * body.size_with(body);
    }
    // What lies on grains, ploughs through them or is linked to them is shaken by each, and so counts as one.
    let ploughs =
        |[a, b]: [usize; 2]| is_grain[a] && world.bodies[b].mass() > PEER_RATIO * world.bodies[a].mass();
    let may_spread = |&[a, b]: &[usize; 2]| is_free(a) && is_free(b) && !(is_grain[a] && is_grain[b]);
    let touching = contacts.iter().filter(|contact| {
        let ends @ [a, b] = contact.ends();
        may_spread(&ends) && (contact.is_loaded() || ploughs(ends) || ploughs([b, a]))
    });
    let links =
        world.joints.iter().map(|joint| &joint.link).chain(world.springs.iter().map(|spring| &spring.link));
    let ties = touching.map(Contact::ends).chain(links.map(|link| link.bodies).filter(may_spread));
    let mut ties: Vec<[usize; 2]> = ties.flat_map(|[a, b]| [[a, b], [b, a]]).collect();
    ties.sort_unstable();
    let mut waiting: Vec<usize> = ties.iter().filter(|tie| is_grain[tie[0]]).map(|tie| tie[1]).collect();
    while let Some(body) = waiting.pop() {
        if !std::mem::replace(&mut is_grain[body], true) {
            let own =
                ties[ties.partition_point(|tie| tie[0] < body)..].iter().take_while(|tie| tie[0] == body);
            waiting.extend(own.map(|tie| tie[1]));
        }
    }
    is_grain
}
