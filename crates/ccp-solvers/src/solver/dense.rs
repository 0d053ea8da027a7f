//! The dense path: the velocities' Newton method on a small problem, without the driver and its allocations.
//!
//! It takes the steps that the driver would, and the same judge gives the verdict. If they do not converge,
//! the driver carries on from there and explains the outcome.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ccp_core::{Device, Evaluation, Form, Friction, Problem, SolutionParts, Work};

use super::solve::drive;
use super::{Capabilities, Solver};
use crate::driver::{Method, Task};
use crate::engine::velocities::{self, Allowance, Arena, Ending, Handover, Role};
use crate::error::SolveError;
use crate::options::Options;
use crate::support::{Cancel, Loan, Memory, Workspace};
use crate::{Solution, Status, auto};

/// With at most so many rows and steps, the path ends before a time limit of this much a row. So it reads no clock.
const MOST_ROWS: usize = 2000;
const MOST_STEPS: usize = 50;
const AMPLE_TIME: Duration = Duration::from_micros(50);
/// An estimate of this many tolerances is over the tolerance in every kind of residual. The largest entry of up to
/// 128 is a twelfth of their length.
const FAR_OFF: f64 = 16.0;

/// Whether the solve needs nothing that only the driver does.
fn needs_no_driver(problem: &Problem, options: &Options) -> bool {
    (problem.rows() <= MOST_ROWS && !options.history && options.tolerance > 0.0)
        && options.friction.is_none_or(|set| set == problem.cones().friction())
        && options.form.is_none_or(|form| form == Form::Primal)
        && options.normal_estimate.is_none()
        && options.device == Device::Cpu
        && options.time_limit.is_none_or(|limit| limit > AMPLE_TIME * problem.rows() as u32)
        && !options.cancel.as_ref().is_some_and(Cancel::is_cancelled)
        && options.validate(problem).is_ok()
        && matches!(problem.cones().friction(), Friction::Cone | Friction::None)
}

/// Keeps a solution's memory for the next one.
pub(crate) fn recycle(solution: Solution, workspace: Option<&Workspace>) {
    let (parts, mut arena) = (solution.into_parts(), Loan::<Arena>::new(workspace));
    (arena.solver, arena.impulses) = (parts.solver, parts.impulses);
    arena.velocities = parts.velocities.unwrap_or_default();
}

/// [`Solver::solve`] for a solver of this name that starts with the method in this role.
pub(crate) fn solve(
    (solver, name, role): (&dyn Solver, &str, Role),
    problem: &Problem,
    options: &Options,
) -> Result<Solution, SolveError> {
    let applies = auto::suits_dense_path(problem) && needs_no_driver(problem, options);
    let allowance = applies.then(|| (role.allowance)(problem, &Memory::new(options.memory_limit)));
    let Some(allowance) = allowance.flatten() else { return drive(solver, problem, options) };
    let (began, mut arena) = (Instant::now(), Loan::<Arena>::new(options.workspace.as_ref()));
    let (posed, mut work) = (problem.clone().with_model(options.model.unwrap_or(problem.model())), None);
    let (evaluation, iterations) = match converge(&mut arena, allowance, &posed, options, &mut work) {
        Ok(converged) => converged,
        Err(ending) => {
            let state = work.is_some().then_some(Handover { arena, allowance, ending, unreported: work });
            let spent = began.elapsed();
            let time_limit = options.time_limit.map(|limit| limit.saturating_sub(spent));
            let resumed = Resumed { solver, role, state: state.into() };
            let mut parts =
                drive(&resumed, problem, &Options { time_limit, ..options.clone() })?.into_parts();
            parts.seconds += spent.as_secs_f64();
            return Ok(Solution::from_parts(parts));
        }
    };
    let Arena { judge, solver, impulses, velocities, .. } = &mut *arena;
    name.clone_into(solver);
    Ok(Solution::from_parts(SolutionParts {
        status: Status::Converged,
        solver: std::mem::take(solver),
        residual_kind: options.residual,
        iterations,
        work: Some(work.unwrap_or_default()),
        evaluation,
        velocities: judge.body_velocities(&posed, impulses, std::mem::take(velocities)),
        impulses: std::mem::take(impulses),
        problem: posed,
        history: Vec::new(),
        certificate: None,
        adapter: None,
        notes: Vec::new(),
        seconds: began.elapsed().as_secs_f64(),
    }))
}

/// The judge's evaluation of impulses that meet the tolerance, and the steps that found them. Or else how
/// the method ended, if it did. `work` is that of the steps.
fn converge(
    Arena { newton, judge, impulses, .. }: &mut Arena,
    allowance: Allowance,
    problem: &Problem,
    options: &Options,
    work: &mut Option<Work>,
) -> Result<(Evaluation, usize), Option<Ending>> {
    impulses.clear();
    impulses.extend_from_slice(options.warm_start.as_deref().unwrap_or_default());
    impulses.resize(problem.rows(), 0.0);
    judge.prepare(problem, options.residual);
    // Without contacts, the set-up tells whether the start is worth the judge's time.
    let mut start = (problem.cones().contacts() > 0 || problem.rows() == 0)
        .then(|| judge.evaluate(problem, impulses, problem.model()));
    let is_done = |start: &Evaluation| start.meets(options.tolerance);
    // In a sequence, a start that needs no step still sets the method up, so that later steps find its memory.
    let is_wanted = !start.as_ref().is_some_and(is_done)
        || (options.workspace.is_some() && !newton.has_room_for(problem));
    let from = (&impulses[..], start.map(|start| start.residual()));
    let is_prepared = is_wanted && newton.prepare(allowance, problem, judge, from).is_ok();
    if start.is_none() && !(is_prepared && newton.best_residual() > FAR_OFF * options.tolerance) {
        start = Some(judge.evaluate(problem, impulses, problem.model()));
    }
    if let Some(start) = start.filter(is_done) {
        return Ok((start, 0));
    }
    while is_prepared && newton.steps() < options.max_iterations.unwrap_or(MOST_STEPS).min(MOST_STEPS) {
        let ending = newton.step(options.tolerance, allowance.patience_after(newton.steps_of_attempt()));
        *work = Some(work.unwrap_or_default() + newton.work());
        let mut is_stuck = ending == Some(Ending::Stuck);
        if ending == Some(Ending::Promising) {
            newton.impulses(impulses);
            let evaluation = judge.evaluate(problem, impulses, problem.model());
            if evaluation.meets(options.tolerance) {
                return Ok((evaluation, newton.steps()));
            }
            is_stuck = newton.go_on(allowance, problem, judge, (impulses, evaluation.residual()));
        }
        if is_stuck && !newton.start_over(allowance, problem, judge, impulses) {
            return Err(Some(Ending::Stuck));
        }
    }
    Err(None)
}

/// A solver that starts where the dense path ended, if that took any step.
struct Resumed<'a> {
    solver: &'a dyn Solver,
    role: Role,
    state: Mutex<Option<Handover>>,
}

impl Solver for Resumed<'_> {
    fn name(&self) -> String {
        self.solver.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.solver.capabilities()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner).take();
        state.map_or_else(|| self.solver.start(task), |state| Ok(velocities::resume(task, self.role, state)))
    }
}
