//! Where no derivative exists, smoothing, and what is refused.

use ccp_core::{Cones, Constraint, Friction, Law, Model, Problem};
use ccp_sensitivity::{Change, Derivative, impulse_range, least_impulses};
use ccp_solvers::Options;
use ccp_tests::{assert_close, difference, random_vector};
use sprs::CsMat;

use crate::{MODELS, attempt, given, plate, solution, solved, table};

/// One constraint with N = I, after a bilateral row.
fn single(law: Law, r: &[f64], model: Model) -> Problem {
    let cones = Cones::from_laws([Law::bilateral(), law]).unwrap();
    Problem::local(CsMat::eye(1 + r.len()), [&[1.0], r].concat(), cones).unwrap().with_model(model)
}

fn cone(r: [f64; 3], model: Model) -> Problem {
    Problem::local(CsMat::eye(3), r.to_vec(), Cones::new(3, vec![0.5]).unwrap()).unwrap().with_model(model)
}

#[test]
fn each_kind_of_edge_is_named_and_gets_the_derivative_of_its_closed_side() {
    let (contact, rolling) = (Constraint::Contact(0), Law::contact(&[&[0.5; 2], &[0.1; 2]]));
    for model in MODELS {
        let lift = f64::from(model == Model::Relaxed);
        let pyramid = |r| cone(r, model).with_friction(Friction::Pyramid, None).unwrap();
        // A problem, the constraint at fault, and a change of r that closes it or makes it stick.
        let cases: [(Problem, Constraint, &[f64]); 9] = [
            (cone([0.0; 3], model), contact, &[-1.0, 0.1, 0.2]),
            (cone([0.5 * lift, 0.6, 0.8], model), contact, &[-1.0, 0.1, 0.2]),
            (cone([-1.0, 0.3, 0.4], model), contact, &[-1.0, 0.1, 0.2]),
            (pyramid([-1.0, 2.0, 0.5 + 0.3 * lift]), contact, &[0.0, 0.0, -1.0]),
            (
                single(rolling.clone(), &[-1.0, 2.0 * (1.0 - lift), 0.0, 0.1, 0.0], model),
                contact,
                &[0.0, -1.0, 0.1, 0.1, 0.0, 0.1],
            ),
            (
                single(Law::contact(&[&[0.5]]).with_cohesion(0.3), &[0.3, 0.0], model),
                contact,
                &[0.0, -1.0, 0.1],
            ),
            (single(Law::unilateral(), &[0.0], model), Constraint::Unilateral(0), &[1.0, -1.0]),
            (single(Law::interval(-1.0, 2.0), &[1.0], model), Constraint::Interval(0), &[1.0, -1.0]),
            (single(Law::interval(-1.0, 2.0), &[-2.0], model), Constraint::Interval(0), &[1.0, 1.0]),
        ];
        for (index, (problem, culprit, change)) in cases.into_iter().enumerate() {
            let moved = |step: f64| {
                let r: Vec<f64> =
                    problem.r().iter().zip(change).map(|(r, change)| r + step * change).collect();
                let options = Options::default()
                    .tolerance(if step.abs() < 1e-5 { 0.0 } else { 1e-10 })
                    .max_iterations(500);
                attempt(&problem.replace().r(&r).build().unwrap(), "pgs", options)
            };
            let (exact, closed) = (moved(0.0), moved(1e-7));
            let expected: Vec<f64> =
                closed.impulses().iter().zip(exact.impulses()).map(|(a, b)| (a - b) * 1e7).collect();
            for solver in ["auto", "apgd", "newton"] {
                let derivative = Derivative::new(&solved(&problem, solver, Options::default()), 0.0).unwrap();
                assert_eq!(derivative.edges().unwrap(), [culprit], "{model} {index} {solver}");
                let tangent = derivative.jvp(&Change::default().r(change)).unwrap();
                assert!(
                    difference(tangent.impulses(), &expected) < 1e-5,
                    "{model} {index} {solver}: {tangent:?}"
                );
            }
            for step in [1e-4, -1e-4] {
                assert!(Derivative::new(&moved(step), 0.0).unwrap().exists().unwrap(), "{model} {index}");
            }
        }
    }
}

#[test]
fn an_edge_that_other_impulses_avoid_is_none() {
    let centred = Derivative::new(&given(&table([0.0, 0.0]), &[0.5, 0.0, 0.5, 0.0]), 0.0).unwrap();
    assert!(centred.exists().unwrap() && centred.is_redundant().unwrap());
    // The impulses of least norm leave the far leg without load, but others do not.
    let aside = Derivative::new(&given(&table([0.7, 0.7]), &[0.7, 0.15, 0.0, 0.15]), 0.0).unwrap();
    assert!(aside.exists().unwrap() && aside.is_redundant().unwrap());
    let tipping = Derivative::new(&solution(&table([1.0, 0.0])), 0.0).unwrap();
    assert_eq!(tipping.edges().unwrap(), [1, 2].map(Constraint::Unilateral));
    assert!(!tipping.is_redundant().unwrap());
}

#[test]
fn sliding_contacts_whose_shares_of_the_load_matter_have_no_derivative() {
    let exists = |k, model| {
        let solution = solved(&plate(k, model), "auto", Options::default().tolerance(1e-11));
        Derivative::new(&solution, 0.0).unwrap().exists().unwrap()
    };
    let (along, across) = ([2.0, 0.0, -1.0, 0.0, 0.0, 0.0], [1.5, 1.5, -1.0, 0.0, 0.0, 0.0]);
    assert!(exists(along, Model::Relaxed) && exists(along, Model::Coulomb));
    // The least spin lifts two corners more than the other two.
    assert!(!exists(across, Model::Relaxed));
    // The friction's torque depends on which diagonal carries the load.
    assert!(!exists([1.5, 1.5, -1.0, 0.0, 0.0, 1.0], Model::Coulomb));
}

#[test]
fn smoothing_sees_across_a_near_edge_and_vanishes_with_its_width() {
    for model in MODELS {
        let slope = |r, smoothing, change: Change, row: usize| {
            Derivative::new(&solution(&cone(r, model)), smoothing).unwrap().jvp(&change).unwrap().impulses()
                [row]
        };
        let (press, roughen) = (Change::default().r(&[-1.0, 0.0, 0.0]), Change::default().mu(&[1.0]));
        let (near, far, about_to_slip) = ([0.001, 0.0, 0.0], [10.0, 0.0, 0.0], [-1.0, 0.499, 0.0]);
        assert_eq!((slope(near, 0.0, press, 0), slope(about_to_slip, 0.0, roughen, 1)), (0.0, 0.0));
        assert!((slope(near, 0.01, press, 0) - 0.475).abs() < 1e-3 && slope(far, 0.01, press, 0) < 2e-6);
        assert!((-0.6..-0.3).contains(&slope(about_to_slip, 0.01, roughen, 1)));

        for seed in 0..20 {
            let (problem, impulses) = ccp_tests::planted_laws(seed, model);
            let (solution, k) = (given(&problem, &impulses), random_vector(seed, problem.k().unwrap().len()));
            let [exact, smooth] = [0.0, 1e-7].map(|smoothing| Derivative::new(&solution, smoothing).unwrap());
            if exact.exists().unwrap() {
                let [exact, smooth] =
                    [exact, smooth].map(|each| each.jvp(&Change::default().k(&k).mu(&[1.0])).unwrap());
                assert_close(smooth.velocities(), exact.velocities(), 1e-5);
            }
        }
    }
}

#[test]
fn a_frictionless_contact_has_the_derivative_of_a_rising_mu() {
    let smooth = cone([-1.0, 0.6, 0.8], Model::Coulomb).replace().mu(&[0.0]).build().unwrap();
    let tangent =
        Derivative::new(&solution(&smooth), 0.0).unwrap().jvp(&Change::default().mu(&[1.0])).unwrap();
    assert_close(tangent.impulses(), &[0.0, -0.6, -0.8], 1e-7);
}

#[test]
fn what_is_no_solution_or_does_not_fit_is_refused() {
    let problem = cone([-1.0, 2.0, 0.0], Model::Coulomb);
    let early = attempt(&problem, "pgs", Options::default().max_iterations(0));
    let derivative = Derivative::new(&solution(&problem), 0.0).unwrap();
    let refusals = [
        (Derivative::new(&early, 0.0).err(), "ended as iteration_limit"),
        (impulse_range(&early, &[0.0; 3]).err(), "ended as iteration_limit"),
        (least_impulses(&early).err(), "ended as iteration_limit"),
        (Derivative::new(&solution(&problem), -1.0).err(), "smoothing is -1"),
        (
            derivative.jvp(&Change::default().k(&[1.0])).err(),
            "k: cannot change, since this problem is given by N and r",
        ),
        (derivative.jvp(&Change::default().n(&CsMat::eye(2))).err(), "N: expected the shape (3, 3)"),
        (derivative.jvp(&Change::default().mu(&[1.0; 2])).err(), "mu: expected 1 values"),
        (derivative.vjp(None, Some(&[0.0, f64::NAN, 0.0])).err(), "impulses: entry 1 is NaN"),
        (impulse_range(&solution(&problem), &[1.0]).err(), "weights: expected 3 values"),
    ];
    for (error, words) in refusals {
        assert!(error.as_ref().is_some_and(|error| error.to_string().contains(words)), "{error:?}");
    }
}

#[test]
fn a_problem_without_contacts_follows_its_mass() {
    let (d, cones) = (CsMat::zero((2, 0)), Cones::new(3, vec![]).unwrap());
    let free =
        Problem::global(CsMat::eye(2).map(|one: &f64| 4.0 * one), d, vec![1.0; 2], vec![], cones).unwrap();
    let derivative = Derivative::new(&solution(&free), 0.0).unwrap();
    assert_eq!(derivative.vjp(Some(&[1.0, 2.0]), None).unwrap().k().unwrap(), [0.25, 0.5]);
    assert!(derivative.exists().unwrap() && !derivative.is_redundant().unwrap());
    assert!(least_impulses(&solution(&free)).unwrap().is_empty());
}
