//! A solve as plain data, for everything that takes one from a user or stores one.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::solver::Shape;
use crate::{Options, Registry, SolveError, Solver};

/// Thirty years, in seconds. It stands for any longer time limit, and leaves room for sums of limits.
const LONGEST: f64 = 1e9;

/// A solve in the words of the command line's flags. What is not set has the default of [`Options`].
///
/// ```
/// use ccp_solvers::{Registry, SolveSpec};
///
/// let mut spec = SolveSpec::default();
/// (spec.solver, spec.model, spec.tol) = (Some("pgs:omega=1.3".into()), Some("coulomb".into()), Some(1e-4));
/// assert_eq!(spec.solver(&Registry::default())?.name(), "pgs:omega=1.3");
/// assert_eq!(spec.options()?.tolerance, 1e-4);
/// # Ok::<(), ccp_solvers::SpecError>(())
/// ```
#[doc(hidden)]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SolveSpec {
    /// A name with settings, such as `pgs:omega=1.3`; `auto` by default.
    pub solver: Option<String>,
    /// The name of [`Options::model`](Options#structfield.model).
    pub model: Option<String>,
    /// The name of [`Options::form`](Options#structfield.form).
    pub form: Option<String>,
    /// The name of [`Options::friction`](Options#structfield.friction).
    pub friction: Option<String>,
    /// The name of [`Options::residual`](Options#structfield.residual).
    pub residual: Option<String>,
    /// The largest residual that counts as converged.
    pub tol: Option<f64>,
    /// The most iterations.
    pub max_iter: Option<usize>,
    /// The most seconds.
    pub time_limit: Option<f64>,
    /// The most threads.
    pub threads: Option<usize>,
    /// The name of [`Options::device`](Options#structfield.device).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    /// The most bytes.
    pub memory_limit: Option<u64>,
}

/// Why a [`SolveSpec`] was refused.
#[doc(hidden)]
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct SpecError {
    field: &'static str,
    cause: String,
}

impl SpecError {
    fn at<E: Display>(field: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self { field, cause: cause.to_string() }
    }

    /// The name of the field at fault.
    pub fn field(&self) -> &'static str {
        self.field
    }
}

impl From<SpecError> for SolveError {
    fn from(error: SpecError) -> Self {
        Self::Invalid(error.cause)
    }
}

fn choice<T: FromStr<Err: Display>>(
    field: &'static str,
    name: &Option<String>,
) -> Result<Option<T>, SpecError> {
    name.as_deref().map(str::parse).transpose().map_err(SpecError::at(field))
}

impl SolveSpec {
    /// The options that it sets, checked.
    pub fn options(&self) -> Result<Options, SpecError> {
        let rules = [
            (
                "tol",
                "the tolerance must be finite and not negative",
                self.tol.is_none_or(|tol| tol >= 0.0 && tol.is_finite()),
            ),
            (
                "time_limit",
                "time_limit must be a number of seconds from 0 up",
                self.time_limit.is_none_or(|seconds| seconds >= 0.0),
            ),
            ("threads", "the number of threads must be at least 1", self.threads != Some(0)),
            ("memory_limit", "the memory limit must be at least 1 byte", self.memory_limit != Some(0)),
        ];
        if let Some((field, rule, _)) = rules.into_iter().find(|(.., holds)| !holds) {
            return Err(SpecError::at(field)(rule));
        }
        let defaults = Options::default();
        Ok(Options {
            model: choice("model", &self.model)?,
            form: choice("form", &self.form)?,
            friction: choice("friction", &self.friction)?,
            residual: choice("residual", &self.residual)?.unwrap_or(defaults.residual),
            tolerance: self.tol.unwrap_or(defaults.tolerance),
            max_iterations: self.max_iter,
            time_limit: self.time_limit.map(|seconds| Duration::from_secs_f64(seconds.min(LONGEST))),
            threads: self.threads,
            device: choice("device", &self.device)?.unwrap_or(defaults.device),
            memory_limit: self.memory_limit.map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX)),
            ..defaults
        })
    }

    /// The solver that it names.
    pub fn solver(&self, registry: &Registry) -> Result<Box<dyn Solver>, SpecError> {
        registry.parse(self.solver.as_deref().unwrap_or(Registry::DEFAULT)).map_err(SpecError::at("solver"))
    }

    /// As [`solver`](Self::solver), for a time stepper: it is refused now, and not in the middle of a run,
    /// unless it takes global problems with contacts of `dim` rows under these options.
    pub fn solver_for_steps(&self, registry: &Registry, dim: usize) -> Result<Box<dyn Solver>, SpecError> {
        let (solver, options) = (self.solver(registry)?, self.options()?);
        let shape = Shape { contact_rows: Some(dim), is_global: true, ..Shape::default() };
        solver
            .capabilities()
            .check_shape(&solver.name(), shape, &options)
            .map_err(SpecError::at("solver"))?;
        Ok(solver)
    }
}
