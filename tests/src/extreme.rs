//! Planted problems whose friction coefficients are 0, or anything from 1e-12 to 1e12.

use ccp_core::{Cones, Law, Model, Problem};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sprs::TriMat;

use crate::laws::{Planted, SHAPES, interval};

fn coefficient(rng: &mut ChaCha8Rng) -> f64 {
    match rng.random_range(0..10) {
        0 => 0.0,
        1..4 => rng.random_range(0.1..1.0),
        _ => 10f64.powf(rng.random_range(-12.0..=12.0)),
    }
}

/// No impulse or velocity is much over 1, so an error of that size cannot hide behind a huge one.
fn contact(rng: &mut ChaCha8Rng, model: Model) -> Planted {
    let cohesion = if rng.random_bool(0.2) { rng.random_range(0.1..1.0) } else { 0.0 };
    let height = if rng.random_bool(0.8) { rng.random_range(0.5..2.0) } else { 0.0 };
    let (mut x, mut u) = (vec![height - cohesion], vec![if height > 0.0 { 0.0 } else { 1.0 }]);
    let mut groups = Vec::new();
    for &size in SHAPES[rng.random_range(0..SHAPES.len())] {
        let (common, is_round) = (coefficient(rng), rng.random_bool(0.4));
        let mu: Vec<f64> = (0..size).map(|_| if is_round { common } else { coefficient(rng) }).collect();
        // While it slides, γ = height·μa and u = −slip·a/μ for a unit vector a.
        let share = |mu: f64| if mu > 1.0 { mu.recip() } else { f64::from(mu > 0.0) };
        let heading: Vec<f64> = mu.iter().map(|&mu| share(mu) * rng.random_range(-1.0..1.0)).collect();
        let length = heading.iter().map(|entry| entry * entry).sum::<f64>().sqrt();
        let slides = length > 0.2 && rng.random_bool(0.6);
        let least = mu.iter().copied().filter(|&mu| mu > 0.0).fold(1.0, f64::min);
        let (slip, used) =
            if slides { (least * rng.random_range(0.1..1.0), length.recip()) } else { (0.0, 0.4) };
        for (&mu, heading) in mu.iter().zip(heading) {
            let loose = if height == 0.0 && model == Model::Coulomb { heading / share(mu) } else { 0.0 };
            x.push(height * mu * used * heading);
            u.push(if mu > 0.0 { loose - slip * used * heading / mu } else { 1.0 });
        }
        u[0] += if model == Model::Relaxed { slip } else { 0.0 };
        groups.push(mu);
    }
    (Law::contact(&groups.iter().map(Vec::as_slice).collect::<Vec<_>>()).with_cohesion(cohesion), x, u)
}

/// A global problem with a well-conditioned N, and its only solution.
///
/// Under Coulomb's model no friction row acts on a normal, which is what makes the solution unique.
pub fn planted_extremes(seed: u64, model: Model) -> (Problem, Vec<f64>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let parts: Vec<Planted> =
        (0..rng.random_range(1..5))
            .map(|index| {
                if index < 2 || rng.random_bool(0.6) { contact(&mut rng, model) } else { interval(&mut rng) }
            })
            .collect();
    let cones = Cones::from_laws(parts.iter().map(|part| part.0.clone())).unwrap();
    let is_first: Vec<bool> =
        cones.constraints().flat_map(|(_, own)| (0..own.len()).map(|row| row == 0)).collect();
    let (rows, mut d) = (cones.rows(), TriMat::new((cones.rows(), cones.rows())));
    for (dof, row) in (0..rows).flat_map(|dof| (0..rows).map(move |row| (dof, row))) {
        if model == Model::Relaxed || is_first[dof] == is_first[row] {
            let coupling = rng.random_range(-0.5..0.5) / (rows as f64).sqrt();
            d.add_triplet(dof, row, f64::from(dof == row) + coupling);
        }
    }
    let k = crate::random_vector(seed, rows);
    let unshifted = Problem::global(sprs::CsMat::eye(rows), d.to_csc(), k, vec![0.0; rows], cones);
    crate::laws::shifted_to(unshifted.unwrap().with_model(model), &parts)
}
