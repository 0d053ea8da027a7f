//! Products with A for vectors in block order, as the methods that factorize keep them.

use super::lanes::{add_dot, advanced, load_piece, splat};
use super::packed_matrix::block_columns;
use super::simd::{Four, Lanes, Vector, Wide, dispatch};
use crate::support::small::Vec3;
use crate::support::{Isa, Tally};
use crate::system::{Bodies, Coupling, Setup, System};

#[derive(Debug)]
pub(crate) struct Product {
    coupling: Coupling,
    isa: Isa,
    /// Room for the nodes' velocities.
    nodes: Vec<Lanes>,
    pub(crate) tally: Tally,
}

impl Product {
    pub(crate) fn new(setup: Setup) -> Self {
        Self {
            coupling: setup.coupling.clone(),
            isa: setup.machine.isa,
            nodes: Vec::new(),
            tally: setup.tally(),
        }
    }

    /// Writes Ax.
    pub(crate) fn multiply(&mut self, x: &[Vec3], out: &mut [Vec3]) {
        self.tally.product();
        multiply(self.isa, &self.coupling, x, out, &mut self.nodes);
    }

    /// Writes Ax + q.
    pub(crate) fn velocities(&mut self, system: &System, x: &[Vec3], out: &mut [Vec3]) {
        self.multiply(x, out);
        system.add_load(out);
    }
}

dispatch!(fn multiply = multiply_with(coupling: &Coupling, x: &[Vec3], out: &mut [Vec3], nodes: &mut Vec<Lanes>));

#[inline(always)]
fn multiply_with<V: Wide>(coupling: &Coupling, x: &[Vec3], out: &mut [Vec3], nodes: &mut Vec<Lanes>) {
    match coupling {
        Coupling::Solves(solves) => solves.multiply(x, out),
        Coupling::Matrix(matrix) => {
            #[cfg(test)]
            crate::support::calls::add(true);
            for (row, out) in out.iter_mut().enumerate() {
                let mut sums = [V::Quad::zero(); 3];
                for (entry, &column) in matrix.overlapping(row).zip(matrix.pattern().get(row)) {
                    let columns = block_columns::<V::Quad>(entry);
                    let weights = splat::<V::Quad>(x[column as usize].0);
                    for axis in 0..3 {
                        sums[axis] = columns[axis].mul_add(weights[axis], sums[axis]);
                    }
                }
                let Four([a, b, c, _]) = (sums[0] + sums[1] + sums[2]).stored();
                *out = Vec3([a, b, c]);
            }
        }
        Coupling::Bodies(bodies) => {
            nodes.resize(bodies.node_count, Lanes::default());
            to_nodes::<V>(bodies, &bodies.nodes.items, x, nodes);
            from_nodes::<V>(bodies, &bodies.nodes.items, nodes, out);
            for ((out, &compliance), &x) in out.iter_mut().zip(&bodies.compliance).zip(x) {
                *out += compliance.times(x);
            }
        }
    }
}

/// Writes Bx. `places` has the place in `nodes` of each piece's node.
#[inline(always)]
pub(crate) fn to_nodes<V: Vector>(bodies: &Bodies, places: &[u32], x: &[Vec3], nodes: &mut [V::Stored]) {
    #[cfg(test)]
    crate::support::calls::add(true);
    nodes.fill(Default::default());
    for (block, &x) in x.iter().enumerate() {
        let range = bodies.nodes.range(block);
        for (&place, piece) in places[range.clone()].iter().zip(&bodies.pieces[range]) {
            let node = &mut nodes[place as usize];
            (V::load(node) + add_dot(V::zero(), load_piece(piece), splat(x.0))).store(node);
        }
    }
}

/// Writes Fᵀv.
#[inline(always)]
pub(crate) fn from_nodes<V: Vector>(bodies: &Bodies, places: &[u32], nodes: &[V::Stored], out: &mut [Vec3]) {
    for (block, out) in out.iter_mut().enumerate() {
        let (range, mut products) = (bodies.nodes.range(block), [V::zero(); 3]);
        for (&place, piece) in places[range.clone()].iter().zip(&bodies.left_pieces()[range]) {
            products = advanced(products, V::load(&nodes[place as usize]), load_piece(piece));
        }
        *out = Vec3([products[0].sum(), products[1].sum(), products[2].sum()]);
    }
}
