//! A primal-dual interior point: Mehrotra's steps with Nesterov–Todd scaling and Gondzio's correctors.
//!
//! Under Coulomb's model û_n has the term ‖Z_t‖, which is linearised along with the rest.

mod compound;
mod cone;
mod lorentz;
mod passage;
mod simple;
mod start;

use compound::Compound;
use cone::{Aim, Cone};
use lorentz::Coordinates;
pub(crate) use passage::Passage;
use simple::Simple;
use start::Restart;

use super::Engine;
use crate::driver::{ProgressTracker, Step};
use crate::linear::NewtonMatrix;
use crate::support::small::{self, Mat3, Vec3};
use crate::system::System;

/// The share of the way to the boundary that a step goes.
const BOUNDARY: f64 = 0.99;
/// Caps W, and so the rounding in a factorization.
const REGULARIZATION: f64 = 1e-10;
const CORRECTORS: usize = 2;
/// Under Coulomb's model, a step shorter than this has met a fold, and damping begins.
const JAMMED: f64 = 0.1;
/// From then on steps keep further from the boundary.
const DAMPED_BOUNDARY: f64 = 0.9;
/// One step widens the gap by at most this factor.
const MOST_WIDENING: f64 = 1.2;
/// After an affine step as short as this, its second-order term is trusted only that far.
const DOUBTFUL_STEP: f64 = 0.1;

/// The gap at which rounding has taken over, relative to the impulses.
const CLOSED_GAP: f64 = 1e-14;
/// A convex solve crawls once its gap has not fallen by this factor in so many steps.
const CRAWL: (f64, usize) = (0.7, 8);
/// That ends it from this step on if the gap is already small, and from that step on in any case.
const EARLIEST_END: usize = 15;
const SMALL_GAP: f64 = 1e-6;
const LATEST_END: usize = 40;

/// One constraint's variables. Vectors and weights are those of the whole system.
trait Variables {
    type Point: Coordinates;

    fn cones(&mut self) -> &mut [Cone<Self::Point>];
    /// The number of products that make up the gap.
    fn degree(&self) -> usize;
    /// The proximal weight δ.
    fn damping(&mut self) -> &mut f64;
    fn write(&self, x: &mut [Vec3]);
    /// Writes W, and under Coulomb's model returns X_n·‖Sû − Z‖, which compares with the gap.
    fn linearise(&mut self, u: &[Vec3], coulomb: bool, weights: &mut [Mat3]) -> f64;
    /// Writes the h of (I + WA)d = h.
    fn right_side(&mut self, d: &mut [Vec3]);
    /// Finishes the move from Ad, and returns the inverse of its longest step.
    fn complete(&mut self, response: &[Vec3]) -> f64;

    #[inline(always)]
    fn advance(&mut self, length: f64) {
        self.cones().iter_mut().for_each(|cone| cone.advance(length));
    }

    #[inline(always)]
    fn move_squared(&mut self) -> f64 {
        self.cones().iter().map(|cone| cone.step.x.inner(&cone.step.x)).sum()
    }
}

/// Runs a statement on each constraint's [`Variables`], compiled for both kinds.
macro_rules! for_each {
    ($engine:expr, $constraint:ident => $body:expr) => {{
        $engine.simple.iter_mut().for_each(|$constraint| $body);
        $engine.compound.iter_mut().for_each(|$constraint| $body);
    }};
}

pub(crate) struct InteriorPoint {
    matrix: NewtonMatrix,
    simple: Vec<Simple>,
    compound: Vec<Compound>,
    degree: f64,
    /// The mean product of the cones.
    gap: f64,
    progress: ProgressTracker,
    steps: usize,
    passage: Passage,
    damped: bool,
    restart: Restart,
    x: Vec<Vec3>,
    u: Vec<Vec3>,
    d: Vec<Vec3>,
    response: Vec<Vec3>,
}

impl InteriorPoint {
    /// Starts on the cones' axes.
    pub(crate) fn new(system: &System, matrix: NewtonMatrix) -> Self {
        let (simple, compound) = start::cold(system);
        Self::from_variables(system, matrix, simple, compound)
    }

    /// Starts from the central point nearest to an approximate solution.
    pub(crate) fn near(system: &System, mut matrix: NewtonMatrix, start: &[Vec3], passage: Passage) -> Self {
        let mut u = system.zeros();
        matrix.product.velocities(system, start, &mut u);
        let (simple, compound) = start::near(system, start, u, passage);
        Self::from_variables(system, matrix, simple, compound)
    }

    fn from_variables(
        system: &System,
        matrix: NewtonMatrix,
        simple: Vec<Simple>,
        compound: Vec<Compound>,
    ) -> Self {
        let degrees = simple.iter().map(Simple::degree).chain(compound.iter().map(Compound::degree));
        let mut engine = Self {
            matrix,
            degree: degrees.sum::<usize>().max(1) as f64,
            simple,
            compound,
            gap: 0.0,
            progress: ProgressTracker::new(CRAWL.0, f64::INFINITY),
            steps: 0,
            passage: Passage::BRISK,
            damped: false,
            restart: Restart::after(0, 0.0),
            x: system.zeros(),
            u: system.zeros(),
            d: system.zeros(),
            response: system.zeros(),
        };
        engine.evaluate(system);
        engine.restart = Restart::after(0, small::norm(&engine.x));
        engine
    }

    pub(crate) fn with_passage(self, passage: Passage) -> Self {
        Self { passage, ..self }
    }

    fn evaluate(&mut self, system: &System) {
        let mut gap = 0.0;
        for_each!(self, constraint => {
            constraint.write(&mut self.x);
            constraint.cones().iter().for_each(|cone| gap += cone.x.inner(&cone.z));
        });
        self.gap = gap / self.degree;
        self.progress.record(self.steps, self.gap);
        self.matrix.product.velocities(system, &self.x, &mut self.u);
    }

    /// Sets W, and returns the mean infeasibility.
    fn linearise(&mut self, system: &System) -> f64 {
        let mut infeasibility = 0.0;
        for_each!(self, constraint => {
            *constraint.damping() = constraint.damping().max(REGULARIZATION);
            infeasibility += constraint.linearise(&self.u, system.coulomb, &mut self.matrix.weights) / self.degree;
        });
        infeasibility
    }

    /// Finds the moves for an aim, and returns the longest step that stays in the cones.
    #[inline(always)]
    fn direction(&mut self, system: &System, aim: Aim) -> f64 {
        for_each!(self, constraint => constraint.cones().iter_mut().for_each(|cone| cone.aim(aim)));
        self.solve(system)
    }

    fn solve(&mut self, system: &System) -> f64 {
        for_each!(self, constraint => constraint.right_side(&mut self.d));
        self.matrix.solve(system, &mut self.d, &mut self.response);
        let mut blocking = 0.0f64;
        for_each!(self, constraint => blocking = blocking.max(constraint.complete(&self.response)));
        blocking.recip()
    }

    /// Aims at the products that a longer step would leave far from `target`. Returns the new
    /// longest step, or `None` if that did not help.
    fn correct(&mut self, system: &System, target: f64, longest: f64) -> Option<f64> {
        let corrected = self.direction(system, Aim::Band { target, length: (1.5 * longest + 0.2).min(1.0) });
        if corrected > 1.01 * longest {
            return Some(corrected);
        }
        for_each!(self, constraint => constraint.cones().iter_mut().for_each(Cone::undo_corrector));
        None
    }

    fn damp_movers(&mut self, length: f64, largest_move: f64) {
        self.damped |= length < JAMMED;
        let passage = self.passage;
        let is_short = self.damped && length < passage.short_step;
        let threshold = if is_short { passage.mover * largest_move } else { f64::INFINITY };
        for_each!(self, constraint => {
            let (is_mover, damping) = (constraint.move_squared() > threshold, constraint.damping());
            *damping = passage.damping(*damping, is_mover);
        });
    }

    fn is_spent(&self, system: &System) -> bool {
        let total_gap = self.degree * self.gap;
        let closed = self.steps > 2 && total_gap < CLOSED_GAP * small::norm(&self.x).max(1.0);
        // Under Coulomb's model the gap may wander for long before it falls.
        let crawling = !system.coulomb && self.steps >= EARLIEST_END && self.progress.idle() >= CRAWL.1;
        closed || !self.gap.is_finite() || (crawling && (total_gap < SMALL_GAP || self.steps >= LATEST_END))
    }
}

impl Engine for InteriorPoint {
    fn step(&mut self, system: &System) -> Step {
        let infeasibility = self.linearise(system);
        if self.matrix.factor(system).is_err() {
            return Step::Finished;
        }
        let affine = self.direction(system, Aim::Affine).min(1.0);
        let Passage { floor, least_centring, .. } = self.passage;
        let floor = (floor * infeasibility).min(MOST_WIDENING * self.gap).max(least_centring * self.gap);
        let floor = if self.damped { floor } else { 0.0 };
        let target = ((1.0 - affine).powi(3) * self.gap).max(floor);
        let trust = if affine <= DOUBTFUL_STEP { affine } else { 1.0 };
        let mut longest = self.direction(system, Aim::Central { target, trust });
        for _ in 0..CORRECTORS {
            let Some(longer) = (longest < 0.8).then(|| self.correct(system, target, longest)).flatten()
            else {
                break;
            };
            longest = longer;
        }
        let length = (if self.damped { DAMPED_BOUNDARY } else { BOUNDARY } * longest).min(1.0);
        let (mut largest_move, mut is_finite) = (0.0f64, true);
        for_each!(self, constraint => {
            let square = constraint.move_squared();
            (largest_move, is_finite) = (largest_move.max(square), is_finite & square.is_finite());
        });
        if !is_finite {
            return Step::Finished;
        }
        for_each!(self, constraint => constraint.advance(length));
        if system.coulomb {
            self.damp_movers(length, largest_move);
        }
        self.steps += 1;
        self.evaluate(system);
        if !system.coulomb
            && let Some(variables) = self.restart.review(system, self.steps, length, &self.x)
        {
            (self.simple, self.compound) = variables;
            self.progress = ProgressTracker::new(CRAWL.0, f64::INFINITY);
            self.evaluate(system);
        }
        if self.is_spent(system) { Step::Finished } else { Step::Iterated }
    }

    fn iterate(&mut self, _: &System) -> &[Vec3] {
        &self.x
    }

    fn residual(&mut self, system: &System) -> f64 {
        system.residual(&self.x, &self.u)
    }

    fn patience(&self) -> usize {
        200
    }

    fn has_restarted(&self) -> bool {
        self.restart.has_happened
    }

    fn into_matrix(self: Box<Self>) -> Option<NewtonMatrix> {
        Some(self.matrix)
    }
}
