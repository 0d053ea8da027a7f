//! A validated problem.

use std::sync::{Arc, OnceLock};

use ndarray::Array1;
use sprs::CsMat;

use crate::mass::{Allowance, Mass, Side, Unfactored};
use crate::operator::{self, Operator};
use crate::{Cones, Friction, Model, ProblemError, Sites, UnitMassColumns, norm, sparse, validate};

/// One time step's contact problem, checked to be well formed. Clones share their arrays.
///
/// A *local* problem gives N and r, or D, M and r. A *global* one gives M, D, k and b, and has
/// body velocities. N is taken as given: it may be singular, and slightly asymmetric or indefinite.
///
/// Vectors of impulses and constraint velocities have one entry per row, in the order of
/// [`Cones`]. A method that is given a vector of another length panics.
#[derive(Debug, Clone)]
pub struct Problem {
    pub(crate) cones: Cones,
    pub(crate) operator: Arc<Operator>,
    /// By rows.
    pub(crate) compliance: Option<Arc<CsMat<f64>>>,
    pub(crate) r: Arc<[f64]>,
    pub(crate) k: Option<Arc<[f64]>>,
    pub(crate) b: Option<Arc<[f64]>>,
    pub(crate) diagonal: Arc<[f64]>,
    /// Where M is coupled or singular, what needs its factor. `diagonal` is then the compliance's alone, and a
    /// global problem's `r` is 0.
    pub(crate) late: Option<Arc<Late>>,
    title: Arc<str>,
    model: Model,
    file_rows: Option<Arc<[usize]>>,
    sites: Option<Arc<Sites>>,
}

/// What is derived from M's factor when it is first needed.
#[derive(Debug, Default)]
pub(crate) struct Late(pub(crate) OnceLock<Derived>);

#[derive(Debug)]
pub(crate) struct Derived {
    pub(crate) r: Vec<f64>,
    pub(crate) diagonal: Vec<f64>,
    pub(crate) fault: Option<ProblemError>,
}

/// r = DᵀM⁻¹k + b.
pub(crate) fn free_motion(
    mass: &Mass,
    d: &CsMat<f64>,
    k: &[f64],
    b: &[f64],
) -> Result<Vec<f64>, ProblemError> {
    let (mut free_velocities, mut r) = (k.to_vec(), b.to_vec());
    mass.solve(Side::Right, &mut free_velocities);
    validate::computed("k", &free_velocities)?;
    sparse::gather(d, &free_velocities, &mut r);
    validate::computed("r", &r).map(|()| r)
}

impl Problem {
    /// The problem u = Nγ + r.
    pub fn local(n: CsMat<f64>, r: impl Into<Array1<f64>>, cones: Cones) -> Result<Self, ProblemError> {
        validate::square("N", &n)?;
        cones.check_columns("N", n.shape())?;
        let n = n.into_csr();
        let diagonal = validate::diagonal("N", &n)?;
        Self::new(Operator::Explicit(n), diagonal, r.into(), cones)
    }

    /// The local problem u = DᵀM⁻¹Dγ + r, kept without forming N. M and D are as for
    /// [`global`](Self::global).
    pub fn factored(
        m: CsMat<f64>,
        d: CsMat<f64>,
        r: impl Into<Array1<f64>>,
        cones: Cones,
    ) -> Result<Self, ProblemError> {
        Self::with_offsets(Arc::new(Mass::new(m)?), Arc::new(d.into_csc()), r.into(), cones)?.validated()
    }

    /// The problem Mv = k + Dγ, u = Dᵀv + b. D has one column per row of the cones. M must be
    /// positive semidefinite; if it is not symmetric, it is taken as given and no pivot may be negative.
    ///
    /// A large M that couples whole bodies is factored when that is first needed, so a solve may be the first to
    /// find it indefinite. Where M is singular, N and r do not exist; see [`free_motions`](Self::free_motions).
    pub fn global(
        m: CsMat<f64>,
        d: CsMat<f64>,
        k: impl Into<Array1<f64>>,
        b: impl Into<Array1<f64>>,
        cones: Cones,
    ) -> Result<Self, ProblemError> {
        Self::with_momenta(Arc::new(Mass::new(m)?), Arc::new(d.into_csc()), k.into(), b.into(), cones)
    }

    pub(crate) fn with_momenta(
        mass: Arc<Mass>,
        d: Arc<CsMat<f64>>,
        k: Array1<f64>,
        b: Array1<f64>,
        cones: Cones,
    ) -> Result<Self, ProblemError> {
        let local = Self::with_offsets(mass.clone(), d.clone(), Array1::zeros(d.cols()), cones)?;
        let (k, b) = (validate::finite_vector("k", k)?, validate::finite_vector("b", b)?);
        validate::length("k", k.len(), d.rows(), "degrees of freedom")?;
        validate::length("b", b.len(), d.cols(), "rows")?;
        let r = if mass.is_coupled() { local.r.clone() } else { free_motion(&mass, &d, &k, &b)?.into() };
        Self { r, k: Some(k), b: Some(b), ..local }.validated()
    }

    /// Finishes the validation, unless that would have to factor M.
    pub(crate) fn validated(self) -> Result<Self, ProblemError> {
        if self.dynamics().is_some_and(|(mass, _)| mass.is_coupled() && mass.is_factored()) {
            self.factor_m(&Allowance::UNLIMITED).map_err(Unfactored::into_error)?;
        }
        Ok(self)
    }

    pub(crate) fn with_offsets(
        mass: Arc<Mass>,
        d: Arc<CsMat<f64>>,
        r: Array1<f64>,
        cones: Cones,
    ) -> Result<Self, ProblemError> {
        cones.check_columns("D", d.shape())?;
        validate::finite_matrix("D", &d)?;
        if d.rows() != mass.matrix.rows() {
            let cause = format!("has {} rows, but M has {}", d.rows(), mass.matrix.rows());
            return Err(ProblemError::new("D", cause));
        }
        if mass.is_coupled() {
            mass.check_massless_rows(&d)?;
            let diagonal = vec![0.0; d.cols()];
            let problem = Self::new(Operator::Factored { mass, d }, diagonal, r, cones)?;
            return Ok(Self { late: Some(Arc::default()), ..problem });
        }
        let diagonal = operator::factored_diagonal(&mass, &d)?;
        validate::computed("N", &diagonal)?;
        Self::new(Operator::Factored { mass, d }, diagonal, r, cones)
    }

    fn new(
        operator: Operator,
        diagonal: Vec<f64>,
        r: Array1<f64>,
        cones: Cones,
    ) -> Result<Self, ProblemError> {
        validate::length("r", r.len(), cones.rows(), "rows")?;
        Ok(Self {
            cones,
            operator: Arc::new(operator),
            compliance: None,
            r: validate::finite_vector("r", r)?,
            k: None,
            b: None,
            diagonal: diagonal.into(),
            late: None,
            title: "".into(),
            model: Model::Relaxed,
            file_rows: None,
            sites: None,
        })
    }

    /// Adds a positive semidefinite compliance C, so that u gains Cγ. An explicit N absorbs it.
    pub fn with_compliance(mut self, compliance: CsMat<f64>) -> Result<Self, ProblemError> {
        validate::square("compliance", &compliance)?;
        self.cones.check_columns("compliance", compliance.shape())?;
        let compliance = compliance.into_csr();
        let added = validate::diagonal("compliance", &compliance)?;
        if compliance.data().iter().all(|&value| value == 0.0) {
            return Ok(self);
        }
        self.diagonal = self.diagonal.iter().zip(added).map(|(old, new)| old + new).collect();
        validate::computed("N", &self.diagonal)?;
        self.late = self.late.map(|_| Arc::default());
        match (&*self.operator, &self.compliance) {
            (Operator::Explicit(n), _) => self.operator = Arc::new(Operator::Explicit(n + &compliance)),
            (_, Some(earlier)) => self.compliance = Some(Arc::new(&**earlier + &compliance)),
            (_, None) => self.compliance = Some(Arc::new(compliance)),
        }
        Ok(self)
    }

    /// Adds a diagonal compliance, one entry per row.
    pub fn with_diagonal_compliance(self, compliance: impl Into<Array1<f64>>) -> Result<Self, ProblemError> {
        let values = compliance.into().to_vec();
        validate::length("compliance", values.len(), self.rows(), "rows")?;
        let size = values.len();
        self.with_compliance(CsMat::new((size, size), (0..=size).collect(), (0..size).collect(), values))
    }

    /// Replaces the contacts' set. One with fixed bounds needs an estimate of each contact's normal
    /// impulse; the others ignore it.
    pub fn with_friction(
        self,
        friction: Friction,
        normal_estimate: Option<&[f64]>,
    ) -> Result<Self, ProblemError> {
        Ok(Self { cones: self.cones.with_friction(friction, normal_estimate)?, ..self })
    }

    /// Names the problem.
    #[must_use]
    pub fn with_title(self, title: impl AsRef<str>) -> Self {
        Self { title: title.as_ref().into(), ..self }
    }

    /// Sets the model that a solve uses unless told otherwise.
    #[must_use]
    pub fn with_model(self, model: Model) -> Self {
        Self { model, ..self }
    }

    /// Records that row `i` stands at `file_rows[i]` in the file that the problem came from.
    #[doc(hidden)]
    pub fn with_file_rows(self, file_rows: Vec<usize>) -> Result<Self, ProblemError> {
        validate::permutation("row order", &file_rows, self.rows())?;
        let moved = file_rows.iter().enumerate().any(|(row, &at)| row != at);
        Ok(Self { file_rows: moved.then(|| file_rows.into()), ..self })
    }

    /// Says where the contacts are, and between which bodies.
    pub fn with_sites(self, sites: Sites) -> Result<Self, ProblemError> {
        sites.check(self.cones.contacts())?;
        Ok(Self { sites: (sites != Sites::default()).then(|| Arc::new(sites)), ..self })
    }

    /// Where the contacts are and between which bodies, if the problem says.
    pub fn sites(&self) -> Option<&Sites> {
        self.sites.as_deref()
    }

    /// The admissible impulses, and the kind of each row.
    pub fn cones(&self) -> &Cones {
        &self.cones
    }

    /// The number of impulses.
    pub fn rows(&self) -> usize {
        self.r.len()
    }

    /// The problem's name; it may be empty.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// The model that a solve uses unless told otherwise.
    pub fn model(&self) -> Model {
        self.model
    }

    /// Whether the problem has M, D, k and b, and so body velocities and a primal form.
    pub fn is_global(&self) -> bool {
        self.k.is_some()
    }

    /// N, stored by rows, if it was given. See also [`assemble_n`](Self::assemble_n).
    pub fn n(&self) -> Option<&CsMat<f64>> {
        match &*self.operator {
            Operator::Explicit(n) => Some(n),
            Operator::Factored { .. } => None,
        }
    }

    /// The constraint velocities at zero impulse.
    #[inline]
    pub fn r(&self) -> &[f64] {
        self.late.as_ref().map_or(&self.r, |late| &late.get(self).r)
    }

    /// The mass matrix, stored by columns, if it was given.
    pub fn m(&self) -> Option<&CsMat<f64>> {
        self.dynamics().map(|(mass, _)| &mass.matrix)
    }

    /// D, stored by columns, if it was given.
    pub fn d(&self) -> Option<&CsMat<f64>> {
        self.dynamics().map(|(_, d)| d)
    }

    /// A global problem's momenta at zero impulse.
    pub fn k(&self) -> Option<&[f64]> {
        self.k.as_deref()
    }

    /// A global problem's constraint velocities at rest.
    pub fn b(&self) -> Option<&[f64]> {
        self.b.as_deref()
    }

    /// The compliance beside M and D, stored by rows, unless it is zero.
    pub fn compliance(&self) -> Option<&CsMat<f64>> {
        self.compliance.as_deref()
    }

    /// The diagonal of N, compliance included. With a large coupled M it is an estimate, good to about a
    /// third. With a singular one it is that of M's diagonal alone.
    #[inline]
    pub fn diagonal(&self) -> &[f64] {
        self.late.as_ref().map_or(&self.diagonal, |late| &late.get(self).diagonal)
    }

    pub(crate) fn dynamics(&self) -> Option<(&Mass, &CsMat<f64>)> {
        match &*self.operator {
            Operator::Explicit(_) => None,
            Operator::Factored { mass, d } => Some((mass, d)),
        }
    }

    /// Forms N, compliance included, stored by rows. It can be far larger than D.
    pub fn assemble_n(&self) -> CsMat<f64> {
        let rigid = self.operator.assemble();
        match self.compliance() {
            Some(compliance) => &rigid + compliance,
            None => rigid,
        }
    }

    /// A bound on the entries that [`assemble_n`](Self::assemble_n) would store, found without
    /// forming N. It is close for rigid bodies.
    #[doc(hidden)]
    pub fn n_entries(&self) -> usize {
        self.operator.entries().saturating_add(self.compliance().map_or(0, CsMat::nnz))
    }

    /// The columns of B, where N = BᵀB + C, if M and D were given and M is symmetric to the digits
    /// that an export keeps.
    #[doc(hidden)]
    pub fn unit_mass_columns(&self) -> Option<UnitMassColumns<'_>> {
        let (mass, d) = self.dynamics().filter(|(mass, _)| mass.is_nearly_symmetric())?;
        Some(mass.columns(d, Side::Right))
    }

    /// The columns of F and of B, where N = FᵀB + C, if M is not symmetric. Both are as sparse as
    /// the [`unit_mass_columns`](Self::unit_mass_columns) of a symmetric M.
    #[doc(hidden)]
    pub fn unsymmetric_columns(&self) -> Option<[UnitMassColumns<'_>; 2]> {
        let (mass, d) = self.dynamics().filter(|(mass, _)| !mass.is_symmetric())?;
        Some([mass.columns(d, Side::Left), mass.columns(d, Side::Right)])
    }

    /// M's factor, if M is symmetric, and neither diagonal nor coupled.
    #[doc(hidden)]
    pub fn m_factor(&self) -> Option<crate::MassFactor<'_>> {
        self.dynamics()?.0.symmetric_factor()
    }

    /// Writes Nγ to `out`.
    pub fn multiply(&self, impulses: &[f64], out: &mut [f64]) {
        self.multiply_keeping(impulses, out, &mut Vec::new(), &mut Vec::new());
    }

    /// Also leaves Dγ in `momenta`, if there is a D.
    pub(crate) fn multiply_keeping(
        &self,
        impulses: &[f64],
        out: &mut [f64],
        momenta: &mut Vec<f64>,
        scratch: &mut Vec<f64>,
    ) {
        assert!(impulses.len() == self.rows() && out.len() == self.rows(), "expected one entry per row");
        out.fill(0.0);
        momenta.clear();
        momenta.resize(self.d().map_or(0, CsMat::rows), 0.0);
        // Every cold start asks for this.
        if norm::is_zero(impulses) {
            return;
        }
        self.operator.accumulate(Side::Right, impulses, out, momenta, scratch);
        if let Some(compliance) = self.compliance() {
            sparse::gather(compliance, impulses, out);
        }
    }

    /// u = Nγ + r.
    pub fn constraint_velocities(&self, impulses: &[f64]) -> Vec<f64> {
        let mut velocities = vec![0.0; self.rows()];
        self.multiply(impulses, &mut velocities);
        velocities.iter_mut().zip(self.r()).for_each(|(u, r)| *u += r);
        velocities
    }

    /// v = M⁻¹(k + Dγ), for a global problem.
    pub fn body_velocities(&self, impulses: &[f64]) -> Option<Vec<f64>> {
        self.primal().map(|primal| primal.velocities(impulses))
    }

    /// Where each row stands in the file, unless that is the problem's own order.
    #[doc(hidden)]
    pub fn file_rows(&self) -> Option<&[usize]> {
        self.file_rows.as_deref()
    }

    /// Reorders one value per row into the file's order.
    pub fn to_file_order(&self, values: &[f64]) -> Vec<f64> {
        assert_eq!(values.len(), self.rows(), "expected one entry per row");
        let mut moved = values.to_vec();
        self.file_rows().into_iter().flatten().zip(values).for_each(|(&at, &value)| moved[at] = value);
        moved
    }

    /// Reorders one value per row from the file's order into the problem's.
    pub fn to_problem_order(&self, values: &[f64]) -> Vec<f64> {
        assert_eq!(values.len(), self.rows(), "expected one entry per row");
        self.file_rows().map_or_else(|| values.to_vec(), |rows| rows.iter().map(|&at| values[at]).collect())
    }
}
