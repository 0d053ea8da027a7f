//! The steps, and the choice between their two kinds.
//!
//! A *free* step takes the state of each constraint (open, sticking or sliding) from both y and u, and has
//! full length. That is a primal-dual active-set method: fast, but it can cycle. Once it stops gaining, the
//! steps are *guarded*: Newton's own direction with an exact line search on the convex energy.

use super::{Kind, Point, State, VelocityNewton};
use crate::kernel::simd::{Lanes, Wide, dispatch};
use crate::kernel::slots;
use crate::linear::tiled::Linearization;
use crate::support::Isa;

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
/// What ε is multiplied by when the centre moves after its first step, its second, and so on.
const EPSILON_CUTS: [f64; 5] = [0.1, 0.1, 0.2, 0.2, 0.2];
/// Guarded steps around one centre after which ε is raised, and by what factor.
const SLOW: usize = 12;
const EPSILON_RAISE: f64 = 5.0;
/// Free steps are tried again once the guarded ones have lowered the residual to this share.
const RETRY: f64 = 0.1;
/// The line search ends when the slope has fallen to this share.
const FLAT: f64 = 1e-3;
const MOST_TRIALS: usize = 40;
/// Conjugate gradients leave this share of the last residual.
const FORCING: f64 = 0.05;
const LONGEST_STEP: f64 = 64.0;

impl VelocityNewton {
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
            *epsilon = (*epsilon * EPSILON_CUTS.get(steps).unwrap_or(&1.0)).max(SMALLEST_EPSILON);
        } else if steps + 1 >= SLOW {
            *epsilon = (EPSILON_RAISE * *epsilon).min(1.0);
        } else {
            return steps + 1;
        }
        0
    }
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

dispatch!(fn step = step_with(newton: &mut VelocityNewton, own: Isa, tolerance: f64));

pub(super) fn take(isa: Isa, newton: &mut VelocityNewton, tolerance: f64) {
    step(isa, newton, isa, tolerance);
}
