//! The tuned product and factorization, for methods written outside this crate.

use ccp_core::{Cones, Law, Model, Problem, Residual};

use crate::error::SolveError;
use crate::kernel::{Order, Packed, Point, Triple};
use crate::linear::{NewtonMatrix, Plan};
use crate::settings::require;
use crate::support::Machine;
use crate::support::small::Vec3;
use crate::system::{Scaling, Setup, System};

/// γ ↦ Nγ on the vector kernels, without forming N. It agrees with [`Problem::multiply`] to
/// rounding, and repays its set-up after about ten products.
///
/// One from [`Task::operator`](crate::Task::operator) counts its work towards that solve.
#[derive(Debug)]
pub struct Operator {
    problem: Problem,
    machine: Machine,
    /// `None` where the kernels would need an N that does not fit in memory.
    tuned: Option<Tuned>,
}

#[derive(Debug)]
struct Tuned {
    system: System,
    packed: Packed,
    point: Point,
    product: Vec<Triple>,
    blocks: Vec<Vec3>,
}

/// The same matrices with laws that neither shift a row nor drop one, unless the problem's do neither.
fn with_neutral_laws(problem: &Problem) -> Option<Problem> {
    let laws = Some(problem.cones()).filter(|cones| !cones.is_plain())?.laws();
    let neutral = |law: Law| {
        if law.rows() == 1 { Law::bilateral() } else { Law::contact(&[&vec![1.0; law.rows() - 1]]) }
    };
    problem.replace().cones(Cones::from_laws(laws.map(neutral)).ok()?).build().ok()
}

impl Operator {
    /// Reorders and packs the problem's matrices.
    pub fn new(problem: &Problem) -> Self {
        Self::on(problem, &Machine::default())
    }

    pub(crate) fn on(problem: &Problem, machine: &Machine) -> Self {
        let problem = with_neutral_laws(problem).unwrap_or_else(|| problem.clone());
        let scaled =
            System::for_products(&problem, (Model::Relaxed, Residual::Scaled), Scaling::Isotropic, machine);
        let tuned = scaled.ok().map(|(system, coupling)| {
            let packed = Packed::new(Setup { system: &system, coupling: &coupling, machine }, Order::Any);
            Tuned {
                point: packed.point(packed.zeros()),
                product: packed.zeros(),
                blocks: system.zeros(),
                system,
                packed,
            }
        });
        Self { problem, machine: machine.clone(), tuned }
    }

    /// How many threads the kernels could keep busy. It serves the benchmarks, and is no part of
    /// the stable interface.
    #[doc(hidden)]
    pub fn parallelism(&self) -> f64 {
        self.tuned.as_ref().map_or(1.0, |tuned| tuned.packed.parallelism())
    }

    /// Writes Nγ to `out`.
    ///
    /// # Panics
    /// If either has not one entry per row.
    pub fn multiply(&mut self, impulses: &[f64], out: &mut [f64]) {
        let rows = self.problem.rows();
        assert!(impulses.len() == rows && out.len() == rows, "expected one entry per row");
        let Some(Tuned { system, packed, point, product, blocks }) = &mut self.tuned else {
            self.machine.tally.product();
            return self.problem.multiply(impulses, out);
        };
        packed.pack_into(&mut point.x, |block| system.read_block(block, impulses));
        packed.refresh(point);
        packed.velocities(point, false, product);
        packed.unpack(product, blocks);
        system.write_velocities(blocks, out);
    }

    /// Orders and factors N + ρI, where ρ > 0, over the bodies or the contacts, whichever is cheaper.
    /// Solves with it lose about as many digits as ρ lies below N's diagonal.
    pub fn factor(&self, rho: f64) -> Result<Factor, SolveError> {
        let (posed, machine) = ((Model::Relaxed, Residual::Scaled), &self.machine);
        let (system, coupling) = System::new(&self.problem, posed, Scaling::Uniform, machine)?;
        let setup = Setup { system: &system, coupling: &coupling, machine };
        let matrix = Plan::of(setup, None).and_then(|plan| NewtonMatrix::new(setup, &plan));
        let matrix = matrix.ok_or_else(|| Plan::refusal("the method"))?;
        let mut factor = Factor { response: system.zeros(), system, matrix, rho, rows: self.problem.rows() };
        factor.refactor(rho).map(|()| factor)
    }
}

/// A factorization of N + ρI, from [`Operator::factor`].
pub struct Factor {
    system: System,
    matrix: NewtonMatrix,
    response: Vec<Vec3>,
    rho: f64,
    rows: usize,
}

impl std::fmt::Debug for Factor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Factor").field("rho", &self.rho).finish_non_exhaustive()
    }
}

impl Factor {
    /// Factors again with another ρ, in the same order. After an error, solves give no answer.
    pub fn refactor(&mut self, rho: f64) -> Result<(), SolveError> {
        self.rho = f64::NAN;
        require("factor", "rho", rho, f64::MIN_POSITIVE..f64::INFINITY, "finite and above 0")?;
        self.matrix.set_uniform_weight(&self.system, (rho * self.system.uniform_factor()).recip());
        let singular = |_| SolveError::Failed(format!("N + ρI has no factorization at rho = {rho:e}"));
        self.matrix.factor(&self.system).map_err(singular)?;
        self.rho = rho;
        Ok(())
    }

    /// Replaces y by (N + ρI)⁻¹y. This counts as one product.
    ///
    /// # Panics
    /// If there is not one entry per row.
    pub fn solve(&mut self, values: &mut [f64]) {
        assert_eq!(values.len(), self.rows, "expected one entry per row");
        let mut blocks = self.system.read(values);
        self.matrix.solve(&self.system, &mut blocks, &mut self.response);
        self.system.write(&blocks, values);
        values.iter_mut().for_each(|value| *value /= self.rho);
    }
}
