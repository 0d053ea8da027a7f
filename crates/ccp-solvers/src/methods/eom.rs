//! The discrete equations of motion, solved for velocities and impulses at once (Mazhar et al.,
//! section 4.4), by a stabilized Newton method on the normal map.
//!
//! The unknowns are w, the change of the body velocities in coordinates of unit mass, and z, from
//! which the impulses are x = T(z). The equations are momentum, w − Bx = 0, and contact,
//! Bᵀw + Cx + q − (x − z) = 0.

use std::sync::Arc;

use ccp_core::Form;

use super::stabilizer::{Stabilizer, backtrack};
use crate::engine::{Engine, newton_matrix, run_alone};
use crate::linear::NewtonMatrix;
use crate::support::small::{self, Mat3, Vec3};
use crate::system::{Bodies, Coupling, Scaling, System};
use crate::{Capabilities, Method, SolveError, Solver, Step, Task};

type Velocity = [f64; 6];

/// The equations of motion of a global problem as one complementarity problem, with or without the
/// relaxation. It stands in for PATH. `auto` and `newton` run it when asked for [`Form::Eom`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EquationsOfMotion {}

impl Solver for EquationsOfMotion {
    fn name(&self) -> String {
        "eom".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_forms(&[Form::Eom])
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        start(task)
    }
}

pub(super) fn start<'a>(task: &Task) -> Result<Box<dyn Method + 'a>, SolveError> {
    if !task.problem().cones().is_plain() {
        let cause = "the eom form takes only circular cones followed by unilateral and bilateral rows; the dual and primal forms take every law";
        return Err(SolveError::Unsupported(cause.into()));
    }
    run_alone(task, Scaling::Anisotropic, |setup| match setup.coupling {
        Coupling::Bodies(bodies) => {
            Ok(normal_map(setup.system, bodies.clone(), newton_matrix("the eom form", setup, task)?, task))
        }
        Coupling::Matrix(_) | Coupling::Solves(_) => Err(SolveError::Unsupported(
            "the eom form needs M and D, and a compliance that is diagonal; this problem has the dual form"
                .into(),
        )),
    })
}

fn normal_map(system: &System, bodies: Arc<Bodies>, mut matrix: NewtonMatrix, task: &Task) -> NormalMap {
    let (x, mut z) = (system.read(task.start()), system.zeros());
    matrix.product.velocities(system, &x, &mut z);
    // Starting from the impulses themselves where the contact is pressed, a cold start has none.
    for ((z, &x), block) in z.iter_mut().zip(&x).zip(&system.blocks) {
        let guess = x - *z;
        *z = guess - block.law.map(system.coulomb, guess) + x;
    }
    let mut w = vec![Velocity::default(); bodies.node_count];
    add_motion(&bodies, 1.0, &x, &mut w);
    NormalMap {
        matrix,
        bodies,
        stabilizer: Stabilizer::new(&x),
        momentum_error: w.clone(),
        dw: w.clone(),
        w,
        z,
        x,
        contact_error: system.zeros(),
        compliances: vec![Mat3::ZERO; system.len()],
        dz: system.zeros(),
        dx: system.zeros(),
        response: system.zeros(),
    }
}

/// w ← w + sign·Bx.
fn add_motion(bodies: &Bodies, sign: f64, x: &[Vec3], w: &mut [Velocity]) {
    for (block, x) in x.iter().enumerate() {
        for (node, [a, b, c]) in bodies.of(block) {
            (0..6).for_each(|at| w[node as usize][at] += sign * Vec3([a[at], b[at], c[at]]).dot(*x));
        }
    }
}

/// One block of Bᵀw.
fn relative_velocity(bodies: &Bodies, block: usize, w: &[Velocity]) -> Vec3 {
    bodies.left_of(block).fold(Vec3::ZERO, |sum, (node, piece)| {
        sum + Vec3(piece.map(|row| row.iter().zip(&w[node as usize]).map(|(a, b)| a * b).sum()))
    })
}

struct NormalMap {
    matrix: NewtonMatrix,
    bodies: Arc<Bodies>,
    stabilizer: Stabilizer,
    w: Vec<Velocity>,
    z: Vec<Vec3>,
    x: Vec<Vec3>,
    momentum_error: Vec<Velocity>,
    contact_error: Vec<Vec3>,
    compliances: Vec<Mat3>,
    dw: Vec<Velocity>,
    dz: Vec<Vec3>,
    dx: Vec<Vec3>,
    response: Vec<Vec3>,
}

impl NormalMap {
    /// Computes x and both errors, and returns their norm.
    fn evaluate(&mut self, system: &System) -> f64 {
        for (at, block) in system.blocks.iter().enumerate() {
            let x = block.law.map(system.coulomb, self.z[at]);
            let rigid = relative_velocity(&self.bodies, at, &self.w) + block.q;
            let u = rigid + self.bodies.compliance(at).times(x);
            self.contact_error[at] = self.stabilizer.velocity(at, x, u) - (x - self.z[at]);
            self.x[at] = x;
        }
        self.momentum_error.copy_from_slice(&self.w);
        add_motion(&self.bodies, -1.0, &self.x, &mut self.momentum_error);
        let momentum: f64 = self.momentum_error.as_flattened().iter().map(|error| error * error).sum();
        (momentum + small::inner(&self.contact_error, &self.contact_error)).sqrt()
    }

    /// Eliminating dw = Bdx − (momentum error) leaves the usual system for dx = T′dz.
    fn direction(&mut self, system: &System) -> bool {
        for (at, block) in system.blocks.iter().enumerate() {
            let derivative = block.law.map_with_derivative(system.coulomb, self.z[at]).1;
            self.compliances[at] = self.stabilizer.compliance(&derivative);
            self.matrix.weights[at] = self.compliances[at] * derivative;
            self.dz[at] = relative_velocity(&self.bodies, at, &self.momentum_error) - self.contact_error[at];
            self.dx[at] = self.matrix.weights[at] * self.dz[at];
        }
        if self.matrix.factor(system).is_err() {
            return false;
        }
        self.matrix.solve(system, &mut self.dx, &mut self.response);
        for ((dz, compliance), &response) in self.dz.iter_mut().zip(&self.compliances).zip(&self.response) {
            *dz = *compliance * (*dz - response);
        }
        self.dw.iter_mut().zip(&self.momentum_error).for_each(|(dw, error)| *dw = error.map(|entry| -entry));
        add_motion(&self.bodies, 1.0, &self.dx, &mut self.dw);
        true
    }
}

impl Engine for NormalMap {
    fn step(&mut self, system: &System) -> Step {
        let before = self.evaluate(system);
        if !self.direction(system) {
            return Step::Finished;
        }
        let (length, error) = backtrack(before, |fraction| {
            small::advance(&mut self.z, fraction, &self.dz);
            self.w
                .as_flattened_mut()
                .iter_mut()
                .zip(self.dw.as_flattened())
                .for_each(|(w, dw)| *w += fraction * dw);
            self.evaluate(system)
        });
        self.stabilizer.review(&self.x, length, error);
        Step::Iterated
    }

    fn iterate(&mut self, _: &System) -> &[Vec3] {
        &self.x
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.matrix.product.velocities(system, &self.x, &mut self.response);
        system.residual(&self.x, &self.response)
    }

    fn patience(&self) -> usize {
        300
    }
}
