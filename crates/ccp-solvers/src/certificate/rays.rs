//! The directions in which a problem's impulses can grow without bound.

use ccp_core::{Friction, Law, Model, Problem};
use sprs::{CsMat, TriMat};

use crate::law::Section;

/// One constraint's unbounded directions, in variables where each group has the coefficient 1.
#[derive(Debug, Clone)]
pub(super) struct Ray {
    pub(super) constraint: usize,
    /// For each variable, its row and that row's impulse per unit.
    pub(super) columns: Vec<(usize, f64)>,
    /// The sizes of the groups that follow the first variable.
    pub(super) groups: Vec<usize>,
    /// Whether the one variable may be negative.
    pub(super) is_free: bool,
}

impl Ray {
    pub(super) fn first_row(&self) -> usize {
        self.columns[0].0
    }

    pub(super) fn law(&self) -> Law {
        let ones = vec![1.0; self.columns.len()];
        match &self.groups[..] {
            [] if self.is_free => Law::bilateral(),
            [] => Law::unilateral(),
            sizes => Law::contact(&sizes.iter().map(|&size| &ones[..size]).collect::<Vec<_>>()),
        }
    }
}

/// Some constraints' rays. Their variables follow each other in one vector.
pub(super) struct Rays<'a> {
    pub(super) problem: &'a Problem,
    rays: Vec<Ray>,
}

impl<'a> Rays<'a> {
    /// The rays of all constraints that have any.
    pub(super) fn new(problem: &'a Problem, model: Model) -> Self {
        let (cones, set) = (problem.cones(), problem.cones().effective_friction());
        // Friction takes part only where it is unbounded and û = u.
        let frictionless = model == Model::Coulomb || set.has_fixed_bounds() || set == Friction::None;
        let roughness = if frictionless { 0.0 } else { Section::of(set).inradius() };
        let is_rigid = |row: usize| {
            let line = problem.compliance().and_then(|compliance| compliance.outer_view(row));
            line.is_none_or(|line| line.data().iter().filter(|&&value| value != 0.0).count() != 1)
        };
        let ray = |(constraint, (law, (_, rows))): (usize, (Law, (_, std::ops::Range<usize>)))| {
            let (lower, upper) = law.bounds().unwrap_or((0.0, f64::INFINITY));
            let sign = if upper.is_infinite() { 1.0 } else { lower.is_infinite().then_some(-1.0)? };
            let first_mu =
                law.groups().flatten().map(|mu| roughness * mu).find(|&mu| mu > 0.0).unwrap_or(0.0);
            let size = first_mu.max(1.0).recip();
            let (mut columns, mut groups, mut row) =
                (vec![(rows.start, sign * size)], Vec::new(), rows.start);
            for group in law.groups() {
                let before = columns.len();
                for mu in group.iter().map(|mu| roughness * mu) {
                    row += 1;
                    columns.extend((mu > 0.0 && is_rigid(row)).then_some((row, mu * size)));
                }
                groups.extend(Some(columns.len() - before).filter(|&size| size > 0));
            }
            let is_free = lower.is_infinite() && upper.is_infinite();
            is_rigid(rows.start).then_some(Ray { constraint, columns, groups, is_free })
        };
        Self { problem, rays: cones.laws().zip(cones.constraints()).enumerate().filter_map(ray).collect() }
    }

    pub(super) fn iter(&self) -> std::slice::Iter<'_, Ray> {
        self.rays.iter()
    }

    pub(super) fn subset(&self, chosen: &[usize]) -> Self {
        Self { problem: self.problem, rays: chosen.iter().map(|&ray| self.rays[ray].clone()).collect() }
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = (usize, f64)> {
        self.rays.iter().flat_map(|ray| ray.columns.iter().copied())
    }

    /// The work of each variable: b, or r where that is not known.
    pub(super) fn work(&self) -> Vec<f64> {
        let offsets = self.problem.b().unwrap_or(self.problem.r());
        self.columns().map(|(row, factor)| offsets[row] * factor).collect()
    }

    /// If none can, the bodies at rest satisfy every constraint.
    pub(super) fn can_do_negative_work(&self) -> bool {
        let mut work = self.work().into_iter();
        self.rays.iter().any(|ray| {
            let normal = work.next().unwrap_or(0.0);
            let slip =
                |&size: &usize| work.by_ref().take(size).map(|entry| entry * entry).sum::<f64>().sqrt();
            normal < ray.groups.iter().map(slip).sum::<f64>() || (ray.is_free && normal != 0.0)
        })
    }

    pub(super) fn read(&self, impulses: &[f64]) -> Vec<f64> {
        self.columns().map(|(row, factor)| impulses[row] / factor).collect()
    }

    pub(super) fn impulses(&self, variables: &[f64]) -> Vec<f64> {
        let mut impulses = vec![0.0; self.problem.rows()];
        self.columns().zip(variables).for_each(|((row, factor), value)| impulses[row] = factor * value);
        impulses
    }

    /// The matrix E, by rows, for which Ey = 0 says that y moves nothing: D over C, or else the
    /// rays' own square of N.
    pub(super) fn equations(&self) -> CsMat<f64> {
        let problem = self.problem;
        let columns: Vec<(usize, f64)> = self.columns().collect();
        let mut entries: Vec<(usize, usize, f64)> = Vec::new();
        for (variable, &(row, factor)) in columns.iter().enumerate() {
            let dofs = problem.d().map_or(0, CsMat::rows);
            for (matrix, offset) in [(problem.d(), 0), (problem.compliance(), dofs), (problem.n(), 0)] {
                let line = matrix.and_then(|matrix| matrix.outer_view(row));
                let values = line.iter().flat_map(|line| line.iter()).filter(|(_, value)| **value != 0.0);
                entries.extend(values.map(|(at, value)| (offset + at, variable, factor * value)));
            }
        }
        let mut used: Vec<usize> = match problem.n() {
            Some(_) => columns.iter().map(|&(row, _)| row).collect(),
            None => entries.iter().map(|&(equation, ..)| equation).collect(),
        };
        used.sort_unstable();
        used.dedup();
        let mut matrix = TriMat::new((used.len(), columns.len()));
        for (equation, variable, value) in entries {
            if let Ok(equation) = used.binary_search(&equation) {
                let factor = if problem.n().is_some() { columns[equation].1 } else { 1.0 };
                matrix.add_triplet(equation, variable, factor * value);
            }
        }
        matrix.to_csr()
    }
}
