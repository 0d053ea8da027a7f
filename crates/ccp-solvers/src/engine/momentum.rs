//! Gauss–Seidel sweeps with momentum: x ← x + β(x − x_previous) before each.
//!
//! β rises as in Nesterov's method, and restarts when a sweep opposes the move. Two things can make
//! that unstable, and each has its guard.
//!
//! - Sliding contacts make Coulomb's problem unsymmetric, and above some β a few of them flutter,
//!   which hides the progress of the rest. So β has a ceiling, and each *burst* of momentum is
//!   followed by a *calm* of plain sweeps, whose outcome moves the ceiling.
//! - A sweep's order makes it unsymmetric on any problem, the more so the longer its steps are. A
//!   convex problem has no ceiling, so there the steps are cut when the changes grow.

use super::Engine;
use super::sweeps::Sweeps;
use crate::driver::Step;
use crate::kernel::Point;
use crate::support::small::Vec3;
use crate::system::{Setup, System};

/// β is k/(k + ramp) at the k-th sweep after a restart.
const COULOMB_RAMP: f64 = 3.0;
const CONVEX_RAMP: f64 = 2.0;

/// The drag, which is 1 less the ceiling of β, at the start, and its range.
const FIRST_DRAG: f64 = 0.12;
const LEAST_DRAG: f64 = 0.03;
const MOST_DRAG: f64 = 0.5;
/// What the drag is multiplied by after a burst that made progress, and after any other.
const EASING: f64 = 0.8;
const BRAKING: f64 = 1.5;
/// A burst fluttered if its calm cuts the sweeps' change by this factor.
const FLUTTER: f64 = 2.5;
/// The sweeps of the first burst, and of the longest. Each is half as long again as the one before.
const FIRST_BURST: usize = 120;
const LONGEST_BURST: usize = 600;
/// A burst's length over its calm's.
const BURST_PER_CALM: usize = 4;

/// A convex problem first gets some sweeps with plain steps, which solve uncoupled contacts exactly.
const RUN_UP: usize = 4;
/// Its steps after those, over the plain ones, and their least.
const FIRST_OMEGA: f64 = 1.1;
const LEAST_OMEGA: f64 = 0.3;
/// When a change is this many times the least since the last restart, ω is multiplied by that.
const GROWTH: f64 = 2.0;
const OMEGA_CUT: f64 = 0.8;

// gpu/shaders/sweep.wgsl applies the same rules on the device, and a test holds the two together.
share_with_shaders! {
    f64: COULOMB_RAMP, CONVEX_RAMP, FIRST_DRAG, LEAST_DRAG, MOST_DRAG, EASING, BRAKING, FLUTTER;
    f64: FIRST_OMEGA, LEAST_OMEGA, GROWTH, OMEGA_CUT;
    u32: FIRST_BURST, LONGEST_BURST, BURST_PER_CALM, RUN_UP;
}

/// The place in the cycle of burst and calm, and the feedback on the drag.
struct Cycle {
    drag: f64,
    burst: usize,
    sweeps: usize,
    /// The changes at the end of this burst, and at the end of the last calm.
    after_burst: f64,
    after_calm: f64,
}

impl Cycle {
    const FIRST: Self =
        Self { drag: FIRST_DRAG, burst: FIRST_BURST, sweeps: 0, after_burst: 0.0, after_calm: f64::INFINITY };

    /// The largest β for the next sweep, unless that is a plain one.
    fn ceiling(&self) -> Option<f64> {
        // A β of 0 only notes the point that a burst starts from.
        (self.sweeps < self.burst).then_some(if self.sweeps == 0 { 0.0 } else { 1.0 - self.drag })
    }

    fn record(&mut self, change: f64) {
        self.sweeps += 1;
        if self.sweeps == self.burst {
            self.after_burst = change;
        } else if self.sweeps == self.burst + self.burst / BURST_PER_CALM {
            let made_progress = change < self.after_calm && self.after_burst < FLUTTER * change;
            self.drag =
                (self.drag * if made_progress { EASING } else { BRAKING }).clamp(LEAST_DRAG, MOST_DRAG);
            (self.sweeps, self.after_calm) = (0, change);
            self.burst = (self.burst * 3 / 2).min(LONGEST_BURST);
        }
    }
}

enum Guard {
    /// The user's β, for every sweep.
    Fixed(f64),
    Coulomb(Cycle),
    /// A convex problem, with this many sweeps to go before its steps are lengthened.
    RunUp(usize),
    Convex {
        omega: f64,
        least_change: f64,
    },
}

pub(crate) struct AcceleratedSweeps {
    sweeps: Sweeps,
    previous: Point,
    guard: Guard,
    since_restart: f64,
    /// ‖x − x_previous‖².
    move_squared: f64,
}

impl AcceleratedSweeps {
    /// For an anisotropically scaled system. β adapts unless it is `fixed`.
    pub(crate) fn new(setup: Setup, start: &[Vec3], fixed: Option<f64>) -> Self {
        let sweeps = Sweeps::robust(setup, start);
        let guard = match fixed {
            Some(beta) => Guard::Fixed(beta),
            None if setup.system.coulomb => Guard::Coulomb(Cycle::FIRST),
            None => Guard::RunUp(RUN_UP),
        };
        Self { previous: sweeps.point.clone(), sweeps, guard, since_restart: 0.0, move_squared: 0.0 }
    }

    /// β for the next sweep, unless that is a plain one.
    fn momentum(&self) -> Option<f64> {
        let ramped = |ramp: f64| self.since_restart / (self.since_restart + ramp);
        match &self.guard {
            Guard::Fixed(beta) => Some(*beta),
            Guard::Coulomb(cycle) => cycle.ceiling().map(|ceiling| ceiling.min(ramped(COULOMB_RAMP))),
            Guard::RunUp(_) | Guard::Convex { .. } => Some(ramped(CONVEX_RAMP)),
        }
    }

    /// The momentum would carry on any rounding by which only one of the two images is corrected.
    fn refresh_previous(&mut self) {
        if self.momentum().is_some() {
            self.sweeps.packed.refresh(&mut self.previous);
        }
    }

    /// Sweeps, and returns the squared change. The momentum restarts if that change opposed the whole move
    /// (O'Donoghue and Candès, 2015). The move is β times the last one plus the change, so three lengths tell.
    fn sweep_with_momentum(&mut self, beta: f64) -> f64 {
        let carried_squared = beta * beta * self.move_squared;
        let [change_squared, move_squared] = self.sweeps.sweep_ahead(beta, &mut self.previous);
        let is_uphill = move_squared + change_squared < carried_squared;
        self.move_squared = move_squared;
        self.since_restart = if is_uphill { 0.0 } else { self.since_restart + 1.0 };
        change_squared
    }
}

impl Engine for AcceleratedSweeps {
    fn step(&mut self, _: &System) -> Step {
        let change_squared = match self.momentum() {
            Some(beta) => self.sweep_with_momentum(beta),
            None => self.sweeps.sweep(),
        };
        let change = change_squared.sqrt();
        match &mut self.guard {
            Guard::Fixed(_) => {}
            Guard::Coulomb(cycle) => cycle.record(change),
            Guard::RunUp(0) => {
                self.sweeps.scale_steps(FIRST_OMEGA);
                self.guard = Guard::Convex { omega: FIRST_OMEGA, least_change: f64::INFINITY };
            }
            Guard::RunUp(left) => *left -= 1,
            Guard::Convex { omega, least_change } => {
                let is_growing = change > GROWTH * *least_change;
                if is_growing && *omega > LEAST_OMEGA {
                    *omega *= OMEGA_CUT;
                    self.sweeps.scale_steps(OMEGA_CUT);
                } else if is_growing {
                    self.since_restart = 0.0;
                }
                let starts_anew = is_growing || self.since_restart == 0.0;
                *least_change = if starts_anew { f64::INFINITY } else { least_change.min(change) };
                return Step::Estimated(change / *omega);
            }
        }
        Step::Estimated(change)
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.sweeps.iterate(system)
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.refresh_previous();
        self.sweeps.residual(system)
    }

    fn smoothed(&mut self, system: &System) -> Option<(&[Vec3], f64)> {
        system.coulomb.then(|| self.refresh_previous())?;
        self.sweeps.smoothed(system)
    }
}
