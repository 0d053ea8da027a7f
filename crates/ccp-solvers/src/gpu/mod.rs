//! The first-order engines on a graphics processor, through `wgpu`. They need the feature `gpu`.

#[cfg(feature = "gpu")]
mod array;
#[cfg(feature = "gpu")]
mod context;
#[cfg(feature = "gpu")]
mod engine;
#[cfg(feature = "gpu")]
mod layout;
#[cfg(feature = "gpu")]
mod program;
#[cfg(feature = "gpu")]
mod resident;
#[cfg(all(test, feature = "gpu"))]
mod tests;
#[cfg(feature = "gpu")]
pub(crate) mod timing;
#[cfg(feature = "gpu")]
mod upload;

use crate::driver::{Method, Task};
use crate::engine::Engine;
use crate::error::SolveError;
use crate::kernel::Order;
use crate::support::small::Vec3;
use crate::system::{Scaling, Setup};

/// A graphics processor, or a program that stands in for one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Adapter {
    name: String,
    is_software: bool,
    has_double_precision: bool,
}

impl Adapter {
    /// The adapters that Vulkan offers, in the order of preference. A solve takes the first with
    /// double precision whose name contains the environment variable `CCP_GPU`, if that is set.
    ///
    /// It fails in a build without the feature `gpu`.
    pub fn all() -> Result<Vec<Self>, SolveError> {
        #[cfg(feature = "gpu")]
        return context::adapters();
        #[cfg(not(feature = "gpu"))]
        Err(not_built())
    }

    /// The name that its driver gives.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it runs on the processor, and so is slower than the processor's own kernels.
    pub fn is_software(&self) -> bool {
        self.is_software
    }

    /// Whether it has double precision, without which no solve can use it.
    pub fn has_double_precision(&self) -> bool {
        self.has_double_precision
    }
}

#[cfg(not(feature = "gpu"))]
fn not_built() -> SolveError {
    SolveError::Unsupported("this build of ccp has no GPU back end; build it with `--features gpu`".into())
}

/// The iterations that run on the device.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "gpu"), allow(dead_code))]
pub(crate) enum Iteration<'a> {
    Apgd,
    /// With the user's β, if any.
    Apgs(Option<f64>),
    /// The sweeps of `apgs`, without momentum.
    RobustSweeps,
    /// With each constraint's step as a function of its largest eigenvalue.
    Pgs {
        step: &'a dyn Fn(f64) -> f64,
        lambda: f64,
        order: Order,
    },
}

/// Opens the device, unless this process has it open, and returns its adapter.
pub(crate) fn open() -> Result<Adapter, SolveError> {
    #[cfg(feature = "gpu")]
    return Ok(context::Gpu::shared()?.adapter.clone());
    #[cfg(not(feature = "gpu"))]
    Err(not_built())
}

/// Uploads a system. If the device fails later, the engine tells the task.
#[cfg_attr(not(feature = "gpu"), allow(unused_variables))]
pub(crate) fn engine(
    task: &Task,
    setup: Setup,
    start: &[Vec3],
    iteration: Iteration,
) -> Result<Box<dyn Engine>, SolveError> {
    #[cfg(feature = "gpu")]
    return Ok(Box::new(engine::OnDevice::new(context::Gpu::shared()?, task, setup, start, iteration)?));
    #[cfg(not(feature = "gpu"))]
    Err(not_built())
}

/// An iteration on the device, as a method of its own.
#[cfg_attr(not(feature = "gpu"), allow(unused_variables))]
pub(crate) fn start<'a>(
    task: &Task,
    scaling: Scaling,
    iteration: Iteration,
) -> Result<Box<dyn Method + 'a>, SolveError> {
    #[cfg(feature = "gpu")]
    return crate::engine::run_alone(task, scaling, |setup| {
        engine::OnDevice::new(
            context::Gpu::shared()?,
            task,
            setup,
            &setup.system.read(task.start()),
            iteration,
        )
    });
    #[cfg(not(feature = "gpu"))]
    Err(not_built())
}
