//! Which block goes in which lane of which pack.
//!
//! Blocks are cut into *chunks* of neighbours. The chunks of a *phase* share no resource, so they
//! can run at once. All of it depends on the problem alone, never on the number of threads.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::cutting::{COLOURS, Colouring, Cut};
use super::lanes::{Triple, members, set_lane};
use super::simd::LANES;
use crate::support::small::Vec3;
use crate::support::{Lists, NONE, Workspace, kept};
use crate::system::{Pattern, Search};

/// From this many blocks on, locality and threads repay a reordering.
pub(crate) const CHUNKED: usize = 4096;
/// Where any order will do, blocks are sorted within runs of this many, which keeps neighbours close.
const SORTED_RUN: usize = 1024;
/// Packs with free lanes that a block looks through.
const OPEN_PACKS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    /// For methods that update all blocks at once.
    Any,
    /// For Gauss–Seidel: a pack's blocks are uncoupled, and packs go colour by colour.
    Coloured,
    /// For Gauss–Seidel with the same result as one block after another in the problem's order.
    Given,
}

/// Which blocks may share a pack.
pub(super) struct Classes {
    /// The blocks of one constraint have one class.
    pub(super) of_block: Vec<u32>,
    /// The blocks that a constraint of each class takes. They get one lane in consecutive packs.
    pub(super) heights: Vec<usize>,
}

impl Classes {
    /// Keeps only the first block of each constraint.
    fn firsts(&self, mut blocks: Vec<u32>) -> Vec<u32> {
        if self.heights.iter().all(|&height| height == 1) {
            return blocks;
        }
        let (mut is_first, mut next) = (vec![false; self.of_block.len()], 0);
        while let Some(&class) = self.of_block.get(next) {
            is_first[next] = true;
            next += self.heights[class as usize];
        }
        blocks.retain(|&block| is_first[block as usize]);
        blocks
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Layout {
    /// The block in each lane, or `NONE`. Lane 0 is never empty.
    pub(super) packs: Vec<[u32; LANES]>,
    /// For each pack of a Gauss–Seidel order, the first pack after all those that it waits for.
    ready_from: Vec<u32>,
    /// Each phase's chunks, as ranges of packs.
    pub(super) phases: Vec<Vec<Range<usize>>>,
    /// The same chunks, in the order in which they lie in space.
    pub(super) chunks: Vec<Range<usize>>,
}

impl Layout {
    pub(super) fn kept(
        pattern: &Pattern,
        order: Order,
        classes: &Classes,
        workspace: Option<&Workspace>,
    ) -> Arc<Self> {
        let tag = || {
            let heights = classes.heights.iter().map(|&height| height as u32);
            let words = classes.of_block.iter().copied().chain(heights).flat_map(u32::to_le_bytes);
            words.chain([order as u8, u8::from(pattern.has_nodes())]).collect()
        };
        kept(workspace, pattern.reads(), tag, || Self::new(pattern, order, classes))
    }

    /// Lays out three numbers of each block.
    pub(super) fn fill(&self, packed: &mut [Triple], of_block: impl Fn(usize) -> Vec3) {
        for (pack, triple) in self.packs.iter().zip(packed) {
            members(pack).for_each(|(at, block)| set_lane(triple, at, of_block(block)));
        }
    }

    fn new(pattern: &Pattern, order: Order, classes: &Classes) -> Self {
        let mut packer = Packer::new(pattern, order, classes);
        let cut = if pattern.len() < CHUNKED || order == Order::Given {
            Cut::whole(classes.firsts((0..pattern.len() as u32).collect()))
        } else {
            let mut search = Search::new(pattern);
            Cut::new(&classes.firsts(search.islands(true).items), &mut search, &mut packer.colouring)
        };
        let (mut phases, mut chunks) = (Vec::new(), vec![0..0; cut.chunks.len()]);
        for members in cut.phases.iter().filter(|members| !members.is_empty()) {
            let mut place = |chunk: usize| {
                chunks[chunk] = packer.add_chunk(cut.chunks.get(chunk));
                chunks[chunk].clone()
            };
            phases.push(members.iter().map(|&chunk| place(chunk as usize)).collect());
        }
        Self { packs: packer.packs, ready_from: packer.ready_from, phases, chunks }
    }

    /// The first few of these packs, of which none waits for another.
    #[inline(always)]
    pub(super) fn tile(&self, packs: &Range<usize>, most: usize) -> Range<usize> {
        let later = &self.ready_from[packs.start + 1..packs.end.min(packs.start + most)];
        packs.start..packs.start + 1 + later.iter().take_while(|&&pack| pack as usize <= packs.start).count()
    }

    /// How many threads a pass keeps busy on average: all packs, over those of each phase's largest chunk.
    pub(super) fn parallelism(&self) -> f64 {
        let largest = self.phases.iter().filter_map(|phase| phase.iter().map(Range::len).max());
        self.packs.len() as f64 / largest.sum::<usize>().max(1) as f64
    }
}

struct Packer<'a> {
    pattern: &'a Pattern,
    order: Order,
    classes: &'a Classes,
    colouring: Colouring<'a>,
    packs: Vec<[u32; LANES]>,
    ready_from: Vec<u32>,
    /// For each resource, the first pack after the last one that writes it.
    free_from: Vec<u32>,
}

impl<'a> Packer<'a> {
    fn new(pattern: &'a Pattern, order: Order, classes: &'a Classes) -> Self {
        let free_from = vec![0; if order == Order::Any { 0 } else { pattern.resources() }];
        Self {
            pattern,
            order,
            classes,
            colouring: Colouring::new(pattern),
            packs: Vec::with_capacity(pattern.len() / LANES + 8),
            ready_from: Vec::new(),
            free_from,
        }
    }

    fn add_chunk(&mut self, blocks: &[u32]) -> Range<usize> {
        let first = self.packs.len();
        crate::support::prefetch_lists(self.pattern.reads(), blocks);
        let mut by_colour = |run: usize| {
            let (colours, per_run) = (self.colouring.of_runs(blocks, 1), COLOURS + 1);
            let groups =
                colours.iter().enumerate().map(|(at, colour)| (per_run * (at / run)) as u32 + colour);
            Lists::group(per_run * blocks.len().div_ceil(run), groups.zip(blocks.iter().copied())).items
        };
        let reordered = match self.order {
            Order::Coloured => Some(by_colour(blocks.len())),
            Order::Given => None,
            _ if blocks.len() <= LANES => None,
            // Lanes that add to the same node would wait for each other.
            Order::Any if self.pattern.has_nodes() => Some(by_colour(SORTED_RUN)),
            // Rows of like length share a pack, so that its slices need little padding.
            Order::Any => {
                let mut sorted = blocks.to_vec();
                let length = |&block: &u32| Reverse(self.pattern.reads().range(block as usize).len());
                sorted.chunks_mut(SORTED_RUN).for_each(|run| run.sort_unstable_by_key(length));
                Some(sorted)
            }
        };
        // For each class, the packs with free lanes, and how many lanes they have used.
        let mut open: Vec<Vec<(u32, usize)>> = vec![Vec::new(); self.classes.heights.len()];
        for &block in reordered.as_deref().unwrap_or(blocks) {
            let class = self.classes.of_block[block as usize] as usize;
            let (open, height) = (&mut open[class], self.classes.heights[class]);
            let earliest = self.earliest_pack(block);
            let at = open.partition_point(|&(pack, _)| pack < earliest);
            if at == open.len() {
                open.push((self.packs.len() as u32, 0));
                self.packs.extend(std::iter::repeat_n([NONE; LANES], height));
            }
            let (pack, lane) = open[at];
            let stack = &mut self.packs[pack as usize..][..height];
            stack.iter_mut().zip(block..).for_each(|(pack, block)| pack[lane] = block);
            open[at].1 += 1;
            if lane + 1 == LANES {
                open.remove(at);
            } else if open.len() > OPEN_PACKS {
                open.remove(0);
            }
            if self.order != Order::Any {
                self.ready_from.resize(self.packs.len(), 0);
                self.ready_from[pack as usize] = self.ready_from[pack as usize].max(earliest);
                self.pattern
                    .written(block as usize)
                    .iter()
                    .for_each(|&at| self.free_from[at as usize] = pack + 1);
            }
        }
        first..self.packs.len()
    }

    /// A block comes after every earlier block that it is coupled to.
    fn earliest_pack(&self, block: u32) -> u32 {
        if self.order == Order::Any {
            return 0;
        }
        let reads = self.pattern.reads().get(block as usize);
        reads.iter().map(|&resource| self.free_from[resource as usize]).max().unwrap_or(0)
    }
}
