//! How a solution follows its problem's data, and which impulses the problem leaves undetermined.
//!
//! ```
//! use ccp_core::{Cones, Model, Problem, sprs::CsMat};
//! use ccp_sensitivity::{Change, Derivative, impulse_range};
//! use ccp_solvers::{Auto, Options, Solver};
//!
//! let problem = Problem::local(CsMat::eye(3), vec![-1.0, 2.0, 0.0], Cones::new(3, vec![0.5])?)?;
//! let solution = Auto::default().solve(&problem, &Options::default().model(Model::Coulomb))?;
//! let tangent = Derivative::new(&solution, 0.0)?.jvp(&Change::default().mu(&[1.0]))?;
//! assert!((tangent.impulses()[1] + 1.0).abs() < 1e-7);
//! let (least, greatest) = impulse_range(&solution, &[1.0, 0.0, 0.0])?;
//! assert_eq!(least, greatest);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod algebra;
mod bodies;
mod change;
mod derivative;
mod edges;
mod equations;
mod factor;
mod gradient;
mod impulse_set;
mod linearization;
mod point;
mod program;
mod regularized;
mod relation;
mod state;

pub use change::{Change, Tangent};
pub use derivative::Derivative;
pub use gradient::Gradient;
#[doc(hidden)]
pub use impulse_set::ImpulseSet;
pub use impulse_set::{impulse_range, least_impulses};
#[doc(hidden)]
pub use point::Point;
