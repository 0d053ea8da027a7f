//! Impacts, which take no time.

use crate::body::Twist;
use crate::collision::{Contact, Role};
use crate::contact_law::Meeting;
use crate::error::Result;
use crate::events;
use crate::pace::Pace;
use crate::record::Record;
use crate::simulation::Simulation;
use crate::sites::Placement;
use crate::solving::Solved;
use crate::stage::Stage;
use crate::tally::Tally;
use crate::world::World;

/// A blow passes on this often, and twice more for each contact. What is left of it then does not bounce.
const MOST_ROUNDS: usize = 100;
/// The same among grains in flight.
const MOST_ROUNDS_IN_FLIGHT: usize = 8;

/// The closed contacts of one solve, or none if nothing hits.
///
/// Bodies that touch without pressing, and would bounce, take part only once they approach. So a blow runs through
/// them in turn (Smith et al., "Reflections on Simultaneous Impact"), as it does through a cradle with gaps.
fn struck(world: &World, pace: &Pace, contacts: &[Contact], is_last: bool) -> Vec<Contact> {
    let mut struck = Vec::new();
    for pair in contacts.chunk_by(|a, b| a.key == b.key) {
        let closed = pair.iter().filter(|contact| events::is_closed(world, contact));
        let is_hit = |contact: &Contact| events::impact_speed(world, pace, contact, &pace.now).is_some();
        let can_wait = !is_last && Meeting::new(world, &pair[0]).coefficients.restitution > 0.0;
        if !can_wait || closed.clone().any(|contact| contact.is_loaded() || is_hit(contact)) {
            struck.extend(closed.map(|contact| {
                let role = if is_hit(contact) { Role::Hit } else { Role::Closed };
                Contact { role, is_confined: is_last, ..*contact }
            }));
        }
    }
    struck
}

impl Simulation {
    /// Resolves the impacts of the followed bodies at this instant, and says whether there were any.
    /// The free bodies must have the twists `now`.
    pub(crate) fn resolve_impacts(&mut self, mut jolts_a_joint: bool, tally: &mut Tally) -> Result<bool> {
        let rounds = MOST_ROUNDS + 2 * self.contacts.len();
        for round in 0..=rounds {
            let (world, pace) = (&mut self.world, self.pace.as_mut().expect("steps are divided"));
            let matters = |contact: &Contact| {
                contact.ends().into_iter().any(|end| pace.follows(world, end))
                    && events::is_closed(world, contact)
                    && events::impact_speed(world, pace, contact, &pace.now).is_some()
            };
            if !(std::mem::take(&mut jolts_a_joint) || self.contacts.iter().any(matters)) {
                return Ok(round > 0);
            }
            world.stage = Stage::Impact;
            world.take_twists(&pace.now);
            let contacts = struck(world, pace, &self.contacts, round == rounds);
            let mut solved = self.solve_stage(Some(contacts), Vec::new(), &mut tally.record)?;
            let (mut contacts, mut links) =
                (solved.contacts.take().unwrap_or_default(), self.link_impulses.clone());
            let (world, pace) = (&mut self.world, self.pace.as_mut().expect("steps are divided"));
            solved.store(world, &mut contacts, &mut links);
            tally.add(world, &contacts, &links);
            tally.record.impacts += 1;
            world.take_twists(&solved.twists);
            pace.now.clone_from(&solved.twists);
            pace.settle();
            pace.note_peaks(world);
            pace.find_grains(world, &self.contacts);
            let placement = Placement::new(world, &contacts);
            self.keep_solve(
                Solved { contacts: Some(contacts), ..solved },
                placement,
                false,
                &mut tally.record,
            );
        }
        Ok(true)
    }

    /// Bounces the grains in flight that would hit within a substep, at its start and in turn. Within the opening
    /// solve a second hit could not bounce, and a gas would cool. Returns each body's change of twist, if any hit.
    ///
    /// The impulses go into `applied`, and the work into `counts`.
    pub(crate) fn bounce_flying_grains(
        &mut self,
        length: f64,
        applied: &mut Tally,
        counts: &mut Record,
    ) -> Result<Vec<Twist>> {
        let (world, pace, contacts) = self.parts();
        if !world.materials.can_bounce || world.is_relaxed || !pace.is_grain.contains(&true) {
            return Ok(Vec::new());
        }
        let mut is_held: Vec<bool> = world.bodies.iter().map(|body| body.is_jointed).collect();
        for end in contacts.iter().filter(|contact| contact.is_loaded()).flat_map(Contact::ends) {
            is_held[end] = true;
        }
        let (bodies, before) = (world.bodies.clone(), pace.now.clone());
        (world.stage, world.reach.step) = (Stage::Impact, length);
        let mut rounds = 0;
        while rounds < MOST_ROUNDS_IN_FLIGHT {
            let (world, pace, contacts) = self.parts();
            let hits = |contact: &&Contact| {
                let (meeting, approach) =
                    (Meeting::new(world, contact), -contact.normal.dot(contact.velocity(&pace.now)));
                contact.role == Role::Plain
                    && contact.ends().into_iter().all(|end| !is_held[end] || world.first_dof[end].is_none())
                    && meeting.coefficients.restitution > 0.0
                    && approach > meeting.resting_speed()
                    && (approach + 0.5 * length * world.reach.gravity.length()) * length >= contact.gap
            };
            let hits: Vec<_> =
                contacts.iter().filter(hits).map(|&own| Contact { role: Role::Hit, ..own }).collect();
            if hits.is_empty() {
                break;
            }
            world.take_twists(&pace.now);
            let mut solved = self.solve_stage(Some(hits), Vec::new(), counts)?;
            let (mut hits, mut links) =
                (solved.contacts.take().unwrap_or_default(), self.link_impulses.clone());
            let (world, pace, _) = self.parts();
            solved.store(world, &mut hits, &mut links);
            links.fill(Default::default());
            applied.add(world, &hits, &links);
            hits.iter().flat_map(Contact::ends).for_each(|end| pace.now[end] = solved.twists[end]);
            rounds += 1;
        }
        let (world, pace, _) = self.parts();
        let jumps: Vec<Twist> = pace.now.iter().zip(before).map(|(&now, before)| now - before).collect();
        world.bodies = bodies;
        for (body, jump) in world.bodies.iter_mut().zip(&jumps).filter(|(body, _)| body.is_free()) {
            (body.velocity, body.spin) = (body.velocity + jump.velocity, body.spin + jump.spin);
        }
        Ok(jumps)
    }
}
