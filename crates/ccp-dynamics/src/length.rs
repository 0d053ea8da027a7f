//! Chooses the length of the next substep from the errors of the last.
//!
//! The scheme keeps a swing's energy only while that length stays the same, and a swing's error passes through 0
//! twice a period. So the length grows only once the error has stayed low for longer than such a passage takes.

use serde::{Deserialize, Serialize};

/// A new length is this share of the one that would just meet the accuracy, and within these factors of the last.
const SAFETY: f64 = 0.9;
const CHANGES: [f64; 2] = [0.2, 4.0];
/// An error must have stayed below E for this many substeps times E, over the root of the accuracy.
/// A swing that just meets the accuracy stays there for 2.5.
const PATIENCE: f64 = 6.0;
/// An error above this that falls to this share of itself in one substep was a jump, and is forgotten.
const JUMP: f64 = 0.1;
/// A substep under this share of the proposal is too short to show an acceleration.
const TELLING: f64 = 0.01;

/// The factor on a substep's length that suits its error, which is 1 where it just meets the accuracy.
pub(crate) fn change_for(error: f64) -> f64 {
    (SAFETY / error.sqrt()).clamp(CHANGES[0], CHANGES[1])
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Length {
    /// The length that the next substep tries first.
    pub(crate) proposal: f64,
    /// The substeps since that was set, their largest error at that length, and the last one.
    held: u32,
    worst: f64,
    last: f64,
}

impl Length {
    pub(crate) fn new(proposal: f64) -> Self {
        Self { proposal, held: 0, worst: 0.0, last: 0.0 }
    }

    pub(crate) fn is_telling(&self, length: f64) -> bool {
        length >= TELLING * self.proposal
    }

    /// The most that the proposal can be after the next substep.
    pub(crate) fn horizon(&self, interval: f64) -> f64 {
        (CHANGES[1] * self.proposal).min(interval)
    }

    /// Notes a substep that was accepted.
    pub(crate) fn note(&mut self, length: f64, error: f64, accuracy: f64, interval: f64) {
        if !self.is_telling(length) {
            return;
        }
        let error = error * (self.proposal / length).powi(2);
        if self.last > JUMP && error < JUMP * self.last {
            *self = Self::new(self.proposal);
        }
        (self.held, self.worst, self.last) = (self.held.saturating_add(1), self.worst.max(error), error);
        let change = change_for(self.worst);
        if change < 1.0 || f64::from(self.held) * accuracy.sqrt() >= PATIENCE * self.worst {
            *self = Self::new((change * self.proposal).min(interval));
        }
    }
}
