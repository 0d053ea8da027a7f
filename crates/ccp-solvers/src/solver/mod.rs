//! The trait that makes a method a solver, and what happens around each run of one.

mod advice;
mod attempt;
mod capabilities;
pub(crate) mod dense;
mod outer_loop;
mod pose;
mod solve;

use ccp_core::Problem;

pub use capabilities::Capabilities;
pub(crate) use capabilities::{FrozenTerm, Shape};
pub use pose::pose;
pub(crate) use solve::drive;

use crate::Solution;
use crate::driver::{Method, Task};
use crate::error::SolveError;
use crate::options::Options;

/// A method with its settings. Implement it, and [`Method`], to add one of your own.
pub trait Solver: Send + Sync {
    /// The name in tables, plots and files.
    fn name(&self) -> String;

    /// Sets the method up for one solve. This is on the clock.
    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError>;

    /// What the method takes; the driver refuses the rest.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// Runs the method under the shared driver.
    fn solve(&self, problem: &Problem, options: &Options) -> Result<Solution, SolveError> {
        drive(self, problem, options)
    }
}
