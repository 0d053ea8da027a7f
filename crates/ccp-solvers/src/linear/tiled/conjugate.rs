//! Conjugate gradients on the tiles of a symmetric H, for when its factor would fill in too much.

use super::minimum_degree::Elimination;
use super::tiles::{Tile, each_column, load};
use crate::kernel::simd::{Lanes, Wide};
use crate::kernel::slots::{advance, inner, reset};

/// A system that takes more is so stiff that other methods do better.
const MOST_ITERATIONS: usize = 150;

#[derive(Debug, Default)]
pub(super) struct ConjugateGradients {
    /// The inverse of M's diagonal, in which a defect is measured.
    pub(super) mobility: Vec<Lanes>,
    /// The momentum that the solves so far have left unbalanced. The next one makes up for it.
    pub(super) defect: Vec<Lanes>,
    /// Of H's diagonal tiles: the preconditioner.
    inverses: Vec<Lanes>,
    direction: Vec<Lanes>,
    product: Vec<Lanes>,
}

#[inline(always)]
fn times<V: Wide, const W: usize>(tile: &Tile<W>, x: &Lanes, mut sum: V) -> V {
    for column in 0..W {
        sum = V::load(&tile[column]).mul_add(V::splat(x.0[column]), sum);
    }
    sum
}

/// Gauss–Jordan elimination by columns, on a positive definite tile and the identity beside it.
#[inline(always)]
fn invert<V: Wide, const W: usize>(tile: &Tile<W>, out: &mut Tile<W>) {
    for (column, unit) in out.iter_mut().enumerate() {
        *unit = Lanes(std::array::from_fn(|lane| f64::from(lane == column)));
    }
    let (mut columns, mut inverse) = (load::<V, W>(tile), load::<V, W>(out));
    each_column!(pivot < W => {
        let scale = V::splat(columns[pivot].stored().0[pivot].recip());
        (columns[pivot], inverse[pivot]) = (scale * columns[pivot], scale * inverse[pivot]);
        for other in 0..W {
            if other != pivot {
                let multiplier = V::splat(columns[other].stored().0[pivot]);
                columns[other] = multiplier.mul_sub_from(columns[pivot], columns[other]);
                inverse[other] = multiplier.mul_sub_from(inverse[pivot], inverse[other]);
            }
        }
    });
    for column in 0..W {
        inverse[column].store(&mut out[column]);
    }
}

/// out ← Hx, from H's lower half.
#[inline(always)]
fn multiply<V: Wide, const W: usize>(
    pattern: &Elimination,
    tiles: &[Tile<W>],
    x: &[Lanes],
    out: &mut [Lanes],
) {
    // From the last column on, so that each node is written before any other adds to it.
    for (node, ends) in pattern.starts.windows(2).enumerate().rev() {
        let (first, end, own) = (ends[0] as usize, ends[1] as usize, &x[node]);
        let mut sums = [V::zero(); W];
        for (&row, tile) in pattern.rows[first + 1..end].iter().zip(&tiles[first + 1..end]) {
            let (other, target) = (V::load(&x[row as usize]), &mut out[row as usize]);
            for column in 0..W {
                sums[column] = V::load(&tile[column]).mul_add(other, sums[column]);
            }
            times::<V, W>(tile, own, V::load(target)).store(target);
        }
        let mut totals = Lanes::default();
        for column in 0..W {
            totals.0[column] = sums[column].sum();
        }
        times::<V, W>(&tiles[first], own, V::load(&totals)).store(&mut out[node]);
    }
}

impl ConjugateGradients {
    pub(super) fn reset(&mut self, nodes: usize) {
        reset(&mut self.product, nodes, 0.0);
        reset(&mut self.defect, nodes, 0.0);
        reset(&mut self.mobility, nodes, 0.0);
    }

    /// x ← H⁻¹(x + defect), until the new defect is at most `accuracy`. Returns its size, or infinity if
    /// the iterations ran out, and their number.
    #[inline(always)]
    pub(super) fn solve<V: Wide, const W: usize>(
        &mut self,
        pattern: &Elimination,
        tiles: &[Tile<W>],
        accuracy: f64,
        x: &mut [Lanes],
    ) -> (f64, usize) {
        self.inverses.resize(W * x.len(), Lanes::default());
        for (inverse, &first) in self.inverses.as_chunks_mut::<W>().0.iter_mut().zip(&pattern.starts) {
            invert::<V, W>(&tiles[first as usize], inverse);
        }
        let Self { mobility, defect, inverses, direction, product, .. } = self;
        advance::<V>(defect, 1.0, x);
        x.fill(Lanes::default());
        reset(direction, x.len(), 0.0);
        let mut last_energy = f64::INFINITY;
        for iteration in 0..MOST_ITERATIONS {
            let (mut energy, mut size) = (V::zero(), V::zero());
            for (((defect, inverse), mobility), out) in
                defect.iter().zip(inverses.as_chunks::<W>().0).zip(&*mobility).zip(&mut *product)
            {
                let (momentum, velocity) = (V::load(defect), times::<V, W>(inverse, defect, V::zero()));
                energy = momentum.mul_add(velocity, energy);
                size = (momentum * momentum).mul_add(V::load(mobility), size);
                velocity.store(out);
            }
            let (energy, size) = (energy.sum(), size.sum().sqrt());
            if size <= accuracy {
                return (size, iteration);
            }
            for (direction, velocity) in direction.iter_mut().zip(&*product) {
                V::load(direction)
                    .mul_add(V::splat(energy / last_energy), V::load(velocity))
                    .store(direction);
            }
            multiply::<V, W>(pattern, tiles, direction, product);
            let length = energy / inner::<V>(direction, product);
            advance::<V>(x, length, direction);
            advance::<V>(defect, -length, product);
            last_energy = energy;
        }
        (f64::INFINITY, MOST_ITERATIONS)
    }
}
