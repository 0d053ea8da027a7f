//! Comparisons, benchmark suites and studies of frictional contact solvers, with their figures and reports.

mod error;
pub mod plot;
pub mod report;

pub use error::Error;
