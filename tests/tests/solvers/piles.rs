//! Problems of real size.

use ccp_core::Model;
use ccp_solvers::{Options, Workspace};
use ccp_tests::{Transform, assert_close, in_repository, localized, pile};

use crate::{converged, read, solve};

#[test]
fn apgd_finds_the_known_objectives() {
    for (path, objective) in
        [("data/settled_320", -0.026_321_26), ("../shared/problems/chrono/pile_2560", -8.336_156)]
    {
        if path.starts_with("data") || in_repository(path).exists() {
            assert_close(
                &[converged("apgd", &read(path), &Options::default()).objective()],
                &[objective],
                2e-7,
            );
        }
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
        for solver in ["apgd", "apgd-classic", "pgs", "jacobi", "bb", "nsgs", "auto"] {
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
    assert!(stages.starts_with(&["pgs", "apgd"]) && stages.contains(&"ipm"), "{stages:?}");
}
