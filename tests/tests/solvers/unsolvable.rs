//! Problems that have no solution.

use ccp_core::{Cones, Constraint, Friction, Model, Problem, Residual};
use ccp_solvers::{Options, Status};
use ccp_tests::random_global;
use proptest::prelude::*;

use crate::{converged, dense, read, seeded, solve, solvers_for};

#[test]
fn huge_impulses_do_not_pass_through_rounding() {
    let problem = read("tests/cases/unsolvable/crushed.json");
    for size in [1e16, 1e100, 1e300, f64::INFINITY, f64::NAN] {
        for (&model, &kind) in
            Model::ALL.iter().flat_map(|model| Residual::ALL.iter().map(move |kind| (model, kind)))
        {
            assert!(
                !problem.evaluate(&[size, 0.0, 0.0, size, 0.0, 0.0], model, kind).meets(0.1),
                "{size} {kind}"
            );
        }
    }
}

#[test]
fn no_solver_converges_and_each_ends_by_itself() {
    for name in ["contradictory-joints", "crushed", "immovable"] {
        let problem = read(&format!("tests/cases/unsolvable/{name}.json"));
        for (&model, set) in
            Model::ALL.iter().flat_map(|model| [(model, Friction::Cone), (model, Friction::None)])
        {
            for solver in solvers_for(&problem, set) {
                let solution = solve(&solver, &problem, &Options::default().model(model).friction(set));
                let must_prove = solver == "auto" || solver == "clarabel";
                let endings = [Status::Infeasible, Status::Stalled, Status::Diverged];
                assert!(
                    endings[..if must_prove { 1 } else { 3 }].contains(&solution.status()),
                    "{name} {solver}"
                );
                assert_eq!(solution.certificate().is_some(), solution.status() == Status::Infeasible);
                assert!(
                    solution.impulses().iter().all(|impulse| impulse.is_finite())
                        && solution.residual() > 0.1
                );
            }
        }
    }
}

/// The problem with two more unilateral rows, which ask one velocity to be above 1 and below 1 − overlap.
fn with_a_vice(problem: &Problem, overlap: f64) -> Problem {
    let (cones, d) = (problem.cones(), problem.d().unwrap().to_dense());
    let mut columns: Vec<Vec<f64>> = d.columns().into_iter().map(|column| column.to_vec()).collect();
    let (mut b, jaw) = (problem.b().unwrap().to_vec(), ccp_tests::random_vector(7, d.nrows()));
    let at = cones.contact_rows();
    columns.splice(at..at, [jaw.iter().map(|entry| -entry).collect(), jaw]);
    b.splice(at..at, [1.0 - overlap, -1.0]);
    let d = dense(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>()).transpose_into();
    let cones = cones.clone().with_unilaterals(cones.unilaterals() + 2);
    Problem::global(problem.m().unwrap().clone(), d, problem.k().unwrap().to_vec(), b, cones).unwrap()
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn a_conflict_inside_a_larger_problem_is_proved(seed: u64, overlap in prop_oneof![Just(1.0), Just(1e-3)]) {
        let problem = with_a_vice(&random_global(seed), overlap);
        for solver in ["auto", "clarabel", "clarabel:form=dual"] {
            let solution = solve(solver, &problem, &Options::default());
            prop_assert_eq!(solution.status(), Status::Infeasible, "{}", solver);
            let certificate = solution.certificate().unwrap();
            prop_assert!(certificate.residual_floor() <= solution.residual());
            prop_assert!(certificate.conflict().len() >= 2);
        }
    }

    #[test]
    fn nothing_proves_a_solvable_problem_infeasible(seed: u64) {
        let problem = random_global(seed);
        let solution = converged("auto", &problem, &Options::default());
        for direction in [solution.impulses(), &ccp_tests::random_vector(seed, problem.rows()), &vec![0.0; problem.rows()]] {
            prop_assert!(problem.certify_infeasible(direction, Model::Relaxed).is_none());
        }
    }
}

#[test]
fn the_conflict_names_only_those_involved() {
    let n = dense(&[
        &[1.0, 0.0, 0.0, -1.0],
        &[0.0, 1.0, 0.0, 0.0],
        &[0.0, 0.0, 1.0, 0.0],
        &[-1.0, 0.0, 0.0, 1.0],
    ]);
    let cones = Cones::new(2, vec![0.5]).unwrap().with_unilaterals(1).with_bilaterals(1);
    let problem = Problem::local(n, vec![-1.0, 0.0, -1.0, -1.0], cones).unwrap();
    let solution = solve("auto", &problem, &Options::default());
    let conflict = solution.certificate().unwrap().conflict();
    assert!(
        conflict.len() == 2
            && conflict.contains(&Constraint::Contact(0))
            && conflict.contains(&Constraint::Bilateral(0))
    );
}
