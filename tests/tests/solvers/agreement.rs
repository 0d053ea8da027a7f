//! Every method against Clarabel and against the residual, on random problems.

use ccp_core::{Form, Friction, Model, Problem, Residual};
use ccp_solvers::{Options, Solution, pose, reference};
use ccp_tests::{difference, random_global, random_problem};
use proptest::prelude::*;

use crate::{SETS, converged, seeded, solve, solvers_for};

fn velocities(solution: &Solution) -> Vec<f64> {
    solution
        .velocities()
        .map_or_else(|| solution.problem().constraint_velocities(solution.impulses()), <[f64]>::to_vec)
}

#[track_caller]
fn assert_same_optimum(found: &Solution, expected: &Solution) {
    let (name, set) = (found.solver(), found.friction());
    let gap = (found.objective() - expected.objective()).abs();
    assert!(
        gap <= 1e-5 * (1.0 + expected.objective().abs()),
        "{name}, {set}: the objective is off by {gap:e}"
    );
    let with_unit = |solution| [velocities(solution), vec![1.0]].concat();
    let error = difference(&with_unit(found), &with_unit(expected));
    assert!(error < 1e-3, "{name}, {set}: the velocities are off by {error:e}");
}

/// An interior point's residual falls only like the root of its gap, and ADMM can drift for long.
fn options(solver: &str) -> Options {
    Options::default().tolerance(if solver == "ipm" || solver == "admm" { 1e-5 } else { 1e-6 })
}

fn posed(problem: &Problem, set: Friction) -> Problem {
    pose(problem, &Options::default().friction(set)).unwrap()
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn on_every_convex_set_each_method_matches_clarabel(seed: u64) {
        for set in SETS {
            let problem = posed(&random_problem(seed), set);
            let clarabel = solve("clarabel", &problem, &Options::default());
            for solver in solvers_for(&problem, set).iter().filter(|solver| *solver != "clarabel") {
                assert_same_optimum(&converged(solver, &problem, &options(solver)), &clarabel);
            }
        }
    }

    #[test]
    fn the_forms_agree_under_the_relaxed_model_and_each_meets_coulombs(seed: u64) {
        let problem = random_global(seed);
        let has_eom = solvers_for(&problem, Friction::Cone).contains(&"eom".to_owned());
        for set in SETS {
            let problem = posed(&problem, set);
            let dual = solve("clarabel:form=dual", &problem, &Options::default());
            assert_same_optimum(&solve("clarabel:form=primal", &problem, &Options::default()), &dual);
            for &form in Form::ALL.iter().filter(|&&form| form != Form::Eom || has_eom) {
                assert_same_optimum(&converged("newton", &problem, &Options::default().form(form)), &dual);
                converged("auto", &problem, &Options::default().form(form).model(Model::Coulomb));
            }
        }
    }

    #[test]
    fn polygons_approach_the_cone_from_inside(seed: u64) {
        let problem = random_problem(seed);
        let objective = |set| converged("auto", &problem, &Options::default().friction(set).tolerance(1e-10)).objective();
        let cone = objective(Friction::Cone);
        let gaps = [4, 16, 64, 256].map(|sides| (objective(Friction::Polygon(sides)) - cone) / (1.0 + cone.abs()));
        prop_assert!(gaps.windows(2).all(|pair| pair[1] <= pair[0] + 1e-8), "{gaps:?}");
        prop_assert!((-1e-8..2e-4).contains(&gaps[3]), "{gaps:?}");
    }

    #[test]
    fn the_reference_is_accurate_and_ends_any_solve_at_once(seed: u64) {
        let problem = random_problem(seed);
        for &model in Model::ALL {
            let options = Options::default().model(model);
            let answer = reference(&problem, &options).unwrap();
            prop_assert!(answer.is_converged() && problem.residual(answer.impulses(), model, Residual::Scaled) < 1e-11);
            for solver in solvers_for(&problem, Friction::Cone) {
                prop_assert_eq!(converged(&solver, &problem, &options.clone().warm_start(answer.impulses())).iterations(), 0);
            }
        }
    }
}

/// Coulomb's model is not convex, so only pivoting and `auto`'s fall-backs reach every solution.
#[test]
fn each_way_to_coulombs_model_solves_nearly_every_problem() {
    let others = [
        "nsgs:contact=polar",
        "apgd:coulomb=fixed-point",
        "newton:coulomb=outer-bounds",
        "newton-classic:bounds=differentiate",
    ];
    for set in [Friction::Cone, Friction::Pyramid] {
        let others = others.iter().filter(|_| set == Friction::Cone).map(|&name| name.to_owned());
        for solver in solvers_for(&crate::one_contact(1.0, [0.0; 3]), set).into_iter().chain(others) {
            let options = options(&solver).model(Model::Coulomb).friction(set);
            let failures = (0..60)
                .filter(|&seed| !solve(&solver, &random_problem(seed), &options).is_converged())
                .count();
            assert!(
                failures <= if solver == "auto" || solver == "lemke" { 0 } else { 3 },
                "{solver}, {set}: {failures}"
            );
        }
    }
}
