//! Nesterov's iteration with backtracking and restarts, which both kinds of APGD share.

use super::{Engine, Readout};
use crate::driver::Step;
use crate::kernel::{GradientStep, Order, Packed, Point, StepScratch, StepSums};
use crate::support::small::Vec3;
use crate::system::{Setup, System};

/// What the estimate of the Lipschitz constant is multiplied by after each iteration. A slower
/// decay lingers just below the true constant, where oscillations grow and force restarts.
const RELAX: f64 = 0.93;
/// A step descends while its curvature is under twice the estimate. Keeping such a step, and
/// raising the estimate for the next, saves a tenth of the products.
const SLACK: f64 = 1.9;
const RAISE: f64 = 1.7;
const SMALLEST_LIPSCHITZ: f64 = 1e-6;
/// The rounding error of an image, over the length of its x.
const IMAGE_ROUNDING: f64 = 16.0 * f64::EPSILON;

// gpu/shaders/gradient.wgsl applies the same rules on the device, and a test holds the two together.
share_with_shaders! { f64: RELAX, SLACK, RAISE, SMALLEST_LIPSCHITZ, IMAGE_ROUNDING; }

pub(crate) struct Nesterov {
    pub(crate) packed: Packed,
    pub(crate) current: Point,
    previous: Point,
    /// Between iterations, scratch.
    pub(crate) next: Point,
    scratch: StepScratch,
    pub(crate) lipschitz: f64,
    theta: f64,
    momentum: f64,
    readout: Readout,
}

pub(crate) struct Advance {
    /// The length of the gradient mapping L(next − y).
    pub(crate) gradient_mapping: f64,
    /// Whether the step needed its slack.
    pub(crate) overshot: bool,
}

impl Nesterov {
    pub(crate) fn new(packed: Packed, start: &[Vec3], lipschitz: f64) -> Self {
        let current = packed.point(packed.pack(|block| start[block]));
        let (previous, next, readout) = (current.clone(), current.clone(), Readout::default());
        Self {
            packed,
            current,
            previous,
            next,
            scratch: StepScratch::default(),
            lipschitz,
            theta: 1.0,
            momentum: 0.0,
            readout,
        }
    }

    /// Takes one step.
    ///
    /// A step d is taken again with twice the estimate L until dᵀAd ≤ `slack`·L‖d‖². The momentum
    /// restarts when it points uphill (O'Donoghue and Candès, 2015). Unless `test_gradient`, that
    /// tests the step, which stays valid when the Coulomb term moves.
    pub(crate) fn advance(&mut self, slack: f64, test_gradient: bool) -> Advance {
        let sums = loop {
            let (current, previous, momentum) = (&self.current, &self.previous, self.momentum);
            let step =
                GradientStep { current, previous, momentum, length: self.lipschitz.recip(), test_gradient };
            let sums = self.packed.gradient_step(step, &mut self.next, &mut self.scratch);
            if !self.overshoots(sums, slack) {
                break sums;
            }
            self.lipschitz *= 2.0;
        };
        let overshot = slack > 1.0 && self.overshoots(sums, 1.0);
        std::mem::swap(&mut self.previous, &mut self.current);
        std::mem::swap(&mut self.current, &mut self.next);
        let theta = self.theta;
        let next_theta = 0.5 * theta * ((theta * theta + 4.0).sqrt() - theta);
        (self.theta, self.momentum) = if sums.uphill > 0.0 {
            (1.0, 0.0)
        } else {
            (next_theta, theta * (1.0 - theta) / (theta * theta + next_theta))
        };
        Advance { gradient_mapping: self.lipschitz * sums.square.sqrt(), overshot }
    }

    /// Whether dᵀAd > slack·L‖d‖² by more than the rounding of the two images that Ad comes from.
    fn overshoots(&self, sums: StepSums, slack: f64) -> bool {
        let excess = sums.curvature - slack * self.lipschitz * sums.square;
        excess > 0.0 && sums.square > 0.0 && {
            let noise = IMAGE_ROUNDING * self.packed.dot(&self.next.x, &self.next.x).sqrt();
            excess > noise * (noise + sums.square.sqrt())
        }
    }

    pub(crate) fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.readout.iterate(system, &self.packed, &self.current)
    }

    pub(crate) fn residual(&mut self, system: &System) -> f64 {
        self.readout.residual(system, &self.packed, &self.current, &mut self.next.x)
    }
}

/// The tuned APGD.
pub(crate) struct ApgdEngine(Nesterov);

impl ApgdEngine {
    pub(crate) fn new(setup: Setup, start: &[Vec3]) -> Self {
        // The scaled diagonal is 1, which no Lipschitz constant is below.
        Self(Nesterov::new(Packed::new(setup, Order::Any), start, 1.0))
    }
}

impl Engine for ApgdEngine {
    fn step(&mut self, _: &System) -> Step {
        let step = self.0.advance(SLACK, false);
        let change = if step.overshot { RAISE } else { RELAX };
        self.0.lipschitz = (change * self.0.lipschitz).max(SMALLEST_LIPSCHITZ);
        Step::Estimated(step.gradient_mapping)
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.0.iterate(system)
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.0.residual(system)
    }
}
