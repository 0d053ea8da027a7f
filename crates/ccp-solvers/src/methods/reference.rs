//! The answer that others are compared with.

use ccp_core::Problem;

use crate::{Options, Registry, Solution, SolveError};

/// Solves as accurately as rounding allows, for velocity errors and tests: Clarabel, then Newton's
/// polish. Of the options it reads the model, friction set, residual, time limit, threads and
/// cancellation. Check the residual: a hard problem may end above 1e-8.
pub fn reference(problem: &Problem, options: &Options) -> Result<Solution, SolveError> {
    Registry::default().parse("auto")?.solve(problem, options)
}
