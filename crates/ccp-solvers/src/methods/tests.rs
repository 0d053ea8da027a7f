//! The methods' cost in products.

use ccp_core::{Friction, Model, Problem};
use ccp_tests::{localized, pile};

use super::cpg::descent::Descent;
use crate::engine::Engine;
use crate::support::{Clock, Isa, calls};
use crate::system::cases::Case;
use crate::{Options, Registry, Step, Task};

#[test]
fn cpg_takes_one_product_an_iteration_once_the_active_set_holds() {
    // Compliance makes the solution unique, and at this friction most contacts slide.
    let slippery = ccp_tests::Transform { friction: 0.2, ..Default::default() }.problem(&pile(4, 3));
    let soft = slippery.clone().with_diagonal_compliance(vec![0.01; slippery.rows()]).unwrap();
    let case = Case::new(&soft, Isa::best(), 0);
    let mut cpg = Descent::new(case.setup(), &case.system.zeros(), true);
    let mut run_to = |residual: f64| {
        let before = case.machine.tally.work().products;
        let iterations =
            (1..100_000).find(|_| matches!(cpg.step(&case.system), Step::Estimated(left) if left < residual));
        (iterations.unwrap(), case.machine.tally.work().products - before)
    };
    run_to(1e-6);
    let (iterations, products) = run_to(1e-10);
    assert!(
        iterations > 20 && products * 10 <= iterations * 12,
        "{products} products in {iterations} iterations"
    );
}

/// The products that a solver declares in its first steps, and the calls that its operator saw.
fn declared_and_seen(name: &str, problem: Problem) -> (usize, usize) {
    let solver = Registry::default().parse(name).unwrap();
    // A tolerance of 0 keeps a staged solver on the whole problem until its stages end.
    let task = Task::new(problem, Options::default().tolerance(0.0), Clock::start(None, None), 1);
    calls::take();
    let mut method = solver.start(&task).unwrap();
    (0..300).find(|_| !matches!(method.step(), Step::Iterated | Step::Estimated(_)));
    (task.machine.tally.work().products, calls::take())
}

#[test]
fn each_solver_declares_the_products_that_its_operator_saw() {
    let registry = Registry::default();
    // Clarabel multiplies inside its own library, and the multigrid and the splitting have operators of their own.
    let entries =
        registry.entries().iter().filter(|entry| !["clarabel", "amg", "splitting"].contains(&entry.name()));
    for entry in entries {
        let set =
            [Friction::Cone, Friction::Pyramid].into_iter().find(|&set| entry.capabilities().takes(set));
        let global = pile(2, 3).with_friction(set.unwrap(), None).unwrap();
        let local = localized(&pile(2, 3)).with_friction(set.unwrap(), None).unwrap();
        let coulomb = global.clone().with_model(Model::Coulomb);
        let problems = [global, local, coulomb].into_iter().filter(|problem| {
            let is_looped = problem.model() == Model::Coulomb && !entry.capabilities().handles_coulomb();
            !is_looped && (problem.is_global() || !["eom", "velocity-newton"].contains(&entry.name()))
        });
        for problem in problems {
            let (declared, seen) = declared_and_seen(entry.name(), problem);
            assert!(declared == seen && seen > 0, "{}: {declared} declared, {seen} seen", entry.name());
        }
    }
}

#[test]
fn the_multigrid_declares_the_entries_that_it_read() {
    let problem = pile(4, 3);
    let estimate = vec![1.0; problem.cones().contacts()];
    let problem = problem.with_friction(Friction::Box, Some(&estimate)).unwrap();
    let (sweeps, entries) = declared_and_seen("amg:levels=1", problem.clone());
    let (declared, seen) = declared_and_seen("amg", problem);
    assert_eq!(sweeps, 300 * 4);
    assert!(declared > sweeps && declared.abs_diff(seen * sweeps / entries) <= 1, "{declared} declared");
}

#[test]
fn a_dense_path_that_falls_short_is_counted_and_not_done_again() {
    for (name, most) in [("auto", 2), ("auto", 80), ("velocity-newton", 2), ("velocity-newton", 80)] {
        let options = Options::default().tolerance(1e-30).max_iterations(most);
        calls::take();
        let solution = Registry::default().parse(name).unwrap().solve(&pile(2, 3), &options).unwrap();
        assert!(!solution.is_converged() && (2..=most).contains(&solution.iterations()));
        // The driver's own checks of the stages are not counted.
        let (declared, seen) = (solution.products().unwrap(), calls::take());
        assert!(
            (declared..declared + solution.iterations() / 4 + 1).contains(&seen),
            "{name}: {declared}, {seen}"
        );
    }
}

#[cfg(not(feature = "gpu"))]
#[test]
fn a_build_without_the_gpu_says_how_to_get_it() {
    let options = crate::Options::default().device(crate::Device::Gpu);
    let outcome = crate::Solver::solve(&crate::Auto::default(), &ccp_tests::pile(1, 1), &options);
    assert!(outcome.unwrap_err().to_string().contains("--features gpu"));
}
