//! APGD as published by Melanz, Mazhar and Negrut.

use crate::engine::nesterov::Nesterov;
use crate::engine::{Engine, run_on_products};
use crate::kernel::{Order, Packed, Product, Triple};
use crate::support::small::{self, Vec3};
use crate::system::{Scaling, Setup, System};
use crate::{Method, SolveError, Solver, Step, Task};

/// The paper's factor on the Lipschitz constant after each iteration.
const RELAX: f64 = 0.9;
/// Keeps the step finite on a problem that has no curvature.
const SMALLEST_LIPSCHITZ: f64 = 1e-12;

/// The APGD of Melanz et al., for reproducing their curves: no scaling, their first Lipschitz
/// estimate and restart test, and under Coulomb's model their anti-relaxation after each iteration.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ApgdClassic {}

impl Solver for ApgdClassic {
    fn name(&self) -> String {
        "apgd-classic".into()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        run_on_products(task, Scaling::Uniform, |setup| {
            let system = setup.system;
            // The Coulomb term goes into q between iterations, not into the step.
            let packed = Packed::new(setup, Order::Any).relaxed();
            let loads = packed.pack(|block| system.blocks[block].q);
            let state =
                Nesterov::new(packed, &system.read(task.start()), first_lipschitz(setup, task.start()));
            let mut engine = Classic { state, loads };
            if system.coulomb && task.start().iter().any(|&impulse| impulse != 0.0) {
                engine.anti_relax();
            }
            Ok(engine)
        })
    }
}

/// ‖N(γ₀ − 1)‖ / ‖γ₀ − 1‖, or the mean diagonal where that is 0 or 0/0.
fn first_lipschitz(setup: Setup, start: &[f64]) -> f64 {
    let system = setup.system;
    let mut probe = system.read(&start.iter().map(|impulse| impulse - 1.0).collect::<Vec<_>>());
    let largest = small::rows(&probe).fold(0.0, |most: f64, entry| most.max(entry.abs()));
    probe.iter_mut().for_each(|entry| *entry = largest.recip() * *entry);
    let mut product = system.zeros();
    Product::new(setup).multiply(&probe, &mut product);
    Some(small::norm(&product) / small::norm(&probe))
        .filter(|&ratio| ratio > SMALLEST_LIPSCHITZ)
        .unwrap_or(1.0)
}

struct Classic {
    state: Nesterov,
    /// q without the Coulomb term.
    loads: Vec<Triple>,
}

impl Classic {
    /// r ← r₀ + μ‖u_t‖ on the normal rows.
    fn anti_relax(&mut self) {
        let Nesterov { packed, current, next, .. } = &mut self.state;
        packed.velocities(current, true, &mut next.x);
        next.x.iter_mut().zip(&self.loads).for_each(|(u, load)| u[0] = load[0]);
        packed.add_slip(&mut next.x);
        packed.set_normal_loads(&next.x);
    }
}

impl Engine for Classic {
    fn step(&mut self, system: &System) -> Step {
        let estimate = self.state.advance(1.0, true).gradient_mapping;
        self.state.lipschitz = (RELAX * self.state.lipschitz).max(SMALLEST_LIPSCHITZ);
        if system.coulomb {
            self.anti_relax();
        }
        Step::Estimated(estimate)
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.state.iterate(system)
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.state.residual(system)
    }
}
