//! Rolling, spinning, anisotropy, cohesion and intervals.

use ccp_core::{Cones, Constraint, Friction, Law, Model, Problem, Residual};
use ccp_solvers::{Options, Registry, Status};
use ccp_tests::{assert_close, localized, pile, planted_laws, random_laws, random_vector, rolling_pile};
use proptest::prelude::*;
use sprs::CsMat;

use crate::{converged, dense, seeded, solve};

/// The solvers that need M and D.
pub(crate) const PRIMAL: [&str; 2] = ["velocity-newton", "splitting"];

pub(crate) fn any_law_solvers() -> Vec<String> {
    let registry = Registry::default();
    let entries = registry.entries().iter().filter(|entry| entry.capabilities().takes_any_law());
    entries.map(|entry| entry.name().to_owned()).collect()
}

/// One constraint with N = I.
fn alone(law: Law, r: &[f64]) -> Problem {
    let unit = || CsMat::eye(r.len());
    Problem::factored(unit(), unit(), r.to_vec(), Cones::from_laws([law]).unwrap()).unwrap()
}

#[test]
fn each_law_has_its_closed_form_in_every_solver() {
    let (rolling, ellipse) = (Law::contact(&[&[0.5, 0.5], &[0.1, 0.1]]), Law::contact(&[&[0.2, 0.6]]));
    let sticky = Law::contact(&[&[0.5, 0.5]]).with_cohesion(0.4);
    let cases = [
        (alone(rolling.clone(), &[-1.0, 0.2, 0.0, 0.0, -3.0]), vec![1.0, -0.2, 0.0, 0.0, 0.1]),
        (alone(rolling, &[-1.0, 3.0, 4.0, 0.01, 0.0]), vec![1.0, -0.3, -0.4, -0.01, 0.0]),
        (alone(ellipse.clone(), &[-1.0, 2.0, 0.0]), vec![1.0, -0.2, 0.0]),
        (alone(ellipse, &[-1.0, 0.0, 2.0]), vec![1.0, 0.0, -0.6]),
        (alone(sticky.clone(), &[0.2, 1.0, 0.0]), vec![-0.2, -0.1, 0.0]),
        (alone(sticky, &[1.0, 1.0, 0.0]), vec![-0.4, 0.0, 0.0]),
        (alone(Law::interval(-0.3, 0.5), &[1.0]), vec![-0.3]),
        (alone(Law::interval(-0.3, 0.5), &[-0.4]), vec![0.4]),
        (alone(Law::interval(f64::NEG_INFINITY, 0.5), &[-2.0]), vec![0.5]),
    ];
    for ((problem, expected), solver) in
        cases.iter().flat_map(|case| any_law_solvers().into_iter().map(move |name| (case, name)))
    {
        let solution = converged(&solver, problem, &Options::default().model(Model::Coulomb).tolerance(1e-6));
        assert_close(solution.impulses(), expected, 1e-4);
    }
}

#[test]
fn the_other_solvers_refuse_with_exactly_those_that_take_them() {
    let (registry, problem) = (Registry::default(), planted_laws(0, Model::Relaxed).0);
    let takers = any_law_solvers();
    for entry in registry.entries().iter().filter(|entry| !takers.iter().any(|name| name == entry.name())) {
        let error = registry
            .parse(entry.name())
            .unwrap()
            .solve(&problem, &Options::default())
            .unwrap_err()
            .to_string();
        let listed = error.split("; ").nth(1).unwrap().split(" take ").next().unwrap().replace(" and", ",");
        assert_eq!(listed, takers.join(", "), "{error}");
    }
    let error = registry.parse("auto").unwrap().solve(&problem, &Options::default().friction(Friction::Box));
    assert!(error.unwrap_err().to_string().contains("takes cone or none"));
}

#[test]
fn a_bad_law_is_refused_by_its_constraint() {
    let faults = [
        (Law::interval(1.0, -1.0), "constraint 1 (interval 0): the lower end (1.0) is above"),
        (Law::interval(f64::NAN, 1.0), "NaN"),
        (
            Law::contact(&[&[0.5, 0.5], &[-0.1]]),
            "constraint 1 (contact 0): a friction coefficient is negative",
        ),
        (Law::contact(&[&[]]), "group 0 has no coefficients"),
        (Law::contact(&[]).with_cohesion(-1.0), "cohesion is -1.0"),
        (Law::interval(0.0, 1.0).with_cohesion(1.0), "only a contact"),
    ];
    for (law, cause) in faults {
        let error = Cones::from_laws([Law::bilateral(), law]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let cones = Cones::from_laws([Law::bilateral(), Law::contact(&[&[0.5; 4]])]).unwrap();
    let error = Problem::local(CsMat::eye(4), vec![0.0; 4], cones).unwrap_err().to_string();
    assert!(error.contains("constraint 1 (contact 0) is the first that does not fit"), "{error}");
}

#[test]
fn a_rolling_coefficient_of_zero_gives_the_plain_cone_s_answer() {
    let laws = vec![Law::contact(&[&[0.3; 2], &[0.0; 2]]); 81];
    let free = rolling_pile(3, 1).replace().cones(Cones::from_laws(laws).unwrap()).build().unwrap();
    let expected = converged("auto", &pile(3, 1), &Options::default().tolerance(1e-10));
    for solver in ["auto", "apgd", "newton"] {
        let solution = converged(solver, &free, &Options::default().tolerance(1e-10));
        assert_close(&[solution.objective()], &[expected.objective()], 1e-8);
        assert!(solution.impulses().chunks(5).all(|contact| contact[3..] == [0.0; 2]));
    }
}

#[test]
fn a_conflict_counts_only_the_directions_that_have_no_end() {
    let opposed = |law: Law| {
        let cones = Cones::from_laws([law, Law::contact(&[&[0.5], &[0.1]]).with_cohesion(1.0)]).unwrap();
        let d = dense(&[&[1.0, 1.0, 0.0, 0.0], &[0.0, 0.0, 1.0, 0.0], &[0.0, 0.0, 0.0, 1.0]]);
        let problem =
            Problem::global(CsMat::eye(3), d, vec![0.0; 3], vec![1.0, -1.0, 0.0, 0.0], cones).unwrap();
        solve("auto", &problem, &Options::default())
    };
    assert_eq!(opposed(Law::interval(-100.0, 2.0)).status(), Status::Converged);
    let solution = opposed(Law::interval(f64::NEG_INFINITY, 2.0));
    assert!(solution.certificate().unwrap().conflict().contains(&Constraint::Interval(0)));
}

#[test]
fn a_pile_of_rolling_spheres_is_solved_under_both_models() {
    for &model in Model::ALL {
        converged("auto", &rolling_pile(5, 1), &Options::default().model(model));
    }
}

#[test]
fn replacing_data_keeps_the_rest() {
    let problem = pile(2, 1).with_title("pile").with_model(Model::Coulomb);
    let problem = problem.clone().with_file_rows((0..problem.rows()).rev().collect()).unwrap();
    let doubled: Vec<f64> = problem.k().unwrap().iter().map(|k| 2.0 * k).collect();
    let new = problem.replace().k(&doubled).mu(&[0.1]).build().unwrap();
    assert_eq!((new.title(), new.model(), new.file_rows()), ("pile", Model::Coulomb, problem.file_rows()));
    assert!(std::ptr::eq(new.m().unwrap(), problem.m().unwrap()) && new.cones().mu() == [0.1; 24]);
    assert_close(new.r(), &Vec::from_iter(problem.r().iter().map(|r| 2.0 * r)), 1e-15);
    assert_eq!(problem.replace().r(problem.r()).build().unwrap_err().field(), "r");
    assert_eq!(problem.replace().mu(&[0.1, 0.2]).build().unwrap_err().field(), "mu");
}

/// The same problem with lengths in another unit. Rows beyond a contact's first group are angular.
fn in_unit(problem: &Problem, length: f64) -> (Problem, Vec<f64>) {
    let (mut impulse_factors, mut laws) = (Vec::new(), Vec::new());
    for law in problem.cones().laws() {
        let factor = |group: usize| if group == 0 { 1.0 } else { length };
        let groups: Vec<Vec<f64>> =
            law.groups().zip(0..).map(|(mu, at)| mu.iter().map(|mu| mu * factor(at)).collect()).collect();
        impulse_factors.push(length);
        impulse_factors
            .extend(law.groups().zip(0..).flat_map(|(mu, at)| vec![length * factor(at); mu.len()]));
        laws.push(match law.bounds() {
            Some((lower, upper)) => Law::interval(length * lower, length * upper),
            None => Law::contact(&Vec::from_iter(groups.iter().map(Vec::as_slice)))
                .with_cohesion(length * law.cohesion()),
        });
    }
    // Impulse times velocity is an energy, which goes with the square of the unit.
    let velocity = |row: usize| length * length / impulse_factors[row];
    let mut n = sprs::TriMat::new((problem.rows(), problem.rows()));
    problem.assemble_n().iter().for_each(|(value, (row, col))| {
        n.add_triplet(row, col, velocity(row) * value / impulse_factors[col])
    });
    let r: Vec<f64> = problem.r().iter().enumerate().map(|(row, r)| velocity(row) * r).collect();
    (Problem::local(n.to_csr(), r, Cones::from_laws(laws).unwrap()).unwrap(), impulse_factors)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_planted_solution_has_no_residual(seed: u64, coulomb: bool) {
        let (problem, solution) = planted_laws(seed, if coulomb { Model::Coulomb } else { Model::Relaxed });
        for kind in [Residual::Scaled, Residual::Fclib, Residual::Max] {
            prop_assert!(problem.residual(&solution, problem.model(), kind) < 1e-12, "{}", kind);
        }
    }

    #[test]
    fn under_the_relaxed_model_every_solver_matches_clarabel(seed: u64) {
        let (global, planted) = planted_laws(seed, Model::Relaxed);
        let (expected, options) = (global.body_velocities(&planted).unwrap(), Options::default().tolerance(1e-5));
        let reference = converged("clarabel", &global, &options);
        assert_close(reference.velocities().unwrap(), &expected, 1e-2);
        for solver in any_law_solvers().into_iter().chain(["newton:form=dual".into(), "clarabel:form=dual".into()]) {
            for problem in [&global, &localized(&global)].into_iter().take(if PRIMAL.contains(&solver.as_str()) { 1 } else { 2 }) {
                let solution = converged(&solver, problem, &options);
                assert_close(&global.body_velocities(solution.impulses()).unwrap(), reference.velocities().unwrap(), 1e-2);
            }
        }
    }

    #[test]
    fn under_coulomb_s_model_auto_solves_every_mix(seed: u64, kind in prop_oneof![Just(Residual::Scaled), Just(Residual::Fclib)]) {
        let problem = planted_laws(seed, Model::Coulomb).0;
        converged("auto", &problem, &Options::default().residual(kind));
        converged("auto", &localized(&problem), &Options::default().model(Model::Coulomb).residual(kind));
    }

    /// z − P(z) is normal to the set at P(z), in the problem's own variables.
    #[test]
    fn the_projection_is_the_nearest_admissible_point(seed: u64) {
        let cones = random_laws(seed).cones().clone();
        let projected = |seed: u64| {
            let mut x = random_vector(seed, cones.rows());
            cones.project(&mut x);
            x
        };
        let (z, x) = (random_vector(seed, cones.rows()), projected(seed));
        let mut again = x.clone();
        cones.project(&mut again);
        assert_close(&again, &x, 1e-13);
        for (_, rows) in cones.constraints() {
            for other in (1..20).map(|offset| projected(seed.wrapping_add(offset))) {
                prop_assert!(rows.clone().map(|row| (z[row] - x[row]) * (other[row] - x[row])).sum::<f64>() < 1e-13);
            }
        }
    }

    #[test]
    fn the_unit_of_length_changes_no_scaled_residual(seed: u64, power in -3..=3, coulomb: bool) {
        let problem = random_laws(seed);
        // A row without friction has no coefficient to carry its unit.
        prop_assume!(problem.cones().laws().all(|law| law.groups().flatten().all(|&mu| mu > 0.0)));
        let ((scaled, factors), x) = (in_unit(&problem, 10f64.powi(power)), random_vector(seed, problem.rows()));
        let (model, moved) = (if coulomb { Model::Coulomb } else { Model::Relaxed }, Vec::from_iter(x.iter().zip(factors).map(|(x, factor)| x * factor)));
        assert_close(&[scaled.residual(&moved, model, Residual::Scaled)], &[problem.residual(&x, model, Residual::Scaled)], 1e-11);
    }
}
