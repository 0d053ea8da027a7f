//! The problem that a solve's options ask for.

use ccp_core::{Friction, Problem};

use super::attempt::{Staged, solve_inner};
use crate::driver::factor_m;
use crate::error::SolveError;
use crate::options::Options;
use crate::support::Clock;

/// Tighter than the default, so that the bounds do not limit an answer's digits.
const ESTIMATE_TOLERANCE: f64 = 1e-10;

/// The problem that a solve with these options judges its answer by: with their model and friction
/// set. Fixed bounds without a normal estimate get theirs from a frictionless solve. A coupled M is factored.
#[doc(hidden)]
pub fn pose(problem: &Problem, options: &Options) -> Result<Problem, SolveError> {
    factor_m(problem, options, &Clock::start(options.time_limit, options.cancel.clone()))?;
    pose_noting(problem, options, &mut Vec::new())
}

pub(super) fn pose_noting(
    problem: &Problem,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Problem, SolveError> {
    let posed = problem.clone().with_model(options.model.unwrap_or(problem.model()));
    let cones = problem.cones();
    let friction = options.friction.unwrap_or(cones.friction());
    if options.normal_estimate.is_some() && !friction.has_fixed_bounds() {
        let cause =
            format!("a normal estimate is for cylinder, box and prism:K, but the friction set is {friction}");
        return Err(SolveError::Invalid(cause));
    }
    let estimate = options.normal_estimate.as_deref().or(cones.normal_estimate());
    if estimate.is_some() || !cones.is_plain() || !friction.has_fixed_bounds() {
        return Ok(posed.with_friction(friction, estimate)?);
    }
    let (threads, time_limit, cancel) = (options.threads, options.time_limit, options.cancel.clone());
    let inner =
        Options { threads, time_limit, cancel, memory_limit: options.memory_limit, ..Options::default() };
    let inner = inner.tolerance(ESTIMATE_TOLERANCE);
    let frictionless = solve_inner(&Staged, problem.clone().with_friction(Friction::None, None)?, &inner)?;
    if frictionless.residual() > Options::default().tolerance {
        let (status, residual) = (frictionless.status(), frictionless.residual());
        notes.push(format!(
            "the frictionless solve for the bounds ended {status} at a residual of {residual:.1e}"
        ));
    }
    let normals = frictionless.impulses().iter().step_by(cones.dim()).take(cones.contacts());
    Ok(posed.with_friction(friction, Some(&normals.map(|normal| normal.max(0.0)).collect::<Vec<_>>()))?)
}
