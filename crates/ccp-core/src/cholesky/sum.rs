//! The matrices that are factored: M, or M + DWDᵀ with a diagonal W, which is never formed.

use sprs::CsMat;

use crate::lists::Lists;

/// Which columns of a matrix have an entry in each row.
pub fn columns_by_row(matrix: &CsMat<f64>) -> Lists {
    let (starts, rows) = (matrix.indptr().into_raw_storage(), matrix.indices());
    let columns = starts.windows(2).zip(0..);
    Lists::group(
        matrix.rows(),
        columns
            .flat_map(|(ends, column)| rows[ends[0]..ends[1]].iter().map(move |&row| (row as u32, column))),
    )
}

/// DWDᵀ.
#[derive(Debug, Clone, Copy)]
pub struct OuterProducts<'a> {
    /// By columns.
    pub d: &'a CsMat<f64>,
    /// Its [`columns_by_row`].
    pub by_row: &'a Lists,
    /// The root of each column's weight.
    pub roots: &'a [f64],
}

#[derive(Debug, Clone, Copy)]
pub struct Sum<'a> {
    /// By columns.
    pub m: &'a CsMat<f64>,
    pub products: Option<OuterProducts<'a>>,
}

#[inline(always)]
fn column_of(matrix: &CsMat<f64>, column: usize) -> (&[usize], &[f64]) {
    let entries = matrix.indptr().outer_inds_sz(column);
    (&matrix.indices()[entries.clone()], &matrix.data()[entries])
}

impl Sum<'_> {
    /// Visits the rows and the values of the terms in one column. Zeros that M stores are left out.
    #[inline(always)]
    pub(super) fn visit(&self, column: usize, mut visit: impl FnMut(usize, f64)) {
        let (rows, values) = column_of(self.m, column);
        rows.iter()
            .zip(values)
            .filter(|(_, value)| **value != 0.0)
            .for_each(|(&row, &value)| visit(row, value));
        let Some(OuterProducts { d, by_row, roots }) = self.products else { return };
        for &other in by_row.get(column) {
            let (rows, values) = column_of(d, other as usize);
            let weight = roots[other as usize].powi(2) * values[rows.partition_point(|&row| row < column)];
            rows.iter().zip(values).for_each(|(&row, value)| visit(row, weight * value));
        }
    }
}
