//! A problem's constraints as scaled blocks of three rows.

use std::ops::Range;
use std::sync::Arc;

use ccp_core::{Cones, Constraint, Problem};

use crate::law::{Groups, Law};
use crate::support::large_vec;
use crate::support::small::Vec3;

/// Rows with less than this share of their contact's mobility are scaled like the whole contact.
/// Their own scale would give them an extreme friction coefficient.
const IMMOBILE: f64 = 1e-10;
/// The same for a normal beside rows of other units, whose mobility goes with 1/radius².
const IMMOBILE_NORMAL: f64 = 1e-20;
/// A group is stretched until it is round if its coefficients are within this ratio, as they are or
/// times the root of their rows' mobility. The stretch worsens the condition by the ratio's square.
const MILD_ANISOTROPY: f64 = 10.0;

/// The change of variables γ = unit·scale∘x that a method works in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scaling {
    /// One factor for all rows, which leaves a method's iterates as they are.
    Uniform,
    /// Each constraint's mean diagonal becomes 1. A contact with several groups, whose rows have
    /// different units, is scaled by groups.
    Isotropic,
    /// Each normal's diagonal, and each group's mean diagonal, becomes 1.
    Anisotropic,
}

/// Up to three rows of one constraint.
#[derive(Debug, Clone)]
pub(crate) struct Block {
    pub(crate) q: Vec3,
    pub(crate) law: Law,
    /// 0 for a row that a coefficient of 0 takes out of the problem.
    pub(super) scale: Vec3,
    /// The residual's w.
    pub(super) weight: f64,
    first_row: u32,
    rows: u8,
    /// Whether the first row is a contact's normal.
    pub(super) is_contact: bool,
}

impl Block {
    pub(crate) fn rows(&self) -> usize {
        self.rows.into()
    }

    /// The problem's rows.
    pub(super) fn range(&self) -> Range<usize> {
        self.first_row as usize..self.first_row as usize + self.rows()
    }

    #[inline(always)]
    pub(super) fn write(&self, from: Vec3, values: &mut [f64]) {
        match &mut values[self.range()] {
            [normal, first, second] => [*normal, *first, *second] = from.0,
            rows => rows.iter_mut().zip(from.0).for_each(|(row, value)| *row = value),
        }
    }

    #[inline(always)]
    pub(super) fn read(&self, values: &[f64]) -> Vec3 {
        let rows = &values[self.range()];
        Vec3([rows[0], rows.get(1).copied().unwrap_or(0.0), rows.get(2).copied().unwrap_or(0.0)])
    }
}

/// What cones that are not plain add to the change of variables, for each row of the problem.
#[derive(Debug)]
pub(super) struct Reshaping {
    /// γ + cohesion is what gets scaled.
    pub(super) cohesion: Vec<f64>,
    /// The residual's s; empty if all are 1.
    pub(super) stretch: Vec<f64>,
    /// Which of the `cones`' constraints the row belongs to.
    pub(super) constraint: Vec<u32>,
    pub(super) cones: Cones,
}

fn mean(entries: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = entries.len().max(1);
    entries.sum::<f64>() / count as f64
}

struct Scaler<'a> {
    problem: &'a Problem,
    scaling: Scaling,
    weights: &'a [f64],
    /// A constraint that moves nothing is scaled like the others, which keeps the units out of it.
    typical: f64,
}

/// The blocks, for a unit of 1.
pub(super) fn scaled_blocks(
    problem: &Problem,
    scaling: Scaling,
    (weights, stretch): (&[f64], &[f64]),
) -> (Vec<Block>, Option<Arc<Reshaping>>) {
    let typical = Some(mean(problem.diagonal().iter().copied())).filter(|&mean| mean > 0.0).unwrap_or(1.0);
    let scaler = Scaler { problem, scaling, weights, typical };
    match problem.cones().acting_laws() {
        None => (scaler.plain(), None),
        Some(laws) => scaler.mixed(laws, stretch),
    }
}

impl Scaler<'_> {
    /// The scale of some rows with this mean diagonal, in a constraint with the mean `whole`.
    fn scale(&self, own: f64, whole: f64, is_one_group: bool) -> f64 {
        let whole = if whole > 0.0 { whole } else { self.typical };
        let mobility = match self.scaling {
            Scaling::Uniform => self.typical,
            Scaling::Isotropic if is_one_group => whole,
            _ if own > IMMOBILE * whole => own,
            _ => whole,
        };
        mobility.sqrt().recip()
    }

    fn block(&self, rows: Range<usize>, law: Law, scale: Vec3, is_contact: bool, r: &[f64]) -> Block {
        let (first_row, weight) = (rows.start as u32, self.weights[rows.start]);
        let block =
            Block { q: Vec3::ZERO, law, scale, weight, first_row, rows: rows.len() as u8, is_contact };
        Block { q: scale.times(block.read(r)), ..block }
    }

    fn plain(&self) -> Vec<Block> {
        let (cones, diagonal) = (self.problem.cones(), self.problem.diagonal());
        let set = cones.effective_friction();
        let block = |(constraint, rows): (Constraint, Range<usize>)| {
            let own = &diagonal[rows.clone()];
            let (whole, tangential) = (mean(own.iter().copied()), mean(own[1..].iter().copied()));
            let [normal, tangent] = [own[0], tangential].map(|own| self.scale(own, whole, true));
            let inverses = [normal.recip(), tangent.recip()];
            let law = match constraint {
                Constraint::Contact(contact) => {
                    Law::of_set(set, cones.limit(contact)).rescaled(|row| inverses[row])
                }
                Constraint::Unilateral(_) => Law::UNILATERAL,
                _ => Law::Free,
            };
            let is_contact = matches!(constraint, Constraint::Contact(_));
            self.block(rows, law, Vec3([normal, tangent, tangent]), is_contact, self.problem.r())
        };
        let mut blocks = large_vec(cones.contacts() + cones.unilaterals() + cones.bilaterals());
        blocks.extend(cones.constraints().map(block));
        blocks
    }

    fn mixed(&self, laws: &[ccp_core::Law], stretch: &[f64]) -> (Vec<Block>, Option<Arc<Reshaping>>) {
        let (problem, cones) = (self.problem, self.problem.cones());
        let (mut cohesion, mut r) = (vec![0.0; problem.rows()], vec![0.0; problem.rows()]);
        laws.iter()
            .zip(cones.constraints())
            .for_each(|(law, (_, rows))| cohesion[rows.start] = law.cohesion());
        problem.multiply(&cohesion, &mut r);
        r.iter_mut().zip(problem.r()).for_each(|(pull, r)| *pull = r - *pull);

        let (mut blocks, mut scales, mut owners) = (Vec::new(), Vec::new(), Vec::new());
        for ((given, (constraint, rows)), index) in laws.iter().zip(cones.constraints()).zip(0..) {
            owners.resize(rows.end, index);
            let law = self.scale_rows(given, rows.start, &mut scales);
            let laws = std::iter::once(law).chain(std::iter::repeat(Law::Continued));
            for ((first, scales), law) in rows.clone().step_by(3).zip(scales.chunks(3)).zip(laws) {
                let scale = Vec3([0, 1, 2].map(|row| scales.get(row).copied().unwrap_or(1.0)));
                let is_contact = first == rows.start && matches!(constraint, Constraint::Contact(_));
                blocks.push(self.block(first..first + scales.len(), law, scale, is_contact, &r));
            }
        }
        let reshaping =
            Reshaping { cohesion, stretch: stretch.to_vec(), constraint: owners, cones: cones.clone() };
        (blocks, Some(Arc::new(reshaping)))
    }

    /// Sets the scales of one constraint's rows, and returns its law in those variables.
    fn scale_rows(&self, given: &ccp_core::Law, first_row: usize, scales: &mut Vec<f64>) -> Law {
        let diagonal = &self.problem.diagonal()[first_row..first_row + given.rows()];
        let groups = given.groups().scan(1, |end, mu| {
            *end += mu.len();
            Some((mu, *end - mu.len()..*end))
        });
        let are_round = groups.clone().all(|(mu, rows)| is_mild(mu, &diagonal[rows]));
        scales.clear();
        scales.push(1.0);
        for mu in given.groups() {
            let stretch =
                |&own: &f64| if are_round && own > 0.0 { own / largest(mu) } else { f64::from(own > 0.0) };
            scales.extend(mu.iter().map(stretch));
        }
        let mobility =
            |scales: &[f64], rows: Range<usize>| mean(rows.map(|row| scales[row].powi(2) * diagonal[row]));
        let (mean, is_one_group) =
            (mobility(scales, 0..given.rows()), are_round && given.groups().count() <= 1);
        let whole = if is_one_group || diagonal[0] <= IMMOBILE_NORMAL * mean { mean } else { diagonal[0] };
        scales[0] = self.scale(diagonal[0], whole, is_one_group);

        if !are_round {
            (1..given.rows()).for_each(|row| scales[row] *= self.scale(diagonal[row], whole, false));
            let scaled =
                |(&mu, row): (&f64, usize)| if mu > 0.0 { mu * scales[0] / scales[row] } else { 0.0 };
            let groups: Vec<Vec<f64>> =
                groups.map(|(mu, rows)| mu.iter().zip(rows).map(scaled).collect()).collect();
            let groups: Vec<&[f64]> = groups.iter().map(Vec::as_slice).collect();
            return Law::of_groups(Groups::ellipsoids(ccp_core::Law::contact(&groups)));
        }
        let round = Groups::new(groups.map(|(mu, rows)| {
            let scale = self.scale(mobility(scales, rows.clone()), whole, is_one_group);
            scales[rows].iter_mut().for_each(|stretch| *stretch *= scale);
            (mu.len(), largest(mu) * scales[0] / scale)
        }));
        match given.bounds() {
            None => Law::of_groups(round),
            Some(_) if *given == ccp_core::Law::unilateral() => Law::UNILATERAL,
            Some(_) if *given == ccp_core::Law::bilateral() => Law::Free,
            Some((lower, upper)) => Law::Interval { lower, upper }.rescaled(|_| scales[0].recip()),
        }
    }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// Whether a group with these coefficients and diagonal entries has [`MILD_ANISOTROPY`].
fn is_mild(mu: &[f64], diagonal: &[f64]) -> bool {
    let are_alike = |size: &dyn Fn(usize) -> f64| {
        let sizes = (0..mu.len()).filter(|&row| mu[row] > 0.0).map(size);
        sizes.clone().fold(0.0, f64::max) <= MILD_ANISOTROPY * sizes.fold(f64::INFINITY, f64::min)
    };
    are_alike(&|row| mu[row]) || are_alike(&|row| mu[row] * diagonal[row].max(0.0).sqrt())
}
