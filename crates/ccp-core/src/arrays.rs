//! A problem in its owner's memory, and reading it into the memory of the one before.

use std::sync::Arc;

use sprs::CsMat;

use crate::mass::{FEW_DOFS, Mass, Refactoring, Side, TREE_DOFS};
use crate::matrix_view::MatrixView;
use crate::operator::Operator;
use crate::{Cones, Law, Problem, ProblemError, is_triangular, sparse, validate};

#[derive(Debug, Clone, Copy)]
enum Data<'a> {
    Global { m: MatrixView<'a>, d: MatrixView<'a>, k: &'a [f64], b: &'a [f64] },
    Local { n: MatrixView<'a>, r: &'a [f64] },
}

/// One step's problem as a simulator holds it, borrowed and not yet checked.
///
/// The rows are contacts of three rows unless the methods here say otherwise. One triangle of M or of the
/// compliance is [`mirrored`](crate::mirrored).
///
/// ```
/// use ccp_core::{Arrays, MatrixView};
///
/// let unit = MatrixView::diagonal(&[1.0; 3]);
/// let problem = Arrays::global(unit, unit, &[-1.0, 2.0, 0.0], &[0.0; 3]).with_mu(&[0.5]).to_problem()?;
/// assert_eq!(problem.r(), [-1.0, 2.0, 0.0]);
/// # Ok::<(), ccp_core::ProblemError>(())
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Arrays<'a> {
    data: Data<'a>,
    compliance: Option<MatrixView<'a>>,
    mu: &'a [f64],
    dim: usize,
    unilaterals: usize,
    bilaterals: usize,
    laws: Option<&'a [Law]>,
}

impl<'a> Arrays<'a> {
    /// As [`Problem::global`].
    pub fn global(m: MatrixView<'a>, d: MatrixView<'a>, k: &'a [f64], b: &'a [f64]) -> Self {
        Self::of(Data::Global { m, d, k, b })
    }

    /// As [`Problem::local`].
    pub fn local(n: MatrixView<'a>, r: &'a [f64]) -> Self {
        Self::of(Data::Local { n, r })
    }

    fn of(data: Data<'a>) -> Self {
        Self { data, compliance: None, mu: &[], dim: 3, unilaterals: 0, bilaterals: 0, laws: None }
    }

    /// Sets the compliance C.
    pub fn with_compliance(self, compliance: MatrixView<'a>) -> Self {
        Self { compliance: Some(compliance), ..self }
    }

    /// Sets the contacts' friction coefficients: one for all, or one for each.
    pub fn with_mu(self, mu: &'a [f64]) -> Self {
        Self { mu, ..self }
    }

    /// Sets the rows of a contact: 2 or 3.
    pub fn with_dim(self, dim: usize) -> Self {
        Self { dim, ..self }
    }

    /// Sets the number of unilateral rows, which follow the contacts.
    pub fn with_unilaterals(self, unilaterals: usize) -> Self {
        Self { unilaterals, ..self }
    }

    /// Sets the number of bilateral rows, which come last.
    pub fn with_bilaterals(self, bilaterals: usize) -> Self {
        Self { bilaterals, ..self }
    }

    /// Sets any laws, in the order of the rows. They take the place of the four settings above.
    pub fn with_laws(self, laws: &'a [Law]) -> Self {
        Self { laws: Some(laws), ..self }
    }

    /// Checks the arrays, and copies them into a problem.
    pub fn to_problem(&self) -> Result<Problem, ProblemError> {
        self.to_problem_with(None)
    }

    /// The coefficient of each contact of plain cones.
    fn each_mu(&self) -> impl ExactSizeIterator<Item = f64> {
        let (Data::Global { b: offsets, .. } | Data::Local { r: offsets, .. }) = self.data;
        let contact_rows = offsets.len().saturating_sub(self.unilaterals).saturating_sub(self.bilaterals);
        let (count, stride) =
            if self.mu.len() == 1 { (contact_rows / self.dim.max(1), 0) } else { (self.mu.len(), 1) };
        (0..count).map(move |contact| self.mu[contact * stride])
    }

    fn cones(&self) -> Result<Cones, ProblemError> {
        match self.laws {
            Some(laws) => Cones::from_laws(laws.iter().cloned()),
            None => Ok(Cones::new(self.dim, self.each_mu().collect::<Vec<_>>())?
                .with_unilaterals(self.unilaterals)
                .with_bilaterals(self.bilaterals)),
        }
    }

    /// `earlier` is reused if it has this M.
    fn to_problem_with(self, earlier: Option<Arc<Mass>>) -> Result<Problem, ProblemError> {
        let cones = self.cones()?;
        // The vectors vouch for the shapes, which must not decide alone how much memory is taken.
        let problem = match self.data {
            Data::Local { n, r } => {
                validate::length("r", r.len(), n.shape().1, "rows")?;
                Problem::local(n.read_whole("N")?, r.to_vec(), cones)?
            }
            Data::Global { m, d, k, b } => {
                validate::length("k", k.len(), m.shape().1, "degrees of freedom")?;
                cones.check_columns("D", d.shape())?;
                validate::length("b", b.len(), d.shape().1, "rows")?;
                let (m, d) = (m.read_whole("M")?, d.read("D", Default::default())?);
                let mass =
                    earlier.filter(|mass| mass.matrix == m).map_or_else(|| Mass::new(m).map(Arc::new), Ok)?;
                Problem::with_momenta(mass, Arc::new(d), k.to_vec().into(), b.to_vec().into(), cones)?
            }
        };
        let Some(compliance) = self.compliance else { return Ok(problem) };
        problem.cones().check_columns("compliance", compliance.shape())?;
        problem.with_compliance(compliance.read_whole("compliance")?)
    }
}

/// Reads arrays into an earlier problem's memory. It is no part of the public interface.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Refiller {
    /// Stands in for a matrix while that is taken apart.
    placeholder: Option<CsMat<f64>>,
    refactoring: Refactoring,
    free_velocities: Vec<f64>,
    /// Whether M has been seen to change, and whether it then could not be factored in place.
    is_changing: bool,
    is_unusual: bool,
}

/// The slice, once it has this length and one owner.
fn owned(slice: &mut Arc<[f64]>, length: usize) -> &mut [f64] {
    if slice.len() != length {
        *slice = std::iter::repeat_n(0.0, length).collect();
    }
    Arc::make_mut(slice)
}

fn is_finite(values: &[f64]) -> bool {
    // Only a value that is not finite has an exponent of all ones, which then carries into the sign's place.
    const EXPONENT: u64 = f64::INFINITY.to_bits();
    values.iter().fold(0, |bits, value| bits | ((value.to_bits() & EXPONENT) + f64::MIN_POSITIVE.to_bits()))
        >> 63
        == 0
}

impl Refiller {
    /// The problem of the arrays. With few degrees of freedom and the sizes of `earlier`, which must come from
    /// here, this allocates nothing. With more, it keeps M's factor while M stays the same, and else the pattern of
    /// a kinematic tree's factor.
    pub fn build(&mut self, arrays: &Arrays, earlier: Option<Problem>) -> Result<Problem, ProblemError> {
        let dofs = if let Data::Global { k, .. } = arrays.data { k.len() } else { usize::MAX };
        let mass_of = |problem: &Problem| match &*problem.operator {
            Operator::Factored { mass, .. } => Some(mass.clone()),
            Operator::Explicit(_) => None,
        };
        let is_in_place = dofs <= FEW_DOFS || (dofs <= TREE_DOFS && self.is_changing && !self.is_unusual);
        let mut mass = None;
        if let Some(mut problem) = earlier {
            if !is_in_place {
                mass = mass_of(&problem);
            } else if self.overwrite(arrays, &mut problem).is_some() {
                return Ok(problem);
            }
        }
        self.refactoring.forget();
        let mut problem = arrays.to_problem_with(mass.clone())?;
        self.is_changing |= mass.zip(mass_of(&problem)).is_some_and(|(old, new)| !Arc::ptr_eq(&old, &new));
        // Once more in place, which sizes the memory and rounds as later steps will.
        if is_in_place && self.overwrite(arrays, &mut problem).is_none() {
            self.refactoring.forget();
            self.is_unusual = true;
            return arrays.to_problem();
        }
        Ok(problem)
    }

    /// `None` leaves the problem unusable. Anything unusual ends so, and the constructors then deal with it.
    fn overwrite(&mut self, arrays: &Arrays, problem: &mut Problem) -> Option<()> {
        let (Data::Global { m, d: given, k, b }, None) = (arrays.data, &problem.late) else { return None };
        let (dofs, rows, cones) = (k.len(), b.len(), &mut problem.cones);
        let has_cones = match arrays.laws {
            Some(laws) => cones.overwrite_laws(laws),
            None => cones.overwrite_plain(
                arrays.dim,
                &mut arrays.each_mu(),
                (arrays.unilaterals, arrays.bilaterals),
            ),
        };
        if !has_cones {
            *cones = arrays.cones().ok()?;
        }
        (cones.rows() == rows && m.shape() == (dofs, dofs) && given.shape() == (dofs, rows)).then_some(())?;
        let Operator::Factored { mass, d } = Arc::get_mut(&mut problem.operator)? else { return None };
        let (mass, d) = (Arc::get_mut(mass)?, Arc::get_mut(d)?);
        let has_same_pattern = self.read(m, &mut mass.matrix, false)?;
        self.read(given, d, false)?;
        // One triangle stands for a symmetric matrix, unless its owner says otherwise.
        (mass.refactor(&mut self.refactoring, has_same_pattern)
            && (mass.is_symmetric() || m.is_whole() || !is_triangular(&mass.matrix)))
        .then_some(())?;

        owned(problem.k.as_mut()?, dofs).copy_from_slice(k);
        owned(problem.b.as_mut()?, rows).copy_from_slice(b);
        let (r, diagonal) = (owned(&mut problem.r, rows), owned(&mut problem.diagonal, rows));
        mass.mobilities(d, &mut self.refactoring, diagonal);
        let free_velocities = &mut self.free_velocities;
        k.clone_into(free_velocities);
        mass.solve(Side::Right, free_velocities);
        r.copy_from_slice(b);
        sparse::gather(d, free_velocities, r);

        (is_finite(free_velocities) && is_finite(r) && diagonal.iter().all(|&mobility| mobility >= 0.0))
            .then_some(())?;

        match arrays.compliance {
            Some(given) if given.shape() != (rows, rows) => return None,
            Some(given) if !given.is_zero_diagonal() => {
                let compliance =
                    Arc::get_mut(problem.compliance.get_or_insert_with(|| CsMat::zero((0, 0)).into()))?;
                self.read(given, compliance, true)?;
                for (row, (entry, (columns, values))) in
                    diagonal.iter_mut().zip(sparse::lines(compliance)).enumerate()
                {
                    *entry += Some(columns.binary_search(&row).map_or(0.0, |at| values[at]))
                        .filter(|&added| added >= 0.0)?;
                }
                let is_whole = given.is_diagonal() || !is_triangular(compliance);
                (compliance.data().iter().any(|&value| value != 0.0) && is_whole).then_some(())?;
            }
            _ => problem.compliance = None,
        }
        is_finite(diagonal).then_some(())
    }

    /// Whether the matrix is known to have kept its pattern.
    fn read(&mut self, view: MatrixView, matrix: &mut CsMat<f64>, by_rows: bool) -> Option<bool> {
        if matrix.is_csr() == by_rows && view.overwrite_values(matrix) {
            return is_finite(matrix.data()).then_some(true);
        }
        let placeholder = self.placeholder.take().unwrap_or_else(|| CsMat::zero((0, 0)));
        let storage = std::mem::replace(matrix, placeholder).into_raw_storage();
        let new = match by_rows {
            true => view.transposed().read("", storage).ok()?.transpose_into(),
            false => view.read("", storage).ok()?,
        };
        self.placeholder = Some(std::mem::replace(matrix, new));
        is_finite(matrix.data()).then_some(false)
    }
}
