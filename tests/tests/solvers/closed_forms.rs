//! Answers that are known without a solver.

use ccp_core::{Cones, Friction, Model, Problem, Residual};
use ccp_solvers::{Options, pose};
use ccp_tests::{assert_close, difference, in_repository};

use crate::{converged, dense, one_contact, read, solve, solvers_for};

#[test]
fn every_solver_gives_the_expected_impulses_of_the_edge_cases() {
    let listing = std::fs::read_to_string(in_repository("tests/cases/small/expected.txt")).unwrap();
    for line in listing.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let problem = read(&format!("tests/cases/small/{}", words[0]));
        let expected: Vec<f64> = words[2..].iter().map(|word| word.parse().unwrap()).collect();
        for solver in solvers_for(&problem, Friction::Cone) {
            let solution = converged(&solver, &problem, &Options::default().model(words[1].parse().unwrap()));
            assert!(
                difference(solution.impulses(), &expected) < 1e-5,
                "{solver}: {line}: {:?}",
                solution.impulses()
            );
        }
    }
}

#[test]
fn each_friction_set_has_its_own_answer_at_any_mass() {
    let root = 5f64.sqrt();
    let answers = [
        (Friction::None, Model::Relaxed, [1.0, 0.0, 0.0]),
        (Friction::Box, Model::Relaxed, [1.0, -0.5, -0.5]),
        (Friction::Box, Model::Coulomb, [1.0, -0.5, -0.5]),
        (Friction::Pyramid, Model::Coulomb, [1.0, -0.5, -0.5]),
        (Friction::Pyramid, Model::Relaxed, [5.0 / 3.0, -5.0 / 6.0, -5.0 / 6.0]),
        (Friction::Cylinder, Model::Relaxed, [1.0, -1.0 / root, -0.5 / root]),
        (Friction::Polygon(4), Model::Coulomb, [1.0, -0.5, 0.0]),
        (Friction::Prism(4), Model::Relaxed, [1.0, -0.5, 0.0]),
    ];
    for (friction, model, answer) in answers {
        for (mobility, wrong) in [(1.0, 4.0), (4.0, 1.0)] {
            let (problem, options) =
                (one_contact(mobility, [-1.0, 2.0, 1.0]), Options::default().friction(friction).model(model));
            let expected = answer.map(|impulse| impulse / mobility);
            for solver in solvers_for(&problem, friction) {
                assert_close(converged(&solver, &problem, &options).impulses(), &expected, 1e-6);
            }
            let posed = pose(&problem, &options).unwrap();
            for &kind in Residual::ALL {
                assert!(posed.residual(&expected, model, kind) < 1e-8, "{friction} {kind}");
                assert!(
                    posed.residual(&answer.map(|impulse| impulse / wrong), model, kind) > 0.1,
                    "{friction} {kind}"
                );
            }
        }
    }
}

#[test]
fn the_users_normal_estimate_sets_the_bounds() {
    let options = Options::default().friction(Friction::Box).normal_estimate([3.0]);
    let solution = converged("auto", &one_contact(1.0, [-1.0, 2.0, 1.0]), &options);
    assert_close(solution.impulses(), &[1.0, -1.5, -1.0], 1e-7);
    assert_eq!(solution.normal_estimate(), Some(&[3.0][..]));
}

#[test]
fn the_four_residuals_follow_their_formulas() {
    // At γ = 0, P(−r) = (1.6, −0.8, 0); with the Coulomb term it is (0.8, −0.4, 0).
    let (problem, load) = (one_contact(4.0, [-1.0, 2.0, 0.0]), 3.2f64.sqrt());
    let expected = [1.0, load / 5f64.sqrt(), load, 1.6];
    for (&kind, expected) in Residual::ALL.iter().zip(expected) {
        assert_close(&[problem.residual(&[0.0; 3], Model::Relaxed, kind)], &[expected], 1e-14);
        assert_close(&[problem.residual(&[0.0; 3], Model::Coulomb, kind)], &[0.5 * expected], 1e-14);
    }
    // Here u = (3, 0, 0), and the weights 4, 1 and 1e6 tell the kinds apart.
    let problem = one_contact(4.0, [-1.0, 0.0, 0.0]);
    for (&kind, expected) in Residual::ALL.iter().zip([3.0, 1.0, 3.0, 1.0]) {
        assert_close(&[problem.residual(&[1.0, 0.0, 0.0], Model::Relaxed, kind)], &[expected], 1e-9);
    }
}

#[test]
fn one_sweep_and_one_jacobi_step_are_the_published_ones() {
    let n = dense(&[&[2.0, 1.0], &[1.0, 4.0]]);
    let problem =
        Problem::local(n, vec![-2.0, -4.0], Cones::new(3, Vec::new()).unwrap().with_unilaterals(2)).unwrap();
    let once = Options::default().max_iterations(1);
    assert_close(solve("pgs:order=file", &problem, &once).impulses(), &[1.0, 0.75], 1e-14);
    assert_close(
        solve("pgs:omega=1.2:lambda=0.5:order=file", &problem, &once).impulses(),
        &[0.6, 0.51],
        1e-14,
    );
    assert_close(solve("jacobi:omega=0.8:lambda=0.5", &problem, &once).impulses(), &[0.4, 0.4], 1e-14);
}
