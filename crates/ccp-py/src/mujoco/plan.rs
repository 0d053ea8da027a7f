//! What a step does, as Python has read it from the model's options.

use pyo3::prelude::*;

use crate::errors::invalid;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Integrator {
    Euler,
    /// Euler's, with the joints' damping implicit.
    DampedEuler,
    RungeKutta,
    Implicit,
    ImplicitFast,
}

impl Integrator {
    pub(super) fn is_implicit(self) -> bool {
        matches!(self, Self::Implicit | Self::ImplicitFast)
    }
}

/// The fields of `_Plan` in `ccp/mujoco.py`.
#[derive(Debug, Clone, Copy, FromPyObject)]
pub(super) struct Plan {
    pub(super) rigid: bool,
    #[pyo3(from_py_with = integrator)]
    pub(super) integrator: Integrator,
    pub(super) sparse: bool,
    pub(super) speculative: bool,
    pub(super) noslip: bool,
    /// Whether a sensor or a plugin could read the forces.
    pub(super) senses: bool,
    /// Whether the time, the positions and the velocities are all that an integrator advances.
    pub(super) only_moves: bool,
    pub(super) compares_inverse: bool,
    /// Whether RK4 is of fourth order in rotations, as from MuJoCo 4 on.
    pub(super) corrects_rotations: bool,
}

fn integrator(name: &Bound<PyAny>) -> PyResult<Integrator> {
    Ok(match name.extract::<&str>()? {
        "Euler" => Integrator::Euler,
        "damped Euler" => Integrator::DampedEuler,
        "RK4" => Integrator::RungeKutta,
        "implicit" => Integrator::Implicit,
        "implicitfast" => Integrator::ImplicitFast,
        other => return Err(invalid(format!("there is no integrator {other}"))),
    })
}
