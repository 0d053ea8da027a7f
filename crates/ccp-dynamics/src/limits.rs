//! The largest sizes that a scene may ask for. `docs/simulation.md` states them.

use std::fmt::Display;

use crate::error::{Result, require};

/// Bodies, with each part of a compound and each band of a vessel counted as one.
pub(crate) const MOST_SHAPES: usize = 2_000_000;
/// Planes and bands of vessels. Each is tested against every solid.
pub(crate) const MOST_WALLS: usize = 10_000;
pub(crate) const MOST_HULL_POINTS: usize = 100_000;
/// Each pair of them has coefficients.
pub(crate) const MOST_MATERIALS: usize = 1000;
pub(crate) const MOST_STEPS: usize = 1_000_000_000;
/// Of one step.
pub(crate) const MOST_CONTACTS: usize = 20_000_000;
/// What a step takes for each contact: 1.9 to 2.5 kB in piles of spheres under first-order solvers.
const BYTES_PER_CONTACT: usize = 2000;
/// This much is taken without asking the system.
const NEGLIGIBLE_BYTES: usize = 64 << 20;

pub(crate) fn at_most(field: &str, found: usize, most: usize, what: impl Display) -> Result<()> {
    require(found <= most, field, format_args!("a scene has at most {most} {what}, but this makes {found}"))
}

/// Refuses a step with `more` contacts than the last one, if the memory cannot hold them.
pub(crate) fn check_memory(more: usize) -> Result<()> {
    let bytes = more * BYTES_PER_CONTACT;
    let free = if bytes > NEGLIGIBLE_BYTES { ccp_core::available_memory() } else { bytes };
    let (needed, left) = (bytes >> 20, free >> 20);
    require(
        bytes <= free,
        "",
        format_args!("{more} new contacts need {needed} MiB of memory, but {left} MiB are free"),
    )
}
