//! The range and the median of some values.

/// `None` where there are no values.
pub(crate) type Range = Option<(f64, f64)>;

pub(crate) fn range(values: impl IntoIterator<Item = f64>) -> Range {
    union(values.into_iter().map(|value| Some((value, value))))
}

/// The smallest range that holds all of these.
pub(crate) fn union(ranges: impl IntoIterator<Item = Range>) -> Range {
    ranges.into_iter().flatten().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// As in `0.25` or `0.1 to 0.5`; empty for none.
pub(crate) fn range_text(range: Range) -> String {
    match range {
        Some((low, high)) if low == high => low.to_string(),
        Some((low, high)) => format!("{low} to {high}"),
        None => String::new(),
    }
}

/// The middle value, or the mean of the two in the middle; NaN for none.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.len().checked_sub(1).map_or(f64::NAN, |last| values[last / 2].midpoint(values[last.div_ceil(2)]))
}

#[test]
fn the_median_of_an_even_count_is_the_mean_of_the_middle_two() {
    assert_eq!([median([9.0, 1.0, 2.0]), median([9.0, 1.0, 4.0, 2.0])], [2.0, 3.0]);
    assert!(median([]).is_nan() && median([1.0, f64::INFINITY]).is_infinite());
}
