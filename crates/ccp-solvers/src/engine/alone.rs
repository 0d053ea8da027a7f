//! The trait of the engines, and running one as a method.

use crate::driver::{Method, Step, Task};
use crate::error::SolveError;
use crate::linear::{NewtonMatrix, Plan};
use crate::support::small::Vec3;
use crate::system::{Coupling, Scaling, Setup, System};

pub(crate) trait Engine: Send {
    /// Runs one iteration.
    fn step(&mut self, system: &System) -> Step;

    /// The current iterate, in block order.
    fn iterate(&mut self, system: &System) -> &[Vec3];

    /// Its residual.
    fn residual(&mut self, system: &System) -> f64;

    /// An iterate near the current one with a smaller residual, and that residual, if the engine
    /// has a way to one. The iteration goes on from the current one.
    fn smoothed(&mut self, _: &System) -> Option<(&[Vec3], f64)> {
        None
    }

    /// See [`Method::stage`].
    fn stage(&self) -> &'static str {
        ""
    }

    /// See [`Method::patience`].
    fn patience(&self) -> usize {
        20_000
    }

    /// Whether it has begun anew, so that its earlier residuals say nothing of its progress.
    fn has_restarted(&self) -> bool {
        false
    }

    /// Hands its analysed matrix on to the next engine.
    fn into_matrix(self: Box<Self>) -> Option<NewtonMatrix> {
        None
    }
}

struct Alone<E> {
    system: System,
    engine: E,
}

/// Scales the task's problem and makes an engine for it. A's values are freed unless the engine keeps them.
pub(crate) fn run_alone<'a, E: Engine + 'a>(
    task: &Task,
    scaling: Scaling,
    make: impl FnOnce(Setup) -> Result<E, SolveError>,
) -> Result<Box<dyn Method + 'a>, SolveError> {
    run_on(task, task.system(scaling)?, make)
}

/// The same for an engine that only multiplies by A.
pub(crate) fn run_on_products<'a, E: Engine + 'a>(
    task: &Task,
    scaling: Scaling,
    make: impl FnOnce(Setup) -> Result<E, SolveError>,
) -> Result<Box<dyn Method + 'a>, SolveError> {
    run_on(task, task.system_for_products(scaling)?, make)
}

fn run_on<'a, E: Engine + 'a>(
    task: &Task,
    (system, coupling): (System, Coupling),
    make: impl FnOnce(Setup) -> Result<E, SolveError>,
) -> Result<Box<dyn Method + 'a>, SolveError> {
    let engine = make(Setup { system: &system, coupling: &coupling, machine: &task.machine })?;
    Ok(Box::new(Alone { system, engine }))
}

/// For a method that cannot do without a factorization, in the form that the task asks for.
pub(crate) fn newton_matrix(name: &str, setup: Setup, task: &Task) -> Result<NewtonMatrix, SolveError> {
    Plan::of(setup, task.form())
        .and_then(|plan| NewtonMatrix::new(setup, &plan))
        .ok_or_else(|| Plan::refusal(name))
}

impl<E: Engine> Method for Alone<E> {
    fn step(&mut self) -> Step {
        self.engine.step(&self.system)
    }

    fn impulses(&mut self, out: &mut [f64]) {
        self.system.write(self.engine.iterate(&self.system), out);
    }

    fn residual(&mut self) -> Option<f64> {
        Some(self.engine.residual(&self.system))
    }

    fn patience(&self) -> usize {
        self.engine.patience()
    }

    fn stage(&self) -> &'static str {
        self.engine.stage()
    }
}
