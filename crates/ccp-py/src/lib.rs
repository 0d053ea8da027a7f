//! The native module `ccp._core`. Its Python half, in `python/ccp`, is what users see.
//!
//! Arrays cross this border in the problem's own row order.

mod batch;
mod bench;
mod borrowed;
mod caller;
mod errors;
mod exclusive;
mod ids;
mod laws;
mod mujoco;
mod own;
mod parts;
mod problem;
mod sensitivity;
mod session;
mod simulate;
mod solutions;
mod solve;
mod verify;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::batch::{Batch, solve_batch, solve_stacks};
    #[pymodule_export]
    use super::bench::{Ledger, merge, run_job, serve};
    #[pymodule_export]
    use super::laws::arrange;
    #[pymodule_export]
    use super::mujoco::MujocoStepper;
    #[pymodule_export]
    use super::parts::{Factor, Operator, project_derivative, scaled};
    #[pymodule_export]
    use super::problem::{Problem, load};
    #[pymodule_export]
    use super::sensitivity::{Derivative, impulse_range, least_impulses};
    #[pymodule_export]
    use super::session::Session;
    #[pymodule_export]
    use super::simulate::{Run, Stepper, scenes, simulate};
    #[pymodule_export]
    use super::solve::{Workspace, compare, parse_bytes, plot, solve, solver_list, solvers, write_file};
    #[pymodule_export]
    use super::verify::verify;

    #[pymodule_export]
    const MOST_RUNS: usize = ccp_bench::suite::MOST_RUNS;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
