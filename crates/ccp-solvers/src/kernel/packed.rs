//! A system laid out for the vector kernels: eight blocks to a pack, one to a lane.

use std::sync::Arc;

use ccp_core::Friction;

use super::lanes::{Triple, lane, members, set_lane};
use super::layout::{Classes, Layout, Order};
use super::pack_law::{self, Shape, StackLaws};
use super::packed_bodies::{PackedBodies, Ratios};
use super::packed_matrix::PackedMatrix;
use super::simd::Lanes;
use crate::support::small::Vec3;
use crate::support::{Isa, Tally, large_zeros};
use crate::system::{Coupling, Setup, Solves};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Terms {
    pub(super) q: Triple,
    /// See [`pack_law::limit`].
    pub(super) limit: Lanes,
}

#[derive(Debug)]
pub(super) enum PackedCoupling {
    Bodies(PackedBodies),
    Matrix(PackedMatrix),
}

/// The kernels rely on this, without checks: every node and offset is in range, and the chunks of
/// one phase use no node or block that another of them writes. Nothing outside the kernels can
/// change a size or an index.
#[derive(Debug)]
pub(crate) struct Packed {
    pub(super) layout: Arc<Layout>,
    pub(super) coupling: PackedCoupling,
    /// If A's products go through solves, `coupling` has its diagonal alone.
    pub(super) solves: Option<Arc<Solves>>,
    pub(super) terms: Box<[Terms]>,
    pub(super) set: Friction,
    pub(super) stacks: StackLaws,
    pub(super) coulomb: bool,
    pub(super) isa: Isa,
    pub(super) parallel: bool,
    /// Each pass that applies A to a new vector counts here.
    pub(super) tally: Tally,
}

impl Packed {
    pub(crate) fn new(setup @ Setup { system, coupling, machine }: Setup, order: Order) -> Self {
        let (shapes, shape_of) =
            if system.is_plain() { (vec![Shape::Set], Vec::new()) } else { Shape::all(&system.blocks) };
        let ratios = if let Coupling::Bodies(bodies) = coupling { Some(Ratios::new(bodies)) } else { None };
        // Each shape has two classes: rigid, and loose.
        let mut classes = Classes {
            of_block: vec![0; system.len()],
            heights: shapes.iter().flat_map(|shape| [shape.height(); 2]).collect(),
        };
        for (_, span) in system.constraints() {
            let loose = ratios.as_ref().is_some_and(|ratios| ratios.is_loose(span.blocks.clone()));
            let class = 2 * shape_of.get(span.blocks.start).unwrap_or(&0) + u32::from(loose);
            classes.of_block[span.blocks].fill(class);
        }
        let layout = Layout::kept(&system.pattern, order, &classes, machine.workspace.as_ref());
        let solves = if let Coupling::Solves(solves) = coupling { Some(solves.clone()) } else { None };
        let coupling = match (coupling, &ratios) {
            (Coupling::Solves(solves), _) => {
                PackedCoupling::Matrix(PackedMatrix::new(&solves.diagonal, &layout, false))
            }
            (Coupling::Bodies(bodies), Some(ratios)) => {
                let is_loose = |block: usize| classes.of_block[block] % 2 == 1;
                PackedCoupling::Bodies(PackedBodies::new(bodies, &layout, ratios, is_loose))
            }
            (Coupling::Bodies(_), None) => unreachable!("bodies have ratios"),
            (Coupling::Matrix(matrix), _) => {
                let planar = system.blocks.iter().all(|block| block.rows() < 3);
                PackedCoupling::Matrix(PackedMatrix::new(matrix, &layout, planar))
            }
        };
        let mut terms: Vec<Terms> = large_zeros(layout.packs.len());
        for (terms, pack) in terms.iter_mut().zip(&layout.packs) {
            for (at, block) in members(pack).map(|(at, block)| (at, &system.blocks[block])) {
                set_lane(&mut terms.q, at, block.q);
                terms.limit.0[at] = pack_law::limit(&block.law);
            }
        }
        // Unilateral rows have a limit of 0, which makes every set a half-line.
        let sets = system.blocks.iter().filter_map(|block| block.law.set());
        let set = sets.map(|(set, _)| set).find(|&set| set != Friction::Cone).unwrap_or(Friction::Cone);
        let stacks = StackLaws::new(&system.blocks, &layout.packs, (shapes, &shape_of));
        let parallel = machine.parallel && layout.chunks.len() > 1;
        let (terms, coulomb, isa) = (terms.into_boxed_slice(), system.coulomb, machine.isa);
        Self { layout, coupling, solves, terms, set, stacks, coulomb, isa, parallel, tally: setup.tally() }
    }

    /// The same system with the relaxed model's steps.
    pub(crate) fn relaxed(self) -> Self {
        Self { coulomb: false, ..self }
    }

    /// Sets the first row of each pack's q.
    pub(crate) fn set_normal_loads(&mut self, loads: &[Triple]) {
        self.terms.iter_mut().zip(loads).for_each(|(terms, load)| terms.q[0] = load[0]);
    }

    pub(crate) fn len(&self) -> usize {
        self.terms.len()
    }

    /// See [`Layout::parallelism`].
    pub(crate) fn parallelism(&self) -> f64 {
        self.layout.parallelism()
    }

    pub(crate) fn zeros(&self) -> Vec<Triple> {
        large_zeros(self.len())
    }

    /// Lays out three numbers of each block; empty lanes get zeros.
    pub(crate) fn pack(&self, of_block: impl Fn(usize) -> Vec3) -> Vec<Triple> {
        let mut packed = self.zeros();
        self.pack_into(&mut packed, of_block);
        packed
    }

    pub(crate) fn pack_into(&self, packed: &mut [Triple], of_block: impl Fn(usize) -> Vec3) {
        self.layout.fill(packed, of_block);
    }

    pub(crate) fn unpack(&self, packed: &[Triple], out: &mut [Vec3]) {
        for (pack, triple) in self.layout.packs.iter().zip(packed) {
            members(pack).for_each(|(at, block)| out[block] = lane(triple, at));
        }
    }

    /// The lanes of a pack that are in use, with their blocks.
    pub(crate) fn members(&self, pack: usize) -> impl Iterator<Item = (usize, usize)> {
        members(&self.layout.packs[pack])
    }
}
