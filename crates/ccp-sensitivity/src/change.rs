//! A change of a problem's data, and the change of the solution that follows.

use ccp_core::Problem;
use ccp_solvers::SolveError;
use sprs::CsMat;

use crate::point::check_vector;

/// A direction in which a problem's data change. What is not named stays as it is.
///
/// The parts are those that [`Problem::replace`] takes. A matrix may have any pattern.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct Change<'a> {
    pub(crate) k: Option<&'a [f64]>,
    pub(crate) b: Option<&'a [f64]>,
    pub(crate) r: Option<&'a [f64]>,
    pub(crate) mu: Option<&'a [f64]>,
    pub(crate) m: Option<&'a CsMat<f64>>,
    pub(crate) d: Option<&'a CsMat<f64>>,
    pub(crate) n: Option<&'a CsMat<f64>>,
    pub(crate) compliance: Option<&'a CsMat<f64>>,
}

macro_rules! setters {
    ($($name:ident: $type:ty, $doc:literal;)+) => {$(
        #[doc = $doc]
        pub fn $name(self, $name: &'a $type) -> Self {
            Self { $name: Some($name), ..self }
        }
    )+};
}

impl<'a> Change<'a> {
    setters! {
        k: [f64], "The change of a global problem's k.";
        b: [f64], "The change of a global problem's b.";
        r: [f64], "The change of a local problem's r.";
        mu: [f64], "The change of the coefficients of sliding friction: one for all contacts, or one for each.";
        m: CsMat<f64>, "The change of M.";
        d: CsMat<f64>, "The change of D.";
        n: CsMat<f64>, "The change of N, where it was given.";
        compliance: CsMat<f64>, "The change of the compliance, which may be 0 in the problem.";
    }

    /// Refuses what the problem does not have, and what does not fit it.
    pub(crate) fn check(&self, problem: &Problem) -> Result<(), SolveError> {
        let (rows, dofs) = (problem.rows(), problem.m().map(CsMat::rows));
        let (is_global, contacts) = (problem.is_global(), problem.cones().contacts());
        let absent = |name: &str| {
            let held = match dofs {
                None => "N and r",
                _ if is_global => "M, D, k and b",
                _ => "M, D and r",
            };
            SolveError::Invalid(format!("{name}: cannot change, since this problem is given by {held}"))
        };
        let vectors = [
            ("k", self.k, dofs.filter(|_| is_global), "degree of freedom"),
            ("b", self.b, is_global.then_some(rows), "row"),
            ("r", self.r, (!is_global).then_some(rows), "row"),
            (
                "mu",
                self.mu,
                Some(if self.mu.is_some_and(|mu| mu.len() == 1) { 1 } else { contacts }),
                "contact",
            ),
        ];
        for (name, values, length, each) in vectors {
            if let Some(values) = values {
                check_vector(name, values, (length.ok_or_else(|| absent(name))?, each))?;
            }
        }
        let matrices = [
            ("M", self.m, dofs.map(|dofs| (dofs, dofs))),
            ("D", self.d, dofs.map(|dofs| (dofs, rows))),
            ("N", self.n, dofs.is_none().then_some((rows, rows))),
            ("compliance", self.compliance, Some((rows, rows))),
        ];
        for (name, matrix, shape) in matrices {
            let Some(matrix) = matrix else { continue };
            let (shape, found) = (shape.ok_or_else(|| absent(name))?, matrix.shape());
            if shape != found {
                return Err(SolveError::Invalid(format!(
                    "{name}: expected the shape {shape:?}, found {found:?}"
                )));
            }
            check_vector(name, matrix.data(), (matrix.nnz(), "entry"))?;
        }
        Ok(())
    }
}

/// How a solution moves under a [`Change`], to first order.
#[derive(Debug, Clone, PartialEq)]
pub struct Tangent {
    pub(crate) velocities: Vec<f64>,
    pub(crate) impulses: Vec<f64>,
}

impl Tangent {
    /// The change of a global problem's body velocities, or of a local one's constraint velocities.
    pub fn velocities(&self) -> &[f64] {
        &self.velocities
    }

    /// The change of the impulses.
    pub fn impulses(&self) -> &[f64] {
        &self.impulses
    }
}
