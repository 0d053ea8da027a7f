//! One constraint's part of DWDᵀ, of Df and of Dᵀv.

use super::panels::Panel;
use super::tiles::Tile;
use crate::kernel::simd::{LANES, Lanes, Wide};
use crate::kernel::slots::{Place, at, at_mut};

/// A constraint's columns of D.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub(super) panels: &'a [Panel],
    pub(super) values: &'a [Lanes],
    pub(super) place: &'a Place,
}

impl Term<'_> {
    /// Whether this is a circular cone in a pack, whose three rows lie in one lane of three vectors.
    #[inline(always)]
    fn is_packed_cone(&self) -> bool {
        self.place.rows == 3 && self.place.stride as usize == LANES
    }

    /// R of the columns on one node, from `first` on.
    #[inline(always)]
    fn columns<const R: usize>(&self, panel: &Panel, first: usize) -> &[Lanes] {
        let first = panel.first as usize + first;
        &self.values[first..first + R]
    }

    /// Adds DWDᵀ, or its transpose, to the tiles `targets`.
    #[inline(always)]
    pub(super) fn add_square<V: Wide, const W: usize>(
        &self,
        weights: &[Lanes],
        transposed: bool,
        targets: &[u32],
        tiles: &mut [Tile<W>],
    ) {
        let (place, rows) = (self.place, self.place.rows as usize);
        // An open contact, or a row at its bound, adds nothing.
        if at(weights, place.weight(0, 0)) == 0.0 {
            return;
        }
        let (first, lane) = (place.weight as usize / LANES, place.weight as usize % LANES);
        let mut targets = targets;
        if self.is_packed_cone() {
            let (square, mut scalars) = (&weights[first..first + 9], [V::zero(); 9]);
            for entry in 0..9 {
                scalars[entry] =
                    V::splat(square[if transposed { entry % 3 * 3 + entry / 3 } else { entry }].0[lane]);
            }
            for (index, left) in self.panels.iter().enumerate() {
                let (left, mut weighted) = (self.columns::<3>(left, 0), [V::zero(); 3]);
                for inner in 0..3 {
                    weighted[inner] = V::load(&left[0]) * scalars[inner];
                    for row in 1..3 {
                        weighted[inner] =
                            V::load(&left[row]).mul_add(scalars[3 * row + inner], weighted[inner]);
                    }
                }
                self.add_products(weighted, 0, &targets[..=index], tiles);
                targets = &targets[index + 1..];
            }
            return;
        }
        for (index, left) in self.panels.iter().enumerate() {
            for column in 0..rows {
                let mut weighted = V::zero();
                for (row, direction) in self.values[left.first as usize..][..rows].iter().enumerate() {
                    let slot = if transposed { place.weight(column, row) } else { place.weight(row, column) };
                    weighted = V::load(direction).mul_add(V::splat(at(weights, slot)), weighted);
                }
                self.add_products([weighted], column, &targets[..=index], tiles);
            }
            targets = &targets[index + 1..];
        }
    }

    /// Adds R columns of DW on one node, from `first` on, times Dᵀ on each node up to that one.
    #[inline(always)]
    fn add_products<V: Wide, const W: usize, const R: usize>(
        &self,
        weighted: [V; R],
        first: usize,
        targets: &[u32],
        tiles: &mut [Tile<W>],
    ) {
        for (right, &target) in self.panels.iter().zip(targets) {
            let (right, tile) = (self.columns::<R>(right, first), &mut tiles[target as usize]);
            for column in 0..W {
                let mut sum = V::load(&tile[column]);
                for inner in 0..R {
                    sum = weighted[inner].mul_add(V::splat(right[inner].0[column]), sum);
                }
                sum.store(&mut tile[column]);
            }
        }
    }

    /// Adds Df to the nodes.
    #[inline(always)]
    pub(super) fn add_momenta<V: Wide>(&self, f: &[Lanes], nodes: &mut [Lanes]) {
        if self.is_packed_cone() {
            let (first, lane) = (self.place.slot as usize / LANES, self.place.slot as usize % LANES);
            let f = &f[first..first + 3];
            return self.push(
                [V::splat(f[0].0[lane]), V::splat(f[1].0[lane]), V::splat(f[2].0[lane])],
                0,
                nodes,
            );
        }
        for row in 0..self.place.rows as usize {
            self.push([V::splat(at(f, self.place.slot(row)))], row, nodes);
        }
    }

    #[inline(always)]
    fn push<V: Wide, const R: usize>(&self, f: [V; R], first: usize, nodes: &mut [Lanes]) {
        for panel in self.panels {
            let (directions, node) = (self.columns::<R>(panel, first), &mut nodes[panel.node as usize]);
            let mut sum = V::load(&directions[0]) * f[0];
            for row in 1..R {
                sum = V::load(&directions[row]).mul_add(f[row], sum);
            }
            (sum + V::load(node)).store(node);
        }
    }

    /// Writes its rows of Dᵀv.
    #[inline(always)]
    pub(super) fn measure<V: Wide>(&self, nodes: &[Lanes], out: &mut [Lanes]) {
        if self.is_packed_cone() {
            let (first, lane) = (self.place.slot as usize / LANES, self.place.slot as usize % LANES);
            let ([normal, a, b], out) = (self.products::<V, 3>(0, nodes), &mut out[first..first + 3]);
            (out[0].0[lane], out[1].0[lane], out[2].0[lane]) = (normal.sum(), a.sum(), b.sum());
            return;
        }
        for row in 0..self.place.rows as usize {
            *at_mut(out, self.place.slot(row)) = self.products::<V, 1>(row, nodes)[0].sum();
        }
    }

    #[inline(always)]
    fn products<V: Wide, const R: usize>(&self, first: usize, nodes: &[Lanes]) -> [V; R] {
        let mut sums = [V::zero(); R];
        for panel in self.panels {
            let (directions, velocity) =
                (self.columns::<R>(panel, first), V::load(&nodes[panel.node as usize]));
            for row in 0..R {
                sums[row] = V::load(&directions[row]).mul_add(velocity, sums[row]);
            }
        }
        sums
    }
}
