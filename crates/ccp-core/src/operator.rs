//! The map γ ↦ Nγ, as plain loops over the matrices as given.

use std::collections::BTreeSet;
use std::sync::Arc;

use sprs::CsMat;

use crate::ProblemError;
use crate::groups::Groups;
use crate::mass::{Mass, RIGID_BODY, Side};
use crate::sparse::{gather, lines, scatter};

#[derive(Debug)]
pub(crate) enum Operator {
    /// N, by rows.
    Explicit(CsMat<f64>),
    /// DᵀM⁻¹D, with D by columns.
    Factored { mass: Arc<Mass>, d: Arc<CsMat<f64>> },
}

impl Operator {
    /// Adds the transpose's product with `x` to `out`.
    pub(crate) fn accumulate_transposed(&self, x: &[f64], out: &mut [f64]) {
        let dofs = if let Self::Factored { d, .. } = self { d.rows() } else { 0 };
        self.accumulate(Side::Left, x, out, &mut vec![0.0; dofs], &mut Vec::new());
    }

    /// Adds the product with `x` to `out`, and Dx to `momenta`, which start at zero.
    pub(crate) fn accumulate(
        &self,
        side: Side,
        x: &[f64],
        out: &mut [f64],
        momenta: &mut [f64],
        scratch: &mut Vec<f64>,
    ) {
        match self {
            Self::Explicit(n) if side == Side::Right => gather(n, x, out),
            Self::Explicit(n) => scatter(n, x, out),
            Self::Factored { mass, d } => {
                scatter(d, x, momenta);
                (*momenta).clone_into(scratch);
                mass.solve(side, scratch);
                gather(d, scratch, out);
            }
        }
    }

    /// The matrix, by rows.
    pub(crate) fn assemble(&self) -> CsMat<f64> {
        let (mass, d) = match self {
            Self::Explicit(n) => return n.clone(),
            Self::Factored { d, .. } if d.nnz() == 0 => return CsMat::zero((d.cols(), d.cols())),
            Self::Factored { mass, d } => (mass, d),
        };
        let transposed = |side: Side| {
            let (mut columns, mut starts, mut rows, mut values) =
                (mass.columns(d, side), vec![0], Vec::new(), Vec::new());
            for column in 0..d.cols() {
                let (indices, entries) = columns.column(column);
                rows.extend_from_slice(indices);
                values.extend_from_slice(entries);
                starts.push(rows.len());
            }
            CsMat::new((d.cols(), d.rows()), starts, rows, values)
        };
        &transposed(Side::Left) * &transposed(Side::Right).transpose_view().to_csr()
    }

    /// A bound on the matrix's entries: two rows meet only where both touch one run of six degrees
    /// of freedom.
    pub(crate) fn entries(&self) -> usize {
        let (mass, d) = match self {
            Self::Explicit(n) => return n.nnz(),
            Self::Factored { mass, d } if mass.is_coupled() => {
                // Rows meet wherever they touch one block of M.
                let (mut blocks, mut touching) = (Groups::of(&mass.matrix), vec![0usize; d.rows()]);
                let mut touched =
                    |dofs: &[usize]| dofs.iter().map(|&dof| blocks.root(dof)).collect::<BTreeSet<_>>();
                lines(d)
                    .for_each(|(dofs, _)| touched(dofs).into_iter().for_each(|block| touching[block] += 1));
                let row = |(dofs, _)| {
                    touched(dofs).into_iter().map(|block| touching[block]).sum::<usize>().min(d.cols())
                };
                return lines(d).map(row).sum();
            }
            Self::Factored { mass, d } => (mass, d),
        };
        let (mut left, mut right) = (mass.columns(d, Side::Left), mass.columns(d, Side::Right));
        fn runs(dofs: &[usize]) -> impl Iterator<Item = usize> {
            dofs.chunk_by(|a, b| a / RIGID_BODY == b / RIGID_BODY).map(|run| run[0] / RIGID_BODY)
        }
        let mut touching = vec![0usize; d.rows().div_ceil(RIGID_BODY)];
        (0..d.cols()).for_each(|column| runs(right.column(column).0).for_each(|run| touching[run] += 1));
        let row = |column| runs(left.column(column).0).map(|run| touching[run]).sum::<usize>().min(d.cols());
        (0..d.cols()).map(row).sum()
    }
}

/// The diagonal of DᵀM⁻¹D.
pub(crate) fn factored_diagonal(mass: &Mass, d: &CsMat<f64>) -> Result<Vec<f64>, ProblemError> {
    let mut right = mass.columns(d, Side::Right);
    let mut left = (!mass.is_symmetric()).then(|| mass.columns(d, Side::Left));
    let entry = |column| {
        let (rows, values) = right.column(column);
        let Some((left_rows, left_values)) = left.as_mut().map(|left| left.column(column)) else {
            return Ok(values.iter().fold(0.0, |sum, value| sum + value * value));
        };
        let beside = |row: &usize| left_rows.binary_search(row).map_or(0.0, |at| left_values[at]);
        let mobility: f64 = rows.iter().zip(values).map(|(row, value)| beside(row) * value).sum();
        if mobility < 0.0 {
            let cause =
                format!("is not positive definite: an impulse on row {column} moves that row backwards");
            return Err(ProblemError::new("M", cause));
        }
        Ok(mobility)
    };
    (0..d.cols()).map(entry).collect()
}
