//! The factors of an M in small blocks, entry by entry.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::{amd, cholesky::simplicial};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use sprs::{CsMat, TriMat};

use super::FEW_DOFS;
use crate::cholesky::{CLEAR_PIVOT, Side};

/// Up to this bandwidth the given order fills in little, and keeps each body's DOFs together.
const NARROW_BAND: usize = 16;

/// PMPᵀ = LUᵀ, where L and U are lower triangular with one pattern and one diagonal. They are
/// stored by columns, with the diagonal first.
#[derive(Debug, Default)]
pub(super) struct Triangles {
    pub(super) position: Vec<usize>,
    pub(super) starts: Vec<usize>,
    pub(super) rows: Vec<usize>,
    pub(super) lower: Vec<f64>,
    /// `None` if U = L.
    pub(super) upper: Option<Vec<f64>>,
    /// The least ratio of a pivot to its diagonal entry.
    pub(super) least_pivot: f64,
}

impl Triangles {
    /// `None` unless M is clearly definite.
    pub(super) fn new(
        matrix: &CsMat<f64>,
        diagonal: &[f64],
        bandwidth: usize,
        symmetric: bool,
    ) -> Option<Self> {
        let size = matrix.rows();
        let mut position: Vec<usize> = (0..size).collect();
        let mut order = position.clone();
        let mut buffer = MemBuffer::new(StackReq::any_of(&[
            amd::order_scratch::<usize>(size, if bandwidth > NARROW_BAND { matrix.nnz() } else { 0 }),
            simplicial::factorize_simplicial_symbolic_cholesky_scratch::<usize>(size),
            simplicial::factorize_simplicial_numeric_llt_scratch::<usize, f64>(size),
        ]));
        let stack = MemStack::new(&mut buffer);
        if bandwidth > NARROW_BAND {
            let starts = matrix.proper_indptr();
            let pattern = SymbolicSparseColMatRef::new_checked(size, size, &starts, None, matrix.indices());
            amd::order(&mut order, &mut position, pattern, amd::Control::default(), stack).ok()?;
        }

        let mut upper = TriMat::with_capacity((size, size), matrix.nnz());
        for (&value, (row, col)) in matrix.iter().filter(|(value, _)| **value != 0.0) {
            let (i, j) = (position[row], position[col]);
            upper.add_triplet(i.min(j), i.max(j), if i == j { value } else { 0.5 * value });
        }
        let upper: CsMat<f64> = upper.to_csc();
        let starts = upper.proper_indptr();
        let pattern = SymbolicSparseColMatRef::new_checked(size, size, &starts, None, upper.indices());
        let (mut parents, mut counts) = (vec![0; size], vec![0; size]);
        let tree = simplicial::prefactorize_symbolic_cholesky(&mut parents, &mut counts, pattern, stack);
        let symbolic =
            simplicial::factorize_simplicial_symbolic_cholesky(pattern, tree, &counts, stack).ok()?;
        let (starts, rows) = (symbolic.col_ptr().to_vec(), symbolic.row_idx().to_vec());
        let mut factor =
            Self { position, starts, rows, lower: vec![0.0; symbolic.len_val()], ..Self::default() };
        if symmetric {
            let (numeric, values) = (SparseColMatRef::new(pattern, upper.data()), &mut factor.lower);
            simplicial::factorize_simplicial_numeric_llt(
                values,
                numeric,
                Default::default(),
                &symbolic,
                stack,
            )
            .ok()?;
        } else {
            factor.eliminate(matrix);
        }

        // A singular M can leave a pivot that is positive by rounding alone.
        let mut ratios = (0..size).map(|row| factor.pivot(row) / diagonal[row]);
        let least_pivot =
            ratios.try_fold(1.0, |least: f64, ratio| (ratio > CLEAR_PIVOT).then(|| least.min(ratio)))?;
        Some(Self { least_pivot, ..factor })
    }

    pub(super) fn pivot(&self, row: usize) -> f64 {
        self.lower[self.starts[self.position[row]]].powi(2)
    }

    /// Fills in L and U by Gaussian elimination. A pivot that is not positive leaves NaN or 0.
    fn eliminate(&mut self, matrix: &CsMat<f64>) {
        let Self { position, starts, rows, lower, .. } = self;
        let mut upper = lower.clone();
        let slot = |row: usize, column: usize| {
            starts[column] + rows[starts[column]..starts[column + 1]].partition_point(|&other| other < row)
        };
        for (&value, (row, col)) in matrix.iter().filter(|(value, _)| **value != 0.0) {
            let (i, j) = (position[row], position[col]);
            *(if i >= j { &mut lower[slot(i, j)] } else { &mut upper[slot(j, i)] }) = value;
        }
        for column in 0..position.len() {
            let (first, end) = (starts[column], starts[column + 1]);
            let root = lower[first].sqrt();
            (lower[first], upper[first]) = (root, root);
            (first + 1..end).for_each(|at| (lower[at], upper[at]) = (lower[at] / root, upper[at] / root));
            for pivot in first + 1..end {
                let mut target = starts[rows[pivot]];
                for at in pivot..end {
                    // The later column holds every row of this one.
                    while rows[target] < rows[at] {
                        target += 1;
                    }
                    lower[target] -= lower[at] * upper[pivot];
                    upper[target] -= upper[at] * lower[pivot];
                }
            }
        }
        self.upper = Some(upper);
    }

    /// A column, below the diagonal, of the factor that a vector from this side meets first.
    #[inline(always)]
    pub(super) fn below(&self, side: Side, column: usize) -> impl DoubleEndedIterator<Item = (usize, f64)> {
        let range = self.starts[column] + 1..self.starts[column + 1];
        let values = self.upper.as_ref().filter(|_| side == Side::Left).unwrap_or(&self.lower);
        self.rows[range.clone()].iter().copied().zip(values[range].iter().copied())
    }

    pub(super) fn solve(&self, side: Side, values: &mut [f64]) {
        let mut work = smallvec::SmallVec::<[f64; FEW_DOFS]>::from_slice(values);
        let work = work.as_mut_slice();
        self.position.iter().zip(&*values).for_each(|(&at, &value)| work[at] = value);
        // No division, and no sum of older values, waits for the value that was found last.
        let inverse_pivot = |column: usize| self.lower[self.starts[column]].recip();
        for column in 0..work.len() {
            let value = work[column] * inverse_pivot(column);
            work[column] = value;
            if value != 0.0 {
                self.below(side, column).for_each(|(row, entry)| work[row] -= entry * value);
            }
        }
        for column in (0..work.len()).rev() {
            let rest = self
                .below(side.other(), column)
                .rfold(work[column], |rest, (row, entry)| rest - entry * work[row]);
            work[column] = rest * inverse_pivot(column);
        }
        self.position.iter().zip(values).for_each(|(&at, value)| *value = work[at]);
    }
}
