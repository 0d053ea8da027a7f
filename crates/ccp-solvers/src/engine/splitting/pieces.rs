//! The problem as the splitting takes it: its groups of rows, and D cut into pieces.

use std::borrow::Cow;
use std::ops::Range;

use ccp_core::cholesky::{OuterProducts, Sum, columns_by_row};
use ccp_core::sprs::{self, CsMat};
use ccp_core::{Friction, Law, Lists, Problem};

/// One constraint that the splitting solves.
#[derive(Debug)]
pub(super) struct Member {
    /// Which of the problem's contacts it is, if it is one of plain cones.
    pub(super) contact: Option<usize>,
    pub(super) law: Law,
    pub(super) rows: Range<usize>,
}

impl Member {
    /// The rows that share a penalty: the normal, and each group of friction rows.
    pub(super) fn groups(&self) -> impl Iterator<Item = Range<usize>> {
        let sizes = std::iter::once(1).chain(self.law.groups().map(<[f64]>::len));
        sizes.scan(self.rows.start, |end, size| {
            *end += size;
            Some(*end - size..*end)
        })
    }
}

/// M, D, k and b. A compliance that is not one number for each group becomes one more body, with C for both its
/// mass and its part of D, since CC⁺C = C.
pub(super) struct Posed<'a> {
    pub(super) members: Vec<Member>,
    pub(super) m: Cow<'a, CsMat<f64>>,
    pub(super) d: Cow<'a, CsMat<f64>>,
    pub(super) masses: Vec<f64>,
    pub(super) k: Vec<f64>,
    pub(super) b: &'a [f64],
    /// The diagonal compliance that is left, for each row.
    pub(super) compliance: Vec<f64>,
    /// Whether each row's impulse is held at 0 by a friction coefficient of 0.
    is_idle: Vec<bool>,
}

impl<'a> Posed<'a> {
    /// `None` without M and D. The rows that are `given` keep their impulses.
    pub(super) fn new(problem: &'a Problem, given: &[Option<f64>]) -> Option<Self> {
        let (m, d, cones) = (problem.m()?, problem.d()?, problem.cones());
        let mut k = problem.k().map_or_else(|| vec![0.0; m.rows()], <[f64]>::to_vec);
        for (column, impulse) in d.outer_iterator().zip(given) {
            column.iter().for_each(|(dof, value)| k[dof] += value * impulse.unwrap_or(0.0));
        }
        let laws = cones.laws().zip(cones.constraints()).enumerate();
        let members = laws.map(|(index, (law, (_, rows)))| Member {
            contact: (cones.is_plain() && index < cones.contacts()).then_some(index),
            law: cones.acting_laws().map_or(law, |acting| acting[index].clone()),
            rows,
        });
        let members: Vec<Member> =
            members.filter(|member| given.get(member.rows.start).is_none_or(Option::is_none)).collect();
        let (mut is_idle, mut compliance) = (vec![false; d.cols()], vec![0.0; d.cols()]);
        for Member { law, rows, .. } in &members {
            let coefficients = is_idle[rows.start + 1..].iter_mut().zip(law.groups().flatten());
            coefficients
                .for_each(|(is_idle, &mu)| *is_idle = mu == 0.0 || cones.friction() == Friction::None);
        }
        let (mut m, mut d, mut masses) = (Cow::Borrowed(m), Cow::Borrowed(d), problem.lumped_masses());
        if let Some(c) = problem.compliance() {
            c.diag_iter()
                .zip(&mut compliance)
                .for_each(|(entry, own)| *own = entry.map_or(0.0, |entry| entry.max(0.0)));
            let is_even = |rows: Range<usize>| compliance[rows].windows(2).all(|pair| pair[0] == pair[1]);
            let is_diagonal = c.iter().all(|(&value, (row, column))| row == column || value == 0.0);
            if !(is_diagonal && members.iter().flat_map(Member::groups).all(is_even)) {
                let c = (c + &c.transpose_view().to_csr()).map(|value| 0.5 * value).to_csc();
                m = Cow::Owned(sprs::bmat(&[[Some(m.view()), None], [None, Some(c.view())]]).to_csc());
                d = Cow::Owned(sprs::vstack(&[d.view(), c.view()]).to_csc());
                masses.extend(compliance.iter().map(|&entry| if entry > 0.0 { entry } else { 1.0 }));
                k.resize(masses.len(), 0.0);
                compliance.fill(0.0);
            }
        }
        Some(Self { members, m, d, masses, k, b: problem.b().unwrap_or(problem.r()), compliance, is_idle })
    }
}

/// A *piece* is the part of a constraint's columns of D that lies on one body. It has all of those rows.
#[derive(Debug)]
pub(super) struct Pieces {
    /// By columns.
    pub(super) matrix: CsMat<f64>,
    by_row: Lists,
    /// The problem's row for each column.
    pub(super) rows: Vec<u32>,
    /// For each column, the diagonal of Dᵀm⁻¹D with M's diagonal for m: as it is, and as the mean of its group.
    pub(super) own_softness: Vec<f64>,
    pub(super) softness: Vec<f64>,
}

impl Pieces {
    pub(super) fn new(posed: &Posed, body_of: impl Fn(usize) -> usize) -> Self {
        let (mut starts, mut dofs, mut values) =
            (vec![0], Vec::with_capacity(posed.d.nnz()), Vec::with_capacity(posed.d.nnz()));
        let (mut rows, mut own_softness, mut softness, mut bodies) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let entries = |row: usize| {
            let range = posed.d.indptr().outer_inds_sz(row);
            let all =
                posed.d.indices()[range.clone()].iter().copied().zip(posed.d.data()[range].iter().copied());
            all.filter(move |&(_, value)| value != 0.0 && !posed.is_idle[row])
        };
        for member in &posed.members {
            bodies.clear();
            bodies.extend(member.rows.clone().flat_map(entries).map(|(dof, _)| body_of(dof)));
            bodies.sort_unstable();
            bodies.dedup();
            // A constraint that moves nothing still needs a penalty.
            bodies.resize(bodies.len().max(1), 0);
            for &body in &bodies {
                let first = rows.len();
                for row in member.rows.clone() {
                    let mut sum = 0.0;
                    for (dof, value) in entries(row).filter(|&(dof, _)| body_of(dof) == body) {
                        dofs.push(dof);
                        values.push(value);
                        sum += value * value / posed.masses[dof];
                    }
                    starts.push(dofs.len());
                    rows.push(row as u32);
                    own_softness.push(sum);
                }
                let mean = |own: &[f64]| {
                    Some(own.iter().sum::<f64>() / own.len() as f64).filter(|mean| mean.is_normal())
                };
                for group in member.groups() {
                    let own = &own_softness[first + group.start - member.rows.start..][..group.len()];
                    softness.extend(group.map(|_| mean(own).or(mean(&own_softness[first..])).unwrap_or(0.0)));
                }
            }
        }
        let typical =
            Some(softness.iter().sum::<f64>() / softness.len() as f64).filter(|mean| mean.is_normal());
        softness.iter_mut().filter(|own| **own == 0.0).for_each(|own| *own = typical.unwrap_or(1.0));
        let matrix = CsMat::new_csc((posed.masses.len(), rows.len()), starts, dofs, values);
        Self { by_row: columns_by_row(&matrix), matrix, rows, own_softness, softness }
    }

    /// Sums a value of each column into its row of the problem.
    pub(super) fn summed(&self, values: impl Iterator<Item = f64>, rows: usize) -> Vec<f64> {
        let mut sums = vec![0.0; rows];
        self.rows.iter().zip(values).for_each(|(&row, value)| sums[row as usize] += value);
        sums
    }

    /// M + DρDᵀ, with these √ρ.
    pub(super) fn penalized<'a>(&'a self, posed: &'a Posed, roots: &'a [f64]) -> Sum<'a> {
        Sum { m: &posed.m, products: Some(OuterProducts { d: &self.matrix, by_row: &self.by_row, roots }) }
    }
}
