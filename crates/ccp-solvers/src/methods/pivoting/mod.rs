//! Dense pivoting methods on polygonal friction sets.

mod active_set;
mod cholesky;
mod lcp;
mod lemke;

pub use active_set::ActiveSet;
pub use lemke::Lemke;

/// Numbers from 1 to 2 of which no two are close, to keep constraints from becoming active at once.
fn uneven(index: usize) -> f64 {
    1.0 + (index as f64 * 0.618_033_988_749).fract()
}
