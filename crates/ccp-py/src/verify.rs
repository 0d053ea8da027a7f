//! Property tests for the user's solver.

use std::path::PathBuf;
use std::time::Duration;

use ccp_bench::{External, OutputFolder, save_verification, verification_table};
use ccp_core::Model;
use ccp_verify::{Failure, Family, Verify};
use pyo3::prelude::*;

use crate::caller::released;
use crate::errors::{from_bench, from_solve, invalid, named};
use crate::own::OwnSolvers;
use crate::problem::Problem;
use crate::solve::{Display, Interruptible, display};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    cases: usize,
    seed: u64,
    families: String,
    model: Option<String>,
    friction: Option<String>,
    local: bool,
    tol: f64,
    time_limit: f64,
}

/// The family, the check, the explanation, the problem, a solution and the solver's answer.
type Failed = (&'static str, &'static str, String, Problem, Option<Vec<f64>>, Option<Vec<f64>>);

fn failed(failure: &Failure) -> Failed {
    let (family, check) = (failure.case().family().name(), failure.property().name());
    let [expected, answer] =
        [failure.expected(), failure.answer()].map(|impulses| impulses.map(<[f64]>::to_vec));
    (family, check, failure.to_string(), Problem(failure.problem().clone()), expected, answer)
}

/// The verdict in words, the failures, and what to show.
#[pyfunction]
pub fn verify(
    py: Python,
    solver: &str,
    own: OwnSolvers,
    request: Request,
    out: Option<PathBuf>,
) -> Interruptible<(String, Vec<Failed>, Display)> {
    let (mut verify, model) = (Verify::default(), named::<Model>(request.model.as_deref())?);
    (verify.cases, verify.seed, verify.local, verify.tolerance) =
        (request.cases, request.seed, request.local, request.tol);
    verify.families = Family::parse_list(&request.families).map_err(from_solve)?;
    verify.models.retain(|&each| model.is_none_or(|wanted| wanted == each));
    verify.friction = named(request.friction.as_deref())?;
    verify.time_limit = Duration::try_from_secs_f64(request.time_limit)
        .map_err(|_| invalid("time_limit must be a finite number of seconds above 0"))?;
    let inputs: Vec<_> = own.externals()?.iter().flat_map(External::files).collect();
    let ending = released(py, |caller| {
        let solver = own.registry(caller)?.parse(solver).map_err(from_solve)?;
        let out =
            out.map(|out| OutputFolder::for_verification(out, &inputs)).transpose().map_err(from_bench)?;
        verify.cancel = caller.cancel.clone();
        let verification = verify.run(&*solver).map_err(from_solve)?;
        out.into_iter()
            .try_for_each(|out| save_verification(&verification, out).map(drop))
            .map_err(from_bench)?;
        let shown = display(&[verification_table(&verification)], Vec::new(), Vec::new());
        PyResult::Ok((verification.to_string(), verification.failures().map(failed).collect(), shown))
    })?;
    let (made, interruption) = ending.split(py);
    Ok((made?, interruption))
}
