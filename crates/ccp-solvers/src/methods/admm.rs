//! The alternating direction method of multipliers, with an adaptive penalty.

use ccp_core::Form;

use crate::engine::{Engine, newton_matrix, run_alone};
use crate::linear::NewtonMatrix;
use crate::settings::require;
use crate::support::small::{self, Vec3};
use crate::system::{Scaling, System};
use crate::{Capabilities, Method, Settings, SolveError, Solver, Step, Task};

const PENALTIES: std::ops::RangeInclusive<f64> = 1e-7..=1e4;
const OVER_RELAXATION: f64 = 1.6;
/// Iterations before the penalty is first reviewed. Each change lengthens the wait, so it settles.
const FIRST_REVIEW: usize = 10;
/// A penalty off by less than this factor is not worth a factorization.
const IMBALANCE: f64 = 3.0;

/// ADMM: a linear solve with N + ρI, then a projection. The penalty ρ balances the two residuals.
/// Under Coulomb's model the friction term follows the multipliers.
#[derive(Debug, Clone)]
pub struct Admm {
    rho: f64,
    adaptive: bool,
}

impl Default for Admm {
    fn default() -> Self {
        Self { rho: 0.1, adaptive: true }
    }
}

impl Admm {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        let rho = settings.number("rho")?.unwrap_or(Self::default().rho);
        let adaptive = settings.choice("penalty", &[("adaptive", true), ("fixed", false)])?.unwrap_or(true);
        let solver = Self { rho, adaptive };
        solver.check().map(|()| solver)
    }

    fn check(&self) -> Result<(), SolveError> {
        require("admm", "rho", self.rho, PENALTIES, "from 1e-7 to 10000")
    }
}

impl Solver for Admm {
    fn name(&self) -> String {
        "admm".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_forms(&[Form::Dual, Form::Primal]).with_any_law()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        self.check()?;
        run_alone(task, Scaling::Anisotropic, |setup| {
            let system = setup.system;
            let matrix = newton_matrix("admm", setup, task)?;
            let engine = Splitting::new(system, matrix, &system.read(task.start()), self);
            Ok(engine)
        })
    }
}

pub(crate) struct Splitting {
    matrix: NewtonMatrix,
    rho: f64,
    factored: bool,
    /// Iterations between reviews of the penalty, and left until the next.
    review: Option<(usize, usize)>,
    /// The admissible copy of the impulses.
    x: Vec<Vec3>,
    /// The multipliers, which tend to û.
    y: Vec<Vec3>,
    /// The unconstrained copy, and its product with A.
    free: Vec<Vec3>,
    response: Vec<Vec3>,
    /// Scratch for a projection.
    nearest: Vec<Vec3>,
}

impl Splitting {
    pub(crate) fn new(system: &System, mut matrix: NewtonMatrix, start: &[Vec3], settings: &Admm) -> Self {
        let mut y = system.zeros();
        matrix.product.velocities(system, start, &mut y);
        system.add_slip(&mut y);
        y.iter_mut().zip(start).for_each(|(z, &x)| *z = x - settings.rho.recip() * *z);
        let mut nearest = y.clone();
        system.project(&mut nearest);
        y.iter_mut().zip(nearest).for_each(|(z, nearest)| *z = settings.rho * (nearest - *z));
        let (review, rho) = (settings.adaptive.then_some((FIRST_REVIEW, FIRST_REVIEW)), settings.rho);
        Self {
            matrix,
            rho,
            factored: false,
            review,
            x: start.to_vec(),
            y,
            free: system.zeros(),
            response: system.zeros(),
            nearest: system.zeros(),
        }
    }

    /// Scales ρ by the root of the ratio of the relative residuals, as OSQP does.
    fn review_penalty(&mut self, apart: f64, moved: f64) {
        let Some((wait, left)) = &mut self.review else { return };
        *left -= 1;
        if *left > 0 {
            return;
        }
        let velocities = small::norm(&self.response).max(1.0);
        let factor = ((apart / small::norm(&self.x)) / (self.rho * moved / velocities)).sqrt();
        if factor.max(factor.recip()) > IMBALANCE {
            self.rho = (self.rho * factor.clamp(0.1, 10.0)).clamp(*PENALTIES.start(), *PENALTIES.end());
            self.factored = false;
            *wait += *wait / 2;
        }
        *left = *wait;
    }
}

impl Engine for Splitting {
    fn step(&mut self, system: &System) -> Step {
        let step = self.rho.recip();
        if !std::mem::replace(&mut self.factored, true) {
            self.matrix.set_uniform_weight(system, step);
            if self.matrix.factor(system).is_err() {
                return Step::Finished;
            }
        }
        for (at, block) in system.blocks.iter().enumerate() {
            let slip = if system.coulomb { block.law.slip_term_of_rows(&self.y[at..]) } else { 0.0 };
            self.free[at] = self.x[at] + step * (self.y[at] - Vec3::normal(slip) - block.q);
        }
        self.matrix.solve(system, &mut self.free, &mut self.response);
        for ((z, &x), &free) in self.y.iter_mut().zip(&self.x).zip(&self.free) {
            *z = x + OVER_RELAXATION * (free - x) - step * *z;
        }
        self.nearest.copy_from_slice(&self.y);
        system.project(&mut self.nearest);
        let (mut apart, mut moved) = (0.0, 0.0);
        for (at, &x) in self.nearest.iter().enumerate() {
            apart += (x - self.free[at]).norm_squared();
            moved += (x - self.x[at]).norm_squared();
            (self.x[at], self.y[at]) = (x, self.rho * (x - self.y[at]));
        }
        let estimate = (apart + self.rho * self.rho * moved).sqrt();
        self.review_penalty(apart.sqrt(), moved.sqrt());
        Step::Estimated(estimate)
    }

    fn iterate(&mut self, _: &System) -> &[Vec3] {
        &self.x
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.matrix.product.velocities(system, &self.x, &mut self.free);
        system.residual(&self.x, &self.free)
    }

    fn patience(&self) -> usize {
        5000
    }

    fn into_matrix(self: Box<Self>) -> Option<NewtonMatrix> {
        Some(self.matrix)
    }
}
