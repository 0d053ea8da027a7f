//! Supernodal Cholesky factorization of a large sparse matrix that may be singular, such as M + h²K.
//!
//! PAPᵀ = LUᵀ, where L and U are lower triangular with one pattern and one diagonal, and U = L if A is
//! symmetric. A *panel* is a run of columns that share their rows. It is stored row by row, so that a solve
//! streams through it. The diagonal holds reciprocals.

#![allow(missing_docs)]

mod analysis;
mod elimination;
mod substitution;
mod sum;

use std::sync::Arc;

pub use analysis::{Analysis, Graph};
pub(crate) use elimination::CLEAR_PIVOT;
pub use substitution::Reach;
pub(crate) use substitution::{NEGLIGIBLE, PROBES, SparseVector};
pub use sum::{OuterProducts, Sum, columns_by_row};

/// The side from which a vector meets A⁻¹ = U⁻ᵀL⁻¹.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    /// It meets U first.
    Left,
    /// It meets L first.
    Right,
}

impl Side {
    pub(crate) fn other(self) -> Self {
        if self == Self::Left { Self::Right } else { Self::Left }
    }
}

/// Why there is no factor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Breakdown {
    Stopped,
    /// The matrix is not positive semidefinite, as this row shows.
    Indefinite(usize),
}

#[derive(Debug)]
pub struct Cholesky {
    analysis: Arc<Analysis>,
    lower: Vec<f64>,
    /// Empty if the matrix is symmetric.
    upper: Vec<f64>,
    /// Each position's pivot over its diagonal entry. It is 0 where the pivot vanished. A spring then *pins* the row:
    /// one as stiff as that entry, or else the pivot's own rounding.
    pivot_ratios: Vec<f32>,
}

impl Cholesky {
    /// The memory for a factor; [`factor`](Self::factor) fills it.
    pub fn new(analysis: Arc<Analysis>, symmetric: bool) -> Self {
        let (lower, upper) = (Vec::new(), if symmetric { Vec::new() } else { vec![0.0; analysis.stored] });
        Self { pivot_ratios: vec![0.0; analysis.order.len()], analysis, lower, upper }
    }

    pub fn analysis(&self) -> &Arc<Analysis> {
        &self.analysis
    }

    /// Each row's pivot over its diagonal entry.
    pub(crate) fn pivot_ratios(&self) -> impl Iterator<Item = f64> {
        self.analysis.position.iter().map(|&at| f64::from(self.pivot_ratios[at as usize]))
    }

    /// The rows that a vanished pivot has pinned: one for each dimension of the null space.
    pub fn pinned(&self) -> impl Iterator<Item = usize> {
        self.pivot_ratios().enumerate().filter(|(_, ratio)| *ratio == 0.0).map(|(row, _)| row)
    }

    /// The triangle that a vector from this side meets first.
    fn first(&self, side: Side) -> &[f64] {
        if side == Side::Left && !self.upper.is_empty() { &self.upper } else { &self.lower }
    }
}

/// Runs a closure that is marked `#[inline(always)]` with the processor's widest vectors.
#[inline(always)]
pub fn vectorized<T>(run: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(run)
}

/// Calls `$run` with `$name` bound to `$value`, as a constant where it is one of the few listed.
macro_rules! unrolled {
    ($name:ident = $value:expr, [$($few:literal),+], $run:expr) => {
        match $value {
            $($few => {
                let $name = $few;
                $run
            })+
            $name => $run,
        }
    };
}
use unrolled;

#[cfg(test)]
mod tests;
