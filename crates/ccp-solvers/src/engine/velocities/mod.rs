//! Newton's method on the body velocities, with dense tiles and memory that outlives a solve.
//!
//! Given a penalty R ≥ C, the impulses follow from the velocities: γ = T(z), z = −(Dᵀv + b − εc)/R, with
//! ε = R − C. What is left is Mv − k − Dγ(v) = 0, whose Jacobian is M + DWDᵀ. Where the compliance is
//! definite, ε = 0. A rigid row gets a proximal weight ε around a centre c, which follows the iterates.
//!
//! v itself is never stored. The iterate is the impulses y with Mv = k + Dy, and their velocities u.
//! It reads the problem directly, since making a `System` takes longer than a robot's whole solve.

// Indexed loops over short arrays of vectors unroll where closures would lose the instruction set.
#![allow(clippy::needless_range_loop)]

mod method;
mod pivoting;
mod steps;
#[cfg(test)]
mod tests;

use ccp_core::{Judge, Problem, Residual, Work};

pub(crate) use method::{Allowance, Arena, Handover, Role, resume, start};
use pivoting::Pivoting;

use crate::driver::ProgressTracker;
use crate::kernel::simd::{LANES, Lanes, Wide, dispatch};
use crate::kernel::slot_laws::{Judged, Laws};
use crate::kernel::slots::{self, Metric, reset};
use crate::linear::tiled::{Budget, Hessian};
use crate::support::Isa;

/// A row is compliant, and needs no proximal weight, from this share of its diagonal entry of N on.
const DEFINITE: f64 = 1e-6;
/// The metric in which a free step reads the states: C plus this share of N's diagonal. A larger one
/// trusts the impulses more, as those of a warm start deserve.
const COLD_PROBE: f64 = 0.5;
const WARM_PROBE: f64 = 1.5;
/// What the residual must fall to, to count as progress.
const PROGRESS: f64 = 0.9;
/// How often the judge may find more than the estimate, before rounding is taken to be the cause.
const MOST_CORRECTIONS: usize = 4;

/// The pivots after which a problem that they have not solved goes on with the steps that can be guarded.
const MOST_PIVOTS: usize = 10;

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
    /// A free step over the rows, for which nothing else is set up.
    Pivot,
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
    /// By the method's own estimate, the best iterate meets the tolerance. Or the pivots have ended.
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

/// Redundant rigid rows can keep a warm start among states that no step leads out of, where a cold one converges.
#[derive(Debug, Default)]
struct WarmAttempt {
    is_running: bool,
    /// Once it has ended: its steps, and its best impulses with their residual.
    steps: usize,
    impulses: Vec<f64>,
    residual: Option<f64>,
}

#[derive(Debug, Default)]
pub(crate) struct VelocityNewton {
    laws: Laws,
    hessian: Hessian,
    pivoting: Pivoting,
    /// C's diagonal, by the problem's rows and by slots.
    row_compliance: Vec<f64>,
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
    warm: WarmAttempt,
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
struct Start<'a> {
    problem: &'a Problem,
    coulomb: bool,
    judge: &'a mut Judge,
    impulses: &'a [f64],
    residual: f64,
}

impl VelocityNewton {
    /// `row_compliance` must be filled in. `None` if the factor is over the budget.
    fn load(&mut self, start: Start, budget: Budget) -> Option<()> {
        load(Isa::best(), self, start, budget)
    }

    /// One factorization. The solve is stuck after `patience` steps without progress.
    pub(crate) fn step(&mut self, tolerance: f64, patience: usize) -> Option<Ending> {
        self.step_on(Isa::best(), tolerance, patience)
    }

    fn step_on(&mut self, isa: Isa, tolerance: f64, patience: usize) -> Option<Ending> {
        self.state.steps += 1;
        if self.state.kind == Kind::Pivot {
            let state = &mut self.state;
            state.best_residual = state.best_residual.min(self.pivoting.pivot(isa, state.best_residual));
            state.work = Work::new(1, 1);
            return (state.best_residual <= tolerance || state.steps >= MOST_PIVOTS)
                .then_some(Ending::Promising);
        }
        steps::take(isa, self, tolerance);
        let state = &mut self.state;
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
        match self.state.kind {
            _ if self.warm.residual.is_some_and(|residual| residual < self.state.best_residual) => {
                out.copy_from_slice(&self.warm.impulses)
            }
            Kind::Pivot => out.copy_from_slice(&self.pivoting.best),
            _ => self.laws.collect(&self.best.y, out),
        }
    }

    pub(crate) fn steps(&self) -> usize {
        self.state.steps
    }

    /// The steps since it last started from zero or from the given impulses.
    pub(crate) fn steps_of_attempt(&self) -> usize {
        self.state.steps - self.warm.steps
    }

    /// The last step's.
    pub(crate) fn work(&self) -> Work {
        self.state.work
    }

    pub(crate) fn best_residual(&self) -> f64 {
        self.state.best_residual
    }

    /// Goes on from the best iterate with its true velocities and residual, which the updates have drifted from.
    /// Returns whether that has happened too often.
    fn correct(&mut self, velocities: &[f64], residual: f64) -> bool {
        self.laws.scatter(velocities, &mut self.best.u);
        self.current.copy(&self.best);
        self.hessian.clear_defect();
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

    fn bytes(&self) -> usize {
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
}

#[inline(always)]
fn load_with<V: Wide>(newton: &mut VelocityNewton, start: Start, budget: Budget) -> Option<()> {
    let Start { problem, coulomb, judge, impulses, residual } = start;
    newton.laws.load(problem.cones(), coulomb, &newton.row_compliance);
    let mass = (problem.m()?, problem.has_symmetric_m());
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

dispatch!(fn load = load_with(newton: &mut VelocityNewton, start: Start, budget: Budget) -> Option<()>);
