//! The problem as the built-in methods see it: u = Ax + q, in scaled blocks of three rows.
//!
//! A [`System`] has the blocks and A's pattern. A's values are apart from it, in a [`Coupling`], so
//! that they can be freed once the kernels have their own copy.

mod block;
mod bodies;
#[cfg(test)]
pub(crate) mod cases;
mod coupling;
mod matrix;
mod node_runs;
mod pattern;
mod residual;
mod search;
mod solves;

use std::ops::Range;
use std::sync::Arc;

use ccp_core::{Judge, Model, Problem, Residual};

use block::Reshaping;
pub(crate) use block::{Block, Scaling};
pub(crate) use bodies::{Bodies, Piece};
pub(crate) use coupling::{Coupling, check_room_for_b, check_room_for_n};
pub(crate) use matrix::BlockMatrix;
pub(crate) use pattern::Pattern;
pub(crate) use residual::ResidualScale;
pub(crate) use search::Search;
pub(crate) use solves::Solves;

use crate::error::SolveError;
use crate::law::Law;
use crate::support::small::{self, Mat3, Vec3};
use crate::support::{Machine, NONE, Tally};

#[derive(Debug, Clone)]
pub(crate) struct System {
    pub(crate) blocks: Vec<Block>,
    pub(crate) pattern: Pattern,
    pub(crate) coulomb: bool,
    pub(crate) residual_scale: ResidualScale,
    /// `None` for plain cones.
    reshaping: Option<Arc<Reshaping>>,
    /// Makes the load |P(−q)| equal to 1.
    unit: f64,
    /// The blocks of the whole problem, of which this may be an island.
    whole: usize,
}

/// What an engine is made from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Setup<'a> {
    pub(crate) system: &'a System,
    pub(crate) coupling: &'a Coupling,
    pub(crate) machine: &'a Machine,
}

impl Setup<'_> {
    /// Counts an operation on this system as its share of one on the whole problem.
    pub(crate) fn tally(&self) -> Tally {
        self.machine.tally.for_share(self.system.len() as f64 / self.system.whole.max(1) as f64)
    }
}

/// One constraint's place in a vector of blocks, and in a vector of squares of blocks such as W.
#[derive(Debug, Clone)]
pub(crate) struct Span {
    pub(crate) blocks: Range<usize>,
    pub(crate) square: Range<usize>,
}

impl System {
    /// Fails only if N or B must be formed and does not fit.
    pub(crate) fn new(
        problem: &Problem,
        posed: (Model, Residual),
        scaling: Scaling,
        machine: &Machine,
    ) -> Result<(Self, Coupling), SolveError> {
        Self::coupled_by(problem, posed, scaling, |blocks| Coupling::new(problem, blocks, machine))
    }

    /// The same for a method that only multiplies by A.
    pub(crate) fn for_products(
        problem: &Problem,
        posed: (Model, Residual),
        scaling: Scaling,
        machine: &Machine,
    ) -> Result<(Self, Coupling), SolveError> {
        Self::coupled_by(problem, posed, scaling, |blocks| Coupling::for_products(problem, blocks, machine))
    }

    fn coupled_by(
        problem: &Problem,
        (model, kind): (Model, Residual),
        scaling: Scaling,
        couple: impl FnOnce(&[Block]) -> Result<Coupling, SolveError>,
    ) -> Result<(Self, Coupling), SolveError> {
        let mut judge = Judge::default();
        judge.prepare(problem, kind);
        let (weights, stretch, divisor) = judge.scales();
        let (mut blocks, reshaping) = block::scaled_blocks(problem, scaling, (weights, stretch));
        let unit = load(&blocks);
        for block in &mut blocks {
            block.q = unit.recip() * block.q;
            if matches!(block.law, Law::Bounded { .. } | Law::Interval { .. }) {
                block.law = block.law.rescaled(|_| unit.recip());
            }
        }
        let coupling = couple(&blocks)?;
        let (residual_scale, coulomb) = (ResidualScale::new(kind, unit / divisor), model == Model::Coulomb);
        let (pattern, whole) = (coupling.pattern(), blocks.len());
        Ok((Self { blocks, pattern, coulomb, residual_scale, reshaping, unit, whole }, coupling))
    }

    pub(crate) fn len(&self) -> usize {
        self.blocks.len()
    }

    pub(crate) fn zeros(&self) -> Vec<Vec3> {
        vec![Vec3::ZERO; self.len()]
    }

    /// Whether the cones were plain, so that each block is one constraint with a friction set.
    pub(crate) fn is_plain(&self) -> bool {
        self.reshaping.is_none()
    }

    /// Whether it is one set of linear equations.
    pub(crate) fn is_linear(&self) -> bool {
        self.blocks.iter().all(|block| block.law == Law::Free)
    }

    /// Whether any constraint has friction that is not a circular cone's.
    pub(crate) fn has_other_sets(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block.law, Law::Faceted { .. } | Law::Bounded { .. }))
    }

    /// Each constraint's law and place.
    #[inline(always)]
    pub(crate) fn constraints(&self) -> impl Iterator<Item = (&Law, Span)> + Clone {
        let firsts = self.blocks.iter().enumerate().filter(|(_, block)| block.law.blocks() > 0);
        firsts.scan(0, |entries, (first, Block { law, .. })| {
            let (size, start) = (law.blocks(), *entries);
            *entries += size * size;
            Some((law, Span { blocks: first..first + size, square: start..*entries }))
        })
    }

    /// A square of zero blocks for each constraint.
    pub(crate) fn zero_squares(&self) -> Vec<Mat3> {
        vec![Mat3::ZERO; self.blocks.iter().map(|block| block.law.blocks().pow(2)).sum()]
    }

    /// z ← P(z).
    pub(crate) fn project(&self, z: &mut [Vec3]) {
        self.constraints().for_each(|(law, span)| law.map_rows(false, &mut z[span.blocks]));
    }

    /// z ← T(z).
    pub(crate) fn map(&self, z: &mut [Vec3]) {
        self.constraints().for_each(|(law, span)| law.map_rows(self.coulomb, &mut z[span.blocks]));
    }

    /// z ← T(z), and T′ as a square for each constraint.
    pub(crate) fn map_with_derivative(&self, z: &mut [Vec3], derivative: &mut [Mat3]) {
        for (law, span) in self.constraints() {
            law.map_rows_with_derivative(self.coulomb, &mut z[span.blocks], &mut derivative[span.square]);
        }
    }

    /// Turns u into û, by adding Coulomb's term under that model.
    pub(crate) fn add_slip(&self, u: &mut [Vec3]) {
        for (law, Span { blocks, .. }) in self.constraints().take_while(|_| self.coulomb) {
            u[blocks.start][0] += law.slip_term_of_rows(&u[blocks.clone()]);
        }
    }

    /// Adds q.
    pub(crate) fn add_load(&self, product: &mut [Vec3]) {
        product.iter_mut().zip(&self.blocks).for_each(|(u, block)| *u += block.q);
    }

    /// Impulses in the scaled variables.
    pub(crate) fn read(&self, impulses: &[f64]) -> Vec<Vec3> {
        (0..self.len()).map(|block| self.read_block(block, impulses)).collect()
    }

    #[inline]
    pub(crate) fn read_block(&self, block: usize, impulses: &[f64]) -> Vec3 {
        let block = &self.blocks[block];
        let inverse = |scale: f64| if scale == 0.0 { 0.0 } else { (self.unit * scale).recip() };
        let impulse = block.read(impulses);
        let shifted = self.reshaping.as_ref().map_or(impulse, |rows| impulse + block.read(&rows.cohesion));
        shifted.times(Vec3(block.scale.map(inverse)))
    }

    /// Writes this system's rows of the impulses.
    pub(crate) fn write(&self, x: &[Vec3], impulses: &mut [f64]) {
        x.iter().enumerate().for_each(|(block, &x)| self.write_block(block, x, impulses));
    }

    #[inline]
    pub(crate) fn write_block(&self, block: usize, x: Vec3, impulses: &mut [f64]) {
        let block = &self.blocks[block];
        let shifted = self.unit * block.scale.times(x);
        block.write(
            self.reshaping.as_ref().map_or(shifted, |rows| shifted - block.read(&rows.cohesion)),
            impulses,
        );
    }

    /// One block's constraint velocities in the scaled variables.
    #[cfg(test)]
    pub(crate) fn read_velocity(&self, block: usize, velocities: &[f64]) -> Vec3 {
        self.unit.recip() * self.blocks[block].scale.times(self.blocks[block].read(velocities))
    }

    /// Writes the constraint velocities. No row may have a coefficient of 0, unless the cones are plain.
    pub(crate) fn write_velocities(&self, u: &[Vec3], velocities: &mut [f64]) {
        for (block, u) in self.blocks.iter().zip(u) {
            block.write(u.times(Vec3(block.scale.map(|scale| self.unit / scale))), velocities);
        }
    }

    /// The factor from N to A, under [`Scaling::Uniform`].
    pub(crate) fn uniform_factor(&self) -> f64 {
        self.blocks.first().map_or(1.0, |block| block.scale[0].powi(2))
    }

    /// The blocks of each island, with those of one constraint together and in order.
    pub(crate) fn islands(&self) -> crate::support::Lists {
        let mut islands = Search::new(&self.pattern).islands(false);
        if !self.is_plain() {
            let ranges: Vec<_> = (0..islands.len()).map(|island| islands.range(island)).collect();
            ranges.into_iter().for_each(|members| islands.items[members].sort_unstable());
        }
        islands
    }

    /// A maker of the systems of single islands, each given by its blocks.
    pub(crate) fn island_maker(&self, whole: &Coupling) -> impl FnMut(&[u32]) -> (Self, Coupling) {
        let mut numbers = vec![NONE; self.pattern.resources()];
        move |members| {
            let coupling = whole.restricted(members, &mut numbers);
            let blocks = members.iter().map(|&block| self.blocks[block as usize].clone()).collect();
            (
                Self { blocks, pattern: coupling.pattern(), reshaping: self.reshaping.clone(), ..*self },
                coupling,
            )
        }
    }
}

/// |P(−q)|, or else |q|'s largest entry, or else 1.
fn load(blocks: &[Block]) -> f64 {
    let largest = blocks.iter().flat_map(|block| block.q.0).fold(0.0, |most: f64, q| most.max(q.abs()));
    let square = |(first, block): (usize, &Block)| match &block.law {
        Law::Continued => 0.0,
        Law::Grouped(groups) => {
            let own = &blocks[first..first + groups.blocks()];
            let mut pressing: Vec<Vec3> = own.iter().map(|block| -largest.recip() * block.q).collect();
            block.law.map_rows(false, &mut pressing);
            small::inner(&pressing, &pressing)
        }
        law => (largest.recip() * law.project(-block.q)).norm_squared(),
    };
    let load = largest * blocks.iter().enumerate().map(square).sum::<f64>().sqrt();
    [load, largest].into_iter().find(|size| size.is_normal()).unwrap_or(1.0)
}
