//! Factoring one diagonal block. It is applied by substitution: its explicit inverse would cost
//! every digit once W spans nine orders of magnitude.

use crate::kernel::simd::{Column, Vector};

/// An upper triangle with the reciprocals of its diagonal.
type Triangle<const B: usize> = [[f64; B]; B];

/// A factored diagonal block, PA = LU.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pivot<const B: usize> {
    upper: Triangle<B>,
    lower_transposed: Triangle<B>,
    rows: [u8; B],
    /// Whether it stands for Aᵀ = UᵀLᵀP, with the two triangles in each other's place.
    is_transposed: bool,
}

impl<const B: usize> Pivot<B> {
    pub(super) const UNSET: Self =
        Self { upper: [[0.0; B]; B], lower_transposed: [[0.0; B]; B], rows: [0; B], is_transposed: false };

    #[inline(always)]
    pub(super) fn new<C: Column>(block: &[C; B], symmetric: bool) -> Self {
        if symmetric { cholesky(block) } else { pivoted_lu(block) }
    }

    /// L⁻¹P·`given`.
    #[inline(always)]
    pub(super) fn forward(&self, given: &[f64]) -> [f64; B] {
        let mut solved = [0.0; B];
        for axis in 0..B {
            let mut value = given[if self.is_transposed { axis } else { usize::from(self.rows[axis]) }];
            (0..axis).for_each(|known| value -= solved[known] * self.lower_transposed[known][axis]);
            solved[axis] = value * self.lower_transposed[axis][axis];
        }
        solved
    }

    /// U⁻¹(`given` − the sum of each vector's lanes).
    #[inline(always)]
    pub(super) fn backward<C: Column, V: Vector>(&self, given: &C, sums: [V; B]) -> C {
        let mut solved = C::default();
        for axis in (0..B).rev() {
            let mut value = given.entries()[axis] - sums[axis].sum();
            (axis + 1..B).rev().for_each(|known| value -= self.upper[axis][known] * solved.entries()[known]);
            solved.entries_mut()[axis] = value * self.upper[axis][axis];
        }
        if self.is_transposed {
            let exchanged = solved;
            (0..B).for_each(|axis| {
                solved.entries_mut()[usize::from(self.rows[axis])] = exchanged.entries()[axis]
            });
        }
        solved
    }

    /// Turns a whole factor into that of the transpose, or back. A symmetric one has no upper triangle.
    pub(super) fn set_transposed<T>(pivots: &mut [Self], [lower, upper]: [&mut Vec<T>; 2], transposed: bool) {
        if !upper.is_empty() && pivots[0].is_transposed != transposed {
            std::mem::swap(lower, upper);
            for pivot in pivots {
                std::mem::swap(&mut pivot.upper, &mut pivot.lower_transposed);
                pivot.is_transposed = transposed;
            }
        }
    }

    /// Finishes the columns of rows below the pivot: columns·U⁻¹.
    #[inline(always)]
    pub(super) fn divide_lower<V: Vector>(&self, columns: &mut [V::Stored; B]) {
        divide::<V, B>(columns, std::array::from_fn(|axis| axis as u8), &self.upper);
    }

    /// The same for the transpose of what lies to its right: columns·PᵀL⁻ᵀ.
    #[inline(always)]
    pub(super) fn divide_upper<V: Vector>(&self, columns: &mut [V::Stored; B]) {
        divide::<V, B>(columns, self.rows, &self.lower_transposed);
    }

    /// Whether every pivot is finite and not zero.
    #[inline(always)]
    pub(super) fn is_sound(&self) -> bool {
        (0..B).all(|axis| self.upper[axis][axis].is_normal())
    }
}

#[inline(always)]
fn cholesky<C: Column, const B: usize>(block: &[C; B]) -> Pivot<B> {
    let mut upper = [[0.0; B]; B];
    for row in 0..B {
        let mut values: [f64; B] = std::array::from_fn(|column| block[row].entries()[column]);
        for known in 0..row {
            (row..B).for_each(|column| values[column] -= upper[known][row] * upper[known][column]);
        }
        // Only rounding takes a pivot of such a matrix below 1.
        let inverse_pivot = values[row].clamp(1.0, f64::INFINITY).sqrt().recip();
        (row + 1..B).for_each(|column| upper[row][column] = values[column] * inverse_pivot);
        upper[row][row] = inverse_pivot;
    }
    Pivot { upper, lower_transposed: upper, rows: std::array::from_fn(|row| row as u8), is_transposed: false }
}

#[inline(always)]
fn pivoted_lu<C: Column, const B: usize>(block: &[C; B]) -> Pivot<B> {
    let mut matrix: [[f64; B]; B] =
        std::array::from_fn(|row| std::array::from_fn(|at| block[at].entries()[row]));
    let mut rows: [u8; B] = std::array::from_fn(|row| row as u8);
    for step in 0..B {
        // Exchanges only for a clear gain, which is rare and so well predicted.
        for row in step + 1..B {
            if matrix[row][step].abs() > 4.0 * matrix[step][step].abs() {
                matrix.swap(row, step);
                rows.swap(row, step);
            }
        }
        let inverse_pivot = matrix[step][step].recip();
        matrix[step][step] = inverse_pivot;
        for row in step + 1..B {
            let multiplier = matrix[row][step] * inverse_pivot;
            matrix[row][step] = multiplier;
            (step + 1..B).for_each(|column| matrix[row][column] -= multiplier * matrix[step][column]);
        }
    }
    let unit_lower = |row: usize, column: usize| if row == column { 1.0 } else { matrix[column][row] };
    let lower_transposed = std::array::from_fn(|row| std::array::from_fn(|column| unit_lower(row, column)));
    Pivot { upper: matrix, lower_transposed, rows, is_transposed: false }
}

/// block ← (block's columns in this order)·triangle⁻¹.
#[inline(always)]
fn divide<V: Vector, const B: usize>(block: &mut [V::Stored; B], order: [u8; B], triangle: &Triangle<B>) {
    let mut solved = [V::zero(); B];
    for axis in 0..B {
        let mut value = V::load(&block[usize::from(order[axis])]);
        for known in 0..axis {
            value = solved[known].mul_sub_from(V::splat(triangle[known][axis]), value);
        }
        solved[axis] = value * V::splat(triangle[axis][axis]);
    }
    for axis in 0..B {
        solved[axis].store(&mut block[axis]);
    }
}
