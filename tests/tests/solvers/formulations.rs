//! The formulations, and the mappings between their solutions.

use ccp_core::{Model, Residual};
use ccp_solvers::Options;
use ccp_tests::{assert_close, localized, random_global, random_vector};
use proptest::prelude::*;

use crate::{converged, one_contact, read, seeded};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_dual_solution_maps_to_a_primal_one_with_no_gap(seed: u64) {
        let problem = random_global(seed);
        let solution = converged("auto", &problem, &Options::default().tolerance(1e-11));
        let (primal, impulses) = (problem.dual().primal().unwrap(), solution.impulses());
        let velocities = primal.velocities(impulses);
        prop_assert!(primal.violation(&velocities, impulses) < 1e-8);
        prop_assert!(problem.relaxed().complementarity(impulses).abs() < 1e-7);
        let gap = primal.objective(&velocities, impulses) - primal.objective_from_dual(primal.dual().objective(impulses));
        prop_assert!(gap.abs() < 1e-7);
    }

    #[test]
    fn the_global_and_the_assembled_problem_are_the_same(seed: u64) {
        let problem = random_global(seed);
        let (local, impulses, primal) = (localized(&problem), random_vector(seed, problem.rows()), problem.primal().unwrap());
        let (expected, velocities) = (local.dual().gradient(&impulses), primal.velocities(&impulses));
        assert_close(&problem.constraint_velocities(&impulses), &expected, 1e-12);
        assert_close(&primal.constraint_velocities(&velocities, &impulses), &expected, 1e-12);
        assert_close(problem.diagonal(), local.diagonal(), 1e-12);
        let pushes = problem.d().unwrap().to_dense().dot(&ccp_core::ndarray::Array1::from(impulses));
        assert_close(&primal.body_impulses(&velocities), &pushes.to_vec(), 1e-12);
    }

    #[test]
    fn a_coulomb_solution_solves_the_relaxed_problem_of_its_own_slip(seed: u64) {
        let problem = random_global(seed);
        let solution = converged("auto", &problem, &Options::default().model(Model::Coulomb).tolerance(1e-11));
        let relaxed = problem.fixed_point().subproblem(&problem.fixed_point().slip(solution.impulses())).unwrap();
        prop_assert!(relaxed.residual(solution.impulses(), Model::Relaxed, Residual::Max) < 1e-8);
        prop_assert!(relaxed.primal().unwrap().violation(solution.velocities().unwrap(), solution.impulses()) < 1e-8);
    }
}

#[test]
fn only_the_relaxed_answer_lifts_off() {
    let problem = one_contact(1.0, [-1.0, 2.0, 0.0]);
    assert_close(&problem.relaxed().lift_off(&[1.6, -0.8, 0.0]), &[0.6], 1e-14);
    assert_eq!(problem.relaxed().lift_off(&[1.0, -0.5, 0.0]), [0.0]);
}

#[test]
fn the_summary_has_the_closed_form_values() {
    let summary = read("tests/cases/small/anisotropic.json").summary();
    assert_close(&[summary.condition.unwrap(), summary.largest_eigenvalue.unwrap()], &[100.0, 100.0], 1e-8);
    assert_eq!((summary.islands, summary.asymmetry, summary.friction_range), (1, 0.0, Some((0.5, 0.5))));
    assert_eq!(read("tests/cases/small/every-row-kind.json").summary().islands, 4);
    // Its N is singular, with the other eigenvalues 1/2 and 1.
    assert_close(&[read("tests/cases/small/joints-only.json").summary().condition.unwrap()], &[2.0], 1e-8);
}
