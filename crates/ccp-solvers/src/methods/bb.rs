//! The spectral projected gradient (Barzilai and Borwein; Birgin, Martínez and Raydan).

use crate::engine::{Engine, Readout, run_on_products};
use crate::kernel::{Order, Packed, Point, Triple};
use crate::support::small::Vec3;
use crate::system::{Scaling, System};
use crate::{Capabilities, Method, SolveError, Solver, Step, Task};

/// The objective may rise, but not above the highest of this many earlier values.
const MEMORY: usize = 10;
const SUFFICIENT_DECREASE: f64 = 1e-4;
const LONGEST_STEP: f64 = 1e8;

/// Projected gradients with the two Barzilai–Borwein step lengths in turn, per-contact scaling and
/// a non-monotone line search. One product per iteration.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct BarzilaiBorwein {}

impl Solver for BarzilaiBorwein {
    fn name(&self) -> String {
        "bb".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_any_law()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        run_on_products(task, Scaling::Anisotropic, |setup| {
            let system = setup.system;
            let (packed, mut start) = (Packed::new(setup, Order::Any), system.read(task.start()));
            system.project(&mut start);
            let point = packed.point(packed.pack(|block| start[block]));
            let mut u = packed.zeros();
            packed.velocities(&point, true, &mut u);
            let (direction, gradient, readout) = (point.clone(), packed.zeros(), Readout::default());
            let engine = SpectralGradient {
                packed,
                point,
                direction,
                u,
                gradient,
                length: 1.0,
                above: [0.0; MEMORY],
                iterations: 0,
                readout,
            };
            Ok(engine)
        })
    }
}

struct SpectralGradient {
    packed: Packed,
    /// Its image is fresh only while a residual is taken.
    point: Point,
    direction: Point,
    u: Vec<Triple>,
    gradient: Vec<Triple>,
    length: f64,
    /// How far the recent objectives lie above the current one. Differences keep their digits, and
    /// still make sense while the Coulomb term moves.
    above: [f64; MEMORY],
    iterations: usize,
    readout: Readout,
}

impl Engine for SpectralGradient {
    fn step(&mut self, system: &System) -> Step {
        let Self { packed, point, direction, u, gradient, .. } = self;
        gradient.copy_from_slice(u);
        if system.coulomb {
            packed.add_slip(gradient);
        }
        direction.x.copy_from_slice(&point.x);
        packed.combine(1.0, &mut direction.x, -self.length, gradient);
        packed.project(&mut direction.x);
        packed.combine(1.0, &mut direction.x, -1.0, &point.x);
        let square = packed.dot(&direction.x, &direction.x);
        // A projection guarantees this much descent; rounding in the product can hide it.
        let slope = packed.dot(gradient, &direction.x).min(-square / self.length);

        let product = gradient;
        packed.refresh(direction);
        packed.velocities(direction, false, product);
        let curvature = packed.dot(&direction.x, product);
        let allowed =
            self.above.iter().fold(0.0, |most: f64, &above| most.max(above)) + SUFFICIENT_DECREASE * slope;
        let fraction = if slope + 0.5 * curvature <= allowed || curvature <= 0.0 {
            1.0
        } else {
            (-slope / curvature).min(1.0)
        };
        packed.combine(1.0, &mut point.x, fraction, &direction.x);
        packed.combine(1.0, u, fraction, product);

        self.iterations += 1;
        self.above.iter_mut().for_each(|above| *above -= fraction * (slope + 0.5 * fraction * curvature));
        self.above[self.iterations % MEMORY] = 0.0;
        let estimate = square.sqrt() / self.length;
        let spectral = if self.iterations % 2 == 1 {
            square / curvature
        } else {
            curvature / packed.dot(product, product)
        };
        self.length = if spectral > 0.0 { spectral } else { 2.0 * self.length }.min(LONGEST_STEP);
        Step::Estimated(estimate)
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.readout.iterate(system, &self.packed, &self.point)
    }

    fn residual(&mut self, system: &System) -> f64 {
        // This also clears the rounding that the updates of u have piled up.
        self.packed.refresh(&mut self.point);
        self.packed.velocities(&self.point, true, &mut self.u);
        self.readout.residual(system, &self.packed, &self.point, &mut self.gradient)
    }
}
