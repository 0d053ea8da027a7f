//! Accelerated projected gradient descent, tuned.

use crate::engine::nesterov::ApgdEngine;
use crate::engine::run_on_products;
use crate::gpu::{self, Iteration};
use crate::system::Scaling;
use crate::{Capabilities, Method, SolveError, Solver, Task};

/// Accelerated projected gradient descent with per-contact scaling, one product per iteration and
/// adaptive restarts. Under Coulomb's model the friction term moves with every iteration.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Apgd {}

impl Solver for Apgd {
    fn name(&self) -> String {
        "apgd".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_any_law().with_gpu()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        if task.is_on_gpu() {
            return gpu::start(task, Scaling::Anisotropic, Iteration::Apgd);
        }
        run_on_products(task, Scaling::Anisotropic, |setup| {
            Ok(ApgdEngine::new(setup, &setup.system.read(task.start())))
        })
    }
}
