//! Extreme eigenvalues of N's symmetric part, by the Lanczos process.

use crate::Problem;
use crate::norm::{dot, euclidean};
use crate::sparse::scatter;

const STEPS: usize = 200;
/// With a large factor of M there are only as many steps as read so many of its entries, but at least so many.
const MOST_WORK: usize = 400_000_000;
const LEAST_STEPS: usize = 20;
/// Eigenvalues below this share of the largest count as zero.
const NULL: f64 = 1e-10;

/// The smallest non-zero and the largest Ritz value. Both lie inside the true range.
pub(crate) fn extremes(problem: &Problem) -> Option<(f64, f64)> {
    let unit = crate::norm::largest(problem.diagonal().iter().copied());
    let multiply = |x: &[f64]| {
        let mut product = vec![0.0; x.len()];
        problem.multiply(x, &mut product);
        if problem.dynamics().is_none_or(|(mass, _)| !mass.is_symmetric()) {
            problem.operator.accumulate_transposed(x, &mut product);
            problem.compliance().into_iter().for_each(|compliance| scatter(compliance, x, &mut product));
            product.iter_mut().for_each(|entry| *entry *= 0.5);
        }
        product.iter_mut().for_each(|entry| *entry /= unit);
        product
    };
    // Starting in N's range keeps its null space out.
    let scattered: Vec<f64> = (1..=problem.rows()).map(|row| ((row as f64).powi(2) * 0.618).sin()).collect();
    let (mut next, mut previous) = (multiply(&scattered), vec![0.0; problem.rows()]);
    let mut tridiagonal: Vec<(f64, f64)> = Vec::new();
    let steps = (MOST_WORK / problem.m_factor_entries().max(1)).clamp(LEAST_STEPS, STEPS);
    for step in 0..steps.min(problem.rows()) {
        let length = euclidean(next.iter().copied());
        if length.is_nan() || length <= NULL {
            break;
        }
        let current: Vec<f64> = next.iter().map(|entry| entry / length).collect();
        next = multiply(&current);
        let diagonal = dot(&current, &next);
        for ((next, current), previous) in next.iter_mut().zip(&current).zip(&previous) {
            *next -= diagonal * current + length * previous;
        }
        tridiagonal.push((diagonal, if step == 0 { 0.0 } else { length }));
        previous = current;
    }
    let largest = eigenvalue(&tridiagonal, tridiagonal.len().checked_sub(1)?);
    let smallest = eigenvalue(&tridiagonal, count_below(&tridiagonal, NULL * largest)).min(largest);
    (smallest > 0.0).then_some((smallest * unit, largest * unit))
}

/// Sturm's count of the eigenvalues below `bound`.
fn count_below(tridiagonal: &[(f64, f64)], bound: f64) -> usize {
    let pivots = tridiagonal.iter().scan(1.0, |pivot: &mut f64, (diagonal, beside)| {
        *pivot = diagonal - bound - beside * beside / if *pivot == 0.0 { f64::MIN_POSITIVE } else { *pivot };
        Some(*pivot)
    });
    pivots.filter(|pivot| *pivot < 0.0).count()
}

fn eigenvalue(tridiagonal: &[(f64, f64)], rank: usize) -> f64 {
    let (mut low, mut high) = (0.0, tridiagonal.iter().map(|(a, b)| a.abs() + 2.0 * b).sum::<f64>() + 1.0);
    for _ in 0..100 {
        let middle = 0.5 * (low + high);
        *(if count_below(tridiagonal, middle) > rank { &mut high } else { &mut low }) = middle;
    }
    low
}
