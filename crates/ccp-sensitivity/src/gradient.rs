//! The gradient of one number by a problem's data.

use ccp_core::Problem;
use sprs::CsMat;

/// The gradient of a weighted sum of a solution's velocities and impulses.
///
/// It has a part for each datum that the problem has. A matrix's part has that matrix's pattern, and is formed
/// when it is asked for. Every entry counts by itself, in a symmetric matrix too.
#[derive(Debug, Clone)]
pub struct Gradient {
    pub(crate) problem: Problem,
    /// By the momenta, by the constraint velocities' offsets, and by each contact's μ.
    pub(crate) momenta: Vec<f64>,
    pub(crate) offsets: Vec<f64>,
    pub(crate) mu: Vec<f64>,
    /// The solution at which it is taken.
    pub(crate) velocities: Vec<f64>,
    pub(crate) impulses: Vec<f64>,
}

fn like(pattern: &CsMat<f64>, entry: impl Fn(usize, usize) -> f64) -> CsMat<f64> {
    let mut matrix = pattern.clone();
    matrix
        .data_mut()
        .iter_mut()
        .zip(pattern)
        .for_each(|(slot, (_, (row, column)))| *slot = entry(row, column));
    matrix
}

impl Gradient {
    /// By a global problem's k.
    pub fn k(&self) -> Option<&[f64]> {
        self.problem.is_global().then_some(&self.momenta)
    }

    /// By a global problem's b.
    pub fn b(&self) -> Option<&[f64]> {
        self.problem.is_global().then_some(&self.offsets)
    }

    /// By a local problem's r.
    pub fn r(&self) -> Option<&[f64]> {
        (!self.problem.is_global()).then_some(&self.offsets)
    }

    /// By each contact's coefficient of sliding friction, as [`Problem::replace`] takes that.
    pub fn mu(&self) -> &[f64] {
        &self.mu
    }

    /// By M.
    pub fn m(&self) -> Option<CsMat<f64>> {
        Some(like(self.problem.m()?, |row, column| -self.momenta[row] * self.velocities[column]))
    }

    /// By D.
    pub fn d(&self) -> Option<CsMat<f64>> {
        let entry = |dof: usize, row: usize| {
            self.momenta[dof] * self.impulses[row] + self.velocities[dof] * self.offsets[row]
        };
        Some(like(self.problem.d()?, entry))
    }

    /// By N, where it was given.
    pub fn n(&self) -> Option<CsMat<f64>> {
        Some(like(self.problem.n()?, |row, column| self.offsets[row] * self.impulses[column]))
    }

    /// By the compliance beside M and D, unless that is zero.
    pub fn compliance(&self) -> Option<CsMat<f64>> {
        Some(like(self.problem.compliance()?, |row, column| self.offsets[row] * self.impulses[column]))
    }

    /// The vectors whose outer products make up the matrices' parts, on any pattern.
    #[doc(hidden)]
    pub fn into_factors(self) -> [Vec<f64>; 5] {
        [self.momenta, self.offsets, self.mu, self.velocities, self.impulses]
    }
}
