//! The point from which the interior point starts, or starts again.

use super::Passage;
use super::compound::{Compound, DISTANT};
use super::simple::Simple;
use crate::law::Law;
use crate::support::small::{self, Vec3};
use crate::system::System;

/// The length of a cold start's impulses, where the free velocities that press have 1.
const COLD_IMPULSES: f64 = 10.0;
/// A warm start's total gap, over the product of its impulses and its error.
const FIRST_GAP: f64 = 2.0;
/// A convex problem's [`Passage::shift`].
const CONVEX_SHIFT: f64 = 1.0;

/// A convex solve began at too small a scale if so many steps in a row are shorter than this, while its impulses grow
/// by this factor. Friction that nearly wedges an overlap does that. Fitted on the Chrono exports with more friction.
const CRAMPED_STEPS: usize = 5;
const CRAMPED_LENGTH: f64 = 0.1;
const CRAMPED_GROWTH: f64 = 10.0;
/// It then begins once more, with impulses and velocities that are larger by this factor.
const RESTART_SCALE: f64 = 100.0;

type Constraints = (Vec<Simple>, Vec<Compound>);

/// The law as a [`Simple`] takes it, if it does.
fn simple_law(law: &Law) -> Option<&Law> {
    match *law {
        Law::Interval { lower, upper } => (lower <= -DISTANT && upper >= DISTANT).then_some(&Law::Free),
        Law::Grouped(_) => None,
        _ => Some(law),
    }
}

pub(super) fn cold(system: &System) -> Constraints {
    on_axes(system, COLD_IMPULSES, 1.0)
}

/// Variables on the cones' axes, with impulses and velocities of about these lengths.
fn on_axes(system: &System, impulses: f64, velocities: f64) -> Constraints {
    let (count, mut rest) = (system.len() as f64, system.zeros());
    let (mut simple, mut compound, still) = (Vec::with_capacity(system.len()), Vec::new(), system.zeros());
    system.project(&mut rest);
    for (law, span) in system.constraints() {
        let q = system.blocks[span.blocks.start].q;
        let z = velocities * count.sqrt().recip() + (q[0] - law.slip_term(q)).max(0.0);
        let x = impulses * velocities / (count * z);
        if let Some(law) = simple_law(law) {
            simple.push(Simple::on_axis(law, &span, x, z));
        } else {
            compound.push(Compound::central(law, &span, (&rest[span.blocks.clone()], &still), x * z, x / z));
        }
    }
    (simple, compound)
}

/// The central point nearest to impulses with these velocities.
pub(super) fn near(system: &System, start: &[Vec3], mut u: Vec<Vec3>, passage: Passage) -> Constraints {
    system.add_slip(&mut u);
    let mut x: Vec<Vec3> = start.iter().zip(&u).map(|(&x, &u)| x - u).collect();
    system.project(&mut x);
    let error =
        start.iter().zip(&x).map(|(&x, &image)| (x - image).norm_squared()).sum::<f64>().sqrt().max(1e-10);
    let size = small::norm(start).max(1.0);
    let shift = if system.coulomb { passage.shift } else { CONVEX_SHIFT };
    let (gap, ratio) = (FIRST_GAP * size * error / system.len() as f64, shift * size / error);
    x.copy_from_slice(start);
    system.project(&mut x);
    let (mut simple, mut compound) = (Vec::with_capacity(system.len()), Vec::new());
    for (law, span) in system.constraints() {
        let (x, u) = (&x[span.blocks.clone()], &u[span.blocks.clone()]);
        if let Some(law) = simple_law(law) {
            simple.push(Simple::central(law, &span, (x[0], u[0]), gap, ratio));
        } else {
            compound.push(Compound::central(law, &span, (x, u), gap, ratio));
        }
    }
    (simple, compound)
}

/// Watches for a start at too small a scale.
pub(super) struct Restart {
    /// The last step that was not short, and the length of its impulses.
    step: usize,
    size: f64,
    pub(super) has_happened: bool,
}

impl Restart {
    pub(super) fn after(step: usize, size: f64) -> Self {
        Self { step, size, has_happened: false }
    }

    /// The new start, if a step of this length to these impulses shows the need.
    pub(super) fn review(
        &mut self,
        system: &System,
        step: usize,
        length: f64,
        x: &[Vec3],
    ) -> Option<Constraints> {
        let size = (!self.has_happened).then(|| small::norm(x))?;
        if length >= CRAMPED_LENGTH {
            *self = Self::after(step, size);
        }
        self.has_happened = step >= self.step + CRAMPED_STEPS && size > CRAMPED_GROWTH * self.size;
        self.has_happened.then(|| on_axes(system, RESTART_SCALE * size, RESTART_SCALE))
    }
}
