//! The impulses that a problem leaves undetermined.

use ccp_core::{Cones, Friction, Law, Model, Problem, Residual};
use ccp_sensitivity::{Derivative, ImpulseSet, Point, impulse_range, least_impulses};
use ccp_solvers::Options;
use ccp_tests::{SETS, assert_close, difference, in_repository, localized, random_problem, random_vector};
use sprs::CsMat;

use crate::{MODELS, attempt, dot, from_columns, given, plate, solution, solved, table, unit};

const INFINITY: f64 = f64::INFINITY;

#[track_caller]
fn assert_range(found: (f64, f64), expected: (f64, f64)) {
    let is_near = |found: f64, expected: f64| found == expected || (found - expected).abs() < 1e-6;
    assert!(is_near(found.0, expected.0) && is_near(found.1, expected.1), "{found:?}, not {expected:?}");
}

#[test]
fn the_legs_of_a_table_trade_load_between_its_diagonals() {
    for ([x, y], solver) in
        [([0.0, 0.0], "auto"), ([0.3, -0.2], "pgs"), ([0.7, 0.7], "ipm"), ([1.0, 0.4], "apgd")]
    {
        for problem in [table([x, y]), localized(&table([x, y]))] {
            let solution = solved(&problem, solver, Options::default());
            // The legs carry (1 ± x ± y)/4 + s·(1, −1, 1, −1), and none can pull.
            let even = crate::LEGS.map(|[a, b]| (1.0 + a * x + b * y) / 4.0);
            let (least, most) = (-even[0].min(even[2]), even[1].min(even[3]));
            let legs = [0, 1, 2, 3]
                .map(|leg| if leg % 2 == 0 { [least, most] } else { [-most, -least] }.map(|s| even[leg] + s));
            for (leg, expected) in legs.into_iter().enumerate() {
                assert_range(impulse_range(&solution, &unit(4, leg)).unwrap(), expected.into());
            }
            let set = ImpulseSet::new(Point::new(problem, solution.impulses().to_vec(), None), None).unwrap();
            let ranges = set.first_row_ranges(&mut || {}).unwrap();
            assert_close(&Vec::from_iter(ranges.into_iter().flatten().flatten()), legs.as_flattened(), 1e-6);
            assert_range(impulse_range(&solution, &[1.0; 4]).unwrap(), (1.0, 1.0));
            let s = 0f64.max(least).min(most);
            assert_close(
                &least_impulses(&solution).unwrap(),
                &[even[0] + s, even[1] - s, even[2] + s, even[3] - s],
                1e-6,
            );
        }
    }
}

#[test]
fn a_wedged_block_needs_its_weight_over_twice_mu_and_can_take_any_more() {
    let d = from_columns(&[[1.0, 0.0, 0.0], [0.0, 1.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 1.0]]);
    for model in MODELS {
        let cones = Cones::new(2, vec![0.4; 2]).unwrap();
        let block =
            Problem::global(CsMat::eye(3), d.clone(), vec![0.0, -1.0, 0.0], vec![0.0; 4], cones).unwrap();
        let held = given(&block.with_model(model), &[3.0, 0.5, 3.0, 0.5]);
        assert_range(impulse_range(&held, &unit(4, 0)).unwrap(), (1.25, INFINITY));
        assert_range(impulse_range(&held, &[-1.0, 0.0, -1.0, 0.0]).unwrap(), (-INFINITY, -2.5));
        assert_range(impulse_range(&held, &unit(4, 1)).unwrap(), (0.5, 0.5));
        assert_close(&least_impulses(&held).unwrap(), &[1.25, 0.5, 1.25, 0.5], 1e-6);
        let set = ImpulseSet::new(Point::new(held.problem().clone(), held.impulses().to_vec(), None), None)
            .unwrap();
        set.first_row_ranges(&mut || {})
            .unwrap()
            .into_iter()
            .for_each(|ends| assert_range(ends.unwrap().into(), (1.25, INFINITY)));
    }
}

#[test]
fn other_laws_and_sets_bound_a_self_stress_as_they_should() {
    // Two rows that push one body the same way, under a load of 1.
    let pair = |first: Law, second: Law| {
        let (d, cones) = (from_columns(&[[1.0], [1.0]]), Cones::from_laws([first, second]).unwrap());
        let problem = Problem::global(CsMat::eye(1), d, vec![-1.0], vec![0.0; 2], cones).unwrap();
        impulse_range(&solution(&problem), &[1.0, 0.0]).unwrap()
    };
    assert_range(pair(Law::bilateral(), Law::bilateral()), (-INFINITY, INFINITY));
    assert_range(pair(Law::bilateral(), Law::interval(-0.5, 0.25)), (0.75, 1.5));
    assert_range(pair(Law::unilateral(), Law::contact(&[]).with_cohesion(0.5)), (0.0, 1.5));
    assert!((pair(Law::bilateral(), Law::interval(-1e30, 2.0)).1 / 1e30 - 1.0).abs() < 1e-4);

    // A plate at rest can be stretched along a diagonal, which then carries all its weight.
    let (resting, mut stretch) = (plate([0.0, 0.0, -1.0, 0.0, 0.0, 0.0], Model::Coulomb), [0.0; 12]);
    (stretch[1], stretch[2], stretch[7], stretch[8]) = (1.0, 1.0, -1.0, -1.0);
    for (set, most) in [
        (Friction::Cone, 0.5f64.sqrt()),
        (Friction::Pyramid, 1.0),
        (Friction::Polygon(4), 0.5),
        (Friction::None, 0.0),
    ] {
        let solution = solved(&resting, "auto", Options::default().friction(set));
        assert_range(impulse_range(&solution, &stretch).unwrap(), (-most, most));
    }
    // Sliding corners have no friction to spare, but still trade their load.
    for model in MODELS {
        let sliding = solved(&plate([1.2, 1.6, -1.0, 0.0, 0.0, 0.0], model), "pgs", Options::default());
        let load: f64 = sliding.impulses().iter().step_by(3).sum();
        assert_range(impulse_range(&sliding, &unit(12, 0)).unwrap(), (0.0, 0.5 * load));
    }
}

#[test]
fn every_solvers_answer_lies_in_one_range_and_has_the_same_least_impulses() {
    let (mut faults, mut redundant) = (Vec::new(), 0);
    for seed in 0..400 {
        // Without gaps, many more contacts close than the bodies need.
        let problem = random_problem(seed);
        let problem = if problem.is_global() {
            problem.replace().b(&vec![0.0; problem.rows()]).build().unwrap()
        } else {
            problem
        };
        let (set, weights) = (SETS[seed as usize % SETS.len()], random_vector(seed, problem.rows()));
        let mut options = Options::default().friction(set).tolerance(1e-10).max_iterations(5000);
        options.normal_estimate = set.has_fixed_bounds().then(|| vec![0.7; problem.cones().contacts()]);
        let [first, second] = ["pgs", "newton"].map(|solver| attempt(&problem, solver, options.clone()));
        if !(first.is_converged() && second.is_converged()) {
            continue;
        }
        let [least, other] = [&first, &second].map(|solution| least_impulses(solution).unwrap());
        let ((low, high), ends) =
            (impulse_range(&first, &weights).unwrap(), impulse_range(&second, &weights).unwrap());
        let slack = 1e-5 * dot(&least, &least).sqrt();
        let is_near = |a: f64, b: f64| a == b || (a - b).abs() <= slack + 1e-5 * a.abs();
        let is_redundant = Derivative::new(&first, 0.0).unwrap().is_redundant().unwrap();
        let checks = [
            difference(&least, &other) < 1e-5,
            first.problem().residual(&least, Model::Relaxed, Residual::Scaled) < 1e-6,
            dot(&least, &least) <= dot(first.impulses(), first.impulses()) * (1.0 + 1e-7),
            is_near(low, ends.0) && is_near(high, ends.1),
            [&least, second.impulses()]
                .iter()
                .all(|each| (low - slack..=high + slack).contains(&dot(&weights, each))),
            is_redundant == (high - low > slack),
        ];
        faults.extend(checks.contains(&false).then_some((seed, checks, (low, high), ends)));
        redundant += usize::from(is_redundant);
    }
    assert!(faults.is_empty() && redundant >= 30, "{redundant}: {faults:?}");
}

#[test]
#[ignore = "needs ../shared"]
fn the_vault_gets_a_range() {
    let vault = ccp_io::read(in_repository("../shared/problems/vault/armadillo-mu0.4.mat")).unwrap();
    let (solution, weights) = (solution(&vault), random_vector(1, vault.rows()));
    let ((low, high), least) =
        (impulse_range(&solution, &weights).unwrap(), least_impulses(&solution).unwrap());
    assert!(vault.residual(&least, vault.model(), Residual::Scaled) < 1e-6);
    assert!(
        [&least, solution.impulses()]
            .iter()
            .all(|each| low < dot(&weights, each) && dot(&weights, each) < high)
    );
}

#[test]
fn a_table_without_mass_has_the_same_range_and_no_derivative_once_it_can_tip() {
    let statics = |load| table(load).replace().m(CsMat::eye(3).map(|_: &f64| 0.0)).build().unwrap();
    let standing = solution(&statics([0.3, -0.2]));
    assert_range(impulse_range(&standing, &unit(4, 0)).unwrap(), (0.05, 0.4));
    assert_close(&least_impulses(&standing).unwrap(), &[0.275, 0.125, 0.225, 0.375], 1e-6);
    assert!(Derivative::new(&standing, 0.0).unwrap().is_redundant().unwrap());

    let on_two_legs = solution(&statics([0.0, 0.0]).replace().b(&[0.0, 1.0, 0.0, 1.0]).build().unwrap());
    assert!(Derivative::new(&on_two_legs, 0.0).unwrap_err().to_string().contains("no resistance"));
    assert_range(impulse_range(&on_two_legs, &unit(4, 0)).unwrap(), (0.5, 0.5));
}
