//! Friction coefficients that are far apart, as when a user locks one direction or frees another.

use ccp_core::{Cones, Law, Model, Problem, Residual};
use ccp_solvers::Options;
use ccp_tests::{assert_close, localized, planted_extremes, random_vector};
use sprs::{CsMat, TriMat};

use crate::laws::{PRIMAL, any_law_solvers};
use crate::{converged, read, solve};

fn with_law(problem: &Problem, law: Law) -> Problem {
    problem.replace().cones(Cones::from_laws([law]).unwrap()).build().unwrap()
}

#[test]
fn a_ball_whose_rolling_is_locked_slides_on_the_floor() {
    let ball = read("tests/cases/verdicts/locked-rolling.json");
    for mu_r in [1e3, 1e6, 1e9, 1e12] {
        let ball = with_law(&ball, Law::contact(&[&[0.5; 2], &[mu_r; 2]]));
        for problem in [&ball, &localized(&ball).with_model(Model::Coulomb)] {
            let solution = converged("auto", problem, &Options::default());
            let velocities = ball.body_velocities(solution.impulses()).unwrap();
            assert_close(&velocities, &[0.0, 1.0 - 0.5 * 0.00981, 0.0, 0.0, 0.0], 1e-7);
        }
    }
}

#[test]
fn a_skate_converges_whichever_coefficient_comes_first() {
    let skate = read("tests/cases/verdicts/skate-small-first.json");
    for (power, &model) in (-12..=12).flat_map(|power| Model::ALL.iter().map(move |model| (power, model))) {
        let [first, second] = [[10f64.powi(power), 0.5], [0.5, 10f64.powi(power)]].map(|mu| {
            converged("auto", &with_law(&skate, Law::contact(&[&mu])), &Options::default().model(model))
        });
        let [normal, a, b] = second.impulses().try_into().unwrap();
        assert_close(first.impulses(), &[normal, b, a], 1e-7);
    }
}

#[test]
fn an_open_contact_has_no_friction_however_rough_it_is() {
    let problem = Problem::local(CsMat::eye(3), vec![1.0, -1.0, 0.0], Cones::new(3, vec![1e12]).unwrap());
    assert!(problem.unwrap().residual(&[1e-12, 1.0, 0.0], Model::Coulomb, Residual::Scaled) > 1e-3);
}

/// The same problem with each contact's friction rows in reverse, and where each row comes from.
fn reversed(problem: &Problem) -> (Problem, Vec<usize>) {
    let cones = problem.cones();
    let rows = cones.constraints().flat_map(|(_, rows)| [rows.start].into_iter().chain(rows.skip(1).rev()));
    let (rows, mut d): (Vec<usize>, _) = (rows.collect(), TriMat::new(problem.d().unwrap().shape()));
    problem.d().unwrap().iter().for_each(|(&value, (dof, row))| d.add_triplet(dof, rows[row], value));
    let laws = cones.laws().map(|law| {
        let groups: Vec<Vec<f64>> = law.groups().map(|mu| mu.iter().rev().copied().collect()).collect();
        let groups: Vec<&[f64]> = groups.iter().rev().map(Vec::as_slice).collect();
        if groups.is_empty() { law } else { Law::contact(&groups).with_cohesion(law.cohesion()) }
    });
    let b: Vec<f64> = rows.iter().map(|&row| problem.b().unwrap()[row]).collect();
    (problem.replace().d(d.to_csc()).b(&b).cones(Cones::from_laws(laws).unwrap()).build().unwrap(), rows)
}

fn planted(seeds: u64) -> impl Iterator<Item = (u64, Problem, Vec<f64>)> {
    (0..seeds)
        .flat_map(|seed| Model::ALL.iter().map(move |&model| (seed, planted_extremes(seed, model))))
        .map(|(seed, (problem, solution))| (seed, problem, solution))
}

#[test]
fn the_order_of_the_coefficients_changes_no_residual() {
    for (seed, problem, _) in planted(200) {
        let ((other, rows), x) = (reversed(&problem), random_vector(seed, problem.rows()));
        let moved: Vec<f64> = rows.iter().map(|&row| x[row]).collect();
        let residual = |problem: &Problem, x: &[f64]| problem.residual(x, problem.model(), Residual::Scaled);
        assert_close(&[residual(&other, &moved)], &[residual(&problem, &x)], 1e-9);
    }
}

/// N's condition is under 10 and the load under 10, so a residual of 1e-8 leaves about 1e-6.
const IMPLIED_ERROR: f64 = 2e-6;

#[test]
fn whoever_converges_has_the_planted_velocities() {
    for solver in any_law_solvers() {
        let mut solved = 0;
        for (seed, problem, impulses) in planted(100) {
            let local = (seed % 2 == 1 && !PRIMAL.contains(&solver.as_str())).then(|| localized(&problem));
            let options = Options::default().model(problem.model()).max_iterations(300);
            let solution = solve(&solver, local.as_ref().unwrap_or(&problem), &options);
            if solution.is_converged() {
                let [found, expected] =
                    [solution.impulses(), &impulses].map(|x| problem.body_velocities(x).unwrap());
                let error = found.iter().zip(expected).fold(0.0, |most: f64, (a, b)| most.max((a - b).abs()));
                assert!(error < IMPLIED_ERROR, "{solver}, seed {seed}, {}: {error:e}", problem.model());
                solved += 1;
            }
        }
        assert!(solved >= 50, "{solver} converged on only {solved}");
    }
}

#[test]
fn auto_converges_in_either_order() {
    // The natural map of a plain cone multiplies the rounding of its slip by μ.
    let is_all_rounding = |cones: &Cones| cones.is_plain() && cones.mu().iter().any(|&mu| mu > 1e7);
    for (_, problem, _) in planted(1000).filter(|(_, problem, _)| !is_all_rounding(problem.cones())) {
        let options = Options::default().model(problem.model());
        for problem in [reversed(&problem).0, localized(&problem), problem] {
            converged("auto", &problem, &options);
        }
    }
}
