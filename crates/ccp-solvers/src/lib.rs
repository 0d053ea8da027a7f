//! Solvers for the cone complementarity problems of frictional contact.
//!
//! A [`Solver`] supplies steps. One driver owns stopping, clocks, stalls, the best iterate, the
//! history and cancellation, so `converged` means the same for every solver: the residual of the
//! returned impulses, recomputed from the problem as given, is within the tolerance.

mod capabilities;
mod driver;
mod engine;
mod error;
mod kernel;
mod linear;
mod methods;
mod options;
mod registry;
mod settings;
mod small;
mod solution;
mod solver;
mod system;

pub use capabilities::Capabilities;
pub use driver::pose;
pub use error::SolveError;
pub use methods::*;
pub use options::{Cancel, Options, Progress};
pub use registry::{Entry, Registry};
pub use settings::Settings;
pub use solution::{Record, Solution, Status};
pub use solver::{Method, Solver, Step, Task};
