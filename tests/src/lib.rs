//! Problems and checks that the tests and the benchmarks share.

mod elastic;
mod extreme;
mod laws;
mod pile;
mod random;
mod transform;

use std::path::{Path, PathBuf};

use ccp_core::Friction;

pub use elastic::{PlaneBlock, planted_coupled};
pub use extreme::planted_extremes;
pub use laws::{planted_laws, random_laws};
pub use pile::{pile, rolling_pile};
pub use random::{random_global, random_problem, random_vector};
pub use transform::{Transform, localized, with_skew_mass};

/// One friction set of each kind.
pub const SETS: [Friction; 7] = [
    Friction::Cone,
    Friction::Pyramid,
    Friction::Polygon(5),
    Friction::Cylinder,
    Friction::Box,
    Friction::Prism(6),
    Friction::None,
];

/// A path from the repository's root.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The largest difference, over the largest expected entry; infinite if a number is NaN.
pub fn difference(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let largest = |values: &mut dyn Iterator<Item = f64>| {
        values.map(|value| if value.is_nan() { f64::INFINITY } else { value.abs() }).fold(0.0, f64::max)
    };
    let error = largest(&mut found.iter().zip(expected).map(|(found, expected)| found - expected));
    if error == 0.0 || error.is_infinite() { error } else { error / largest(&mut expected.iter().copied()) }
}

/// Panics unless the [`difference`] is within the tolerance.
#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let (error, shown) = (difference(found, expected), found.len().min(30));
    assert!(
        error <= tolerance,
        "off by {error:e}: found {:?}, expected {:?}",
        &found[..shown],
        &expected[..shown]
    );
}
