//! Dense pivoting methods on polygonal friction sets.

mod active_set;
mod cholesky;
mod lcp;
mod lemke;

pub use active_set::ActiveSet;
pub use lemke::Lemke;
