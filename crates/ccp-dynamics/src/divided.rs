//! A step that is divided until its error is within the accuracy.
//!
//! The error of a substep is taken as its length times the change of the acceleration between its two solves. That is
//! the error of a first-order step, so the error of the whole run, which is of second order, goes with the accuracy.

use crate::body::{Body, Twist};
use crate::collision::{Contact, Outlook, Role};
use crate::error::Result;
use crate::events::{self, assign_roles};
use crate::length::{Length, change_for};
use crate::linkage::LinkImpulses;
use crate::math::Vector;
use crate::pace::Pace;
use crate::simulation::{Shown, Simulation, Step};
use crate::sites::Placement;
use crate::solving::Solved;
use crate::stage::Stage;
use crate::tally::Tally;
use crate::world::World;

/// The closing solve is spared while the error is under this share of the accuracy.
const QUIET: f64 = 0.1;
/// The grains' error rejects a substep from this many times what is allowed. Below that it shortens the next.
const GRAIN_REJECTION: f64 = 4.0;
/// A step tries this many substeps over the root of the accuracy, and the second share of that if the last ran out.
const MOST_TRIES: f64 = 300.0;
const STRAINED_SHARE: f64 = 0.03;
/// What is left of it then goes in substeps of this share of a step, whatever their error.
const FORCED_SUBSTEP: f64 = 1.0 / 32.0;
/// No substep is shorter than this share of a step. One that should be counts as the second number of tries.
const LEAST_SUBSTEP: f64 = 1e-12;
const COST_OF_LEAST: usize = 500;

/// All that a substep changes.
struct Saved {
    bodies: Vec<Body>,
    /// Each joint's angle, and the one that is due.
    angles: Vec<[f64; 2]>,
    contacts: Vec<Contact>,
    outlook: Outlook,
    link_impulses: LinkImpulses,
    pace: Option<Pace>,
}

/// Where a substep lies.
#[derive(Clone, Copy)]
struct Span {
    end: f64,
    length: f64,
    /// It stands, whatever its error.
    is_forced: bool,
}

enum Verdict {
    Accepted,
    /// The share of its length to try next, and whether that is for its error and not for an impact.
    Rejected(f64, bool),
}

/// The part of an acceleration that the one before bears out. An impact's is not borne out.
fn steady_part(new: Twist, old: Twist) -> Twist {
    let part = |new: Vector, old: Vector| new * (new.dot(old) / new.length_squared()).max(0.0).min(1.0);
    Twist { velocity: part(new.velocity, old.velocity), spin: part(new.spin, old.spin) }
}

/// The length of the next substep, with this much of the step left.
pub(crate) fn next_length(world: &World, pace: &Pace, contacts: &[Contact], longest: f64, left: f64) -> f64 {
    let longest = pace.length.proposal.min(longest);
    let even = left / (left / longest * (1.0 - LEAST_SUBSTEP)).ceil().max(1.0);
    even.min(events::time_to_first_impact(world, pace, contacts))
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
    fn save(&self) -> Saved {
        Saved {
            bodies: self.world.bodies.clone(),
            angles: self.world.joints.iter().map(|joint| [joint.angle, joint.due]).collect(),
            contacts: self.contacts.clone(),
            outlook: self.detector.outlook.clone(),
            link_impulses: self.link_impulses.clone(),
            pace: self.pace.clone(),
        }
    }

    fn restore(&mut self, saved: &Saved) {
        self.world.bodies.clone_from(&saved.bodies);
        self.world
            .joints
            .iter_mut()
            .zip(&saved.angles)
            .for_each(|(joint, &own)| [joint.angle, joint.due] = own);
        self.contacts.clone_from(&saved.contacts);
        self.detector.outlook.clone_from(&saved.outlook);
        self.link_impulses.clone_from(&saved.link_impulses);
        self.pace.clone_from(&saved.pace);
    }

    fn parts(&mut self) -> (&mut World, &mut Pace, &mut Vec<Contact>) {
        (&mut self.world, self.pace.as_mut().expect("steps are divided"), &mut self.contacts)
    }

    /// On failure nothing has changed.
    pub(crate) fn divided_step(&mut self) -> Result<Step> {
        let (first, mut tally) = (self.save(), Tally::new(&self.world));
        self.divide(&first, &mut tally).inspect_err(|_| self.restore(&first))?;
        let Shown { solution, start, contacts, placement } = self.shown.take().expect("a step has a solve");
        (tally.record.contacts, self.earlier_contacts, self.earlier_placement) =
            (contacts.len(), contacts, Some(placement));
        Ok(self.finish_step(tally, solution, start))
    }

    fn divide(&mut self, first: &Saved, tally: &mut Tally) -> Result<()> {
        let (begin, interval, number) = (self.time(), self.world.interval, self.records.len() + 1);
        let (world, pace, contacts) = self.parts();
        let most_tries =
            MOST_TRIES / world.accuracy.sqrt() * if pace.is_strained { STRAINED_SHARE } else { 1.0 };
        let (mut done, mut strained_at, mut at_least) = (0.0, None, 0);
        pace.find_grains(world, contacts);
        if std::mem::take(&mut pace.is_jolted) {
            let jolts_a_joint = events::jolts_a_joint(world, pace);
            self.meet_impacts(jolts_a_joint, begin, tally)?;
        }
        while done < interval {
            let later = (tally.record.substeps + tally.record.impacts > 0).then(|| self.save());
            let (left, mut cut) = (interval - done, f64::INFINITY);
            loop {
                let tries = (tally.record.substeps + tally.record.rejected + COST_OF_LEAST * at_least) as f64;
                let (world, pace, contacts) = self.parts();
                pace.find_grains(world, contacts);
                pace.is_jolted = false;
                assign_roles(world, pace, contacts, &pace.now);
                let longest = events::longest_substep(world, pace, contacts);
                let is_strained = strained_at.is_some() || tries >= most_tries || left > longest * most_tries;
                if is_strained {
                    strained_at.get_or_insert(done);
                    pace.is_grain = world.bodies.iter().map(Body::is_free).collect();
                    assign_roles(world, pace, contacts, &pace.now);
                }
                let wanted = next_length(world, pace, contacts, longest, left).min(cut);
                let least = interval * if is_strained { FORCED_SUBSTEP } else { LEAST_SUBSTEP };
                let is_last = wanted.max(least) >= left - interval * LEAST_SUBSTEP;
                let length = if is_last { left } else { wanted.max(least) };
                let end = if is_last { number as f64 * interval } else { begin + done + length };
                at_least += usize::from(wanted <= least);
                let span = Span { end, length, is_forced: is_strained || wanted <= least };
                let Verdict::Rejected(share, is_error) = self.substep(begin + done, span, tally)? else {
                    done = if is_last { interval } else { done + length };
                    break;
                };
                let next = if is_error { Length::new(share * length) } else { self.parts().1.length };
                self.restore(later.as_ref().unwrap_or(first));
                (cut, tally.record.rejected) = (share * length, tally.record.rejected + 1);
                self.parts().1.length = next;
            }
            tally.record.substeps += 1;
        }
        let (world, pace) = (&self.world, self.pace.as_mut().expect("steps are divided"));
        pace.is_strained = strained_at.is_some();
        if let Some(done) = strained_at {
            let pace = &*pace;
            let effort = |body: &usize| world.bodies[*body].speed_of(pace.trend[*body]);
            let liveliest = (0..world.bodies.len()).max_by(|a, b| effort(a).total_cmp(&effort(b)));
            self.monitor.miss_accuracy(world, number, liveliest.unwrap_or(0), done / interval);
        }
        self.refill_divided(tally)
    }

    fn refill_divided(&mut self, tally: &mut Tally) -> Result<()> {
        let before: Vec<Vector> = match self.world.refill {
            Some(_) => self.world.bodies.iter().map(|body| body.pose.translation).collect(),
            None => return Ok(()),
        };
        tally.record.refilled = self.refill();
        let (world, pace, _) = self.parts();
        for (index, body) in world.bodies.iter_mut().enumerate() {
            if body.pose.translation != before[index] {
                pace.now[index] = Twist::default();
                pace.trend[index] = Twist { velocity: world.reach.gravity, spin: Vector::ZERO };
                body.set_twist(pace.trend[index] * -pace.owed);
            }
        }
        let time = (self.records.len() + 1) as f64 * self.world.interval;
        if tally.record.refilled > 0 { self.look_ahead(time) } else { Ok(()) }
    }

    /// Finds the contacts that any substep up to the horizon needs.
    pub(crate) fn look_ahead(&mut self, time: f64) -> Result<()> {
        let (world, pace, _) = self.parts();
        world.reach.step = pace.horizon;
        world.bodies.iter_mut().for_each(|body| body.follow(time, pace.horizon));
        self.detect().map_err(|error| self.failure(error))
    }

    fn meet_impacts(&mut self, jolts_a_joint: bool, time: f64, tally: &mut Tally) -> Result<()> {
        if self.resolve_impacts(jolts_a_joint, tally)? { self.look_ahead(time) } else { Ok(()) }
    }

    /// Adds an applied solve to the record, and keeps it to be shown if it is the first to miss or the last to open.
    pub(crate) fn keep_solve(&mut self, solved: Solved, contacts: Vec<Contact>, tally: &mut Tally) {
        let placement = Placement::new(&self.world, &contacts);
        self.keep_placed(solved, contacts, placement, self.world.stage.moves(), tally);
    }

    fn keep_placed(
        &mut self,
        solved: Solved,
        contacts: Vec<Contact>,
        placement: Placement,
        opens: bool,
        tally: &mut Tally,
    ) {
        if tally.record.converged && (opens || !solved.is_converged) {
            let (solution, start) = (solved.solution.clone(), solved.start.clone());
            self.shown = Some(Shown { solution, start, contacts, placement });
        }
        solved.measure(&mut tally.record);
    }

    /// Tries a substep. If it is rejected, the caller restores the state, and `tally` has only counted its work.
    fn substep(
        &mut self,
        start: f64,
        Span { end, length, is_forced }: Span,
        tally: &mut Tally,
    ) -> Result<Verdict> {
        let (world, pace, _) = self.parts();
        let [free, expected] = open(world, pace, start, length);
        let own = std::mem::take(&mut self.contacts);
        let mut opening = self.solve_stage(Some(own), expected.clone(), &mut tally.record)?;
        self.contacts = opening.contacts.take().unwrap_or_default();
        opening.store(&self.world, &mut self.contacts, &mut self.link_impulses);
        let (world, pace) = (&self.world, self.pace.as_ref().expect("steps are divided"));
        if let Some(share) =
            events::stopped_early(world, pace, &self.contacts, &expected).filter(|_| !is_forced)
        {
            return Ok(Verdict::Rejected(share, false));
        }
        let (mean, kick) = (&opening.twists, world.kick());
        let first: Vec<Twist> =
            mean.iter().zip(&free).map(|(&solved, &free)| (solved - free) * kick.recip()).collect();
        let change = |body: usize| (first[body] - pace.trend[body]) * length;
        let of_grains = pace.error_of_grains(world, change);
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
        let (mut applied, placement) = (tally.clone(), Placement::new(world, &self.contacts));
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
        let posed_contacts = std::mem::take(&mut self.earlier_contacts);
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
            error = pace.error(world, &solved.0.twists, change);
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
            (pace.now, pace.owed) = (solved.0.twists.clone(), 0.0);
            applied.add(&self.world, &solved.1, &self.link_impulses);
            closing = Some(solved);
        }

        (applied.record.solves, applied.record.iterations) = (tally.record.solves, tally.record.iterations);
        *tally = applied;
        self.keep_placed(opening, posed_contacts, placement, true, tally);
        closing.into_iter().for_each(|(solved, contacts)| self.keep_solve(solved, contacts, tally));
        let (world, pace, _) = self.parts();
        pace.arrive(world, end);
        pace.error_rate = Some(error / (length * length)).filter(|rate| rate.is_finite());
        pace.length.note(length, error.max(of_grains), world.accuracy, world.interval);
        if !is_quiet {
            self.meet_impacts(false, end, tally)?;
        }
        Ok(Verdict::Accepted)
    }

    /// Solves for the twists at the end of a substep, without the contacts that are open or have just hit. Returns the
    /// solve with its contacts, and the accelerations.
    fn close(
        &mut self,
        time: f64,
        record: &mut crate::Record,
    ) -> Result<((Solved, Vec<Contact>), Vec<Twist>)> {
        let takes_part = |contact: &Contact| matches!(contact.role, Role::Plain | Role::Closed);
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
        Ok(((solved, own), last))
    }
}
