//! How far impulses are from a solution. Every claim of convergence is decided here.

use crate::norm::{self, dot};
use crate::{Constraint, Model, Problem, Residual};

/// g_d of Melanz et al., Eq. 39.
const GRADIENT_STEP: f64 = 1e-6;
/// The relative error of γ − P(γ − û), which no computed residual can be trusted to beat.
pub(crate) const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// The residual and the objective of some impulses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Evaluation {
    residual: f64,
    objective: f64,
}

impl Evaluation {
    /// The residual; NaN if the impulses or their velocities are not finite.
    pub fn residual(&self) -> f64 {
        self.residual
    }

    /// ½γᵀNγ + rᵀγ, under either model.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// Whether the impulses count as converged. NaN does not.
    pub fn meets(&self, tolerance: f64) -> bool {
        self.residual <= tolerance && self.residual.is_finite()
    }
}

impl Problem {
    /// Computes the residual and the objective from the problem as given, with one product.
    pub fn evaluate(&self, impulses: &[f64], model: Model, kind: Residual) -> Evaluation {
        let (weights, divisor) = self.residual_scales(kind);
        let velocities = self.constraint_velocities(impulses);
        let objective = 0.5 * (dot(impulses, &velocities) + dot(impulses, self.r()));
        let residual = self.natural_map(impulses, velocities, model, &weights).map_or(f64::NAN, |map| {
            let rounding = ROUNDING * norm::euclidean(impulses.iter().zip(&weights).map(|(x, w)| x * w));
            let size = match kind {
                Residual::Max => norm::largest(map.into_iter()),
                _ => norm::euclidean(map.iter().copied()),
            };
            (if size < rounding { rounding } else { size }) / divisor
        });
        Evaluation { residual, objective }
    }

    /// The residual of [`evaluate`](Self::evaluate).
    pub fn residual(&self, impulses: &[f64], model: Model, kind: Residual) -> f64 {
        self.evaluate(impulses, model, kind).residual
    }

    /// ½γᵀNγ + rᵀγ.
    pub fn objective(&self, impulses: &[f64]) -> f64 {
        0.5 * (dot(impulses, &self.constraint_velocities(impulses)) + dot(impulses, self.r()))
    }

    /// Each constraint's part of the residual, in order. The residual is their 2-norm (for
    /// [`Residual::Max`], their largest), unless rounding is larger.
    pub fn residual_by_constraint(
        &self,
        impulses: &[f64],
        model: Model,
        kind: Residual,
    ) -> Vec<(Constraint, f64)> {
        let (weights, divisor) = self.residual_scales(kind);
        let map = self.natural_map(impulses, self.constraint_velocities(impulses), model, &weights);
        let size = |rows: std::ops::Range<usize>| match (&map, kind) {
            (None, _) => f64::NAN,
            (Some(map), Residual::Max) => norm::largest(map[rows].iter().copied()),
            (Some(map), _) => norm::euclidean(map[rows].iter().copied()) / divisor,
        };
        self.cones.constraints().map(|(constraint, rows)| (constraint, size(rows))).collect()
    }

    /// The weight w of each row and the divisor, where a residual is ‖w(γ − P(γ − û/w))‖ / divisor.
    pub fn residual_scales(&self, kind: Residual) -> (Vec<f64>, f64) {
        let weights = self.weights(kind);
        let divisor = self.divisor(kind, &weights);
        (weights, divisor)
    }

    /// w(γ − P(γ − û/w)), unless something is not finite: a projection would hide a NaN.
    fn natural_map(
        &self,
        impulses: &[f64],
        mut work: Vec<f64>,
        model: Model,
        weights: &[f64],
    ) -> Option<Vec<f64>> {
        if model == Model::Coulomb {
            self.cones.add_coulomb_term(&mut work);
        }
        let subtract_from_impulses = |work: &mut [f64]| {
            work.iter_mut().zip(impulses).zip(weights).for_each(|((entry, x), w)| *entry = w * x - *entry);
            work.iter().fold(true, |finite, entry| finite & entry.is_finite())
        };
        let finite = subtract_from_impulses(&mut work);
        self.cones.project_scaled(&mut work, |row| weights[row]);
        (subtract_from_impulses(&mut work) && finite).then_some(work)
    }

    fn weights(&self, kind: Residual) -> Vec<f64> {
        match kind {
            Residual::Fclib | Residual::Max => vec![1.0; self.rows()],
            Residual::ProjectedGradient => vec![1.0 / GRADIENT_STEP; self.rows()],
            Residual::Scaled => {
                let (mut weights, dim) = (self.diagonal().to_vec(), self.cones.dim());
                for rows in weights[..self.cones.contact_rows()].chunks_exact_mut(dim) {
                    rows.fill(rows.iter().sum::<f64>() / dim as f64);
                }
                weights.iter_mut().filter(|weight| **weight <= 0.0).for_each(|weight| *weight = 1.0);
                weights
            }
        }
    }

    fn divisor(&self, kind: Residual, weights: &[f64]) -> f64 {
        let load = match kind {
            Residual::ProjectedGradient | Residual::Max => return 1.0,
            Residual::Fclib => 0.0,
            Residual::Scaled => {
                let mut pressing: Vec<f64> = self.r().iter().map(|r| -r).collect();
                self.cones.project_scaled(&mut pressing, |row| weights[row]);
                norm::euclidean(pressing.iter().copied())
            }
        };
        let size = if load == 0.0 { norm::euclidean(self.r().iter().copied()) } else { load };
        // An overflowed divisor would turn every residual into zero.
        if size == 0.0 { 1.0 } else { size.clamp(0.0, f64::MAX) }
    }
}
