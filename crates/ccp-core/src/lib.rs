//! Cone complementarity problems of frictional contact: data, formulations and residuals.
//!
//! ```text
//! M v = k + D γ      u = Dᵀv + b + Cγ = Nγ + r      N = DᵀM⁻¹D + C      r = DᵀM⁻¹k + b
//! ```
//!
//! γ are impulses, v body velocities and u constraint velocities. A solution has γ in the
//! [`Cones`], complementary to u as the [`Model`] says. Plain cones have their contacts first
//! (normal, then tangents), then unilateral rows, then bilateral rows; other [`Law`]s come in any order.
//!
//! Everything here is safe code on the data as given. It is the judge of every solver and
//! the oracle of the tuned kernels.
//!
//! ```
//! use ccp_core::{Cones, Model, Problem, Residual};
//!
//! let problem = Problem::local(sprs::CsMat::eye(3), vec![-1.0, 2.0, 0.0], Cones::new(3, vec![0.5])?)?;
//! assert!(problem.residual(&[1.0, -0.5, 0.0], Model::Coulomb, Residual::Scaled) < 1e-14);
//! # Ok::<(), ccp_core::ProblemError>(())
//! ```

mod arrays;
mod certificate;
#[doc(hidden)]
pub mod cholesky;
mod cones;
mod coupled;
mod error;
mod formulation;
mod friction;
mod groups;
mod law;
mod law_error;
mod law_residual;
mod listing;
mod lists;
mod lumped;
mod mass;
mod matrix_view;
mod memory;
mod names;
#[doc(hidden)]
pub mod norm;
mod operator;
mod ordering;
mod pair;
mod problem;
mod replace;
mod residual;
mod scaled;
mod sites;
mod solution;
mod sparse;
mod spectrum;
mod summary;
mod triangle;
mod validate;
mod work;

pub use arrays::{Arrays, Refiller};
pub use certificate::Certificate;
pub use cones::{Cones, Constraint};
pub use error::ProblemError;
pub use formulation::{Dual, FixedPoint, Primal, Relaxed};
pub use friction::Friction;
pub use law::Law;
pub use law_error::RowWeights;
pub use mass::{MassFactor, UnitMassColumns};
pub use matrix_view::{Indices, MatrixView};
#[doc(hidden)]
pub use memory::available_memory;
pub use names::{Device, Form, Model, Residual, UnknownName};
pub use problem::Problem;
pub use replace::Replacement;
pub use residual::{Evaluation, Judge};
pub use sites::Sites;
pub use solution::{Record, Solution, SolutionParts, Status};
pub use summary::Summary;
pub use triangle::{is_triangular, mirrored};
pub use work::Work;
#[doc(hidden)]
pub use {
    groups::Groups,
    listing::listing,
    lists::{Lists, NONE},
    lumped::mobilities,
    mass::{Allowance, Unfactored},
    ordering::Ordering,
    residual::Breakup,
};
pub use {ndarray, sprs};
