//! The studies of Mazhar et al., section 5.

mod convergence;
mod formulations;
mod scaling;

pub(super) use convergence::run as convergence;
pub(super) use formulations::run as formulations;
pub(super) use scaling::run as scaling;

const STAND_INS: &str = "Clarabel stands in for Mosek, and our Newton method on the equations of motion (--form eom) for PATH. \
    apgd-classic is APGD as published; apgd is our tuned version.";
const PILE: &str = "radius 0.1 m, mass 1 kg, μ = 0.25, dropped in layers of 8 by 8 into a bin 2 m wide";
