//! What must not change an answer.

use ccp_core::{Model, Residual};
use ccp_solvers::Options;
use ccp_tests::{Transform, assert_close, in_repository, random_problem};
use proptest::prelude::*;

use crate::{converged, one_contact, seeded};

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_solution_stays_one_through_new_units_order_and_tangents(seed: u64, mass in -9..=9, speed in -9..=9) {
        let problem = random_problem(seed);
        let (mass, speed) = (10f64.powi(mass), 10f64.powi(speed));
        let change = Transform { shuffle: Some(seed), turn: Some(seed), mass, speed, friction: 1.0 };
        let changed = change.problem(&problem);
        for &model in Model::ALL {
            let options = Options::default().model(model);
            let solution = converged("auto", &problem, &options);
            let moved = change.impulses(&problem, solution.impulses());
            prop_assert!((changed.residual(&moved, model, Residual::Scaled) - solution.residual()).abs() < 1e-11);
            converged("auto", &changed, &options);
        }
    }
}

/// Squares of these underflow or overflow; a residual of 0 there would be a false claim.
#[test]
fn extreme_units_neither_fake_nor_prevent_convergence() {
    for (mobility, speed) in [(1.0, 1e-200), (1e-150, 1e-170), (1e200, 1e200), (1e-100, 1e100)] {
        let problem = one_contact(mobility, [-speed, 2.0 * speed, 0.0]);
        assert_close(&[problem.residual(&[0.0; 3], Model::Relaxed, Residual::Scaled)], &[1.0], 1e-14);
        for solver in ["auto", "apgd-classic", "newton", "clarabel"] {
            let solution = converged(solver, &problem, &Options::default());
            assert_close(solution.impulses(), &[1.6, -0.8, 0.0].map(|x| x * speed / mobility), 1e-6);
        }
    }
}

#[test]
fn auto_solves_the_real_problems_shuffled_rescaled_and_with_less_friction() {
    solve_changed("data");
}

#[test]
#[ignore = "needs ../shared"]
fn auto_solves_the_shared_problems_likewise() {
    ["../shared/problems/siconos", "../shared/problems/chrono"].into_iter().for_each(solve_changed);
}

fn solve_changed(folder: &str) {
    let plain = Transform::default();
    let changes = [
        Transform { shuffle: Some(1), ..plain },
        Transform { mass: 1e6, speed: 1e-6, ..plain },
        Transform { mass: 1e-6, speed: 1e6, ..plain },
        Transform { friction: 0.5, ..plain },
        Transform { friction: 0.0, ..plain },
    ];
    for path in ccp_io::find_problems(in_repository(folder)).unwrap() {
        let problem = ccp_io::read(&path).unwrap();
        for change in changes {
            let changed = change.problem(&problem).with_title(format!("{} {change:?}", path.display()));
            converged("auto", &changed, &Options::default().threads(1));
            converged("auto", &changed, &Options::default().threads(1).model(Model::Coulomb));
        }
    }
}
