//! The choice of an ordering and a back end, and what they will cost.

use std::sync::Arc;

use ccp_core::Ordering;

use super::elimination::BlockFactor;
use super::factorization::Factorization;
use super::supernodal::{Panels, STRIP_ROWS, Structure, SupernodalFactor};
use super::symbolic::Symbolic;
use crate::kernel::simd::Column;
use crate::support::{Lists, NONE, Workspace, kept};

/// Dissection is tried if it takes at most this share of one factorization. On piles it saves a
/// fifth to two thirds of each.
const DISSECTION_SHARE: f64 = 0.3;
/// The most by which dissection is expected to divide the size of a factor.
const DISSECTION_SHRINKS: usize = 2;
/// With fewer block products than this for each block, panels would be too small to gain.
const LEAST_PANEL_REUSE: f64 = 8.0;

/// What is known of a matrix apart from its pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    /// The rows of a block: 3 or 6.
    pub(super) block: usize,
    pub(super) symmetric: bool,
}

impl Shape {
    fn triangles(self) -> usize {
        if self.symmetric { 1 } else { 2 }
    }

    /// The bytes of one slot, with its indices.
    pub(super) fn slot_bytes(self) -> usize {
        16 + self.triangles() * size_of::<f64>() * self.block * self.block.next_power_of_two()
    }

    fn rates(self) -> Rates {
        if self.block > 3 {
            Rates { block_product: 11.0, block_pass: 8.0, tile_product: 30.0, tile_pass: 24.0 }
        } else {
            Rates { block_product: 2.5, block_pass: 2.5, tile_product: 9.0, tile_pass: 13.0 }
        }
    }
}

/// Nanoseconds to multiply a block or a tile by a block, and to pass over one in a solve.
struct Rates {
    block_product: f64,
    block_pass: f64,
    tile_product: f64,
    tile_pass: f64,
}

#[derive(Debug, Clone)]
enum BackEnd {
    Blocks(Arc<Ordering>),
    Supernodal(Arc<Panels>),
}

/// How to factor the matrices of one pattern.
///
/// The costs are rough nanoseconds on one thread. They come from counts alone, so a choice that
/// rests on them is the same on every run and on any number of threads.
#[derive(Debug, Clone)]
pub(super) struct Strategy {
    shape: Shape,
    back_end: BackEnd,
    /// Whether the order is by nested dissection.
    dissected: bool,
    pub(super) factor_cost: f64,
    pub(super) solve_cost: f64,
    pub(super) bytes: usize,
}

impl Strategy {
    /// `graph` is symmetric. `None` if the factor would take over `most_bytes`.
    pub(super) fn choose(
        graph: &Lists,
        shape: Shape,
        most_bytes: usize,
        workspace: Option<&Workspace>,
    ) -> Option<Self> {
        let mut found = None;
        // Only a choice that the room had no part in is kept, so that keeping it changes no result.
        let free = kept(
            workspace,
            graph,
            || vec![shape.block as u8, shape.symmetric.into()],
            || {
                let (strategy, is_free) = Self::search(graph, shape, most_bytes);
                found = Some(strategy.clone());
                strategy.filter(|_| is_free)
            },
        );
        let fitting = (*free).clone().filter(|strategy| strategy.bytes <= most_bytes);
        fitting.or_else(|| found.unwrap_or_else(|| Self::search(graph, shape, most_bytes).0))
    }

    /// The cheapest strategy that fits, and whether every one that was tried did.
    fn search(graph: &Lists, shape: Shape, most_bytes: usize) -> (Option<Self>, bool) {
        let most_blocks =
            (most_bytes / shape.slot_bytes()).saturating_mul(DISSECTION_SHRINKS).min(NONE as usize / 2);
        let Some(ordering) = Ordering::minimum_degree(graph, most_blocks).map(Arc::new) else {
            return (None, false);
        };
        let (mut best, mut all_fit): (Option<Self>, bool) = (None, true);
        let mut consider = |best: &mut Option<Self>, ordering: Arc<Ordering>, dissected: bool| {
            let has_panels = ordering.updates > LEAST_PANEL_REUSE * ordering.blocks as f64;
            let supernodal = has_panels.then(|| Self::supernodal(graph, shape, &ordering));
            for strategy in [Some(Self::blocks(shape, ordering)), supernodal].into_iter().flatten() {
                if strategy.bytes > most_bytes {
                    all_fit = false;
                } else if best.as_ref().is_none_or(|best| strategy.factor_cost < best.factor_cost) {
                    *best = Some(Self { dissected, ..strategy });
                }
            }
        };
        consider(&mut best, ordering.clone(), false);
        let dissection_cost = Ordering::dissection_cost(graph);
        if best.as_ref().is_none_or(|best| dissection_cost <= DISSECTION_SHARE * best.factor_cost)
            && let Some(ordering) = ordering.dissected(graph, most_blocks)
        {
            consider(&mut best, Arc::new(ordering), true);
        }
        (best, all_fit)
    }

    fn blocks(shape: Shape, ordering: Arc<Ordering>) -> Self {
        let pass = shape.rates().block_pass * ordering.blocks as f64;
        Self {
            shape,
            dissected: false,
            factor_cost: shape.triangles() as f64 * shape.rates().block_product * ordering.updates + pass,
            solve_cost: 2.0 * pass,
            bytes: ordering.blocks * shape.slot_bytes(),
            back_end: BackEnd::Blocks(ordering),
        }
    }

    fn supernodal(graph: &Lists, shape: Shape, ordering: &Ordering) -> Self {
        let panels = Panels::new(ordering, shape.block);
        let tile_bytes = shape.triangles() * size_of::<f64>() * STRIP_ROWS * shape.block;
        // The matrix has slots of its own, and a pivot takes about one more.
        let slots = graph.items.len() / 2 + 2 * graph.len();
        Self {
            shape,
            dissected: false,
            factor_cost: shape.triangles() as f64 * shape.rates().tile_product * panels.work,
            solve_cost: 2.0 * shape.rates().tile_pass * panels.tiles as f64,
            bytes: panels.tiles * tile_bytes + slots * shape.slot_bytes() + panels.indices * size_of::<u32>(),
            back_end: BackEnd::Supernodal(Arc::new(panels)),
        }
    }

    /// The back end, for the graph that was given to `choose`. If `parallel`, it may use the rayon
    /// pool that is current when it runs.
    pub(super) fn build<C: Column, const B: usize>(
        &self,
        graph: &Lists,
        parallel: bool,
        workspace: Option<&Workspace>,
    ) -> Box<dyn Factorization<C, B>> {
        assert_eq!(B, self.shape.block);
        let tag = || vec![B as u8, self.dissected.into()];
        match &self.back_end {
            BackEnd::Blocks(ordering) => {
                let symbolic = kept(workspace, graph, tag, || Symbolic::new(graph, ordering));
                Box::new(BlockFactor::new(symbolic, self.shape.symmetric))
            }
            BackEnd::Supernodal(panels) => {
                let structure = kept(workspace, graph, tag, || Structure::new(graph, panels, B));
                Box::new(SupernodalFactor::new(structure, self.shape.symmetric, parallel))
            }
        }
    }
}

#[cfg(test)]
mod tests;
