//! One stage of a step: its solve, and those that follow until the solved motion needs nothing that it lacked.

use ccp_solvers::{Cancel, Solution, Status};

use crate::assemble::Posed;
use crate::body::Twist;
use crate::collision::{Contact, Depth};
use crate::contact_law::Meeting;
use crate::crowd::FEW;
use crate::error::{LARGEST, Result};
use crate::linkage::{self, LinkImpulses};
use crate::math::ROUNDING;
use crate::record::Record;
use crate::settings::{Answer, Need};
use crate::simulation::Simulation;
use crate::spec::Level;
use crate::stage::Stage;
use crate::world::World;
use crate::{events, lead, limits};

/// The most times that one stage is solved for further contacts, and for its joints.
const MOST_SOLVES: usize = 32;
const MOST_SOLVES_FOR_JOINTS: usize = 8;
/// The same for a motion that was foreseen wrongly, by the second number of times the error allowed.
const MOST_SOLVES_FOR_LEADS: usize = 3;
const SURPRISE: f64 = 2.0;
/// After this many tries at a bounce that gains no energy, there is none.
const MOST_SOFTENINGS: usize = 8;
/// A bounce gains energy if it is more than this share of the bounce's work, beyond the solve's own error.
const LEAST_GAIN: f64 = 1e-7;
/// A solve may let the grains of a pile overlap by this share of their size, times the accuracy, in the mean.
const GRAIN_OVERLAP: f64 = 1.0;
/// A pile is dense, and too costly to factorize, if its touching pairs outnumber its grains by more than this.
const MOST_CYCLES: usize = 100;

/// The last solve of a stage.
pub(crate) struct Solved {
    pub(crate) posed: Posed,
    pub(crate) solution: Solution,
    pub(crate) start: Vec<f64>,
    pub(crate) is_converged: bool,
    pub(crate) twists: Vec<Twist>,
    /// Its contacts, unless they are the simulation's own.
    pub(crate) contacts: Option<Vec<Contact>>,
    /// Contacts that it lacked, at velocity level or when the solves ran out.
    pub(crate) unposed: Vec<Contact>,
}

impl Solved {
    /// Gives the contacts and the links their impulses.
    pub(crate) fn store(&self, world: &World, contacts: &mut [Contact], links: &mut LinkImpulses) {
        let (impulses, velocities) =
            (self.solution.impulses(), self.solution.velocities().unwrap_or_default());
        // A divided step goes by which constraints bear a load.
        let cleared = (world.stage != Stage::Fixed).then(|| self.posed.without_traces(impulses, velocities));
        self.posed.store(world, cleared.as_deref().unwrap_or(impulses), contacts, links);
        if world.materials.can_stick {
            self.posed.mark_slips(world, velocities, contacts);
        }
    }

    /// Adds how well it was solved to the step's record.
    pub(crate) fn measure(&self, record: &mut Record) {
        record.residual = record.residual.max(self.solution.residual());
        record.converged &= self.is_converged;
        let (impulses, velocities) =
            (self.solution.impulses(), self.solution.velocities().unwrap_or_default());
        record.measure_solution(&self.posed, impulses, velocities);
    }
}

/// Newton's law can gain energy where friction turns a slip round, or where several contacts act at once.
/// If it has, this is the share of the restitution to try next. The contacts hold their impulses.
fn softening(world: &World, contacts: &[Contact], solved: &[Twist], residual: f64) -> Option<f64> {
    let (mut gain, mut of_bounces) = (0.0, 0.0);
    for contact in contacts.iter().filter(|contact| contact.is_loaded()) {
        let (meeting, [a, b]) = (Meeting::new(world, contact), contact.ends());
        let (after, rebound) = (contact.velocity(solved), meeting.rebound().unwrap_or(0.0));
        let turning = world.bodies[b].spin - world.bodies[a].spin + solved[b].spin - solved[a].spin;
        // A faster parting undoes an overlap, and is no bounce.
        let recovery = (contact.normal.dot(after) - rebound).max(0.0);
        let pressure = contact.normal.dot(contact.impulse);
        gain += contact.impulse.dot(meeting.velocity() + after) + contact.moment.dot(turning)
            - pressure * recovery;
        of_bounces += pressure * rebound;
    }
    (of_bounces > 0.0 && gain > (LEAST_GAIN + residual) * of_bounces)
        .then(|| (1.0 - gain / of_bounces).max(0.0))
}

impl Simulation {
    pub(crate) fn pose(
        &self,
        world: &World,
        contacts: &[Contact],
        expected: &[Twist],
        link_impulses: &LinkImpulses,
    ) -> Result<Posed> {
        let earlier = self.pace.as_ref().map_or(&[][..], |pace| &pace.earlier);
        let mut posed = Posed::new(world, contacts, [earlier, expected], link_impulses)
            .map_err(|error| self.failure(error))?;
        posed.problem = posed.problem.with_model(self.options().model.unwrap_or_default());
        Ok(posed)
    }

    fn need(&self, contacts: &[Contact]) -> Need {
        let world = &self.world;
        let (mut speed, mut length) = (0.0_f64, if world.joints.is_empty() { 0.0_f64 } else { 1.0 });
        for body in world.free_bodies() {
            speed =
                speed.max(body.velocity.abs().max_element() + body.spin.abs().max_element() * body.radius());
            length = length.max(body.pose.translation.abs().max_element() + body.radius());
        }
        let grains = self.pace.iter().flat_map(|pace| &pace.is_grain).filter(|&&is_grain| is_grain).count();
        let is_pile = grains > FEW as usize;
        let pairs = || contacts.chunk_by(|a, b| a.bodies == b.bodies).count();
        let is_dense = is_pile && pairs() > grains + MOST_CYCLES;
        let share = if is_pile { GRAIN_OVERLAP * world.accuracy } else { world.slop_share };
        let allowed = share * world.thinnest / world.interval;
        Need { rounding: ROUNDING * (speed + length / world.interval), allowed, is_dense }
    }

    /// The answer, and the impulses that it started from.
    fn solve(&mut self, posed: &mut Posed, need: Need) -> Result<(Answer, Vec<f64>)> {
        let mut start = std::mem::take(&mut posed.carried);
        if !self.settings.warm_start {
            start.fill(0.0);
        }
        let answer =
            self.settings.solve(&posed.problem, &start, need).map_err(|error| self.failure(error))?;
        if answer.solution.status() == Status::Interrupted
            || self.options().cancel.as_ref().is_some_and(Cancel::is_cancelled)
        {
            return Err(self.failure("interrupted"));
        }
        let velocities = answer.solution.velocities().unwrap_or_default();
        if !velocities.iter().all(|velocity| velocity.abs() * self.world.interval.max(1.0) <= LARGEST) {
            return Err(self.failure("the velocities overflow; try a shorter step or another solver"));
        }
        Ok((answer, start))
    }

    /// Solves the world's stage on the `given` contacts, or else on the simulation's own. It solves again while the
    /// motion gains energy, needs further contacts or is not the one `expected`. Only the counts in `record` change.
    pub(crate) fn solve_stage(
        &mut self,
        given: Option<Vec<Contact>>,
        expected: Vec<Twist>,
        record: &mut Record,
    ) -> Result<Solved> {
        if self.options().memory_limit.is_none() {
            let more =
                self.contacts.len().saturating_sub(self.records.last().map_or(0, |last| last.contacts));
            limits::check_memory(more).map_err(|error| self.failure(error))?;
        }
        let solved = self.solve_until_settled(given, expected, record);
        self.world.bounce = 1.0;
        solved
    }

    fn solve_until_settled(
        &mut self,
        mut own: Option<Vec<Contact>>,
        mut expected: Vec<Twist>,
        record: &mut Record,
    ) -> Result<Solved> {
        let (mut links, mut solves, mut softenings) = (None::<LinkImpulses>, 0, 0);
        loop {
            if let (Stage::Opening { .. }, Some(pace), Some(contacts)) =
                (self.world.stage, &self.pace, &mut own)
            {
                lead::foresee(&self.world, &self.detector, pace, contacts, &expected);
            }
            let contacts = own.as_ref().unwrap_or(&self.contacts);
            let mut posed =
                self.pose(&self.world, contacts, &expected, links.as_ref().unwrap_or(&self.link_impulses))?;
            let need = self.need(contacts);
            let (Answer { solution, iterations, is_converged }, start) = self.solve(&mut posed, need)?;
            (solves, record.solves, record.iterations) =
                (solves + 1, record.solves + 1, record.iterations + iterations);
            let (world, contacts) = (&self.world, own.as_ref().unwrap_or(&self.contacts));
            // A bounce off a wall has no solution if another wall is within a step's travel.
            let bounces = |contact: &Contact| Meeting::new(world, contact).bounces_off_a_wall();
            let has_failed =
                matches!(solution.status(), Status::Infeasible | Status::Stalled | Status::Diverged)
                    || self.settings.follows_accuracy();
            if has_failed && !is_converged && !self.scene().has_budget() && contacts.iter().any(bounces) {
                let contacts = own.get_or_insert_with(|| self.contacts.clone());
                contacts.iter_mut().for_each(|contact| contact.is_confined |= bounces(contact));
                continue;
            }
            let twists = world.solved_twists(solution.velocities().unwrap_or_default());
            let rebounds = |contact: &Contact| Meeting::new(world, contact).rebound().is_some();
            if world.materials.can_bounce && contacts.iter().any(rebounds) {
                let mut loaded = contacts.clone();
                posed.store(world, solution.impulses(), &mut loaded, &mut self.link_impulses.clone());
                if let Some(share) = softening(world, &loaded, &twists, solution.residual()) {
                    softenings += 1;
                    self.world.bounce *= if softenings < MOST_SOFTENINGS { share } else { 0.0 };
                    continue;
                }
            }
            let mut unposed = Vec::new();
            if world.stage.moves() {
                let depth = self.depth(need);
                let missed = self.detector.missed(&world.bodies, world.reach, &twists, contacts, depth);
                unposed = missed.map_err(|error| self.failure(error))?;
            }
            let is_last = !world.stage.moves() || world.level == Level::Velocity || solves >= MOST_SOLVES;
            if is_last || unposed.is_empty() && !self.is_unforeseen(contacts, [&expected, &twists], solves) {
                return Ok(Solved { posed, solution, start, is_converged, twists, contacts: own, unposed });
            }
            let contacts = own.get_or_insert_with(|| self.contacts.clone());
            posed.store(
                world,
                solution.impulses(),
                contacts,
                links.get_or_insert_with(|| self.link_impulses.clone()),
            );
            if let Some(pace) = &self.pace {
                events::assign_roles(world, pace, &mut unposed, &pace.now);
            }
            contacts.append(&mut unposed);
            contacts.sort_by_key(|contact| contact.key);
            expected = twists;
        }
    }

    /// The overlap from which a contact counts as missed.
    fn depth(&self, need: Need) -> Depth {
        let is_rough = self.settings.follows_accuracy() && need.is_dense;
        match self.world.level {
            Level::Velocity => Depth::Through,
            Level::Position if is_rough || self.scene().has_budget() => Depth::Coarse,
            Level::Position => Depth::Fine,
        }
    }

    /// Whether rows that were posed for the `expected` twists are wrong for the `solved` ones.
    fn is_unforeseen(&self, contacts: &[Contact], [expected, solved]: [&[Twist]; 2], solves: usize) -> bool {
        let world = &self.world;
        let is_surprised =
            self.pace.as_ref().filter(|_| solves < MOST_SOLVES_FOR_LEADS).is_some_and(|pace| {
                let has_links = !self.link_impulses.is_empty();
                pace.error(world, solved, |body| solved[body] - expected[body]) > SURPRISE
                    && (has_links || lead::is_needed(world, &self.detector, pace, contacts, solved))
            });
        is_surprised || solves < MOST_SOLVES_FOR_JOINTS && linkage::is_unforeseen(world, expected, solved)
    }
}
