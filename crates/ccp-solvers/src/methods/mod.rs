//! The built-in methods, one module each.

mod admm;
mod amg;
mod apgd;
mod apgd_classic;
mod apgs;
mod auto;
mod bb;
#[cfg(feature = "clarabel")]
mod clarabel;
mod cpg;
mod eom;
mod ipm;
mod jacobi;
mod newton;
mod newton_classic;
mod nsgs;
mod pgs;
mod pivoting;
mod reference;
mod splitting;
mod stabilizer;
#[cfg(test)]
mod tests;
mod velocity_newton;

#[cfg(feature = "clarabel")]
pub(crate) use self::clarabel::Clarabel;
pub(crate) use admm::Admm;
pub(crate) use amg::Amg;
pub use apgd::Apgd;
pub(crate) use apgd_classic::ApgdClassic;
pub use apgs::Apgs;
pub use auto::Auto;
pub(crate) use bb::BarzilaiBorwein;
pub(crate) use cpg::{Cpg, Pgd};
pub(crate) use eom::EquationsOfMotion;
pub use ipm::Ipm;
pub(crate) use jacobi::Jacobi;
pub(crate) use newton::Newton;
pub(crate) use newton_classic::NewtonClassic;
pub(crate) use nsgs::Nsgs;
pub use pgs::Pgs;
pub(crate) use pivoting::{ActiveSet, Lemke};
pub use reference::reference;
pub(crate) use splitting::Splitting;
pub(crate) use velocity_newton::VelocityNewton;
