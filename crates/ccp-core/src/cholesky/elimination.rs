//! Computing the panels from left to right. Dense products go to `faer`.

use std::ops::Range;

use faer::{Accum, MatMut, MatRef, Par};

use super::substitution::dot;
use super::{Analysis, Breakdown, Cholesky, OuterProducts, Sum, unrolled, vectorized};
use crate::lists::NONE;

/// Columns that are factored without a dense product.
const NARROW: usize = 8;
/// Multiplications from which a dense product repays its set-up.
const LEAST_PRODUCT: usize = 600;
/// Entries of the factor between two questions whether to stop.
const POLL_EVERY: usize = 1 << 16;
/// A pivot counts as 0 below this share of its diagonal entry, or below so much for each column that it sums.
const NULL_PIVOT: f64 = 256.0 * f64::EPSILON;
const NULL_PIVOT_PER_COLUMN: f64 = 8.0 * f64::EPSILON;
/// A long lever in a null vector magnifies the rounding of a pivot by up to this factor.
const LEVERAGE: f64 = 1e4;
/// A pivot above this share of its diagonal entry is no such rounding in a matrix of small blocks, and above
/// the second in any.
pub(crate) const CLEAR_PIVOT: f64 = 1e-10;
const CLEAR_PIVOT_ANYWHERE: f32 = 1e-6;

/// `rows` rows of `columns` numbers, `stride` apart.
fn by_rows(values: &mut [f64], (rows, columns): (usize, usize), stride: usize) -> MatMut<'_, f64> {
    MatMut::from_column_major_slice_with_stride_mut(values, columns, rows, stride).transpose_mut()
}

/// target −= left·rightᵀ.
#[inline(never)]
fn subtract_product(target: MatMut<f64>, accumulate: Accum, left: MatRef<f64>, right: MatRef<f64>) {
    faer::linalg::matmul::matmul(target.transpose_mut(), accumulate, right, left.transpose(), -1.0, Par::Seq);
}

/// What one panel's pivots are held against.
struct Pivots<'a> {
    diagonal: &'a [f64],
    null_below: f64,
    ratios: &'a mut [f32],
}

impl Pivots<'_> {
    /// The reciprocal of a pivot's root. The error is the column of one that is negative.
    fn take(&mut self, column: usize, pivot: f64) -> Result<f64, usize> {
        let entry = self.diagonal[column];
        if pivot > self.null_below * entry && pivot >= f64::MIN_POSITIVE {
            self.ratios[column] = (pivot / entry) as f32;
            return Ok(pivot.sqrt().recip());
        }
        self.ratios[column] = 0.0;
        (pivot >= -LEVERAGE * self.null_below * entry).then(|| spring(entry).sqrt().recip()).ok_or(column)
    }
}

/// The stiffness that pins a row with this diagonal entry.
fn spring(entry: f64) -> f64 {
    if entry >= f64::MIN_POSITIVE { entry } else { 1.0 }
}

impl Cholesky {
    /// Factors a matrix that lies within the analysed pattern.
    /// `stop` is told the share that is done, and says whether to give up.
    pub fn factor(&mut self, matrix: Sum, stop: &dyn Fn(f64) -> bool) -> Result<(), Breakdown> {
        let Self { analysis, lower, upper, pivot_ratios } = self;
        let (count, size, symmetric) = (analysis.panels.len(), analysis.order.len(), upper.is_empty());
        lower.fill(0.0);
        upper.fill(0.0);
        if lower.is_empty() {
            *lower = vec![0.0; analysis.stored];
        }
        let transpose = (!symmetric).then(|| matrix.m.transpose_view().to_csc());
        let mut diagonal = vec![0.0; size];
        for (column, &position) in analysis.position.iter().enumerate() {
            let mut entry = matrix.m.get(column, column).copied().unwrap_or(0.0);
            if let Some(OuterProducts { d, by_row, roots }) = matrix.products {
                let scaled = |&other: &u32| roots[other as usize] * d[[column, other as usize]];
                entry += by_row.get(column).iter().map(|other| scaled(other).powi(2)).sum::<f64>();
            }
            diagonal[position as usize] = entry;
        }
        // Each finished panel waits in the list of the next one that it updates, with the rows that are left.
        let (mut heads, mut links, mut cursors) = (vec![NONE; count], vec![NONE; count], vec![0; count]);
        let (mut places, mut summed) = (vec![0; size], vec![0u32; count]);
        let (mut scratch, mut polled) = (Vec::new(), 0);
        for panel in 0..count {
            let (columns, values, below) =
                (analysis.columns(panel), analysis.values(panel), analysis.below.get(panel));
            let rows = columns.clone().chain(below.iter().map(|&row| row as usize));
            rows.clone().zip(0..).for_each(|(row, place)| places[row] = place);
            let (lower_done, lower_own) = lower[..values.end].split_at_mut(values.start);
            let (upper_done, upper_own) =
                if symmetric { Default::default() } else { upper[..values.end].split_at_mut(values.start) };
            add_columns(analysis, panel, &places, matrix, lower_own);
            transpose
                .iter()
                .for_each(|m| add_columns(analysis, panel, &places, Sum { m, ..matrix }, upper_own));

            let wait = |source: usize, cursor: usize, heads: &mut [u32], links: &mut [u32]| {
                if let Some(&row) = analysis.below.get(source).get(cursor) {
                    let next = analysis.panel_of[row as usize] as usize;
                    links[source] = std::mem::replace(&mut heads[next], source as u32);
                }
            };
            while heads[panel] != NONE {
                let source = heads[panel] as usize;
                heads[panel] = links[source];
                let (depth, rows) =
                    (analysis.columns(source).len(), &analysis.below.get(source)[cursors[source]..]);
                let reached = rows.partition_point(|&row| (row as usize) < columns.end);
                let part = analysis.values(source).end - depth * rows.len()..analysis.values(source).end;
                let update = Update { rows, reached, depth, places: &places, width: columns.len() };
                let left = &lower_done[part.clone()];
                let right = if symmetric { left } else { &upper_done[part] };
                update.apply(lower_own, (left, right), &mut scratch);
                if !symmetric {
                    update.apply(upper_own, (right, left), &mut scratch);
                }
                cursors[source] += reached;
                wait(source, cursors[source], &mut heads, &mut links);
            }
            wait(panel, 0, &mut heads, &mut links);

            summed[panel] += columns.len() as u32;
            analysis.parent(panel).into_iter().for_each(|parent| summed[parent] += summed[panel]);
            let null_below = NULL_PIVOT.max(NULL_PIVOT_PER_COLUMN * f64::from(summed[panel]));
            let (width, indefinite) =
                (columns.len(), |at: usize| analysis.order[columns.start + at] as usize);
            let mut pivots = Pivots {
                diagonal: &diagonal[columns.clone()],
                null_below,
                ratios: &mut pivot_ratios[columns.clone()],
            };
            finish(lower_own, upper_own, width, 0..width, &mut pivots, &mut scratch)
                .map_err(|at| Breakdown::Indefinite(indefinite(at)))?;
            // In a semidefinite matrix, a column vanishes with its pivot.
            for at in (0..width).filter(|&at| pivots.ratios[at] == 0.0) {
                let allowed = LEVERAGE * null_below * pivots.diagonal[at] / spring(pivots.diagonal[at]);
                let mut entries = lower_own[at..].iter().step_by(width).zip(rows.clone()).skip(at + 1);
                if entries.any(|(entry, row)| entry * entry > allowed * diagonal[row]) {
                    return Err(Breakdown::Indefinite(indefinite(at)));
                }
            }
            if values.end > polled + POLL_EVERY {
                polled = values.end;
                if stop(polled as f64 / analysis.stored as f64) {
                    return Err(Breakdown::Stopped);
                }
            }
        }
        if pivot_ratios.iter().any(|&ratio| ratio > 0.0 && ratio < CLEAR_PIVOT_ANYWHERE) {
            self.find_levered_nulls(&diagonal);
        }
        Ok(())
    }

    /// A pivot is the energy xᵀAx of a motion x that moves its row by 1. Marks those that are rounding beside Σ x²·diagonal.
    fn find_levered_nulls(&mut self, diagonal: &[f64]) {
        let leverages = self.leverages(diagonal);
        for (ratio, leverage) in self.pivot_ratios.iter_mut().zip(leverages) {
            if leverage * NULL_PIVOT_PER_COLUMN > 1.0 && *ratio < CLEAR_PIVOT_ANYWHERE {
                *ratio = 0.0;
            }
        }
    }
}

/// Adds a matrix's entries on and below the diagonal to a panel.
fn add_columns(analysis: &Analysis, panel: usize, places: &[u32], matrix: Sum, values: &mut [f64]) {
    let columns = analysis.columns(panel);
    for (at, column) in columns.clone().enumerate() {
        matrix.visit(analysis.order[column] as usize, |row, value| {
            let row = analysis.position[row] as usize;
            if row >= column {
                values[places[row] as usize * columns.len() + at] += value;
            }
        });
    }
}

/// What the last rows of an earlier panel take from a later one.
struct Update<'a> {
    rows: &'a [u32],
    /// So many of them are the later panel's columns.
    reached: usize,
    /// The earlier panel's width, and the later one's.
    depth: usize,
    width: usize,
    places: &'a [u32],
}

impl Update<'_> {
    fn apply(&self, target: &mut [f64], (left, right): (&[f64], &[f64]), scratch: &mut Vec<f64>) {
        let Self { rows, reached, depth, width, places } = *self;
        let place = |at: usize| places[rows[at] as usize] as usize;
        let (columns, first) = (&rows[..reached], rows[0] as usize - place(0));
        if depth <= 2 || rows.len() * reached * depth < LEAST_PRODUCT {
            return vectorized(
                #[inline(always)]
                || {
                    unrolled!(depth = depth, [1, 2, 3], {
                        for (at, left) in left.chunks_exact(depth).enumerate() {
                            let target = &mut target[place(at) * width..][..width];
                            for (&column, right) in columns.iter().zip(right.chunks_exact(depth)) {
                                target[column as usize - first] -= dot(left, right);
                            }
                        }
                    })
                },
            );
        }
        let left = MatRef::from_row_major_slice(left, rows.len(), depth);
        let right = MatRef::from_row_major_slice(&right[..reached * depth], reached, depth);
        let is_run = |count: usize| place(count - 1) - place(0) == count - 1;
        if is_run(rows.len()) {
            let corner = by_rows(&mut target[place(0) * (width + 1)..], (rows.len(), reached), width);
            return subtract_product(corner, Accum::Add, left, right);
        }
        scratch.resize(scratch.len().max(rows.len() * reached), 0.0);
        let product = &mut scratch[..rows.len() * reached];
        subtract_product(by_rows(product, (rows.len(), reached), reached), Accum::Replace, left, right);
        for (at, product) in product.chunks_exact(reached).enumerate() {
            let target = &mut target[place(at) * width..][..width];
            if is_run(reached) {
                target[place(0)..].iter_mut().zip(product).for_each(|(entry, change)| *entry += change);
            } else {
                columns
                    .iter()
                    .zip(product)
                    .for_each(|(&column, change)| target[column as usize - first] += change);
            }
        }
    }
}

/// Factors these columns of a panel that has had all updates from the columns before them.
fn finish(
    lower: &mut [f64],
    upper: &mut [f64],
    width: usize,
    columns: Range<usize>,
    pivots: &mut Pivots,
    scratch: &mut Vec<f64>,
) -> Result<(), usize> {
    if columns.len() <= NARROW {
        return finish_narrow(lower, upper, width, columns, pivots);
    }
    let middle = columns.start + (columns.len() / 2).next_multiple_of(NARROW);
    finish(lower, upper, width, columns.start..middle, pivots, scratch)?;
    let (depth, rest) = (middle - columns.start, columns.end - middle);
    for is_upper in [false, true].into_iter().take(if upper.is_empty() { 1 } else { 2 }) {
        let mirrored = if is_upper || upper.is_empty() { &*lower } else { &*upper };
        scratch.clear();
        (middle..columns.end).for_each(|row| scratch.extend(&mirrored[row * width..][columns.start..middle]));
        let own = &mut (if is_upper { &mut *upper } else { &mut *lower })[middle * width..];
        let rows = own.len() / width;
        let (left, target) =
            by_rows(&mut own[columns.start..], (rows, depth + rest), width).split_at_col_mut(depth);
        subtract_product(
            target,
            Accum::Add,
            left.as_ref(),
            MatRef::from_row_major_slice(scratch, rest, depth),
        );
    }
    finish(lower, upper, width, middle..columns.end, pivots, scratch)
}

fn finish_narrow(
    lower: &mut [f64],
    upper: &mut [f64],
    width: usize,
    columns: Range<usize>,
    pivots: &mut Pivots,
) -> Result<(), usize> {
    let (mut lower_head, mut upper_head) = ([[0.0; NARROW]; NARROW], [[0.0; NARROW]; NARROW]);
    for (at, row) in columns.clone().enumerate() {
        let own = row * width + columns.start..row * width + row + 1;
        divide(&mut lower[own.start..own.end - 1], &upper_head);
        let mirrored = if upper.is_empty() {
            &lower[own.clone()]
        } else {
            divide(&mut upper[own.start..own.end - 1], &lower_head);
            &upper[own.clone()]
        };
        upper_head[at][..at].copy_from_slice(&mirrored[..at]);
        lower_head[at][..at].copy_from_slice(&lower[own.start..own.end - 1]);
        let inverse =
            pivots.take(row, lower[own.end - 1] - dot(&lower_head[at][..at], &upper_head[at][..at]))?;
        (lower_head[at][at], upper_head[at][at], lower[own.end - 1]) = (inverse, inverse, inverse);
        upper.get_mut(own.end - 1).into_iter().for_each(|entry| *entry = inverse);
    }
    for (triangle, head) in [(lower, &upper_head), (upper, &lower_head)] {
        let rows = triangle.chunks_exact_mut(width).skip(columns.end);
        unrolled!(count = columns.len(), [1, 2, 3, 6, 8], {
            rows.for_each(|row| divide(&mut row[columns.start..][..count], head))
        });
    }
    Ok(())
}

/// row ← row·head⁻ᵀ.
#[inline(always)]
fn divide(row: &mut [f64], head: &[[f64; NARROW]; NARROW]) {
    for (at, head) in head.iter().enumerate().take(row.len()) {
        row[at] = (0..at).fold(row[at], |rest, known| rest - row[known] * head[known]) * head[at];
    }
}
