//! What a running method implements, and the task that it is given.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use ccp_core::{Device, Evaluation, Form, Friction, Judge, Model, Problem, Residual, Work};

use crate::Status;
use crate::error::SolveError;
use crate::operator::Operator;
use crate::options::Options;
use crate::support::{Clock, Isa, Machine, Memory, Tally};
use crate::system::{Coupling, Scaling, System};

/// One running solve of a [`Solver`](crate::Solver).
pub trait Method {
    /// Runs one iteration.
    fn step(&mut self) -> Step;

    /// Writes the current impulses, in the problem's row order. It must not alter later steps.
    fn impulses(&mut self, out: &mut [f64]);

    /// The body velocities that go with those impulses, for a method that has its own. They are taken where M is
    /// singular, or so nearly singular that M⁻¹(k + Dγ) would magnify the error in γ.
    fn velocities(&mut self) -> Option<Vec<f64>> {
        None
    }

    /// The task's residual of the current impulses, if the method can compute it faster than the
    /// problem can. It decides when the driver checks, never whether the solve has converged.
    fn residual(&mut self) -> Option<f64> {
        None
    }

    /// The solve has stalled after this many iterations that cut the residual by under a tenth.
    fn patience(&self) -> usize {
        20_000
    }

    /// The iterations so far, for a method whose steps run several each.
    fn iterations(&self) -> Option<usize> {
        None
    }

    /// For such a method, passes the iterates inside the last step to `record`: their iteration,
    /// the time since that step began, and their impulses. Called off the clock, for a history.
    fn replay(&mut self, record: &mut dyn FnMut(usize, Duration, &[f64])) {
        let _ = record;
    }

    /// The work that such a method had done by one of the iterations that it replays, if it knows.
    fn work_at(&self, iteration: usize) -> Option<Work> {
        let _ = iteration;
        None
    }

    /// The stage that made the last step, for a staged method.
    fn stage(&self) -> &'static str {
        ""
    }

    /// For a method whose `impulses` are the best so far: replaces them by those of its running iteration.
    #[doc(hidden)]
    fn overwrite_with_running(&mut self, impulses: &mut [f64]) {
        let _ = impulses;
    }
}

/// The outcome of [`Method::step`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Step {
    /// There is a new iterate. The driver measures each of the first hundred, then every 2%.
    Iterated,
    /// There is a new iterate, and a cheap number roughly proportional to its residual, such as
    /// the length of the step. The driver then measures far less often.
    Estimated(f64),
    /// There is a new iterate, and the method has nothing more to try.
    Finished,
    /// The method has stopped, because what it would do next cannot end within the time limit.
    OutOfTime,
    /// This direction may prove that there is no solution. The driver checks it, and ends the solve.
    Infeasible(Vec<f64>),
    /// The method broke down; the solve returns this error.
    Failed(SolveError),
}

/// What a method is asked to solve, and when it is to stop.
#[derive(Debug)]
pub struct Task {
    pub(crate) problem: Problem,
    pub(crate) options: Options,
    pub(crate) start: Vec<f64>,
    pub(crate) start_evaluation: Evaluation,
    pub(crate) machine: Machine,
    /// Why the device failed, if it has. The driver then ends the solve with this.
    pub(crate) failure: Arc<OnceLock<SolveError>>,
    threads: usize,
    judge: Mutex<Judge>,
    notes: Lines,
    hindrances: Lines,
    /// The bits of the least residual that the method itself has measured.
    least_residual: AtomicU64,
}

/// Lines of text, each kept once.
#[derive(Debug, Default)]
struct Lines(Mutex<Vec<String>>);

impl Lines {
    fn lock(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, line: String) {
        let mut lines = self.lock();
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
}

/// A method that has no time for its first step.
struct NotStarted<'a>(&'a Task);

impl Method for NotStarted<'_> {
    fn step(&mut self) -> Step {
        Step::OutOfTime
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.copy_from_slice(self.0.start());
    }

    fn iterations(&self) -> Option<usize> {
        Some(0)
    }
}

impl Task {
    pub(crate) fn new(problem: Problem, mut options: Options, clock: Clock, threads: usize) -> Self {
        let start = options.warm_start.take().unwrap_or_else(|| vec![0.0; problem.rows()]);
        let mut judge = Judge::default();
        judge.prepare(&problem, options.residual);
        let start_evaluation = judge.evaluate(&problem, &start, problem.model());
        let (workspace, memory) = (options.workspace.clone(), Memory::new(options.memory_limit));
        let tally = Tally::new(threads);
        let machine = Machine { isa: Isa::best(), parallel: threads > 1, workspace, memory, clock, tally };
        let (notes, hindrances) = Default::default();
        Self {
            problem,
            options,
            start,
            start_evaluation,
            machine,
            failure: Arc::default(),
            threads,
            judge: judge.into(),
            notes,
            hindrances,
            least_residual: f64::INFINITY.to_bits().into(),
        }
    }

    /// The problem, with the friction set in place.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The friction law. It is relaxed wherever the set has no Coulomb term.
    pub fn model(&self) -> Model {
        let cones = self.problem.cones();
        let decoupled = cones.friction().has_fixed_bounds() || cones.friction() == Friction::None;
        if decoupled || cones.contacts() == 0 { Model::Relaxed } else { self.problem.model() }
    }

    /// The form that was asked for: one of the solver's [`Capabilities`](crate::Capabilities).
    pub fn form(&self) -> Option<Form> {
        self.options.form
    }

    /// The impulses to start from: the warm start, or zeros.
    pub fn start(&self) -> &[f64] {
        &self.start
    }

    /// The residual to reach.
    pub fn tolerance(&self) -> f64 {
        self.options.tolerance
    }

    /// Which residual that is.
    pub fn residual_kind(&self) -> Residual {
        self.options.residual
    }

    /// The iteration limit, which a method with several iterations to a step must keep itself.
    pub fn max_iterations(&self) -> Option<usize> {
        self.options.max_iterations
    }

    /// The time left, under a time limit.
    pub fn time_left(&self) -> Option<Duration> {
        self.machine.clock.left()
    }

    /// Whether time is up or the solve was cancelled. A long step should poll this and return.
    pub fn should_stop(&self) -> bool {
        self.machine.clock.is_over()
    }

    /// Whether the solve was cancelled, whatever the time.
    #[doc(hidden)]
    pub fn is_cancelled(&self) -> bool {
        self.machine.clock.is_cancelled()
    }

    /// Takes time that was not spent on solving off the clock, such as the start of another program.
    #[doc(hidden)]
    pub fn discount(&self, time: Duration) {
        self.machine.clock.discount(time);
    }

    /// The problem's N on the tuned kernels. Its products and factorizations count towards this solve.
    pub fn operator(&self) -> Operator {
        self.operator_of(&self.problem)
    }

    /// The same for a problem of the same size, such as the [scaled](Problem::scaled) one.
    pub fn operator_of(&self, problem: &Problem) -> Operator {
        // A factorization that the clock cut short would be an error to the method.
        let clock = Clock::start(None, None);
        Operator::on(problem, &Machine { clock, workspace: None, ..self.machine.clone() })
    }

    /// Counts work that the method did without the task's [`operator`](Self::operator).
    pub fn count(&self, work: Work) {
        self.machine.tally.add(work);
    }

    /// The threads that the method may use. If over 1, it runs in a rayon pool of that size.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Adds a line to [`Solution::notes`](crate::Solution::notes), once.
    pub fn note(&self, note: impl Into<String>) {
        self.notes.add(note.into());
    }

    /// The problem's own judge, prepared for the task's residual.
    pub(crate) fn judge(&self) -> MutexGuard<'_, Judge> {
        self.judge.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn notes(&self) -> Vec<String> {
        self.notes.lock().clone()
    }

    /// Adds a note that is shown only if the solve falls short.
    pub(crate) fn hinder(&self, cause: &str) {
        self.hindrances.add(cause.into());
    }

    pub(crate) fn hindrances(&self) -> Vec<String> {
        self.hindrances.lock().clone()
    }

    /// Tells the reports of progress a residual that the driver has not measured.
    pub(crate) fn show_residual(&self, residual: f64) {
        self.least_residual.store(residual.to_bits(), Ordering::Relaxed);
    }

    pub(crate) fn least_residual(&self) -> f64 {
        f64::from_bits(self.least_residual.load(Ordering::Relaxed))
    }

    pub(crate) fn is_on_gpu(&self) -> bool {
        self.options.device == Device::Gpu
    }

    /// The problem in scaled variables.
    pub(crate) fn system(&self, scaling: Scaling) -> Result<(System, Coupling), SolveError> {
        System::new(&self.problem, (self.model(), self.residual_kind()), scaling, &self.machine)
    }

    /// The same for a method that only multiplies by A, which it may do through solves with M's factor.
    pub(crate) fn system_for_products(&self, scaling: Scaling) -> Result<(System, Coupling), SolveError> {
        System::for_products(&self.problem, (self.model(), self.residual_kind()), scaling, &self.machine)
    }

    /// What a long factorization tells its progress to, and asks whether to stop.
    pub(crate) fn watch_factorization(&self) -> impl Fn(f64) -> bool {
        super::factoring::watch(
            &self.options,
            &self.machine.clock,
            self.least_residual().min(self.start_evaluation.residual()),
        )
    }

    /// A method that ends at once for lack of time, and says why.
    pub(crate) fn not_started(&self, why: &str) -> Box<dyn Method + '_> {
        self.note(why);
        Box::new(NotStarted(self))
    }

    /// Why the solve must end now, if it must.
    pub(crate) fn ending(&self) -> Option<Status> {
        self.should_stop().then(|| if self.is_cancelled() { Status::Interrupted } else { Status::TimeLimit })
    }

    /// Options for a solve inside this one: the same residual, threads, memory, time left and cancellation.
    pub(crate) fn inner_options(&self) -> Options {
        Options {
            time_limit: self.time_left(),
            threads: Some(self.threads),
            memory_limit: self.options.memory_limit,
            cancel: self.options.cancel.clone(),
            ..Options::default().residual(self.residual_kind()).tolerance(self.tolerance())
        }
    }
}
