//! Newton's method on the velocities, as a solver.

use ccp_core::{Form, Friction, Problem};

use crate::engine::velocities::{self, Allowance, Role};
use crate::linear::tiled::Budget;
use crate::solver::dense;
use crate::support::Memory;
use crate::{Capabilities, Method, Options, Solution, SolveError, Solver, Task};

const NAME: &str = "velocity-newton";
const ALONE: Role = Role { allowance, next: None };
/// The steps without progress that end a solve.
const PATIENCE: usize = 100;
/// With no more degrees of freedom, even a full factor is too small to ask the system for its free memory.
const FEW_DOFS: usize = 1200;

fn allowance(problem: &Problem, memory: &Memory) -> Option<Allowance> {
    let bytes =
        if problem.m().is_some_and(|m| m.rows() > FEW_DOFS) { memory.room() } else { memory.unleased() };
    let budget = Budget { products: usize::MAX, bytes, may_iterate: false };
    Some(Allowance { budget, takes_rigid_rows: true, patience: PATIENCE, most_steps: usize::MAX })
}

/// Newton's method on the body velocities, with the compliance as its penalty and an exact line search.
/// Rigid rows get a proximal term. It needs M and D, and a compliance that is diagonal or absent.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct VelocityNewton {}

impl Solver for VelocityNewton {
    fn name(&self) -> String {
        NAME.into()
    }

    fn capabilities(&self) -> Capabilities {
        let takes = |set| matches!(set, Friction::Cone | Friction::None);
        Capabilities::default().with_forms(&[Form::Primal]).with_friction(takes).with_any_law()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        velocities::start(task, ALONE)
    }

    fn solve(&self, problem: &Problem, options: &Options) -> Result<Solution, SolveError> {
        dense::solve((self, NAME, ALONE), problem, options)
    }
}
