//! Assembling I + WA and I + BWBᵀ straight into the slots of their factors, and solving with them.

use std::sync::Arc;

use super::elimination::Factor;
use super::pack_ops::{add_dot, load_piece, splat};
use super::product::{from_nodes, to_nodes};
use super::simd::{Column, Four, Vector, Wide, dispatch};
use super::{Isa, Lanes};
use crate::linear::Symbolic;
use crate::small::{self, Mat3, Vec3};
use crate::system::{BlockMatrix, Bodies};

type Stop<'a> = &'a dyn Fn() -> bool;

/// I + WA.
#[derive(Debug)]
pub(crate) struct DualFactor {
    matrix: Arc<BlockMatrix>,
    /// For each entry of the matrix: its slot, and whether it lies above the diagonal.
    slots: Vec<(u32, bool)>,
    factor: Factor<Four, 3>,
}

impl DualFactor {
    pub(crate) fn new(matrix: Arc<BlockMatrix>, symbolic: Arc<Symbolic>) -> Self {
        let (mut slots, mut slot_of) =
            (Vec::with_capacity(matrix.pattern.items.len()), vec![0; matrix.len()]);
        for (entries, &row) in matrix.pattern.iter().zip(&symbolic.position) {
            let at = row as usize;
            let left =
                symbolic.rows.get(at).iter().zip(symbolic.row_slots[symbolic.rows.range(at)].iter().copied());
            let right =
                symbolic.columns.get(at).iter().zip(symbolic.columns.range(at).map(|slot| slot as u32));
            left.chain(right).for_each(|(&column, slot)| slot_of[column as usize] = slot);
            let columns = entries.iter().map(|&column| symbolic.position[column as usize]);
            slots.extend(columns.map(|column| (slot_of[column as usize], column > row)));
        }
        Self { matrix, slots, factor: Factor::new(symbolic, false) }
    }

    pub(crate) fn factor(&mut self, isa: Isa, weights: &[Mat3], stop: Stop) -> bool {
        factor_dual(isa, self, weights, stop)
    }

    pub(crate) fn solve(&mut self, isa: Isa, values: &mut [Vec3]) {
        solve_dual(isa, &mut self.factor, values);
    }
}

dispatch!(fn factor_dual = factor_dual_with(dual: &mut DualFactor, weights: &[Mat3], stop: Stop) -> bool);

#[inline(always)]
fn factor_dual_with<V: Wide>(dual: &mut DualFactor, weights: &[Mat3], stop: Stop) -> bool {
    let DualFactor { matrix, slots, factor } = dual;
    factor.set_to_identity();
    for (row, weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != small::ZERO) {
        let [a, b, c] = small::transposed(weight).map(|[x, y, z]| Four([x, y, z, 0.0]));
        let left = [V::Quad::load(&a), V::Quad::load(&b), V::Quad::load(&c)];
        let range = matrix.pattern.range(row);
        for (columns, &(slot, above)) in matrix.columns[range.clone()].iter().zip(&slots[range]) {
            if above {
                let block = &mut factor.upper[slot as usize];
                for axis in 0..3 {
                    let Four(column) = add_dot(V::Quad::zero(), left, splat(columns[axis])).stored();
                    (0..3).for_each(|at| block[at].0[axis] = column[at]);
                }
            } else {
                for (column, &values) in factor.lower[slot as usize].iter_mut().zip(columns) {
                    add_dot(V::Quad::load(column), left, splat(values)).store(column);
                }
            }
        }
    }
    factor.eliminate::<V::Quad>(stop)
}

dispatch!(fn solve_dual = solve_dual_with(factor: &mut Factor<Four, 3>, values: &mut [Vec3]));

#[inline(always)]
fn solve_dual_with<V: Wide>(factor: &mut Factor<Four, 3>, values: &mut [Vec3]) {
    for (&[x, y, z], &at) in values.iter().zip(&factor.symbolic.position) {
        factor.work[at as usize] = Four([x, y, z, 0.0]);
    }
    factor.solve::<V::Quad>();
    for (value, &at) in values.iter_mut().zip(&factor.symbolic.position) {
        value.copy_from_slice(&factor.work[at as usize].0[..3]);
    }
}

/// I + BWBᵀ, for nodes of up to `B` degrees of freedom.
#[derive(Debug)]
pub(crate) struct NodeFactor<C, const B: usize> {
    /// The position of each piece's node in the elimination order.
    places: Vec<u32>,
    /// Block by block, the slot of each pair of its pieces that lies on or below the diagonal.
    slots: Vec<u32>,
    factor: Factor<C, B>,
}

impl<C: Column, const B: usize> NodeFactor<C, B> {
    pub(crate) fn new(bodies: &Bodies, symbolic: Arc<Symbolic>, symmetric: bool) -> Self {
        let places = bodies.nodes.items.iter().map(|&node| symbolic.position[node as usize]).collect();
        let pairs = bodies
            .nodes
            .iter()
            .flat_map(|nodes| nodes.iter().flat_map(move |a| nodes.iter().map(move |b| (*a, *b))));
        let below = pairs.filter(|&(a, b)| symbolic.position[a as usize] >= symbolic.position[b as usize]);
        let slots = below.map(|(row, column)| symbolic.slot(row, column)).collect();
        Self { places, slots, factor: Factor::new(symbolic, symmetric) }
    }

    #[inline(always)]
    fn factor<V: Vector<Stored = C>>(&mut self, bodies: &Bodies, weights: &[Mat3], stop: Stop) -> bool {
        let Self { places, slots, factor } = self;
        factor.set_to_identity();
        let mut next_slot = 0;
        for (block, weight) in weights.iter().enumerate() {
            let range = bodies.nodes.range(block);
            if *weight == small::ZERO {
                next_slot += range.len() * (range.len() + 1) / 2;
                continue;
            }
            let columns = small::transposed(weight);
            for row in range.clone() {
                let piece = load_piece::<V>(&bodies.pieces[row]);
                let weighted = weigh(piece, &columns);
                for column in range.clone().filter(|&column| places[column] <= places[row]) {
                    let slot = slots[next_slot] as usize;
                    next_slot += 1;
                    add_outer(&mut factor.lower[slot], weighted, &bodies.pieces[column]);
                    if column != row && !factor.upper.is_empty() {
                        add_outer(&mut factor.upper[slot], weigh(piece, weight), &bodies.pieces[column]);
                    }
                }
            }
        }
        factor.eliminate::<V>(stop)
    }

    #[inline(always)]
    fn solve<V: Vector<Stored = C>>(&mut self, bodies: &Bodies, given: &[Vec3], out: &mut [Vec3]) {
        to_nodes::<V>(bodies, &self.places, given, &mut self.factor.work);
        self.factor.solve::<V>();
        from_nodes::<V>(bodies, &self.places, &self.factor.work, out);
    }
}

/// The piece times the matrix with these columns.
#[inline(always)]
fn weigh<V: Vector>(piece: [V; 3], [a, b, c]: &Mat3) -> [V; 3] {
    [
        add_dot(V::zero(), piece, splat(*a)),
        add_dot(V::zero(), piece, splat(*b)),
        add_dot(V::zero(), piece, splat(*c)),
    ]
}

/// block += left·rightᵀ.
#[inline(always)]
fn add_outer<V: Vector, const B: usize>(
    block: &mut [V::Stored; B],
    left: [V; 3],
    right: &crate::system::Piece,
) {
    for axis in 0..B {
        let weights = splat([right[0][axis], right[1][axis], right[2][axis]]);
        add_dot(V::load(&block[axis]), left, weights).store(&mut block[axis]);
    }
}

#[derive(Debug)]
pub(crate) enum PrimalFactor {
    Narrow(NodeFactor<Four, 3>),
    Wide(NodeFactor<Lanes, 6>),
}

impl PrimalFactor {
    pub(crate) fn factor(&mut self, isa: Isa, bodies: &Bodies, weights: &[Mat3], stop: Stop) -> bool {
        factor_primal(isa, self, bodies, weights, stop)
    }

    /// Writes Bᵀ(I + BWBᵀ)⁻¹B·`given`.
    pub(crate) fn solve(&mut self, isa: Isa, bodies: &Bodies, given: &[Vec3], out: &mut [Vec3]) {
        solve_primal(isa, self, bodies, given, out);
    }
}

dispatch!(fn factor_primal = factor_primal_with(primal: &mut PrimalFactor, bodies: &Bodies, weights: &[Mat3], stop: Stop) -> bool);

#[inline(always)]
fn factor_primal_with<V: Wide>(
    primal: &mut PrimalFactor,
    bodies: &Bodies,
    weights: &[Mat3],
    stop: Stop,
) -> bool {
    match primal {
        PrimalFactor::Narrow(nodes) => nodes.factor::<V::Quad>(bodies, weights, stop),
        PrimalFactor::Wide(nodes) => nodes.factor::<V>(bodies, weights, stop),
    }
}

dispatch!(fn solve_primal = solve_primal_with(primal: &mut PrimalFactor, bodies: &Bodies, given: &[Vec3], out: &mut [Vec3]));

#[inline(always)]
fn solve_primal_with<V: Wide>(primal: &mut PrimalFactor, bodies: &Bodies, given: &[Vec3], out: &mut [Vec3]) {
    match primal {
        PrimalFactor::Narrow(nodes) => nodes.solve::<V::Quad>(bodies, given, out),
        PrimalFactor::Wide(nodes) => nodes.solve::<V>(bodies, given, out),
    }
}
