//! A matrix with entries on one side of its diagonal only, which is often half of a symmetric one.

use sprs::{CsMat, TriMat};

use crate::ProblemError;

/// An entry this small beside its two diagonal entries is rounding.
const NEGLIGIBLE: f64 = 1e-9;
/// How far printing with few digits can lift an entry of a semidefinite matrix above its diagonal entries.
const PRINTED: f64 = 1.001;

/// Whether there are entries on one side of the diagonal and none on the other.
#[doc(hidden)]
pub fn is_triangular(matrix: &CsMat<f64>) -> bool {
    let any =
        |side: fn(usize, usize) -> bool| matrix.iter().any(|(&value, (i, j))| value != 0.0 && side(i, j));
    any(|row, column| row < column) != any(|row, column| row > column)
}

/// The symmetric matrix of which `matrix` is one triangle, or `None` if it is meant as it is.
///
/// This is the rule of files, of [`Arrays`](crate::Arrays), of Python and of C. `name` is `M`, `N` or
/// `compliance`, and `mirror` what the user says of it. If they say nothing, a triangle of M or of the
/// compliance is mirrored. One of N is refused, since complementarity problems with a triangular matrix
/// exist too, unless it cannot be half of a semidefinite matrix.
pub fn mirrored(
    name: &'static str,
    matrix: &CsMat<f64>,
    mirror: Option<bool>,
) -> Result<Option<CsMat<f64>>, ProblemError> {
    if mirror == Some(false) || matrix.rows() != matrix.cols() || !is_triangular(matrix) {
        return Ok(None);
    }
    let off_diagonal = || matrix.iter().filter(|(_, (i, j))| i != j);
    if mirror.is_none() && name == "N" {
        let root = |row| matrix.get(row, row).map_or(0.0, |entry| entry.abs().sqrt());
        let exceeds = |share| off_diagonal().any(|(value, (i, j))| value.abs() > share * root(i) * root(j));
        if exceeds(PRINTED) || !exceeds(NEGLIGIBLE) {
            return Ok(None);
        }
        let cause = "has entries in one triangle only; set mirror to true if that is half of a symmetric \
                     matrix, or to false if it is all";
        return Err(ProblemError::new(name, cause));
    }
    let mut whole = TriMat::with_capacity(matrix.shape(), 2 * matrix.nnz());
    matrix.iter().for_each(|(&value, (i, j))| whole.add_triplet(i, j, value));
    off_diagonal().for_each(|(&value, (i, j))| whole.add_triplet(j, i, value));
    Ok(Some(whole.to_csc()))
}
