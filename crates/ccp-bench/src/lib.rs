//! Comparisons, benchmark suites and studies of frictional contact solvers, with their figures and reports.
//!
//! [`Compare`] runs solvers on one problem and draws their curves. [`suite`] runs them on many, each
//! run in a process of its own. [`External`] makes any program a solver. A [`Diagnosis`] says where an
//! answer is wrong.

mod census;
mod compare;
mod diagnosis;
mod error;
mod external;
mod facts;
mod output;
mod plate;
mod process;
mod range;
pub mod simulate;
pub mod study;
pub mod suite;
mod terms;
mod timing;
mod verified;
mod vtk;

pub use ccp_report::{plot, report};
pub use compare::{Compare, Comparison, Run};
pub use diagnosis::{Diagnosis, Part, Spread, State};
pub use error::Error;
pub use external::External;
// For the program and the Python package.
#[doc(hidden)]
pub use {
    census::Census,
    compare::{history_table, usual_solvers, usual_solvers_for},
    facts::{conflict, facts, friction_coefficients},
    output::OutputFolder,
    terms::legend,
    timing::fastest_solve,
    verified::{save_verification, verification_table},
};
