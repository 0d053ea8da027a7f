//! Cutting a large problem into chunks of neighbours, and sorting those into phases.
//!
//! A breadth-first search cuts a pile into *slabs*, and a second one inside each slab cuts that into
//! bars, which are the chunks. Every other slab is uncoupled, and so is every other bar of a slab,
//! so a pile needs about four phases. No coordinates are needed.

use crate::support::Lists;
use crate::system::{Pattern, Search};

/// Colours are bits of one word. Groups that find none free all get this one.
pub(crate) const COLOURS: usize = 64;
const MOST_SLABS: usize = 60;
/// A smaller bar would leave too many lanes empty.
const LEAST_BAR: usize = 1000;
/// Two bars of a slab cannot run at once. More than twelve would be too thin to part their neighbours.
const FEWEST_BARS: usize = 4;
const MOST_BARS: usize = 12;

/// Greedy colourings, such that coupled groups of blocks differ.
pub(crate) struct Colouring<'a> {
    pattern: &'a Pattern,
    /// The colours that write each resource; all zero between two colourings.
    used: Vec<u64>,
}

impl<'a> Colouring<'a> {
    pub(crate) fn new(pattern: &'a Pattern) -> Self {
        Self { pattern, used: Vec::new() }
    }

    /// The colour of each run of this many blocks.
    pub(crate) fn of_runs(&mut self, blocks: &[u32], run: usize) -> Vec<u32> {
        let Self { pattern, used } = self;
        used.resize(pattern.resources(), 0);
        let written = |block: &u32| pattern.written(*block as usize);
        let colour = |group: &[u32]| {
            crate::support::prefetch_lists(pattern.reads(), group);
            let read = group.iter().flat_map(|&block| pattern.reads().get(block as usize));
            let colour = read.fold(0, |taken, &resource| taken | used[resource as usize]).trailing_ones();
            group.iter().flat_map(written).for_each(|&at| used[at as usize] |= 1u64.unbounded_shl(colour));
            colour
        };
        let colours = blocks.chunks(run).map(colour).collect();
        // Clearing a word by its index takes about as long as clearing sixteen in a row.
        if used.len() <= 16 * blocks.len() {
            used.fill(0);
        } else {
            blocks.iter().flat_map(written).for_each(|&at| used[at as usize] = 0);
        }
        colours
    }
}

pub(super) struct Cut {
    /// The blocks of each chunk. The chunks go in the order in which they lie in space.
    pub(super) chunks: Lists,
    /// The chunks of each phase, which share no resource. A phase may be empty.
    pub(super) phases: Lists,
}

impl Cut {
    /// One chunk, in the order given.
    pub(super) fn whole(blocks: Vec<u32>) -> Self {
        let mut chunks = Lists::with_capacity(1, 0);
        chunks.items = blocks;
        if !chunks.items.is_empty() {
            chunks.close();
        }
        Self { phases: Lists::group(1, (0..chunks.len() as u32).map(|chunk| (0, chunk))), chunks }
    }

    /// `sequence` is in breadth-first order, and not empty.
    pub(super) fn new(sequence: &[u32], search: &mut Search, colouring: &mut Colouring) -> Self {
        // A pile is about 1.5·∛n levels deep; a slab needs a few of them to part its neighbours.
        let slabs = (4 * ((sequence.len() as f64).cbrt() as usize / 12)).clamp(4, MOST_SLABS);
        let slab_size = sequence.len().div_ceil(slabs);
        let bars = (slab_size / LEAST_BAR / 2 * 2).min(MOST_BARS);
        let (mut chunks, mut phase_of) = (Lists::with_capacity(slabs, sequence.len()), Vec::new());
        let mut add = |chunk: &[u32], slab_colour: u32, bar_colour: u32| {
            chunks.items.extend_from_slice(chunk);
            chunks.close();
            phase_of.push(slab_colour * MOST_BARS as u32 + bar_colour);
        };
        for (slab, slab_colour) in sequence.chunks(slab_size).zip(colouring.of_runs(sequence, slab_size)) {
            if bars < FEWEST_BARS {
                add(slab, slab_colour, 0);
                continue;
            }
            let (slab, bar_size) = (search.within(slab), slab.len().div_ceil(bars));
            for (bar, bar_colour) in slab.chunks(bar_size).zip(colouring.of_runs(&slab, bar_size)) {
                add(bar, slab_colour, bar_colour);
            }
        }
        Self { chunks, phases: Lists::group(slabs * MOST_BARS, phase_of.into_iter().zip(0..)) }
    }
}

// The threads' safety rests on slabs and bars never running out of colours.
const _: () = assert!(MOST_SLABS <= COLOURS && MOST_BARS <= COLOURS);
