//! The GPU beside one read of its data and beside the processor:
//! `cargo bench -p ccp-benches --features gpu --bench gpu [-- SIDE...]`.
//!
//! A pile with a side of n spheres has 3n³ contacts. A size that the device cannot hold ends the run.

use std::error::Error;

use ccp_core::{Model, Problem};
use ccp_solvers::{Adapter, Apgd, Apgs, Device, Options, Pgs, Solver};
use ccp_solvers::{gpu_cost, gpu_read_seconds, step_seconds};

/// Piles of about 10,000, 100,000, 1,000,000 and 10,000,000 contacts.
const SIDES: [usize; 4] = [15, 32, 69, 149];
/// The processor's memory that a contact takes while it is built and solved.
const BYTES_PER_CONTACT: usize = 2500;
/// The iterations of a whole solve on the GPU.
const SOLVE: usize = 1000;

fn measure(problem: &Problem, solver: &dyn Solver, cores: usize) -> Result<(), Box<dyn Error>> {
    let (name, contacts) = (solver.name(), problem.cones().contacts());
    let step = |options: Options| step_seconds(problem, &options, solver);
    let cost = gpu_cost(problem, &name)?;
    let (read, gpu) =
        (gpu_read_seconds(cost.data_bytes)?, step(Options::default().device(Device::Gpu).threads(cores))?);
    let (one, all) = (step(Options::default().threads(1))?, step(Options::default().threads(cores))?);
    let budget = |count| Options::default().device(Device::Gpu).tolerance(0.0).max_iterations(count);
    let (setup, whole) = (solver.solve(problem, &budget(1))?, solver.solve(problem, &budget(SOLVE))?);
    println!(
        "{contacts:9} {name:6} {:8.3} {:8.3} {:5.2} {:9.3} {:7.1} {:9.3} {:7.1} {:10} {:5} {:6} {:8.3} {:8.3}",
        1e3 * gpu,
        1e3 * read,
        gpu / read,
        1e3 * one,
        one / gpu,
        1e3 * all,
        all / gpu,
        cost.dispatches,
        cost.data_bytes / contacts,
        cost.memory_bytes / contacts,
        setup.seconds(),
        whole.seconds(),
    );
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let probe = Apgd::default().solve(&ccp_tests::pile(2, 1), &Options::default().device(Device::Gpu))?;
    let (name, cores) = (probe.adapter().unwrap_or_default(), std::thread::available_parallelism()?.get());
    if Adapter::all()?.iter().any(|adapter| adapter.name() == name && adapter.is_software()) {
        println!("This adapter is software, so its times say nothing of a GPU.");
    }
    println!(
        "{name}, beside {cores} cores, under Coulomb's model. Iterations are in ms, and bytes are per contact.\n\
         Whole solves on the GPU, of 1 and {SOLVE} iterations, are in s.\n \
         contacts solver      GPU one read reads  one core   ratio all cores   ratio dispatches  data memory  solve 1 solve {SOLVE}"
    );
    let given: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    for &side in if given.is_empty() { &SIDES[..] } else { &given } {
        if ccp_core::available_memory() < BYTES_PER_CONTACT * 3 * side.pow(3) {
            return Err(format!("a pile of side {side} does not fit in the processor's memory").into());
        }
        let problem = ccp_tests::pile(side, 1).with_model(Model::Coulomb);
        for solver in [&Apgd::default() as &dyn Solver, &Apgs::default(), &Pgs::default()] {
            measure(&problem, solver, cores)?;
        }
    }
    Ok(())
}
