//! The steps, and the choice between their two kinds.
//!
//! A *free* step takes the state of each constraint (open, sticking or sliding) from both y and u, and has
//! full length. That is a primal-dual active-set method: fast, but it can cycle. Once it stops gaining, the
//! steps are *guarded*: Newton's own direction with an exact line search on the convex energy.

use ccp_core::{Judge, Problem, Residual, Work};

use super::hessian::{Budget, Hessian, Linearization};
use super::laws::{Judged, Laws};
use super::slots::{self, Metric, reset};
use crate::driver::ProgressTracker;
use crate::kernel::simd::{LANES, Lanes, Wide, dispatch};
use crate::support::Isa;

/// A row is compliant, and needs no proximal weight, from this share of its diagonal entry of N on.
pub(super) const DEFINITE: f64 = 1e-6;
/// The metric in which a free step reads the states: C plus this share of N's diagonal. A larger one
/// trusts the impulses more, as those of a warm start deserve.
const COLD_PROBE: f64 = 0.5;
const WARM_PROBE: f64 = 1.5;
/// From rest, contacts start as sticking unless they open by this many times the typical free velocity.
const MARGIN: f64 = 3.0;
/// Free steps in a row that may fail to lower the residual.
const FREE_PATIENCE: usize = 3;
/// A free step's proximal weight, relative to N's diagonal, is this times the residual, within these bounds.
const DAMPING: f64 = 1e-2;
const SMALLEST_EPSILON: f64 = 1e-9;
const LARGEST_FREE_EPSILON: f64 = 1e-3;
/// The first proximal weight of guarded steps.
const GUARDED_EPSILON: f64 = 1e-2;
/// The centre moves once the inner error is this share of the proximal step (Rockafellar, 1976).
const INNER_ACCURACY: f64 = 0.3;
/// Guarded steps around one centre after which ε is raised.
const SLOW: usize = 12;
/// Free steps are tried again once the guarded ones have lowered the residual to this share.
const RETRY: f64 = 0.1;
/// The line search ends when the slope has fallen to this share.
const FLAT: f64 = 1e-3;
const MOST_TRIALS: usize = 40;
/// Conjugate gradients leave this share of the last residual.
const FORCING: f64 = 0.05;
const LONGEST_STEP: f64 = 64.0;
/// What the residual must fall to, to count as progress.
const PROGRESS: f64 = 0.9;
/// How often the judge may find more than the estimate, before rounding is taken to be the cause.
const MOST_CORRECTIONS: usize = 4;

/// Impulses with their velocities.
#[derive(Debug, Default)]
struct Point {
    y: Vec<Lanes>,
    u: Vec<Lanes>,
}

impl Point {
    #[inline(always)]
    fn copy(&mut self, from: &Self) {
        self.y.clone_from(&from.y);
        self.u.clone_from(&from.u);
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    /// The first free step of a cold start.
    FromRest,
    /// With the steps since the residual last fell.
    Free(usize),
    /// With the steps around this centre, and the residual at which free steps were given up.
    Guarded(usize, f64),
}

/// What a step has shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// By the method's own estimate, the best iterate meets the tolerance.
    Promising,
    /// Further steps will not help.
    Stuck,
}

#[derive(Debug)]
struct State {
    kind: Kind,
    /// The proximal weight of the rigid rows, relative to N's diagonal.
    epsilon: f64,
    residual: f64,
    best_residual: f64,
    progress: ProgressTracker,
    steps: usize,
    /// Of the last step.
    work: Work,
    corrections: usize,
}

impl State {
    fn new(kind: Kind, residual: f64) -> Self {
        let progress = ProgressTracker::new(PROGRESS, residual);
        Self {
            kind,
            epsilon: 0.0,
            residual,
            best_residual: residual,
            progress,
            steps: 0,
            work: Work::default(),
            corrections: 0,
        }
    }
}

impl Default for State {
    fn default() -> Self {
        Self::new(Kind::FromRest, f64::INFINITY)
    }
}

#[derive(Debug, Default)]
pub(crate) struct VelocityNewton {
    laws: Laws,
    hessian: Hessian,
    /// C's diagonal, by the problem's rows and by slots.
    pub(super) row_compliance: Vec<f64>,
    compliance: Vec<Lanes>,
    /// N's diagonal where a row is rigid, and else 0.
    rigid: Vec<Lanes>,
    has_rigid_rows: bool,
    penalty: Metric,
    probe: Metric,
    judged: Judged,
    /// The residual's divisor, and the length of the free velocities r.
    divisor: f64,
    load: f64,
    /// About how much a unit of unbalanced momentum adds to the residual.
    defect_weight: f64,
    state: State,
    current: Point,
    trial: Point,
    best: Point,
    centre: Vec<Lanes>,
    z: Vec<Lanes>,
    scratch: Vec<Lanes>,
    weights: Vec<Lanes>,
    /// The step in y, and in Dᵀv.
    dy: Vec<Lanes>,
    dw: Vec<Lanes>,
}

/// A problem, and where its solve starts.
pub(super) struct Start<'a> {
    pub(super) problem: &'a Problem,
    pub(super) coulomb: bool,
    pub(super) judge: &'a mut Judge,
    pub(super) impulses: &'a [f64],
    pub(super) residual: f64,
}

impl VelocityNewton {
    /// `row_compliance` must be filled in. `None` if the factor is over the budget.
    pub(super) fn load(&mut self, start: Start, budget: Budget) -> Option<()> {
        load(Isa::best(), self, start, budget)
    }

    /// One factorization. The solve is stuck after `patience` steps without progress.
    pub(crate) fn step(&mut self, tolerance: f64, patience: usize) -> Option<Ending> {
        self.step_on(Isa::best(), tolerance, patience)
    }

    pub(super) fn step_on(&mut self, isa: Isa, tolerance: f64, patience: usize) -> Option<Ending> {
        step(isa, self, isa, tolerance);
        let state = &mut self.state;
        state.steps += 1;
        state.progress.record(state.steps, state.best_residual);
        if state.best_residual <= tolerance {
            return Some(Ending::Promising);
        }
        // The line search needs exact solves.
        let has_broken_down =
            matches!(state.kind, Kind::Guarded(..)) && (state.residual.is_nan() || self.hessian.is_iterative);
        (has_broken_down || state.progress.idle() >= patience).then_some(Ending::Stuck)
    }

    /// Writes the best iterate, in the problem's row order.
    pub(crate) fn impulses(&self, out: &mut [f64]) {
        self.laws.collect(&self.best.y, out);
    }

    pub(crate) fn steps(&self) -> usize {
        self.state.steps
    }

    /// The last step's.
    pub(crate) fn work(&self) -> Work {
        self.state.work
    }

    pub(super) fn best_residual(&self) -> f64 {
        self.state.best_residual
    }

    /// Goes on from the best iterate with its true velocities and residual, which the updates have drifted from.
    /// Returns whether that has happened too often.
    pub(crate) fn correct(&mut self, velocities: &[f64], residual: f64) -> bool {
        self.laws.scatter(velocities, &mut self.best.u);
        self.current.copy(&self.best);
        self.hessian.conjugate.defect.fill(Lanes::default());
        let state = &mut self.state;
        (state.kind, state.residual, state.best_residual) = (Kind::Free(0), residual, residual);
        state.progress = ProgressTracker::new(PROGRESS, f64::INFINITY);
        state.corrections += 1;
        state.corrections > MOST_CORRECTIONS
    }

    /// Whether the last problem had these sizes.
    pub(crate) fn has_room_for(&self, problem: &Problem) -> bool {
        self.row_compliance.len() == problem.rows()
    }

    pub(super) fn bytes(&self) -> usize {
        self.hessian.bytes() + self.weights.capacity() * 8 * size_of::<Lanes>()
    }

    #[inline(always)]
    fn load_metrics<V: Wide>(&mut self, problem: &Problem, judge: &Judge, probe_share: f64) {
        let Self { laws, compliance, rigid, probe, judged, scratch: mobility, .. } = self;
        let ((weights, stretch, divisor), lanes) = (judge.scales(), laws.lanes);
        // An unused slot acts as a compliant row that nothing moves.
        for (vector, values) in [
            (&mut *compliance, &self.row_compliance[..]),
            (mobility, problem.diagonal()),
            (&mut judged.metric.weight, weights),
        ] {
            reset(vector, lanes, 1.0);
            laws.scatter(values, vector);
        }
        judged.metric.invert::<V>();
        stretch.clone_into(&mut judged.stretch);
        judged.is_scaled = judge.kind() == Residual::Scaled;
        // A packed cone's second tangent shares the first one's metric.
        for first in (0..3 * laws.packs()).step_by(3) {
            compliance[first + 2] = compliance[first + 1];
            mobility[first + 2] = mobility[first + 1];
        }
        reset(rigid, lanes, 0.0);
        let mut total = V::zero();
        for index in 0..lanes {
            let (own, fallback) = (V::load(&mobility[index]), V::load(&judged.metric.weight[index]));
            let own = (V::zero() - own).if_negative(own, fallback);
            let weight =
                own.mul_sub_from(V::splat(DEFINITE), V::load(&compliance[index])).if_negative(own, V::zero());
            (mobility[index], rigid[index], total) = (own.stored(), weight.stored(), total + weight);
        }
        probe.set::<V>(compliance, probe_share, mobility);
        self.penalty.set::<V>(compliance, 1.0, rigid);
        (self.has_rigid_rows, self.divisor) = (total.sum() > 0.0, divisor);
    }

    /// The method's own estimate of the trial point's residual.
    #[inline(always)]
    fn trial_residual<V: Wide>(&mut self) -> f64 {
        let Self { laws, judged, trial: Point { y, u }, scratch, .. } = self;
        laws.squared_error::<V>(judged, (y, u), scratch).sqrt() / self.divisor
    }

    /// Sets W at the states that y and u suggest, and `dy` to what that model leaves of γ − y.
    #[inline(always)]
    fn linearize_freely<V: Wide>(&mut self) {
        let Self { laws, penalty, probe, current: Point { y, u }, z, scratch, weights, dy, dw, .. } = self;
        probe.descend::<V>(y, u, z);
        if self.state.kind == Kind::FromRest {
            laws.assume_sticking::<V>(probe, MARGIN * self.load, z);
        }
        scratch.clone_from(z);
        laws.map::<V>(probe, scratch);
        // The image and its velocity obey the law. In the penalty's metric, they are the image of this `dy`.
        for index in 0..z.len() {
            let image = V::load(&scratch[index]);
            let velocity = (image - V::load(&z[index])) * V::load(&probe.weight[index]);
            velocity.mul_sub_from(V::load(&penalty.inverse[index]), image).store(&mut dy[index]);
            let moved = (V::load(&y[index]) - image) * V::load(&penalty.weight[index]);
            (V::load(&u[index]) - velocity - moved).store(&mut dw[index]);
        }
        laws.linearize::<V>(penalty, dy, weights);
        for ((dy, image), y) in dy.iter_mut().zip(&*scratch).zip(&*y) {
            (V::load(image) - V::load(y)).store(dy);
        }
        laws.subtract_weighted::<V>(weights, dw, dy);
    }

    /// z = y − (u + ε(y − c))/R.
    #[inline(always)]
    fn set_z<V: Wide>(&mut self) {
        let Self { current: Point { y, u }, centre, rigid, penalty, z, .. } = self;
        for index in 0..z.len() {
            let (y, epsilon) = (V::load(&y[index]), V::load(&rigid[index]) * V::splat(self.state.epsilon));
            let velocity = epsilon.mul_add(y - V::load(&centre[index]), V::load(&u[index]));
            velocity.mul_sub_from(V::load(&penalty.inverse[index]), y).store(&mut z[index]);
        }
    }

    /// Solves for the step, given γ − y in `dy`, and judges the point at its end.
    #[inline(always)]
    fn try_step<V: Wide>(&mut self, isa: Isa, tolerance: f64) {
        let Self { laws, hessian, weights, dy, dw, current, trial, compliance, .. } = self;
        let is_symmetric = !laws.coulomb && hessian.has_symmetric_mass();
        // Unused slots are never written, and must not keep what a free step left there.
        dw.fill(Lanes::default());
        let accuracy = (FORCING * self.state.residual.min(1.0)).max(0.5 * tolerance) / self.defect_weight;
        let (defect, work) = hessian.respond(
            isa,
            Linearization { places: &laws.places, weights, is_symmetric, accuracy },
            dy,
            dw,
        );
        laws.subtract_weighted::<V>(weights, dw, dy);
        for index in 0..dy.len() {
            let (dy, du) = (V::load(&dy[index]), V::load(&dw[index]) + V::load(&current.u[index]));
            (dy + V::load(&current.y[index])).store(&mut trial.y[index]);
            dy.mul_add(V::load(&compliance[index]), du).store(&mut trial.u[index]);
        }
        (self.state.residual, self.state.work) =
            (self.trial_residual::<V>() + defect * self.defect_weight, work);
        if self.state.residual < self.state.best_residual {
            self.state.best_residual = self.state.residual;
            self.best.copy(&self.trial);
        }
    }

    /// The slope of the energy along the step: Δw·(y + sΔy − T(z − sΔw/R)). Leaves that T in `scratch`.
    #[inline(always)]
    fn slope<V: Wide>(&mut self, length: f64) -> f64 {
        let Self { laws, penalty, current, z, scratch, dy, dw, .. } = self;
        let length = V::splat(length);
        for index in 0..z.len() {
            (length * V::load(&dw[index]))
                .mul_sub_from(V::load(&penalty.inverse[index]), V::load(&z[index]))
                .store(&mut scratch[index]);
        }
        laws.map::<V>(penalty, scratch);
        let mut sum = V::zero();
        for index in 0..z.len() {
            let error =
                length.mul_add(V::load(&dy[index]), V::load(&current.y[index])) - V::load(&scratch[index]);
            sum = error.mul_add(V::load(&dw[index]), sum);
        }
        sum.sum()
    }

    /// The root of the slope, by regula falsi with the Illinois rule.
    #[inline(always)]
    fn line_search<V: Wide>(&mut self) -> f64 {
        let (mut low, mut high) = ((0.0, 0.0), None::<(f64, f64)>);
        let (mut length, mut flat, mut was_low) = (0.0, 0.0, true);
        for trial in 0..=MOST_TRIALS {
            let slope = self.slope::<V>(length);
            if trial == 0 {
                // Without symmetry there is no energy, and the direction need not descend.
                (low.1, flat, length) =
                    if slope < 0.0 { (slope, -FLAT * slope, 1.0) } else { (0.0, f64::INFINITY, 0.5) };
                continue;
            }
            let longest = if self.laws.coulomb { 1.0 } else { LONGEST_STEP };
            if slope.is_nan()
                || slope.abs() <= flat
                || trial == MOST_TRIALS
                || (slope < 0.0 && length >= longest)
            {
                break;
            }
            let is_low = slope < 0.0;
            match (is_low, &mut high) {
                (true, Some(high)) if was_low => high.1 *= 0.5,
                (false, _) if !was_low => low.1 *= 0.5,
                _ => {}
            }
            (low, high) = if is_low { ((length, slope), high) } else { (low, Some((length, slope))) };
            was_low = is_low;
            length = high.map_or(2.0 * length, |high| low.0 + (high.0 - low.0) * low.1 / (low.1 - high.1));
        }
        length
    }

    /// Moves the centre to T(z), which `scratch` holds, if the inner problem is solved well enough.
    #[inline(always)]
    fn update_centre<V: Wide>(&mut self, steps: usize) -> usize {
        let (mut error, mut moved) = (V::zero(), V::zero());
        for index in 0..self.z.len() {
            let image = V::load(&self.scratch[index]);
            let (inner, outer) =
                (V::load(&self.current.y[index]) - image, V::load(&self.centre[index]) - image);
            error = (inner * inner).mul_add(V::load(&self.penalty.weight[index]), error);
            moved = (outer * outer).mul_add(V::load(&self.rigid[index]), moved);
        }
        let epsilon = &mut self.state.epsilon;
        if error.sum() <= INNER_ACCURACY.powi(2) * *epsilon * moved.sum() {
            self.centre.clone_from(&self.scratch);
            *epsilon =
                (*epsilon * [0.1, 0.1, 0.2, 0.2, 0.2].get(steps).unwrap_or(&1.0)).max(SMALLEST_EPSILON);
        } else if steps + 1 >= SLOW {
            *epsilon = (5.0 * *epsilon).min(1.0);
        } else {
            return steps + 1;
        }
        0
    }
}

#[inline(always)]
fn load_with<V: Wide>(newton: &mut VelocityNewton, start: Start, budget: Budget) -> Option<()> {
    let Start { problem, coulomb, judge, impulses, residual } = start;
    newton.laws.load(problem.cones(), coulomb, &newton.row_compliance);
    let mass = (problem.m()?, problem.unsymmetric_columns().is_none());
    newton.hessian.load(mass, problem.d()?, &newton.laws.places, budget)?;
    let is_cold = impulses.iter().all(|&impulse| impulse == 0.0);
    newton.load_metrics::<V>(problem, judge, if is_cold { COLD_PROBE } else { WARM_PROBE });

    newton.defect_weight = 1.0;
    if newton.hessian.is_iterative {
        // ‖DᵀM⁻¹p‖ is √(pᵀM⁻¹p) times the root of some eigenvalue of N, of which those that matter are above the mean.
        let mean = problem.diagonal().iter().sum::<f64>() / problem.rows() as f64;
        newton.defect_weight = 2.0 * mean.sqrt() / newton.divisor;
    }

    let VelocityNewton { laws, current, trial, centre, z, dy, dw, .. } = newton;
    for vector in [&mut current.y, &mut current.u, &mut trial.y, &mut trial.u, centre, z, dy, dw] {
        reset(vector, laws.lanes, 0.0);
    }
    reset(&mut newton.scratch, laws.lanes, 0.0);
    newton.weights.resize(laws.weight_lanes, Lanes([0.0; LANES]));
    if !is_cold {
        laws.scatter(impulses, &mut current.y);
    }
    laws.scatter(judge.constraint_velocities(problem, impulses), &mut current.u);
    newton.load = (slots::inner::<V>(&current.u, &current.u) / laws.places.len() as f64).sqrt();
    newton.best.copy(current);
    newton.state = State::new(if is_cold { Kind::FromRest } else { Kind::Free(0) }, residual);
    Some(())
}

#[inline(always)]
fn step_with<V: Wide>(newton: &mut VelocityNewton, isa: Isa, tolerance: f64) {
    let (kind, best_before) = (newton.state.kind, newton.state.best_residual);
    if !matches!(kind, Kind::Guarded(..)) {
        newton.state.epsilon =
            (DAMPING * newton.state.residual).clamp(SMALLEST_EPSILON, LARGEST_FREE_EPSILON);
    }
    if newton.has_rigid_rows {
        newton.penalty.set::<V>(&newton.compliance, newton.state.epsilon, &newton.rigid);
    }
    if let Kind::Guarded(..) = kind {
        newton.set_z::<V>();
        newton.dy.clone_from(&newton.z);
        newton.laws.linearize::<V>(&newton.penalty, &mut newton.dy, &mut newton.weights);
        slots::advance::<V>(&mut newton.dy, -1.0, &newton.current.y);
    } else {
        newton.linearize_freely::<V>();
    }
    newton.try_step::<V>(isa, tolerance);
    let State { residual, best_residual, .. } = newton.state;
    if best_residual <= tolerance {
        return;
    }
    newton.state.kind = match kind {
        Kind::Guarded(_, given_up) if newton.has_rigid_rows && residual < RETRY * given_up => {
            std::mem::swap(&mut newton.current, &mut newton.trial);
            Kind::Free(0)
        }
        Kind::Guarded(steps, given_up) => {
            let length = newton.line_search::<V>();
            let VelocityNewton { current, compliance, dy, dw, .. } = newton;
            slots::advance::<V>(&mut current.y, length, dy);
            for index in 0..dy.len() {
                let du = V::load(&compliance[index]).mul_add(V::load(&dy[index]), V::load(&dw[index]));
                du.mul_add(V::splat(length), V::load(&current.u[index])).store(&mut current.u[index]);
            }
            Kind::Guarded(if newton.has_rigid_rows { newton.update_centre::<V>(steps) } else { 0 }, given_up)
        }
        _ => {
            let idle = match kind {
                Kind::Free(idle) if best_residual > 0.5 * best_before => idle + 1,
                _ => 0,
            };
            if idle < FREE_PATIENCE && residual.is_finite() {
                std::mem::swap(&mut newton.current, &mut newton.trial);
                Kind::Free(idle)
            } else {
                newton.current.copy(&newton.best);
                newton.centre.clone_from(&newton.best.y);
                (newton.state.epsilon, newton.state.residual) = (GUARDED_EPSILON, best_residual);
                Kind::Guarded(0, best_residual)
            }
        }
    };
}

dispatch!(fn load = load_with(newton: &mut VelocityNewton, start: Start, budget: Budget) -> Option<()>);
dispatch!(fn step = step_with(newton: &mut VelocityNewton, own: Isa, tolerance: f64));
