//! Verdicts on problems at the edge of what doubles hold.

use std::time::Duration;

use ccp_core::{Cones, Constraint, Friction, Model, Problem, Residual};
use ccp_solvers::{Options, Registry, Solution, Status, Workspace};
use ccp_tests::{assert_close, in_repository, localized, pile, random_global, random_vector, with_skew_mass};
use proptest::prelude::*;
use sprs::{CsMat, TriMat};

use crate::{converged, read, seeded, solve, solvers_for};

fn case(name: &str) -> Problem {
    read(&format!("tests/cases/verdicts/{name}"))
}

#[track_caller]
fn assert_notes(solution: &Solution, fragment: &str) {
    assert!(solution.notes().iter().any(|note| note.contains(fragment)), "{:?}", solution.notes());
}

fn diagonal(values: Vec<f64>) -> CsMat<f64> {
    let size = values.len();
    CsMat::new((size, size), (0..=size).collect(), (0..size).collect(), values)
}

/// Masses in a row under gravity, each tied to the one before it and the first to the ground.
fn chain(masses: Vec<f64>, b: Vec<f64>, cones: Cones) -> Problem {
    let mut d = TriMat::new((masses.len(), masses.len()));
    (0..masses.len()).for_each(|link| d.add_triplet(link, link, 1.0));
    (1..masses.len()).for_each(|link| d.add_triplet(link - 1, link, -1.0));
    let k: Vec<f64> = masses.iter().map(|mass| -0.1 * mass).collect();
    Problem::global(diagonal(masses), d.to_csc(), k, b, cones).unwrap()
}

fn no_contacts() -> Cones {
    Cones::new(3, vec![]).unwrap()
}

#[test]
fn a_problem_with_a_solution_is_never_called_infeasible() {
    for name in
        ["heavy-on-light.json", "tower-1e12.json", "cable.json.gz", "soft-joints.json", "narrow-wedge.json"]
    {
        for solver in ["auto", "clarabel", "newton"] {
            let solution = solve(solver, &case(name), &Options::default());
            assert!([Status::Converged, Status::Stalled].contains(&solution.status()), "{name} {solver}");
            if name == "narrow-wedge.json" && solution.is_converged() {
                assert_close(solution.velocities().unwrap(), &[0.0, 1e4], 1e-6);
            }
        }
    }
}

#[track_caller]
fn assert_wedge(problem: &Problem, solvers: &[&str], contacts: &[usize]) {
    for solver in solvers {
        let solution = solve(solver, problem, &Options::default().model(Model::Relaxed));
        let mut conflict = solution.certificate().expect(solver).conflict().to_vec();
        conflict.sort_by_key(ToString::to_string);
        assert_eq!(conflict, Vec::from_iter(contacts.iter().copied().map(Constraint::Contact)), "{solver}");
    }
    let solution = solve("pgs", problem, &Options::default().model(Model::Coulomb));
    assert_notes(&solution, "the relaxed problem is infeasible");
    contacts.iter().for_each(|contact| assert_notes(&solution, &format!("contact {contact}")));
}

#[test]
fn a_friction_wedge_that_must_undo_its_overlap_is_proved() {
    assert_wedge(
        &read("data/poorly_settled_320").replace().mu(&[0.8]).build().unwrap(),
        &["auto", "clarabel"],
        &[13, 14, 15],
    );
}

#[test]
#[ignore = "needs ../shared"]
fn a_wedge_among_a_thousand_rocks_is_proved() {
    assert_wedge(&read("../shared/problems/large/rocks_1k_mu10.hdf5"), &["auto"], &[208, 419]);
}

#[test]
fn a_huge_friction_coefficient_does_not_hide_a_sinking_body() {
    let problem = case("no-slip.json");
    for &kind in Residual::ALL {
        assert!(problem.residual(&[0.0; 3], Model::Coulomb, kind) > 0.1, "{kind}");
    }
    assert_close(converged("auto", &problem, &Options::default()).impulses(), &[1.0, -2.0, 0.0], 1e-8);
}

#[test]
fn a_tolerance_below_rounding_ends_at_once_with_one_that_can_be_met() {
    let problem = case("tower-1e7.json");
    for solver in ["auto", "newton"] {
        let solution = solve(solver, &problem, &Options::default());
        assert!(
            solution.status() == Status::Stalled && solution.iterations() < 300,
            "{solver}: {solution:?}"
        );
        assert_notes(&solution, "rounding allows no residual under about 2.5e-8");
        let offered = solution.notes()[0].split("a tolerance of ").nth(1).unwrap().split(' ').next().unwrap();
        converged(solver, &problem, &Options::default().tolerance(offered.parse().unwrap()));
    }
}

#[test]
fn joints_alone_are_solved_as_a_direct_solver_does() {
    let solution = solve("auto", &case("cantilever.json.gz"), &Options::default());
    assert!(solution.residual() < 1.55e-6 && solution.iterations() < 100, "{:e}", solution.residual());
    assert!(solution.velocities().unwrap().iter().all(|speed| speed.abs() < 1e-3));

    let links = 100_000;
    let long = chain(vec![1.0; links], vec![0.0; links], no_contacts().with_bilaterals(links));
    let solution = solve("auto", &long, &Options::default());
    assert!(solution.iterations() < 20, "{}", solution.iterations());
    assert_close(
        solution.impulses(),
        &Vec::from_iter((0..links).map(|link| 0.1 * (links - link) as f64)),
        1e-8,
    );
}

#[test]
fn a_long_chain_between_two_anchors_that_part_is_proved() {
    let links = 5000;
    let mut d = TriMat::new((links - 1, links));
    (1..links).for_each(|mass| {
        [(mass - 1, 1.0), (mass, -1.0)]
            .into_iter()
            .for_each(|(link, sign)| d.add_triplet(mass - 1, link, sign))
    });
    let (mut b, cones) = (vec![0.0; links], no_contacts().with_bilaterals(links));
    b[0] = 0.5;
    let problem =
        Problem::global(CsMat::eye(links - 1), d.to_csc(), vec![-0.1; links - 1], b, cones).unwrap();
    assert_eq!(solve("auto", &problem, &Options::default()).certificate().unwrap().conflict().len(), links);
}

#[test]
fn a_warm_start_cannot_trap_auto() {
    let problem = case("warm-start-stall.json.gz");
    let start =
        ccp_io::read_impulses(in_repository("tests/cases/verdicts/warm-start-stall.start.json"), &problem);
    let options = Options::default().model(Model::Coulomb).warm_start(start.unwrap().impulses());
    assert!(converged("auto", &problem, &options).iterations() < 5000);
}

#[test]
fn a_solve_that_falls_short_says_why_and_what_to_try() {
    let (problem, plain) = (pile(4, 1), Options::default);
    assert_notes(
        &solve("pgs", &problem, &plain().max_iterations(2)),
        "raise their limit or the tolerance, or try auto",
    );
    assert_notes(&solve("auto", &problem, &plain().time_limit(Duration::ZERO)), "the time ran out");
    assert_notes(&solve("jacobi:omega=50", &problem, &plain()), "stopped being finite");
    assert_notes(&solve("ipm", &problem, &plain().tolerance(1e-13)), "can be met, or try auto");
    assert!(solve("pgs", &problem, &plain().tolerance(0.0).max_iterations(2)).notes().is_empty());
    assert!(converged("auto", &problem, &plain()).notes().is_empty());
}

#[test]
fn the_cap_on_omega_says_when_it_acts_and_can_be_turned_off() {
    let run = |solver: &str| solve(solver, &pile(3, 1), &Options::default().tolerance(0.0).max_iterations(5));
    assert_notes(&run("pgs:omega=1.6"), "capped omega=1.6 on 81 of 81 constraints");
    assert!(run("pgs:omega=0.5").notes().is_empty() && run("pgs:omega=1.6:cap=off").notes().is_empty());
    assert_eq!(run("pgs:omega=0.5").impulses(), run("pgs:omega=0.5:cap=off").impulses());
    assert_ne!(run("pgs:omega=1.5:cap=off").impulses(), run("pgs:omega=1.6:cap=off").impulses());
}

#[test]
fn a_memory_limit_holds_wherever_n_is_formed_or_factored_and_is_not_remembered() {
    let (problem, workspace) = (pile(5, 1), Workspace::default());
    let free = Options::default().tolerance(1e-4).workspace(workspace);
    let tight = free.clone().memory_limit(100_000);
    let coupled = localized(&problem).n().unwrap().map(|entry| 1e-3 * entry);
    let compliant = problem.clone().with_compliance(coupled).unwrap();
    let refused = [
        "newton",
        "newton:form=dual",
        "ipm",
        "admm",
        "eom",
        "velocity-newton",
        "hybrid",
        "clarabel",
        "clarabel:form=dual",
        "amg",
    ];
    for (solver, problem) in
        refused.map(|solver| (solver, &problem)).into_iter().chain([("apgd", &compliant)])
    {
        let (made, set) = (Registry::default().parse(solver).unwrap(), Friction::None);
        let error = made.solve(problem, &tight.clone().friction(set)).expect_err(solver).to_string();
        assert!(error.contains("memory"), "{solver}: {error}");
        converged(solver, problem, &free.clone().friction(set));
    }
    let solution = solve("auto", &case("cantilever.json.gz"), &tight.max_iterations(50).history(true));
    assert!(solution.history()[1..].iter().all(|record| record.stage == "apgs"));
    assert_notes(&solution, "did not fit in memory");
}

#[test]
fn many_contacts_on_one_body_are_refused_before_n_is_formed() {
    let (contacts, values) = (5000, random_vector(1, 90_000));
    let d = CsMat::new_csc(
        (6, 3 * contacts),
        (0..=3 * contacts).map(|at| 6 * at).collect(),
        [0, 1, 2, 3, 4, 5].repeat(3 * contacts),
        values,
    );
    let cones = Cones::new(3, vec![0.3; contacts]).unwrap();
    let problem = Problem::global(CsMat::eye(6), d, vec![1.0; 6], vec![0.0; 3 * contacts], cones).unwrap();
    let (amg, options) =
        (Registry::default().parse("amg").unwrap(), Options::default().friction(Friction::None));
    assert!(
        amg.solve(&problem, &options.clone().memory_limit(3 << 30))
            .unwrap_err()
            .to_string()
            .contains("225000000 entries")
    );
    // Where the machine has the memory, the time limit is what stops it.
    if let Ok(solution) = amg.solve(&problem, &options.time_limit(Duration::from_secs(1))) {
        assert_eq!((solution.status(), solution.iterations()), (Status::TimeLimit, 0));
    }
}

#[test]
fn a_mass_matrix_that_is_not_symmetric_is_solved_as_given() {
    for seed in 0..12 {
        let problem = with_skew_mass(&random_global(seed), 0.05);
        let expected = converged("auto", &localized(&problem), &Options::default().tolerance(1e-10));
        for solver in
            solvers_for(&problem, Friction::Cone).iter().filter(|&name| name != "clarabel" && name != "ipm")
        {
            let solution = converged(solver, &problem, &Options::default().tolerance(1e-7));
            let (v, primal) = (solution.velocities().unwrap(), problem.primal().unwrap());
            assert_close(v, &primal.velocities(expected.impulses()), 1e-3);
            // Mv − k = Dγ, with the matrices themselves.
            let pushed = problem.d().unwrap() * &ccp_core::ndarray::arr1(solution.impulses());
            assert_close(&primal.body_impulses(v), pushed.as_slice().unwrap(), 1e-10);
        }
        assert_notes(&solve("clarabel", &problem, &Options::default()), "symmetric part");
    }
}

/// The problem with each body's mass times up to 1e±7, and every friction coefficient set.
fn extreme(seed: u64, mu: f64) -> Problem {
    let problem = random_global(seed);
    let (m, factors) =
        (problem.m().unwrap().diag().to_dense(), random_vector(seed, problem.k().unwrap().len()));
    let masses =
        m.iter().enumerate().map(|(dof, mass)| mass * 1e7f64.powf(factors[dof / 3 * 3])).collect::<Vec<_>>();
    let k: Vec<f64> = problem.k().unwrap().iter().zip(&masses).map(|(k, mass)| k * mass).collect();
    problem.replace().m(diagonal(masses)).k(&k).mu(&[mu]).build().unwrap()
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn extreme_masses_and_friction_get_no_false_verdict(seed: u64, exponent in 0..=12, coulomb: bool, local: bool) {
        let problem = extreme(seed, 10f64.powi(exponent));
        let problem = if local { localized(&problem) } else { problem };
        let (model, tolerance) = (if coulomb { Model::Coulomb } else { Model::Relaxed }, 1e-6);
        let solution = solve("auto", &problem, &Options::default().model(model).tolerance(tolerance).max_iterations(20_000));
        prop_assert_ne!(solution.status(), Status::Infeasible);
        let (u, cones) = (problem.constraint_velocities(solution.impulses()), problem.cones());
        let sinking = u[..cones.contact_rows()].iter().step_by(cones.dim()).fold(0.0, |most: f64, u| most.max(-u));
        let load = problem.r().iter().map(|r| r * r).sum::<f64>().sqrt();
        prop_assert!(!solution.is_converged() || sinking <= 4.0 * tolerance * load);
    }

    #[test]
    fn a_chain_is_never_called_infeasible(seed: u64, links in 2..200usize, rigid: bool) {
        let masses = random_vector(seed, links).iter().map(|power| 1e7f64.powf(*power)).collect();
        let cones = if rigid { no_contacts().with_bilaterals(links) } else { no_contacts().with_unilaterals(links) };
        let problem = chain(masses, random_vector(seed + 1, links), cones);
        prop_assert_ne!(solve("auto", &problem, &Options::default()).status(), Status::Infeasible);
    }

    /// Two contacts on one more body, whose normals make an angle that friction can wedge.
    #[test]
    fn a_planted_wedge_is_proved_whatever_the_masses(seed in 0..1000u64, angle in 0.05..0.4f64, power in -7..=7, overlap in -4..=0) {
        let pile = pile(3, seed);
        let (dofs, rows, old) = (pile.d().unwrap().rows(), pile.rows(), pile.d().unwrap());
        let mut d = TriMat::new((dofs + 6, rows + 6));
        old.iter().for_each(|(&value, (dof, row))| d.add_triplet(dof, row, value));
        for (first, side) in [(rows, 1.0), (rows + 3, -1.0)] {
            let (sin, cos) = angle.sin_cos();
            let columns = [[side * cos, sin, 0.0], [-sin, side * cos, 0.0], [0.0, 0.0, 1.0]];
            (0..9).for_each(|at| d.add_triplet(dofs + at % 3, first + at / 3, columns[at / 3][at % 3]));
        }
        let masses = pile.m().unwrap().data().iter().copied().chain([10f64.powi(power); 6]).collect();
        let b = [vec![0.0; rows], [-10f64.powi(overlap), 0.0, 0.0].repeat(2)].concat();
        let cones = Cones::new(3, [pile.cones().mu(), &[0.5, 0.5]].concat()).unwrap();
        let problem = Problem::global(diagonal(masses), d.to_csc(), [pile.k().unwrap(), &[0.0; 6]].concat(), b, cones).unwrap();
        for problem in [localized(&problem), problem] {
            let solution = solve("auto", &problem, &Options::default());
            let mut conflict = solution.certificate().map_or_else(Vec::new, |proof| proof.conflict().to_vec());
            conflict.sort_by_key(ToString::to_string);
            prop_assert_eq!(conflict, [Constraint::Contact(81), Constraint::Contact(82)]);
        }
    }
}
