//! The default solver.

use ccp_core::{Form, Problem};

use crate::solver::dense;
use crate::support::Clock;
use crate::{Capabilities, Method, Options, Solution, SolveError, Solver, Task, auto};

/// The default solver, which has no settings. Small and compliant problems go to Newton's method on the
/// velocities. On the others, and where that fails, it runs accelerated sweeps while they converge
/// fast, and factorizes, island by island, only where that pays and fits in memory. Deformable bodies go to the splitting.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Auto {}

impl Auto {
    /// The nanoseconds that it expects of a sweep and of a step that factorizes. It serves the
    /// benchmarks, and is no part of the stable interface.
    #[doc(hidden)]
    pub fn modelled_costs(problem: &Problem) -> [f64; 2] {
        let task = Task::new(problem.clone(), Options::default(), Clock::start(None, None), 1);
        auto::modelled_costs(&task).unwrap_or([f64::NAN; 2])
    }
}

impl Solver for Auto {
    fn name(&self) -> String {
        "auto".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_forms(Form::ALL).with_any_law().with_gpu().with_singular_m()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        if task.form() == Some(Form::Eom) { super::eom::start(task) } else { auto::start(task) }
    }

    fn solve(&self, problem: &Problem, options: &Options) -> Result<Solution, SolveError> {
        dense::solve((self, "auto", auto::OPENING), problem, options)
    }
}
