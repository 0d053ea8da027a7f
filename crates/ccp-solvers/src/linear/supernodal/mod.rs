//! The back end for large problems: left-looking supernodal LU and Cholesky factorization.
//!
//! A *panel* is a few neighbouring columns of blocks that share their rows. It is stored as *strips*
//! of 24 rows of numbers, each a row of *tiles* one block wide. That is the layout into which a
//! dense product would first copy its operands, so none is copied. L and Uᵀ have the same panels.
//! Rows are exchanged inside a diagonal block only.

mod panels;
mod schedule;
mod steps;
mod structure;
mod substitution;
mod tile;

use std::sync::Arc;

pub(super) use panels::Panels;
use schedule::{Job, Storage};
pub(super) use structure::Structure;
pub(super) use tile::STRIP_ROWS;
use tile::{Tile, ZERO_COLUMN};

use super::factorization::{Breakdown, Factorization, Slots, Stop, slot_in};
use super::pivot::Pivot;
use crate::kernel::simd::Column;
use crate::support::{Isa, large_vec};

#[derive(Debug)]
pub(super) struct SupernodalFactor<C, const B: usize> {
    structure: Arc<Structure>,
    /// The matrix's lower and upper blocks, by slot.
    matrix: [Vec<[C; B]>; 2],
    lower: Vec<Tile<B>>,
    /// Uᵀ; empty if the matrix is symmetric.
    upper: Vec<Tile<B>>,
    pivots: Vec<Pivot<B>>,
    parallel: bool,
}

impl<C: Column, const B: usize> SupernodalFactor<C, B> {
    pub(super) fn new(structure: Arc<Structure>, symmetric: bool, parallel: bool) -> Self {
        let both = |count: usize| [count, if symmetric { 0 } else { count }];
        let [lower, upper] = both(structure.tiles_before[structure.len()]).map(|count| {
            let mut tiles = large_vec(count);
            tiles.resize(count, [ZERO_COLUMN; B]);
            tiles
        });
        let matrix = both(structure.slot_places.len()).map(|count| vec![[C::default(); B]; count]);
        Self {
            pivots: vec![Pivot::UNSET; structure.position.len()],
            structure,
            matrix,
            lower,
            upper,
            parallel,
        }
    }
}

impl<C: Column, const B: usize> Factorization<C, B> for SupernodalFactor<C, B> {
    fn positions(&self) -> &[u32] {
        &self.structure.position
    }

    fn slot(&self, vertex: u32, other: u32) -> u32 {
        slot_in(&self.structure.matrix, &self.structure.position, vertex, other)
    }

    fn identity(&mut self) -> Slots<'_, C, B> {
        let [lower, upper] = &mut self.matrix;
        Slots::identity(lower, upper, &self.structure.matrix.starts()[..self.pivots.len()])
    }

    fn eliminate(&mut self, isa: Isa, stop: Stop) -> Result<(), Breakdown> {
        let Self { structure, matrix, lower, upper, pivots, parallel } = self;
        let threads = if *parallel { rayon::current_num_threads() } else { 1 };
        let job = Job { structure, matrix: [&matrix[0], &matrix[1]], isa, threads, stop };
        job.forest(0..structure.len(), Storage { lower, upper, pivots })?;
        if pivots.iter().all(Pivot::is_sound) { Ok(()) } else { Err(Breakdown::Pivot) }
    }

    fn set_transposed(&mut self, transposed: bool) {
        Pivot::set_transposed(&mut self.pivots, [&mut self.lower, &mut self.upper], transposed);
    }

    fn solve(&mut self, isa: Isa, values: &mut [C]) {
        let Self { structure, lower, upper, pivots, .. } = &*self;
        substitution::forward(isa, structure, lower, pivots, values);
        substitution::backward(isa, structure, if upper.is_empty() { lower } else { upper }, pivots, values);
    }
}
