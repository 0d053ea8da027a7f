//! The order of the blocks and the nodes on the device. It depends on the pattern alone.

use std::ops::Range;
use std::sync::Arc;

use super::program::GROUP;
use crate::kernel::{CHUNKED, COLOURS, Colouring, Order};
use crate::support::{Lists, NONE, Workspace, kept};
use crate::system::{Pattern, Search};

/// A node with more blocks than this is *crowded*: a whole workgroup sums its pushes.
const CROWDED: u32 = 32;
/// The most pieces that one thread goes through in a dispatch of several levels. It keeps dispatches
/// short, which drivers insist on.
const LONGEST_RUN: usize = 2048;

pub(super) struct Layout {
    /// The blocks of each *level*, which share no resource if the order is for sweeps.
    pub(super) levels: Lists,
    /// Each node's number: by first use, with the crowded ones last.
    pub(super) numbers: Vec<u32>,
    pub(super) uncrowded: usize,
}

impl Layout {
    pub(super) fn kept(pattern: &Pattern, order: Order, workspace: Option<&Workspace>) -> Arc<Self> {
        let tag = || {
            [&[order as u8, u8::from(pattern.has_nodes())][..], &pattern.resources().to_le_bytes()].concat()
        };
        kept(workspace, pattern.reads(), tag, || Self::new(pattern, order))
    }

    fn new(pattern: &Pattern, order: Order) -> Self {
        let sequence = match order == Order::Given || pattern.len() < CHUNKED {
            true => (0..pattern.len() as u32).collect(),
            // Neighbours then find each other's nodes in the cache.
            false => Search::new(pattern).islands(false).items,
        };
        let (numbers, uncrowded) = number_nodes(pattern, &sequence);
        let level_of = match order {
            Order::Any => vec![0; sequence.len()],
            Order::Coloured => {
                in_turn(pattern, &sequence, Colouring::new(pattern).of_runs(&sequence, 1), COLOURS as u32)
            }
            Order::Given => in_turn(pattern, &sequence, vec![0; sequence.len()], 0),
        };
        let count = level_of.iter().max().map_or(0, |&last| last as usize + 1);
        let levels = Lists::group(count, level_of.iter().copied().zip(sequence.iter().copied()));
        Self { levels, numbers, uncrowded }
    }

    /// The levels of each dispatch of a sweep. One workgroup takes many that are no wider than it.
    pub(super) fn runs(&self, pattern: &Pattern) -> Vec<Range<usize>> {
        let (mut runs, mut length): (Vec<Range<usize>>, _) = (Vec::new(), LONGEST_RUN);
        for (level, blocks) in self.levels.iter().enumerate() {
            let pieces = blocks.iter().map(|&block| pattern.reads().range(block as usize).len());
            let own = if blocks.len() > GROUP { LONGEST_RUN } else { 1 + pieces.max().unwrap_or(0) };
            match runs.last_mut().filter(|_| length + own <= LONGEST_RUN) {
                Some(run) => (run.end, length) = (level + 1, length + own),
                None => {
                    runs.push(level..level + 1);
                    length = own;
                }
            }
        }
        runs
    }
}

/// Moves each block of the level `shared` to the first level after the earlier ones that it is coupled to.
fn in_turn(pattern: &Pattern, sequence: &[u32], mut levels: Vec<u32>, shared: u32) -> Vec<u32> {
    let mut free_from = vec![shared; pattern.resources()];
    for (&block, level) in sequence.iter().zip(&mut levels).filter(|(_, level)| **level == shared) {
        *level = pattern
            .reads()
            .get(block as usize)
            .iter()
            .map(|&at| free_from[at as usize])
            .fold(shared, u32::max);
        pattern.written(block as usize).iter().for_each(|&at| free_from[at as usize] = *level + 1);
    }
    levels
}

fn number_nodes(pattern: &Pattern, sequence: &[u32]) -> (Vec<u32>, usize) {
    if !pattern.has_nodes() {
        return (Vec::new(), pattern.len());
    }
    let mut degrees = vec![0u32; pattern.resources()];
    pattern.reads().items.iter().for_each(|&node| degrees[node as usize] += 1);
    let uncrowded = degrees.iter().filter(|&&degree| degree <= CROWDED).count();
    let (mut numbers, mut next) = (vec![NONE; degrees.len()], [0, uncrowded as u32]);
    for blocks in sequence.chunks(GROUP) {
        crate::support::prefetch_lists(pattern.reads(), blocks);
        for &node in blocks.iter().flat_map(|&block| pattern.reads().get(block as usize)) {
            if numbers[node as usize] == NONE {
                let next = &mut next[usize::from(degrees[node as usize] > CROWDED)];
                numbers[node as usize] = std::mem::replace(next, *next + 1);
            }
        }
    }
    (numbers, uncrowded)
}
