//! Small seeded problems that mix every law, built around a known solution.

use ccp_core::{Cones, Law, Model, Problem};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sprs::{CsMat, TriMat};

/// The sizes of a contact's groups.
pub(crate) const SHAPES: [&[usize]; 8] = [&[], &[1], &[2], &[1, 1], &[3], &[5], &[2, 2], &[2, 1, 2]];

/// A law, with impulses and velocities that obey it.
pub(crate) type Planted = (Law, Vec<f64>, Vec<f64>);

pub(crate) fn contact(rng: &mut ChaCha8Rng, model: Model) -> Planted {
    let cohesion = if rng.random_bool(0.3) { rng.random_range(0.1..1.0) } else { 0.0 };
    let height = if rng.random_bool(0.8) { rng.random_range(0.5..2.0) } else { 0.0 };
    let (mut x, mut u) =
        (vec![height - cohesion], vec![if height > 0.0 { 0.0 } else { rng.random_range(0.5..2.0) }]);
    let mut groups = Vec::new();
    for &size in SHAPES[rng.random_range(0..SHAPES.len())] {
        let (round, is_round) = (rng.random_range(0.1..0.5), rng.random_bool(0.5));
        let mut coefficient =
            |_| if is_round { round } else { (rng.random_range(0.05..0.5f64) - 0.08).max(0.0) };
        let mu: Vec<f64> =
            (0..size).map(&mut coefficient).map(|mu| if mu > 0.0 { mu + 0.05 } else { 0.0 }).collect();
        let heading: Vec<f64> =
            mu.iter().map(|&mu| f64::from(mu > 0.0) * rng.random_range(-1.0..1.0)).collect();
        let length = heading.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
        let slip = if length > 0.0 && rng.random_bool(0.5) { rng.random_range(0.1..1.0) } else { 0.0 };
        let used = if slip > 0.0 { 1.0 } else { rng.random_range(0.0..0.9) };
        for (&mu, heading) in mu.iter().zip(heading) {
            x.push(if mu > 0.0 { height * used * mu * heading / length } else { 0.0 });
            u.push(if mu > 0.0 { -slip * heading / (length * mu) } else { 1.0 });
        }
        u[0] += if model == Model::Relaxed { slip } else { 0.0 };
        groups.push(mu);
    }
    (Law::contact(&groups.iter().map(Vec::as_slice).collect::<Vec<_>>()).with_cohesion(cohesion), x, u)
}

pub(crate) fn interval(rng: &mut ChaCha8Rng) -> Planted {
    let (low, width, infinite) = (rng.random_range(-1.0..1.0), rng.random_range(0.1..1.0), f64::INFINITY);
    let ends = [
        (low, low + width),
        (low, low),
        (-1e30, low),
        (-infinite, low),
        (0.0, infinite),
        (-infinite, infinite),
    ];
    let ((lower, upper), speed) = (ends[rng.random_range(0..ends.len())], rng.random_range(0.1..1.0));
    let states = [((low + 0.5 * width).clamp(lower, upper), 0.0), (lower, speed), (upper, -speed)];
    let (x, u) = Some(states[rng.random_range(0..3)]).filter(|(x, _)| x.abs() < 10.0).unwrap_or(states[0]);
    (Law::interval(lower, upper), vec![x], vec![u])
}

/// A global problem on rigid bodies, and a solution. Its velocities are the relaxed problem's only ones.
pub fn planted_laws(seed: u64, model: Model) -> (Problem, Vec<f64>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let (bodies, count) = (rng.random_range(4..12), rng.random_range(1..14));
    let parts: Vec<Planted> = (0..count)
        .map(|_| if rng.random_bool(0.7) { contact(&mut rng, model) } else { interval(&mut rng) })
        .collect();
    let cones = Cones::from_laws(parts.iter().map(|part| part.0.clone())).unwrap();
    let mut d = TriMat::new((6 * bodies, cones.rows()));
    for (_, rows) in cones.constraints() {
        let (first, is_rigid) = (rng.random_range(0..bodies), rng.random_bool(0.8));
        let second = (first + rng.random_range(1..bodies)) % bodies;
        for (row, axis) in rows.flat_map(|row| (0..6).map(move |axis| (row, axis))) {
            let value = rng.random_range(-1.0..1.0);
            d.add_triplet(6 * first + axis, row, value);
            d.add_triplet(
                6 * second + axis,
                row,
                if is_rigid && axis < 3 { -value } else { rng.random_range(-1.0..1.0) },
            );
        }
    }
    let masses: Vec<f64> = (0..bodies).flat_map(|_| [rng.random_range(0.5..4.0); 6]).collect();
    let m =
        CsMat::new((6 * bodies, 6 * bodies), (0..=6 * bodies).collect(), (0..6 * bodies).collect(), masses);
    let compliance: Vec<f64> =
        (0..cones.rows()).map(|_| if seed % 5 == 1 { rng.random_range(0.0..0.3) } else { 0.0 }).collect();
    let unshifted = Problem::global(
        m,
        d.to_csc(),
        crate::random_vector(seed, 6 * bodies),
        vec![0.0; cones.rows()],
        cones,
    );
    shifted_to(unshifted.unwrap().with_diagonal_compliance(compliance).unwrap().with_model(model), &parts)
}

/// The problem with the b that makes the planted impulses a solution, and those impulses. Its b must be 0.
pub(crate) fn shifted_to(unshifted: Problem, parts: &[Planted]) -> (Problem, Vec<f64>) {
    let x: Vec<f64> = parts.iter().flat_map(|part| part.1.clone()).collect();
    let wanted = parts.iter().flat_map(|part| &part.2);
    let b: Vec<f64> = wanted.zip(unshifted.constraint_velocities(&x)).map(|(wanted, u)| wanted - u).collect();
    (unshifted.replace().b(&b).build().unwrap(), x)
}

/// A relaxed [`planted_laws`] problem, or one in three times its local form.
pub fn random_laws(seed: u64) -> Problem {
    let global = planted_laws(seed, Model::Relaxed).0;
    if seed % 3 == 2 { crate::localized(&global) } else { global }
}
