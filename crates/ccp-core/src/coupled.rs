//! What a problem has to find out where M is coupled or singular.

use std::sync::Arc;

use sprs::{CsMat, TriMat};

use crate::cholesky::{Analysis, Cholesky, PROBES, Side};
use crate::mass::{Allowance, Mass, Unfactored};
use crate::problem::{Derived, Late, free_motion};
use crate::sparse::lines;
use crate::{Cones, Constraint, Problem, ProblemError, lumped, operator, validate};

/// N's diagonal is exact if that reads no more entries of the factor than this, or than the estimate does.
const LITTLE_WORK: usize = 4_000_000;
/// The passes of random vectors that estimate it otherwise.
const PASSES: usize = 2;
/// The columns of L⁻¹D from which its size is estimated.
const SAMPLES: usize = 24;

impl Late {
    pub(crate) fn get(&self, problem: &Problem) -> &Derived {
        self.0.get_or_init(|| {
            let unknown = vec![f64::NAN; problem.rows()];
            let failed =
                |fault| Derived { r: unknown.clone(), diagonal: unknown.clone(), fault: Some(fault) };
            derive(problem).unwrap_or_else(failed)
        })
    }
}

fn derive(problem: &Problem) -> Result<Derived, ProblemError> {
    let (mass, d) = problem.dynamics().expect("only M makes anything late");
    mass.factor(&Allowance::UNLIMITED).map_err(Unfactored::into_error)?;
    let is_exact = || problem.unit_mass_entries(LITTLE_WORK.max(4 * problem.m_factor_entries())).is_some();
    let (r, mut diagonal) = match (mass.nullity(), problem.k().zip(problem.b())) {
        (0, loads) => (
            loads.map_or_else(|| Ok(problem.r.to_vec()), |(k, b)| free_motion(mass, d, k, b))?,
            if is_exact() {
                operator::factored_diagonal(mass, d)?
            } else {
                estimated_diagonal(problem, mass, d)
            },
        ),
        (_, Some(_)) => (vec![f64::NAN; d.cols()], lumped::mobilities(d, &problem.lumped_masses()).collect()),
        (_, None) => {
            return Err(ProblemError::new("M", "is singular, so the problem needs k and b in place of r"));
        }
    };
    diagonal.iter_mut().zip(problem.diagonal.iter()).for_each(|(entry, compliance)| *entry += compliance);
    validate::computed("N", &diagonal).map(|()| Derived { r, diagonal, fault: None })
}

/// The mean of (DᵀU⁻ᵀξ)(DᵀL⁻ᵀξ) over random signs ξ, as in Hutchinson's estimate of a trace.
fn estimated_diagonal(problem: &Problem, mass: &Mass, d: &CsMat<f64>) -> Vec<f64> {
    let Some(factor) = mass.cholesky() else { return vec![f64::NAN; d.cols()] };
    let (reach, positions) = (factor.reach(d.indices().iter().copied()), factor.analysis().positions());
    let mut estimates = vec![0.0; d.cols()];
    for pass in 0..PASSES {
        let right = factor.probe(Side::Right, &reach, pass);
        let left = (!mass.is_symmetric()).then(|| factor.probe(Side::Left, &reach, pass));
        for (estimate, (dofs, values)) in estimates.iter_mut().zip(lines(d)) {
            let [a, b] = [&right, left.as_ref().unwrap_or(&right)].map(|probes| {
                dofs.iter().zip(values).fold([0.0; PROBES], |sums, (&dof, value)| {
                    std::array::from_fn(|probe| sums[probe] + value * probes[positions[dof] as usize][probe])
                })
            });
            *estimate += crate::norm::dot(&a, &b) / (PASSES * PROBES) as f64;
        }
    }
    // Holding all other rows still can only lower a mobility, by the inequality of Cauchy and Schwarz.
    let masses = problem.lumped_masses();
    let floors =
        lumped::mobilities(d, &masses).zip(lines(d)).map(|(own, (dofs, _))| own / dofs.len().max(1) as f64);
    estimates.into_iter().zip(floors).map(|(estimate, floor)| estimate.max(floor)).collect()
}

impl Problem {
    /// The number of independent motions that M does not resist: the dimension of its null space.
    ///
    /// If there are any, only the constraints hold those motions, and impulses alone do not fix the velocities. N and r
    /// do not exist then, and all that comes from them is NaN. [`evaluate_pair`](Self::evaluate_pair) judges an answer.
    pub fn free_motions(&self) -> usize {
        self.dynamics().map_or(0, |(mass, _)| mass.nullity())
    }

    /// Whether M is large and couples whole bodies, or is singular. This does not factor it.
    #[doc(hidden)]
    #[inline]
    pub fn has_coupled_m(&self) -> bool {
        self.dynamics().is_some_and(|(mass, _)| mass.is_coupled())
    }

    #[doc(hidden)]
    pub fn has_symmetric_m(&self) -> bool {
        self.dynamics().is_some_and(|(mass, _)| mass.is_symmetric())
    }

    /// Finishes the validation of a problem with a coupled M by factoring that, unless it is done.
    #[doc(hidden)]
    pub fn factor_m(&self, allowance: &Allowance) -> Result<(), Unfactored> {
        let Some(((mass, _), late)) = self.dynamics().zip(self.late.as_ref()) else { return Ok(()) };
        mass.factor(allowance)?;
        late.get(self).fault.clone().map_or(Ok(()), |fault| Err(Unfactored::Invalid(fault)))
    }

    /// The analysis of a coupled M.
    #[doc(hidden)]
    pub fn m_analysis(&self) -> Option<&Arc<Analysis>> {
        self.dynamics()?.0.cholesky().map(Cholesky::analysis)
    }

    /// The entries of a coupled M's factor, or else 0.
    #[doc(hidden)]
    pub fn m_factor_entries(&self) -> usize {
        self.m_analysis().map_or(0, |analysis| analysis.entries())
    }

    /// An estimate of the entries of L⁻¹D, unless forming it would read over `most_work` entries of a coupled M's factor.
    #[doc(hidden)]
    pub fn unit_mass_entries(&self, most_work: usize) -> Option<usize> {
        let (mass, d) = self.dynamics()?;
        // An odd stride that 3 does not divide visits each row of a contact in turn.
        let (mut columns, stride) = (mass.columns(d, Side::Right), d.cols() / (6 * SAMPLES) * 6 + 1);
        (0..d.cols()).step_by(stride).try_fold(0, |entries, column| {
            let entries = entries + stride * columns.column(column).0.len();
            (columns.work().saturating_mul(stride) <= most_work).then_some(entries)
        })
    }

    /// Whether M is singular, or nearly so.
    #[doc(hidden)]
    pub fn has_weak_m(&self) -> bool {
        self.dynamics().is_some_and(|(mass, _)| !mass.weak_rows().is_empty())
    }

    /// Whether each degree of freedom is *soft*: in a block of M that is larger than a rigid body's, or singular, or nearly so.
    #[doc(hidden)]
    pub fn soft_dofs(&self) -> Vec<bool> {
        self.dynamics().map_or_else(Vec::new, |(mass, _)| mass.soft_rows())
    }

    /// The body of each degree of freedom, named by its first one: the blocks of M, joined where they share a
    /// node of `dim` rows.
    #[doc(hidden)]
    pub fn bodies_of(m: &CsMat<f64>, dim: usize) -> Vec<usize> {
        let mut blocks = crate::groups::Groups::of(m);
        (0..m.rows()).for_each(|dof| blocks.join(dof, dof / dim * dim));
        (0..m.rows()).map(|dof| blocks.root(dof)).collect()
    }

    /// The islands that have no soft degree of freedom as a problem, and its rows in this one. `None` if that is none or all.
    #[doc(hidden)]
    pub fn rigid_part(&self) -> Option<(Self, Vec<usize>)> {
        let ((mass, d), rows, soft) = (self.dynamics()?, self.rows(), self.soft_dofs());
        if !soft.contains(&false) {
            return None;
        }
        let (mut islands, mut is_soft) = (self.islands(), vec![false; rows + soft.len()]);
        (0..soft.len()).filter(|&dof| soft[dof]).for_each(|dof| is_soft[islands.root(rows + dof)] = true);
        let constraints = self.cones.constraints().zip(self.cones.laws());
        let chosen: Vec<_> =
            constraints.filter(|((_, rows), _)| !is_soft[islands.root(rows.start)]).collect();
        let own: Vec<usize> = chosen.iter().flat_map(|((_, rows), _)| rows.clone()).collect();
        let estimate = chosen.iter().filter_map(|((name, _), _)| match name {
            Constraint::Contact(contact) => Some(self.cones.normal_estimate()?[*contact]),
            _ => None,
        });
        let estimate: Vec<f64> = estimate.collect();
        let cones = Cones::from_laws(chosen.into_iter().map(|(_, law)| law))
            .ok()
            .filter(|_| (1..rows).contains(&own.len()))?;
        let selection =
            CsMat::new_csc((rows, own.len()), (0..=own.len()).collect(), own.clone(), vec![1.0; own.len()]);
        // The soft degrees of freedom take no part, and get a mass of 1.
        let mut m = TriMat::new(mass.matrix.shape());
        mass.matrix
            .iter()
            .filter(|(_, (dof, _))| !soft[*dof])
            .for_each(|(&value, (i, j))| m.add_triplet(i, j, value));
        (0..soft.len()).filter(|&dof| soft[dof]).for_each(|dof| m.add_triplet(dof, dof, 1.0));
        let offsets: Vec<f64> = own.iter().map(|&row| self.b().unwrap_or(&self.r)[row]).collect();
        let k = self.k().map_or_else(|| vec![0.0; soft.len()], <[f64]>::to_vec);
        let mut part = Self::global(m.to_csc(), d * &selection, k, offsets, cones).ok()?;
        if let Some(compliance) = self.compliance() {
            part = part.with_compliance(&selection.transpose_view() * &(compliance * &selection)).ok()?;
        }
        Some((part.with_model(self.model()).with_friction(self.cones.friction(), Some(&estimate)).ok()?, own))
    }
}
