//! The main loop, and the only place that declares convergence.

use std::time::Duration;

use ccp_core::{Certificate, Evaluation, Work};

use super::history::{Answer, History};
use super::progress::ProgressTracker;
use super::schedule::CheckSchedule;
use super::task::{Method, Step, Task};
use super::wander::Earlier;
use crate::error::SolveError;
use crate::options::{Progress, REPORT_EVERY};
use crate::{Record, Status};

/// What the residual must fall to, within a method's patience, to count as progress.
const PROGRESS: f64 = 0.9;
/// Iterations beside which one more product is nothing.
const LONG_SOLVE: usize = 100;
/// Idle iterations before the problem itself is first asked for the rounding.
const FIRST_DOUBT: usize = 2;
/// A residual within this factor of its rounding error has no digit left to gain.
const NEAR_ROUNDING: f64 = 2.0;
/// A larger residual that is all rounding comes from impulses that have run away.
const LARGEST_ROUNDING: f64 = 0.5;

/// Whether a residual is as small as rounding allows for its impulses.
pub(crate) fn is_at_rounding(residual: f64, rounding: f64) -> bool {
    residual <= NEAR_ROUNDING * rounding && residual < LARGEST_ROUNDING
}

/// An iterate, with its evaluation once the problem itself has judged it.
struct Candidate {
    impulses: Vec<f64>,
    velocities: Option<Vec<f64>>,
    residual: f64,
    judged: Option<Evaluation>,
}

pub(crate) struct Outcome {
    pub(crate) status: Status,
    pub(crate) iterations: usize,
    pub(crate) work: Option<Work>,
    pub(crate) impulses: Vec<f64>,
    /// The method's own body velocities, where the verdict is on them.
    pub(crate) velocities: Option<Vec<f64>>,
    /// The method's last iterate, which need not be its best.
    pub(crate) last: Vec<f64>,
    /// Earlier iterates that are about as good as the best, with their residuals.
    pub(crate) alike: Vec<(f64, Vec<f64>)>,
    pub(crate) evaluation: Evaluation,
    pub(crate) history: Vec<Record>,
    pub(crate) certificate: Option<Certificate>,
}

pub(crate) struct Run<'a> {
    task: &'a Task,
    iterations: usize,
    start: Evaluation,
    current: Vec<f64>,
    /// The best iterate so far, unless that is the start.
    best: Option<Candidate>,
    /// The same among the history's records, kept apart so that they cannot steer the solve.
    best_recorded: Option<Candidate>,
    earlier: Earlier,
    schedule: CheckSchedule,
    progress: ProgressTracker,
    history: Option<History<'a>>,
    certificate: Option<Certificate>,
    /// The idle iterations after which the problem itself next judges an iterate.
    next_doubt: usize,
    next_report: Duration,
}

fn judge(task: &Task, (velocities, impulses): Answer) -> Evaluation {
    task.judge().evaluate_pair(&task.problem, velocities, impulses, task.problem.model())
}

fn keep_better(
    best: &mut Option<Candidate>,
    (velocities, impulses): Answer,
    residual: f64,
    judged: Option<Evaluation>,
) {
    if residual < best.as_ref().map_or(f64::INFINITY, |best| best.residual) {
        let mut kept = best.take().map_or_else(Vec::new, |old| old.impulses);
        impulses.clone_into(&mut kept);
        *best =
            Some(Candidate { impulses: kept, velocities: velocities.map(<[f64]>::to_vec), residual, judged });
    }
}

/// The method's own body velocities, if the judge wants them and they fit.
fn own_velocities(task: &Task, method: &mut dyn Method) -> Option<Vec<f64>> {
    let dofs = task.problem.k().filter(|_| task.judge().judges_pairs())?.len();
    method.velocities().filter(|velocities| velocities.len() == dofs)
}

impl<'a> Run<'a> {
    pub(crate) fn new(task: &'a Task) -> Self {
        let start = task.start_evaluation;
        let history = task.options.history.then(|| {
            task.machine.clock.paused(|time| {
                let mut history = History::new(task);
                history.observe((0, time, ""), (None, &task.start), Some(Work::default()), true);
                history
            })
        });
        Self {
            task,
            iterations: 0,
            start,
            current: Vec::new(),
            best: None,
            best_recorded: None,
            earlier: Earlier::default(),
            schedule: CheckSchedule::new(task.tolerance(), start.residual()),
            progress: ProgressTracker::new(PROGRESS, start.residual()),
            history,
            certificate: None,
            next_doubt: FIRST_DOUBT,
            next_report: REPORT_EVERY,
        }
    }

    /// Why no step is needed or allowed, if so.
    pub(crate) fn ending_at_start(&self) -> Option<Status> {
        self.start.meets(self.task.tolerance()).then_some(Status::Converged).or_else(|| self.limit())
    }

    fn limit(&self) -> Option<Status> {
        let spent = self.task.max_iterations().is_some_and(|most| self.iterations >= most);
        self.task.ending().or(spent.then_some(Status::IterationLimit))
    }

    pub(crate) fn iterate(&mut self, method: &mut dyn Method) -> Result<Status, SolveError> {
        self.current.clone_from(&self.task.start);
        loop {
            let began = self.history.is_some().then(|| self.task.machine.clock.elapsed());
            let step = method.step();
            self.iterations = method.iterations().unwrap_or(self.iterations + 1);
            let (estimate, forced) = match step {
                Step::Iterated => (None, None),
                Step::Estimated(estimate) => (Some(estimate), None),
                Step::OutOfTime => (None, Some(Status::TimeLimit)),
                Step::Finished => (None, Some(Status::Stalled)),
                Step::Infeasible(direction) => {
                    (None, Some(self.certify(&direction).unwrap_or(Status::Stalled)))
                }
                Step::Failed(error) => return Err(error),
            };
            let mut ending =
                forced.filter(|&status| status == Status::Infeasible).or(self.limit()).or(forced);
            if ending.is_some() || self.schedule.is_due(self.iterations, estimate) {
                ending = self.measure(method, estimate, ending);
            }
            if let Some(began) = began {
                self.record(method, began, ending.is_some());
            }
            if let Some(error) = self.task.failure.get() {
                return Err(error.clone());
            }
            match ending {
                // Impulses that grow without bound may themselves be the certificate.
                Some(Status::Stalled) => {
                    return Ok(self.certify(&self.current.clone()).unwrap_or(Status::Stalled));
                }
                Some(status) => return Ok(status),
                None => self.report(),
            }
        }
    }

    fn measure(
        &mut self,
        method: &mut dyn Method,
        estimate: Option<f64>,
        ending: Option<Status>,
    ) -> Option<Status> {
        let (task, patience) = (self.task, method.patience());
        // After a long solve, a method that keeps its own best iterate gets to compare its last one.
        let hint = (ending.is_none() || self.iterations > LONG_SOLVE)
            .then(|| task.machine.tally.uncounted(|| method.residual()))
            .flatten()
            // A method knows only the residual of its impulses.
            .filter(|_| ending.is_none() && !task.judge().judges_pairs());
        method.impulses(&mut self.current);
        let velocities = own_velocities(task, method);
        let answer = (velocities.as_deref(), &self.current[..]);
        // Only the problem knows the rounding, so it is asked now and then once progress stops.
        let is_doubted = self.progress.idle() >= self.next_doubt && patience < usize::MAX;
        if is_doubted {
            self.next_doubt *= 2;
        }
        let trusted = hint.filter(|&hint| hint > task.tolerance() && hint.is_finite() && !is_doubted);
        let judged = trusted.is_none().then(|| judge(task, answer));
        let residual = judged.map_or(trusted.unwrap_or(f64::NAN), |judged| judged.residual());
        keep_better(&mut self.best, answer, residual, judged);
        // Impulses alone do not show the velocities where those are judged too.
        if ending.is_none() && residual > task.tolerance() && !task.judge().judges_pairs() {
            task.machine.tally.uncounted(|| self.earlier.offer(self.iterations, method, &self.current));
        }
        self.schedule.measured(self.iterations, estimate, residual, patience);
        self.progress.record(self.iterations, residual);
        if self.progress.idle() == 0 {
            self.next_doubt = FIRST_DOUBT;
        }
        let is_out_of_reach = |judged: Evaluation| {
            judged.rounding() > task.tolerance() && is_at_rounding(residual, judged.rounding())
        };
        let has_stalled =
            self.progress.idle() >= patience || (is_doubted && judged.is_some_and(is_out_of_reach));

        if judged.is_some_and(|judged| judged.meets(task.tolerance())) {
            Some(Status::Converged)
        } else if !residual.is_finite() && ending != Some(Status::Infeasible) {
            Some(task.ending().unwrap_or(Status::Diverged))
        } else {
            ending.or((has_stalled && task.tolerance() > 0.0).then_some(Status::Stalled))
        }
    }

    fn certify(&mut self, direction: &[f64]) -> Option<Status> {
        let problem = &self.task.problem;
        let fits = direction.len() == problem.rows();
        self.certificate = fits.then(|| problem.certify_infeasible(direction, problem.model())).flatten();
        self.certificate.as_ref().map(|_| Status::Infeasible)
    }

    fn record(&mut self, method: &mut dyn Method, began: Duration, last: bool) {
        let Some(history) = self.history.as_mut().filter(|history| last || history.wants(self.iterations))
        else {
            return;
        };
        let machine = &self.task.machine;
        let (work, first_replayed) = (machine.tally.work(), history.records.len());
        let record = |time: Duration| {
            let stage = method.stage();
            let mut observe = |iteration, time, answer: Answer, work, forced| {
                if let Some(judged) = history.observe((iteration, time, stage), answer, work, forced) {
                    keep_better(&mut self.best_recorded, answer, judged.residual(), Some(judged));
                }
            };
            let rows = self.current.len();
            method.replay(&mut |iteration, since, impulses| {
                if iteration < self.iterations && impulses.len() == rows {
                    observe(iteration, (began + since).min(time), (None, impulses), None, false);
                }
            });
            method.impulses(&mut self.current);
            let velocities = own_velocities(self.task, method);
            observe(self.iterations, time, (velocities.as_deref(), &self.current), Some(work), last);
            for record in history.records[first_replayed..].iter_mut().filter(|record| record.work.is_none())
            {
                record.work = method.work_at(record.iteration);
            }
        };
        machine.tally.uncounted(|| machine.clock.paused(record));
    }

    fn report(&mut self) {
        let Some(observer) = &self.task.options.observer else { return };
        if self.task.machine.clock.elapsed() >= self.next_report {
            self.task.machine.clock.paused(|time| {
                let residual = self.best.as_ref().map_or(self.start.residual(), |best| best.residual);
                let residual = residual.min(self.task.least_residual());
                observer.0(Progress {
                    iterations: self.iterations,
                    seconds: time.as_secs_f64(),
                    residual,
                    factored: None,
                });
                self.next_report = time + REPORT_EVERY;
            });
        }
    }

    /// Picks the impulses to return. The status is `Converged` exactly when they meet the tolerance.
    pub(crate) fn finish(self, ending: Status) -> Outcome {
        let task = self.task;
        let recorded = self.best_recorded.filter(|_| ending != Status::Converged);
        let mut winner = (None, self.start);
        for candidate in [self.best, recorded].into_iter().flatten() {
            let evaluation = candidate
                .judged
                .unwrap_or_else(|| judge(task, (candidate.velocities.as_deref(), &candidate.impulses)));
            let finite = evaluation.residual().is_finite() && evaluation.objective().is_finite();
            let converged = evaluation.meets(task.tolerance());
            if converged || (finite && evaluation.residual() <= winner.1.residual().min(f64::INFINITY)) {
                winner = (Some((candidate.velocities, candidate.impulses)), evaluation);
            }
        }
        let ((velocities, impulses), evaluation) =
            (winner.0.unwrap_or_else(|| (None, task.start.clone())), winner.1);
        let status = match ending {
            _ if evaluation.meets(task.tolerance()) => Status::Converged,
            Status::Converged => Status::Stalled,
            other => other,
        };
        let certificate = self.certificate.filter(|_| status == Status::Infeasible);
        let alike = match status {
            Status::Stalled | Status::IterationLimit | Status::TimeLimit => {
                self.earlier.alike(evaluation.residual(), |impulses| judge(task, (None, impulses)).residual())
            }
            _ => Vec::new(),
        };
        let mut history = self.history.map_or_else(Vec::new, |history| history.records);
        // No method iterates for free, so one that shows no work does not count it.
        let work =
            Some(task.machine.tally.work()).filter(|&work| work != Work::default() || self.iterations == 0);
        if work.is_none() {
            history.iter_mut().for_each(|record| record.work = None);
        }
        Outcome {
            status,
            iterations: self.iterations,
            work,
            impulses,
            velocities,
            last: self.current,
            alike,
            evaluation,
            history,
            certificate,
        }
    }
}
