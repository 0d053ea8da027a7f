//! Problems whose M couples whole bodies.

use ccp_core::{Cones, Law, Model, Problem};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sprs::{CsMat, TriMat};

use crate::laws::{Planted, contact, interval};

/// Two bodies of so many `nodes` each, joined by springs, with this `mass` on each node. One sticking contact or joint holds
/// each body, and other constraints of every law touch one or both. Returns the problem and its velocities.
pub fn planted_coupled(seed: u64, model: Model, nodes: usize, mass: f64) -> (Problem, Vec<f64>) {
    let (mut rng, dofs) = (ChaCha8Rng::seed_from_u64(seed), 6 * nodes);
    let mut m = TriMat::new((dofs, dofs));
    (0..dofs).for_each(|dof| m.add_triplet(dof, dof, mass));
    for (node, back) in (0..2 * nodes).flat_map(|node| [1, 2, 7].map(|back| (node, back))) {
        let along: [f64; 3] = std::array::from_fn(|_| rng.random_range(-1.0..1.0));
        for (i, j) in (0..9).map(|at| (at / 3, at % 3)).filter(|_| node % nodes >= back) {
            let stiffness = 0.3 * f64::from(i == j) + along[i] * along[j];
            for (a, b) in [(node, node), (node, node - back), (node - back, node), (node - back, node - back)]
            {
                m.add_triplet(3 * a + i, 3 * b + j, if a == b { stiffness } else { -stiffness });
            }
        }
    }
    let sticking: Planted = (Law::contact(&[&[0.4; 2]]), vec![2.0, 0.3, -0.2], vec![0.0; 3]);
    // Under Coulomb's model a body that a contact holds may also have a solution in which it slides off.
    let tied = [2.0, 0.3, -0.2].map(|impulse| (Law::bilateral(), vec![impulse], vec![0.0]));
    let holding = if model == Model::Relaxed { vec![sticking] } else { tied.to_vec() };
    let (mut parts, mut entries, mut rows) = ([&holding[..]; 2].concat(), Vec::new(), 6);
    entries.extend((0..6).map(|row| (3 * nodes * (row / 3) + row % 3, row, 1.0)));
    // Each further constraint has nodes of its own, so that the answer is the only one.
    for first in (1..nodes - 3).step_by(4).take(12) {
        let part = if rng.random_bool(0.8) { contact(&mut rng, model) } else { interval(&mut rng) };
        let bodies = [0..1, 1..2, 0..2][rng.random_range(0..3)].clone();
        for (row, body) in (0..part.1.len()).flat_map(|row| bodies.clone().map(move |body| (row, body))) {
            let dof = 3 * (body * nodes + first);
            entries.extend(
                (0..9).map(|at| (dof + at, rows + row, f64::from(at == row) + rng.random_range(-0.1..0.1))),
            );
        }
        rows += part.1.len();
        parts.push(part);
    }
    let mut d = TriMat::new((dofs, rows));
    entries.into_iter().for_each(|(dof, row, value)| d.add_triplet(dof, row, value));
    let (m, d, v): (CsMat<f64>, CsMat<f64>, _) = (m.to_csc(), d.to_csc(), crate::random_vector(seed, dofs));
    let (impulses, mut b): (Vec<f64>, Vec<f64>) =
        parts.iter().flat_map(|part| part.1.iter().zip(&part.2)).unzip();
    let mut k = vec![0.0; dofs];
    m.iter().for_each(|(value, (row, column))| k[row] += value * v[column]);
    for (value, (dof, row)) in &d {
        k[dof] -= value * impulses[row];
        b[row] -= value * v[dof];
    }
    // The compliance is absent, the same in each row, or tridiagonal. The rows that hold the bodies have none.
    let mut compliance = TriMat::new((rows, rows));
    for (row, other) in (6..rows).flat_map(|row| [(row, row), (row - 1, row), (row, row - 1)]) {
        let value =
            [0.0, 0.2 * f64::from(row == other), if row == other { 0.2 } else { 0.05 }][seed as usize % 3];
        if row.min(other) >= 6 && value > 0.0 {
            compliance.add_triplet(row, other, value);
            b[row] -= value * impulses[other];
        }
    }
    let cones = Cones::from_laws(parts.into_iter().map(|part| part.0)).unwrap();
    let problem = Problem::global(m, d, k, b, cones).unwrap().with_compliance(compliance.to_csr()).unwrap();
    (problem.with_model(model), v)
}

/// An elastic block in plane strain, with E = 1 and ν = 0.3, in bilinear elements. It is 40 wide and 20 high,
/// and finest where |x| < 1.25 and y = 0. Node i of that edge has the degrees of freedom 2i and 2i + 1.
#[derive(Debug)]
pub struct PlaneBlock {
    /// The nodes' positions along the width.
    pub x: Vec<f64>,
    /// K.
    pub stiffness: CsMat<f64>,
}

impl PlaneBlock {
    /// E/(1 − ν²).
    pub const MODULUS: f64 = 1.0 / 0.91;

    /// The finest elements have the size 1/`cells`.
    pub fn new(cells: usize) -> Self {
        let graded = |even: usize, growth: f64| {
            let (mut all, mut size) = (vec![0.0], 1.0 / cells as f64);
            while all[all.len() - 1] < 20.0 {
                size *= if all.len() > even { growth } else { 1.0 };
                all.push(all[all.len() - 1] + size);
            }
            all
        };
        let (half, y) = (graded(5 * cells / 4, 1.35), graded(2, 1.2));
        let x: Vec<f64> = half[1..].iter().rev().map(|x| -x).chain(half.iter().copied()).collect();
        let (lame, shear, gauss) = (0.3 / 1.3 / 0.4, 1.0 / 2.6, 3f64.sqrt().recip());
        let corners = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
        let mut stiffness = TriMat::new((2 * x.len() * y.len(), 2 * x.len() * y.len()));
        for (i, j) in (1..x.len()).flat_map(|i| (1..y.len()).map(move |j| (i, j))) {
            let (sizes, node) =
                ([x[i] - x[i - 1], y[j] - y[j - 1]], |at: usize| (j - 1 + at / 2) * x.len() + i - 1 + at % 2);
            for point in corners {
                let slope = |at: usize, axis: usize| {
                    corners[at][axis] * (1.0 + corners[at][1 - axis] * point[1 - axis] * gauss)
                        / (2.0 * sizes[axis])
                };
                for (a, b, p, q) in (0..64).map(|at| (at / 16, at / 4 % 4, at / 2 % 2, at % 2)) {
                    let along = f64::from(p == q) * (slope(a, 0) * slope(b, 0) + slope(a, 1) * slope(b, 1));
                    let entry =
                        lame * slope(a, p) * slope(b, q) + shear * (slope(a, q) * slope(b, p) + along);
                    stiffness.add_triplet(
                        2 * node(a) + p,
                        2 * node(b) + q,
                        entry * sizes[0] * sizes[1] / 4.0,
                    );
                }
            }
        }
        Self { x, stiffness: stiffness.to_csc() }
    }

    /// The length of the edge that belongs to its node i.
    pub fn share(&self, i: usize) -> f64 {
        0.5 * (self.x[(i + 1).min(self.x.len() - 1)] - self.x[i.saturating_sub(1)])
    }

    /// The loads of a force `press` that is spread over the far edge, and of `shear` on the two ends of the near one.
    pub fn loads(&self, press: f64, shear: f64) -> Vec<f64> {
        let (mut loads, count) = (vec![0.0; self.stiffness.rows()], self.x.len());
        let far = loads.len() - 2 * count;
        (0..count).for_each(|i| loads[far + 2 * i + 1] = -press * self.share(i) / (2.0 * self.x[count - 1]));
        (loads[0], loads[2 * count - 2]) = (0.5 * shear, 0.5 * shear);
        loads
    }
}
