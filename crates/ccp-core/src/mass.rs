//! The mass matrix with its factors, which are the proof that it is positive semidefinite.

mod columns;
mod coupled;
mod small;
mod triangles;

use sprs::CsMat;

pub use columns::UnitMassColumns;
use coupled::Coupled;
pub use coupled::{Allowance, Unfactored};
pub(crate) use small::{Refactoring, TREE_DOFS};
use triangles::Triangles;

use crate::cholesky::Cholesky;
pub(crate) use crate::cholesky::Side;
use crate::groups::Groups;
use crate::sparse::{gather, lines, scatter};
use crate::{ProblemError, validate};

/// Up to so many degrees of freedom, any M is handled without allocating.
pub(crate) const FEW_DOFS: usize = 64;
/// Asymmetry, relative to the diagonal, that rounding explains. Beyond it, M gets two factors.
const ROUNDED_ASYMMETRY: f64 = 1e-13;
/// Asymmetry that printing with six digits explains.
const PRINTED_ASYMMETRY: f64 = 1e-5;
/// M is *coupled* if a block has over so many rows, or over the second number where M is larger than a scene of robots.
const HUGE_BLOCK: usize = 256;
const LARGE_BLOCK: usize = 32;
/// The degrees of freedom of a rigid body.
pub(crate) const RIGID_BODY: usize = 6;
/// A pivot below this share of its diagonal entry shows a motion that M hardly resists.
const WEAK_PIVOT: f64 = 1e-6;

#[derive(Debug)]
pub(crate) struct Mass {
    pub(crate) matrix: CsMat<f64>,
    factor: Factor,
    /// The largest entry of M − Mᵀ, relative to the diagonal.
    asymmetry: f64,
}

#[derive(Debug)]
enum Factor {
    Diagonal {
        inverse: Vec<f64>,
        inverse_root: Vec<f64>,
    },
    Sparse(Triangles),
    /// M is coupled, or singular, or nearly so.
    Coupled(Coupled),
}

/// L in PMPᵀ = LLᵀ, by columns with the diagonal first. It is no part of the public interface.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct MassFactor<'a> {
    /// Where each degree of freedom stands in L.
    pub position: &'a [usize],
    pub starts: &'a [usize],
    pub rows: &'a [usize],
    pub lower: &'a [f64],
}

pub(crate) fn indefinite(row: usize) -> ProblemError {
    ProblemError::new("M", format!("is not positive definite at row {row}, nor semidefinite"))
}

/// The diagonal of a matrix that is stored by columns.
pub(crate) fn diagonal_of(matrix: &CsMat<f64>) -> impl Iterator<Item = f64> {
    lines(matrix).enumerate().map(|(at, (rows, values))| rows.binary_search(&at).map_or(0.0, |at| values[at]))
}

impl Mass {
    /// Factors M at once, unless it is coupled.
    pub(crate) fn new(matrix: CsMat<f64>) -> Result<Self, ProblemError> {
        validate::square("M", &matrix)?;
        let matrix = matrix.into_csc();
        let diagonal: Vec<f64> = diagonal_of(&matrix).collect();
        if let Some(row) = diagonal.iter().position(|&entry| entry < 0.0) {
            return Err(indefinite(row));
        }
        let bandwidth = bandwidth(&matrix);
        let asymmetry = if bandwidth == 0 { 0.0 } else { asymmetry(&matrix, &diagonal) };
        let most = if matrix.rows() > TREE_DOFS { LARGE_BLOCK } else { HUGE_BLOCK };
        let is_coupled = bandwidth > 0 && matrix.rows() > most && Groups::of(&matrix).largest() > most;
        let factor = if is_coupled || diagonal.iter().any(|&entry| entry < f64::MIN_POSITIVE) {
            None
        } else if bandwidth == 0 {
            Some(Factor::Diagonal {
                inverse: diagonal.iter().map(|mass| mass.recip()).collect(),
                inverse_root: diagonal.iter().map(|mass| mass.sqrt().recip()).collect(),
            })
        } else {
            Triangles::new(&matrix, &diagonal, bandwidth, asymmetry <= ROUNDED_ASYMMETRY).map(Factor::Sparse)
        };
        let mass = Self { matrix, factor: factor.unwrap_or(Factor::Coupled(Coupled::default())), asymmetry };
        if !is_coupled {
            mass.factor(&Allowance::UNLIMITED).map_err(Unfactored::into_error)?;
        }
        Ok(mass)
    }

    pub(crate) fn symmetric_factor(&self) -> Option<MassFactor<'_>> {
        let Factor::Sparse(Triangles { position, starts, rows, lower, upper: None, .. }) = &self.factor
        else {
            return None;
        };
        Some(MassFactor { position, starts, rows, lower })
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

    fn coupled(&self) -> Option<&Coupled> {
        if let Factor::Coupled(coupled) = &self.factor { Some(coupled) } else { None }
    }

    pub(crate) fn is_coupled(&self) -> bool {
        self.coupled().is_some()
    }

    pub(crate) fn is_factored(&self) -> bool {
        self.coupled().is_none_or(Coupled::is_factored)
    }

    /// Factors a coupled M, unless that is done.
    pub(crate) fn factor(&self, allowance: &Allowance) -> Result<(), Unfactored> {
        self.coupled().map_or(Ok(()), |coupled| coupled.factor(self, allowance).map(|_| ()))
    }

    /// The factor of a coupled M, which is made now if it must be.
    pub(crate) fn cholesky(&self) -> Option<&Cholesky> {
        self.coupled()?.forced(self)
    }

    /// Refuses a row with neither mass nor any constraint.
    pub(crate) fn check_massless_rows(&self, d: &CsMat<f64>) -> Result<(), ProblemError> {
        let mut is_held: Vec<bool> =
            diagonal_of(&self.matrix).map(|mass| mass >= f64::MIN_POSITIVE).collect();
        d.indices().iter().zip(d.data()).for_each(|(&dof, &value)| is_held[dof] |= value != 0.0);
        is_held.iter().position(|held| !held).map_or(Ok(()), |row| {
            let cause =
                format!("is not positive definite at row {row}, which has neither mass nor any constraint");
            Err(ProblemError::new("M", cause))
        })
    }

    /// The dimension of the null space.
    pub(crate) fn nullity(&self) -> usize {
        self.coupled().map_or(0, |coupled| coupled.nullity(self))
    }

    /// The least ratio of a pivot to its diagonal entry, or 0 if M is coupled.
    pub(crate) fn least_pivot(&self) -> f64 {
        match &self.factor {
            Factor::Diagonal { .. } => 1.0,
            Factor::Sparse(factor) => factor.least_pivot,
            Factor::Coupled(_) => 0.0,
        }
    }

    /// The rows at which M is singular, or nearly so.
    pub(crate) fn weak_rows(&self) -> Vec<usize> {
        let ratios: Vec<f64> = match &self.factor {
            Factor::Sparse(factor) if factor.least_pivot < WEAK_PIVOT => {
                diagonal_of(&self.matrix).enumerate().map(|(row, entry)| factor.pivot(row) / entry).collect()
            }
            _ => self.cholesky().map_or_else(Vec::new, |factor| factor.pivot_ratios().collect()),
        };
        (0..ratios.len()).filter(|&row| ratios[row] < WEAK_PIVOT).collect()
    }

    /// Whether each row is in a block that is larger than a rigid body's, or that has a weak row.
    pub(crate) fn soft_rows(&self) -> Vec<bool> {
        let (mut blocks, size) = (Groups::of(&self.matrix), self.matrix.rows());
        let mut members = vec![0; size];
        (0..size).for_each(|row| members[blocks.root(row)] += 1);
        self.weak_rows().into_iter().for_each(|row| members[blocks.root(row)] = usize::MAX);
        (0..size).map(|row| members[blocks.root(row)] > RIGID_BODY).collect()
    }

    /// Replaces momenta by velocities; from the left, with Mᵀ for M. They are NaN if M has no inverse.
    pub(crate) fn solve(&self, side: Side, values: &mut [f64]) {
        let substitute = |values: &mut [f64]| match &self.factor {
            Factor::Diagonal { inverse, .. } => values.iter_mut().zip(inverse).for_each(|(v, w)| *v *= w),
            Factor::Sparse(factor) => factor.solve(side, values),
            Factor::Coupled(coupled) => match coupled.definite(self) {
                Some(factor) => factor.solve_from(side, values),
                None => values.fill(f64::NAN),
            },
        };
        if self.is_symmetric() {
            return substitute(values);
        }
        // Without pivoting, an unsymmetric factorization can lose digits. Refining restores them.
        let mut error: smallvec::SmallVec<[f64; FEW_DOFS]> =
            values.iter().map(|momentum| -momentum).collect();
        substitute(values);
        (if side == Side::Right { scatter } else { gather })(&self.matrix, values, &mut error);
        substitute(&mut error);
        values.iter_mut().zip(error).for_each(|(value, correction)| *value -= correction);
    }

    pub(crate) fn columns<'a>(&'a self, d: &'a CsMat<f64>, side: Side) -> UnitMassColumns<'a> {
        UnitMassColumns::new(self, d, side)
    }
}

fn bandwidth(matrix: &CsMat<f64>) -> usize {
    let of_column = |(column, (rows, values)): (usize, (&[usize], &[f64]))| {
        let mut coupled =
            rows.iter().zip(values).filter(|(_, value)| **value != 0.0).map(|(row, _)| row.abs_diff(column));
        coupled.next().max(coupled.next_back()).unwrap_or(0)
    };
    lines(matrix).enumerate().map(of_column).max().unwrap_or(0)
}

/// Going through the columns in order meets the entries of each row in order, so one cursor for each finds them.
fn asymmetry(matrix: &CsMat<f64>, diagonal: &[f64]) -> f64 {
    let (mut cursors, roots): (Vec<_>, Vec<_>) =
        lines(matrix).zip(diagonal.iter().map(|entry| entry.sqrt())).unzip();
    let mut largest = 0.0f64;
    for (column, (rows, values)) in lines(matrix).enumerate() {
        for (&row, value) in rows.iter().zip(values) {
            let (others, mirrored) = &mut cursors[row];
            while others.first().is_some_and(|&other| other < column) {
                (*others, *mirrored) = (&others[1..], &mirrored[1..]);
            }
            let skew = (value - if others.first() == Some(&column) { mirrored[0] } else { 0.0 }).abs();
            if skew > largest * roots[row] * roots[column] {
                largest = skew / (roots[row] * roots[column]);
            }
        }
    }
    largest
}
