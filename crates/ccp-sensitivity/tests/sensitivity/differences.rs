//! `jvp` against central differences, and `vjp` against `jvp`.

use ccp_core::{Model, Problem, Solution};
use ccp_sensitivity::{Change, Derivative, Tangent};
use ccp_solvers::Options;
use ccp_tests::{
    SETS, difference, localized, pile, planted_coupled, planted_laws, random_global, random_vector,
    with_skew_mass,
};
use sprs::CsMat;

use crate::{MODELS, attempt, dot, plate, solved};

const STEP: f64 = 1e-6;
const INPUTS: [&str; 8] = ["k", "b", "r", "mu", "M", "D", "N", "compliance"];

/// A random change of one input, on its own pattern.
struct Direction {
    name: &'static str,
    values: Vec<f64>,
    /// The input, and the change, if they are matrices.
    matrices: Option<[CsMat<f64>; 2]>,
    input: Vec<f64>,
}

impl Direction {
    fn new(problem: &Problem, name: &'static str, seed: u64) -> Option<Self> {
        let matrix = match name {
            "M" => Some(problem.m()?),
            "D" => Some(problem.d()?),
            "N" => Some(problem.n()?),
            "compliance" => Some(problem.compliance()?),
            _ => None,
        };
        let contacts = problem.cones().laws().filter(|law| law.bounds().is_none());
        let sliding =
            |law: ccp_core::Law| law.groups().next().map_or(0.0, |mu| mu.iter().copied().fold(0.0, f64::max));
        let input = match name {
            "k" => problem.k()?.to_vec(),
            "b" => problem.b()?.to_vec(),
            "r" => (!problem.is_global()).then(|| problem.r().to_vec())?,
            "mu" => Some(contacts.map(sliding).collect::<Vec<_>>()).filter(|mu| !mu.is_empty())?,
            _ => matrix?.data().to_vec(),
        };
        let mut values = random_vector(seed, input.len());
        // A coefficient or a diagonal entry of 0 cannot fall.
        if ["mu", "N", "compliance"].contains(&name) {
            values.iter_mut().zip(&input).for_each(|(value, &input)| *value *= f64::from(input != 0.0));
        }
        let matrices = matrix.map(|matrix| [matrix.clone(), with_values(matrix, &values)]);
        Some(Self { name, values, matrices, input })
    }

    fn change(&self) -> Change<'_> {
        let (change, matrix) = (Change::default(), || &self.matrices.as_ref().unwrap()[1]);
        match self.name {
            "k" => change.k(&self.values),
            "b" => change.b(&self.values),
            "r" => change.r(&self.values),
            "mu" => change.mu(&self.values),
            "M" => change.m(matrix()),
            "D" => change.d(matrix()),
            "N" => change.n(matrix()),
            _ => change.compliance(matrix()),
        }
    }

    fn moved(&self, problem: &Problem, step: f64) -> Problem {
        let values: Vec<f64> =
            self.input.iter().zip(&self.values).map(|(input, change)| input + step * change).collect();
        let (replace, matrix) =
            (problem.replace(), || with_values(&self.matrices.as_ref().unwrap()[0], &values));
        let replaced = match self.name {
            "k" => replace.k(&values),
            "b" => replace.b(&values),
            "r" => replace.r(&values),
            "mu" => replace.mu(&values),
            "M" => replace.m(matrix()),
            "D" => replace.d(matrix()),
            "N" => replace.n(matrix()),
            _ => replace.compliance(matrix()),
        };
        replaced.build().unwrap()
    }

    /// The derivative along it, as `vjp` gives it.
    fn slope(&self, derivative: &Derivative, velocities: &[f64], impulses: &[f64]) -> f64 {
        let gradient = derivative.vjp(Some(velocities), Some(impulses)).unwrap();
        let entries = |matrix: Option<CsMat<f64>>| matrix.unwrap().data().to_vec();
        let own = match self.name {
            "k" => gradient.k().unwrap().to_vec(),
            "b" => gradient.b().unwrap().to_vec(),
            "r" => gradient.r().unwrap().to_vec(),
            "mu" => gradient.mu().to_vec(),
            "M" => entries(gradient.m()),
            "D" => entries(gradient.d()),
            "N" => entries(gradient.n()),
            _ => entries(gradient.compliance()),
        };
        assert_eq!(own.len(), self.values.len());
        dot(&own, &self.values)
    }
}

fn with_values(pattern: &CsMat<f64>, values: &[f64]) -> CsMat<f64> {
    let mut matrix = pattern.clone();
    matrix.data_mut().copy_from_slice(values);
    matrix
}

/// The velocities and the impulses of the solution that lies near another, to rounding.
fn outputs_near(problem: &Problem, near: &Solution) -> [Vec<f64>; 2] {
    let mut options = Options::default().tolerance(1e-15).max_iterations(40).warm_start(near.impulses());
    options.normal_estimate = near.normal_estimate().map(<[f64]>::to_vec);
    let found = attempt(problem, "newton:epsilon=1e-4", options.clone());
    let found = attempt(problem, "apgs", options.max_iterations(3000).warm_start(found.impulses()));
    assert!(found.residual() < 1e-12, "{:e}", found.residual());
    let velocities = found.velocities().map(<[f64]>::to_vec);
    [velocities.unwrap_or_else(|| problem.constraint_velocities(found.impulses())), found.impulses().to_vec()]
}

/// The errors of a tangent's velocities and impulses, over the larger of their size and 1.
fn errors(solution: &Solution, direction: &Direction, tangent: &Tangent) -> [f64; 2] {
    let [ahead, behind] =
        [STEP, -STEP].map(|step| outputs_near(&direction.moved(solution.problem(), step), solution));
    [(0, tangent.velocities()), (1, tangent.impulses())].map(|(at, found)| {
        let expected =
            ahead[at].iter().zip(&behind[at]).map(|(ahead, behind)| (ahead - behind) / (2.0 * STEP));
        difference(&[found, &[1.0]].concat(), &expected.chain([1.0]).collect::<Vec<_>>())
    })
}

fn factored(problem: &Problem) -> Problem {
    let (m, d) = (problem.m().unwrap().clone(), problem.d().unwrap().clone());
    let local = Problem::factored(m, d, problem.r().to_vec(), problem.cones().clone()).unwrap();
    problem.compliance().iter().fold(local, |local, &c| local.with_compliance(c.clone()).unwrap())
}

/// Solutions for every law and friction set, under both models, in every form.
fn solutions() -> impl Iterator<Item = (u64, Solution)> {
    let cases = (0..112).flat_map(|seed| MODELS.map(|model| (seed, model)));
    cases.filter_map(|(seed, model): (u64, Model)| {
        let mut options = Options::default().model(model).tolerance(1e-11).max_iterations(3000);
        let global = if seed % 2 == 0 {
            planted_laws(seed / 2, model).0
        } else {
            let (problem, set) = (random_global(seed), SETS[seed as usize % SETS.len()]);
            let estimate = vec![0.7; problem.cones().contacts()];
            options.normal_estimate = set.has_fixed_bounds().then(|| estimate.clone());
            problem.with_friction(set, Some(&estimate)).unwrap()
        };
        let problem = match seed / 2 % 4 {
            0 => localized(&global),
            1 => factored(&global),
            2 if seed % 3 == 0 => with_skew_mass(&global, 0.1),
            _ => global,
        };
        Some((seed, attempt(&problem, "auto", options))).filter(|(_, solution)| solution.is_converged())
    })
}

fn directions(solution: &Solution, seed: u64) -> impl Iterator<Item = Direction> {
    INPUTS.into_iter().filter_map(move |name| Direction::new(solution.problem(), name, seed))
}

#[test]
fn jvp_is_the_limit_of_central_differences_for_every_input() {
    let (mut counts, mut faults) = ([[0; 2]; INPUTS.len()], Vec::new());
    for (seed, solution) in solutions() {
        let derivative = Derivative::new(&solution, 0.0).unwrap();
        if !derivative.exists().unwrap() || derivative.is_redundant().unwrap() {
            continue;
        }
        for direction in directions(&solution, seed) {
            let errors = errors(&solution, &direction, &derivative.jvp(&direction.change()).unwrap());
            faults.extend(errors.iter().any(|&error| error > 1e-5).then_some((
                seed,
                solution.model(),
                direction.name,
                errors,
            )));
            let input = INPUTS.iter().position(|&name| name == direction.name).unwrap();
            counts[input][usize::from(solution.model() == Model::Coulomb)] += 1;
        }
    }
    assert!(faults.is_empty(), "{faults:?}");
    assert!(counts.as_flattened().iter().all(|&count| count >= 10), "{counts:?}");
}

/// Problems with more contacts than they need.
fn redundant_solutions() -> Vec<(u64, Solution)> {
    let loads = [[0.1, 0.2, -1.0, 0.1, 0.0, 0.1], [2.0, 0.0, -1.0, 0.0, 0.0, 0.0]];
    let plates = loads.into_iter().flat_map(|k| MODELS.map(|model| plate(k, model)));
    let piles = (0..6).map(|seed| pile(2 + seed as usize / 2, seed).replace().mu(&[2.0]).build().unwrap());
    let tight = |problem| solved(&problem, "auto", Options::default().tolerance(1e-11));
    let all = (1000..).zip(plates.chain(piles).map(tight)).chain(solutions());
    all.filter(|(_, solution)| Derivative::new(solution, 0.0).unwrap().is_redundant().unwrap()).collect()
}

#[test]
fn redundant_relaxed_velocities_keep_their_derivative_in_k() {
    let (mut count, mut faults) = (0, Vec::new());
    for (seed, solution) in
        redundant_solutions().iter().filter(|(_, solution)| solution.model() == Model::Relaxed)
    {
        let derivative = Derivative::new(solution, 0.0).unwrap();
        if let Some(direction) =
            Direction::new(solution.problem(), "k", *seed).filter(|_| derivative.exists().unwrap())
        {
            let [error, _] = errors(solution, &direction, &derivative.jvp(&direction.change()).unwrap());
            faults.extend((error > 1e-5).then_some((*seed, error)));
            count += 1;
        }
    }
    assert!(faults.is_empty() && count >= 8, "{count}: {faults:?}");
}

#[test]
fn vjp_is_the_transpose_of_jvp() {
    let mut faults = Vec::new();
    for (seed, solution) in solutions().chain(redundant_solutions()) {
        for smoothing in [0.0, 0.05] {
            let derivative = Derivative::new(&solution, smoothing).unwrap();
            for direction in directions(&solution, seed) {
                let tangent = derivative.jvp(&direction.change()).unwrap();
                let outputs = [tangent.velocities(), tangent.impulses()];
                let [velocities, impulses] =
                    [0, 1].map(|at| random_vector(seed + 1 + at as u64, outputs[at].len()));
                let forth = dot(outputs[0], &velocities) + dot(outputs[1], &impulses);
                let size = 1.0 + (dot(outputs[0], outputs[0]) + dot(outputs[1], outputs[1])).sqrt();
                let error = (forth - direction.slope(&derivative, &velocities, &impulses)).abs() / size;
                faults.extend((error.is_nan() || error > 1e-10).then_some((
                    seed,
                    solution.model(),
                    smoothing,
                    direction.name,
                    error,
                )));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:?}");
}

#[test]
fn redundant_contacts_get_the_limit_of_a_vanishing_compliance_from_every_solver() {
    for k in [[0.1, 0.2, -1.0, 0.1, 0.0, 0.1], [2.0, 0.0, -1.0, 0.0, 0.1, 0.0]] {
        let rigid = plate(k, Model::Coulomb);
        let soft = rigid.clone().with_diagonal_compliance(vec![1e-6; 12]).unwrap();
        let expected =
            Derivative::new(&solved(&soft, "auto", Options::default().tolerance(1e-14)), 0.0).unwrap();
        for solver in ["auto", "pgs", "apgd", "nsgs"] {
            let solution = solved(&rigid, solver, Options::default().tolerance(1e-11));
            let derivative = Derivative::new(&solution, 0.0).unwrap();
            assert!(derivative.is_redundant().unwrap() && derivative.exists().unwrap(), "{solver}");
            // The impulses have a limit only where the change is compatible.
            let inputs: &[_] = if k[0] < 1.0 { &["k", "b", "M", "D"] } else { &["mu"] };
            for direction in inputs.iter().filter_map(|name| Direction::new(&rigid, name, 3)) {
                let [found, expected] =
                    [&derivative, &expected].map(|each| each.jvp(&direction.change()).unwrap());
                let [found, expected] = [found, expected].map(|tangent| {
                    let impulses = if direction.name == "k" { tangent.impulses() } else { &[1.0] };
                    [tangent.velocities(), impulses].concat()
                });
                assert!(
                    difference(&found, &expected) < 1e-4,
                    "{solver}, {}: {found:?} {expected:?}",
                    direction.name
                );
            }
        }
    }
}

#[test]
fn masses_and_units_far_apart_change_nothing() {
    // A heavy body rests on a light one, which rests on the floor.
    for (ratio, unit) in [(1e7, 1.0), (1e7, 1e-9), (1e-7, 1e9)] {
        let m = CsMat::new((2, 2), vec![0, 1, 2], vec![0, 1], vec![unit, unit * ratio]);
        let (d, cones) =
            (crate::from_columns(&[[1.0, 0.0], [-1.0, 1.0]]), ccp_core::Cones::new(3, vec![]).unwrap());
        let tower =
            Problem::global(m, d, vec![-unit, -unit * ratio], vec![0.0; 2], cones.with_unilaterals(2))
                .unwrap();
        let derivative =
            Derivative::new(&solved(&tower, "auto", Options::default().tolerance(1e-7)), 0.0).unwrap();
        assert!(derivative.exists().unwrap() && !derivative.is_redundant().unwrap());
        let tangent = derivative.jvp(&Change::default().b(&[-1.0, 0.0])).unwrap();
        ccp_tests::assert_close(tangent.velocities(), &[1.0, 1.0], 1e-7);
        ccp_tests::assert_close(tangent.impulses(), &[unit * (1.0 + ratio), unit * ratio], 1e-7);
    }
}

#[test]
fn soft_bodies_have_derivatives_down_to_a_singular_m() {
    let (mut count, mut faults) = (0, Vec::new());
    for (seed, (nodes, mass)) in
        (0..36).zip([(6, 1.0), (6, 0.0), (60, 1e-9), (60, 0.0), (60, 1e-2), (6, 1e-9)].into_iter().cycle())
    {
        let (problem, _) = planted_coupled(seed, MODELS[seed as usize / 6 % 2], nodes, mass);
        let tight = |problem: &Problem| {
            attempt(problem, "auto", Options::default().tolerance(1e-12).max_iterations(2000))
        };
        let solution = tight(&problem);
        let Some(derivative) = solution.is_converged().then(|| Derivative::new(&solution, 0.0).unwrap())
        else {
            continue;
        };
        if !derivative.exists().unwrap() || derivative.is_redundant().unwrap() {
            continue;
        }
        for direction in ["k", "b", "mu", "D"].iter().filter_map(|name| Direction::new(&problem, name, seed))
        {
            let [ahead, behind] = [1e-5, -1e-5].map(|step| tight(&direction.moved(&problem, step)));
            let ends = ahead.velocities().unwrap().iter().zip(behind.velocities().unwrap());
            let expected: Vec<f64> =
                ends.map(|(ahead, behind)| (ahead - behind) / 2e-5).chain([1.0]).collect();
            let tangent = derivative.jvp(&direction.change()).unwrap();
            let error = difference(&[tangent.velocities(), &[1.0]].concat(), &expected);
            let is_sound = ahead.is_converged() && behind.is_converged();
            faults.extend((is_sound && error > 1e-5).then_some((seed, direction.name, error)));
            count += usize::from(is_sound && mass == 0.0);
        }
    }
    assert!(faults.is_empty() && count >= 12, "{count}: {faults:?}");
}
