//! The time-stepping loop.

use std::fmt;

use ccp_core::{Model, Problem};
use ccp_solvers::{Cancel, Options, Session, Solution, Solver, Status};

use crate::assemble::Posed;
use crate::body::{Body, Twist};
use crate::collision::{Contact, Depth, Detector, carry_impulses};
use crate::contact_law::Meeting;
use crate::error::{Error, LARGEST, Result, require};
use crate::linkage::{self, LinkImpulses};
use crate::math::Random;
use crate::monitor::{self, Monitor};
use crate::passing::passing_pairs;
use crate::settings::Settings;
use crate::sites::Placement;
use crate::spec::{Level, Scheme};
use crate::world::World;
use crate::{Record, Scene, Warning, limits};

/// The most times that one step is solved for further contacts, and for its joints.
const MOST_SOLVES: usize = 32;
const MOST_SOLVES_FOR_JOINTS: usize = 8;

/// A scene in motion. The same scene, with its seed, always gives the same run.
pub struct Simulation {
    scene: Scene,
    settings: Settings,
    pub(crate) world: World,
    /// The bodies at the time reached, if the world's run ahead of it.
    behind: Option<Vec<Body>>,
    detector: Detector,
    /// Those of the present configuration, with the impulses carried over from the last step.
    pub(crate) contacts: Vec<Contact>,
    earlier_contacts: Vec<Contact>,
    /// Where the last step was posed.
    earlier_placement: Option<Placement>,
    pub(crate) link_impulses: LinkImpulses,
    pub(crate) monitor: Monitor,
    pub(crate) records: Vec<Record>,
}

/// The last solve of a step.
struct Solved {
    posed: Posed,
    solution: Solution,
    start: Vec<f64>,
    twists: Vec<Twist>,
    /// Contacts that it lacked, at velocity level or when the solves ran out.
    unposed: Vec<Contact>,
    solves: usize,
    iterations: usize,
}

/// What one step solved.
#[derive(Debug, Clone)]
pub struct Step {
    record: Record,
    solution: Solution,
    start: Vec<f64>,
}

impl Step {
    /// Its row of the series.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The solver's answer, which holds the problem too.
    pub fn solution(&self) -> &Solution {
        &self.solution
    }

    /// The impulses that the solver started from.
    #[doc(hidden)]
    pub fn start(&self) -> &[f64] {
        &self.start
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("scene", &self.scene.name())
            .field("time", &self.time())
            .finish_non_exhaustive()
    }
}

impl Simulation {
    /// The scene at time 0.
    pub fn new(scene: &Scene) -> Result<Self> {
        let mut world = World::new(&scene.spec)?;
        let lead = world.lead();
        if lead > 0.0 {
            world.bodies.iter_mut().filter(|body| body.is_free()).for_each(|body| body.coast(lead));
        }
        world.bodies.iter_mut().for_each(|body| body.follow(lead, scene.step()));
        for joint in world.joints.iter_mut().filter(|_| lead > 0.0) {
            joint.advance(&world.bodies, lead);
            joint.due = joint.angle;
        }
        let mut simulation = Self {
            scene: scene.clone(),
            settings: Settings::new(&scene.spec)?,
            detector: Detector::new(&world.bodies, &world.excluded, world.planar),
            link_impulses: vec![Default::default(); world.joints.len() + world.springs.len()],
            world,
            behind: None,
            contacts: Vec::new(),
            earlier_contacts: Vec::new(),
            earlier_placement: None,
            monitor: Monitor::default(),
            records: Vec::new(),
        };
        simulation.find_contacts()?;
        simulation.monitor.check_state(&simulation.world, 0, &simulation.contacts);
        Ok(simulation)
    }

    /// Solves with your own solver in place of the scene's. A checkpoint does not hold it.
    pub fn set_solver(&mut self, solver: Box<dyn Solver>) {
        self.settings.session = Session::new(solver, self.options().clone());
    }

    /// The most threads that a solve may use; all cores by default.
    pub fn set_threads(&mut self, threads: usize) {
        self.settings.session.options_mut().threads = Some(threads);
    }

    /// The most bytes that a solve may take; see [`Options::memory_limit`](Options#structfield.memory_limit).
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.settings.session.options_mut().memory_limit = Some(bytes);
    }

    /// Once this flag is set, [`step`](Self::step) fails and leaves the state as it was.
    pub fn set_cancel(&mut self, cancel: Cancel) {
        self.settings.session.options_mut().cancel = Some(cancel);
    }

    /// Takes the duration of `scene`, if that is all it differs in; says whether it did.
    #[doc(hidden)]
    pub fn continue_as(&mut self, scene: &Scene) -> bool {
        let same = self.scene.is_same_run(scene);
        if same {
            self.scene = scene.clone();
        }
        same
    }

    /// What is being simulated.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The options of each solve, but for the warm start.
    #[doc(hidden)]
    pub fn options(&self) -> &Options {
        self.settings.session.options()
    }

    /// The name of the solver.
    #[doc(hidden)]
    pub fn solver(&self) -> String {
        self.settings.session.solver().name()
    }

    /// The acceleration of free fall.
    #[doc(hidden)]
    pub fn gravity(&self) -> [f64; 3] {
        self.world.reach.gravity.into()
    }

    /// The time reached.
    pub fn time(&self) -> f64 {
        self.records.len() as f64 * self.scene.step()
    }

    /// Whether the scene's duration is reached. Further steps are allowed.
    pub fn is_finished(&self) -> bool {
        self.records.len() >= self.scene.steps()
    }

    /// The scene's bodies in order, then those of its fills.
    pub fn bodies(&self) -> &[Body] {
        &self.present()[..self.world.bodies.len() - 1]
    }

    /// The bodies and the ground, at the time reached.
    pub(crate) fn present(&self) -> &[Body] {
        self.behind.as_deref().unwrap_or(&self.world.bodies)
    }

    /// The first fault of each kind so far. The result of a run with any is in doubt.
    pub fn warnings(&self) -> &[Warning] {
        &self.monitor.warnings
    }

    /// A row for each step so far.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// The problem that the next step will solve first. If its solution calls for further contacts, the
    /// step solves again, and [`Step::solution`] holds the last problem.
    ///
    /// Each free body has six unknowns: its velocity, then its angular velocity along its principal
    /// axes (the world's, if its three moments are equal). In a planar scene it has vx, vy and ωz.
    pub fn problem(&self) -> Result<Problem> {
        let problem = self.pose(&self.contacts, &self.world.twists(), &self.link_impulses)?.problem;
        let sites = Placement::new(&self.world, &self.contacts).sites(&self.world, &self.contacts);
        problem.with_sites(sites).map_err(|error| self.failure(error))
    }

    /// The problem of the step just taken, with its contacts' positions and bodies.
    pub fn problem_of(&self, step: &Step) -> Result<Problem> {
        let is_last = self.records.last().is_some_and(|last| last.time == step.record().time);
        let placement = self.earlier_placement.as_ref().filter(|_| is_last);
        let placement = placement.ok_or_else(|| Error::new("step", "is not the last one taken"))?;
        let sites = placement.sites(&self.world, &self.earlier_contacts);
        step.solution().problem().clone().with_sites(sites).map_err(|error| self.failure(error))
    }

    fn pose(&self, contacts: &[Contact], expected: &[Twist], link_impulses: &LinkImpulses) -> Result<Posed> {
        let posed = Posed::new(&self.world, contacts, expected, link_impulses);
        let mut posed = posed.map_err(|error| self.failure(error))?;
        let model = self.options().model.unwrap_or_default();
        let title = format!("{} step {}", self.scene.name(), self.records.len() + 1);
        posed.problem = posed.problem.with_model(model).with_title(title.trim_start());
        Ok(posed)
    }

    /// The solution, and the impulses that it started from.
    fn solve(&mut self, posed: &mut Posed) -> Result<(Solution, Vec<f64>)> {
        let mut start = std::mem::take(&mut posed.carried);
        if !self.settings.warm_start {
            start.fill(0.0);
        }
        // The stepper carries the impulses itself: a contact's axes turn, and a checkpoint must hold them.
        let session = &mut self.settings.session;
        session.options_mut().warm_start = Some(start.clone());
        let solution = session.solve(&posed.problem, None).cloned().map_err(|error| self.failure(error))?;
        if solution.status() == Status::Interrupted
            || self.options().cancel.as_ref().is_some_and(Cancel::is_cancelled)
        {
            return Err(self.failure("interrupted"));
        }
        let velocities = solution.velocities().unwrap_or_default();
        if !velocities.iter().all(|velocity| velocity.abs() * self.scene.step().max(1.0) <= LARGEST) {
            return Err(self.failure("the velocities overflow; try a shorter step or another solver"));
        }
        Ok((solution, start))
    }

    /// Solves the step, and again while its motion needs further contacts or bends a joint unforeseen.
    /// On success the contacts are those of the last solve; on failure nothing has changed.
    fn solve_step(&mut self) -> Result<Solved> {
        if self.options().memory_limit.is_none() {
            let more =
                self.contacts.len().saturating_sub(self.records.last().map_or(0, |last| last.contacts));
            limits::check_memory(more).map_err(|error| self.failure(error))?;
        }
        let depth = match self.world.level {
            Level::Velocity => Depth::Through,
            Level::Position if self.scene.has_budget() => Depth::Coarse,
            Level::Position => Depth::Fine,
        };
        let mut expected = if self.world.joints.is_empty() { Vec::new() } else { self.world.twists() };
        let (mut widened, mut links) = (None::<Vec<Contact>>, self.link_impulses.clone());
        let (mut solves, mut iterations) = (0, 0);
        loop {
            let mut posed = self.pose(widened.as_ref().unwrap_or(&self.contacts), &expected, &links)?;
            let (solution, start) = self.solve(&mut posed)?;
            (solves, iterations) = (solves + 1, iterations + solution.iterations());
            let world = &self.world;
            // A bounce off a wall has no solution if another wall is within a step's travel.
            let bounces = |contact: &Contact| Meeting::new(world, contact).bounces_off_a_wall();
            if matches!(solution.status(), Status::Infeasible | Status::Stalled | Status::Diverged)
                && !self.scene.has_budget()
                && widened.as_ref().unwrap_or(&self.contacts).iter().any(bounces)
            {
                let contacts = widened.get_or_insert_with(|| self.contacts.clone());
                contacts.iter_mut().for_each(|contact| contact.is_confined |= bounces(contact));
                continue;
            }
            let twists = world.solved_twists(solution.velocities().unwrap_or_default());
            let contacts = widened.as_ref().unwrap_or(&self.contacts);
            let missed = self.detector.missed(&world.bodies, world.reach, &twists, contacts, depth);
            let mut unposed = missed.map_err(|error| self.failure(error))?;
            let is_bent =
                || solves < MOST_SOLVES_FOR_JOINTS && linkage::is_unforeseen(world, &expected, &twists);
            if world.level == Level::Velocity || solves >= MOST_SOLVES || unposed.is_empty() && !is_bent() {
                widened.into_iter().for_each(|contacts| self.contacts = contacts);
                return Ok(Solved { posed, solution, start, twists, unposed, solves, iterations });
            }
            let contacts = widened.get_or_insert_with(|| self.contacts.clone());
            posed.store(world, solution.impulses(), contacts, &mut links);
            contacts.append(&mut unposed);
            contacts.sort_by_key(|contact| contact.key);
            expected = twists;
        }
    }

    /// Takes one step. If the solver misses its tolerance, its best iterate is applied.
    pub fn step(&mut self) -> Result<Step> {
        let Solved { posed, solution, start, twists, unposed, solves, iterations } = self.solve_step()?;
        let (impulses, velocities) = (solution.impulses(), solution.velocities().unwrap_or_default());
        let (residual, converged) = (solution.residual(), solution.is_converged());
        let mut record = Record { iterations, residual, converged, solves, ..Record::default() };
        let (world, number, step) = (&mut self.world, self.records.len() + 1, self.scene.step());
        posed.store(world, impulses, &mut self.contacts, &mut self.link_impulses);
        if world.materials.can_stick {
            posed.mark_slips(world, velocities, &mut self.contacts);
        }
        record.measure_solution(world, &self.contacts, &posed, impulses, velocities);
        self.monitor.check_step(world, number, &self.contacts, &unposed, &twists);
        self.monitor.check_violation(world, number, &self.contacts, &twists, record.velocity_violation);

        self.earlier_placement = Some(Placement::new(world, &self.contacts));
        let energy = monitor::energy(world);
        let supplied = posed.driven_work(impulses) + monitor::applied_work(world, &self.contacts, &twists);
        let time = number as f64 * step;
        let posed_at = time + world.lead();
        for (body, twist) in world.bodies.iter_mut().zip(twists) {
            if body.is_free() { body.advance(twist, step) } else { body.follow(posed_at, step) }
        }
        world.joints.iter_mut().for_each(|joint| joint.advance(&world.bodies, step));
        self.monitor.check_energy(world, number, energy, supplied);
        if let Some(refill) = &world.refill {
            record.refilled =
                refill.apply(&mut world.bodies, &mut Random::new(self.scene.spec.seed.0, number as u64));
        }

        self.find_contacts_at(time).map_err(|error| self.failure(error))?;
        self.monitor.check_state(&self.world, number, &self.contacts);
        record.measure_state(&self.world, self.present(), &self.contacts, time);
        self.records.push(record);
        Ok(Step { record, solution, start })
    }

    /// Steps to the end of the scene's duration, and returns the whole series.
    pub fn run(&mut self) -> Result<&[Record]> {
        while !self.is_finished() {
            self.step()?;
        }
        Ok(&self.records)
    }

    /// Finds the contacts anew, and carries the impulses over to them.
    pub(crate) fn find_contacts(&mut self) -> Result<()> {
        let of_last_step = std::mem::take(&mut self.earlier_contacts);
        let found = self.find_contacts_at(self.time());
        self.earlier_contacts = of_last_step;
        found
    }

    fn find_contacts_at(&mut self, time: f64) -> Result<()> {
        let world = &self.world;
        let fits = |body: &Body| {
            let sizes = [body.pose.translation, body.velocity, body.spin, body.spin_lead];
            sizes.iter().all(|size| size.length_squared() <= (1e6 * LARGEST).powi(2))
        };
        require(world.bodies.iter().all(fits), "bodies", "a position or speed overflows")?;
        self.detector.detect(&world.bodies, world.reach, &mut self.earlier_contacts)?;
        std::mem::swap(&mut self.contacts, &mut self.earlier_contacts);
        if world.level == Level::Velocity {
            self.contacts.retain(|contact| Meeting::new(world, contact).is_closed());
        }
        carry_impulses(&self.earlier_contacts, &mut self.contacts);
        if world.level == Level::Position && self.options().model.unwrap_or_default() == Model::Relaxed {
            let pairs = passing_pairs(world, &self.contacts);
            self.detector.leave_out(&world.bodies, pairs, &mut self.contacts);
        }

        let taken_back = |mut body: Body| {
            if body.is_free() {
                body.coast(-world.lead())
            } else {
                body.follow(time, world.reach.step)
            }
            body
        };
        self.behind = (world.scheme == Scheme::Trapezoidal)
            .then(|| world.bodies.iter().cloned().map(taken_back).collect());
        Ok(())
    }

    fn failure(&self, cause: impl ToString) -> Error {
        Error::new("", cause).from(format_args!("step {}", self.records.len() + 1))
    }
}
