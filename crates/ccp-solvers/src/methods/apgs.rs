//! Accelerated projected Gauss–Seidel.

use crate::engine::momentum::AcceleratedSweeps;
use crate::engine::run_alone;
use crate::gpu::{self, Iteration};
use crate::settings::require;
use crate::system::Scaling;
use crate::{Capabilities, Method, Settings, SolveError, Solver, Task};

/// Gauss–Seidel sweeps with a momentum that adapts to the problem. It is the fastest way to a rough
/// answer on a large pile, under either model.
#[derive(Debug, Clone, Default)]
pub struct Apgs {
    beta: Option<f64>,
}

impl Apgs {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        let solver = Self { beta: settings.number("beta")? };
        solver.check().map(|()| solver)
    }

    fn check(&self) -> Result<(), SolveError> {
        require("apgs", "beta", self.beta.unwrap_or(0.0), 0.0..1.0, "at least 0 and below 1")
    }
}

impl Solver for Apgs {
    fn name(&self) -> String {
        "apgs".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_any_law().with_gpu()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        self.check()?;
        if task.is_on_gpu() {
            return gpu::start(task, Scaling::Anisotropic, Iteration::Apgs(self.beta));
        }
        run_alone(task, Scaling::Anisotropic, |setup| {
            Ok(AcceleratedSweeps::new(setup, &setup.system.read(task.start()), self.beta))
        })
    }
}
