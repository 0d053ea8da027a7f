//! The semismooth Newton method of Preclik et al., Eq. 18–20.
//!
//! Their F = max(x − upper, min(x − lower, u)) is x − T(x − u), and in that form it serves every set.

use super::stabilizer::{Stabilizer, backtrack};
use crate::engine::sweeps::Sweeps;
use crate::engine::{Engine, newton_matrix, run_alone};
use crate::linear::NewtonMatrix;
use crate::support::small::{self, Mat3, Vec3};
use crate::system::{Scaling, System};
use crate::{Method, Settings, SolveError, Solver, Step, Task};

/// Newton's method on the natural map with a line search on its norm, as in Preclik et al. With
/// [`sweeps`](Self::sweeps) it is their suggested hybrid: Gauss–Seidel first, to find the active set.
#[derive(Debug, Clone)]
pub struct NewtonClassic {
    sweeps: usize,
    adapt_bounds: bool,
}

impl Default for NewtonClassic {
    fn default() -> Self {
        Self { sweeps: 0, adapt_bounds: true }
    }
}

impl NewtonClassic {
    pub(crate) fn from_settings(settings: &mut Settings, sweeps: usize) -> Result<Self, SolveError> {
        let sweeps = settings.count("sweeps")?.unwrap_or(sweeps);
        let adapt_bounds =
            settings.choice("bounds", &[("adapt", true), ("differentiate", false)])?.unwrap_or(true);
        Ok(Self { sweeps, adapt_bounds })
    }
}

impl Solver for NewtonClassic {
    fn name(&self) -> String {
        if self.sweeps == 0 { "newton-classic" } else { "hybrid" }.into()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        run_alone(task, Scaling::Anisotropic, |setup| {
            let system = setup.system;
            let (matrix, x) = (newton_matrix(&self.name(), setup, task)?, system.read(task.start()));
            let sweeps = (self.sweeps > 0).then(|| Sweeps::robust(setup, &x));
            let engine = NaturalMap {
                settings: self.clone(),
                sweeps,
                steps: 0,
                matrix,
                stabilizer: Stabilizer::new(&x),
                x,
                u: system.zeros(),
                normals: vec![0.0; system.len()],
                d: system.zeros(),
                response: system.zeros(),
            };
            Ok(engine)
        })
    }
}

struct NaturalMap {
    settings: NewtonClassic,
    sweeps: Option<Sweeps>,
    steps: usize,
    matrix: NewtonMatrix,
    stabilizer: Stabilizer,
    x: Vec<Vec3>,
    u: Vec<Vec3>,
    /// The normal impulses whose friction bounds this step takes as constant.
    normals: Vec<f64>,
    d: Vec<Vec3>,
    response: Vec<Vec3>,
}

impl NaturalMap {
    /// F and T′ of one block.
    fn error(&self, system: &System, at: usize) -> (Vec3, Mat3) {
        let (block, x) = (&system.blocks[at], self.x[at]);
        let z = x - self.stabilizer.velocity(at, x, self.u[at]);
        let (image, derivative) = if system.coulomb && self.settings.adapt_bounds && block.rows() > 1 {
            block.law.with_bound_at(self.normals[at]).project_with_derivative(z)
        } else {
            block.law.map_with_derivative(system.coulomb, z)
        };
        (x - image, derivative)
    }

    fn error_norm(&self, system: &System) -> f64 {
        (0..system.len())
            .map(|at| self.error(system, at).0)
            .map(|error| error.norm_squared())
            .sum::<f64>()
            .sqrt()
    }

    fn newton_step(&mut self, system: &System) -> Step {
        for at in 0..system.len() {
            self.normals[at] = self.x[at][0];
            let (error, derivative) = self.error(system, at);
            let compliance = self.stabilizer.compliance(&derivative);
            self.matrix.weights[at] = compliance * derivative;
            self.d[at] = -(compliance * error);
        }
        if self.matrix.factor(system).is_err() {
            return Step::Finished;
        }
        self.matrix.solve(system, &mut self.d, &mut self.response);
        let (length, error) = backtrack(self.error_norm(system), |fraction| {
            small::advance(&mut self.x, fraction, &self.d);
            small::advance(&mut self.u, fraction, &self.response);
            self.error_norm(system)
        });
        self.matrix.product.velocities(system, &self.x, &mut self.u);
        self.stabilizer.review(&self.x, length, error);
        Step::Iterated
    }
}

impl Engine for NaturalMap {
    fn step(&mut self, system: &System) -> Step {
        self.steps += 1;
        if let Some(sweeps) = self.sweeps.as_mut().filter(|_| self.steps <= self.settings.sweeps) {
            return sweeps.step(system);
        }
        if self.steps - 1 == self.settings.sweeps {
            self.sweeps
                .take()
                .into_iter()
                .for_each(|mut sweeps| self.x.copy_from_slice(sweeps.iterate(system)));
            self.stabilizer = Stabilizer::new(&self.x);
            self.matrix.product.velocities(system, &self.x, &mut self.u);
        }
        self.newton_step(system)
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.sweeps.as_mut().map_or(&self.x, |sweeps| sweeps.iterate(system))
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.sweeps
            .as_mut()
            .map_or_else(|| system.residual(&self.x, &self.u), |sweeps| sweeps.residual(system))
    }

    fn patience(&self) -> usize {
        self.settings.sweeps.saturating_add(300)
    }

    fn stage(&self) -> &'static str {
        match (&self.sweeps, self.settings.sweeps) {
            (_, 0) => "",
            (Some(_), _) => "pgs",
            (None, _) => "newton",
        }
    }
}
