//! Certificates of infeasibility.

use sprs::CsMat;

use crate::law_residual::ROUNDING;
use crate::norm::{self, dot};
use crate::{Constraint, Friction, Model, Problem, Residual, sparse};

/// An entry of Dy or Cy counts as 0 up to this share of the terms that it sums.
const CANCELLED: f64 = 128.0 * f64::EPSILON;
/// The same for Nᵀy. N holds the masses, and a heavy body shows only in its last digits.
const CANCELLED_IN_N: f64 = 4.0 * f64::EPSILON;
/// Conflicts smaller than this come from the digits that an export dropped.
const SMALLEST_CONFLICT: f64 = 1e-10;
/// The share of the largest entry below which a constraint is no part of the conflict.
const BYSTANDER: f64 = 1e-4;

/// Admissible impulses y of any size that move nothing and do negative work: Dy = 0, Cy = 0 and
/// bᵀy < 0, or where only N is known, Nᵀy = 0 and rᵀy < 0.
///
/// Then yᵀu < 0 whatever γ is, so u never lies in the dual cone: no solution exists.
#[derive(Debug, Clone, PartialEq)]
pub struct Certificate {
    direction: Vec<f64>,
    floor: f64,
    conflict: Vec<Constraint>,
}

impl Certificate {
    /// y, with unit length.
    pub fn direction(&self) -> &[f64] {
        &self.direction
    }

    /// No impulses have a scaled residual below this.
    pub fn residual_floor(&self) -> f64 {
        self.floor
    }

    /// The constraints that contradict each other, the most involved first.
    pub fn conflict(&self) -> &[Constraint] {
        &self.conflict
    }
}

impl Problem {
    /// Checks, on the problem as given, whether the admissible direction nearest to `direction`
    /// proves that there is no solution. The masses take no part, so a heavy body cannot pass for
    /// a fixed one.
    pub fn certify_infeasible(&self, direction: &[f64], model: Model) -> Option<Certificate> {
        // Friction takes part only where û = u. Bounds times 0 leave the directions that have no end.
        let mut cones = self.cones.clone();
        if model == Model::Coulomb {
            cones = cones.with_friction(Friction::None, None).ok()?;
        }
        let mut y = direction.to_vec();
        cones.project_scaled(&mut y, &[], |_| 0.0);
        let length = Some(norm::euclidean(y.iter().copied())).filter(|length| length.is_normal())?;
        y.iter_mut().for_each(|entry| *entry /= length);

        let measure = self.measure(Residual::Scaled);
        let stretch = |row: usize| measure.stretch.get(row).copied().unwrap_or(1.0);
        let offsets = self.b().unwrap_or(self.r());
        let noise = SMALLEST_CONFLICT * offsets.iter().zip(&y).map(|(b, y)| (b * y).abs()).sum::<f64>();
        let round_length = norm::euclidean(y.iter().enumerate().map(|(row, y)| y / stretch(row)));
        let work = (-dot(offsets, &y) - noise) / (round_length * measure.divisor);
        if work.is_nan() || work <= SMALLEST_CONFLICT {
            return None;
        }

        // A contact's frame is known to rounding, so each friction row counts with the normal's size.
        let rows = cones.constraints().flat_map(|(_, rows)| rows.clone().map(move |row| (rows.start, row)));
        let sizes: Vec<f64> =
            rows.map(|(normal, row)| y[row].abs().max(stretch(row).min(1.0) * y[normal].abs())).collect();
        let moves_nothing = match (self.d(), self.n()) {
            (Some(d), _) => cancels(d, &y, &sizes) && self.compliance().is_none_or(|c| annuls(c, &y)),
            (None, n) => n.is_some_and(|n| is_null_vector(n, self.diagonal(), &y)),
        };
        if !moves_nothing {
            return None;
        }

        // With g = ‖wγ‖ / divisor, a computed residual is at least work − (leak + ROUNDING)·g, and ROUNDING·g.
        let mut motion = vec![0.0; self.rows()];
        if self.free_motions() == 0 {
            self.operator.accumulate_transposed(&y, &mut motion);
        }
        let leaks =
            motion.iter().enumerate().map(|(row, motion)| motion * stretch(row) / measure.weights[row]);
        let floor = work * ROUNDING / (2.0 * ROUNDING + norm::euclidean(leaks) / round_length);

        let size = |rows: std::ops::Range<usize>| norm::largest(rows.map(|row| y[row] / stretch(row)));
        let least = BYSTANDER * size(0..self.rows());
        let sized = cones.constraints().map(|(which, rows)| (which, size(rows)));
        let mut involved: Vec<_> = sized.filter(|(_, size)| *size > least).collect();
        involved.sort_by(|a, b| b.1.total_cmp(&a.1));
        let conflict = involved.into_iter().map(|(which, _)| which).collect();
        Some(Certificate { conflict, direction: y, floor })
    }
}

/// Whether the stored lines, weighted by y, add up to 0 in every entry, to the rounding of the same
/// sum weighted by `sizes`.
fn cancels(matrix: &CsMat<f64>, y: &[f64], sizes: &[f64]) -> bool {
    let (mut sums, mut terms) = (vec![0.0; matrix.inner_dims()], vec![0.0; matrix.inner_dims()]);
    sparse::scatter(matrix, y, &mut sums);
    for (line, size) in matrix.outer_iterator().zip(sizes).filter(|(_, size)| **size > 0.0) {
        line.iter().for_each(|(at, value)| terms[at] += value.abs() * size);
    }
    sums.iter().zip(&terms).all(|(sum, terms)| sum.abs() <= CANCELLED * terms)
}

/// Whether Cy = 0. A compliant row can then take no part, however stiff it is.
fn annuls(compliance: &CsMat<f64>, y: &[f64]) -> bool {
    cancels(compliance, y, &y.iter().map(|entry| entry.abs()).collect::<Vec<_>>())
}

/// Whether Nᵀy = 0 to rounding. Forming N_ij leaves an error of about ε√(N_ii N_jj).
///
/// A y that spreads a heavy body's mobility over a long stack passes row by row, so yᵀNy must
/// vanish too: to the size of those errors when their signs are random.
fn is_null_vector(n: &CsMat<f64>, diagonal: &[f64], y: &[f64]) -> bool {
    let roots: Vec<f64> = diagonal.iter().map(|entry| entry.max(0.0).sqrt()).collect();
    let (mut sums, mut terms) = (vec![ExactSum::default(); y.len()], vec![0.0; y.len()]);
    let mut errors = Vec::new();
    for (row, line) in n.outer_iterator().enumerate().filter(|(row, _)| y[*row] != 0.0) {
        for (col, &value) in line.iter() {
            let term = (roots[row] * roots[col]).max(value.abs()) * y[row].abs();
            sums[col].add_product(value, y[row]);
            terms[col] += term;
            errors.push(term * y[col]);
        }
    }
    let curvature: f64 = sums.iter().zip(y).map(|(sum, y)| sum.value() * y).sum();
    // A row that takes no part may cancel to less than N's own rounding shows.
    let spread = norm::largest(roots.iter().zip(y).map(|(root, y)| root * y));
    let vanishes =
        |col: usize| sums[col].value().abs() <= CANCELLED_IN_N * (terms[col] + roots[col] * spread);
    (0..y.len()).all(vanishes) && curvature.abs() <= 2.0 * f64::EPSILON * norm::euclidean(errors.into_iter())
}

/// A sum of products that carries its rounding errors along (Ogita, Rump and Oishi, "Accurate Sum
/// and Dot Product").
#[derive(Clone, Copy, Default)]
struct ExactSum {
    sum: f64,
    lost: f64,
}

impl ExactSum {
    fn add_product(&mut self, a: f64, b: f64) {
        let product = a * b;
        let sum = self.sum + product;
        let taken = sum - self.sum;
        self.lost += a.mul_add(b, -product) + ((self.sum - (sum - taken)) + (product - taken));
        self.sum = sum;
    }

    fn value(self) -> f64 {
        self.sum + self.lost
    }
}
