//! What every solver is told: which problem to pose, when to stop, and what to record.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use ccp_core::{Device, Form, Friction, Model, Problem, Residual};

use crate::SolveError;
use crate::support::{Cancel, Workspace};

pub(crate) const REPORT_EVERY: Duration = Duration::from_millis(100);

/// The state of a running solve; see [`Options::progress`].
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Iterations so far.
    pub iterations: usize,
    /// Seconds on the solve's clock.
    pub seconds: f64,
    /// The smallest residual measured so far.
    pub residual: f64,
    /// During a long factorization, the share of it that is done. `iterations` is then 0.
    pub factored: Option<f64>,
}

#[derive(Clone)]
pub(crate) struct Observer(pub(crate) Arc<dyn Fn(Progress) + Send + Sync>);

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}

/// The options common to all solvers. Each field has a setter of the same name.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The friction law; by default the problem's own.
    pub model: Option<Model>,
    /// The unknowns to work in; by default the solver's best.
    pub form: Option<Form>,
    /// The contacts' set; by default the problem's own, which is the cone unless changed.
    pub friction: Option<Friction>,
    /// One normal impulse per contact for fixed bounds; by default from a frictionless solve.
    pub normal_estimate: Option<Vec<f64>>,
    /// The largest residual that counts as converged: 1e-8. With 0, a stall does not end the solve.
    pub tolerance: f64,
    /// The residual that the tolerance applies to.
    pub residual: Residual,
    /// The most iterations to run; no limit by default.
    pub max_iterations: Option<usize>,
    /// The most time to take, not counting the history's measurements; no limit by default.
    pub time_limit: Option<Duration>,
    /// The most threads to use; all cores by default. Small problems use one.
    pub threads: Option<usize>,
    /// Where `apgd`, `apgs`, `pgs` and the first-order stages of `auto` run; the processor by default.
    pub device: Device,
    /// The most bytes that the solve may take; by default what the system has left. N is formed or
    /// factored only in half of this; otherwise `auto` iterates, and other solvers refuse.
    pub memory_limit: Option<usize>,
    /// The impulses to start from, in the problem's row order; zero by default.
    pub warm_start: Option<Vec<f64>>,
    /// Whether to record a history, off the clock: each of the first 1,000 iterations, then steps
    /// of half a percent, and the last.
    pub history: bool,
    /// Impulses that the history measures its velocity error against.
    pub reference: Option<Vec<f64>>,
    /// A flag that interrupts the solve.
    pub cancel: Option<Cancel>,
    /// Set-up to share with other solves of problems with the same structure.
    pub workspace: Option<Workspace>,
    pub(crate) observer: Option<Observer>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            model: None,
            form: None,
            friction: None,
            normal_estimate: None,
            tolerance: 1e-8,
            residual: Residual::Scaled,
            max_iterations: None,
            time_limit: None,
            threads: None,
            device: Device::Cpu,
            memory_limit: None,
            warm_start: None,
            history: false,
            reference: None,
            cancel: None,
            workspace: None,
            observer: None,
        }
    }
}

macro_rules! setters {
    ($($field:ident: $type:ty => $value:expr),+ $(,)?) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
        #[must_use]
        pub fn $field(self, $field: $type) -> Self {
            Self { $field: $value, ..self }
        }
    )+};
}

impl Options {
    setters! {
        model: Model => Some(model),
        form: Form => Some(form),
        friction: Friction => Some(friction),
        normal_estimate: impl Into<Vec<f64>> => Some(normal_estimate.into()),
        tolerance: f64 => tolerance,
        residual: Residual => residual,
        max_iterations: usize => Some(max_iterations),
        time_limit: Duration => Some(time_limit),
        threads: usize => Some(threads),
        device: Device => device,
        memory_limit: usize => Some(memory_limit),
        warm_start: impl Into<Vec<f64>> => Some(warm_start.into()),
        history: bool => history,
        reference: impl Into<Vec<f64>> => Some(reference.into()),
        cancel: Cancel => Some(cancel),
        workspace: Workspace => Some(workspace),
    }

    /// Has `report` called about ten times a second, off the clock, possibly on another thread.
    #[must_use]
    pub fn progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { observer: Some(Observer(Arc::new(report))), ..self }
    }

    pub(crate) fn validate(&self, problem: &Problem) -> Result<(), SolveError> {
        let invalid = |cause: String| Err(SolveError::Invalid(cause));
        if !(self.tolerance >= 0.0 && self.tolerance.is_finite()) {
            return invalid(format!(
                "the tolerance is {}, but must be finite and not negative",
                self.tolerance
            ));
        }
        if self.threads == Some(0) {
            return invalid("the number of threads is 0, but must be at least 1".into());
        }
        for (name, impulses) in [("warm start", &self.warm_start), ("reference", &self.reference)] {
            let Some(impulses) = impulses else { continue };
            if impulses.len() != problem.rows() {
                let (found, rows) = (impulses.len(), problem.rows());
                return invalid(format!("the {name} has {found} impulses, but the problem has {rows} rows"));
            }
            if let Some(row) = impulses.iter().position(|impulse| !impulse.is_finite()) {
                return invalid(format!(
                    "impulse {row} of the {name} is {}, not a finite number",
                    impulses[row]
                ));
            }
        }
        Ok(())
    }
}
