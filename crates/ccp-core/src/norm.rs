//! Norms that neither underflow nor overflow, and keep NaN. A square that underflowed to zero
//! would pass for convergence.

/// Sums of squares in this range have lost nothing.
const SAFE_SQUARES: std::ops::Range<f64> = 1e-280..1e280;

#[inline(always)]
pub(crate) fn length(a: f64, b: f64) -> f64 {
    let square = a * a + b * b;
    if SAFE_SQUARES.contains(&square) || (a == 0.0 && b == 0.0) { square.sqrt() } else { a.hypot(b) }
}

pub(crate) fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.map(f64::abs).fold(0.0, |most, value| if value > most || value.is_nan() { value } else { most })
}

pub(crate) fn euclidean(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let square: f64 = values.clone().map(|value| value * value).sum();
    if SAFE_SQUARES.contains(&square) {
        return square.sqrt();
    }
    let unit = largest(values.clone());
    if unit == 0.0 || !unit.is_finite() {
        return unit;
    }
    unit * values.map(|value| (value / unit).powi(2)).sum::<f64>().sqrt()
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).fold(0.0, |sum, (a, b)| sum + a * b)
}
