//! Projected Jacobi (Anitescu and Tasora).

use crate::engine::{Engine, Readout, run_on_products};
use crate::kernel::{GradientStep, Order, Packed, Point, StepScratch};
use crate::settings::require;
use crate::support::small::Vec3;
use crate::system::{Scaling, System};
use crate::{Capabilities, Method, Settings, SolveError, Solver, Step, Task};

/// Enough to come well within the factor of 2 that stability allows.
const POWER_ITERATIONS: usize = 20;

/// Projected Jacobi: γ ← λP(γ − ωηû) + (1 − λ)γ for all contacts at once, where η is the inverse of
/// each contact's mean diagonal.
#[derive(Debug, Clone)]
pub struct Jacobi {
    omega: Option<f64>,
    lambda: f64,
}

impl Default for Jacobi {
    fn default() -> Self {
        Self { omega: None, lambda: 1.0 }
    }
}

impl Jacobi {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        let solver =
            Self { omega: settings.number("omega")?, lambda: settings.number("lambda")?.unwrap_or(1.0) };
        solver.check().map(|()| solver)
    }

    fn check(&self) -> Result<(), SolveError> {
        require("jacobi", "omega", self.omega.unwrap_or(1.0), f64::MIN_POSITIVE..f64::INFINITY, "above 0")?;
        require("jacobi", "lambda", self.lambda, f64::MIN_POSITIVE..=1.0, "above 0 and at most 1")
    }
}

impl Solver for Jacobi {
    fn name(&self) -> String {
        "jacobi".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_any_law()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        self.check()?;
        run_on_products(task, Scaling::Isotropic, |setup| {
            let system = setup.system;
            let packed = Packed::new(setup, Order::Any);
            let omega = self.omega.unwrap_or_else(|| largest_eigenvalue(&packed).recip());
            let start = system.read(task.start());
            let current = packed.point(packed.pack(|block| start[block]));
            let (next, scratch, readout) = (current.clone(), StepScratch::default(), Readout::default());
            let engine = JacobiEngine { packed, current, next, scratch, omega, lambda: self.lambda, readout };
            Ok(engine)
        })
    }
}

/// By power iteration; at least 1, the scaled diagonal.
fn largest_eigenvalue(packed: &Packed) -> f64 {
    let scattered =
        |block: usize| Vec3([0.0, 1.0, 2.0].map(|axis| ((3.0 * block as f64 + axis + 1.0).powi(2)).sin()));
    let (mut probe, mut product) = (packed.point(packed.pack(scattered)), packed.zeros());
    let mut length = 1.0;
    for _ in 0..POWER_ITERATIONS {
        packed.velocities(&probe, false, &mut product);
        length = packed.dot(&product, &product).sqrt();
        packed.combine(0.0, &mut probe.x, length.recip(), &product);
        packed.refresh(&mut probe);
    }
    length.max(1.0)
}

struct JacobiEngine {
    packed: Packed,
    current: Point,
    next: Point,
    scratch: StepScratch,
    omega: f64,
    lambda: f64,
    readout: Readout,
}

impl Engine for JacobiEngine {
    fn step(&mut self, _: &System) -> Step {
        let current = &self.current;
        let step = GradientStep {
            current,
            previous: current,
            momentum: 0.0,
            length: self.omega,
            test_gradient: false,
        };
        let sums = self.packed.gradient_step(step, &mut self.next, &mut self.scratch);
        if self.lambda != 1.0 {
            self.packed.combine_points(self.lambda, &mut self.next, 1.0 - self.lambda, &self.current);
        }
        std::mem::swap(&mut self.current, &mut self.next);
        Step::Estimated(sums.square.sqrt())
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.readout.iterate(system, &self.packed, &self.current)
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.readout.residual(system, &self.packed, &self.current, &mut self.next.x)
    }
}
