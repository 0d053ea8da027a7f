//! The mass matrix with its Cholesky factor, which is the proof that it is positive definite.

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt::factor::LltError;
use faer::sparse::linalg::{amd, cholesky::simplicial};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use sprs::{CsMat, TriMat};

use crate::operator::fetch_ahead;
use crate::{ProblemError, validate};

/// Up to this bandwidth the given order fills in little, and keeps each body's DOFs together.
const NARROW_BAND: usize = 16;
/// Asymmetry, relative to the diagonal, that printing with six digits explains.
const PRINTED_ASYMMETRY: f64 = 1e-5;
/// Entries of L, or of L⁻¹D, beyond which M is refused: 8 GB.
pub(crate) const MOST_ENTRIES: usize = 500_000_000;
/// The share of a column of L⁻¹D that stays below rounding for any M that doubles can factor.
const NEGLIGIBLE: f64 = 1e-24;

#[derive(Debug)]
pub(crate) struct Mass {
    pub(crate) matrix: CsMat<f64>,
    factor: Factor,
}

#[derive(Debug)]
enum Factor {
    Diagonal { inverse: Vec<f64>, inverse_root: Vec<f64> },
    Sparse(Cholesky),
}

/// PMPᵀ = LLᵀ, by columns with the diagonal first.
#[derive(Debug)]
struct Cholesky {
    position: Vec<usize>,
    starts: Vec<usize>,
    rows: Vec<usize>,
    values: Vec<f64>,
    /// M is not quite symmetric, so a solve needs refining to be one with M as given.
    refine: bool,
}

fn not_definite(row: usize) -> ProblemError {
    ProblemError::new("M", format!("is not positive definite at row {row} (a body without mass or inertia?)"))
}

pub(crate) fn too_large() -> ProblemError {
    ProblemError::new("M", "is too strongly coupled to factor in 8 GB")
}

impl Mass {
    pub(crate) fn new(matrix: CsMat<f64>) -> Result<Self, ProblemError> {
        validate::square("M", &matrix)?;
        let matrix = matrix.into_csc();
        let diagonal: Vec<f64> =
            (0..matrix.rows()).map(|i| matrix.get(i, i).copied().unwrap_or(0.0)).collect();
        if let Some(row) = diagonal.iter().position(|&entry| entry < f64::MIN_POSITIVE) {
            return Err(not_definite(row));
        }
        let coupled = matrix.iter().filter(|(value, _)| **value != 0.0);
        let factor = match coupled.map(|(_, (row, col))| row.abs_diff(col)).max() {
            None | Some(0) => Factor::Diagonal {
                inverse: diagonal.iter().map(|mass| mass.recip()).collect(),
                inverse_root: diagonal.iter().map(|mass| mass.sqrt().recip()).collect(),
            },
            Some(bandwidth) => Factor::Sparse(Cholesky::new(&matrix, &diagonal, bandwidth)?),
        };
        Ok(Self { matrix, factor })
    }

    /// Replaces momenta by velocities.
    pub(crate) fn solve(&self, values: &mut [f64]) {
        match &self.factor {
            Factor::Diagonal { inverse, .. } => values.iter_mut().zip(inverse).for_each(|(v, w)| *v *= w),
            Factor::Sparse(factor) if factor.refine => {
                let momenta = values.to_vec();
                factor.solve(values);
                for _ in 0..2 {
                    let mut error = momenta.clone();
                    self.matrix.iter().for_each(|(mass, (row, col))| error[row] -= mass * values[col]);
                    factor.solve(&mut error);
                    values.iter_mut().zip(error).for_each(|(value, correction)| *value += correction);
                }
            }
            Factor::Sparse(factor) => factor.solve(values),
        }
    }

    pub(crate) fn columns<'a>(&'a self, d: &'a CsMat<f64>) -> UnitMassColumns<'a> {
        let dense = if matches!(self.factor, Factor::Sparse(_)) { d.rows() } else { 0 };
        let (work, reached) = (vec![0.0; dense], vec![false; dense]);
        UnitMassColumns {
            mass: self,
            d,
            rows: Vec::new(),
            values: Vec::new(),
            work,
            reached,
            pending: Vec::new(),
        }
    }
}

impl Cholesky {
    fn new(matrix: &CsMat<f64>, diagonal: &[f64], bandwidth: usize) -> Result<Self, ProblemError> {
        let size = matrix.rows();
        let refine = asymmetry(matrix, diagonal)? > 1e-13;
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
            amd::order(&mut order, &mut position, pattern, amd::Control::default(), stack)
                .map_err(|_| too_large())?;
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
        if counts.iter().sum::<usize>() > MOST_ENTRIES {
            return Err(too_large());
        }
        let symbolic = simplicial::factorize_simplicial_symbolic_cholesky(pattern, tree, &counts, stack)
            .map_err(|_| too_large())?;
        let mut values = vec![0.0; symbolic.len_val()];
        let numeric = SparseColMatRef::new(pattern, upper.data());
        simplicial::factorize_simplicial_numeric_llt(
            &mut values,
            numeric,
            Default::default(),
            &symbolic,
            stack,
        )
        .map_err(|LltError::NonPositivePivot { index }| not_definite(order[index.clamp(1, size) - 1]))?;

        // A singular M can leave a pivot that is positive by rounding alone.
        let (starts, rows) = (symbolic.col_ptr().to_vec(), symbolic.row_idx().to_vec());
        match (0..size).find(|&j| values[starts[j]].powi(2) <= 4.0 * f64::EPSILON * diagonal[order[j]]) {
            Some(column) => Err(not_definite(order[column])),
            None => Ok(Self { position, starts, rows, values, refine }),
        }
    }

    fn below(&self, column: usize) -> impl Iterator<Item = (usize, f64)> {
        let range = self.starts[column] + 1..self.starts[column + 1];
        self.rows[range.clone()].iter().copied().zip(self.values[range].iter().copied())
    }

    fn solve(&self, values: &mut [f64]) {
        let mut work = vec![0.0; values.len()];
        self.position.iter().zip(&*values).for_each(|(&at, &value)| work[at] = value);
        for column in 0..work.len() {
            let value = work[column] / self.values[self.starts[column]];
            work[column] = value;
            self.below(column).for_each(|(row, entry)| work[row] -= entry * value);
        }
        for column in (0..work.len()).rev() {
            let known: f64 = self.below(column).map(|(row, entry)| entry * work[row]).sum();
            work[column] = (work[column] - known) / self.values[self.starts[column]];
        }
        self.position.iter().zip(values).for_each(|(&at, value)| *value = work[at]);
    }
}

fn asymmetry(matrix: &CsMat<f64>, diagonal: &[f64]) -> Result<f64, ProblemError> {
    let mut worst: f64 = 0.0;
    for (value, (row, col)) in matrix.iter() {
        let mirrored = matrix.get(col, row).copied().unwrap_or(0.0);
        worst = worst.max((value - mirrored).abs() / (diagonal[row].sqrt() * diagonal[col].sqrt()));
        if worst > PRINTED_ASYMMETRY {
            let cause =
                format!("is not symmetric: entry ({row}, {col}) is {value:?}, its mirror {mirrored:?}");
            return Err(ProblemError::new("M", cause));
        }
    }
    Ok(worst)
}

/// The columns of a matrix B with BᵀB = DᵀM⁻¹D, computed one at a time: D in coordinates where
/// every mass is 1. See [`Problem::unit_mass_columns`](crate::Problem::unit_mass_columns).
#[derive(Debug)]
pub struct UnitMassColumns<'a> {
    mass: &'a Mass,
    d: &'a CsMat<f64>,
    rows: Vec<usize>,
    values: Vec<f64>,
    work: Vec<f64>,
    reached: Vec<bool>,
    /// The reached rows that are still to be eliminated, descending.
    pending: Vec<usize>,
}

impl UnitMassColumns<'_> {
    /// The row indices, ascending, and the values of one column.
    ///
    /// # Panics
    /// If there is no such column.
    #[inline]
    pub fn column(&mut self, column: usize) -> (&[usize], &[f64]) {
        let range = self.d.indptr().outer_inds_sz(column);
        let (rows, values) = (&self.d.indices()[range.clone()], &self.d.data()[range]);
        self.values.clear();
        match &self.mass.factor {
            Factor::Diagonal { inverse_root, .. } => {
                fetch_ahead(self.d, column, inverse_root);
                self.values.extend(rows.iter().zip(values).map(|(&row, value)| value * inverse_root[row]));
                (rows, &self.values)
            }
            Factor::Sparse(factor) => {
                self.substitute(factor, rows, values);
                (&self.rows, &self.values)
            }
        }
    }

    /// Forward substitution over the entries that it reaches. In a flexible body they fall off
    /// with distance, and are cut once they are far below rounding, which keeps B sparse.
    fn substitute(&mut self, factor: &Cholesky, rows: &[usize], values: &[f64]) {
        let Self { work, reached, pending, .. } = self;
        let mut add = |work: &mut [f64], pending: &mut Vec<usize>, row: usize, value: f64| {
            work[row] += value;
            if !std::mem::replace(&mut reached[row], true) {
                pending.insert(pending.partition_point(|&other| other > row), row);
            }
        };
        rows.iter()
            .zip(values)
            .rev()
            .for_each(|(&row, &value)| add(work, pending, factor.position[row], value));
        self.rows.clear();
        let mut largest = 0.0f64;
        while let Some(row) = pending.pop() {
            let value = std::mem::take(&mut work[row]) / factor.values[factor.starts[row]];
            largest = largest.max(value.abs());
            let kept = value.abs() > NEGLIGIBLE * largest || !value.is_finite();
            self.rows.push(row);
            self.values.push(if kept { value } else { 0.0 });
            if kept {
                factor.below(row).for_each(|(other, entry)| add(work, pending, other, -entry * value));
            }
        }
        self.rows.iter().for_each(|&row| reached[row] = false);
    }
}
