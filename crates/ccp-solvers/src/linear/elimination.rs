//! The back end for small and thin problems: sparse LU and Cholesky factorization, one block at a
//! time, left-looking and in place. Rows are exchanged inside a diagonal block only.

use std::sync::Arc;

use super::factorization::{Breakdown, Factorization, Slots, Stop, slot_in};
use super::pivot::Pivot;
use super::symbolic::Symbolic;
use crate::kernel::simd::{Column, Vector, Wide, dispatch};
use crate::support::{Isa, Lists, large_vec};

/// Block products between two looks at the clock.
const POLL_EVERY: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct BlockFactor<C, const B: usize> {
    symbolic: Arc<Symbolic>,
    /// The blocks on and below the diagonal, by columns, with zeros in the padding.
    lower: Vec<[C; B]>,
    /// The transposes of those above it, in the mirrored slots; empty if the matrix is symmetric.
    upper: Vec<[C; B]>,
    pivots: Vec<Pivot<B>>,
    /// Where each row lies in the column being computed.
    offsets: Vec<u32>,
}

impl<C: Column, const B: usize> BlockFactor<C, B> {
    pub(super) fn new(symbolic: Arc<Symbolic>, symmetric: bool) -> Self {
        let (size, slots) = (symbolic.columns.len(), symbolic.columns.items.len());
        let blocks = |count| {
            let mut blocks = large_vec(count);
            blocks.resize(count, [C::default(); B]);
            blocks
        };
        Self {
            symbolic,
            lower: blocks(slots),
            upper: blocks(if symmetric { 0 } else { slots }),
            pivots: vec![Pivot::UNSET; size],
            offsets: vec![0; size],
        }
    }

    #[inline(always)]
    fn eliminate_with<V: Vector<Stored = C>>(&mut self, stop: Stop) -> Result<(), Breakdown> {
        let Self { symbolic, lower, upper, pivots, offsets, .. } = self;
        let Symbolic { columns, rows, row_slots, .. } = &**symbolic;
        let (symmetric, mut unpolled, mut sound) = (upper.is_empty(), 0, true);
        for column in 0..columns.len() {
            let own = columns.range(column);
            columns.get(column).iter().zip(0..).for_each(|(&row, offset)| offsets[row as usize] = offset);
            let (lower_done, lower_own) = lower[..own.end].split_at_mut(own.start);
            let (upper_done, upper_own) =
                if symmetric { Default::default() } else { upper[..own.end].split_at_mut(own.start) };
            for (&earlier, &slot) in rows.get(column).iter().zip(&row_slots[rows.range(column)]) {
                let (slot, end) = (slot as usize, columns.range(earlier as usize).end);
                let targets = &columns.items[slot..end];
                if symmetric {
                    subtract::<V, B>(lower_own, offsets, targets, &lower_done[slot..end], &lower_done[slot]);
                } else {
                    subtract::<V, B>(lower_own, offsets, targets, &lower_done[slot..end], &upper_done[slot]);
                    subtract::<V, B>(
                        upper_own,
                        offsets,
                        &targets[1..],
                        &upper_done[slot + 1..end],
                        &lower_done[slot],
                    );
                }
                unpolled += targets.len();
            }
            let pivot = Pivot::new(&lower_own[0], symmetric);
            sound &= pivot.is_sound();
            for block in &mut lower_own[1..] {
                pivot.divide_lower::<V>(block);
            }
            for block in upper_own.iter_mut().skip(1) {
                pivot.divide_upper::<V>(block);
            }
            pivots[column] = pivot;
            if unpolled > POLL_EVERY {
                unpolled = 0;
                if stop() {
                    return Err(Breakdown::Stopped);
                }
            }
        }
        if sound { Ok(()) } else { Err(Breakdown::Pivot) }
    }

    #[inline(always)]
    fn solve_with<V: Vector<Stored = C>>(&self, work: &mut [C]) {
        let Self { symbolic, lower, upper, pivots, .. } = self;
        let columns = &symbolic.columns;
        for (column, pivot) in pivots.iter().enumerate() {
            let solved = pivot.forward(work[column].entries());
            work[column].entries_mut()[..B].copy_from_slice(&solved);
            for (block, &row) in lower[columns.range(column)].iter().zip(columns.get(column)).skip(1) {
                let mut sum = V::load(&work[row as usize]);
                for axis in 0..B {
                    sum = V::load(&block[axis]).mul_sub_from(V::splat(solved[axis]), sum);
                }
                sum.store(&mut work[row as usize]);
            }
        }
        let transposed = if upper.is_empty() { lower } else { upper };
        for (column, pivot) in pivots.iter().enumerate().rev() {
            let mut sums = [V::zero(); B];
            for (block, &row) in
                transposed[columns.range(column)].iter().zip(columns.get(column)).skip(1).rev()
            {
                let known = V::load(&work[row as usize]);
                for axis in 0..B {
                    sums[axis] = V::load(&block[axis]).mul_add(known, sums[axis]);
                }
            }
            work[column] = pivot.backward(&work[column], sums);
        }
    }
}

impl<C: Column, const B: usize> Factorization<C, B> for BlockFactor<C, B> {
    fn positions(&self) -> &[u32] {
        &self.symbolic.position
    }

    fn slot(&self, vertex: u32, other: u32) -> u32 {
        slot_in(&self.symbolic.columns, &self.symbolic.position, vertex, other)
    }

    fn slots(&self, pattern: &Lists) -> Vec<u32> {
        self.symbolic.slots(pattern)
    }

    fn identity(&mut self) -> Slots<'_, C, B> {
        let diagonal = &self.symbolic.columns.starts()[..self.pivots.len()];
        Slots::identity(&mut self.lower, &mut self.upper, diagonal)
    }

    fn eliminate(&mut self, isa: Isa, stop: Stop) -> Result<(), Breakdown> {
        eliminate(isa, self, stop)
    }

    fn set_transposed(&mut self, transposed: bool) {
        Pivot::set_transposed(&mut self.pivots, [&mut self.lower, &mut self.upper], transposed);
    }

    fn solve(&mut self, isa: Isa, values: &mut [C]) {
        solve(isa, self, values);
    }
}

dispatch!(fn eliminate<C, B> = eliminate_with(factor: &mut BlockFactor<C, B>, stop: Stop) -> Result<(), Breakdown>);

#[inline(always)]
fn eliminate_with<V: Wide, C: Column, const B: usize>(
    factor: &mut BlockFactor<C, B>,
    stop: Stop,
) -> Result<(), Breakdown> {
    factor.eliminate_with::<C::Vector<V>>(stop)
}

dispatch!(fn solve<C, B> = solve_with(factor: &BlockFactor<C, B>, values: &mut [C]));

#[inline(always)]
fn solve_with<V: Wide, C: Column, const B: usize>(factor: &BlockFactor<C, B>, values: &mut [C]) {
    factor.solve_with::<C::Vector<V>>(values);
}

/// column[row] −= block·multiplierᵀ, for each block and its row.
#[inline(always)]
fn subtract<V: Vector, const B: usize>(
    column: &mut [[V::Stored; B]],
    offsets: &[u32],
    rows: &[u32],
    blocks: &[[V::Stored; B]],
    multiplier: &[V::Stored; B],
) {
    for (&row, block) in rows.iter().zip(blocks) {
        let target = &mut column[offsets[row as usize] as usize];
        let mut sums = [V::zero(); B];
        for axis in 0..B {
            sums[axis] = V::load(&target[axis]);
        }
        for inner in 0..B {
            let left = V::load(&block[inner]);
            for axis in 0..B {
                sums[axis] = left.mul_sub_from(V::splat(multiplier[inner].entries()[axis]), sums[axis]);
            }
        }
        for axis in 0..B {
            sums[axis].store(&mut target[axis]);
        }
    }
}
