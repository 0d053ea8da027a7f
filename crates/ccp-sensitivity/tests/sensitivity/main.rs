//! Derivatives against differences and closed forms, and ranges against closed forms.

mod differences;
mod edges;
mod ranges;

use ccp_core::{Cones, Model, Problem, Solution};
use ccp_solvers::{Options, Registry};
use sprs::{CsMat, TriMat};

const MODELS: [Model; 2] = [Model::Relaxed, Model::Coulomb];

fn attempt(problem: &Problem, solver: &str, options: Options) -> Solution {
    Registry::default().parse(solver).unwrap().solve(problem, &options).unwrap()
}

fn solved(problem: &Problem, solver: &str, options: Options) -> Solution {
    let solution = attempt(problem, solver, options);
    assert!(solution.is_converged(), "{solver}: {:e}", solution.residual());
    solution
}

fn solution(problem: &Problem) -> Solution {
    solved(problem, "auto", Options::default())
}

/// Impulses that are known to solve a problem, as its solution.
fn given(problem: &Problem, impulses: &[f64]) -> Solution {
    solved(problem, "pgs", Options::default().warm_start(impulses).max_iterations(0))
}

fn from_columns<const N: usize>(columns: &[[f64; N]]) -> CsMat<f64> {
    let mut matrix = TriMat::new((N, columns.len()));
    for (at, column) in columns.iter().enumerate() {
        column.iter().enumerate().for_each(|(row, &value)| matrix.add_triplet(row, at, value));
    }
    matrix.to_csc()
}

fn unit(length: usize, at: usize) -> Vec<f64> {
    (0..length).map(|row| f64::from(row == at)).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The legs of a square table, in turn around it.
const LEGS: [[f64; 2]; 4] = [[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0], [1.0, -1.0]];

/// A table on frictionless legs, under a load of 1 at this place. It can sink, and tilt both ways.
fn table([x, y]: [f64; 2]) -> Problem {
    let (d, legs) = (from_columns(&LEGS.map(|[x, y]| [1.0, x, y])), Cones::new(3, vec![]).unwrap());
    Problem::global(CsMat::eye(3), d, vec![-1.0, -x, -y], vec![0.0; 4], legs.with_unilaterals(4)).unwrap()
}

/// A flat square on its four corners, with μ = 0.5 and these momenta: along x, y and z, and about them.
fn plate(k: [f64; 6], model: Model) -> Problem {
    let rows = |[x, y]: [f64; 2]| {
        [[0.0, 0.0, 1.0, y, -x, 0.0], [1.0, 0.0, 0.0, 0.0, 0.0, -y], [0.0, 1.0, 0.0, 0.0, 0.0, x]]
    };
    let (d, cones) = (from_columns(LEGS.map(rows).as_flattened()), Cones::new(3, vec![0.5; 4]).unwrap());
    Problem::global(CsMat::eye(6), d, k.to_vec(), vec![0.0; 12], cones).unwrap().with_model(model)
}
