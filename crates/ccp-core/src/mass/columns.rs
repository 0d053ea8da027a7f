//! D in coordinates of unit mass.

use sprs::CsMat;

use super::{Factor, Mass, Triangles};
use crate::cholesky::{NEGLIGIBLE, Side, SparseVector};
use crate::sparse::fetch_ahead;

/// The columns of a matrix B with BᵀB = DᵀM⁻¹D, computed one at a time: D in coordinates where
/// every mass is 1. See [`Problem::unit_mass_columns`](crate::Problem::unit_mass_columns).
#[doc(hidden)]
#[derive(Debug)]
pub struct UnitMassColumns<'a> {
    mass: &'a Mass,
    side: Side,
    d: &'a CsMat<f64>,
    found: SparseVector,
    work: Vec<f64>,
    reached: Vec<bool>,
    /// The reached rows that are still to be eliminated, descending.
    pending: Vec<usize>,
}

impl<'a> UnitMassColumns<'a> {
    pub(super) fn new(mass: &'a Mass, d: &'a CsMat<f64>, side: Side) -> Self {
        let dense = if matches!(mass.factor, Factor::Sparse(_)) { d.rows() } else { 0 };
        let (work, reached) = (vec![0.0; dense], vec![false; dense]);
        Self { mass, side, d, found: SparseVector::default(), work, reached, pending: Vec::new() }
    }

    /// The entries of a large factor that the columns so far have read.
    pub(crate) fn work(&self) -> usize {
        self.found.work
    }

    /// The row indices, ascending, and the values of one column.
    ///
    /// # Panics
    /// If there is no such column.
    #[inline]
    pub fn column(&mut self, column: usize) -> (&[usize], &[f64]) {
        let range = self.d.indptr().outer_inds_sz(column);
        let (rows, values) = (&self.d.indices()[range.clone()], &self.d.data()[range]);
        self.found.values.clear();
        match &self.mass.factor {
            Factor::Diagonal { inverse_root, .. } => {
                fetch_ahead(self.d, column, inverse_root);
                self.found
                    .values
                    .extend(rows.iter().zip(values).map(|(&row, value)| value * inverse_root[row]));
                (rows, &self.found.values)
            }
            Factor::Sparse(factor) => {
                self.substitute(factor, rows, values);
                (&self.found.rows, &self.found.values)
            }
            Factor::Coupled(coupled) => {
                let factor = coupled.forced(self.mass);
                factor
                    .iter()
                    .for_each(|factor| factor.forward_sparse(self.side, (rows, values), &mut self.found));
                if coupled.definite(self.mass).is_none() {
                    self.found.values.fill(f64::NAN);
                }
                (&self.found.rows[..self.found.values.len()], &self.found.values)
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
        self.found.rows.clear();
        let mut largest = 0.0f64;
        while let Some(row) = pending.pop() {
            let value = std::mem::take(&mut work[row]) / factor.lower[factor.starts[row]];
            largest = largest.max(value.abs());
            let kept = value.abs() > NEGLIGIBLE * largest || !value.is_finite();
            self.found.rows.push(row);
            self.found.values.push(if kept { value } else { 0.0 });
            if kept {
                factor.below(*side, row).for_each(|(other, entry)| add(work, pending, other, -entry * value));
            }
        }
        self.found.rows.iter().for_each(|&row| reached[row] = false);
    }
}
