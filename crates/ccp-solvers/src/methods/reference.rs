//! The answer that others are compared with.

use ccp_core::{Model, Problem, Work};

use super::{Auto, Newton};
use crate::{Options, Solution, SolveError, Solver, Status, pose};

/// What the polish aims for; it is near the rounding of most problems.
const TOLERANCE: f64 = 1e-12;
/// Clarabel's part ends here, where Newton's method takes over well.
const HANDOVER: f64 = 1e-5;
const POLISH_STEPS: usize = 30;

/// Solves as accurately as rounding allows, for velocity errors and tests: Clarabel, then Newton's
/// polish. Where that falls short, and under Coulomb's model, which Clarabel does not have, `auto`
/// carries on. It also takes an M that is coupled or nearly singular. Without the feature `clarabel`, `ipm` takes its place.
///
/// It aims at 1e-12 and reports `Converged` if it meets the options' own tolerance. Of the other
/// options it reads the model, friction set, residual, time and memory limits, threads and cancellation.
pub fn reference(problem: &Problem, options: &Options) -> Result<Solution, SolveError> {
    let problem = pose(problem, options)?;
    let (threads, cancel) = (options.threads, options.cancel.clone());
    let base = Options {
        threads,
        cancel,
        memory_limit: options.memory_limit,
        ..Options::default().residual(options.residual)
    };
    let (mut seconds, mut iterations, mut start) = (0.0, 0, vec![0.0; problem.rows()]);
    let mut work = Work::default();
    #[cfg(feature = "clarabel")]
    let interior_point = super::Clarabel::default();
    #[cfg(not(feature = "clarabel"))]
    let interior_point = super::Ipm::default();
    let (polish, auto) = (Newton::default().epsilon(1e-5), Auto::default());
    // Each stage may take this share of the time left.
    let stages: [(&dyn Solver, f64, Option<usize>, f64); 3] = [
        (&interior_point, HANDOVER, None, 0.5),
        (&polish, TOLERANCE, Some(POLISH_STEPS), 0.5),
        (&auto, TOLERANCE, None, 1.0),
    ];
    if problem.has_coupled_m() || problem.has_weak_m() {
        // Its velocities are part of the answer, and no warm start carries them.
        let solution =
            auto.solve(&problem, &Options { time_limit: options.time_limit, ..base }.tolerance(TOLERANCE))?;
        let status =
            if solution.residual() <= options.tolerance { Status::Converged } else { solution.status() };
        let work = Work::new(solution.products().unwrap_or(0), solution.factorizations().unwrap_or(0));
        let (seconds, iterations) = (solution.seconds(), solution.iterations());
        return Ok(as_reference(solution, status, seconds, (iterations, work)));
    }
    let skipped = if problem.model() == Model::Coulomb { 2 } else { 0 };
    for (solver, tolerance, max_iterations, share) in stages.into_iter().skip(skipped) {
        let left =
            options.time_limit.map(|limit| limit.saturating_sub(std::time::Duration::from_secs_f64(seconds)));
        let stage =
            Options { max_iterations, time_limit: left.map(|left| left.mul_f64(share)), ..base.clone() };
        let solution = match solver.solve(&problem, &stage.tolerance(tolerance).warm_start(start.clone())) {
            Err(SolveError::Unsupported(_)) => continue,
            other => other?,
        };
        (seconds, iterations) = (seconds + solution.seconds(), iterations + solution.iterations());
        work = work + Work::new(solution.products().unwrap_or(0), solution.factorizations().unwrap_or(0));
        if solution.status() == Status::Infeasible {
            return Ok(as_reference(solution, Status::Infeasible, seconds, (iterations, work)));
        }
        start = solution.into_parts().impulses;
    }
    // The driver gives the verdict on the result.
    let verdict =
        auto.solve(&problem, &base.tolerance(options.tolerance).warm_start(start).max_iterations(0))?;
    let out_of_time = options.time_limit.is_some_and(|limit| seconds >= limit.as_secs_f64());
    let status = match verdict.status() {
        Status::IterationLimit if out_of_time => Status::TimeLimit,
        Status::IterationLimit => Status::Stalled,
        other => other,
    };
    Ok(as_reference(verdict, status, seconds, (iterations, work)))
}

fn as_reference(last: Solution, status: Status, seconds: f64, (iterations, work): (usize, Work)) -> Solution {
    let (solver, work) = ("reference".into(), Some(work));
    Solution::from_parts(ccp_core::SolutionParts {
        status,
        solver,
        seconds,
        iterations,
        work,
        ..last.into_parts()
    })
}
