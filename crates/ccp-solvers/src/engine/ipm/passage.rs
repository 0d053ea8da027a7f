//! How the interior point gets past the folds of Coulomb's central path.
//!
//! At a fold a few contacts must jump to another state, and a plain interior point jams. So after a
//! short step the contacts that moved most get a proximal term, which carries them over, and the
//! gap is kept from falling far below the infeasibility that this leaves.

/// The constants that decide the route. All but `shift` act only once a step has jammed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Passage {
    /// After a step shorter than this, contacts are damped.
    pub(super) short_step: f64,
    /// They are those whose squared move is over this share of the largest.
    pub(super) mover: f64,
    /// The proximal weight that such a contact gets first.
    pub(super) first_damping: f64,
    /// What its weight is multiplied by each time it is among them again, and each time it is not.
    pub(super) growth: f64,
    pub(super) decay: f64,
    /// The gap's floor, over the infeasibility.
    pub(super) floor: f64,
    /// The least share of the gap that a step aims to keep.
    pub(super) least_centring: f64,
    /// The share of a warm start's impulses by which its error may move them, on the way to the central
    /// path. A small one keeps near to a start that has passed many folds already.
    pub(super) shift: f64,
}

impl Passage {
    /// Widens the gap until a fold is smooth. It suits a problem with a few of them.
    pub(crate) const BRISK: Self = Self {
        short_step: 0.4,
        mover: 0.1,
        first_damping: 1e-3,
        growth: 10.0,
        decay: 0.5,
        floor: 1.0,
        least_centring: 0.0,
        shift: 0.02,
    };

    /// Keeps the gap narrow, since a wider one takes a pile back over the folds that it has passed.
    pub(crate) const GENTLE: Self = Self {
        short_step: 0.18,
        mover: 0.08,
        first_damping: 1e-4,
        growth: 3.3,
        decay: 0.78,
        floor: 0.005,
        least_centring: 0.5,
        shift: 0.02,
    };

    /// Another first damping takes the method past the folds by another route.
    pub(crate) const fn damped_by(self, factor: f64) -> Self {
        Self { first_damping: factor * self.first_damping, ..self }
    }

    pub(crate) const fn shifted(self, shift: f64) -> Self {
        Self { shift, ..self }
    }

    /// A contact's next proximal weight.
    pub(super) fn damping(&self, damping: f64, is_mover: bool) -> f64 {
        if is_mover { (self.growth * damping).clamp(self.first_damping, 1.0) } else { self.decay * damping }
    }
}
