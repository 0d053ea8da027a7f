//! How far an answer is from a solution. Every claim of convergence is decided here.

use crate::law_residual::{LawResidual, Measure};
use crate::mass::Side;
use crate::norm::dot;
use crate::pair::Pair;
use crate::{Constraint, Model, Problem, Residual};

/// The residual and the objective of some impulses.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Evaluation {
    residual: f64,
    objective: f64,
    rounding: f64,
}

impl Evaluation {
    /// For a solve that ended before M was factored.
    #[doc(hidden)]
    pub const UNKNOWN: Self = Self { residual: f64::NAN, objective: f64::NAN, rounding: f64::NAN };

    /// The residual; NaN if the impulses or their velocities are not finite.
    pub fn residual(&self) -> f64 {
        self.residual
    }

    /// ½γᵀNγ + rᵀγ, under either model. Where M is singular it is ½vᵀMv + bᵀγ + ½γᵀCγ, which would
    /// otherwise differ from that by a constant.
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

/// [`Problem::evaluate_pair`] with memory of its own, so that many evaluations allocate nothing.
/// It is no part of the public interface.
#[doc(hidden)]
#[derive(Debug, Clone, Default)]
pub struct Judge {
    /// With N's diagonal for the weights, and r for the divisor.
    laws: LawResidual,
    pair: Pair,
    is_singular: bool,
    /// Whether the next three belong to the problem that was prepared.
    is_current: bool,
    /// The last impulses γ, with their Dγ and u = Nγ + r.
    impulses: Vec<f64>,
    momenta: Vec<f64>,
    velocities: Vec<f64>,
    /// M⁻¹(k + Dγ), while a pair is judged.
    derived: Vec<f64>,
}

impl Judge {
    /// The other methods must then be given this problem.
    pub fn prepare(&mut self, problem: &Problem, kind: Residual) {
        (self.is_singular, self.is_current) = (problem.free_motions() > 0, false);
        if self.is_singular {
            self.pair.prepare(problem, f64::INFINITY);
            self.laws.measure = self.pair.laws.measure.clone();
            return;
        }
        self.laws.prepare(&problem.cones, (problem.diagonal(), problem.r()), kind);
        self.pair.prepare(problem, if kind == Residual::Scaled { self.laws.measure.divisor } else { 0.0 });
        if self.pair.is_conceivable {
            self.derived.clear();
            self.derived.reserve(problem.k().map_or(0, <[f64]>::len));
        }
    }

    /// Whether the body velocities are judged as well as the impulses.
    pub fn judges_pairs(&self) -> bool {
        self.pair.counts
    }

    /// The verdict on impulses and the body velocities that follow from them.
    pub fn evaluate(&mut self, problem: &Problem, impulses: &[f64], model: Model) -> Evaluation {
        self.evaluate_pair(problem, None, impulses, model)
    }

    /// Without body velocities, it takes M⁻¹(k + Dγ), or 0 if M is singular.
    pub fn evaluate_pair(
        &mut self,
        problem: &Problem,
        body_velocities: Option<&[f64]>,
        impulses: &[f64],
        model: Model,
    ) -> Evaluation {
        assert_eq!(impulses.len(), problem.rows(), "expected one entry per row");
        if !self.pair.counts {
            self.set_impulses(problem, impulses);
            return self.evaluate_laws(problem, model);
        }
        let mut derived = std::mem::take(&mut self.derived);
        derived.clear();
        if self.is_singular {
            derived.resize(problem.k().map_or(0, <[f64]>::len), 0.0);
        } else if body_velocities.is_none() {
            derived = self.derive(problem, impulses, derived);
        }
        let [residual, rounding] =
            self.pair.residual(problem, body_velocities.unwrap_or(&derived), impulses, model);
        self.derived = derived;
        if self.is_singular {
            return Evaluation { residual, rounding, objective: self.pair.objective };
        }
        if body_velocities.is_some() && self.pair.is_balanced {
            // These velocities are M⁻¹(k + Dγ) as nearly as a solve would find it.
            impulses.clone_into(&mut self.impulses);
            self.velocities.clone_from(&self.pair.velocities);
            self.is_current = false;
        } else {
            self.set_impulses(problem, impulses);
        }
        let own = self.evaluate_laws(problem, model);
        let is_own = own.residual.is_nan() || own.residual >= residual;
        Evaluation {
            residual: if is_own { own.residual } else { residual },
            rounding: own.rounding.max(rounding),
            ..own
        }
    }

    fn evaluate_laws(&mut self, problem: &Problem, model: Model) -> Evaluation {
        let Self { laws, impulses, velocities, .. } = self;
        let objective = 0.5 * (dot(impulses, velocities) + dot(impulses, problem.r()));
        let [residual, rounding] =
            laws.error(&problem.cones, model, impulses, velocities).map(|size| size / laws.measure.divisor);
        Evaluation { residual, objective, rounding }
    }

    /// The weights, the factors s (none if all are 1) and the divisor of [`Problem::residual_scales`].
    pub fn scales(&self) -> (&[f64], &[f64], f64) {
        let measure = &self.laws.measure;
        (&measure.weights, &measure.stretch, measure.divisor)
    }

    pub fn kind(&self) -> Residual {
        self.laws.measure.kind
    }

    /// [`Problem::constraint_velocities`], without a product if these impulses were the last.
    pub fn constraint_velocities(&mut self, problem: &Problem, impulses: &[f64]) -> &[f64] {
        if !self.holds(impulses) {
            self.set_impulses(problem, impulses);
        }
        &self.velocities
    }

    /// [`Problem::body_velocities`] in the memory of `out`, likewise. They are 0 if M is singular.
    pub fn body_velocities(&self, problem: &Problem, impulses: &[f64], out: Vec<f64>) -> Option<Vec<f64>> {
        let dofs = problem.k()?.len();
        Some(if self.is_singular { vec![0.0; dofs] } else { self.derive(problem, impulses, out) })
    }

    fn derive(&self, problem: &Problem, impulses: &[f64], mut out: Vec<f64>) -> Vec<f64> {
        let Some(((mass, d), k)) = problem.dynamics().zip(problem.k()) else { return out };
        out.clear();
        if self.holds(impulses) {
            out.extend_from_slice(&self.momenta);
        } else {
            out.resize(k.len(), 0.0);
            crate::sparse::scatter(d, impulses, &mut out);
        }
        out.iter_mut().zip(k).for_each(|(momentum, k)| *momentum += k);
        mass.solve(Side::Right, &mut out);
        out
    }

    fn holds(&self, impulses: &[f64]) -> bool {
        let same = self.impulses.iter().zip(impulses).fold(true, |same, (a, b)| same & (a == b));
        same && self.is_current && self.impulses.len() == impulses.len()
    }

    fn set_impulses(&mut self, problem: &Problem, impulses: &[f64]) {
        self.is_current = true;
        impulses.clone_into(&mut self.impulses);
        self.velocities.resize(impulses.len(), 0.0);
        problem.multiply_keeping(impulses, &mut self.velocities, &mut self.momenta, &mut self.laws.map);
        self.velocities.iter_mut().zip(problem.r()).for_each(|(u, r)| *u += r);
    }
}

/// An answer's residual, taken apart.
#[doc(hidden)]
#[derive(Debug, Clone)]
pub struct Breakup {
    pub evaluation: Evaluation,
    /// u.
    pub velocities: Vec<f64>,
    pub parts: Vec<(Constraint, f64)>,
    /// The error of Mv = k + Dγ over the forces, if the pair is judged.
    pub imbalance: Option<f64>,
}

impl Problem {
    /// Computes the residual and the objective of impulses from the problem as given, with one product.
    pub fn evaluate(&self, impulses: &[f64], model: Model, kind: Residual) -> Evaluation {
        let mut judge = self.judge(kind);
        judge.set_impulses(self, impulses);
        judge.evaluate_laws(self, model)
    }

    /// The verdict on body velocities and impulses together, as a solve gives it. Without velocities it takes
    /// M⁻¹(k + Dγ).
    ///
    /// It is [`evaluate`](Self::evaluate), unless M is singular or its free motion M⁻¹k is so large that a
    /// small residual would say little. The scaled residual then also holds the pair to Mv = k + Dγ, and to the
    /// laws with u taken from v.
    pub fn evaluate_pair(
        &self,
        velocities: Option<&[f64]>,
        impulses: &[f64],
        model: Model,
        kind: Residual,
    ) -> Evaluation {
        self.judge(kind).evaluate_pair(self, velocities, impulses, model)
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
        judge.evaluate_laws(self, model);
        let divisor = judge.laws.measure.divisor;
        judge.laws.parts(&self.cones, &judge.velocities, divisor)
    }

    /// [`evaluate_pair`](Self::evaluate_pair) under the problem's model, with the parts of the measure that decided it.
    #[doc(hidden)]
    pub fn break_up(&self, velocities: Option<&[f64]>, impulses: &[f64], kind: Residual) -> Breakup {
        let mut judge = self.judge(kind);
        let evaluation = judge.evaluate_pair(self, velocities, impulses, self.model());
        let Judge { laws, pair, velocities, .. } = judge;
        let imbalance = pair.counts.then_some(pair.imbalance);
        let (divisor, laws, velocities) =
            match pair.counts && (judge.is_singular || pair.last == evaluation.residual) {
                true => (pair.divisor, pair.laws, pair.velocities),
                false => (laws.measure.divisor, laws, velocities),
            };
        Breakup { evaluation, parts: laws.parts(&self.cones, &velocities, divisor), velocities, imbalance }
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
        self.judge(kind).laws.measure
    }
}
