//! What the control of the error keeps between substeps, and how it measures an error.

use serde::{Deserialize, Serialize};

use crate::body::{Body, Twist};
use crate::collision::Contact;
use crate::crowd;
use crate::length::Length;
use crate::math::Vector;
use crate::world::World;

/// A body counts as having moved at this share of √(g × its size), so that noise at rest is no error.
const LEAST_SPEED: f64 = 0.01;
/// An error is allowed that moves a body by this many slops in a substep. That bounds the work at a jump.
const SLOPS_ALLOWED: f64 = 4.0;
/// An approach is gentle below this share of the error allowed, or after a fall from this many slops.
const GENTLE_SHARE: f64 = 0.25;
const GENTLE_FALL: f64 = 4.0;
/// The mean error of the grains' travel, over their size, may be this many times the accuracy. Their errors
/// have no common sign, so what is measured of a pile is far more exact.
const GRAIN_ALLOWANCE: f64 = 20.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pace {
    /// Each body's twist at the time reached. The world's bodies keep their mean twist of the last substep.
    pub(crate) now: Vec<Twist>,
    /// Each body's last acceleration, but for that of its free rotation.
    pub(crate) trend: Vec<Twist>,
    /// In a scene with joints or springs, each body's twist at the start of the last substep.
    #[serde(default)]
    pub(crate) earlier: Vec<Twist>,
    /// Each body's highest [`Body::speed_of`].
    pub(crate) peaks: Vec<f64>,
    /// The most kinetic energy that all bodies have held.
    pub(crate) peak_energy: f64,
    /// The time for which forces have yet to act. Unless it is 0, `now` is foreseen and not solved.
    pub(crate) owed: f64,
    pub(crate) length: Length,
    /// The last substep's error over its squared length, unless something has happened since.
    pub(crate) error_rate: Option<f64>,
    /// The longest substep that the contacts were found for.
    pub(crate) horizon: f64,
    /// The start or a program has set velocities, which may call for an impact.
    pub(crate) is_jolted: bool,
    /// The last step ran out of substeps.
    pub(crate) is_strained: bool,
    #[serde(skip)]
    pub(crate) is_grain: Vec<bool>,
}

impl Pace {
    pub(crate) fn new(world: &World) -> Self {
        let fall = |body: &Body| Twist {
            velocity: if body.is_free() { world.reach.gravity } else { Vector::ZERO },
            spin: Vector::ZERO,
        };
        let mut pace = Self {
            now: world.twists(),
            trend: world.bodies.iter().map(fall).collect(),
            earlier: Vec::new(),
            peaks: vec![0.0; world.bodies.len()],
            peak_energy: 0.0,
            owed: 0.0,
            length: Length::new(world.interval),
            error_rate: None,
            horizon: world.interval,
            is_jolted: true,
            is_strained: false,
            is_grain: Vec::new(),
        };
        pace.arrive(world, 0.0);
        pace
    }

    /// Completes `now` with the prescribed bodies at `time`, and notes its peaks.
    pub(crate) fn arrive(&mut self, world: &World, time: f64) {
        for (index, body) in world.bodies.iter().enumerate().filter(|(_, body)| !body.is_free()) {
            (self.now[index], self.trend[index].velocity) = body.prescribed_at(time);
        }
        self.note_peaks(world);
    }

    pub(crate) fn note_peaks(&mut self, world: &World) {
        let mut energy = 0.0;
        for ((body, &now), peak) in world.bodies.iter().zip(&self.now).zip(&mut self.peaks) {
            let speed = body.speed_of(now);
            *peak = peak.max(speed);
            energy += 0.5 * body.mass() * speed * speed;
        }
        self.peak_energy = self.peak_energy.max(energy);
    }

    /// Has the next substep start from `now`, as it must once a program has changed what acts.
    pub(crate) fn settle(&mut self) {
        (self.owed, self.error_rate) = (0.0, None);
    }

    /// The same once it has changed a velocity.
    pub(crate) fn jolt(&mut self) {
        self.settle();
        self.is_jolted = true;
    }

    pub(crate) fn find_grains(&mut self, world: &World, contacts: &[Contact]) {
        self.is_grain = crowd::grains(world, contacts, &self.now, self.peak_energy);
    }

    /// Whether a body's own error and impacts set the substep.
    #[inline]
    pub(crate) fn follows(&self, world: &World, body: usize) -> bool {
        world.first_dof[body].is_some() && !self.is_grain[body]
    }

    pub(crate) fn followed<'a>(&'a self, world: &'a World) -> impl Iterator<Item = usize> + 'a {
        (0..world.bodies.len()).filter(|&body| self.follows(world, body))
    }

    /// The error that a body's velocity may have, if it is about to move by this twist.
    pub(crate) fn tolerance(&self, world: &World, index: usize, twist: Twist) -> f64 {
        let body = &world.bodies[index];
        let least = LEAST_SPEED * (world.reach.gravity.length() * body.size_with(body)).sqrt();
        world.accuracy * self.peaks[index].max(body.speed_of(twist)).max(least)
    }

    /// The largest difference of two twists of a followed body, over what is allowed in this substep.
    pub(crate) fn error(&self, world: &World, twists: &[Twist], difference: impl Fn(usize) -> Twist) -> f64 {
        let error = |index: usize| {
            let body = &world.bodies[index];
            let jump = SLOPS_ALLOWED * world.slop(body, body) / world.reach.step;
            world.weights[index] * body.speed_of(difference(index))
                / (self.tolerance(world, index, twists[index]) + jump)
        };
        self.followed(world).map(error).fold(0.0, f64::max)
    }

    /// The same for the grains together, by how far the difference takes them.
    pub(crate) fn error_of_grains(&self, world: &World, difference: impl Fn(usize) -> Twist) -> f64 {
        let (mut sum, mut count) = (0.0, 0.0_f64);
        for (index, body) in world.bodies.iter().enumerate().filter(|&(index, _)| self.is_grain[index]) {
            sum += difference(index).velocity.length() / body.size_with(body);
            count += 1.0;
        }
        world.reach.step * sum / count.max(1.0) / (GRAIN_ALLOWANCE * world.accuracy)
    }

    /// The speed of approach up to which a contact closes without an impact, and so without a bounce.
    pub(crate) fn gentle_speed(&self, world: &World, ends: [usize; 2]) -> f64 {
        let [first, second] = ends.map(|end| &world.bodies[end]);
        let fall = 2.0 * world.reach.gravity.length() * GENTLE_FALL * world.slop(first, second);
        let peak = self.peaks[ends[0]].max(self.peaks[ends[1]]);
        (GENTLE_SHARE * world.accuracy * peak)
            .max(fall.sqrt())
            .max(world.slop(first, second) / world.interval)
    }
}
