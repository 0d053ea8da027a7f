//! Norms that neither underflow nor overflow, and keep NaN. A square that underflowed to zero
//! would pass for convergence.

/// Sums of squares in this range have lost nothing.
const SAFE_SQUARES: std::ops::Range<f64> = 1e-280..1e280;

#[inline(always)]
pub(crate) fn length(a: f64, b: f64) -> f64 {
    let square = a * a + b * b;
    if SAFE_SQUARES.contains(&square) || (a == 0.0 && b == 0.0) { square.sqrt() } else { a.hypot(b) }
}

/// The largest magnitude, or 0.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .map(f64::abs)
        .fold(0.0, |most, value| if value > most || value.is_nan() { value } else { most })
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

/// The Euclidean norm of a slice, which is faster than that of an iterator.
pub fn length_of(values: &[f64]) -> f64 {
    let square = dot(values, values);
    if SAFE_SQUARES.contains(&square) {
        square.sqrt()
    } else if is_zero(values) {
        0.0
    } else {
        euclidean(values.iter().copied())
    }
}

pub(crate) fn is_zero(values: &[f64]) -> bool {
    // Without an early exit inside a chunk, this is vectorized.
    values.chunks(64).all(|chunk| chunk.iter().fold(0, |bits, value| bits | value.to_bits() << 1) == 0)
}

/// Four partial sums keep each addition from waiting for the one before.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).fold((sums[0] + sums[2]) + (sums[1] + sums[3]), |sum, (a, b)| sum + a * b)
}
