//! The geometry of the friction sets.

use ccp_core::Friction;
use proptest::prelude::*;

use crate::{SETS, seeded};

fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn minus(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [0, 1, 2].map(|at| a[at] - b[at])
}

fn length(a: [f64; 3]) -> f64 {
    dot(a, a).sqrt()
}

fn point() -> impl Strategy<Value = [f64; 3]> {
    proptest::array::uniform3(prop_oneof![4 => -3.0..3.0, 1 => Just(0.0), 1 => Just(1.0)])
}

fn limit() -> impl Strategy<Value = f64> {
    prop_oneof![6 => 0.01..3.0, 1 => Just(0.0), 1 => Just(1e-300)]
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_projection_is_idempotent_non_expansive_and_nearest(a in point(), b in point(), limit in limit()) {
        for set in SETS {
            let (near_a, near_b) = (set.project(limit, a), set.project(limit, b));
            prop_assert!(length(minus(set.project(limit, near_a), near_a)) < 1e-14, "{set}");
            prop_assert!(length(minus(near_a, near_b)) <= length(minus(a, b)) + 1e-14, "{set}");
            prop_assert!(dot(minus(a, near_a), minus(near_b, near_a)) < 1e-13, "{set}");
        }
    }

    /// z = P(z) − y, where y is orthogonal to P(z) and lies in the dual cone: y_n ≥ μ·slip(y_t).
    #[test]
    fn the_coupled_sets_satisfy_moreaus_identity(z in point(), mu in limit()) {
        for set in SETS.into_iter().filter(|set| !set.has_fixed_bounds()) {
            let rest = minus(set.project(mu, z), z);
            prop_assert!(dot(rest, set.project(mu, z)).abs() < 1e-13, "{set}");
            prop_assert!(rest[0] >= mu * set.slip([rest[1], rest[2]]) - 1e-13, "{set}");
        }
        if mu > 1e-3 {
            let dual = Friction::Cone.project(mu.recip(), z.map(|entry| -entry));
            prop_assert!(length(minus(minus(Friction::Cone.project(mu, z), dual), z)) < 1e-13);
        }
    }
}
