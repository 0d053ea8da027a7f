//! Clarabel (Goulart and Chen), the interior-point reference.

mod program;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ccp_core::{Form, Work};
use clarabel::solver::{DefaultInfo, DefaultSettings, DefaultSolver, IPSolver, SolverStatus};

use program::Program;

use crate::linear::Plan;
use crate::system::{Scaling, check_room_for_b, check_room_for_n};
use crate::{Capabilities, Method, SolveError, Solver, Step, Task};

/// Our residual falls like this root of Clarabel's own measures: its 1e-8 is about our 1e-5.
const ROOT: f64 = 1.6;
/// Clarabel ends by itself, for lack of progress, before it gets here.
const TIGHTEST: f64 = 1e-16;
/// Nothing can stop Clarabel inside a factorization, so from this many rows on its cost is found first.
const LARGE: usize = 15_000;
const MOST_ITERATIONS: usize = 200;
/// A history re-runs Clarabel once for each point. All of that takes at most this long, or three
/// times the solve, so a slow solve gets fewer points.
const REPLAY_TIME: Duration = Duration::from_secs(3);

/// The Clarabel interior-point solver, on the primal form of a global problem or on the dual form.
///
/// Its own stopping test decides nothing: the result is judged like any other. It ignores a warm
/// start, and under Coulomb's model it runs inside the outer fixed point.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Clarabel {}

impl Solver for Clarabel {
    fn name(&self) -> String {
        "clarabel".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().relaxed_only().with_forms(&[Form::Dual, Form::Primal]).with_any_law()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        let problem = task.problem();
        check_room_for_b(problem, &task.machine)?;
        let wants_primal = task.form().map_or(problem.is_global(), |form| form == Form::Primal);
        let wants_primal = wants_primal && problem.unit_mass_columns().is_some();
        let mut in_time =
            wants_primal || check_room_for_n(problem, &task.machine, "clarabel's dual form needs")?;
        let is_limited = problem.rows() > LARGE || task.options.memory_limit.is_some();
        if in_time && (is_limited || problem.n().is_some() || problem.unsymmetric_columns().is_some()) {
            let (system, coupling) = task.system(Scaling::Isotropic)?;
            if !coupling.is_symmetric() {
                task.note("Clarabel solved with the symmetric part of N; the residual is that of N as given");
            }
            if is_limited {
                let form = Some(if wants_primal { Form::Primal } else { Form::Dual });
                let plan = Plan::new(&system.pattern, form, true, &task.machine)
                    .ok_or_else(|| Plan::refusal("clarabel"))?;
                in_time = task.time_left().is_none_or(|left| 1e-9 * plan.cost() <= left.as_secs_f64());
            }
        }
        if !in_time {
            return Ok(task.not_started(
                "Clarabel was not started: one of its iterations would outlast the time limit",
            ));
        }
        let primal = wants_primal.then(|| program::primal(problem)).flatten();
        let (is_primal, program) = (primal.is_some(), primal.unwrap_or_else(|| program::dual(problem)));
        Ok(Box::new(ConicSolve {
            task,
            program,
            is_primal,
            impulses: task.start().to_vec(),
            times: Vec::new(),
            iterations: 0,
        }))
    }
}

/// Its one step is a whole solve, since Clarabel shows no iterate until it stops.
struct ConicSolve<'a> {
    task: &'a Task,
    program: Program,
    is_primal: bool,
    impulses: Vec<f64>,
    /// When each iteration ended, from the start of the step.
    times: Vec<Duration>,
    iterations: usize,
}

struct Attempt {
    status: SolverStatus,
    impulses: Vec<f64>,
    iterations: usize,
    times: Vec<Instant>,
}

/// Clarabel factors once for its start and once in each iteration, and forms its residuals as often.
/// It does not show the products of its iterative refinement.
fn work_of(iterations: usize) -> Work {
    Work::new(iterations + 1, iterations + 1)
}

impl ConicSolve<'_> {
    fn attempt(&self, tolerance: f64, iterations: usize, on_clock: bool) -> Result<Attempt, SolveError> {
        let settings = DefaultSettings {
            verbose: false,
            max_iter: iterations as u32,
            max_threads: self.task.threads() as u32,
            tol_gap_abs: tolerance,
            tol_gap_rel: tolerance,
            // Feasibility falls along with the gap. A tighter bound on it has Clarabel give up early.
            tol_feas: tolerance.max(1e-8),
            // The program is scaled already, and presolve would drop rows that `recovery` counts on.
            presolve_enable: false,
            ..DefaultSettings::default()
        };
        let Program { p, c, a, b, cones, recovery } = &self.program;
        let mut solver = DefaultSolver::new(p, c, a, b, cones, settings)
            .map_err(|error| SolveError::Failed(format!("Clarabel refused the problem: {error}")))?;
        let (clock, times) = (self.task.machine.clock.clone(), Arc::new(Mutex::new(Vec::new())));
        let recorded = times.clone();
        solver.set_termination_callback(move |info: &DefaultInfo<f64>| {
            let mut times = recorded.lock().unwrap_or_else(PoisonError::into_inner);
            times.resize(info.iterations as usize + 1, Instant::now());
            if on_clock { clock.is_over() } else { clock.is_cancelled() }
        });
        solver.solve();
        let solution = &solver.solution;
        self.task.count(work_of(solution.iterations as usize));
        let (values, mut impulses) =
            (if self.is_primal { &solution.z } else { &solution.x }, vec![0.0; self.impulses.len()]);
        recovery.iter().for_each(|&(row, at, factor)| impulses[row] += factor * values[at]);
        let times = std::mem::take(&mut *times.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Attempt { status: solution.status, impulses, iterations: solution.iterations as usize, times })
    }

    /// Tightens Clarabel's tolerance if it stopped short of ours.
    fn solve(&self) -> Result<Attempt, SolveError> {
        let (task, most) = (self.task, self.task.max_iterations().unwrap_or(usize::MAX).min(MOST_ITERATIONS));
        let asked = (0.1 * task.tolerance().powf(ROOT)).clamp(TIGHTEST, 1e-4);
        let first = self.attempt(asked, most, true)?;
        let residual = |attempt: &Attempt| {
            task.problem().residual(&attempt.impulses, task.model(), task.residual_kind())
        };
        if first.status != SolverStatus::Solved || asked == TIGHTEST || residual(&first) <= task.tolerance() {
            return Ok(first);
        }
        let second = self.attempt(TIGHTEST, most, true)?;
        Ok(if residual(&second) <= residual(&first) { second } else { first })
    }
}

impl Method for ConicSolve<'_> {
    fn step(&mut self) -> Step {
        let began = Instant::now();
        let attempt = match self.solve() {
            Ok(attempt) => attempt,
            Err(error) => return Step::Failed(error),
        };
        self.times = attempt.times.iter().map(|time| time.duration_since(began)).collect();
        self.iterations = attempt.iterations.max(1);
        let is_ray = matches!(attempt.status, SolverStatus::PrimalInfeasible | SolverStatus::DualInfeasible);
        if is_ray && self.task.problem().certify_infeasible(&attempt.impulses, self.task.model()).is_some() {
            return Step::Infeasible(attempt.impulses);
        }
        self.impulses = attempt.impulses;
        Step::Finished
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.copy_from_slice(&self.impulses);
    }

    fn iterations(&self) -> Option<usize> {
        Some(self.iterations)
    }

    fn work_at(&self, iteration: usize) -> Option<Work> {
        Some(work_of(iteration))
    }

    fn replay(&mut self, record: &mut dyn FnMut(usize, Duration, &[f64])) {
        let times = &self.times[..self.times.len().min(self.iterations)];
        let budget = REPLAY_TIME.max(3 * times.last().copied().unwrap_or_default());
        let stride = times.iter().sum::<Duration>().div_duration_f64(budget).ceil().max(1.0) as usize;
        for (iteration, &time) in times.iter().enumerate().skip(1).step_by(stride) {
            match self.attempt(TIGHTEST, iteration, false) {
                Ok(attempt) if attempt.iterations == iteration => record(iteration, time, &attempt.impulses),
                _ => break,
            }
        }
    }
}
