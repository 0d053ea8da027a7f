//! Problems of real size.

use ccp_core::Model;
use ccp_solvers::{Options, Workspace};
use ccp_tests::{Transform, assert_close, localized, pile};

use crate::{converged, read, solve};

fn assert_objective(path: &str, objective: f64) {
    assert_close(&[converged("apgd", &read(path), &Options::default()).objective()], &[objective], 2e-7);
}

#[test]
fn apgd_finds_the_known_objective() {
    assert_objective("data/settled_320", -0.026_321_26);
}

#[test]
#[ignore = "needs ../shared"]
fn apgd_finds_the_known_objective_of_a_large_pile() {
    assert_objective("../shared/problems/chrono/pile_2560", -8.336_156);
}

/// Its impulses are thousands of times those of the pile's weight. APGD finds the objective in 20,000 iterations.
#[test]
fn the_interior_point_solves_a_pile_that_friction_nearly_wedges() {
    let problem = read("data/poorly_settled_320").replace().mu(&[0.6]).build().unwrap();
    for (solver, tolerance) in [("ipm", 1e-5), ("auto", 1e-8)] {
        let solution = converged(solver, &problem, &Options::default().tolerance(tolerance));
        assert_close(&[solution.objective() / -2_025.552_011], &[1.0], 1e-6);
        assert!(solution.factorizations() < Some(50), "{solver}");
    }
}

#[test]
fn cpg_needs_fewer_iterations_than_pgd() {
    for path in ["data/settled_320", "data/poorly_settled_320"] {
        let (problem, options) = (read(path), Options::default().tolerance(1e-4));
        let iterations = converged("cpg", &problem, &options).iterations();
        assert!(!solve("pgd", &problem, &options.max_iterations(2 * iterations)).is_converged());
    }
}

#[test]
fn first_order_results_are_bit_identical_on_any_number_of_threads() {
    for problem in [pile(12, 1), localized(&pile(12, 1))] {
        for solver in ["apgd", "apgd-classic", "pgs", "apgs", "jacobi", "bb", "nsgs", "auto"] {
            let options = Options::default().model(Model::Coulomb).max_iterations(40);
            let [one, two, eight] =
                [1, 2, 8].map(|threads| solve(solver, &problem, &options.clone().threads(threads)));
            assert!(
                one.residual() < 1.0
                    && one.impulses() == two.impulses()
                    && one.impulses() == eight.impulses(),
                "{solver}"
            );
        }
    }
}

#[test]
fn a_workspace_is_reused_for_one_structure_and_changes_nothing() {
    let (problem, workspace) = (pile(5, 1), Workspace::default());
    let heavier = Transform { mass: 3.0, friction: 0.5, ..Transform::default() }.problem(&problem);
    for solver in ["pgs", "newton"] {
        let mut reuses = Vec::new();
        for problem in [&problem, &heavier, &pile(5, 2)] {
            let before = workspace.reuses();
            let shared =
                solve(solver, problem, &Options::default().max_iterations(9).workspace(workspace.clone()));
            assert_eq!(
                shared.impulses(),
                solve(solver, problem, &Options::default().max_iterations(9)).impulses()
            );
            reuses.push(workspace.reuses() > before);
        }
        assert_eq!(reuses, [false, true, false], "{solver}");
    }
}

#[test]
fn auto_marks_its_stages() {
    let solution = converged("auto", &read("data/settled_320"), &Options::default().history(true));
    let mut stages: Vec<&str> = solution.history().iter().skip(1).map(|record| record.stage).collect();
    stages.dedup();
    assert!(stages.starts_with(&["apgs", "ipm"]), "{stages:?}");
}

/// A rod with a consistent mass matrix, whose inverse is full, resting on a support at every node.
#[test]
fn a_long_flexible_body_stays_sparse() {
    let nodes = 30_000;
    let mut m = sprs::TriMat::new((nodes, nodes));
    for node in 0..nodes - 1 {
        [(0, 0, 2.0), (1, 1, 2.0), (0, 1, 1.0), (1, 0, 1.0)]
            .into_iter()
            .for_each(|(i, j, x)| m.add_triplet(node + i, node + j, x));
    }
    let (weights, cones) =
        (vec![-1.0; nodes], ccp_core::Cones::new(3, Vec::new()).unwrap().with_unilaterals(nodes));
    let problem =
        ccp_core::Problem::global(m.to_csc(), sprs::CsMat::eye(nodes), weights, vec![0.0; nodes], cones)
            .unwrap();
    assert!(problem.unit_mass_columns().unwrap().column(0).0.len() < 100);
    assert_close(converged("auto", &problem, &Options::default()).impulses(), &vec![1.0; nodes], 1e-5);
}

/// On a problem this large `auto` frees B during its sweeps, and must get it back for the islands.
#[test]
fn many_islands_are_solved_alike_on_any_number_of_threads() {
    let (one, copies) = (pile(3, 1), 650);
    let repeated = |matrix: &sprs::CsMat<f64>| {
        sprs::kronecker_product(sprs::CsMat::eye_csc(copies).view(), matrix.view())
    };
    let cones = ccp_core::Cones::new(3, one.cones().mu().repeat(copies)).unwrap();
    let (k, b) = (one.k().unwrap().repeat(copies), one.b().unwrap().repeat(copies));
    let problem =
        ccp_core::Problem::global(repeated(one.m().unwrap()), repeated(one.d().unwrap()), k, b, cones)
            .unwrap();
    let [alone, shared] =
        [1, 2].map(|threads| converged("auto", &problem, &Options::default().threads(threads)));
    assert!(alone.impulses() == shared.impulses());
    assert_close(
        &[alone.objective()],
        &[copies as f64 * converged("auto", &one, &Options::default()).objective()],
        1e-6,
    );
}

/// The plain interior point jams on these, and the first-order methods stall.
#[test]
fn auto_solves_dense_piles_with_high_friction() {
    for (path, friction) in [("data/settled_320", 2.4), ("data/poorly_settled_320", 1.5)] {
        let rough = Transform { friction, ..Transform::default() }.problem(&read(path));
        converged("auto", &rough, &Options::default().model(Model::Coulomb));
    }
}

/// Its sweeps and interior points end near 1e-7, from where only a patient Newton's method gets on.
#[test]
fn auto_solves_a_brick_wall_that_is_settling() {
    let wall = read("tests/cases/settling_wall.json.gz");
    for mu in [0.4, 0.8] {
        let wall = wall.replace().mu(&[mu]).build().unwrap();
        converged("auto", &wall, &Options::default().model(Model::Coulomb).max_iterations(60_000));
    }
}

/// Symmetric pyramids of discs at μ = 0.8. The small one is full of ties between pivots, and only
/// long runs of sweeps solve the large one.
#[test]
fn the_pyramids_of_discs_are_solved() {
    let coulomb = Options::default().model(Model::Coulomb);
    converged("lemke", &read("tests/cases/pyramid_55.json.gz"), &coulomb);
    converged("auto", &read("tests/cases/pyramid_210.json.gz"), &coulomb);
}

#[test]
fn clarabel_is_not_started_on_a_factorization_that_would_outlast_the_limit() {
    let solution =
        solve("clarabel", &pile(24, 1), &Options::default().time_limit(std::time::Duration::from_secs(1)));
    assert_eq!((solution.status(), solution.iterations()), (ccp_solvers::Status::TimeLimit, 0));
    assert!(solution.notes()[0].contains("not started"));
}
