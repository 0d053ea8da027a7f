//! The device against scalar code and against the processor's engines. Any adapter will do.

use std::sync::Arc;

use ccp_core::{Cones, Device, Friction, Model, Problem, sprs::TriMat};
use ccp_tests::{
    localized, pile, random_global, random_laws, random_problem, random_vector, rolling_pile, with_skew_mass,
};

use super::context::{Gpu, choose};
use super::engine::OnDevice;
use super::{Adapter, Iteration, upload};
use crate::driver::{Step, Task};
use crate::engine::Engine;
use crate::engine::momentum::AcceleratedSweeps;
use crate::engine::nesterov::ApgdEngine;
use crate::engine::sweeps::{Sweeps, largest_eigenvalue};
use crate::kernel::Order;
use crate::support::small::Vec3;
use crate::support::{Clock, Isa};
use crate::system::cases::{Case, oracle, same};
use crate::{Apgd, Apgs, Auto, Options, Pgs, Registry, Session, SolveError, Solver, Status};

const MODELS: [Model; 2] = [Model::Relaxed, Model::Coulomb];

fn case(problem: &Problem, model: Model) -> Case {
    Case::new(&problem.clone().with_model(model), Isa::best(), 1)
}

fn on(gpu: Arc<Gpu>, case: &Case, iteration: Iteration) -> Result<OnDevice, SolveError> {
    let task = Task::new(case.problem.clone(), Options::default(), Clock::start(None, None), 1);
    OnDevice::new(gpu, &task, case.setup(), &case.x, iteration)
}

fn on_device(case: &Case, iteration: Iteration) -> OnDevice {
    on(Gpu::shared().unwrap(), case, iteration).unwrap()
}

fn after(engine: &mut dyn Engine, case: &Case, steps: usize) -> Vec<Vec3> {
    (0..steps).for_each(|_| assert!(matches!(engine.step(&case.system), Step::Estimated(_))));
    engine.iterate(&case.system).to_vec()
}

fn gpu_options() -> Options {
    Options::default().device(Device::Gpu)
}

/// A plate on this many spheres, with a soft joint on three bodies for every tenth of them.
fn plate(spheres: usize) -> Problem {
    let (dofs, joints) = (6 * (spheres + 1), spheres / 10);
    let (rows, mut values) = (3 * spheres + joints, random_vector(7, 60 * spheres).into_iter());
    let mut d = TriMat::new((dofs, rows));
    for (row, axis) in (0..3 * spheres).flat_map(|row| (0..6).map(move |axis| (row, axis))) {
        let own = values.next().unwrap();
        d.add_triplet(6 * (row / 3 + 1) + axis, row, own);
        d.add_triplet(axis, row, -0.1 * if axis < 3 { own } else { values.next().unwrap() });
    }
    for (joint, dof) in (0..joints).flat_map(|joint| (0..18).map(move |dof| (joint, dof))) {
        d.add_triplet(60 * joint + dof, 3 * spheres + joint, values.next().unwrap());
    }
    let cones = Cones::new(3, vec![0.4; spheres]).unwrap().with_bilaterals(joints);
    let (eye, k) = (ccp_core::sprs::CsMat::eye, random_vector(8, dofs));
    let problem = Problem::global(eye(dofs), d.to_csc(), k, vec![0.0; rows], cones).unwrap();
    problem.with_compliance(eye(rows).map(|one| 0.1 * one)).unwrap()
}

/// Small problems of every shape that the device takes, under both models.
fn small_cases() -> Vec<Case> {
    let problems = (0..12).map(random_problem).chain((0..40).map(random_laws)).chain([plate(150)]);
    let cases = problems.flat_map(|problem| MODELS.map(|model| case(&problem, model)));
    let taken: Vec<Case> = cases.filter(|case| upload::check(case.setup()).is_ok()).collect();
    let has = |test: fn(&Case) -> bool| assert!(taken.iter().any(test));
    has(|case| !case.system.pattern.has_nodes());
    has(|case| case.problem.cones().dim() == 2);
    has(|case| case.system.blocks.iter().any(|block| matches!(block.law, crate::law::Law::Interval { .. })));
    taken
}

/// Piles whose colours take many workgroups.
fn large_cases() -> [Case; 2] {
    [case(&pile(12, 1), Model::Coulomb), case(&localized(&pile(12, 2)), Model::Relaxed)]
}

#[test]
fn products_and_residuals_are_those_of_the_problem_as_given() {
    for case in small_cases().into_iter().chain(large_cases()) {
        let (system, mut engine) = (&case.system, on_device(&case, Iteration::Apgd));
        let (residual, u) = (engine.residual(system), oracle(&case.problem, system, &case.x));
        assert_eq!(engine.iterate(system), case.x);
        same(&engine.readout[system.len()..], &u, 1e-12);
        assert!((residual - system.residual(&case.x, &u)).abs() <= 1e-11 * residual);
    }
}

#[test]
fn a_sweep_is_the_scalar_one_in_the_same_order() {
    let (lambda, step) = (0.9, |largest: f64| 1.2 / largest);
    let small = small_cases()
        .into_iter()
        .flat_map(|case| [Order::Given, Order::Coloured].map(|order| (case.clone(), order)));
    for (case, order) in small.chain(large_cases().map(|case| (case, Order::Coloured))) {
        let (system, mut engine) =
            (&case.system, on_device(&case, Iteration::Pgs { step: &step, lambda, order }));
        let one_by_one: Vec<u32> = (0..system.len() as u32).collect();
        // The blocks of a level do not act on each other, so a large pile needs one product for each.
        let turns: Vec<&[u32]> = match order {
            Order::Given => one_by_one.chunks(1).collect(),
            _ => engine.resident.layout.levels.iter().collect(),
        };
        let mut x = case.x.clone();
        for blocks in turns.repeat(2) {
            let mut u = oracle(&case.problem, system, &x);
            system.add_slip(&mut u);
            for at in blocks.iter().map(|&at| at as usize) {
                let trial = x[at] - step(largest_eigenvalue(case.setup(), at)) * u[at];
                x[at] = lambda * system.blocks[at].law.project(trial) + (1.0 - lambda) * x[at];
            }
        }
        same(&after(&mut engine, &case, 2), &x, 1e-11);
    }
}

#[test]
fn gradient_steps_follow_the_processors() {
    let small = small_cases().into_iter().map(|case| (case, 8));
    for (case, steps) in small.chain(large_cases().map(|case| (case, 60))) {
        let expected = after(&mut ApgdEngine::new(case.setup(), &case.x), &case, steps);
        // Each trial is an iteration on the device. The processor's first product is the start's.
        let trials = case.machine.tally.work().products - 1;
        same(&after(&mut on_device(&case, Iteration::Apgd), &case, trials), &expected, 1e-9);
    }
}

#[test]
fn momentum_its_guards_and_smoothing_follow_the_processors() {
    let long = MODELS.map(|model| (case(&pile(7, 3), model), 500));
    for (case, steps) in small_cases().into_iter().map(|case| (case, 8)).chain(long) {
        let (setup, system) = (case.setup(), &case.system);
        let engines: [(Iteration, Box<dyn Engine>, usize); 3] = [
            (Iteration::Apgs(None), Box::new(AcceleratedSweeps::new(setup, &case.x, None)), steps),
            (Iteration::Apgs(Some(0.4)), Box::new(AcceleratedSweeps::new(setup, &case.x, Some(0.4))), 8),
            (Iteration::RobustSweeps, Box::new(Sweeps::robust(setup, &case.x)), 8),
        ];
        for (iteration, mut expected, steps) in engines {
            let mut found = on_device(&case, iteration);
            for _ in 0..2 {
                same(&after(&mut found, &case, steps / 2), &after(&mut *expected, &case, steps / 2), 1e-7);
                let (found, expected) = (found.smoothed(system), expected.smoothed(system));
                assert_eq!(found.is_some(), expected.is_some());
                found.zip(expected).into_iter().for_each(|(found, expected)| same(found.0, expected.0, 1e-7));
            }
        }
    }
}

fn with_pages_of(page_bytes: usize) -> Arc<Gpu> {
    let mut gpu = Gpu::open().unwrap();
    (gpu.page_bytes, gpu.most_pages) = (page_bytes, 32);
    Arc::new(gpu)
}

#[test]
fn split_buffers_change_no_bit() {
    let [bodies, matrix] = large_cases();
    for (case, page_bytes, split) in
        [(bodies, 240_000, "pairs pushes x images readout"), (matrix, 300_000, "pieces x")]
    {
        let small = with_pages_of(page_bytes);
        for iteration in [Iteration::Apgd, Iteration::Apgs(None)] {
            let (mut whole, mut parts) =
                (on_device(&case, iteration), on(small.clone(), &case, iteration).unwrap());
            assert!(split.split(' ').all(|name| parts.resident.program.pages(name).count() > 1));
            assert_eq!(after(&mut parts, &case, 20), after(&mut whole, &case, 20));
            assert_eq!(parts.residual(&case.system), whole.residual(&case.system));
        }
    }
}

#[test]
fn whole_solves_take_about_as_many_iterations_as_on_the_processor() {
    let solvers: [&dyn Solver; 4] = [&Apgd::default(), &Apgs::default(), &Pgs::default(), &Auto::default()];
    let problems = [(pile(12, 4), 3e-2), (localized(&pile(5, 5)), 1e-3), (plate(70), 1e-3)];
    let mut counts = Vec::new();
    for ((problem, tolerance), model) in
        problems.iter().flat_map(|problem| MODELS.map(|model| (problem, model)))
    {
        for solver in solvers {
            let options = Options::default().model(model).tolerance(*tolerance).max_iterations(2000);
            let [cpu, gpu] = [Device::Cpu, Device::Gpu]
                .map(|at| solver.solve(problem, &options.clone().device(at)).unwrap());
            assert!(gpu.adapter().is_some() && cpu.adapter().is_none());
            counts.push((solver.name(), model, gpu.is_converged(), cpu.iterations(), gpu.iterations()));
        }
    }
    assert!(counts.iter().all(|count| count.2), "{counts:?}");
    // `auto` weighs its stages by other costs there. With momentum the residual swings, and a check can miss a dip.
    let ratios: Vec<f64> = counts
        .iter()
        .filter(|count| count.0 != "auto")
        .map(|count| count.4 as f64 / count.3 as f64)
        .collect();
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    assert!(mean < 1.1 && ratios.iter().all(|&ratio| ratio < 2.0), "{counts:?}");
}

#[test]
fn a_solve_repeats_bit_for_bit_whatever_its_threads_history_and_session() {
    let (problem, options) =
        (pile(12, 6), gpu_options().model(Model::Coulomb).tolerance(0.0).max_iterations(70));
    for name in ["apgd", "apgs", "pgs"] {
        let solver = Registry::default().parse(name).unwrap();
        let first = solver.solve(&problem, &options.clone().threads(1)).unwrap();
        assert_eq!((first.status(), first.iterations()), (Status::IterationLimit, 70));
        let watched = solver.solve(&problem, &options.clone().history(true)).unwrap();
        assert_eq!(watched.history()[70].residual, first.residual());
        let mut session = Session::new(solver, options.clone().threads(2));
        for _ in 0..2 {
            session.reset();
            assert_eq!(session.solve(&problem, None).unwrap().impulses(), first.impulses());
        }
    }
}

#[test]
fn what_runs_elsewhere_is_refused_or_noted() {
    let refusal = |name: &str, problem: &Problem, options: Options| match Registry::default()
        .parse(name)
        .unwrap()
        .solve(problem, &options)
    {
        Err(SolveError::Unsupported(cause)) => cause,
        other => panic!("{name}: {other:?}"),
    };
    let (plain, skew) = (pile(2, 1), with_skew_mass(&random_global(1), 0.3));
    assert!(refusal("ipm", &plain, gpu_options()).contains("ipm does not run on the device gpu"));
    assert!(refusal("auto:form=eom", &plain, gpu_options()).contains("eom form"));
    for name in ["auto", "apgd", "apgs", "pgs"] {
        assert!(refusal(name, &plain, gpu_options().friction(Friction::Pyramid)).contains("pyramid"));
        assert!(refusal(name, &rolling_pile(2, 1), gpu_options()).contains("rolling"));
        assert!(refusal(name, &skew, gpu_options()).contains("not symmetric"));
    }
    let solution = Auto::default().solve(&pile(4, 1), &gpu_options().history(true)).unwrap();
    assert!(solution.is_converged() && solution.history()[1].stage == "apgs");
    let says = |words: &str| solution.notes().iter().any(|note| note.contains(words));
    assert!(says("factorize on the processor"), "{:?}", solution.notes());
    assert_eq!(says("software"), Gpu::shared().unwrap().adapter.is_software());
}

#[test]
fn a_missing_small_or_lost_device_gives_an_error() {
    let adapter = |name: &str, has_double_precision| Adapter {
        name: name.into(),
        is_software: false,
        has_double_precision,
    };
    let (adapters, cause) =
        ([adapter("Single", false), adapter("Double", true)], |error: SolveError| error.to_string());
    assert_eq!(choose(&adapters, ""), Ok(1));
    assert!(cause(choose(&[], "").unwrap_err()).contains("no GPU was found"));
    assert!(cause(choose(&adapters, "single").unwrap_err()).contains("Single has no double precision"));
    assert!(cause(choose(&adapters, "other").unwrap_err()).contains("there are: Single, Double"));

    let (case, gpu) = (case(&pile(12, 1), Model::Relaxed), with_pages_of(50_000));
    assert!(cause(on(gpu.clone(), &case, Iteration::Apgd).err().unwrap()).contains("too little memory"));
    let case = self::case(&pile(3, 1), Model::Relaxed);
    let mut engine = on(gpu.clone(), &case, Iteration::Apgd).unwrap();
    after(&mut engine, &case, 3);
    gpu.device.destroy();
    let Step::Failed(error) = engine.step(&case.system) else { panic!("the loss went unseen") };
    assert!(cause(error.clone()).contains("was lost"), "{error}");
    assert!(engine.residual(&case.system).is_nan());
}
