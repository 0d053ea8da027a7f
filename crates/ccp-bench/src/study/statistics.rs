//! Small summaries of measurements. Each gives NaN for too few values, which fails every test.

use ccp_dynamics::Record;

pub(super) use crate::range::median;

pub(super) type Point = (f64, f64);

pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (count, sum) = values.into_iter().fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

pub(super) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().reduce(f64::max).unwrap_or(f64::NAN)
}

/// The sums of xx, xy and yy about the means.
fn scatter(points: &[Point]) -> [f64; 3] {
    let centre = (mean(points.iter().map(|point| point.0)), mean(points.iter().map(|point| point.1)));
    let offsets = points.iter().map(|point| (point.0 - centre.0, point.1 - centre.1));
    offsets.fold([0.0; 3], |[xx, xy, yy], (x, y)| [xx + x * x, xy + x * y, yy + y * y])
}

fn logarithms(points: &[Point]) -> Vec<Point> {
    points
        .iter()
        .filter(|point| point.0 > 0.0 && point.1 > 0.0)
        .map(|point| (point.0.ln(), point.1.ln()))
        .collect()
}

/// The p of the least-squares fit y = c·xᵖ.
pub(super) fn exponent(points: &[Point]) -> f64 {
    let [xx, xy, _] = scatter(&logarithms(points));
    xy / xx
}

/// The typical factor by which the points miss their own fit y = c·xᵖ. Growth alone gives 1.
pub(super) fn scatter_factor(points: &[Point]) -> f64 {
    let logarithms = logarithms(points);
    let ([xx, xy, yy], freedom) = (scatter(&logarithms), logarithms.len() as f64 - 2.0);
    if freedom < 1.0 { f64::NAN } else { ((yy - xy * xy / xx).max(0.0) / freedom).sqrt().exp() }
}

pub(super) fn reversed<T: Clone>(values: &[T]) -> Vec<T> {
    values.iter().rev().cloned().collect()
}

/// The same places with their values in reverse order.
pub(super) fn mirrored(points: &[Point]) -> Vec<Point> {
    points.iter().zip(points.iter().rev()).map(|(place, value)| (place.0, value.1)).collect()
}

/// Pearson's coefficient of the logarithms.
pub(super) fn log_correlation(points: &[Point]) -> f64 {
    let [xx, xy, yy] = scatter(&logarithms(points));
    xy / (xx * yy).sqrt()
}

pub(super) fn within_factor(value: f64, target: f64, factor: f64) -> bool {
    (1.0 / factor..=factor).contains(&(value / target))
}

pub(super) fn distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt()
}

pub(super) fn speed(record: &Record) -> f64 {
    distance(&record.velocity, &[0.0; 3])
}

pub(super) fn over_time(records: &[Record], value: impl Fn(&Record) -> f64) -> Vec<Point> {
    records.iter().map(|record| (record.time, value(record))).collect()
}

/// The means of consecutive groups, so that about `count` points remain.
pub(super) fn smoothed(points: &[Point], count: usize) -> Vec<Point> {
    let centre =
        |group: &[Point]| (mean(group.iter().map(|point| point.0)), mean(group.iter().map(|point| point.1)));
    points.chunks(points.len().div_ceil(count).max(1)).map(centre).collect()
}

/// A number to three digits, as a reader wants it.
pub(super) fn short(value: f64) -> String {
    if value.is_nan() { "no value".into() } else { crate::report::Cell::digits(value, 3).to_string() }
}

pub(super) fn list(values: impl IntoIterator<Item = f64>) -> String {
    values.into_iter().map(short).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_power_law_gives_its_exponent() {
        let points = [1.0, 2.0, 5.0, 0.0].map(|x: f64| (x, 3.0 * x.powf(-1.5)));
        assert!((exponent(&points) + 1.5).abs() < 1e-12 && (log_correlation(&points) + 1.0).abs() < 1e-12);
        assert!(
            (scatter_factor(&points) - 1.0).abs() < 1e-6
                && scatter_factor(&[(1.0, 1.0), (2.0, 9.0), (4.0, 1.0)]) > 3.0
        );
        assert!(exponent(&points[..1]).is_nan() && !within_factor(mean([]), 1.0, 1e9));
    }
}
