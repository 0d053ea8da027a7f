//! Solvers for the cone complementarity problems of frictional contact.
//!
//! A [`Solver`] supplies steps. One driver owns stopping, clocks, stalls, the best iterate, the
//! history and cancellation, so `converged` means the same for every solver: the residual of the
//! returned impulses, recomputed from the problem as given, is within the tolerance.
//!
//! ```
//! use ccp_core::{Cones, Model, Problem, sprs::CsMat};
//! use ccp_solvers::{Auto, Options, Solver};
//!
//! let problem = Problem::local(CsMat::eye(3), vec![-1.0, 2.0, 0.0], Cones::new(3, vec![0.5])?)?;
//! let solution = Auto::default().solve(&problem, &Options::default().model(Model::Coulomb))?;
//! assert!(solution.is_converged());
//! assert!((solution.impulses()[1] + 0.5).abs() < 1e-7);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

// Some parts of the lower layers serve Clarabel alone.
#![cfg_attr(not(feature = "clarabel"), allow(dead_code, unused_imports))]

mod auto;
mod certificate;
#[cfg(feature = "clarabel")]
mod conic;
mod driver;
mod engine;
mod error;
mod gpu;
mod kernel;
mod law;
mod linear;
mod methods;
mod operator;
mod options;
mod registry;
mod session;
mod settings;
mod solver;
mod spec;
mod support;
mod system;
#[cfg(feature = "gpu")]
mod timing;
mod unresisted;

pub use ccp_core::{Device, Record, Solution, Status, Work};
#[cfg(feature = "clarabel")]
#[doc(hidden)]
pub use conic::{Conic, ConicOutcome};
#[doc(hidden)]
pub use driver::pool::in_pool;
pub use driver::{Method, Step, Task};
pub use error::SolveError;
pub use gpu::Adapter;
#[doc(hidden)]
pub use linear::{BlockLu, Blocks};
#[doc(hidden)]
pub use methods::{Apgd, Apgs, Ipm, Pgs};
pub use methods::{Auto, reference};
pub use operator::{Factor, Operator};
pub use options::{Options, Progress};
pub use registry::{Entry, Registry};
pub use session::{Session, solve_batch, solve_batch_of_arrays};
pub use settings::Settings;
pub use solver::{Capabilities, Solver, pose};
pub use spec::{SolveSpec, SpecError};
pub use support::{Cancel, Workspace};
#[cfg(feature = "gpu")]
#[doc(hidden)]
pub use {
    gpu::timing::{GpuCost, gpu_cost, gpu_read_seconds},
    timing::step_seconds,
};
