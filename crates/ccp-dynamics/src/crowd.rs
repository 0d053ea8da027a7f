//! Tells the grains of a pile from the bodies whose own path matters.
//!
//! Nobody asks where one grain of a thousand goes, and no stepper could tell. So the steps are divided for a
//! *followed* body's every impact, and for grains only as their mean error asks.

use crate::body::Twist;
use crate::collision::Contact;
use crate::standing::PEER_RATIO;
use crate::world::World;

/// A body is a grain if it has more peers than this and a free neighbour, or more than the second and any neighbour.
/// One with a joint must press on a free neighbour.
pub(crate) const FEW: u32 = 16;
const MANY: u32 = 64;
/// A grain runs if it has this share of the most kinetic energy that all bodies have held, and is faster than after
/// a fall from half the second share of its size.
const RUNNING_SHARE: f64 = 0.25;
const LEAST_FALL: f64 = 0.05;
/// A row has at least so many bodies, and its centres bend by an angle whose cosine is above the second. Rows that
/// long and straight are rare in a gas.
const SHORTEST_ROW: usize = 4;
const STRAIGHT: f64 = 0.99;

/// The bodies of each straight row that has no other free neighbour, as a cradle is. A blow runs through such a row in
/// order, whatever its length and however many bodies carry it.
fn rows(world: &World, contacts: &[Contact]) -> Vec<Vec<usize>> {
    // How many neighbours each body has, up to three, and the first two of them.
    let mut near = vec![(0, [usize::MAX; 2]); world.bodies.len()];
    for contact in contacts {
        let [a, b] = contact.ends();
        if world.first_dof[a].is_some()
            && world.first_dof[b].is_some()
            && (near[a].0 < 3 || near[b].0 < 3)
            && contact.gap < world.bodies[a].size_with(&world.bodies[b])
        {
            for (own, other) in [(a, b), (b, a)] {
                let (count, known) = &mut near[own];
                if *count < 3 && !known.contains(&other) {
                    known.get_mut(*count).into_iter().for_each(|place| *place = other);
                    *count += 1;
                }
            }
        }
    }
    let way = |from: usize, to: usize| {
        (world.bodies[to].pose.translation - world.bodies[from].pose.translation).normalize_or_zero()
    };
    let row_from = |first: usize| {
        let mut row = vec![first, near[first].1[0]];
        while let [.., before, last] = row[..]
            && let (2, [one, other]) = near[last]
        {
            let next = if one == before { other } else { one };
            row.push((way(before, last).dot(way(last, next)) > STRAIGHT).then_some(next)?);
        }
        let last = row[row.len() - 1];
        (near[last].0 == 1 && first < last && row.len() >= SHORTEST_ROW).then_some(row)
    };
    (0..near.len()).filter(|&body| near[body].0 == 1).filter_map(row_from).collect()
}

/// Whether each body is a grain, when they move by `twists`.
pub(crate) fn grains(world: &World, contacts: &[Contact], twists: &[Twist], peak_energy: f64) -> Vec<bool> {
    let mut is_grain = vec![false; world.bodies.len()];
    let is_free = |body: usize| world.first_dof[body].is_some();
    for contact in contacts {
        let [a, b] = contact.ends();
        // The relaxed model's contacts have no limit at short steps, so none of them is followed.
        let most = |end: usize| match is_free(a) && is_free(b) {
            _ if world.is_relaxed => 0,
            are_free if world.bodies[end].is_jointed && !(are_free && contact.is_loaded()) => u32::MAX,
            true => FEW,
            false => MANY,
        };
        is_grain[a] |= world.peers[a] > most(a);
        is_grain[b] |= world.peers[b] > most(b);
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
    // More rows than a few are the columns of a fill.
    if world.materials.can_bounce
        && !world.is_relaxed
        && let rows = rows(world, contacts)
        && rows.len() <= FEW as usize
    {
        rows.into_iter().flatten().for_each(|body| is_grain[body] = false);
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
