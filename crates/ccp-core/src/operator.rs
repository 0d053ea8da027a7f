//! The map γ ↦ Nγ, as plain loops over the matrices as given.

use std::hint::black_box;

use sprs::CsMat;

use crate::ProblemError;
use crate::mass::{self, Mass};
use crate::norm::dot;

#[derive(Debug)]
pub(crate) enum Operator {
    /// N, by rows.
    Explicit(CsMat<f64>),
    /// DᵀM⁻¹D, with D by columns.
    Factored { mass: Box<Mass>, d: CsMat<f64> },
}

/// Entries of a vector that the second-level cache holds.
const CACHED: usize = 1 << 16;
/// Stored lines whose entries are fetched together.
const FETCHED_LINES: usize = 128;

/// Before every so many lines, reads the entries of a long vector that they will use. These loads
/// wait for memory together, where the lines' own would wait in turn.
#[inline]
pub(crate) fn fetch_ahead(matrix: &CsMat<f64>, line: usize, vector: &[f64]) {
    if vector.len() > CACHED && line.is_multiple_of(FETCHED_LINES) {
        let (starts, end) = (matrix.indptr(), matrix.outer_dims().min(line + FETCHED_LINES));
        let indices = &matrix.indices()[starts.outer_inds_sz(line).start..starts.outer_inds_sz(end - 1).end];
        black_box(indices.iter().step_by(7).fold(0, |bits, &at| bits ^ vector[at].to_bits()));
    }
}

/// Adds to `out` the product of `x` with each stored line (row or column) of the matrix.
pub(crate) fn gather(matrix: &CsMat<f64>, x: &[f64], out: &mut [f64]) {
    for (index, (line, out)) in matrix.outer_iterator().zip(out).enumerate() {
        fetch_ahead(matrix, index, x);
        *out += line.indices().iter().zip(line.data()).map(|(&at, value)| value * x[at]).sum::<f64>();
    }
}

/// Adds to `out` each stored line of the matrix, times its entry of `x`.
pub(crate) fn scatter(matrix: &CsMat<f64>, x: &[f64], out: &mut [f64]) {
    for (index, (line, &weight)) in matrix.outer_iterator().zip(x).enumerate() {
        fetch_ahead(matrix, index, out);
        if weight != 0.0 {
            line.indices().iter().zip(line.data()).for_each(|(&at, value)| out[at] += value * weight);
        }
    }
}

impl Operator {
    /// Adds the product with `x` to `out`.
    pub(crate) fn accumulate(&self, x: &[f64], out: &mut [f64]) {
        match self {
            // Every cold start asks for this.
            _ if x.iter().all(|&entry| entry == 0.0) => {}
            Self::Explicit(n) => gather(n, x, out),
            Self::Factored { mass, d } => {
                let mut velocities = vec![0.0; d.rows()];
                scatter(d, x, &mut velocities);
                mass.solve(&mut velocities);
                gather(d, &velocities, out);
            }
        }
    }

    /// Adds the transpose's product with `x` to `out`.
    pub(crate) fn accumulate_transposed(&self, x: &[f64], out: &mut [f64]) {
        match self {
            Self::Explicit(n) => scatter(n, x, out),
            Self::Factored { .. } => self.accumulate(x, out),
        }
    }

    /// The matrix, by rows.
    pub(crate) fn assemble(&self) -> CsMat<f64> {
        let (mass, d) = match self {
            Self::Explicit(n) => return n.clone(),
            Self::Factored { d, .. } if d.nnz() == 0 => return CsMat::zero((d.cols(), d.cols())),
            Self::Factored { mass, d } => (mass, d),
        };
        let (mut columns, mut starts, mut rows, mut values) =
            (mass.columns(d), vec![0], Vec::new(), Vec::new());
        for column in 0..d.cols() {
            let (indices, entries) = columns.column(column);
            rows.extend_from_slice(indices);
            values.extend_from_slice(entries);
            starts.push(rows.len());
        }
        let transposed = CsMat::new((d.cols(), d.rows()), starts, rows, values);
        &transposed * &transposed.transpose_view().to_csr()
    }
}

/// The diagonal of DᵀM⁻¹D.
pub(crate) fn factored_diagonal(mass: &Mass, d: &CsMat<f64>) -> Result<Vec<f64>, ProblemError> {
    let (mut columns, mut entries) = (mass.columns(d), 0);
    let square = |column| {
        let (_, values) = columns.column(column);
        entries += values.len();
        if entries > mass::MOST_ENTRIES.max(2 * d.nnz()) {
            Err(mass::too_large())
        } else {
            Ok(dot(values, values))
        }
    };
    (0..d.cols()).map(square).collect()
}
