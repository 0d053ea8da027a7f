//! The conic program whose answer is a rough certificate: minimize bᵀy over admissible y with Ey = 0 and
//! normal impulses that add up to at most 1.

use clarabel::algebra::CscMatrix;
use clarabel::solver::SupportedConeT::{NonnegativeConeT, SecondOrderConeT, ZeroConeT};
use clarabel::solver::{DefaultInfo, DefaultSettings, DefaultSolver, IPSolver};
use sprs::{CsMat, TriMat};

use super::rays::Rays;
use crate::support::Machine;

/// Work below this share of the largest offset is Clarabel's own error.
const LEAST_WORK: f64 = 1e-8;
/// A program with more entries is left unsolved, since one of its iterations cannot be stopped.
const MOST_ENTRIES: usize = 1_000_000;
const MOST_ITERATIONS: u32 = 50;

/// The rays' variables, if they can do negative work without moving anything.
pub(super) fn most_negative_work(rays: &Rays, machine: &Machine) -> Option<Vec<f64>> {
    let equations = Some(rays.equations()).filter(|equations| equations.nnz() <= MOST_ENTRIES)?;
    let (mut work, variables) = (rays.work(), equations.cols());
    // Wide gaps take no part in a conflict, and must not set the scale.
    let firsts =
        rays.iter().scan(0, |next, ray| Some((ray, std::mem::replace(next, *next + ray.columns.len()))));
    let firsts: Vec<_> = firsts.collect();
    let mut gains = work.clone();
    firsts.iter().filter(|(ray, _)| !ray.is_free).for_each(|&(_, first)| gains[first] = work[first].min(0.0));
    let unit = Some(gains.iter().fold(0.0, |most: f64, gain| most.max(gain.abs())))
        .filter(|unit| unit.is_normal())?;
    work.iter_mut().for_each(|entry| *entry = (*entry / unit).min(LEAST_WORK.recip()));

    // Clarabel takes the constraints as b − Ax in its cones.
    let (mut entries, mut cones) = (Vec::new(), vec![ZeroConeT(equations.rows())]);
    for (row, line) in equations.outer_iterator().enumerate() {
        let largest = line.data().iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
        entries.extend(line.iter().map(|(column, value)| (row, column, value / largest)));
    }
    let (total, mut rows) = (equations.rows(), equations.rows() + 1);
    cones.push(NonnegativeConeT(1));
    for (ray, first) in firsts {
        let mut add = |columns: &[usize]| {
            entries.extend(columns.iter().zip(rows..).map(|(&column, row)| (row, column, -1.0)));
            rows += columns.len();
            cones.push(if columns.len() == 1 {
                NonnegativeConeT(1)
            } else {
                SecondOrderConeT(columns.len())
            });
        };
        // A free variable's size is one more variable.
        let size = if ray.is_free { work.len() } else { first };
        if ray.is_free {
            work.push(0.0);
            add(&[size, first]);
        } else if ray.groups.is_empty() {
            add(&[first]);
        }
        let mut next = first + 1;
        for &length in &ray.groups {
            add(&std::iter::once(first).chain(next..next + length).collect::<Vec<_>>());
            next += length;
        }
        entries.push((total, size, 1.0));
    }
    let mut triplets = TriMat::new((rows, work.len()));
    entries.into_iter().for_each(|(row, column, value)| triplets.add_triplet(row, column, value));
    let matrix: CsMat<f64> = triplets.to_csc();
    let (starts, indices, values) = matrix.into_raw_storage();
    let (a, mut b) = (CscMatrix::new(rows, work.len(), starts, indices, values), vec![0.0; rows]);
    b[total] = 1.0;

    let settings =
        DefaultSettings { verbose: false, max_iter: MOST_ITERATIONS, max_threads: 1, ..Default::default() };
    let quadratic = CscMatrix::zeros((work.len(), work.len()));
    let mut solver = DefaultSolver::new(&quadratic, &work, &a, &b, &cones, settings).ok()?;
    let clock = machine.clock.clone();
    solver.set_termination_callback(move |_: &DefaultInfo<f64>| clock.is_over());
    solver.solve();
    (solver.solution.obj_val < -LEAST_WORK).then(|| solver.solution.x[..variables].to_vec())
}
