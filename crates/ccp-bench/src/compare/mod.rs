//! Several solvers on one problem.

mod curves;
mod lift_off;
mod outputs;
mod spread;

use std::time::Duration;

use ccp_core::{Model, Problem, Residual};
use ccp_solvers::{Cancel, Options, Registry, Solution, SolveError, Solver};

pub use outputs::history_table;
use spread::Spread;

use crate::{Error, fastest_solve};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The scaled residual above which an answer is no reference for velocities.
const ROUGHEST_REFERENCE: f64 = 1e-6;
const USUAL: &[&str] = &["auto", "apgd", "apgd-classic", "pgs", "jacobi", "cpg", "newton", "clarabel"];

/// The solvers to compare when the user names none: those of a common set that take the options'
/// form and friction set.
pub fn usual_solvers(options: &Options) -> Vec<String> {
    let registry = Registry::default();
    let takes = |name: &&str| {
        registry.parse(name).map(|solver| solver.capabilities()).is_ok_and(|capabilities| {
            options.friction.is_none_or(|friction| capabilities.takes(friction))
                && options.form.is_none_or(|form| capabilities.forms().contains(&form))
        })
    };
    USUAL.iter().copied().filter(takes).map(str::to_owned).collect()
}

/// Those of the [`usual_solvers`] that also take the problem's laws and its own friction set.
pub fn usual_solvers_for(problem: &Problem, options: &Options) -> Vec<String> {
    let (registry, cones) = (Registry::default(), problem.cones());
    let mut names = usual_solvers(&options.clone().friction(options.friction.unwrap_or(cones.friction())));
    names.retain(|name| {
        cones.is_plain() || registry.parse(name).is_ok_and(|solver| solver.capabilities().takes_any_law())
    });
    names
}

/// How to compare solvers on one problem.
///
/// ```
/// use ccp_bench::Compare;
/// use ccp_core::{Cones, Problem, sprs::CsMat};
/// use ccp_solvers::{Options, Registry};
///
/// let problem = Problem::local(CsMat::eye(3), vec![-1.0, 2.0, 0.0], Cones::new(3, vec![0.5])?)?;
/// let solvers = [Registry::default().parse("auto")?];
/// let comparison = Compare::new(Options::default()).run(&problem, &solvers)?;
/// assert!(comparison.table().to_string().contains("converged"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Compare<'a> {
    options: Options,
    repeat: usize,
    both_models: bool,
    announce: Box<dyn FnMut(&str) + Send + 'a>,
}

impl<'a> Compare<'a> {
    /// Every solver gets these options, with a history, and 5 s unless they set a time limit.
    pub fn new(mut options: Options) -> Self {
        options.time_limit.get_or_insert(TIME_LIMIT);
        Self { options: options.history(true), repeat: 1, both_models: false, announce: Box::new(|_| ()) }
    }

    /// Runs each solver this many times and keeps its fastest solve.
    #[must_use]
    pub fn repeat(self, repeat: usize) -> Self {
        Self { repeat, ..self }
    }

    /// Whether to solve under the relaxed and under Coulomb's model, and set the answers side by side.
    #[must_use]
    pub fn both_models(self, both_models: bool) -> Self {
        Self { both_models, ..self }
    }

    /// Has `announce` called with the name of each solver as it starts.
    #[must_use]
    #[doc(hidden)]
    pub fn announce(self, announce: impl FnMut(&str) + Send + 'a) -> Self {
        Self { announce: Box::new(announce), ..self }
    }

    /// Runs the solvers in turn. One that fails costs only its own row; a cancellation keeps what has run.
    pub fn run(mut self, problem: &Problem, solvers: &[Box<dyn Solver>]) -> Result<Comparison, Error> {
        if solvers.is_empty() {
            return Err(Error::Invalid("there are no solvers to compare".into()));
        }
        // Posed once, so that fixed bounds are the same for all and on nobody's clock.
        let posed = ccp_solvers::pose(problem, &self.options)?;
        let models = if self.both_models { Model::ALL.to_vec() } else { vec![posed.model()] };
        let rounds: Result<Vec<_>, _> =
            models.into_iter().map(|model| self.round(posed.clone().with_model(model), solvers)).collect();
        let is_whole = !self.options.cancel.as_ref().is_some_and(Cancel::is_cancelled);
        Ok(Comparison { options: self.options, rounds: rounds?, is_whole })
    }

    fn round(&mut self, problem: Problem, solvers: &[Box<dyn Solver>]) -> Result<Round, Error> {
        let mut options = self.options.clone().model(problem.model());
        (self.announce)("reference");
        let mut plain = options.clone().history(false).residual(Residual::Scaled);
        (plain.form, plain.max_iterations, plain.warm_start) = (None, None, None);
        let reference = match ccp_solvers::reference(&problem, &plain) {
            Err(error @ SolveError::Invalid(_)) => return Err(error.into()),
            other => other.ok().filter(|reference| reference.residual() <= ROUGHEST_REFERENCE),
        };
        options.reference = reference.as_ref().map(|reference| reference.impulses().to_vec());

        let cancelled = || options.cancel.as_ref().is_some_and(Cancel::is_cancelled);
        let run = |solver: &dyn Solver| {
            (self.announce)(&solver.name());
            let outcome = fastest_solve(solver, &problem, &options, self.repeat);
            Run { solver: solver.name(), model: problem.model(), outcome }
        };
        let runs = solvers.iter().map(AsRef::as_ref).take_while(|_| !cancelled()).map(run).collect();
        let round = Round { problem, reference, runs, spread: Spread::default() };
        let spread = round.best().map(|(best, _)| Spread::of(best, self.both_models, options.cancel.clone()));
        Ok(Round { spread: spread.unwrap_or_default(), ..round })
    }
}

/// One solver's part in a [`Comparison`].
#[derive(Debug, Clone)]
pub struct Run {
    solver: String,
    model: Model,
    outcome: Result<Solution, SolveError>,
}

impl Run {
    /// The solver's name.
    pub fn solver(&self) -> &str {
        &self.solver
    }

    /// The model that it ran under.
    pub fn model(&self) -> Model {
        self.model
    }

    /// Its solution with the history, or why there is none.
    pub fn outcome(&self) -> Result<&Solution, &SolveError> {
        self.outcome.as_ref()
    }
}

/// All solvers under one model.
#[derive(Debug, Clone)]
struct Round {
    problem: Problem,
    reference: Option<Solution>,
    runs: Vec<Run>,
    spread: Spread,
}

impl Round {
    fn solutions(&self) -> impl Iterator<Item = &Solution> {
        self.runs.iter().filter_map(|run| run.outcome().ok())
    }

    /// The most accurate answer, with its scaled residual. The lowest objective would not do: impulses
    /// outside the cones can undercut the optimum.
    fn best(&self) -> Option<(&Solution, f64)> {
        let judge = |solution: &Solution| {
            self.problem
                .evaluate_pair(solution.velocities(), solution.impulses(), solution.model(), Residual::Scaled)
                .residual()
        };
        let judged =
            self.reference.iter().chain(self.solutions()).map(|solution| (solution, judge(solution)));
        judged.min_by(|a, b| a.1.total_cmp(&b.1))
    }
}

/// The outcome of [`Compare::run`], with its tables, figures and report.
#[derive(Debug, Clone)]
pub struct Comparison {
    options: Options,
    rounds: Vec<Round>,
    is_whole: bool,
}

impl Comparison {
    /// Every run, in order.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.rounds.iter().flat_map(|round| &round.runs)
    }
}
