//! A step that is divided until its error is within the accuracy.

use crate::body::{Body, Twist};
use crate::collision::{Contact, Outlook};
use crate::error::Result;
use crate::events::{self, assign_roles};
use crate::length::Length;
use crate::linkage::LinkImpulses;
use crate::math::Vector;
use crate::pace::Pace;
use crate::simulation::{Shown, Simulation, Step};
use crate::substep::{Span, Verdict};
use crate::tally::Tally;
use crate::world::World;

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

/// The length of the next substep, with this much of the step left.
pub(crate) fn next_length(world: &World, pace: &Pace, contacts: &[Contact], longest: f64, left: f64) -> f64 {
    let longest = pace.length.proposal.min(longest);
    let even = left / (left / longest * (1.0 - LEAST_SUBSTEP)).ceil().max(1.0);
    even.min(events::time_to_first_impact(world, pace, contacts))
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

    /// On failure nothing has changed.
    pub(crate) fn divided_step(&mut self) -> Result<Step> {
        let (first, mut tally) = (self.save(), Tally::new(&self.world));
        let last_shown = std::mem::take(&mut self.earlier_contacts);
        if let Err(error) = self.divide(&first, &mut tally) {
            self.restore(&first);
            self.earlier_contacts = last_shown;
            return Err(error);
        }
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
                let is_last =
                    wanted.max(least) >= left - least * f64::from(cut.is_infinite() && !is_strained);
                let length = if is_last { left } else { wanted.max(least) };
                let end = if is_last { number as f64 * interval } else { begin + done + length };
                at_least += usize::from(wanted <= least);
                let span =
                    Span { start: begin + done, end, length, is_forced: is_strained || wanted <= least };
                let Verdict::Rejected(share, is_error) = self.substep(span, tally)? else {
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
}
