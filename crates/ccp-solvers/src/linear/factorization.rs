//! What a back end does: it names a slot for each block of a matrix, eliminates, and solves.
//!
//! The matrix has B×B blocks in a symmetric pattern. A *vertex* is a row of blocks, and its
//! *position* is its turn in the elimination.

use std::fmt::Debug;

use crate::kernel::simd::Column;
use crate::support::{Isa, Lists};

/// Says whether to give up now.
pub(super) type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// Why a factorization is of no use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Breakdown {
    /// The clock cut it short.
    Stopped,
    /// A pivot is zero or not finite. A solve is allowed, and gives numbers that mean nothing.
    Pivot,
}

/// A matrix by slots. Each block is stored by columns, and its padding must stay zero.
pub(super) struct Slots<'a, C, const B: usize> {
    /// The blocks whose row's position is at least their column's.
    pub(super) lower: &'a mut [[C; B]],
    /// The transposes of the others; empty if the matrix is symmetric.
    pub(super) upper: &'a mut [[C; B]],
}

impl<'a, C: Column, const B: usize> Slots<'a, C, B> {
    /// Overwrites the blocks with the identity, which has these slots on its diagonal.
    pub(super) fn identity(lower: &'a mut [[C; B]], upper: &'a mut [[C; B]], diagonal: &[usize]) -> Self {
        lower.fill([C::default(); B]);
        upper.fill([C::default(); B]);
        for &slot in diagonal {
            (0..B).for_each(|axis| lower[slot][axis].entries_mut()[axis] = 1.0);
        }
        Self { lower, upper }
    }
}

/// A factorization of matrices with one pattern. A symmetric matrix must be at least the identity.
pub(super) trait Factorization<C, const B: usize>: Debug + Send + Sync {
    /// The position of each vertex.
    fn positions(&self) -> &[u32];

    /// The slot of both blocks that couple two neighbours, or of a vertex's diagonal block.
    fn slot(&self, vertex: u32, other: u32) -> u32;

    /// The slot of each item of the pattern.
    fn slots(&self, pattern: &Lists) -> Vec<u32> {
        let pairs = pattern.iter().zip(0..).flat_map(|(row, at)| row.iter().map(move |&other| (at, other)));
        pairs.map(|(vertex, other)| self.slot(vertex, other)).collect()
    }

    /// Sets the matrix to the identity, for the caller to add to.
    fn identity(&mut self) -> Slots<'_, C, B>;

    /// Factors the matrix, once after each `identity`.
    fn eliminate(&mut self, isa: Isa, stop: Stop) -> Result<(), Breakdown>;

    /// Has later solves use the factored matrix's transpose, or the matrix itself again.
    fn set_transposed(&mut self, transposed: bool);

    /// Replaces a right-hand side by the solution. Both go by position, with zeros as padding.
    fn solve(&mut self, isa: Isa, values: &mut [C]);
}

/// The slot that couples two vertices, where the slots are the items of `columns`: the ascending
/// positions of the rows in each column.
pub(super) fn slot_in(columns: &Lists, positions: &[u32], vertex: u32, other: u32) -> u32 {
    let (a, b) = (positions[vertex as usize], positions[other as usize]);
    let (column, row) = (a.min(b) as usize, a.max(b));
    (columns.range(column).start + columns.get(column).partition_point(|&earlier| earlier < row)) as u32
}
