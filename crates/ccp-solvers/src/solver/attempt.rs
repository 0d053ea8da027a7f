//! One run of a method on a posed problem, and what is made of its outcome.

use std::time::Duration;

use ccp_core::{Certificate, Model, Problem, Residual};

use crate::certificate::{self, Effort};
use crate::driver::{Method, Outcome, Run, Task, is_at_rounding, pool};
use crate::error::SolveError;
use crate::options::Options;
use crate::support::{Clock, Machine, Workspace};
use crate::{Solution, Status, auto};

/// A stall below this residual is common, and rarely a conflict, so the search for one is short.
const FAR_OFF: f64 = 1e-5;
/// The iterations, and those times the rows, from which a solve that ends at a limit can afford a
/// short search.
const LONG_SOLVE: (usize, usize) = (2000, 10_000_000);
/// The share of such a solve's time that a look at its relaxed problem may add.
const OVERRUN: f64 = 0.05;
/// After a stall it may take as long as the solve did, or this long.
const LEAST_LOOK: Duration = Duration::from_secs(2);

/// Something that makes a method.
pub(super) trait Starter: Sync {
    fn method<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError>;
}

/// The default solver's stages.
pub(super) struct Staged;

impl Starter for Staged {
    fn method<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        auto::start_after_opening(task)
    }
}

pub(super) fn run(
    starter: &impl Starter,
    problem: Problem,
    options: &Options,
    clock: Clock,
) -> Result<(Task, Outcome), SolveError> {
    options.workspace.iter().for_each(Workspace::begin_solve);
    let pool = pool::for_rows(problem.rows(), options.threads);
    let threads = pool.as_ref().map_or(1, |pool| pool.current_num_threads());
    let task = Task::new(problem, options.clone(), clock, threads);
    let drive = || {
        let mut run = Run::new(&task);
        let ending = match run.ending_at_start() {
            Some(ending) => ending,
            None => run.iterate(&mut *starter.method(&task)?)?,
        };
        Ok::<_, SolveError>(run.finish(ending))
    };
    let outcome = pool.map_or_else(drive, |pool| pool.install(drive))?;
    Ok((task, outcome))
}

/// A convex solve that is one step of another, and so gives no advice.
pub(super) fn solve_inner(
    starter: &impl Starter,
    problem: Problem,
    options: &Options,
) -> Result<Solution, SolveError> {
    let (task, mut outcome) =
        run(starter, problem, options, Clock::start(options.time_limit, options.cancel.clone()))?;
    if outcome.status == Status::Stalled && outcome.evaluation.residual() > FAR_OFF {
        outcome.certificate = find_conflict(&task, &outcome);
        outcome.status = if outcome.certificate.is_some() { Status::Infeasible } else { Status::Stalled };
    }
    Ok(solution(String::new(), task, outcome, 0.0))
}

fn is_long(task: &Task, outcome: &Outcome) -> bool {
    outcome.iterations >= LONG_SOLVE.0
        && outcome.iterations.saturating_mul(task.problem().rows()) >= LONG_SOLVE.1
}

/// After a solve under Coulomb's model, a certificate that the relaxed problem has no solution. Coulomb's
/// iterates do not point to one, so this solves the relaxed problem.
pub(super) fn find_relaxed_conflict(task: &Task, outcome: &Outcome) -> Option<Certificate> {
    let (spent, problem) = (task.machine.clock.elapsed(), task.problem());
    let time = match outcome.status {
        Status::Infeasible => return None,
        Status::Stalled | Status::Diverged if outcome.evaluation.residual() > FAR_OFF => {
            spent.max(LEAST_LOOK).min(task.time_left().unwrap_or(Duration::MAX)).max(spent.mul_f64(OVERRUN))
        }
        _ => is_long(task, outcome).then(|| spent.mul_f64(OVERRUN))?,
    };
    let options = task.inner_options().time_limit(time).residual(Residual::Scaled).tolerance(0.1 * FAR_OFF);
    let relaxed = certificate::is_conceivable(problem, Model::Relaxed)
        .then(|| problem.clone().with_model(Model::Relaxed))?;
    solve_inner(&Staged, relaxed, &options).ok()?.certificate().cloned()
}

/// Searches for a certificate of infeasibility, as hard as the ending warrants.
pub(super) fn find_conflict(task: &Task, outcome: &Outcome) -> Option<Certificate> {
    let (problem, model, residual) = (task.problem(), task.model(), outcome.evaluation.residual());
    let effort = match outcome.status {
        Status::Infeasible => return None,
        _ if is_at_rounding(residual, outcome.evaluation.rounding()) && residual < FAR_OFF => return None,
        Status::Stalled | Status::Diverged if residual > FAR_OFF => Effort::Thorough,
        Status::Stalled | Status::Diverged => Effort::Brief,
        _ if is_long(task, outcome) => Effort::Brief,
        _ => return None,
    };
    // A brief search takes milliseconds, which a time limit may be overrun by.
    let clock = if effort == Effort::Brief { Machine::default().clock } else { task.machine.clock.clone() };
    let (machine, last) = (Machine { clock, ..task.machine.clone() }, &outcome.last);
    // Impulses that run away along a certificate are not the best iterate, but they point to it.
    let has_run_on =
        last.len() == problem.rows() && *last != outcome.impulses && last.iter().all(|x| x.is_finite());
    let runaway = has_run_on.then(|| certificate::search(problem, model, last, Effort::Brief, &machine));
    runaway.flatten().or_else(|| certificate::search(problem, model, &outcome.impulses, effort, &machine))
}

pub(super) fn solution(solver: String, task: Task, outcome: Outcome, seconds: f64) -> Solution {
    let Outcome { status, iterations, work, impulses, velocities, evaluation, history, certificate, .. } =
        outcome;
    let (residual_kind, began) = (task.residual_kind(), task.machine.clock.elapsed());
    let velocities =
        velocities.or_else(|| task.judge().body_velocities(&task.problem, &impulses, Vec::new()));
    Solution::from_parts(ccp_core::SolutionParts {
        status,
        solver,
        residual_kind,
        iterations,
        work,
        evaluation,
        velocities,
        impulses,
        history,
        certificate,
        seconds: seconds + (task.machine.clock.elapsed() - began).as_secs_f64(),
        notes: task.notes(),
        adapter: None,
        problem: task.problem,
    })
}
