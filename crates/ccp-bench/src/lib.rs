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
pub use census::{Census, ContactKind};
pub use compare::{Compare, Comparison, Run, history_table, usual_solvers, usual_solvers_for};
pub use diagnosis::{Diagnosis, Part, Spread, State};
pub use error::Error;
pub use external::External;
pub use facts::{conflict, facts, friction_coefficients};
pub use output::OutputFolder;
pub use terms::legend;
pub use timing::fastest_solve;
pub use verified::{save_verification, verification_table};
