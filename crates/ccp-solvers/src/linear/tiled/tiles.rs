//! H = LΔ⁻¹Uᵀ without pivoting, on square tiles whose columns are vectors.
//!
//! L and U are lower triangular with one pattern, and both have Δ as their diagonal. They start as the
//! lower halves of H and of Hᵀ. U is L where H is symmetric.

use super::minimum_degree::Elimination;
use crate::kernel::simd::{LANES, Lanes, Wide};

pub(super) type Tile<const W: usize> = [Lanes; W];

#[derive(Debug, Default)]
pub(super) struct Factor {
    pub(super) lower: Vec<Lanes>,
    /// Empty where H is symmetric.
    pub(super) upper: Vec<Lanes>,
    /// Δ⁻¹.
    pub(super) inverse_pivots: Vec<Lanes>,
}

#[inline(always)]
pub(super) fn load<V: Wide, const W: usize>(tile: &Tile<W>) -> [V; W] {
    let mut columns = [V::zero(); W];
    for column in 0..W {
        columns[column] = V::load(&tile[column]);
    }
    columns
}

/// Eliminates one column from the later ones of its tile. `other` is that column in the other factor's
/// diagonal tile.
#[inline(always)]
fn eliminate<V: Wide, const W: usize>(columns: &mut [V; W], pivot: usize, inverse: f64, other: &Lanes) {
    let scaled = columns[pivot] * V::splat(inverse);
    for later in 0..W {
        if later > pivot {
            columns[later] = scaled.mul_sub_from(V::splat(other.0[later]), columns[later]);
        }
    }
}

/// Runs a statement for each column of a tile. The compiler would not unroll such long bodies by itself,
/// and the columns would then not stay in registers.
macro_rules! each_column {
    ($column:ident < $width:ident => $body:block) => {
        each_column!(@ $column $width $body 0 1 2 3 4 5 6 7)
    };
    (@ $column:ident $width:ident $body:block $($index:literal)+) => {$(
        let $column: usize = std::convert::identity($index);
        if $column < $width $body
    )+};
}
pub(super) use each_column;

/// Finishes the tiles below a diagonal one.
#[inline(always)]
fn finish_column<V: Wide, const W: usize>(tiles: &mut [Tile<W>], inverses: &Lanes, other: &Tile<W>) {
    for tile in tiles {
        let mut columns = load::<V, W>(tile);
        each_column!(pivot < W => {
            columns[pivot].store(&mut tile[pivot]);
            eliminate(&mut columns, pivot, inverses.0[pivot], &other[pivot]);
        });
    }
}

/// Subtracts a finished column's products from the later columns of one factor.
#[inline(always)]
fn update<V: Wide, const W: usize>(
    pattern: &Elimination,
    (first, end): (usize, usize),
    inverses: &Lanes,
    tiles: &mut [Tile<W>],
    other: Option<&[Tile<W>]>,
) {
    let (done, later) = tiles.split_at_mut(end);
    let (rows, own, other) =
        (&pattern.rows[first + 1..end], &done[first + 1..], &other.unwrap_or(done)[first + 1..end]);
    let mut scaled = [Lanes::default(); W];
    for (index, (&column, right)) in rows.iter().zip(other).enumerate() {
        for inner in 0..W {
            (V::load(&right[inner]) * V::splat(inverses.0[inner])).store(&mut scaled[inner]);
        }
        // Broadcasts from memory are free beside the products, where shuffles of registers are not.
        let scaled = std::hint::black_box(&scaled);
        let mut target = pattern.starts[column as usize] as usize;
        for (&row, left) in rows[index..].iter().zip(&own[index..]) {
            // The later column holds every row of this one.
            while pattern.rows[target] < row {
                target += 1;
            }
            let tile = &mut later[target - end];
            let mut sums = load::<V, W>(tile);
            for inner in 0..W {
                let left = V::load(&left[inner]);
                for column in 0..W {
                    sums[column] = left.mul_sub_from(V::splat(scaled[inner].0[column]), sums[column]);
                }
            }
            for column in 0..W {
                sums[column].store(&mut tile[column]);
            }
            target += 1;
        }
    }
}

impl Factor {
    /// Factors in place. A zero pivot shows in the solution, which is then not finite.
    #[inline(always)]
    pub(super) fn factor<V: Wide, const W: usize>(&mut self, pattern: &Elimination) {
        self.inverse_pivots.resize(pattern.position.len(), Lanes::default());
        let (lower, upper) = (self.lower.as_chunks_mut::<W>().0, self.upper.as_chunks_mut::<W>().0);
        for (ends, inverses) in pattern.starts.windows(2).zip(&mut self.inverse_pivots) {
            let (first, end) = (ends[0] as usize, ends[1] as usize);
            let Some((diagonal, below)) = lower[first..end].split_first_mut() else { continue };
            let mut columns = load::<V, W>(diagonal);
            if let Some((transposed, beside)) = upper.get_mut(first..end).and_then(<[_]>::split_first_mut) {
                let mut rows = load::<V, W>(transposed);
                each_column!(pivot < W => {
                    (diagonal[pivot], transposed[pivot]) = (columns[pivot].stored(), rows[pivot].stored());
                    inverses.0[pivot] = diagonal[pivot].0[pivot].recip();
                    eliminate(&mut columns, pivot, inverses.0[pivot], &transposed[pivot]);
                    eliminate(&mut rows, pivot, inverses.0[pivot], &diagonal[pivot]);
                });
                finish_column::<V, W>(below, inverses, transposed);
                finish_column::<V, W>(beside, inverses, diagonal);
                update::<V, W>(pattern, (first, end), inverses, lower, Some(upper));
                update::<V, W>(pattern, (first, end), inverses, upper, Some(lower));
            } else {
                each_column!(pivot < W => {
                    diagonal[pivot] = columns[pivot].stored();
                    inverses.0[pivot] = diagonal[pivot].0[pivot].recip();
                    eliminate(&mut columns, pivot, inverses.0[pivot], &diagonal[pivot]);
                });
                finish_column::<V, W>(below, inverses, diagonal);
                update::<V, W>(pattern, (first, end), inverses, lower, None);
            }
        }
    }

    /// x ← H⁻¹x, with a vector for each position.
    #[inline(always)]
    pub(super) fn solve<V: Wide, const W: usize>(&self, pattern: &Elimination, x: &mut [Lanes]) {
        #[cfg(test)]
        crate::support::calls::add(true);
        let lower = self.lower.as_chunks::<W>().0;
        let upper = if self.upper.is_empty() { lower } else { self.upper.as_chunks::<W>().0 };
        let columns = pattern.starts.windows(2).zip(&self.inverse_pivots).enumerate();
        for (node, (ends, inverses)) in columns.clone() {
            let (first, end) = (ends[0] as usize, ends[1] as usize);
            let (diagonal, mut own, mut scaled) = (&lower[first], x[node].0, [V::zero(); W]);
            each_column!(pivot < W => {
                for later in pivot + 1..W {
                    own[later] -= own[pivot] * (inverses.0[pivot] * diagonal[pivot].0[later]);
                }
                scaled[pivot] = V::splat(own[pivot] * inverses.0[pivot]);
            });
            x[node].0 = own;
            for (&row, tile) in pattern.rows[first + 1..end].iter().zip(&lower[first + 1..end]) {
                let mut rest = V::load(&x[row as usize]);
                for column in 0..W {
                    rest = V::load(&tile[column]).mul_sub_from(scaled[column], rest);
                }
                rest.store(&mut x[row as usize]);
            }
        }
        for (node, (ends, inverses)) in columns.rev() {
            let (first, end) = (ends[0] as usize, ends[1] as usize);
            let mut sums = [V::zero(); W];
            for (&row, tile) in pattern.rows[first + 1..end].iter().zip(&upper[first + 1..end]).rev() {
                let known = V::load(&x[row as usize]);
                for column in 0..W {
                    sums[column] = V::load(&tile[column]).mul_add(known, sums[column]);
                }
            }
            let (diagonal, mut own) = (&upper[first], [0.0; LANES]);
            for column in 0..W {
                own[column] = (x[node].0[column] - sums[column].sum()) * inverses.0[column];
            }
            each_column!(back < W => {
                let pivot = W - 1 - back;
                for earlier in 0..pivot {
                    own[earlier] -= own[pivot] * (inverses.0[earlier] * diagonal[earlier].0[pivot]);
                }
            });
            x[node].0 = own;
        }
    }
}
