//! Each law's maps against differences, and against Moreau's identity.

use ccp_core::Friction;
use ccp_tests::{SETS, random_vector};

use super::{Groups, Law, smooth_map};
use crate::support::small::{self, Mat3, Vec3};
use crate::support::square;

/// Each law with a point, whose padding is 0.
fn samples() -> impl Iterator<Item = (Law, Vec<Vec3>)> {
    let shapes: [&[usize]; 6] = [&[1, 1], &[3], &[5], &[2, 2], &[2, 1, 2], &[4, 4]];
    (0..200).flat_map(move |seed| {
        let mu: Vec<f64> = random_vector(seed, 3).iter().map(|value| (value + 0.8).max(0.0)).collect();
        let grouped = shapes.map(|sizes| {
            (
                Law::of_groups(Groups::new(sizes.iter().copied().zip(mu.clone()))),
                1 + sizes.iter().sum::<usize>(),
            )
        });
        let ellipsoids = [(&[&[0.02, mu[0]][..]][..], 3), (&[&[mu[1], 0.0, 3.0], &[0.05, mu[2]]], 6)]
            .map(|(groups, rows)| (Law::of_groups(Groups::ellipsoids(ccp_core::Law::contact(groups))), rows));
        let single = [(Law::Free, 3), (Law::Interval { lower: -0.3, upper: 0.2 }, 1)];
        SETS.map(|set| (Law::of_set(set, mu[0]), 3))
            .into_iter()
            .chain(single)
            .chain(grouped)
            .chain(ellipsoids)
            .map(move |(law, rows)| {
                let mut values = random_vector(seed + 1000, rows);
                values.resize(3 * law.blocks(), 0.0);
                (law, values.as_chunks().0.iter().map(|&block| Vec3(block)).collect())
            })
    })
}

fn mapped(law: &Law, coulomb: bool, z: &[Vec3]) -> (Vec<Vec3>, Vec<Mat3>) {
    let (mut x, mut alone, mut derivative) = (z.to_vec(), z.to_vec(), vec![Mat3::ZERO; z.len().pow(2)]);
    law.map_rows_with_derivative(coulomb, &mut x, &mut derivative);
    law.map_rows(coulomb, &mut alone);
    assert_eq!(x, alone);
    (x, derivative)
}

fn assert_derivative(map: impl Fn(&[Vec3]) -> (Vec<Vec3>, Vec<Mat3>), z: &[Vec3]) {
    let (step, mut derivative) = (1e-7, map(z).1);
    for column in small::rows(z).enumerate().filter(|(_, value)| *value != 0.0).map(|(column, _)| column) {
        let [ahead, behind] = [step, -step].map(|change| {
            let mut moved = z.to_vec();
            moved[column / 3][column % 3] += change;
            map(&moved).0
        });
        for (row, (ahead, behind)) in small::rows(&ahead).zip(small::rows(&behind)).enumerate() {
            let entry = *square::entry(&mut derivative, z.len(), row, column);
            assert!(((ahead - behind) / (2.0 * step) - entry).abs() < 1e-5, "({row}, {column}) at {z:?}");
        }
    }
}

#[test]
fn each_law_has_the_derivative_that_differences_give() {
    for (law, z) in samples() {
        assert_derivative(|z| mapped(&law, false, z), &z);
        assert_derivative(|z| mapped(&law, true, z), &z);
        if law == Law::Free || law.set().is_some_and(|(set, _)| set == Friction::Cone) {
            let smooth = |z: &[Vec3]| {
                Some(smooth_map(&law, 0.1, z[0])).map(|(x, slope)| (vec![x], vec![slope])).unwrap()
            };
            assert_derivative(smooth, &z);
            assert!((smooth_map(&law, 1e-9, z[0]).0 - law.map(true, z[0])).norm_squared() < 1e-14);
        }
    }
}

/// z = P(z) − y, where y is orthogonal to P(z) and lies in the dual cone.
#[test]
fn the_cones_satisfy_moreaus_identity() {
    for (law, z) in
        samples().filter(|(law, _)| matches!(law, Law::Cone { .. } | Law::Faceted { .. } | Law::Grouped(_)))
    {
        let x = mapped(&law, false, &z).0;
        let y: Vec<Vec3> = x.iter().zip(&z).map(|(&x, &z)| x - z).collect();
        assert!(
            small::inner(&x, &y).abs() < 1e-13 && y[0][0] >= law.slip_term_of_rows(&y) - 1e-13,
            "{law:?}"
        );
        let again = mapped(&law, true, &x).0;
        assert!(again.iter().zip(&x).all(|(&a, &b)| (a - b).norm_squared() < 1e-28), "{law:?}");
    }
}
