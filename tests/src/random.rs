//! Small seeded problems of every shape.

use ccp_core::{Cones, Problem};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sprs::{CsMat, TriMat};

/// Entries between −1 and 1.
pub fn random_vector(seed: u64, length: usize) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed ^ 0x5eed);
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// A [`random_global`] problem, or one in four times its local form.
pub fn random_problem(seed: u64) -> Problem {
    let global = random_global(seed);
    if seed % 4 == 3 { crate::localized(&global) } else { global }
}

/// A solvable problem in 2D or 3D. It often has more rows than degrees of freedom, and sometimes
/// repeated joint rows, frictionless contacts, compliance, a coupled M, or rows that are not rigid.
pub fn random_global(seed: u64) -> Problem {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (dim, bodies, contacts) =
        (if rng.random_bool(0.3) { 2 } else { 3 }, rng.random_range(1..=5), rng.random_range(1..=12));
    let width = 3 * (dim - 1);
    // An odd degree of freedom, like a motor's, shifts the bodies.
    let first = usize::from(rng.random_bool(0.2));
    let dofs = first + width * bodies;
    let mu: Vec<f64> =
        (0..contacts).map(|_| if rng.random_bool(0.1) { 0.0 } else { rng.random_range(0.05..0.7) }).collect();
    let mut extra = || if rng.random_bool(0.4) { rng.random_range(1..=2) } else { 0 };
    let cones = Cones::new(dim, mu).unwrap().with_unilaterals(extra()).with_bilaterals(extra());

    let mut d = vec![vec![0.0; dofs]; cones.rows()];
    for (_, rows) in cones.constraints() {
        let (a, b, rigid) = (rng.random_range(0..bodies), rng.random_range(0..bodies), rng.random_bool(0.9));
        for column in &mut d[rows] {
            for axis in 0..width {
                let value = rng.random_range(-1.0..1.0);
                column[first + width * b + axis] =
                    if rigid && axis < dim { -value } else { rng.random_range(-1.0..1.0) };
                column[first + width * a + axis] = value;
            }
            if !rigid {
                column[0] += 0.5;
            }
        }
    }
    if cones.bilaterals() == 2 && rng.random_bool(0.5) {
        d[cones.rows() - 1] = d[cones.rows() - 2].clone();
    }

    // At these velocities every contact is open and every joint holds, so a solution exists.
    let free = random_vector(seed, dofs);
    let mut b: Vec<f64> =
        d.iter().map(|column| -column.iter().zip(&free).map(|(d, v)| d * v).sum::<f64>()).collect();
    for (_, rows) in cones.constraints().take(contacts + cones.unilaterals()) {
        b[rows.start] += rng.random_range(0.05..0.5);
    }
    let mut k: Vec<f64> = (0..dofs).map(|_| rng.random_range(-3.0..3.0)).collect();
    k.iter_mut().zip(&d[0]).for_each(|(k, d)| *k -= 3.0 * d);
    let (mass, compliance) = (mass(&mut rng, first, width, bodies), compliance(&mut rng, cones.rows()));
    let mut entries = TriMat::new((dofs, cones.rows()));
    for (row, column) in d.iter().enumerate() {
        column
            .iter()
            .enumerate()
            .filter(|(_, value)| **value != 0.0)
            .for_each(|(dof, &value)| entries.add_triplet(dof, row, value));
    }
    Problem::global(mass, entries.to_csc(), k, b, cones).unwrap().with_compliance(compliance).unwrap()
}

fn couple(matrix: &mut TriMat<f64>, a: usize, b: usize, value: f64) {
    [(a, a, value), (b, b, value), (a, b, -value), (b, a, -value)]
        .into_iter()
        .for_each(|(i, j, x)| matrix.add_triplet(i, j, x));
}

/// Diagonal, with full inertia blocks, or coupled all the way through.
fn mass(rng: &mut ChaCha8Rng, first: usize, width: usize, bodies: usize) -> CsMat<f64> {
    let dofs = first + width * bodies;
    let (mut matrix, kind) = (TriMat::new((dofs, dofs)), rng.random_range(0..4));
    (0..first).for_each(|dof| matrix.add_triplet(dof, dof, 1.0));
    for start in (first..dofs).step_by(width) {
        let (mass, linear) = (rng.random_range(0.5..4.0), width / 3 + 1);
        for axis in 0..width {
            matrix.add_triplet(
                start + axis,
                start + axis,
                if axis < linear { mass } else { rng.random_range(0.5..2.0) },
            );
            if kind == 2 && axis > linear {
                couple(&mut matrix, start + axis - 1, start + axis, rng.random_range(0.1..1.0));
            }
        }
    }
    if kind == 3 {
        (0..dofs).for_each(|dof| couple(&mut matrix, dof, (dof + 1) % dofs, rng.random_range(0.1..1.0)));
    }
    matrix.to_csc()
}

/// None, diagonal, or with one coupling.
fn compliance(rng: &mut ChaCha8Rng, rows: usize) -> CsMat<f64> {
    let (mut matrix, kind) = (TriMat::new((rows, rows)), rng.random_range(0..10));
    if kind < 2 {
        (0..rows).step_by(2).for_each(|row| matrix.add_triplet(row, row, rng.random_range(0.01..0.5)));
    } else if kind == 2 {
        couple(&mut matrix, 0, rows - 1, 0.2);
    }
    matrix.to_csr()
}
