//! How far impulses are from a solution. Every claim of convergence is decided here.

use std::ops::Range;

use crate::mass::Side;
use crate::norm::{self, dot};
use crate::{Constraint, Friction, Law, Model, Problem, Residual, RowWeights};

/// g_d of Melanz et al., Eq. 39.
const GRADIENT_STEP: f64 = 1e-6;
/// The relative error of γ − P(γ − û), which no computed residual can be trusted to beat.
pub(crate) const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// A residual is at least this share of the speed at which contacts sink. The natural map shows
/// only 1/√(1 + μ²) of that speed, so this matters from μ = 3.9 on.
const SINKING: f64 = 0.25;

/// The residual and the objective of some impulses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Evaluation {
    residual: f64,
    objective: f64,
    rounding: f64,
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

    /// The residual's own rounding error. No impulses of this size have a smaller residual.
    #[doc(hidden)]
    pub fn rounding(&self) -> f64 {
        self.rounding
    }

    /// Whether the impulses count as converged. NaN does not.
    pub fn meets(&self, tolerance: f64) -> bool {
        self.residual <= tolerance && self.residual.is_finite()
    }
}

/// What turns impulses and velocities into one kind of residual.
#[derive(Debug, Clone, Default)]
pub(crate) struct Measure {
    kind: Residual,
    pub(crate) weights: Vec<f64>,
    /// The residual is taken of γ/s and su, where this holds s. It is empty if every s is 1.
    pub(crate) stretch: Vec<f64>,
    pub(crate) divisor: f64,
}

impl Measure {
    fn prepare(&mut self, problem: &Problem, kind: Residual, scratch: &mut Vec<f64>) {
        self.kind = kind;
        self.stretch.clear();
        self.weights.clear();
        match kind {
            Residual::Fclib | Residual::Max => self.weights.resize(problem.rows(), 1.0),
            Residual::ProjectedGradient => self.weights.resize(problem.rows(), 1.0 / GRADIENT_STEP),
            Residual::Scaled => {
                let laws = problem.cones.acting().into_iter().flatten();
                self.stretch.extend(laws.flat_map(|(law, rows)| law.stretch(&problem.diagonal()[rows])));
                self.set_mean_diagonals(problem);
            }
        }
        self.divisor = self.divisor_of(problem, scratch);
    }

    fn set_mean_diagonals(&mut self, problem: &Problem) {
        let (weights, cones) = (&mut self.weights, &problem.cones);
        weights.extend_from_slice(problem.diagonal());
        let average = |rows: &mut [f64]| rows.fill(rows.iter().sum::<f64>() / rows.len() as f64);
        if !cones.is_plain() {
            weights.iter_mut().zip(&self.stretch).for_each(|(weight, s)| *weight *= s * s);
            cones.constraints().for_each(|(_, rows)| average(&mut weights[rows]));
        } else if cones.dim() == 3 {
            weights[..cones.contact_rows()].chunks_exact_mut(3).for_each(average);
        } else {
            weights[..cones.contact_rows()].chunks_exact_mut(2).for_each(average);
        }
        weights.iter_mut().for_each(|weight| *weight = if *weight <= 0.0 { 1.0 } else { *weight });
    }

    fn divisor_of(&self, problem: &Problem, scratch: &mut Vec<f64>) -> f64 {
        let mut free_motion = |pressing_only: bool| {
            scratch.clear();
            scratch.extend(problem.r().iter().map(|r| -r));
            self.stretch_velocities(scratch);
            if pressing_only {
                problem.cones.project_scaled(scratch, &self.stretch, |row| self.weights[row]);
            }
            norm::length_of(scratch)
        };
        let load = match self.kind {
            Residual::ProjectedGradient | Residual::Max => return 1.0,
            Residual::Fclib => 0.0,
            Residual::Scaled => free_motion(true),
        };
        let size = if load == 0.0 { free_motion(false) } else { load };
        // An overflowed divisor would turn every residual into zero.
        if size == 0.0 { 1.0 } else { size.clamp(0.0, f64::MAX) }
    }

    fn of_rows(&self, rows: &Range<usize>, model: Model) -> RowWeights<'_> {
        let stretch = self.stretch.get(rows.clone()).unwrap_or_default();
        RowWeights {
            weight: self.weights[rows.start],
            stretch: (self.kind == Residual::Scaled).then_some(stretch),
            coulomb: model == Model::Coulomb,
        }
    }

    fn stretch_velocities(&self, velocities: &mut [f64]) {
        velocities.iter_mut().zip(&self.stretch).for_each(|(u, s)| *u *= s);
    }

    fn size(&self, values: &[f64]) -> f64 {
        if self.kind == Residual::Max {
            norm::largest(values.iter().copied())
        } else {
            norm::length_of(values)
        }
    }
}

/// The two floors of the natural map's size.
struct Floors {
    rounding: f64,
    sinking: f64,
}

/// [`Problem::evaluate`] with memory of its own, so that many evaluations allocate nothing.
/// It is no part of the public interface.
#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct Judge {
    measure: Measure,
    /// Whether the next three belong to the problem that was prepared.
    is_current: bool,
    /// The last impulses γ, with their Dγ and u.
    impulses: Vec<f64>,
    momenta: Vec<f64>,
    velocities: Vec<f64>,
    /// wγ, and the natural map w(γ − P(γ − û/w)).
    weighted: Vec<f64>,
    map: Vec<f64>,
}

impl Judge {
    /// The other methods must then be given this problem.
    pub fn prepare(&mut self, problem: &Problem, kind: Residual) {
        self.measure.prepare(problem, kind, &mut self.map);
        self.is_current = false;
    }

    pub fn evaluate(&mut self, problem: &Problem, impulses: &[f64], model: Model) -> Evaluation {
        assert_eq!(impulses.len(), problem.rows(), "expected one entry per row");
        self.set_impulses(problem, impulses);
        let objective = 0.5 * (dot(impulses, &self.velocities) + dot(impulses, problem.r()));
        let Some(Floors { rounding, sinking }) = self.natural_map(problem, model) else {
            return Evaluation { residual: f64::NAN, objective, rounding: f64::NAN };
        };
        let (size, divisor) = (self.measure.size(&self.map).max(rounding).max(sinking), self.measure.divisor);
        Evaluation { residual: size / divisor, objective, rounding: rounding / divisor }
    }

    /// The weights, the factors s (none if all are 1) and the divisor of [`Problem::residual_scales`].
    pub fn scales(&self) -> (&[f64], &[f64], f64) {
        (&self.measure.weights, &self.measure.stretch, self.measure.divisor)
    }

    pub fn kind(&self) -> Residual {
        self.measure.kind
    }

    /// [`Problem::constraint_velocities`], without a product if these impulses were the last.
    pub fn constraint_velocities(&mut self, problem: &Problem, impulses: &[f64]) -> &[f64] {
        if !self.holds(impulses) {
            self.set_impulses(problem, impulses);
        }
        &self.velocities
    }

    /// [`Problem::body_velocities`] in the memory of `out`, likewise.
    pub fn body_velocities(
        &self,
        problem: &Problem,
        impulses: &[f64],
        mut out: Vec<f64>,
    ) -> Option<Vec<f64>> {
        if !self.holds(impulses) {
            return problem.body_velocities(impulses);
        }
        let ((mass, _), k) = problem.dynamics().zip(problem.k())?;
        out.clear();
        out.extend(k.iter().zip(&self.momenta).map(|(k, momentum)| k + momentum));
        mass.solve(Side::Right, &mut out);
        Some(out)
    }

    fn holds(&self, impulses: &[f64]) -> bool {
        let same = self.impulses.iter().zip(impulses).fold(true, |same, (a, b)| same & (a == b));
        same && self.is_current && self.impulses.len() == impulses.len()
    }

    fn set_impulses(&mut self, problem: &Problem, impulses: &[f64]) {
        self.is_current = true;
        impulses.clone_into(&mut self.impulses);
        self.velocities.resize(impulses.len(), 0.0);
        problem.multiply_keeping(impulses, &mut self.velocities, &mut self.momenta, &mut self.map);
        self.velocities.iter_mut().zip(problem.r()).for_each(|(u, r)| *u += r);
    }

    /// Fills in `map`. `None` if something is not finite: a projection would hide a NaN.
    fn natural_map(&mut self, problem: &Problem, model: Model) -> Option<Floors> {
        let (Self { measure, impulses, velocities, weighted, map, .. }, cones) = (self, &problem.cones);
        map.clear();
        cones.normal_rows().for_each(|row| map.push(velocities[row].min(0.0)));
        let sinking = SINKING * measure.size(map);
        map.clone_from(velocities);
        weighted.clone_from(impulses);
        weighted.iter_mut().zip(&measure.stretch).for_each(|(x, s)| *x /= s);
        weighted.iter_mut().zip(&measure.weights).for_each(|(x, w)| *x *= w);
        let mut size = norm::length_of(weighted);
        let judge_alone = |law: &Law, rows: Range<usize>, map: &mut [f64]| {
            let (weights, own) = (measure.of_rows(&rows, model), rows.clone());
            law.error(weights, &impulses[own.clone()], &velocities[own], &mut map[rows]);
        };
        let finite = if let Some(laws) = cones.acting() {
            weighted.clear();
            for (law, rows) in laws {
                // The projection adds each contact's cohesion to its impulse, and rounds the sum.
                weighted.push(measure.weights[rows.start] * law.cohesion());
                judge_alone(law, rows, map);
            }
            size = size.max(norm::length_of(weighted));
            map.iter().all(|entry| entry.is_finite())
        } else {
            if model == Model::Coulomb {
                cones.add_coulomb_term(map);
            }
            let subtract_from_impulses = |map: &mut [f64]| {
                map.iter_mut().zip(&*weighted).for_each(|(entry, x)| *entry = x - *entry);
                map.iter().fold(true, |finite, entry| finite & entry.is_finite())
            };
            let finite = subtract_from_impulses(map);
            cones.project_scaled(map, &[], |row| measure.weights[row]);
            let finite = subtract_from_impulses(map) && finite;
            if model == Model::Coulomb && cones.effective_friction() == Friction::Cone {
                let dim = cones.dim();
                for (contact, &mu) in cones.mu().iter().enumerate().filter(|(_, mu)| Law::is_locking(**mu)) {
                    judge_alone(
                        &Law::contact(&[&[mu; 2][..dim - 1]]),
                        dim * contact..dim * (contact + 1),
                        map,
                    );
                }
            }
            finite
        };
        finite.then_some(Floors { rounding: ROUNDING * size, sinking })
    }
}

impl Problem {
    /// Computes the residual and the objective from the problem as given, with one product.
    pub fn evaluate(&self, impulses: &[f64], model: Model, kind: Residual) -> Evaluation {
        self.judge(kind).evaluate(self, impulses, model)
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
        let mut judge = self.judge(kind);
        judge.set_impulses(self, impulses);
        let floors = judge.natural_map(self, model);
        let Judge { measure, velocities, mut map, .. } = judge;
        if floors.as_ref().is_some_and(|floors| floors.sinking > measure.size(&map)) {
            map.fill(0.0);
            self.cones.normal_rows().for_each(|row| map[row] = SINKING * velocities[row].min(0.0));
        }
        let part = |rows: Range<usize>| {
            if floors.is_some() { measure.size(&map[rows]) / measure.divisor } else { f64::NAN }
        };
        self.cones.constraints().map(|(constraint, rows)| (constraint, part(rows))).collect()
    }

    /// The weight w of each row and the divisor, where a residual is ‖w(γ − P(γ − û/w))‖ / divisor.
    /// For a contact with more than sliding friction, the scaled residual first gives each friction
    /// row the normal's diagonal entry of N.
    pub fn residual_scales(&self, kind: Residual) -> (Vec<f64>, f64) {
        let Measure { weights, divisor, .. } = self.measure(kind);
        (weights, divisor)
    }

    fn judge(&self, kind: Residual) -> Judge {
        let mut judge = Judge::default();
        judge.prepare(self, kind);
        judge
    }

    pub(crate) fn measure(&self, kind: Residual) -> Measure {
        self.judge(kind).measure
    }
}
