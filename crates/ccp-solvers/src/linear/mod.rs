//! The one linear system of every Newton-type method: (I + WA)d = h, with W block diagonal.
//!
//! In the *dual* space it is factored as it stands. In the *primal* space, where A = FᵀB, Woodbury's
//! identity leaves I + BWFᵀ, with one block for each body. F is B unless M is not symmetric.
//! Either is ordered and analysed once. `tiled` is the primal matrix once more, made straight from M and D.

// Indexed loops over short arrays of vectors unroll where closures would lose the instruction set.
#![allow(clippy::needless_range_loop)]

mod assembly;
mod block_lu;
mod elimination;
mod factorization;
mod newton_matrix;
mod pivot;
mod plan;
mod strategy;
mod supernodal;
mod symbolic;
pub(crate) mod tiled;

pub use block_lu::{BlockLu, Blocks};
pub(crate) use newton_matrix::NewtonMatrix;
pub(crate) use plan::Plan;
