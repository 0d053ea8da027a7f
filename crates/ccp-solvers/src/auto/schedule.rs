//! An island's place in the plan.

use super::plan::{self, COULOMB_IPM, NEWTON_FROM_ZERO, PILE_IPM};
use super::stage::{Stage, Start};
use crate::system::System;

/// Stands for the passes of a schedule that has no more.
const CLOSED: usize = usize::MAX;

#[derive(Debug, Clone)]
pub(super) struct Schedule {
    /// The stages that are still to come in this pass, the next one last.
    pending: Vec<Stage>,
    /// The openings and rounds that have been put in `pending`.
    passes: usize,
    is_warm: bool,
}

impl Schedule {
    /// `is_warm` says that the solve did not start from zero.
    pub(super) fn new(is_warm: bool) -> Self {
        Self { pending: Vec::new(), passes: 0, is_warm }
    }

    /// Drops what is left, after a residual has met its rounding error. If the impulses may be
    /// larger than they need be, one more stage looks for smaller ones.
    pub(super) fn close(&mut self, may_be_inflated: bool) {
        let last = (self.passes != CLOSED && may_be_inflated).then_some(NEWTON_FROM_ZERO);
        (self.pending, self.passes) = (Vec::from_iter(last), CLOSED);
    }

    pub(super) fn is_in_first_opening(&self) -> bool {
        self.passes == 1
    }

    pub(super) fn is_warm(&self) -> bool {
        self.is_warm
    }

    pub(super) fn next(&mut self, system: &System, is_pile: bool) -> Option<Stage> {
        if self.pending.is_empty() {
            self.refill(system, is_pile)?;
        }
        let stage = self.pending.pop()?;
        if is_pile && stage.recipe == COULOMB_IPM.recipe && self.is_in_first_opening() {
            self.pending.clear();
            return Some(PILE_IPM);
        }
        Some(stage)
    }

    fn refill(&mut self, system: &System, is_pile: bool) -> Option<()> {
        let openings = 1 + usize::from(self.is_warm);
        self.pending = match self.passes.checked_sub(openings) {
            None => plan::opening(system),
            Some(index) => plan::round(system, is_pile, index)?,
        };
        // A warm start can lead into a trap that a cold one never comes near.
        if self.passes == 1 && self.is_warm {
            self.pending[0].start = Start::NewAttempt;
        }
        self.pending.retain(|stage| stage.suits(system));
        if self.passes == openings && self.pending[0].start == Start::Best {
            self.pending[0].start = Start::BestOfAllAttempts;
        }
        self.pending.reverse();
        self.passes += 1;
        Some(())
    }
}
