//! The built-in methods, one module each.

mod apgd;
mod apgd_classic;
mod jacobi;
mod nesterov;
mod pgs;
mod reference;

pub use apgd::Apgd;
pub use apgd_classic::ApgdClassic;
pub use jacobi::Jacobi;
pub use pgs::{Pgs, SweepOrder};
pub use reference::reference;

use crate::Registry;

#[rustfmt::skip]
pub(crate) fn register(registry: &mut Registry) {
    registry.register("auto", "The default", |_| Ok(Apgd::default()));
    registry.register("apgd", "Accelerated projected gradient descent, tuned", |_| Ok(Apgd::default()));
    registry.register("apgd-classic", "APGD as published by Melanz et al.", |_| Ok(ApgdClassic::default()));
    registry.register("pgs", "Projected Gauss-Seidel (Anitescu and Tasora)", Pgs::from_settings);
    registry.register("jacobi", "Projected Jacobi (Anitescu and Tasora)", Jacobi::from_settings);
}
