//! One stage as it runs.

use super::stage::Stage;
use super::tuning::TUNING;
use crate::driver::{CheckSchedule, ProgressTracker, Step};
use crate::engine::Engine;
use crate::support::small::Vec3;
use crate::system::System;

pub(super) struct Iterate {
    pub(super) x: Vec<Vec3>,
    pub(super) residual: f64,
}

impl Iterate {
    fn take_if_better(&mut self, x: &[Vec3], residual: f64) {
        if residual < self.residual {
            self.x.copy_from_slice(x);
            self.residual = residual;
        }
    }
}

pub(super) struct Running {
    pub(super) stage: Stage,
    pub(super) engine: Box<dyn Engine>,
    pub(super) checks: CheckSchedule,
    pub(super) steps: usize,
    progress: ProgressTracker,
    estimate: Option<f64>,
    least_estimate: f64,
    least_residual: f64,
    measured_at: usize,
    /// The step of the last review of the rate, and the least estimate then.
    reviewed: (usize, f64),
    /// The fall of the estimate's logarithm in a step, at that review.
    rate: f64,
    is_spent: bool,
    /// Whether the measurements are of smoothed iterates.
    is_smoothed: bool,
}

impl Running {
    pub(super) fn new(stage: Stage, engine: Box<dyn Engine>, tolerance: f64, residual: f64) -> Self {
        Self {
            stage,
            engine,
            checks: CheckSchedule::new(tolerance, residual),
            steps: 0,
            progress: ProgressTracker::new(TUNING.progress, f64::INFINITY),
            estimate: None,
            least_estimate: f64::INFINITY,
            least_residual: f64::INFINITY,
            measured_at: 0,
            reviewed: (0, f64::INFINITY),
            rate: 0.0,
            is_spent: false,
            is_smoothed: false,
        }
    }

    /// Takes a step, and says whether its residual should be measured.
    pub(super) fn step(&mut self, system: &System) -> bool {
        let (had_restarted, outcome) = (self.engine.has_restarted(), self.engine.step(system));
        if self.engine.has_restarted() != had_restarted {
            self.progress = ProgressTracker::new(TUNING.progress, f64::INFINITY);
        }
        self.steps += 1;
        self.estimate = if let Step::Estimated(estimate) = outcome { Some(estimate) } else { None };
        self.least_estimate = self.least_estimate.min(self.estimate.unwrap_or(f64::INFINITY));
        self.is_spent = outcome == Step::Finished || self.steps >= self.stage.limits.most_steps;
        self.is_spent || self.stage.factorizes() || self.checks.is_due(self.steps, self.estimate)
    }

    pub(super) fn is_measured(&self) -> bool {
        self.measured_at == self.steps
    }

    /// Measures the iterate, smoothed where that pays, and keeps it in `best` if it is better.
    pub(super) fn measure(&mut self, system: &System, best: &mut Iterate) {
        let pays = self.is_smoothed
            || (self.steps >= TUNING.smoothed_from && self.rate < TUNING.smoothed_below_rate);
        let smoothed = pays.then(|| self.engine.smoothed(system)).flatten();
        let Some((x, residual)) = smoothed else { return self.glance(system, best) };
        best.take_if_better(x, residual);
        self.is_smoothed = true;
        self.record(residual);
    }

    /// The same for the iterate as it is, which takes no work that counts.
    pub(super) fn glance(&mut self, system: &System, best: &mut Iterate) {
        let residual = self.engine.residual(system);
        if residual < best.residual {
            best.take_if_better(self.engine.iterate(system), residual);
        }
        // A schedule of checks needs residuals of one kind.
        if !self.is_smoothed {
            self.record(residual);
        }
    }

    fn record(&mut self, residual: f64) {
        (self.measured_at, self.least_residual) = (self.steps, self.least_residual.min(residual));
        self.checks.measured(self.steps, self.estimate, residual, self.engine.patience());
        self.progress.record(self.steps, residual);
    }

    /// The steps since it last made progress.
    pub(super) fn idle(&self) -> usize {
        self.progress.idle()
    }

    pub(super) fn least_residual(&self) -> f64 {
        self.least_residual
    }

    pub(super) fn is_over(&self) -> bool {
        self.is_spent || self.progress.idle() >= self.stage.limits.patience
    }

    /// When a review is due: the iterations to the tolerance, at the rate since the last one.
    pub(super) fn review(&mut self, tolerance: f64) -> Option<f64> {
        let (since, before) = self.reviewed;
        if since > 0 && self.steps < since + (since / 2).max(TUNING.shortest_review) {
            return None;
        }
        self.reviewed = (self.steps, self.least_estimate);
        self.rate = (before / self.least_estimate).ln() / (self.steps - since) as f64;
        let to_go = (self.checks.predict(self.least_estimate)
            / tolerance.max(TUNING.least_foreseen_residual))
        .ln()
        .max(0.0)
            / self.rate;
        (since > 0).then_some(if to_go.is_nan() { f64::INFINITY } else { to_go })
    }
}
