//! One substep of a divided step.
//!
//! Its error is taken as its length times the change of the acceleration between its two solves. That is the error
//! of a first-order step, so the error of the whole run, which is of second order, goes with the accuracy.

use crate::body::{Body, Twist};
use crate::collision::{Contact, Role};
use crate::error::Result;
use crate::events::{self, assign_roles};
use crate::length::change_for;
use crate::math::Vector;
use crate::pace::Pace;
use crate::record::Record;
use crate::simulation::{Shown, Simulation};
use crate::sites::Placement;
use crate::solving::Solved;
use crate::stage::Stage;
use crate::tally::Tally;
use crate::world::World;

/// The closing solve is spared while the error is under this share of the accuracy.
const QUIET: f64 = 0.1;
/// The grains' error rejects a substep from this many times what is allowed. Below that it shortens the next.
const GRAIN_REJECTION: f64 = 4.0;

/// Where a substep lies.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub(crate) start: f64,
    pub(crate) end: f64,
    pub(crate) length: f64,
    /// It stands, whatever its error.
    pub(crate) is_forced: bool,
}

pub(crate) enum Verdict {
    Accepted,
    /// The share of its length to try next, and whether that is for its error and not for an impact.
    Rejected(f64, bool),
}

/// The part of an acceleration that the one before bears out. An impact's is not borne out.
fn steady_part(new: Twist, old: Twist) -> Twist {
    let part = |new: Vector, old: Vector| match new.dot(old) > 0.0 {
        true => new * (new.dot(old) / new.length_squared()).min(1.0),
        false => Vector::ZERO,
    };
    Twist { velocity: part(new.velocity, old.velocity), spin: part(new.spin, old.spin) }
}

/// Readies the world for the opening solve of a substep. Returns the mean twists without any force, and those expected.
pub(crate) fn open(world: &mut World, pace: &Pace, start: f64, length: f64) -> [Vec<Twist>; 2] {
    (world.stage, world.reach.step) = (Stage::Opening { owed: pace.owed }, length);
    if pace.owed == 0.0 {
        world.take_twists(&pace.now);
    }
    world.bodies.iter_mut().for_each(|body| body.follow(start, length));
    let free: Vec<Twist> = world.bodies.iter().map(|body| body.free_twist(length)).collect();
    let expected = |(index, &own): (usize, &Twist)| match pace.follows(world, index) {
        true => own + pace.trend[index] * world.kick(),
        false => own,
    };
    let expected = free.iter().enumerate().map(expected).collect();
    [free, expected]
}

impl Simulation {
    /// Finds the contacts that any substep up to the horizon needs.
    pub(crate) fn look_ahead(&mut self, time: f64) -> Result<()> {
        let (world, pace, _) = self.parts();
        world.reach.step = pace.horizon;
        world.bodies.iter_mut().for_each(|body| body.follow(time, pace.horizon));
        self.detect().map_err(|error| self.failure(error))
    }

    pub(crate) fn meet_impacts(&mut self, jolts_a_joint: bool, time: f64, tally: &mut Tally) -> Result<()> {
        if self.resolve_impacts(jolts_a_joint, tally)? { self.look_ahead(time) } else { Ok(()) }
    }

    /// Adds an applied solve to the record. The step will show the worst that missed, or else the last that `opens`.
    pub(crate) fn keep_solve(
        &mut self,
        solved: Solved,
        placement: Placement,
        opens: bool,
        record: &mut Record,
    ) {
        let is_shown = match solved.is_converged {
            true => opens && record.converged,
            false => record.converged || solved.solution.residual() >= record.residual,
        };
        solved.measure(record);
        if is_shown {
            let Solved { solution, start, contacts, .. } = solved;
            self.shown = Some(Shown { solution, start, contacts: contacts.unwrap_or_default(), placement });
        }
    }

    /// Tries a substep. If it is rejected, the caller restores the state, and `tally` has only counted its work.
    pub(crate) fn substep(
        &mut self,
        Span { start, end, length, is_forced }: Span,
        tally: &mut Tally,
    ) -> Result<Verdict> {
        let mut applied = tally.clone();
        let jumps = self.bounce_flying_grains(length, &mut applied, &mut tally.record)?;
        let (world, pace, _) = self.parts();
        let [free, expected] = open(world, pace, start, length);
        let own = std::mem::take(&mut self.contacts);
        let mut opening = self.solve_stage(Some(own), expected.clone(), &mut tally.record)?;
        self.contacts = opening.contacts.take().unwrap_or_default();
        opening.store(&self.world, &mut self.contacts, &mut self.link_impulses);
        let (world, pace) = (&self.world, self.pace.as_ref().expect("steps are divided"));
        if let Some(share) = events::stopped_early(world, pace, &self.contacts, [&expected, &opening.twists])
            .filter(|_| !is_forced)
        {
            return Ok(Verdict::Rejected(share, false));
        }
        let (mean, kick) = (&opening.twists, world.kick());
        let first: Vec<Twist> =
            mean.iter().zip(&free).map(|(&solved, &free)| (solved - free) * kick.recip()).collect();
        let change = |body: usize| (first[body] - pace.trend[body]) * length;
        let of_grains =
            pace.error_of_grains(world, |body| change(body) + jumps.get(body).copied().unwrap_or_default());
        let foreseen_error = match pace.error_rate {
            _ if pace.followed(world).next().is_none() => 0.0,
            // The trend is of the last substep's start, or else of this very instant.
            _ if pace.owed > 0.0 => pace.error(world, mean, change) * 0.5 * length / pace.owed,
            Some(rate) => pace.error(world, mean, change).max(rate * length * length),
            None => f64::INFINITY,
        };
        if of_grains > GRAIN_REJECTION && !is_forced {
            return Ok(Verdict::Rejected(change_for(of_grains), true));
        }
        let placement = Placement::new(world, &self.contacts);
        applied.add(world, &self.contacts, &self.link_impulses);
        let bearing = |contacts: &[Contact]| {
            let pairs = contacts.chunk_by(|a, b| a.key == b.key).filter(|pair| pair[0].role != Role::Plain);
            pairs.filter(|pair| pair.iter().any(Contact::is_loaded)).count()
        };
        let bore = bearing(&self.contacts);

        let (world, pace, _) = self.parts();
        world.advance(mean, end, length);
        // The contacts are found for the longest substep that can come next.
        pace.horizon = pace.length.horizon(world.interval);
        self.look_ahead(end)?;
        opening.contacts = Some(std::mem::take(&mut self.earlier_contacts));
        let (world, pace, contacts) = self.parts();
        world.reach.step = length;
        let foresee = |(index, body): (usize, &Body)| match body.is_free() {
            false => body.prescribed_at(end).0,
            true if pace.is_grain[index] => {
                body.free_twist(0.0) + steady_part(first[index], pace.trend[index]) * (0.5 * length)
            }
            true => body.free_twist(0.0) + first[index] * (0.5 * length),
        };
        let foreseen: Vec<Twist> = world.bodies.iter().enumerate().map(foresee).collect();
        assign_roles(world, pace, contacts, &foreseen);
        if let Some(share) = events::overshot(world, contacts, mean, length).filter(|_| !is_forced) {
            return Ok(Verdict::Rejected(share, false));
        }
        let is_quiet = foreseen_error <= QUIET
            && bearing(contacts) == bore
            && events::is_uneventful(world, pace, contacts, [mean, &foreseen], QUIET);
        let (mut error, mut closing) = (foreseen_error, None);
        if is_quiet {
            (pace.now, pace.trend, pace.owed) = (foreseen, first, 0.5 * length);
        } else {
            let (solved, last) = self.close(end, &mut tally.record)?;
            let (world, pace, _) = self.parts();
            let change = |body: usize| (last[body] - first[body]) * length;
            error = pace.error(world, &solved.twists, change);
            if error > 1.0 && !is_forced {
                return Ok(Verdict::Rejected(change_for(error), true));
            }
            // The acceleration of a jump that was let pass says nothing of the next substep.
            let is_smooth = |body: usize| {
                world.weights[body] * world.bodies[body].speed_of(change(body))
                    <= pace.tolerance(world, body, mean[body])
            };
            let is_telling = pace.length.is_telling(length);
            let trend = |body: usize| match is_smooth(body) {
                _ if !pace.follows(world, body) => first[body],
                true if is_telling => last[body],
                _ => pace.trend[body],
            };
            pace.trend = (0..last.len()).map(trend).collect();
            (pace.now, pace.owed) = (solved.twists.clone(), 0.0);
            applied.add(&self.world, solved.contacts.as_deref().unwrap_or_default(), &self.link_impulses);
            closing = Some(solved);
        }

        (applied.record.solves, applied.record.iterations) = (tally.record.solves, tally.record.iterations);
        *tally = applied;
        self.keep_solve(opening, placement, true, &mut tally.record);
        if let Some(solved) = closing {
            let placement = Placement::new(&self.world, solved.contacts.as_deref().unwrap_or_default());
            self.keep_solve(solved, placement, false, &mut tally.record);
        }
        let (world, pace, _) = self.parts();
        pace.arrive(world, end);
        if !(world.joints.is_empty() && world.springs.is_empty()) {
            pace.earlier = free;
        }
        pace.error_rate = Some(error / (length * length)).filter(|rate| rate.is_finite());
        pace.length.note(length, error.max(of_grains), world.accuracy, world.interval);
        if !is_quiet {
            self.meet_impacts(false, end, tally)?;
        }
        Ok(Verdict::Accepted)
    }

    /// Solves for the twists at the end of a substep, without the contacts that are open or have just hit. Returns the
    /// solve with its contacts, and the accelerations.
    fn close(&mut self, time: f64, record: &mut Record) -> Result<(Solved, Vec<Twist>)> {
        // A grain that comes to touch is left to the next opening solve.
        let takes_part = |contact: &Contact| {
            contact.role == Role::Closed || contact.role == Role::Plain && contact.is_loaded()
        };
        let (world, _, contacts) = self.parts();
        world.stage = Stage::Closing;
        let own = contacts.iter().copied().filter(takes_part).collect();
        for body in world.bodies.iter_mut().filter(|body| !body.is_free()) {
            body.set_twist(body.prescribed_at(time).0);
        }
        let free: Vec<Twist> = world.bodies.iter().map(|body| body.free_twist(0.0)).collect();
        let mut solved = self.solve_stage(Some(own), free.clone(), record)?;
        let mut own = solved.contacts.take().unwrap_or_default();
        solved.store(&self.world, &mut own, &mut self.link_impulses);
        let mut stored = own.iter();
        for contact in &mut self.contacts {
            *contact = match takes_part(contact) {
                true => Contact { is_confined: false, ..*stored.next().unwrap_or(contact) },
                false => Contact { impulse: Vector::ZERO, moment: Vector::ZERO, ..*contact },
            };
        }
        let rate = self.world.kick().recip();
        let last = solved.twists.iter().zip(&free).map(|(&solved, &free)| (solved - free) * rate).collect();
        Ok((Solved { contacts: Some(own), ..solved }, last))
    }
}
