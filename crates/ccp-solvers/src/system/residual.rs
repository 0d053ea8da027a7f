//! The task's residual, computed from the scaled variables.

use ccp_core::{Residual, RowWeights};

use super::{Block, Reshaping, System};
use crate::law::Law;
use crate::law::ellipsoid::Short;
use crate::support::small::Vec3;

/// A residual is never below this share of ‖wγ‖, which is its rounding error.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// Nor is it below this share of the speed at which contacts sink.
const SINKING: f64 = 0.25;

/// Turns blocks' errors into the residual. It guides the methods; the problem itself has the last word.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ResidualScale {
    largest_entry: bool,
    is_scaled: bool,
    factor: f64,
}

impl ResidualScale {
    pub(super) fn new(kind: Residual, factor: f64) -> Self {
        Self { largest_entry: kind == Residual::Max, is_scaled: kind == Residual::Scaled, factor }
    }

    /// The residual of a whole from those of its parts.
    pub(crate) fn total(&self, parts: impl Iterator<Item = f64>) -> f64 {
        if self.largest_entry {
            parts.fold(0.0, |most, part| if part > most || part.is_nan() { part } else { most })
        } else {
            parts.map(|part| part * part).sum::<f64>().sqrt()
        }
    }

    /// What a tolerance leaves for the other parts, when one has this residual.
    pub(crate) fn remainder(&self, tolerance: f64, used: f64) -> f64 {
        if self.largest_entry { tolerance } else { ((tolerance - used) * (tolerance + used)).sqrt() }
    }

    /// The tolerance for a part with this share of the blocks.
    pub(crate) fn share(&self, tolerance: f64, share: f64) -> f64 {
        if self.largest_entry { tolerance } else { tolerance * share.sqrt() }
    }
}

/// Sums over blocks, each already over the divisor.
#[derive(Default)]
struct Sums {
    errors: f64,
    largest_error: f64,
    impulses: f64,
    sinking: f64,
    deepest: f64,
    /// NaN once a velocity is not finite, which a projection would hide.
    poison: f64,
}

impl System {
    /// The residual of x, given u = Ax + q; NaN unless both are finite.
    pub(crate) fn residual(&self, x: &[Vec3], u: &[Vec3]) -> f64 {
        self.residual_of(0..self.len(), x, u)
    }

    /// The part of the residual that some blocks make.
    #[inline(always)]
    pub(crate) fn residual_of(&self, members: impl Iterator<Item = usize>, x: &[Vec3], u: &[Vec3]) -> f64 {
        let mut sums = Sums::default();
        for at in members {
            let block = &self.blocks[at];
            let (law, scale) = (&block.law, block.scale);
            if let Some(rows) = &self.reshaping {
                self.add_mixed(rows, at, (x, u), &mut sums);
            } else if let Some(given) = self.locking_cone(block) {
                self.add_judged((&given, &[]), at, (x, u), &mut sums);
            } else {
                let slip = if self.coulomb { law.slip_term(u[at]) } else { 0.0 };
                let (impulse, trial) = self.weigh(block, scale, x[at], u[at] + Vec3::normal(slip));
                let weight = self.residual_scale.factor * block.weight;
                self.add(
                    impulse,
                    impulse - law.rescaled(|row| weight * scale[row]).project(trial),
                    &mut sums,
                );
            }
            sums.poison += 0.0 * (u[at][0] + u[at][1] + u[at][2]);
            if block.is_contact && u[at][0] < 0.0 {
                let speed = -self.residual_scale.factor * u[at][0] / block.scale[0];
                (sums.sinking, sums.deepest) = (sums.sinking + speed * speed, sums.deepest.max(speed));
            }
        }
        let size = match self.residual_scale.largest_entry {
            true => sums.largest_error.max(SINKING * sums.deepest),
            false => sums.errors.sqrt().max(SINKING * sums.sinking.sqrt()),
        };
        sums.poison + 0.0 * sums.impulses + size.max(ROUNDING * sums.impulses.sqrt())
    }

    /// The least residual that rounding allows for impulses of this size.
    pub(crate) fn rounding(&self, x: &[Vec3]) -> f64 {
        let weighted =
            |(block, &x): (&Block, &Vec3)| self.weigh(block, self.scale_in_residual(block), x, x).0;
        ROUNDING * self.blocks.iter().zip(x).map(weighted).map(Vec3::norm_squared).sum::<f64>().sqrt()
    }

    /// The factor on a contact's friction rows that gives them the normal's weight in the residual.
    pub(crate) fn tangent_stretch(&self, block: &Block) -> f64 {
        let scale = self.scale_in_residual(block);
        Some(scale[1].max(scale[2]) / scale[0]).filter(|&ratio| ratio > 0.0).unwrap_or(1.0)
    }

    #[inline(always)]
    fn scale_in_residual(&self, block: &Block) -> Vec3 {
        let Some(rows) = self.reshaping.as_ref().filter(|rows| !rows.stretch.is_empty()) else {
            return block.scale;
        };
        block.scale.times(Vec3(block.read(&rows.stretch).map(|s| if s > 0.0 { s.recip() } else { 0.0 })))
    }

    /// wγ and wγ − û.
    #[inline(always)]
    fn weigh(&self, block: &Block, scale: Vec3, x: Vec3, u: Vec3) -> (Vec3, Vec3) {
        let factor = self.residual_scale.factor;
        let impulse = factor * block.weight * scale.times(x);
        (impulse, impulse - factor * Vec3([u[0] / scale[0], u[1] / scale[1], u[2] / scale[2]]))
    }

    #[inline(always)]
    fn add(&self, impulse: Vec3, error: Vec3, sums: &mut Sums) {
        sums.errors += error.norm_squared();
        sums.impulses += impulse.norm_squared();
        if self.residual_scale.largest_entry {
            sums.largest_error = error.iter().fold(sums.largest_error, |most, entry| most.max(entry.abs()));
        }
    }

    /// The law of a plain cone whose coefficient is too large for the natural map alone.
    #[inline(always)]
    fn locking_cone(&self, block: &Block) -> Option<ccp_core::Law> {
        let Law::Cone { mu } = block.law else { return None };
        let given = if self.coulomb { mu * block.scale[1] / block.scale[0] } else { 0.0 };
        ccp_core::Law::is_locking(given).then(|| ccp_core::Law::contact(&[&[given; 2][..block.rows() - 1]]))
    }

    #[inline(never)]
    fn add_mixed(&self, rows: &Reshaping, first: usize, point: (&[Vec3], &[Vec3]), sums: &mut Sums) {
        let (block, laws) = (&self.blocks[first], rows.cones.acting_laws().unwrap_or_default());
        if block.law != Law::Continued {
            let (row, law) = (block.range().start, &laws[rows.constraint[block.range().start] as usize]);
            self.add_judged(
                (law, rows.stretch.get(row..row + law.rows()).unwrap_or_default()),
                first,
                point,
                sums,
            );
        }
    }

    /// Adds the constraint that starts at a block by the judge's own formula, in the problem's variables.
    #[inline(never)]
    fn add_judged(
        &self,
        (law, stretch): (&ccp_core::Law, &[f64]),
        first: usize,
        (x, u): (&[Vec3], &[Vec3]),
        sums: &mut Sums,
    ) {
        let (mut impulses, mut velocities) = (Short::new(), Short::new());
        for at in first..first + law.rows().div_ceil(3) {
            let block = &self.blocks[at];
            sums.impulses += self.weigh(block, self.scale_in_residual(block), x[at], x[at]).0.norm_squared();
            for (row, &scale) in block.scale[..block.rows()].iter().enumerate() {
                impulses.push(self.unit * scale * x[at][row]);
                velocities.push(if scale > 0.0 { self.unit * u[at][row] / scale } else { 0.0 });
            }
        }
        impulses[0] -= law.cohesion();
        let (stretch, mut errors) = (self.residual_scale.is_scaled.then_some(stretch), velocities.clone());
        let weights = RowWeights { weight: self.blocks[first].weight, stretch, coulomb: self.coulomb };
        law.error(weights, &impulses, &velocities, &mut errors);
        let factor = self.residual_scale.factor / self.unit;
        errors.iter().for_each(|error| self.add(Vec3::ZERO, Vec3::normal(factor * error), sums));
    }
}
