//! The core and the solvers, through their public interfaces.

mod agreement;
mod anytime;
mod awkward;
mod closed_forms;
mod coefficients;
mod deformable;
mod driver;
mod formulations;
mod invariance;
mod laws;
mod parts;
mod piles;
mod projections;
mod registry;
mod sessions;
mod unsolvable;
mod validation;
mod velocities;
mod verdicts;
mod verified;
mod work;

use ccp_core::{Cones, Friction, Problem};
use ccp_solvers::{Options, Registry, Solution};
use ccp_tests::SETS;
use proptest::test_runner::{Config, RngSeed};
use sprs::CsMat;

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    }
}

#[track_caller]
fn solve(solver: &str, problem: &Problem, options: &Options) -> Solution {
    Registry::default().parse(solver).unwrap().solve(problem, options).unwrap()
}

#[track_caller]
fn converged(solver: &str, problem: &Problem, options: &Options) -> Solution {
    let solution = solve(solver, problem, options);
    let (status, residual, set) = (solution.status(), solution.residual(), solution.friction());
    assert!(
        solution.is_converged(),
        "{solver}, {set}, {}: {status} at {residual:e} on {:?}",
        solution.model(),
        problem.title()
    );
    solution
}

/// The built-in solvers that take this set on this problem.
fn solvers_for(problem: &Problem, friction: Friction) -> Vec<String> {
    let diagonal = problem.compliance().is_none_or(|soft| soft.iter().all(|(_, (row, col))| row == col));
    let registry = Registry::default();
    let entries = registry.entries().iter().filter(|entry| entry.capabilities().takes(friction));
    entries
        .map(|entry| entry.name().to_owned())
        .filter(|name| {
            !["eom", "velocity-newton"].contains(&name.as_str()) || (problem.is_global() && diagonal)
        })
        .filter(|name| name != "splitting" || problem.m().is_some())
        .collect()
}

fn read(path: &str) -> Problem {
    ccp_io::read(ccp_tests::in_repository(path)).unwrap()
}

fn dense(rows: &[&[f64]]) -> CsMat<f64> {
    let mut matrix = sprs::TriMat::new((rows.len(), rows[0].len()));
    for (row, values) in rows.iter().enumerate() {
        values.iter().enumerate().for_each(|(col, &value)| matrix.add_triplet(row, col, value));
    }
    matrix.to_csr()
}

/// One contact with N = mobility·I and μ = 0.5.
fn one_contact(mobility: f64, r: [f64; 3]) -> Problem {
    Problem::local(
        CsMat::<f64>::eye(3).map(|one| mobility * one),
        r.to_vec(),
        Cones::new(3, vec![0.5]).unwrap(),
    )
    .unwrap()
}
