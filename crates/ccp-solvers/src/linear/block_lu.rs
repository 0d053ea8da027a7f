//! The factorization, for a matrix that a sibling crate assembles. None of it is part of the public interface.

use std::sync::{Mutex, PoisonError};

use super::factorization::{Factorization, Slots};
use super::strategy::{Shape, Strategy};
use crate::error::SolveError;
use crate::kernel::simd::{Column, Four, Lanes};
use crate::support::{Isa, Lists, Memory};

/// The diagonal of a symmetric matrix is scaled to this. The back ends raise pivots to 1, which is then rounding.
const DIAGONAL: f64 = 1e16;

/// A matrix of square blocks in a symmetric pattern.
#[derive(Debug)]
pub struct Blocks {
    pattern: Lists,
    block: usize,
    /// Each item's block, by rows.
    values: Vec<f64>,
}

fn refusal() -> SolveError {
    SolveError::Unsupported("the problem's factorization does not fit in memory".into())
}

impl Blocks {
    /// Zeros, with room on the diagonal, for these pairs of vertices, and for their mirror images.
    pub fn new(vertices: usize, block: usize, pairs: &[(u32, u32)]) -> Self {
        let both = pairs.iter().filter(|(a, b)| a != b).flat_map(|&(a, b)| [(a, b), (b, a)]);
        let mut repeated = Lists::group(vertices, both.chain((0..vertices as u32).map(|at| (at, at))));
        let mut pattern = Lists::with_capacity(vertices, vertices + pairs.len());
        for vertex in 0..vertices {
            let range = repeated.range(vertex);
            repeated.items[range].sort_unstable();
            pattern.items.extend(repeated.get(vertex).chunk_by(PartialEq::eq).map(|same| same[0]));
            pattern.close();
        }
        Self { values: vec![0.0; pattern.items.len() * block * block], pattern, block }
    }

    /// Refuses a matrix with so many different blocks.
    pub fn check_room(blocks: usize, block: usize) -> Result<(), SolveError> {
        let bytes = blocks.saturating_mul(2 * size_of::<f64>() * block * block);
        if Memory::default().has_room(bytes) { Ok(()) } else { Err(refusal()) }
    }

    /// A block that is in the pattern, by rows.
    #[inline]
    pub fn block(&mut self, row: usize, column: usize) -> &mut [f64] {
        let place = self.pattern.get(row).partition_point(|&other| (other as usize) < column);
        let size = self.block * self.block;
        &mut self.values[size * (self.pattern.range(row).start + place)..][..size]
    }
}

/// A factor of [`Blocks`] of 3 or 6 rows. Rows are exchanged within a block only.
#[derive(Debug)]
pub struct BlockLu {
    /// Rows and columns are multiplied by these.
    scales: Vec<f64>,
    factor: Mutex<Width>,
}

#[derive(Debug)]
enum Width {
    Narrow(Box<dyn Factorization<Four, 3>>),
    Wide(Box<dyn Factorization<Lanes, 6>>),
}

fn factor<C: Column, const B: usize>(
    matrix: &Blocks,
    scales: &[f64],
    strategy: &Strategy,
    parallel: bool,
) -> Option<Box<dyn Factorization<C, B>>> {
    let (pattern, mut factor) = (&matrix.pattern, strategy.build::<C, B>(&matrix.pattern, parallel, None));
    let (slots, positions) = (factor.slots(pattern), factor.positions().to_vec());
    let Slots { lower, upper } = factor.identity();
    let places = pattern
        .iter()
        .enumerate()
        .flat_map(|(row, columns)| columns.iter().map(move |&at| (row, at as usize)));
    for (((row, column), values), slot) in places.zip(matrix.values.chunks_exact(B * B)).zip(slots) {
        let is_lower = positions[row] >= positions[column];
        let Some(target) = if is_lower { &mut *lower } else { &mut *upper }.get_mut(slot as usize) else {
            continue;
        };
        for (at, value) in values.iter().enumerate() {
            let (i, j) = (at / B, at % B);
            let (outer, inner) = if is_lower { (j, i) } else { (i, j) };
            target[outer].entries_mut()[inner] = scales[B * row + i] * value * scales[B * column + j];
        }
    }
    factor.eliminate(Isa::best(), &|| false).ok().map(|()| factor)
}

fn solve<C: Column, const B: usize>(
    factor: &mut dyn Factorization<C, B>,
    transposed: bool,
    values: &mut [f64],
) {
    let mut work = vec![C::default(); values.len() / B];
    for (block, &at) in values.chunks_exact(B).zip(factor.positions()) {
        work[at as usize].entries_mut()[..B].copy_from_slice(block);
    }
    factor.set_transposed(transposed);
    factor.solve(Isa::best(), &mut work);
    for (block, &at) in values.chunks_exact_mut(B).zip(factor.positions()) {
        block.copy_from_slice(&work[at as usize].entries()[..B]);
    }
}

impl BlockLu {
    /// `None` if a pivot is zero. A `symmetric` matrix must be positive definite. If `parallel`, it uses the
    /// current rayon pool.
    pub fn new(matrix: &mut Blocks, symmetric: bool, parallel: bool) -> Result<Option<Self>, SolveError> {
        let (block, vertices) = (matrix.block, matrix.pattern.len());
        let (shape, memory) = (Shape { block, symmetric }, Memory::default());
        // Asking the system for its free memory costs more than a small factorization.
        let worst = vertices.saturating_mul(vertices).saturating_mul(shape.slot_bytes());
        let room = if memory.has_room(worst) { usize::MAX } else { memory.room() };
        let strategy = Strategy::choose(&matrix.pattern, shape, room, None).ok_or_else(refusal)?;
        let scale = |at: usize| match symmetric {
            true => (DIAGONAL / matrix.block(at / block, at / block)[at % block * (block + 1)]).sqrt(),
            false => 1.0,
        };
        let scales: Vec<f64> = (0..vertices * block).map(scale).collect();
        let factor = match block {
            3 => factor(matrix, &scales, &strategy, parallel).map(Width::Narrow),
            _ => factor(matrix, &scales, &strategy, parallel).map(Width::Wide),
        };
        Ok(factor.map(|factor| Self { scales, factor: factor.into() }))
    }

    /// Replaces a right-hand side by the solution with the matrix, or with its transpose.
    pub fn solve(&self, transposed: bool, values: &mut [f64]) {
        let scale = |values: &mut [f64]| {
            values.iter_mut().zip(&self.scales).for_each(|(value, scale)| *value *= scale)
        };
        scale(values);
        match &mut *self.factor.lock().unwrap_or_else(PoisonError::into_inner) {
            Width::Narrow(factor) => solve(&mut **factor, transposed, values),
            Width::Wide(factor) => solve(&mut **factor, transposed, values),
        }
        scale(values);
    }
}
