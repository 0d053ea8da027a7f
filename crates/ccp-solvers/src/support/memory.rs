//! How much memory a solve may spend on N and on factorizations.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// This much is taken without asking the system, which costs more than a small solve.
const NEGLIGIBLE: usize = 16 << 20;

/// One solve's budget: half of its limit, or without one half of what the system has left. The rest is
/// for the problem and the iterates. Clones share it.
#[derive(Debug, Clone, Default)]
pub(crate) struct Memory {
    /// `None` without a limit; else the limit and the bytes that are leased.
    account: Option<(usize, Arc<AtomicUsize>)>,
}

/// Bytes that are taken from a budget until this is dropped.
#[derive(Debug)]
pub(crate) struct Lease(Option<(usize, Arc<AtomicUsize>)>);

impl Memory {
    pub(crate) fn new(limit: Option<usize>) -> Self {
        Self { account: limit.map(|limit| (limit, Arc::default())) }
    }

    /// The bytes that the solve's own limit still allows.
    pub(crate) fn unleased(&self) -> usize {
        let left = |(limit, leased): &(usize, Arc<AtomicUsize>)| {
            (limit / 2).saturating_sub(leased.load(Ordering::Relaxed))
        };
        self.account.as_ref().map_or(usize::MAX, left)
    }

    /// The bytes that may still be taken.
    pub(crate) fn room(&self) -> usize {
        if self.account.is_some() { self.unleased() } else { ccp_core::available_memory() / 2 }
    }

    pub(crate) fn has_room(&self, bytes: usize) -> bool {
        bytes <= if bytes <= NEGLIGIBLE { self.unleased() } else { self.room() }
    }

    /// Takes the bytes, if there is room.
    pub(crate) fn lease(&self, bytes: usize) -> Option<Lease> {
        if !self.has_room(bytes) {
            return None;
        }
        let Some((limit, leased)) = &self.account else { return Some(Lease(None)) };
        let add = |taken: usize| Some(taken + bytes).filter(|&total| total <= limit / 2);
        leased.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).ok()?;
        Some(Lease(Some((bytes, leased.clone()))))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((bytes, leased)) = &self.0 {
            leased.fetch_sub(*bytes, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_wins_over_what_the_system_has_left() {
        let beyond = 4 * ccp_core::available_memory();
        assert!(!Memory::new(None).has_room(beyond) && Memory::new(Some(2 * beyond)).has_room(beyond));
        assert!(Memory::new(None).has_room(2 * NEGLIGIBLE) && !Memory::new(Some(100)).has_room(51));
    }
}
