//! Newton's method on the body velocities, with dense tiles and memory that outlives a solve.
//!
//! Given a penalty R ≥ C, the impulses follow from the velocities: γ = T(z), z = −(Dᵀv + b − εc)/R, with
//! ε = R − C. What is left is Mv − k − Dγ(v) = 0, whose Jacobian is M + DWDᵀ. Where the compliance is
//! definite, ε = 0. A rigid row gets a proximal weight ε around a centre c, which follows the iterates.
//!
//! v itself is never stored. The iterate is the impulses y with Mv = k + Dy, and their velocities u.
//! It reads the problem directly, since making a `System` takes longer than a robot's whole solve.

// Indexed loops over short arrays of vectors unroll where closures would lose the instruction set.
#![allow(clippy::needless_range_loop)]

mod conjugate;
mod hessian;
mod iteration;
mod laws;
mod method;
mod minimum_degree;
mod panels;
mod slots;
mod terms;
#[cfg(test)]
mod tests;
mod tiles;

pub(crate) use iteration::{Ending, VelocityNewton};
pub(crate) use method::{Role, is_dense, start};
