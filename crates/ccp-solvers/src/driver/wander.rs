//! Earlier iterates, which show how far apart answers of one quality lie when a solve levels off.

use std::collections::VecDeque;

use super::task::Method;

/// A shorter solve has had no time to level off.
const FIRST: usize = 400;
/// The iterates that are kept, each this many times as late as the one before.
const KEPT: usize = 3;
const SPACING: f64 = 1.5;
/// An iterate is about as good as the answer if its residual is at most this many times as large.
const ALIKE: f64 = 3.0;
/// A residual that swings is seldom caught near its best. The closest iterate then serves, up to this factor.
const FARTHEST: f64 = 10.0;

#[derive(Default)]
pub(super) struct Earlier {
    next: usize,
    /// Impulses, the oldest first.
    kept: VecDeque<Vec<f64>>,
}

impl Earlier {
    /// Keeps the method's iterate, if one is due. `impulses` are those that it has just written.
    pub(super) fn offer(&mut self, iteration: usize, method: &mut dyn Method, impulses: &[f64]) {
        if iteration >= self.next.max(FIRST) {
            self.next = (SPACING * iteration as f64) as usize;
            let mut room =
                if self.kept.len() == KEPT { self.kept.pop_front() } else { None }.unwrap_or_default();
            impulses.clone_into(&mut room);
            method.overwrite_with_running(&mut room);
            self.kept.push_back(room);
        }
    }

    /// The iterates that are about as good as an answer with this residual, each with its own.
    pub(super) fn alike(self, residual: f64, judge: impl Fn(&[f64]) -> f64) -> Vec<(f64, Vec<f64>)> {
        let mut judged: Vec<_> = self.kept.into_iter().map(|impulses| (judge(&impulses), impulses)).collect();
        let least = judged.iter().fold(f64::INFINITY, |least, (own, _)| least.min(*own));
        judged.retain(|(own, _)| *own <= ALIKE * residual || (*own == least && least <= FARTHEST * residual));
        judged
    }
}
