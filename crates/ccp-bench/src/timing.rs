//! Solves whose time is to be reported.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ccp_core::Problem;
use ccp_solvers::{Options, Solution, SolveError, Solver, Status};

/// Solves `repeat` times from the same start, sharing nothing, and returns the fastest solve.
///
/// A converged solve beats one that is not. A panic in the solver becomes [`SolveError::Failed`].
pub fn fastest_solve(
    solver: &dyn Solver,
    problem: &Problem,
    options: &Options,
    repeat: usize,
) -> Result<Solution, SolveError> {
    let solve = || {
        catch_unwind(AssertUnwindSafe(|| solver.solve(problem, options))).unwrap_or_else(|panic| {
            let text =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(SolveError::Failed(format!("{} panicked: {}", solver.name(), text.unwrap_or("no message"))))
        })
    };
    let rank = |solution: &Solution| (!solution.is_converged(), solution.seconds());
    let mut best = solve()?;
    for _ in 1..repeat {
        let next = solve()?;
        if next.status() == Status::Interrupted {
            break;
        }
        if rank(&next) < rank(&best) {
            best = next;
        }
    }
    Ok(best)
}
