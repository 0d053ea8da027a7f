//! The relaxed problem as Clarabel's conic program: minimize ½xᵀPx + cᵀx with b − Ax in its cones.
//!
//! This is built from the problem as given and shares no code with the kernels, so that it can
//! serve as their independent check.

use std::f64::consts::TAU;
use std::ops::Range;

use ccp_core::{Constraint, Friction, Problem, Residual};
use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{self, NonnegativeConeT, SecondOrderConeT, ZeroConeT};
use sprs::{CsMat, TriMat};

type Entries = Vec<(usize, usize, f64)>;

pub(super) struct Program {
    pub(super) p: CscMatrix<f64>,
    pub(super) c: Vec<f64>,
    pub(super) a: CscMatrix<f64>,
    pub(super) b: Vec<f64>,
    pub(super) cones: Vec<SupportedConeT<f64>>,
    /// Impulses are this matrix times the variables (dual form) or the multipliers (primal form).
    pub(super) recovery: Entries,
}

/// The corners of a set's cross-section, anticlockwise; none for the disc.
pub(crate) fn corners(set: Friction) -> Vec<[f64; 2]> {
    match set {
        Friction::Pyramid | Friction::Box => vec![[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]],
        Friction::Polygon(sides) | Friction::Prism(sides) => (0..sides)
            .map(|corner| (TAU * corner as f64 / sides as f64).sin_cos())
            .map(|(sin, cos)| [cos, sin])
            .collect(),
        _ => Vec::new(),
    }
}

/// The problem in units where N's diagonal and the load are about 1: γ = unit·scale∘x.
struct Scaled<'a> {
    problem: &'a Problem,
    scales: Vec<f64>,
    unit: f64,
    set: Friction,
}

impl<'a> Scaled<'a> {
    fn new(problem: &'a Problem) -> Self {
        let mut scales: Vec<f64> =
            problem.residual_scales(Residual::Scaled).0.iter().map(|w| w.sqrt().recip()).collect();
        let mut pressing: Vec<f64> = problem.r().iter().map(|r| -r).collect();
        problem.cones().project(&mut pressing);
        let load =
            pressing.iter().zip(&scales).fold(0.0, |most: f64, (r, scale)| most.max((r * scale).abs()));
        let unit = if load.is_normal() { load } else { 1.0 };
        // A wide-open contact would dwarf the others in Clarabel's measures.
        for (_, rows) in problem.cones().constraints() {
            let gap = (problem.r()[rows.start] * scales[rows.start] / unit).max(1.0);
            scales[rows].iter_mut().for_each(|scale| *scale /= gap);
        }
        Self { problem, scales, unit, set: problem.cones().effective_friction() }
    }

    /// What a constraint's tangents are stretched by, so that its cross-section has radius 1.
    fn stretch(&self, constraint: Constraint, rows: &Range<usize>) -> f64 {
        match constraint {
            Constraint::Contact(contact) if self.set != Friction::None => {
                let size =
                    if self.set.has_fixed_bounds() { self.unit * self.scales[rows.start] } else { 1.0 };
                self.problem.cones().limit(contact) / size
            }
            _ => 0.0,
        }
    }
}

/// Rows of cone constraints, gathered one cone at a time.
#[derive(Default)]
struct Rows {
    entries: Entries,
    offsets: Vec<f64>,
    cones: Vec<SupportedConeT<f64>>,
}

impl Rows {
    /// Adds the row offset + Σ coefficient·x[column].
    fn push(&mut self, offset: f64, terms: impl IntoIterator<Item = (usize, f64)>) {
        let row = self.offsets.len();
        self.entries.extend(terms.into_iter().map(|(column, coefficient)| (row, column, -coefficient)));
        self.offsets.push(offset);
    }

    fn finish(self, p: &Entries, c: Vec<f64>, recovery: Entries) -> Program {
        let (p, a) =
            (compressed(c.len(), c.len(), p), compressed(self.offsets.len(), c.len(), &self.entries));
        Program { p, c, a, b: self.offsets, cones: self.cones, recovery }
    }
}

fn compressed(rows: usize, columns: usize, entries: &Entries) -> CscMatrix<f64> {
    let mut triplets = TriMat::with_capacity((rows, columns), entries.len());
    entries
        .iter()
        .filter(|entry| entry.2 != 0.0)
        .for_each(|&(row, column, value)| triplets.add_triplet(row, column, value));
    let merged: CsMat<f64> = triplets.to_csc();
    let (starts, indices, values) = merged.into_raw_storage();
    CscMatrix::new(rows, columns, starts, indices, values)
}

/// The upper triangle of a matrix's symmetric part, with rows and columns moved and scaled.
fn upper_triangle(matrix: &CsMat<f64>, place: impl Fn(usize) -> (usize, f64)) -> Entries {
    let entry = |(value, (row, column)): (&f64, (usize, usize))| {
        let ((i, left), (j, right)) = (place(row), place(column));
        (i.min(j), i.max(j), left * value * right * if i == j { 1.0 } else { 0.5 })
    };
    matrix.iter().map(entry).collect()
}

/// Minimize ½γᵀNγ + rᵀγ over the sets.
pub(super) fn dual(problem: &Problem) -> Program {
    let scaled = Scaled::new(problem);
    let (mut factors, mut rows, corners) = (scaled.scales.clone(), Rows::default(), corners(scaled.set));
    for (constraint, range) in problem.cones().constraints() {
        let (normal, stretch) = (range.start, scaled.stretch(constraint, &range));
        factors[normal + 1..range.end].iter_mut().for_each(|factor| *factor *= stretch);
        let fixed = scaled.set.has_fixed_bounds();
        if matches!(constraint, Constraint::Bilateral(_)) {
            continue;
        } else if range.len() == 1 || fixed {
            rows.push(0.0, [(normal, 1.0)]);
            rows.cones.push(NonnegativeConeT(1));
        }
        let (radius, height) = if fixed { (1.0, 0.0) } else { (0.0, 1.0) };
        if range.len() > 1 && corners.is_empty() {
            rows.push(radius, [(normal, height)]);
            range.clone().skip(1).for_each(|tangent| rows.push(0.0, [(tangent, 1.0)]));
            rows.cones.push(SecondOrderConeT(range.len()));
        } else if range.len() > 1 {
            for (&[a, b], &[c, d]) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                let area = a * d - b * c;
                rows.push(
                    radius,
                    [(normal, height), (normal + 1, (b - d) / area), (normal + 2, (c - a) / area)],
                );
            }
            rows.cones.push(NonnegativeConeT(corners.len()));
        }
    }
    let p = upper_triangle(&problem.assemble_n(), |row| (row, factors[row]));
    let c = problem.r().iter().zip(&factors).map(|(r, factor)| r * factor / scaled.unit).collect();
    rows.finish(
        &p,
        c,
        factors.iter().enumerate().map(|(row, factor)| (row, row, factor * scaled.unit)).collect(),
    )
}

/// Minimize ½‖w‖² + ½yᵀCy with u = Bᵀw + Cy + r in the dual cones, where w is the change of the
/// body velocities in coordinates of unit mass. Fixed bounds add the work of friction to the cost.
pub(super) fn primal(problem: &Problem) -> Option<Program> {
    let (scaled, mut columns, dofs) =
        (Scaled::new(problem), problem.unit_mass_columns()?, problem.d()?.rows());
    let (mut p, mut c): (Entries, Vec<f64>) =
        ((0..dofs).map(|dof| (dof, dof, 1.0)).collect(), vec![0.0; dofs]);
    let mut soft_variable = vec![0; problem.rows()];
    if let Some(compliance) = problem.compliance() {
        for (row, _) in compliance.outer_iterator().enumerate().filter(|(_, entries)| entries.nnz() > 0) {
            soft_variable[row] = c.len();
            c.push(0.0);
        }
        p.extend(upper_triangle(compliance, |row| (soft_variable[row], scaled.scales[row])));
    }
    let (mut rows, mut recovery, corners) = (Rows::default(), Entries::new(), corners(scaled.set));
    // Adds the row Σ weight·u[row] + slack; its multiplier gives each of those rows an impulse.
    let mut push = |rows: &mut Rows, weights: &[(usize, f64)], slack: Option<usize>| {
        let (mut offset, mut terms) = (0.0, Vec::from_iter(slack.map(|variable| (variable, 1.0))));
        for (row, weight) in weights.iter().map(|&(row, weight)| (row, weight * scaled.scales[row])) {
            let (indices, values) = columns.column(row);
            terms.extend(indices.iter().zip(values).map(|(&dof, value)| (dof, weight * value)));
            for soft in problem.compliance().and_then(|compliance| compliance.outer_view(row)).iter() {
                terms.extend(
                    soft.iter()
                        .map(|(other, value)| (soft_variable[other], weight * value * scaled.scales[other])),
                );
            }
            offset += weight * problem.r()[row] / scaled.unit;
            recovery.push((row, rows.offsets.len(), weight * scaled.unit));
        }
        rows.push(offset, terms);
    };
    for (constraint, range) in problem.cones().constraints() {
        let (normal, stretch) = (range.start, scaled.stretch(constraint, &range));
        let fixed = scaled.set.has_fixed_bounds();
        if stretch == 0.0 || fixed {
            push(&mut rows, &[(normal, 1.0)], None);
            rows.cones.push(if matches!(constraint, Constraint::Bilateral(_)) {
                ZeroConeT(1)
            } else {
                NonnegativeConeT(1)
            });
        }
        if stretch == 0.0 {
            continue;
        }
        let (work, height) = (fixed.then_some(c.len()), if fixed { 0.0 } else { 1.0 });
        c.extend(work.map(|_| 1.0));
        if corners.is_empty() {
            push(&mut rows, &[(normal, height)], work);
            range.clone().skip(1).for_each(|tangent| push(&mut rows, &[(tangent, stretch)], None));
            rows.cones.push(SecondOrderConeT(range.len()));
        } else {
            for [a, b] in &corners {
                push(
                    &mut rows,
                    &[(normal, height), (normal + 1, stretch * a), (normal + 2, stretch * b)],
                    work,
                );
            }
            rows.cones.push(NonnegativeConeT(corners.len()));
        }
    }
    Some(rows.finish(&p, c, recovery))
}
