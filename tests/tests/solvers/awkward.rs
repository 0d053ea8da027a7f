//! Valid problems that no sensible simulation makes. Every solver must end, and honestly.

use std::time::Duration;

use ccp_core::{Cones, Friction, Model, Problem, Residual};
use ccp_solvers::{Options, Registry, SolveError};
use ccp_tests::{Transform, pile, random_problem};
use sprs::CsMat;

use crate::{converged, dense, one_contact};

fn problems() -> Vec<Problem> {
    let flat = |contacts: usize| Cones::new(2, vec![0.5; contacts]).unwrap();
    let local = |n: &[&[f64]], r: &[f64]| Problem::local(dense(n), r.to_vec(), flat(r.len() / 2)).unwrap();
    let rough = |friction| Transform { friction, ..Transform::default() }.problem(&random_problem(2));
    let titled = [
        ("indefinite", local(&[&[1.0, -5.0], &[-5.0, 1.0]], &[-1.0, -1.0])),
        ("skew", local(&[&[1.0, 3.0], &[-3.0, 1.0]], &[-1.0, 2.0])),
        ("no diagonal", local(&[&[0.0, 1.0], &[1.0, 0.0]], &[-1.0, 2.0])),
        ("no tangential mobility", local(&[&[1.0, 0.0], &[0.0, 0.0]], &[-1.0, 2.0])),
        (
            "one-sided coupling",
            local(
                &[&[1.0, 0.0, 0.5, 0.0], &[0.0, 1.0, 0.0, 0.0], &[0.0, 0.0, 1.0, 0.0], &[0.0, 0.0, 0.0, 1.0]],
                &[-1.0; 4],
            ),
        ),
        ("far-apart masses", local(&[&[1e-150, 0.0], &[0.0, 1e150]], &[-1.0, 1.0])),
        ("near overflow", one_contact(1e-300, [-1e300, 1e300, 0.0])),
        ("near underflow", one_contact(1e300, [-1e-310, 1e-310, 0.0])),
        (
            "no bodies",
            Problem::global(CsMat::zero((0, 0)), CsMat::zero((0, 2)), vec![], vec![-1.0, 1.0], flat(1))
                .unwrap(),
        ),
        (
            "untouched bodies",
            Problem::global(CsMat::eye(6), CsMat::zero((6, 2)), vec![1.0; 6], vec![0.1, 1.0], flat(1))
                .unwrap(),
        ),
        ("huge friction", rough(1e9)),
        ("absurd friction", rough(1e99)),
    ];
    titled.into_iter().map(|(title, problem)| problem.with_title(title)).collect()
}

#[test]
fn every_solver_ends_with_finite_impulses_and_a_true_status() {
    let registry = Registry::default();
    for (problem, entry) in
        problems().iter().flat_map(|problem| registry.entries().iter().map(move |entry| (problem, entry)))
    {
        for (model, set, start) in [
            (Model::Relaxed, Friction::Cone, 0.0),
            (Model::Coulomb, Friction::Pyramid, 0.0),
            (Model::Coulomb, Friction::Cone, -1e200),
            (Model::Relaxed, Friction::Box, 1e200),
        ] {
            let options =
                Options::default().model(model).friction(set).warm_start(vec![start; problem.rows()]);
            let options = options.max_iterations(500).time_limit(Duration::from_secs(20));
            let case = format!("{} on {}, {model}, {set}", entry.name(), problem.title());
            match registry.parse(entry.name()).unwrap().solve(problem, &options) {
                Ok(solution) => {
                    let residual = solution.problem().residual(solution.impulses(), model, Residual::Scaled);
                    assert!(solution.impulses().iter().all(|impulse| impulse.is_finite()), "{case}");
                    assert_eq!(solution.is_converged(), residual <= 1e-8, "{case}");
                    assert_ne!(solution.status(), ccp_solvers::Status::TimeLimit, "{case}");
                }
                Err(error) => assert!(matches!(error, SolveError::Unsupported(_)), "{case}: {error}"),
            }
        }
    }
}

/// One heavy tray under every sphere: no colouring can part its contacts.
#[test]
fn a_body_that_touches_all_others_is_solved() {
    let spheres = 3000;
    let mut d = sprs::TriMat::new((6 * spheres + 6, 3 * spheres));
    for (row, sphere, axis) in (0..3 * spheres).map(|row| (row, row / 3, row % 3)) {
        d.add_triplet(6 * sphere + axis, row, 1.0);
        d.add_triplet(6 * spheres + axis, row, -1.0);
    }
    let m = CsMat::<f64>::eye(6 * spheres + 6);
    let (mut k, cones) = (ccp_tests::random_vector(1, m.rows()), Cones::new(3, vec![0.3; spheres]).unwrap());
    k[6 * spheres] = 100.0;
    let problem = Problem::global(m, d.to_csc(), k, vec![0.0; 3 * spheres], cones).unwrap();
    for &model in Model::ALL {
        converged("auto", &problem, &Options::default().model(model));
    }
}

#[test]
fn a_warm_start_far_from_the_answer_does_no_harm() {
    let problem = pile(3, 1);
    for size in [1e6, -1e6, 1e30, 1e200] {
        let start: Vec<f64> =
            ccp_tests::random_vector(1, problem.rows()).iter().map(|entry| size * entry).collect();
        converged("auto", &problem, &Options::default().warm_start(start));
    }
}
