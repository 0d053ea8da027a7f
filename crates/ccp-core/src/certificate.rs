//! Proof that a problem has no solution.

use crate::norm::{self, dot};
use crate::residual::ROUNDING;
use crate::{Constraint, Friction, Model, Problem, Residual, operator};

/// ‖Nᵀy/w‖ / ‖y‖ up to which y counts as a null vector of N.
const NULL: f64 = 1e-12;
/// Conflicts smaller than this come from the digits that an export dropped.
const SMALLEST_FLOOR: f64 = 1e-10;
/// The share of the largest entry below which a constraint is no part of the conflict.
const BYSTANDER: f64 = 1e-4;

/// Admissible impulses y that move nothing (Nᵀy = 0) and do negative work (rᵀy < 0).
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
    /// proves that there is no solution.
    pub fn certify_infeasible(&self, direction: &[f64], model: Model) -> Option<Certificate> {
        // Friction takes part only where it is unbounded and û = u.
        let mut cones = self.cones.clone();
        if model == Model::Coulomb || cones.friction().has_fixed_bounds() {
            cones = cones.with_friction(Friction::None, None).ok()?;
        }
        let mut direction = direction.to_vec();
        cones.project(&mut direction);
        let length = norm::euclidean(direction.iter().copied());
        direction.iter_mut().for_each(|entry| *entry /= length);

        let mut motion = vec![0.0; self.rows()];
        self.operator.accumulate_transposed(&direction, &mut motion);
        if let Some(compliance) = self.compliance() {
            operator::scatter(compliance, &direction, &mut motion);
        }
        let (weights, divisor) = self.residual_scales(Residual::Scaled);
        let leak = norm::euclidean(motion.iter().zip(&weights).map(|(motion, weight)| motion / weight));
        let noise: f64 = ROUNDING * self.r().iter().zip(&direction).map(|(r, y)| (r * y).abs()).sum::<f64>();
        let work = (-dot(self.r(), &direction) - noise) / divisor;
        // With g = ‖wγ‖ / divisor, the residual is at least work − leak·g, and at least ROUNDING·g.
        let floor = work * ROUNDING / (ROUNDING + leak);
        if !(leak <= NULL && floor > SMALLEST_FLOOR) {
            return None;
        }

        let size = |rows: std::ops::Range<usize>| norm::largest(direction[rows].iter().copied());
        let least = BYSTANDER * size(0..self.rows());
        let mut involved: Vec<_> = cones
            .constraints()
            .map(|(which, rows)| (which, size(rows)))
            .filter(|(_, size)| *size > least)
            .collect();
        involved.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(Certificate {
            conflict: involved.into_iter().map(|(which, _)| which).collect(),
            direction,
            floor,
        })
    }
}
