//! The time-stepping loop.

use std::fmt;

use ccp_core::{Model, Problem};
use ccp_solvers::{Cancel, Options, Solution, Solver};

use crate::body::Body;
use crate::collision::{Contact, Detector, carry_impulses};
use crate::contact_law::Meeting;
use crate::error::{Error, LARGEST, Result, require};
use crate::linkage::LinkImpulses;
use crate::math::Random;
use crate::monitor::Monitor;
use crate::pace::Pace;
use crate::passing::passing_pairs;
use crate::settings::Settings;
use crate::sites::Placement;
use crate::spec::Level;
use crate::tally::Tally;
use crate::world::World;
use crate::{Record, Scene, Warning};

/// What the series has for each named body that is not free.
const GAUGE_COLUMNS: [&str; 6] = ["fx", "fy", "fz", "tx", "ty", "tz"];

/// A scene in motion. The same scene, with its seed, always gives the same run.
pub struct Simulation {
    pub(crate) scene: Scene,
    /// The run began under the defaults of checkpoints before version 3.
    pub(crate) has_former_defaults: bool,
    pub(crate) settings: Settings,
    pub(crate) world: World,
    /// The bodies at the time reached, if the world's have another place or velocity.
    behind: Option<Vec<Body>>,
    /// Unless the steps are fixed.
    pub(crate) pace: Option<Pace>,
    pub(crate) detector: Detector,
    /// Those of the present configuration, with the impulses carried over from the last step.
    pub(crate) contacts: Vec<Contact>,
    /// The contacts of the solve that the last step shows, and where it was posed.
    pub(crate) earlier_contacts: Vec<Contact>,
    pub(crate) earlier_placement: Option<Placement>,
    /// The solve that the step under way will show.
    pub(crate) shown: Option<Shown>,
    pub(crate) link_impulses: LinkImpulses,
    pub(crate) monitor: Monitor,
    pub(crate) records: Vec<Record>,
    /// The forces and torques on the world's gauges, step after step.
    pub(crate) gauged: Vec<f64>,
}

pub(crate) struct Shown {
    pub(crate) solution: Solution,
    pub(crate) start: Vec<f64>,
    pub(crate) contacts: Vec<Contact>,
    pub(crate) placement: Placement,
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

    /// The solver's answer, which holds the problem too. Of a divided step, it is the worst that missed its
    /// tolerance, or else the one that moved the bodies last.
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
            pace: (world.accuracy > 0.0).then(|| Pace::new(&world)),
            has_former_defaults: false,
            shown: None,
            gauged: Vec::new(),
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
        self.settings.set_solver(solver);
    }

    /// The most threads that a solve may use; all cores by default.
    pub fn set_threads(&mut self, threads: usize) {
        self.settings.change(|options| options.threads = Some(threads));
    }

    /// The most bytes that a solve may take; see [`Options::memory_limit`](Options#structfield.memory_limit).
    pub fn set_memory_limit(&mut self, bytes: usize) {
        self.settings.change(|options| options.memory_limit = Some(bytes));
    }

    /// Once this flag is set, [`step`](Self::step) fails and leaves the state as it was.
    pub fn set_cancel(&mut self, cancel: Cancel) {
        self.settings.change(|options| options.cancel = Some(cancel.clone()));
    }

    /// Takes the duration of `scene`, if that is all it differs in; says whether it did.
    #[doc(hidden)]
    pub fn continue_as(&mut self, scene: &Scene) -> bool {
        let former = self.has_former_defaults.then(|| scene.with_former_defaults());
        let same = former.into_iter().chain([scene.clone()]).find(|scene| self.scene.is_same_run(scene));
        same.map(|scene| self.scene = scene).is_some()
    }

    /// What is being simulated.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The options of each solve, but for the warm start.
    #[doc(hidden)]
    pub fn options(&self) -> &Options {
        self.settings.options()
    }

    /// The name of the solver.
    #[doc(hidden)]
    pub fn solver(&self) -> String {
        self.settings.solver().name()
    }

    /// Whether the accuracy decides how well a step is solved, and no tolerance or budget.
    #[doc(hidden)]
    pub fn solves_to_accuracy(&self) -> bool {
        self.settings.follows_accuracy()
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

    /// The names of the series' further columns: the force and the torque on each named body that is not free.
    pub fn force_columns(&self) -> Vec<String> {
        let names = self.world.gauges.iter().map(|&body| self.world.bodies[body].name());
        let taken = |name: &str| {
            name == "container" || self.world.gauges.iter().any(|&own| self.world.bodies[own].name() == name)
        };
        let columns = names.flat_map(|name| {
            let mut stem = name.to_owned();
            while name == "container" && taken(&stem) {
                stem += "_body";
            }
            GAUGE_COLUMNS.map(|column| format!("{stem}_{column}"))
        });
        columns.collect()
    }

    /// The values of the [`force_columns`](Self::force_columns) in the row of this index: their means over that step.
    pub fn forces(&self, row: usize) -> &[f64] {
        let width = GAUGE_COLUMNS.len() * self.world.gauges.len();
        self.gauged.get(row.saturating_mul(width)..).and_then(|rest| rest.get(..width)).unwrap_or_default()
    }

    /// The problem of the step just taken, with its contacts' positions and bodies.
    pub fn problem_of(&self, step: &Step) -> Result<Problem> {
        let is_last = self.records.last().is_some_and(|last| last.time == step.record().time);
        let placement = self.earlier_placement.as_ref().filter(|_| is_last);
        let placement = placement.ok_or_else(|| Error::new("step", "is not the last one taken"))?;
        let sites = placement.sites(&self.world, &self.earlier_contacts);
        let problem = self.titled(step.solution().problem().clone(), self.records.len());
        problem.with_sites(sites).map_err(|error| self.failure(error))
    }

    /// The state of a simulation whose steps are divided.
    pub(crate) fn parts(&mut self) -> (&mut World, &mut Pace, &mut Vec<Contact>) {
        (&mut self.world, self.pace.as_mut().expect("steps are divided"), &mut self.contacts)
    }

    pub(crate) fn titled(&self, problem: Problem, step: usize) -> Problem {
        problem.with_title(format!("{} step {step}", self.scene.name()).trim_start())
    }

    /// Takes one step. If the solver misses its tolerance, its best iterate is applied.
    pub fn step(&mut self) -> Result<Step> {
        if self.pace.is_some() { self.divided_step() } else { self.fixed_step() }
    }

    /// Returns the bodies that have fallen out to the top, and counts them.
    pub(crate) fn refill(&mut self) -> usize {
        let (world, number) = (&mut self.world, self.records.len() as u64 + 1);
        let random = || Random::new(self.scene.spec.seed.0, number);
        world.refill.as_ref().map_or(0, |refill| refill.apply(&mut world.bodies, &mut random()))
    }

    /// Measures the state that a step has reached, and adds its row.
    pub(crate) fn finish_step(&mut self, tally: Tally, solution: Solution, start: Vec<f64>) -> Step {
        let ((mut record, forces), number) = (tally.finish(&self.world), self.records.len() + 1);
        let time = number as f64 * self.world.interval;
        self.gauged.extend(forces);
        self.present_at(time);
        self.monitor.check_state(&self.world, number, &self.contacts);
        record.measure_state(&self.world, self.present(), &self.contacts, time);
        self.records.push(record);
        Step { record, solution, start }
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
        let time = self.time();
        if let Some(horizon) = self.pace.as_ref().map(|pace| pace.horizon) {
            self.world.reach.step = horizon;
            self.world.bodies.iter_mut().for_each(|body| body.follow(time, horizon));
        }
        let found = self.detect();
        self.earlier_contacts = of_last_step;
        self.present_at(time);
        found
    }

    /// The same, and leaves the contacts so far as the earlier ones.
    pub(crate) fn detect(&mut self) -> Result<()> {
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
        Ok(())
    }

    fn present_at(&mut self, time: f64) {
        let (world, lead) = (&self.world, self.world.lead());
        if lead == 0.0 && self.pace.is_none() {
            return;
        }
        let bodies = self.behind.get_or_insert_default();
        bodies.clone_from(&world.bodies);
        for (index, body) in bodies.iter_mut().enumerate() {
            match &self.pace {
                Some(pace) => body.set_twist(pace.now[index]),
                None if body.is_free() => body.coast(-lead),
                None => body.follow(time, world.interval),
            }
        }
    }

    pub(crate) fn failure(&self, cause: impl ToString) -> Error {
        Error::new("", cause).from(format_args!("step {}", self.records.len() + 1))
    }
}
