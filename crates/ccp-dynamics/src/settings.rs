//! How well each problem is solved, and by what.

use ccp_core::Problem;
use ccp_solvers::{
    Apgs, Options, Registry, Session, Solution, SolveError, SolveSpec, Solver, SpecError, Status,
};

use crate::error::{Error, Result, non_negative, positive, require};
use crate::json::Whole;
use crate::limits::MOST_STEPS;
use crate::spec::SceneSpec;

/// Without a tolerance, a solve aims at this times the square of the accuracy, but at no less than the second.
const AIM: f64 = 0.01;
const LEAST_AIM: f64 = 1e-11;
/// It stops short of that aim after this many iterations, and gets the second number more if it is not yet enough.
const FIRST_ITERATIONS: usize = 200;
const FURTHER_ITERATIONS: usize = 2000;
/// The further iterations aim at this share of what is enough.
const FURTHER_AIM: f64 = 0.3;
/// A pile gets this many sweeps at an accuracy of 1, and more by its inverse root.
const PILE_SWEEPS: f64 = 2.0;
/// Its forces are off by about its residual. Above this many times the accuracy, it gets the second number of times
/// as many sweeps again.
const FOR_FORCES: f64 = 10.0;
const FURTHER_SWEEPS: usize = 8;
/// Data within this factor of its rounding is only rounding.
const ONLY_ROUNDING: f64 = 1e3;

/// What a step asks of one solve.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Need {
    /// The error of a constraint's velocity that rounding alone makes, and the one that the accuracy allows.
    pub(crate) rounding: f64,
    pub(crate) allowed: f64,
    /// It is a pile whose problem costs too much to factorize.
    pub(crate) is_dense: bool,
}

pub(crate) struct Answer {
    pub(crate) solution: Solution,
    pub(crate) iterations: usize,
    /// It meets the user's tolerance, or else the accuracy.
    pub(crate) is_converged: bool,
}

pub(crate) struct Settings {
    session: Session,
    /// The first to try on a pile, unless the user has chosen how to solve.
    sweeps: Option<Session>,
    /// The accuracy, if that decides how well a step is solved.
    accuracy: Option<f64>,
    pub(crate) warm_start: bool,
}

impl Settings {
    pub(crate) fn new(scene: &SceneSpec) -> Result<Self> {
        let steps = positive("duration", scene.duration)? / scene.step;
        require(
            steps <= MOST_STEPS as f64,
            "duration",
            format_args!("takes {steps:.1e} steps; the most is {MOST_STEPS:e}"),
        )?;
        let mut spec = SolveSpec::default();
        (spec.solver, spec.model, spec.form) =
            (scene.solver.clone(), Some(scene.model().into()), scene.form.clone());
        (spec.friction, spec.residual) = (scene.friction.clone(), scene.residual.clone());
        spec.device = scene.device.clone();
        spec.tol = scene.tol.map(|tol| non_negative("tol", tol)).transpose()?;
        spec.time_limit = scene.time_limit.map(|seconds| positive("time_limit", seconds)).transpose()?;
        spec.max_iter = scene.max_iter.map(Whole::size);
        let is_limited = spec.max_iter.is_some() || spec.time_limit.is_some();
        let cause = "0 means a fixed budget, which needs max_iter or time_limit";
        require(spec.tol != Some(0.0) || is_limited, "tol", cause)?;
        let accuracy = Some(scene.accuracy()).filter(|&own| own > 0.0 && spec.tol.is_none() && !is_limited);
        spec.tol = spec.tol.or(accuracy.map(|accuracy| (AIM * accuracy * accuracy).max(LEAST_AIM)));

        let in_its_field = |error: SpecError| Error::new(error.field(), error);
        let options = spec.options().map_err(in_its_field)?;
        let solver = spec.solver_for_steps(&Registry::default(), if scene.planar { 2 } else { 3 });
        let may_sweep = accuracy.is_some() && spec.solver.is_none() && spec.form.is_none();
        Ok(Self {
            sweeps: may_sweep.then(|| Session::new(Box::new(Apgs::default()), options.clone())),
            session: Session::new(solver.map_err(in_its_field)?, options),
            accuracy,
            warm_start: scene.warm_start.unwrap_or(true),
        })
    }

    pub(crate) fn options(&self) -> &Options {
        self.session.options()
    }

    pub(crate) fn solver(&self) -> &dyn Solver {
        self.session.solver()
    }

    pub(crate) fn follows_accuracy(&self) -> bool {
        self.accuracy.is_some()
    }

    pub(crate) fn set_solver(&mut self, solver: Box<dyn Solver>) {
        (self.session, self.sweeps) = (Session::new(solver, self.options().clone()), None);
    }

    pub(crate) fn change(&mut self, change: impl Fn(&mut Options)) {
        self.sweeps.iter_mut().chain([&mut self.session]).for_each(|session| change(session.options_mut()));
    }

    pub(crate) fn solve(
        &mut self,
        problem: &Problem,
        start: &[f64],
        need: Need,
    ) -> std::result::Result<Answer, SolveError> {
        let Options { mut tolerance, max_iterations, residual: kind, .. } = *self.options();
        // The residual of an error of 1 m/s in every constraint.
        let unit = || (problem.cones().constraints().count() as f64).sqrt() / problem.residual_scales(kind).1;
        if tolerance > 0.0 && may_be_rounding(problem, ONLY_ROUNDING * need.rounding) {
            let of_rounding = need.rounding * unit();
            tolerance =
                if of_rounding * ONLY_ROUNDING >= 1.0 { tolerance.max(of_rounding) } else { tolerance };
        }
        let Some(accuracy) = self.accuracy else {
            let solution = solve_within(&mut self.session, problem, start, tolerance, max_iterations)?;
            let is_converged = solution.is_converged()
                || solution.status() == Status::Stalled && solution.residual() <= need.rounding * unit();
            return Ok(Answer { iterations: solution.iterations(), is_converged, solution });
        };
        let mut iterations = 0;
        let mut solve = |session: &mut Session, start: &[f64], tolerance: f64, most: usize| {
            solve_within(session, problem, start, tolerance, Some(most))
                .inspect(|own| iterations += own.iterations())
        };
        let goes_on = |solution: &Solution, aim: f64| {
            solution.status() != Status::Interrupted
                && (solution.residual() > aim || solution.residual().is_nan())
        };
        let mut solution = match self.sweeps.as_mut().filter(|_| need.is_dense) {
            Some(sweeps) => {
                let (most, aim) = ((PILE_SWEEPS / accuracy.sqrt()) as usize, tolerance.max(accuracy));
                let (first, for_forces) = (solve(sweeps, start, aim, most)?, aim * FOR_FORCES);
                match goes_on(&first, for_forces) {
                    true => solve(sweeps, first.impulses(), for_forces, FURTHER_SWEEPS * most)?,
                    false => first,
                }
            }
            None => solve(&mut self.session, start, tolerance, FIRST_ITERATIONS)?,
        };
        let mut enough = tolerance.max(accuracy);
        if goes_on(&solution, enough) {
            enough = enough.max(need.allowed.max(need.rounding) * unit());
        }
        if goes_on(&solution, enough) {
            solution =
                solve(&mut self.session, solution.impulses(), FURTHER_AIM * enough, FURTHER_ITERATIONS)?;
        }
        Ok(Answer { is_converged: solution.residual() <= enough, iterations, solution })
    }
}

/// Whether some constraint is closed, and none is pressed, by more than this speed.
fn may_be_rounding(problem: &Problem, speed: f64) -> bool {
    let free = || problem.cones().constraints().map(|(_, rows)| problem.r()[rows.start]);
    free().all(|own| own >= -speed) && free().any(|own| own <= speed)
}

/// The stepper carries the impulses itself: a contact's axes turn, and a checkpoint must hold them.
fn solve_within(
    session: &mut Session,
    problem: &Problem,
    start: &[f64],
    tolerance: f64,
    most: Option<usize>,
) -> std::result::Result<Solution, SolveError> {
    let options = session.options_mut();
    let own = (options.tolerance, options.max_iterations);
    (options.tolerance, options.max_iterations) = (tolerance, most);
    session.start_from(start);
    let solution = session.solve(problem, None).cloned();
    let options = session.options_mut();
    (options.tolerance, options.max_iterations) = own;
    solution
}
