//! Products with sparse matrices, and small dense systems.

pub(crate) use ccp_core::norm::{dot, largest};
use sprs::CsMat;

/// Whether a matrix is applied as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Plain,
    Transposed,
}

/// The indices and the values of a row of a matrix stored by rows, or of a column of one stored by columns.
pub(crate) fn line(matrix: &CsMat<f64>, index: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
    let range = matrix.indptr().outer_inds_sz(index);
    matrix.indices()[range.clone()].iter().copied().zip(matrix.data()[range].iter().copied())
}

/// out += factor·Ax, or the same with Aᵀ.
pub(crate) fn add_product(out: &mut [f64], factor: f64, (matrix, side): (&CsMat<f64>, Side), x: &[f64]) {
    let lines = 0..matrix.outer_dims();
    if matrix.is_csr() == (side == Side::Plain) {
        lines.for_each(|at| out[at] += factor * line(matrix, at).map(|(i, a)| a * x[i]).sum::<f64>());
    } else {
        for (at, weight) in lines.map(|at| (at, factor * x[at])).filter(|(_, weight)| *weight != 0.0) {
            line(matrix, at).for_each(|(i, a)| out[i] += weight * a);
        }
    }
}

/// out += factor·x.
pub(crate) fn add(out: &mut [f64], factor: f64, x: &[f64]) {
    out.iter_mut().zip(x).for_each(|(out, x)| *out += factor * x);
}

/// A number in [−1, 1) that depends on the keys alone.
pub(crate) fn noise(seed: usize, index: usize) -> f64 {
    let mixed = (index as u64 * 1_000_003 + seed as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 11) as f64 / (1u64 << 52) as f64 - 1.0
}

/// Gauss–Jordan elimination on a table of `size` rows, whose columns beyond the first `size` become solutions.
pub(crate) fn eliminate(table: &mut [f64], size: usize) {
    let width = table.len() / size;
    for step in 0..size {
        let height = |row: usize| table[row * width + step].abs();
        let pivot = (step..size).fold(step, |best, row| if height(row) > height(best) { row } else { best });
        if pivot != step {
            (step..width).for_each(|at| table.swap(step * width + at, pivot * width + at));
        }
        let (before, rest) = table.split_at_mut(step * width);
        let (own, after) = rest.split_at_mut(width);
        let inverse = own[step].recip();
        own[step..].iter_mut().for_each(|entry| *entry *= inverse);
        for row in before.chunks_exact_mut(width).chain(after.chunks_exact_mut(width)) {
            let multiplier = row[step];
            add(&mut row[step..], -multiplier, &own[step..]);
        }
    }
}
