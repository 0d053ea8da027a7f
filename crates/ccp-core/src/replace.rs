//! A problem with some of its data replaced.

use std::sync::Arc;

use sprs::CsMat;

use crate::mass::Mass;
use crate::operator::Operator;
use crate::{Cones, Problem, ProblemError};

/// The changes to a problem; see [`Problem::replace`].
#[derive(Debug, Clone)]
#[must_use]
pub struct Replacement<'a> {
    problem: &'a Problem,
    m: Option<CsMat<f64>>,
    d: Option<CsMat<f64>>,
    n: Option<CsMat<f64>>,
    compliance: Option<CsMat<f64>>,
    k: Option<Vec<f64>>,
    b: Option<Vec<f64>>,
    r: Option<Vec<f64>>,
    mu: Option<Vec<f64>>,
    cones: Option<Cones>,
}

impl Problem {
    /// Starts a copy with other data, given in the problem's own row order. The copy keeps the
    /// title, the model, the file's row order, the contacts' sites while their number holds and,
    /// unless M is replaced, M's factor.
    ///
    /// ```
    /// # use ccp_core::{Cones, Problem, sprs::CsMat};
    /// let problem = Problem::local(CsMat::eye(3), vec![-1.0, 2.0, 0.0], Cones::new(3, vec![0.5])?)?;
    /// let rough = problem.replace().mu(&[0.9]).r(&[-2.0, 1.0, 0.0]).build()?;
    /// assert_eq!((rough.cones().mu()[0], rough.r()[0]), (0.9, -2.0));
    /// # Ok::<(), ccp_core::ProblemError>(())
    /// ```
    pub fn replace(&self) -> Replacement<'_> {
        let (m, d, n, compliance, cones) = (None, None, None, None, None);
        Replacement { problem: self, m, d, n, compliance, k: None, b: None, r: None, mu: None, cones }
    }
}

impl Replacement<'_> {
    /// Replaces M, which is then factored anew.
    pub fn m(self, m: CsMat<f64>) -> Self {
        Self { m: Some(m), ..self }
    }

    /// Replaces D.
    pub fn d(self, d: CsMat<f64>) -> Self {
        Self { d: Some(d), ..self }
    }

    /// Replaces N, compliance included, where it was given.
    pub fn n(self, n: CsMat<f64>) -> Self {
        Self { n: Some(n), ..self }
    }

    /// Replaces the compliance beside M and D.
    pub fn compliance(self, compliance: CsMat<f64>) -> Self {
        Self { compliance: Some(compliance), ..self }
    }

    /// Replaces a global problem's k.
    pub fn k(self, k: &[f64]) -> Self {
        Self { k: Some(k.to_vec()), ..self }
    }

    /// Replaces a global problem's b.
    pub fn b(self, b: &[f64]) -> Self {
        Self { b: Some(b.to_vec()), ..self }
    }

    /// Replaces a local problem's r.
    pub fn r(self, r: &[f64]) -> Self {
        Self { r: Some(r.to_vec()), ..self }
    }

    /// Replaces the coefficients of sliding friction: one for all contacts, or one for each. A
    /// contact's first group keeps its shape, with this as its largest coefficient.
    pub fn mu(self, mu: &[f64]) -> Self {
        Self { mu: Some(mu.to_vec()), ..self }
    }

    /// Replaces the laws of all constraints.
    pub fn cones(self, cones: Cones) -> Self {
        Self { cones: Some(cones), ..self }
    }

    /// Refuses what the problem does not have, which would otherwise be ignored.
    fn check_parts(&self) -> Result<(), ProblemError> {
        let (explicit, global) = (self.problem.n().is_some(), self.problem.is_global());
        let parts = [
            ("M", self.m.is_some(), !explicit),
            ("D", self.d.is_some(), !explicit),
            ("compliance", self.compliance.is_some(), !explicit),
            ("N", self.n.is_some(), explicit),
            ("k", self.k.is_some(), global),
            ("b", self.b.is_some(), global),
            ("r", self.r.is_some(), !global),
        ];
        let Some((field, ..)) = parts.into_iter().find(|&(_, given, held)| given && !held) else {
            return Ok(());
        };
        let held = match (explicit, global) {
            (true, _) => "N, with any compliance inside it, and r",
            (_, true) => "M, D, k, b and a compliance",
            _ => "M, D, r and a compliance",
        };
        Err(ProblemError::new(field, format!("cannot be replaced, since this problem is given by {held}")))
    }

    /// Checks the new data, and makes the problem.
    pub fn build(self) -> Result<Problem, ProblemError> {
        self.check_parts()?;
        let old = self.problem;
        let cones = self.cones.unwrap_or_else(|| old.cones().clone());
        let cones = match self.mu.as_deref() {
            Some(&[mu]) => cones.with_mu(&vec![mu; cones.contacts()])?,
            Some(mu) => cones.with_mu(mu)?,
            None => cones,
        };
        let kept = |new: Option<Vec<f64>>, old: &[f64]| new.unwrap_or_else(|| old.to_vec()).into();
        let new = match &*old.operator {
            Operator::Explicit(n) => {
                Problem::local(self.n.unwrap_or_else(|| n.clone()), kept(self.r, old.r()), cones)?
            }
            Operator::Factored { mass, d } => {
                let mass = self.m.map_or_else(|| Ok(mass.clone()), |m| Mass::new(m).map(Arc::new))?;
                let d = self.d.map_or_else(|| d.clone(), |d| Arc::new(d.into_csc()));
                match old.k().zip(old.b()) {
                    Some((k, b)) => Problem::with_momenta(mass, d, kept(self.k, k), kept(self.b, b), cones)?,
                    None => Problem::with_offsets(mass, d, kept(self.r, &old.r), cones)?,
                }
            }
        };
        let mut new = new.with_title(old.title()).with_model(old.model());
        if let Some(compliance) = self.compliance.or_else(|| old.compliance().cloned()) {
            new = new.with_compliance(compliance)?;
        }
        if let Some(sites) = old.sites().filter(|_| new.cones().contacts() == old.cones().contacts()) {
            new = new.with_sites(sites.clone())?;
        }
        match old.file_rows() {
            Some(rows) => new.with_file_rows(rows.to_vec()),
            None => Ok(new),
        }
    }
}
