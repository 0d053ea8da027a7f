//! Solves with the factor.

use pulp::{Scalar, Simd, WithSimd};

use super::{Cholesky, Side, unrolled, vectorized};

/// The random vectors that one pass of [`Cholesky::probe`] carries.
pub(crate) const PROBES: usize = 8;
/// Columns from which a panel is worth vectors.
const WIDE: usize = 7;
/// Those that give the order of magnitude.
const FEW_PROBES: usize = 3;
/// The share of a vector that stays below rounding for any matrix that doubles can factor.
pub(crate) const NEGLIGIBLE: f64 = 1e-24;

/// The panels that lie between some rows and the roots of the elimination tree. A solve that loads and
/// reads only those rows needs no others.
#[derive(Debug, Clone)]
pub struct Reach(Vec<u32>);

/// The result of a sparse forward substitution, and the room for it.
#[derive(Debug, Default)]
pub(crate) struct SparseVector {
    /// Ascending positions.
    pub(crate) rows: Vec<usize>,
    pub(crate) values: Vec<f64>,
    /// The entries of the factor that all substitutions so far have read.
    pub(crate) work: usize,
    dense: Vec<f64>,
    /// The reached panels that are still to be eliminated, descending.
    pending: Vec<u32>,
}

#[inline(always)]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}

/// The products of `own` with N rows that lie back to back.
#[inline(always)]
fn dots<S: Simd, const N: usize>(simd: S, rows: &[f64], own: &[f64]) -> [f64; N] {
    let (width, (vectors, rest)) = (own.len(), S::as_simd_f64s(own));
    let (mut sums, mut totals) = ([simd.splat_f64s(0.0); N], [0.0; N]);
    let rows: [_; N] = std::array::from_fn(
        #[inline(always)]
        |row| S::as_simd_f64s(&rows[row * width..][..width]),
    );
    for (at, &own) in vectors.iter().enumerate() {
        for row in 0..N {
            sums[row] = simd.mul_add_e_f64s(rows[row].0[at], own, sums[row]);
        }
    }
    for row in 0..N {
        totals[row] = simd.reduce_sum_f64s(sums[row]) + dot(rows[row].1, rest);
    }
    totals
}

/// Subtracts from `own` the N rows that lie back to back, each times its weight.
#[inline(always)]
fn subtract_rows<S: Simd, const N: usize>(simd: S, own: &mut [f64], weights: [f64; N], rows: &[f64]) {
    let (width, (vectors, rest)) = (own.len(), S::as_mut_simd_f64s(own));
    let rows: [_; N] = std::array::from_fn(
        #[inline(always)]
        |row| S::as_simd_f64s(&rows[row * width..][..width]),
    );
    for (at, own) in vectors.iter_mut().enumerate() {
        let mut sum = *own;
        for row in 0..N {
            sum = simd.mul_add_e_f64s(rows[row].0[at], simd.splat_f64s(-weights[row]), sum);
        }
        *own = sum;
    }
    for row in 0..N {
        subtract(rest, weights[row], rows[row].1);
    }
}

/// Both substitutions on some panels, for `pulp` to compile for each instruction set.
struct Solve<'a> {
    factor: &'a Cholesky,
    side: Side,
    panels: &'a [u32],
    values: &'a mut [f64],
}

impl WithSimd for Solve<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { factor, side, panels, values } = self;
        for &panel in panels {
            factor.forward(simd, factor.first(side), panel as usize, values);
        }
        for &panel in panels.iter().rev() {
            factor.backward(simd, factor.first(side.other()), panel as usize, values);
        }
    }
}

/// own −= weight·row.
#[inline(always)]
fn subtract(own: &mut [f64], weight: f64, row: &[f64]) {
    own.iter_mut().zip(row).for_each(|(value, entry)| *value -= weight * entry);
}

impl Cholesky {
    /// The panels that these rows reach.
    pub fn reach(&self, rows: impl Iterator<Item = usize>) -> Reach {
        let analysis = &*self.analysis;
        let mut reached = vec![false; analysis.panels.len()];
        rows.for_each(|row| reached[analysis.panel_of[analysis.position[row] as usize] as usize] = true);
        for panel in 0..reached.len() {
            if let Some(parent) = analysis.parent(panel).filter(|_| reached[panel]) {
                reached[parent] = true;
            }
        }
        Reach((0..reached.len() as u32).filter(|&panel| reached[panel as usize]).collect())
    }

    /// The entries that a solve within this reach reads twice.
    pub fn entries_in(&self, reach: &Reach) -> usize {
        reach.0.iter().map(|&panel| self.analysis.values(panel as usize).len()).sum()
    }

    /// Replaces a right-hand side by the solution.
    pub fn solve(&self, values: &mut [f64]) {
        self.solve_from(Side::Right, values);
    }

    /// From the left, with the transpose.
    pub(crate) fn solve_from(&self, side: Side, values: &mut [f64]) {
        let mut moved: Vec<f64> = self.analysis.order.iter().map(|&row| values[row as usize]).collect();
        let all: Vec<u32> = (0..self.analysis.panels.len() as u32).collect();
        self.substitute(side, &all, &mut moved);
        self.analysis.order.iter().zip(moved).for_each(|(&row, value)| values[row as usize] = value);
    }

    /// A solve on values that stand at their positions. They must be 0 outside the reach, and stay so.
    pub fn solve_within(&self, reach: &Reach, values: &mut [f64]) {
        self.substitute(Side::Right, &reach.0, values);
    }

    fn substitute(&self, side: Side, panels: &[u32], values: &mut [f64]) {
        pulp::Arch::new().dispatch(Solve { factor: self, side, panels, values });
    }

    #[inline(always)]
    fn forward<S: Simd>(&self, simd: S, triangle: &[f64], panel: usize, values: &mut [f64]) {
        let (columns, below) = (self.analysis.columns(panel), self.analysis.below.get(panel));
        let (own, later) = values[columns.start..].split_at_mut(columns.len());
        let entries = &triangle[self.analysis.values(panel)];
        unrolled!(width = columns.len(), [1, 2, 3, 4, 5, 6], {
            let (own, (head, tail)) = (&mut own[..width], entries.split_at(width * width));
            for at in 0..width {
                let row = &head[at * width..][..width];
                let known =
                    if width < WIDE { dot(&row[..at], own) } else { dots::<S, 1>(simd, row, &own[..at])[0] };
                own[at] = (own[at] - known) * row[at];
            }
            let grouped = if width < WIDE { 0 } else { below.len() / 4 * 4 };
            for (rows, entries) in below[..grouped].chunks_exact(4).zip(tail.chunks_exact(4 * width)) {
                for (&row, product) in rows.iter().zip(dots::<S, 4>(simd, entries, own)) {
                    later[row as usize - columns.end] -= product;
                }
            }
            for (&row, entries) in below[grouped..].iter().zip(tail[grouped * width..].chunks_exact(width)) {
                let product =
                    if width < WIDE { dot(entries, own) } else { dots::<S, 1>(simd, entries, own)[0] };
                later[row as usize - columns.end] -= product;
            }
        });
    }

    #[inline(always)]
    fn backward<S: Simd>(&self, simd: S, triangle: &[f64], panel: usize, values: &mut [f64]) {
        let (columns, below) = (self.analysis.columns(panel), self.analysis.below.get(panel));
        let (own, later) = values[columns.start..].split_at_mut(columns.len());
        let (entries, known) =
            (&triangle[self.analysis.values(panel)], |row: u32| later[row as usize - columns.end]);
        unrolled!(width = columns.len(), [1, 2, 3, 4, 5, 6], {
            let (own, (head, tail)) = (&mut own[..width], entries.split_at(width * width));
            if width < WIDE {
                // A copy stays in registers.
                let mut held = [0.0; WIDE];
                held[..width].copy_from_slice(own);
                for (&row, entries) in below.iter().zip(tail.chunks_exact(width)).rev() {
                    subtract(&mut held[..width], known(row), entries);
                }
                for at in (0..width).rev() {
                    own[at] = held[at] * head[at * width + at];
                    subtract(&mut held[..at], own[at], &head[at * width..]);
                }
                return;
            }
            let (fours, rest) = below.as_chunks::<4>();
            for (&[a, b, c, d], entries) in fours.iter().zip(tail.chunks_exact(4 * width)) {
                subtract_rows(simd, own, [known(a), known(b), known(c), known(d)], entries);
            }
            for (&row, entries) in rest.iter().zip(tail[4 * fours.len() * width..].chunks_exact(width)) {
                subtract_rows(simd, own, [known(row)], entries);
            }
            for at in (0..width).rev() {
                own[at] *= head[at * width + at];
                let value = own[at];
                subtract_rows(simd, &mut own[..at], [value], &head[at * width..]);
            }
        });
    }

    /// For each position, an estimate of Σ x²·diagonal over its row x of L⁻¹.
    pub(super) fn leverages(&self, diagonal: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; diagonal.len()];
        for probe in 0..FEW_PROBES {
            let mut values: Vec<f64> =
                diagonal.iter().enumerate().map(|(at, entry)| entry.sqrt() * signs(at, 0)[probe]).collect();
            (0..self.analysis.panels.len())
                .for_each(|panel| self.forward(Scalar, &self.lower, panel, &mut values));
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * value / FEW_PROBES as f64);
        }
        sums
    }

    /// L⁻ᵀξ or U⁻ᵀξ within a reach, by position, for fixed vectors ξ of random signs. The mean product of the
    /// two sides' results is an estimate of A⁻¹.
    pub(crate) fn probe(&self, side: Side, reach: &Reach, pass: usize) -> Vec<[f64; PROBES]> {
        let (analysis, triangle) = (&*self.analysis, self.first(side));
        let mut values = vec![[0.0; PROBES]; analysis.order.len()];
        vectorized(
            #[inline(always)]
            || {
                for panel in reach.0.iter().rev().map(|&panel| panel as usize) {
                    let (columns, below) = (analysis.columns(panel), analysis.below.get(panel));
                    columns.clone().for_each(|column| values[column] = signs(column, pass));
                    let rows = triangle[analysis.values(panel)].chunks_exact(columns.len());
                    for (at, entries) in rows.enumerate().rev() {
                        if at < columns.len() {
                            values[columns.start + at].iter_mut().for_each(|value| *value *= entries[at]);
                        }
                        let row =
                            at.checked_sub(columns.len()).map_or(columns.start + at, |at| below[at] as usize);
                        let known = values[row];
                        for (own, entry) in values[columns.clone()].iter_mut().zip(entries).take(at) {
                            (0..PROBES).for_each(|probe| own[probe] -= entry * known[probe]);
                        }
                    }
                }
            },
        );
        values
    }

    /// Forward substitution over the entries that it reaches. In a flexible body they fall off with
    /// distance, and are cut once they are far below rounding.
    pub(crate) fn forward_sparse(
        &self,
        side: Side,
        (rows, values): (&[usize], &[f64]),
        out: &mut SparseVector,
    ) {
        let (analysis, dense, pending) = (&*self.analysis, &mut out.dense, &mut out.pending);
        dense.resize(analysis.order.len(), 0.0);
        let add = |pending: &mut Vec<u32>, position: u32| {
            let panel = analysis.panel_of[position as usize];
            if let Err(at) = pending.binary_search_by(|other| panel.cmp(other)) {
                pending.insert(at, panel);
            }
        };
        for (&row, &value) in rows.iter().zip(values) {
            dense[analysis.position[row] as usize] = value;
            add(pending, analysis.position[row]);
        }
        out.rows.clear();
        out.values.clear();
        let mut largest = 0.0f64;
        while let Some(panel) = pending.pop().map(|panel| panel as usize) {
            let (columns, triangle) = (analysis.columns(panel), self.first(side));
            let pivots = triangle[analysis.values(panel)].iter().step_by(columns.len() + 1);
            let mut loads =
                dense[columns.clone()].iter().zip(pivots).map(|(load, inverse)| (load * inverse).abs());
            if loads.any(|load| load > NEGLIGIBLE * largest || load.is_nan()) {
                self.forward(Scalar, triangle, panel, dense);
                out.work += analysis.values(panel).len();
                let targets = analysis
                    .below
                    .get(panel)
                    .chunk_by(|&a, &b| analysis.panel_of[a as usize] == analysis.panel_of[b as usize]);
                targets.for_each(|rows| add(pending, rows[0]));
                for column in columns.clone().skip_while(|&column| dense[column] == 0.0) {
                    largest = largest.max(dense[column].abs());
                    out.rows.push(column);
                    out.values.push(dense[column]);
                }
            }
            dense[columns].fill(0.0);
        }
    }
}

/// The signs of one position, from the finalizer of SplitMix64.
#[inline(always)]
fn signs(position: usize, pass: usize) -> [f64; PROBES] {
    let mut bits = (position as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    std::array::from_fn(|probe| if bits >> (63 - PROBES * pass - probe) & 1 == 1 { 1.0 } else { -1.0 })
}
