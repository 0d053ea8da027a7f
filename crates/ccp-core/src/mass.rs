//! The mass matrix with its triangular factors, which are the proof that it is positive definite.

mod small;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::cholesky::llt::factor::LltError;
use faer::sparse::linalg::{amd, cholesky::simplicial};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use sprs::{CsMat, TriMat};

pub(crate) use small::{FEW_DOFS, Refactoring, TREE_DOFS};

use crate::sparse::fetch_ahead;
use crate::{ProblemError, validate};

/// Up to this bandwidth the given order fills in little, and keeps each body's DOFs together.
const NARROW_BAND: usize = 16;
/// Asymmetry, relative to the diagonal, that rounding explains. Beyond it, M gets two factors.
const ROUNDED_ASYMMETRY: f64 = 1e-13;
/// Asymmetry that printing with six digits explains.
const PRINTED_ASYMMETRY: f64 = 1e-5;
/// Entries of L, or of L⁻¹D, beyond which M is refused: 8 GB.
pub(crate) const MOST_ENTRIES: usize = 500_000_000;
/// The share of a column of L⁻¹D that stays below rounding for any M that doubles can factor.
const NEGLIGIBLE: f64 = 1e-24;

#[derive(Debug)]
pub(crate) struct Mass {
    pub(crate) matrix: CsMat<f64>,
    factor: Factor,
    /// The largest entry of M − Mᵀ, relative to the diagonal.
    asymmetry: f64,
}

/// The side from which a vector meets M⁻¹ = U⁻ᵀL⁻¹.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    /// It meets U first.
    Left,
    /// It meets L first.
    Right,
}

#[derive(Debug)]
enum Factor {
    Diagonal { inverse: Vec<f64>, inverse_root: Vec<f64> },
    Sparse(Triangles),
}

/// PMPᵀ = LUᵀ, where L and U are lower triangular with one pattern and one diagonal. They are
/// stored by columns, with the diagonal first.
#[derive(Debug, Default)]
struct Triangles {
    position: Vec<usize>,
    starts: Vec<usize>,
    rows: Vec<usize>,
    lower: Vec<f64>,
    /// `None` if U = L.
    upper: Option<Vec<f64>>,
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
        let bandwidth = coupled.map(|(_, (row, col))| row.abs_diff(col)).max().unwrap_or(0);
        let asymmetry = if bandwidth == 0 { 0.0 } else { asymmetry(&matrix, &diagonal) };
        let factor = match bandwidth {
            0 => Factor::Diagonal {
                inverse: diagonal.iter().map(|mass| mass.recip()).collect(),
                inverse_root: diagonal.iter().map(|mass| mass.sqrt().recip()).collect(),
            },
            _ => {
                Factor::Sparse(Triangles::new(&matrix, &diagonal, bandwidth, asymmetry <= ROUNDED_ASYMMETRY)?)
            }
        };
        Ok(Self { matrix, factor, asymmetry })
    }

    pub(crate) fn is_symmetric(&self) -> bool {
        self.asymmetry <= ROUNDED_ASYMMETRY
    }

    pub(crate) fn is_nearly_symmetric(&self) -> bool {
        self.asymmetry <= PRINTED_ASYMMETRY
    }

    pub(crate) fn asymmetry(&self) -> f64 {
        self.asymmetry
    }

    /// Replaces momenta by velocities; from the left, with Mᵀ for M.
    pub(crate) fn solve(&self, side: Side, values: &mut [f64]) {
        match &self.factor {
            Factor::Diagonal { inverse, .. } => values.iter_mut().zip(inverse).for_each(|(v, w)| *v *= w),
            Factor::Sparse(factor) if self.is_symmetric() => factor.solve(side, values),
            // Without pivoting, an unsymmetric factorization can lose digits. Refining restores them.
            Factor::Sparse(factor) => {
                let mut error = values.to_vec();
                factor.solve(side, values);
                for (mass, (row, col)) in self.matrix.iter() {
                    let (to, from) = if side == Side::Right { (row, col) } else { (col, row) };
                    error[to] -= mass * values[from];
                }
                factor.solve(side, &mut error);
                values.iter_mut().zip(error).for_each(|(value, correction)| *value += correction);
            }
        }
    }

    pub(crate) fn columns<'a>(&'a self, d: &'a CsMat<f64>, side: Side) -> UnitMassColumns<'a> {
        let dense = if matches!(self.factor, Factor::Sparse(_)) { d.rows() } else { 0 };
        let (work, reached) = (vec![0.0; dense], vec![false; dense]);
        UnitMassColumns {
            mass: self,
            side,
            d,
            rows: Vec::new(),
            values: Vec::new(),
            work,
            reached,
            pending: Vec::new(),
        }
    }
}

impl Triangles {
    fn new(
        matrix: &CsMat<f64>,
        diagonal: &[f64],
        bandwidth: usize,
        symmetric: bool,
    ) -> Result<Self, ProblemError> {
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
        let (starts, rows) = (symbolic.col_ptr().to_vec(), symbolic.row_idx().to_vec());
        let mut factor = Self { position, starts, rows, lower: vec![0.0; symbolic.len_val()], upper: None };
        if symmetric {
            let (numeric, values) = (SparseColMatRef::new(pattern, upper.data()), &mut factor.lower);
            simplicial::factorize_simplicial_numeric_llt(
                values,
                numeric,
                Default::default(),
                &symbolic,
                stack,
            )
            .map_err(|LltError::NonPositivePivot { index }| not_definite(order[index.clamp(1, size) - 1]))?;
        } else {
            factor.eliminate(matrix);
        }

        // A singular M can leave a pivot that is positive by rounding alone.
        let holds =
            |j: usize| factor.lower[factor.starts[j]].powi(2) > 4.0 * f64::EPSILON * diagonal[order[j]];
        (0..size).find(|&j| !holds(j)).map(|column| not_definite(order[column])).map_or(Ok(factor), Err)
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
    fn below(&self, side: Side, column: usize) -> impl DoubleEndedIterator<Item = (usize, f64)> {
        let range = self.starts[column] + 1..self.starts[column + 1];
        let values = self.upper.as_ref().filter(|_| side == Side::Left).unwrap_or(&self.lower);
        self.rows[range.clone()].iter().copied().zip(values[range].iter().copied())
    }

    fn solve(&self, side: Side, values: &mut [f64]) {
        let other_side = if side == Side::Left { Side::Right } else { Side::Left };
        let mut work = smallvec::SmallVec::<[f64; FEW_DOFS]>::from_slice(values);
        let work = work.as_mut_slice();
        self.position.iter().zip(&*values).for_each(|(&at, &value)| work[at] = value);
        // No division, and no sum of older values, waits for the value that was found last.
        let inverse_pivot = |column: usize| self.lower[self.starts[column]].recip();
        for column in 0..work.len() {
            let value = work[column] * inverse_pivot(column);
            work[column] = value;
            self.below(side, column).for_each(|(row, entry)| work[row] -= entry * value);
        }
        for column in (0..work.len()).rev() {
            let rest = self
                .below(other_side, column)
                .rfold(work[column], |rest, (row, entry)| rest - entry * work[row]);
            work[column] = rest * inverse_pivot(column);
        }
        self.position.iter().zip(values).for_each(|(&at, value)| *value = work[at]);
    }
}

fn asymmetry(matrix: &CsMat<f64>, diagonal: &[f64]) -> f64 {
    let skew = |(value, (row, col)): (&f64, (usize, usize))| {
        (value - matrix.get(col, row).unwrap_or(&0.0)).abs() / (diagonal[row].sqrt() * diagonal[col].sqrt())
    };
    matrix.iter().map(skew).fold(0.0, f64::max)
}

/// The columns of a matrix B with BᵀB = DᵀM⁻¹D, computed one at a time: D in coordinates where
/// every mass is 1. See [`Problem::unit_mass_columns`](crate::Problem::unit_mass_columns).
#[doc(hidden)]
#[derive(Debug)]
pub struct UnitMassColumns<'a> {
    mass: &'a Mass,
    side: Side,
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
    fn substitute(&mut self, factor: &Triangles, rows: &[usize], values: &[f64]) {
        let Self { work, reached, pending, side, .. } = self;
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
            let value = std::mem::take(&mut work[row]) / factor.lower[factor.starts[row]];
            largest = largest.max(value.abs());
            let kept = value.abs() > NEGLIGIBLE * largest || !value.is_finite();
            self.rows.push(row);
            self.values.push(if kept { value } else { 0.0 });
            if kept {
                factor.below(*side, row).for_each(|(other, entry)| add(work, pending, other, -entry * value));
            }
        }
        self.rows.iter().for_each(|&row| reached[row] = false);
    }
}
