//! Products with a compressed matrix, as plain loops.

use std::hint::black_box;

use sprs::CsMat;

/// Entries of a vector that the second-level cache holds.
const CACHED: usize = 1 << 16;
/// Stored lines whose entries are fetched together.
const FETCHED_LINES: usize = 128;
/// A rigid body's entries in a column of D. They are consecutive, which saves looking each one up.
const RUN: usize = 6;

/// Before every so many lines, reads the entries of a long vector that they will use. These loads
/// wait for memory together, where the lines' own would wait in turn.
#[inline(always)]
pub(crate) fn fetch_ahead(matrix: &CsMat<f64>, line: usize, vector: &[f64]) {
    if vector.len() > CACHED && line.is_multiple_of(FETCHED_LINES) {
        let (starts, end) = (matrix.indptr(), matrix.outer_dims().min(line + FETCHED_LINES));
        let indices = &matrix.indices()[starts.outer_inds_sz(line).start..starts.outer_inds_sz(end - 1).end];
        black_box(indices.iter().step_by(7).fold(0, |bits, &at| bits ^ vector[at].to_bits()));
    }
}

/// The indices and the values of each stored line (row or column).
#[inline]
pub(crate) fn lines(matrix: &CsMat<f64>) -> impl Iterator<Item = (&[usize], &[f64])> {
    let (starts, indices, values) = (matrix.indptr().into_raw_storage(), matrix.indices(), matrix.data());
    starts.windows(2).map(move |ends| {
        let range = ends[0] - starts[0]..ends[1] - starts[0];
        (&indices[range.clone()], &values[range])
    })
}

/// Takes a line's next entries, with the first one's index, if their indices are consecutive.
#[inline(always)]
fn take_run<'a>(line: &mut (&'a [usize], &'a [f64])) -> Option<(usize, &'a [f64; RUN])> {
    let ((indices, later_indices), (values, later_values)) =
        (line.0.split_first_chunk::<RUN>()?, line.1.split_first_chunk()?);
    (indices[RUN - 1] - indices[0] == RUN - 1).then(|| {
        *line = (later_indices, later_values);
        (indices[0], values)
    })
}

/// Adds to `out` the product of `x` with each stored line of the matrix.
pub(crate) fn gather(matrix: &CsMat<f64>, x: &[f64], out: &mut [f64]) {
    // A diagonal compliance has lines too short for the loop below to pay.
    let starts = matrix.indptr().into_raw_storage();
    if matrix.nnz() == matrix.outer_dims()
        && starts.windows(2).fold(true, |all, ends| all & (ends[1] == ends[0] + 1))
    {
        let entries = matrix.indices().iter().zip(matrix.data());
        return entries.zip(out).for_each(|((&at, value), out)| *out += value * x[at]);
    }
    for (index, ((indices, values), out)) in lines(matrix).zip(out).enumerate() {
        fetch_ahead(matrix, index, x);
        let (mut sum, mut rest) = (0.0, (indices, values));
        while let Some((first, values)) = take_run(&mut rest) {
            sum = values.iter().zip(&x[first..first + RUN]).fold(sum, |sum, (value, x)| sum + value * x);
        }
        *out += rest.0.iter().zip(rest.1).fold(sum, |sum, (&at, value)| sum + value * x[at]);
    }
}

/// Adds to `out` each stored line of the matrix, times its entry of `x`.
pub(crate) fn scatter(matrix: &CsMat<f64>, x: &[f64], out: &mut [f64]) {
    for (index, ((indices, values), &weight)) in lines(matrix).zip(x).enumerate() {
        fetch_ahead(matrix, index, out);
        if weight != 0.0 {
            let mut rest = (indices, values);
            while let Some((first, &values)) = take_run(&mut rest) {
                out[first..first + RUN]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(out, value)| *out += value * weight);
            }
            rest.0.iter().zip(rest.1).for_each(|(&at, value)| out[at] += value * weight);
        }
    }
}
