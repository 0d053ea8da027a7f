//! Newton's method on the velocities, alone and as `auto`'s first choice.

use ccp_core::{Arrays, Law, MatrixView, Model, Problem};
use ccp_solvers::{Options, Registry, Solution};
use ccp_tests::{assert_close, pile, planted_laws, random_vector};

use crate::{converged, one_contact, solve};

/// With a compliance that differs from row to row, and so makes every cone an ellipsoid.
fn softened(problem: &Problem, seed: u64, share: f64) -> Problem {
    let spread = random_vector(seed, problem.rows());
    let compliance: Vec<f64> =
        spread.iter().zip(problem.diagonal()).map(|(x, n)| share * n * 10f64.powf(*x)).collect();
    problem.clone().with_diagonal_compliance(compliance).unwrap()
}

fn stages(solution: &Solution) -> Vec<&str> {
    let mut stages: Vec<&str> = solution.history().iter().skip(1).map(|record| record.stage).collect();
    stages.dedup();
    stages
}

#[test]
fn with_a_definite_compliance_every_law_gives_clarabels_impulses_in_few_steps() {
    let mut steps = 0;
    for seed in 0..60 {
        let problem =
            softened(&planted_laws(seed, Model::Relaxed).0, seed, [1e-3, 0.1, 10.0][seed as usize % 3]);
        let ours = converged("velocity-newton", &problem, &Options::default().tolerance(1e-11));
        let with_unit = |solution: &Solution| [solution.impulses(), &[1.0]].concat();
        assert_close(&with_unit(&ours), &with_unit(&solve("clarabel", &problem, &Options::default())), 1e-3);
        assert_eq!(ours.factorizations(), Some(ours.iterations()));
        steps += ours.iterations();
    }
    assert!(steps <= 60 * 8, "{steps}");
}

#[test]
fn single_rows_are_solved_by_pivots_or_by_the_steps_that_follow_them() {
    let laws = [
        Law::unilateral(),
        Law::interval(-0.2, 0.1),
        Law::unilateral(),
        Law::bilateral(),
        Law::interval(0.0, 0.0),
    ];
    let (options, mut counts) = (Options::default().tolerance(1e-10), Vec::new());
    for seed in 0..60 {
        let (dofs, rows) = (3 + seed as usize % 30, 1 + 7 * seed as usize % 64);
        let entry = |at: usize| 0.4f64.powi((at / dofs).abs_diff(at % dofs) as i32);
        let (m, d) = ((0..dofs * dofs).map(entry).collect::<Vec<_>>(), random_vector(seed, dofs * rows));
        let (k, b) = (random_vector(seed + 1, dofs), random_vector(seed + 2, rows));
        let laws: Vec<Law> = laws.iter().cycle().take(rows).cloned().collect();
        let (m, d) = (MatrixView::dense_rows(dofs, dofs, &m), MatrixView::dense_rows(dofs, rows, &d));
        let rigid = Arrays::global(m, d, &k, &b).with_laws(&laws).to_problem().unwrap();
        let problem = softened(&rigid, seed, [1e-4, 0.1][seed as usize % 2]);

        let ours = converged("auto", &problem, &options);
        assert_close(
            ours.velocities().unwrap(),
            solve("clarabel", &problem, &options).velocities().unwrap(),
            1e-4,
        );
        let with_driver = converged("auto", &problem, &options.clone().history(true));
        assert_eq!((ours.iterations(), ours.impulses()), (with_driver.iterations(), with_driver.impulses()));
        assert_eq!(converged("auto", &problem, &options.clone().warm_start(ours.impulses())).iterations(), 0);
        counts.push(ours.iterations());
    }
    let by_pivots = counts.iter().filter(|&&count| count <= 10).count();
    assert!((30..60).contains(&by_pivots), "{counts:?}");
}

#[test]
fn rigid_laws_give_their_planted_velocities_and_meet_coulombs_model() {
    for seed in 0..60 {
        let (problem, planted) = planted_laws(seed, Model::Relaxed);
        let found = converged("velocity-newton", &problem, &Options::default().tolerance(1e-10));
        assert_close(found.velocities().unwrap(), &problem.body_velocities(&planted).unwrap(), 1e-6);
        converged("velocity-newton", &planted_laws(seed, Model::Coulomb).0, &Options::default());
    }
}

#[test]
fn a_warm_start_that_gets_stuck_is_followed_by_a_cold_one() {
    let mut repeated = 0;
    for seed in 0..100 {
        let (problem, options) = (planted_laws(seed, Model::Coulomb).0, Options::default());
        let cold = solve("velocity-newton", &problem, &options);
        if !cold.is_converged() {
            continue;
        }
        let start: Vec<f64> = random_vector(seed, problem.rows()).iter().map(|x| 1e8 * x).collect();
        // A history takes the solve off the dense path.
        let [dense, driven] = [false, true].map(|history| {
            converged("velocity-newton", &problem, &options.clone().warm_start(&*start).history(history))
        });
        assert_eq!(dense.iterations(), driven.iterations());
        repeated +=
            usize::from(dense.iterations() > cold.iterations() && dense.impulses() == cold.impulses());
    }
    assert!(repeated > 0);
}

#[test]
fn auto_takes_it_for_small_or_compliant_problems_with_a_cheap_factor() {
    let options = Options::default().history(true);
    for problem in [pile(2, 1), softened(&pile(4, 1), 1, 0.01)] {
        assert_eq!(stages(&converged("auto", &problem, &options)), ["velocity-newton"]);
    }
    for problem in [pile(4, 1), softened(&pile(9, 1), 1, 0.1).with_model(Model::Coulomb)] {
        assert_ne!(
            stages(&solve("auto", &problem, &options.clone().max_iterations(2)))[0],
            "velocity-newton"
        );
    }
}

#[test]
fn where_the_factor_is_dear_conjugate_gradients_give_the_same_impulses() {
    let (problem, options) = (softened(&pile(9, 1), 1, 0.1), Options::default().tolerance(1e-9));
    let (iterated, factored) = (
        converged("auto", &problem, &options.clone().history(true)),
        converged("velocity-newton", &problem, &options),
    );
    assert_eq!((stages(&iterated), iterated.factorizations()), (vec!["velocity-newton"], Some(0)));
    assert!(iterated.products().unwrap() > iterated.iterations());
    assert_close(iterated.impulses(), factored.impulses(), 1e-6);
}

#[test]
fn where_it_fails_auto_goes_on_to_its_stages() {
    let unreachable = Options::default().history(true).tolerance(0.0).max_iterations(80);
    let solution = solve("auto", &pile(2, 1), &unreachable);
    assert!(stages(&solution).starts_with(&["velocity-newton", "apgs"]), "{:?}", stages(&solution));
    assert!(solution.residual() < 1e-12);
}

#[test]
fn it_says_what_a_problem_lacks() {
    let coupled = pile(2, 1).with_compliance(pile(2, 1).assemble_n()).unwrap();
    for (problem, cause) in
        [(one_contact(1.0, [-1.0, 2.0, 0.0]), "needs M and D"), (coupled, "diagonal compliance")]
    {
        let error = Registry::default()
            .parse("velocity-newton")
            .unwrap()
            .solve(&problem, &Options::default())
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}
