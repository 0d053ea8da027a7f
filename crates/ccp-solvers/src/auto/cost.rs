//! The cost model: rough nanoseconds on one thread, from counts alone.
//!
//! No clock is read, so a solve takes the same path every time. Only ratios matter. The `costs`
//! benchmark prints these beside measured times; the factorization's own part is in its plan.

use super::tuning::TUNING;
use crate::system::System;

/// One iteration of APGD, or one sweep.
pub(super) fn iteration(system: &System) -> f64 {
    let per_item = if system.pattern.has_nodes() { TUNING.per_piece } else { TUNING.per_entry };
    TUNING.per_iteration
        + TUNING.per_block * system.len() as f64
        + per_item * system.pattern.reads().items.len() as f64
}

pub(super) fn guessed_factorization(system: &System) -> f64 {
    TUNING.guessed_factorization * (system.len() as f64).sqrt() * iteration(system)
}

/// A Newton-type step without its factorization and solves.
pub(super) fn around_factorization(system: &System) -> f64 {
    TUNING.per_newton_block * system.len() as f64 + TUNING.products_per_newton_step * iteration(system)
}
