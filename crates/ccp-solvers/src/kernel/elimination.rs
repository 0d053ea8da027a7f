//! Sparse LU and Cholesky factorization by B×B blocks, left-looking, without allocating.
//!
//! Rows are exchanged inside a diagonal block only. Diagonal blocks are applied by substitution:
//! their explicit inverses would cost every digit once W spans nine orders of magnitude.

use std::sync::Arc;

use super::simd::{Column, Vector};
use crate::linear::Symbolic;

/// Block products between two looks at the clock.
const POLL_EVERY: usize = 1 << 20;

/// An upper triangle with the reciprocals of its diagonal.
type Triangle<const B: usize> = [[f64; B]; B];

/// A factored diagonal block, PA = LU.
#[derive(Debug, Clone, Copy)]
struct Pivot<const B: usize> {
    upper: Triangle<B>,
    lower_transposed: Triangle<B>,
    rows: [u8; B],
}

#[derive(Debug)]
pub(super) struct Factor<C, const B: usize> {
    pub(super) symbolic: Arc<Symbolic>,
    /// The blocks on and below the diagonal, by columns, with zeros in the padding.
    pub(super) lower: Vec<[C; B]>,
    /// The transposes of those above it, in the mirrored slots; empty if the matrix is symmetric.
    pub(super) upper: Vec<[C; B]>,
    pivots: Vec<Pivot<B>>,
    /// Where each row lies in the column being computed.
    offsets: Vec<u32>,
    /// A right-hand side in elimination order, which `solve` replaces by the solution.
    pub(super) work: Vec<C>,
}

impl<C: Column, const B: usize> Factor<C, B> {
    /// A `symmetric` matrix must be at least the identity.
    pub(super) fn new(symbolic: Arc<Symbolic>, symmetric: bool) -> Self {
        let (size, slots) = (symbolic.columns.len(), symbolic.columns.items.len());
        let blocks = |count| {
            let mut blocks = super::large_vec(count);
            blocks.resize(count, [C::default(); B]);
            blocks
        };
        let pivot = Pivot { upper: [[0.0; B]; B], lower_transposed: [[0.0; B]; B], rows: [0; B] };
        Self {
            symbolic,
            lower: blocks(slots),
            upper: blocks(if symmetric { 0 } else { slots }),
            pivots: vec![pivot; size],
            offsets: vec![0; size],
            work: vec![C::default(); size],
        }
    }

    #[inline(always)]
    pub(super) fn set_to_identity(&mut self) {
        self.lower.fill([C::default(); B]);
        self.upper.fill([C::default(); B]);
        for &slot in &self.symbolic.columns.starts()[..self.pivots.len()] {
            (0..B).for_each(|axis| self.lower[slot][axis].entries_mut()[axis] = 1.0);
        }
    }

    /// Replaces the matrix by its factors. False if `stop` cut that short.
    #[inline(always)]
    pub(super) fn eliminate<V: Vector<Stored = C>>(&mut self, stop: &dyn Fn() -> bool) -> bool {
        let Self { symbolic, lower, upper, pivots, offsets, .. } = self;
        let Symbolic { columns, rows, row_slots, .. } = &**symbolic;
        let (symmetric, mut unpolled) = (upper.is_empty(), 0);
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
            let pivot = if symmetric { cholesky(&lower_own[0]) } else { pivoted_lu(&lower_own[0]) };
            for block in &mut lower_own[1..] {
                divide::<V, B>(block, std::array::from_fn(|axis| axis as u8), &pivot.upper);
            }
            for block in upper_own.iter_mut().skip(1) {
                divide::<V, B>(block, pivot.rows, &pivot.lower_transposed);
            }
            pivots[column] = pivot;
            if unpolled > POLL_EVERY {
                unpolled = 0;
                if stop() {
                    return false;
                }
            }
        }
        true
    }

    #[inline(always)]
    pub(super) fn solve<V: Vector<Stored = C>>(&mut self) {
        let Self { symbolic, lower, upper, pivots, work, .. } = self;
        let columns = &symbolic.columns;
        for (column, pivot) in pivots.iter().enumerate() {
            let (given, mut solved) = (work[column], [0.0; B]);
            for axis in 0..B {
                let mut value = given.entries()[usize::from(pivot.rows[axis])];
                (0..axis).for_each(|known| value -= solved[known] * pivot.lower_transposed[known][axis]);
                solved[axis] = value * pivot.lower_transposed[axis][axis];
            }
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
            let mut solved = C::default();
            for axis in (0..B).rev() {
                let mut value = work[column].entries()[axis] - sums[axis].sum();
                (axis + 1..B)
                    .rev()
                    .for_each(|known| value -= pivot.upper[axis][known] * solved.entries()[known]);
                solved.entries_mut()[axis] = value * pivot.upper[axis][axis];
            }
            work[column] = solved;
        }
    }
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

/// block ← (block's columns in this order)·triangle⁻¹.
#[inline(always)]
fn divide<V: Vector, const B: usize>(block: &mut [V::Stored; B], order: [u8; B], triangle: &Triangle<B>) {
    let mut solved = [V::zero(); B];
    for axis in 0..B {
        let mut value = V::load(&block[usize::from(order[axis])]);
        for known in 0..axis {
            value = solved[known].mul_sub_from(V::splat(triangle[known][axis]), value);
        }
        solved[axis] = value * V::splat(triangle[axis][axis]);
    }
    for axis in 0..B {
        solved[axis].store(&mut block[axis]);
    }
}

#[inline(always)]
fn cholesky<C: Column, const B: usize>(block: &[C; B]) -> Pivot<B> {
    let mut upper = [[0.0; B]; B];
    for row in 0..B {
        let mut values: [f64; B] = std::array::from_fn(|column| block[row].entries()[column]);
        for known in 0..row {
            (row..B).for_each(|column| values[column] -= upper[known][row] * upper[known][column]);
        }
        // Only rounding takes a pivot of such a matrix below 1.
        let share = values[row].max(1.0).sqrt().recip();
        (row + 1..B).for_each(|column| upper[row][column] = values[column] * share);
        upper[row][row] = share;
    }
    Pivot { upper, lower_transposed: upper, rows: std::array::from_fn(|row| row as u8) }
}

#[inline(always)]
fn pivoted_lu<C: Column, const B: usize>(block: &[C; B]) -> Pivot<B> {
    let mut matrix: [[f64; B]; B] =
        std::array::from_fn(|row| std::array::from_fn(|at| block[at].entries()[row]));
    let mut rows: [u8; B] = std::array::from_fn(|row| row as u8);
    for step in 0..B {
        // Exchanges only for a clear gain, which is rare and so well predicted.
        for row in step + 1..B {
            if matrix[row][step].abs() > 4.0 * matrix[step][step].abs() {
                matrix.swap(row, step);
                rows.swap(row, step);
            }
        }
        let share = matrix[step][step].recip();
        matrix[step][step] = share;
        for row in step + 1..B {
            let gain = matrix[row][step] * share;
            matrix[row][step] = gain;
            (step + 1..B).for_each(|column| matrix[row][column] -= gain * matrix[step][column]);
        }
    }
    let unit_lower = |row: usize, column: usize| if row == column { 1.0 } else { matrix[column][row] };
    let lower_transposed = std::array::from_fn(|row| std::array::from_fn(|column| unit_lower(row, column)));
    Pivot { upper: matrix, lower_transposed, rows }
}
