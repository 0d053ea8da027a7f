//! Factoring a coupled M, within a solve's limits.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use ccp_core::cholesky::{Analysis, Graph};
use ccp_core::{Allowance, Problem, Unfactored};

use crate::error::SolveError;
use crate::options::{Options, Progress, REPORT_EVERY};
use crate::support::{Clock, Workspace, kept};

/// [`Analysis::new`], or its result from an earlier step.
pub(crate) fn kept_analysis(
    workspace: Option<&Workspace>,
    graph: &Graph,
    most: usize,
) -> Option<Arc<Analysis>> {
    // The bound is rounded, so that steps whose bounds differ a little share one result.
    let bits = most.max(1).ilog2().min(usize::BITS - 2) + 1;
    let make = || Analysis::new(graph, 1 << bits).map(Arc::new);
    (*kept(workspace, &graph.neighbours, || vec![graph.stride as u8, bits as u8], make)).clone()
}

/// What a factorization tells its progress to, and asks whether to stop.
pub(super) fn watch<'a>(options: &'a Options, clock: &'a Clock, residual: f64) -> impl Fn(f64) -> bool + 'a {
    let next_report = Cell::new(clock.elapsed() + REPORT_EVERY);
    move |share| {
        if let Some(observer) = options.observer.as_ref().filter(|_| clock.elapsed() >= next_report.get()) {
            clock.paused(|time: Duration| {
                observer.0(Progress {
                    iterations: 0,
                    seconds: time.as_secs_f64(),
                    residual,
                    factored: Some(share),
                });
                next_report.set(time + REPORT_EVERY);
            });
        }
        clock.is_over()
    }
}

/// Whether M has its factor now; false if the clock ended that.
pub(crate) fn factor_m(problem: &Problem, options: &Options, clock: &Clock) -> Result<bool, SolveError> {
    let allowance = Allowance {
        bytes: options.memory_limit.map(|limit| limit / 2),
        stop: &watch(options, clock, f64::NAN),
        analyse: &|graph, most| kept_analysis(options.workspace.as_ref(), graph, most),
    };
    match problem.factor_m(&allowance) {
        Ok(()) => Ok(true),
        Err(Unfactored::Stopped) => Ok(false),
        Err(other) => Err(other.into_error().into()),
    }
}
