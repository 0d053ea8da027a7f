//! The built-in methods, one module each.

mod admm;
mod amg;
mod apgd;
mod apgd_classic;
mod auto;
mod bb;
mod clarabel;
mod cpg;
mod eom;
mod infeasibility;
mod ipm;
mod jacobi;
mod nesterov;
mod newton;
mod newton_classic;
mod nsgs;
mod pgs;
mod pivoting;
mod reference;
mod smoothed;
mod stabilizer;
#[cfg(test)]
mod tests;

pub use self::clarabel::Clarabel;
pub use admm::Admm;
pub use amg::Amg;
pub use apgd::Apgd;
pub use apgd_classic::ApgdClassic;
pub use auto::Auto;
pub use bb::BarzilaiBorwein;
pub use cpg::{Cpg, Pgd};
pub use eom::EquationsOfMotion;
pub use ipm::Ipm;
pub use jacobi::Jacobi;
pub use newton::Newton;
pub use newton_classic::NewtonClassic;
pub use nsgs::{ContactSolver, Nsgs};
pub use pgs::{Pgs, SweepOrder};
pub use pivoting::{ActiveSet, Lemke};
pub use reference::reference;

use crate::Registry;

#[rustfmt::skip]
pub(crate) fn register(registry: &mut Registry) {
    registry.register("auto", "The default: cheap iterations first, factorizations where they pay", |_| Ok(Auto::default()));
    registry.register("apgd", "Accelerated projected gradient descent, tuned", |_| Ok(Apgd::default()));
    registry.register("apgd-classic", "APGD as published by Melanz et al.", |_| Ok(ApgdClassic::default()));
    registry.register("pgs", "Projected Gauss-Seidel (Anitescu and Tasora)", Pgs::from_settings);
    registry.register("nsgs", "Block Gauss-Seidel with exact one-contact solves", Nsgs::from_settings);
    registry.register("jacobi", "Projected Jacobi (Anitescu and Tasora)", Jacobi::from_settings);
    registry.register("bb", "Projected gradients with Barzilai-Borwein steps", |_| Ok(BarzilaiBorwein::default()));
    registry.register("pgd", "Projected gradient descent (Preclik et al.)", |_| Ok(Pgd::default()));
    registry.register("cpg", "Conjugate projected gradient (Preclik et al.), extended to cones", |_| Ok(Cpg::default()));
    registry.register("admm", "ADMM with an adaptive penalty", Admm::from_settings);
    registry.register("newton", "Proximal semismooth Newton", Newton::from_settings);
    registry.register("newton-classic", "Newton on the natural map (Preclik et al.)", |settings| NewtonClassic::from_settings(settings, 0));
    registry.register("hybrid", "Gauss-Seidel, then newton-classic (Preclik et al.)", |settings| NewtonClassic::from_settings(settings, 200));
    registry.register("eom", "Newton on the equations of motion, in place of PATH", |_| Ok(EquationsOfMotion::default()));
    registry.register("amg", "Algebraic multigrid (Preclik et al.)", Amg::from_settings);
    registry.register("lemke", "Lemke's pivoting on the LCP of a polygonal cone", |_| Ok(Lemke::default()));
    registry.register("active-set", "Anitescu's primal QP by an elastic active-set method", |_| Ok(ActiveSet::default()));
    registry.register("ipm", "Interior point, with the Coulomb term in its Jacobian", |_| Ok(Ipm::default()));
    registry.register("clarabel", "The Clarabel interior-point solver, as a reference", |_| Ok(Clarabel::default()));
}
