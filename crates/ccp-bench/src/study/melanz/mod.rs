//! The studies of Melanz et al., section 3. Anti-relaxation is APGD under the Coulomb model.

mod ball;
mod piles;

use ccp_core::Model;

pub(super) use self::ball::run as ball;
pub(super) use self::piles::{compaction, filling, scaling};
use crate::plot::Color;

/// The paper's two curves, in its colours.
const VARIANTS: [(Model, &str, Color); 2] =
    [(Model::Relaxed, "relaxed", Color::nth(0)), (Model::Coulomb, "anti-relaxed", Color::nth(1))];
