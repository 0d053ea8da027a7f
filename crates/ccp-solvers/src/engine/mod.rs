//! The iterations that several solvers share. They work on a scaled system. `auto` runs them one
//! after another on its islands; alone, each is wrapped as a method.

mod alone;
pub(crate) mod direct;
pub(crate) mod ipm;
pub(crate) mod momentum;
pub(crate) mod nesterov;
pub(crate) mod newton;
mod readout;
pub(crate) mod smoothed;
mod smoother;
pub(crate) mod sweeps;
pub(crate) mod velocities;

pub(crate) use alone::{Engine, newton_matrix, run_alone};
pub(crate) use readout::Readout;
