//! The checks of one case, and a run over many.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use ccp_core::{Friction, Model, Problem};
use ccp_solvers::{Cancel, Options, SolveError, Solver};

use crate::case::dot;
use crate::explain::{self, Fault};
use crate::shrink::shrink;
use crate::{Case, Failure, Family, Property, Tally, Verification};

/// Velocities are compared on the scale of at least this share of the free motion's energy.
const LEAST_ENERGY: f64 = 0.01;
/// The velocities may be off by this many times the root of the tolerance. The objective's error is of the
/// order of the residual, and theirs is the root of that.
const VELOCITY_SLACK: f64 = 10.0;
/// The reference solver's answer counts as the solution from this residual down.
const REFERENCE_TOLERANCE: f64 = 1e-9;
/// The sets to try, in turn, on a solver that was given none.
const SETS: [Friction; 5] =
    [Friction::Cone, Friction::Polygon(8), Friction::Pyramid, Friction::Box, Friction::None];

/// How to test a solver. Start from the default, and set what differs.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Verify {
    /// How many cases, dealt out among the families and the models: 60.
    pub cases: usize,
    /// The seed of each family's first case; the next ones count up from it.
    pub seed: u64,
    /// [`Family::USUAL`] by default.
    pub families: Vec<Family>,
    /// Both by default.
    pub models: Vec<Model>,
    /// The contacts' set. By default the cone, or else one that the solver takes.
    pub friction: Option<Friction>,
    /// Whether the solver gets N and r, in place of M, D, k and b.
    pub local: bool,
    /// The scaled residual that it must reach: 1e-6.
    pub tolerance: f64,
    /// The most time for one solve: 10 s.
    pub time_limit: Duration,
    /// Ends a run, which keeps what it has found.
    pub cancel: Cancel,
}

impl Default for Verify {
    fn default() -> Self {
        Self {
            cases: 60,
            seed: 0,
            families: Family::USUAL.to_vec(),
            models: Model::ALL.to_vec(),
            friction: None,
            local: false,
            tolerance: 1e-6,
            time_limit: Duration::from_secs(10),
            cancel: Cancel::default(),
        }
    }
}

/// How a solver did on one statement of a case.
enum Verdict {
    Solved,
    Unsupported(String),
    Failed(Fault),
}

/// One solver under test.
struct Trial<'a> {
    verify: &'a Verify,
    solver: &'a dyn Solver,
    friction: Friction,
    options: Options,
}

impl Verify {
    fn trial<'a>(&'a self, solver: &'a dyn Solver) -> Result<Trial<'a>, SolveError> {
        let rules = [
            (self.tolerance > 0.0 && self.tolerance < 1.0, "the tolerance must lie between 0 and 1"),
            (!self.time_limit.is_zero(), "the time limit must be above 0"),
            (!self.families.is_empty() && !self.models.is_empty(), "there must be a family and a model"),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(holds, _)| !holds) {
            return Err(SolveError::Invalid(rule.into()));
        }
        let taken = SETS.into_iter().find(|&set| solver.capabilities().takes(set));
        let options = Options::default().tolerance(self.tolerance).time_limit(self.time_limit).threads(1);
        let (friction, options) =
            (self.friction.or(taken).unwrap_or_default(), options.cancel(self.cancel.clone()));
        Ok(Trial { verify: self, solver, friction, options })
    }

    /// Checks each [`Property`] on one case. `Ok(None)` is a pass. An error means that the solver does not
    /// take the case, or that these settings are invalid.
    pub fn check(&self, solver: &dyn Solver, case: &Case) -> Result<Option<Failure>, SolveError> {
        self.trial(solver)?.check(case)
    }

    /// Checks the seeded cases. A family ends at its first failure.
    pub fn run(&self, solver: &dyn Solver) -> Result<Verification, SolveError> {
        self.run_reporting(solver, |_| ())
    }

    /// As [`run`](Self::run), and tells `report` of each case before it is tried.
    #[doc(hidden)]
    pub fn run_reporting(
        &self,
        solver: &dyn Solver,
        mut report: impl FnMut(&Case),
    ) -> Result<Verification, SolveError> {
        let (trial, mut refusal) = (self.trial(solver)?, None);
        let least = self.families.len() * self.models.len();
        if self.cases < least {
            let cause = format!(
                "{} cases are too few: each family and model needs one, which makes {least}",
                self.cases
            );
            return Err(SolveError::Invalid(cause));
        }
        let mut tallies: Vec<Tally> = self.families.iter().map(|&family| Tally::new(family)).collect();
        for number in (0..self.cases).take_while(|_| !self.cancel.is_cancelled()) {
            let (round, tally) = (number / self.families.len(), &mut tallies[number % self.families.len()]);
            let seed = self.seed.wrapping_add(round as u64);
            let case = Case::new(tally.family, self.models[round % self.models.len()], seed);
            report(&case);
            match tally.failure.is_none().then(|| trial.check(&case)) {
                None => {}
                _ if self.cancel.is_cancelled() => {}
                Some(Ok(None)) => tally.passed += 1,
                Some(Ok(failure)) => tally.failure = failure,
                Some(Err(cause)) => (tally.unsupported, refusal) = (tally.unsupported + 1, Some(cause)),
            }
        }
        match refusal {
            Some(cause) if tallies.iter().all(|tally| tally.passed == 0 && tally.failure.is_none()) => {
                Err(cause)
            }
            _ => Ok(Verification {
                solver: solver.name(),
                friction: trial.friction,
                tolerance: self.tolerance,
                is_complete: !self.cancel.is_cancelled(),
                tallies,
            }),
        }
    }
}

impl Trial<'_> {
    /// The global problem with the trial's friction set. Fixed bounds follow the load on each contact.
    fn pose(&self, case: &Case) -> Result<Problem, SolveError> {
        let problem = case.problem();
        let estimate = |(_, rows): (_, std::ops::Range<usize>)| {
            problem.r()[rows.start].abs() / problem.diagonal()[rows.start]
        };
        let estimate: Vec<f64> =
            problem.cones().constraints().take(problem.cones().contacts()).map(estimate).collect();
        let posed = problem.with_friction(self.friction, Some(&estimate));
        posed.map_err(|error| SolveError::Unsupported(error.to_string()))
    }

    /// The problem as the solver gets it.
    fn handed_over(&self, global: &Problem) -> Result<Problem, SolveError> {
        if !self.verify.local {
            return Ok(global.clone());
        }
        let local = Problem::local(global.assemble_n(), global.r().to_vec(), global.cones().clone())?;
        Ok(local.with_model(global.model()).with_title(global.title()))
    }

    fn expected(&self, case: &Case, global: &Problem) -> Option<Vec<f64>> {
        case.planted().filter(|_| self.friction == Friction::Cone).or_else(|| {
            let reference =
                ccp_solvers::reference(global, &self.options.clone().tolerance(REFERENCE_TOLERANCE)).ok()?;
            reference.is_converged().then(|| reference.impulses().to_vec())
        })
    }

    fn judge(&self, case: &Case) -> Result<Verdict, SolveError> {
        let global = self.pose(case)?;
        let problem = self.handed_over(&global)?;
        let solution = match catch_unwind(AssertUnwindSafe(|| self.solver.solve(&problem, &self.options))) {
            Ok(Ok(solution)) if solution.is_converged() => solution,
            Ok(Ok(solution)) => {
                let (status, iterations, residual) =
                    (solution.status(), solution.iterations(), solution.residual());
                return Ok(Verdict::Failed(Fault::FellShort { status, iterations, residual }));
            }
            Ok(Err(SolveError::Unsupported(cause))) => return Ok(Verdict::Unsupported(cause)),
            Ok(Err(error)) => return Ok(Verdict::Failed(Fault::Broke(error.to_string()))),
            Err(panic) => {
                let text = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                return Ok(Verdict::Failed(Fault::Broke(format!(
                    "it panicked: {}",
                    text.unwrap_or("no message")
                ))));
            }
        };
        // Only the relaxed model's velocities are unique.
        let expected = (case.model() == Model::Relaxed).then(|| self.expected(case, &global)).flatten();
        let error = expected.map_or(0.0, |expected| velocity_error(&global, solution.impulses(), &expected));
        let agrees = error <= VELOCITY_SLACK * self.verify.tolerance.sqrt();
        Ok(if agrees { Verdict::Solved } else { Verdict::Failed(Fault::OtherVelocities(error)) })
    }

    /// The fault of a restated case. It counts only if the solver solves the case itself.
    fn fault(&self, case: &Case, property: Property) -> Option<Fault> {
        let Ok(Verdict::Failed(fault)) = self.judge(&property.restate(case)) else { return None };
        let is_its_own = property == Property::Answer || matches!(self.judge(case), Ok(Verdict::Solved));
        (is_its_own && !self.verify.cancel.is_cancelled()).then_some(fault)
    }

    fn check(&self, case: &Case) -> Result<Option<Failure>, SolveError> {
        for &property in Property::ALL {
            match self.judge(&property.restate(case))? {
                Verdict::Solved => {}
                Verdict::Unsupported(cause) => return Err(SolveError::Unsupported(cause)),
                Verdict::Failed(fault) => return self.failure(case, property, fault).map(Some),
            }
        }
        Ok(None)
    }

    fn failure(&self, whole: &Case, property: Property, fault: Fault) -> Result<Failure, SolveError> {
        let (case, fault) = shrink((whole.clone(), fault), |smaller| self.fault(smaller, property));
        let restated = property.restate(&case);
        let global = self.pose(&restated)?;
        let problem = self.handed_over(&global)?;
        let answer = explain::last_iterate(self.solver, &problem, &self.options);
        let solves = |case: &Case| matches!(self.judge(case), Ok(Verdict::Solved));
        let causes =
            explain::causes(&case, property, (&problem, answer.as_deref()), self.verify.tolerance, solves);
        let expected = self.expected(&restated, &global);
        let (fault, shrunk_from) = (fault.describe(self.verify.tolerance), whole.constraints.len());
        Ok(Failure { case, property, problem, expected, answer, fault, causes, shrunk_from })
    }
}

/// ‖v − v*‖ over ‖v − v*‖ at zero impulse, in the norm of the kinetic energy.
fn velocity_error(problem: &Problem, impulses: &[f64], expected: &[f64]) -> f64 {
    let energy = |impulses: &[f64]| {
        let mut product = vec![0.0; impulses.len()];
        problem.multiply(impulses, &mut product);
        dot(impulses, &product).max(0.0)
    };
    let difference: Vec<f64> =
        impulses.iter().zip(expected).map(|(found, expected)| found - expected).collect();
    // Where hardly any impulse is needed, the free motion gives the scale.
    let free: f64 = problem.r().iter().zip(problem.diagonal()).map(|(r, mobility)| r * r / mobility).sum();
    (energy(&difference) / energy(expected).max(LEAST_ENERGY * free)).sqrt()
}
