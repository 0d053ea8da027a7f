//! Gauss–Seidel sweeps.

use smallvec::SmallVec;

use super::smoother::Smoother;
use super::{Engine, Readout};
use crate::driver::Step;
use crate::kernel::{Lanes, LocalRule, Order, Packed, Point, Triple, Update};
use crate::support::small::{Mat3, Vec3};
use crate::support::square;
use crate::system::{Coupling, Setup, System};

/// A bound on the largest eigenvalue of the constraint that starts at a block, and at least 1.
pub(crate) fn largest_eigenvalue(Setup { system, coupling, .. }: Setup, first: usize) -> f64 {
    let bound = match system.blocks[first].law.blocks() {
        0 => 0.0,
        1 => coupling.diagonal(first).eigenvalue_bound(system.blocks[first].rows()),
        size => {
            let own: SmallVec<[Mat3; 4]> = coupling.own_square(first..first + size).collect();
            square::eigenvalue_bound(&own, size)
        }
    };
    bound.max(1.0)
}

/// A step for each constraint, from a bound on its largest eigenvalue.
pub(crate) fn block_steps(setup: Setup, packed: &Packed, step: impl Fn(f64) -> f64) -> Vec<Lanes> {
    let steps = packed.pack(|block| Vec3::normal(step(largest_eigenvalue(setup, block))));
    steps.into_iter().map(|[steps, ..]| steps).collect()
}

/// The coefficients of [`Update::NormalFirst`] for the constraint that starts at a block.
pub(crate) fn normal_first_rows(coupling: &Coupling, first: usize, coefficients: &mut [Vec3]) {
    let size = coefficients.len();
    let mut own: SmallVec<[Mat3; 4]> = coupling.own_square(first..first + size).collect();
    for (row, blocks) in own.chunks_exact_mut(size).enumerate() {
        coefficients[row] = Vec3([0, 1, 2].map(|axis| std::mem::take(&mut blocks[0][axis][0])));
    }
    own[..size].iter_mut().for_each(|block| block[0] = Vec3::ZERO);
    let largest = if size == 1 { own[0].eigenvalue_bound(2) } else { square::eigenvalue_bound(&own, size) };
    coefficients[0][0] = largest.max(1.0).recip();
}

fn normal_first(Setup { system, coupling, .. }: Setup, packed: &Packed) -> Vec<Triple> {
    let mut coefficients = system.zeros();
    for (_, span) in system.constraints() {
        normal_first_rows(coupling, span.blocks.start, &mut coefficients[span.blocks]);
    }
    packed.pack(|block| coefficients[block])
}

/// The owner of an [`Update`].
pub(crate) enum Rule {
    Projected { steps: Vec<Lanes>, lambda: f64 },
    NormalFirst(Vec<Triple>),
    Custom(Box<dyn LocalRule>),
}

pub(crate) struct Sweeps {
    pub(super) packed: Packed,
    rule: Rule,
    pub(super) point: Point,
    scratch: Vec<Triple>,
    readout: Readout,
    smoother: Option<Smoother>,
}

impl Sweeps {
    /// Sweeps with a safe and cheap rule, for an anisotropically scaled system.
    pub(crate) fn robust(setup: Setup, start: &[Vec3]) -> Self {
        let packed = Packed::new(setup, Order::Coloured);
        let rule = if setup.system.coulomb && !setup.system.has_other_sets() {
            Rule::NormalFirst(normal_first(setup, &packed))
        } else {
            Rule::Projected { steps: block_steps(setup, &packed, f64::recip), lambda: 1.0 }
        };
        Self::new(packed, rule, start)
    }

    pub(crate) fn new(packed: Packed, rule: Rule, start: &[Vec3]) -> Self {
        let (point, scratch) = (packed.point(packed.pack(|block| start[block])), packed.zeros());
        Self { packed, rule, point, scratch, readout: Readout::default(), smoother: None }
    }

    /// Multiplies the steps of a projected rule.
    pub(super) fn scale_steps(&mut self, factor: f64) {
        if let Rule::Projected { steps, .. } = &mut self.rule {
            steps.iter_mut().flat_map(|lanes| &mut lanes.0).for_each(|step| *step *= factor);
        }
    }

    /// Sweeps once, and returns the squared length of the change.
    pub(super) fn sweep(&mut self) -> f64 {
        self.packed.sweep(self.rule.update(), &mut self.point)
    }

    /// Sweeps from x + β(x − previous), and leaves x in `previous`. See [`Packed::sweep_ahead`].
    pub(super) fn sweep_ahead(&mut self, beta: f64, previous: &mut Point) -> [f64; 2] {
        let squares = self.packed.sweep_ahead(self.rule.update(), beta, &self.point, previous);
        std::mem::swap(&mut self.point, previous);
        squares
    }
}

impl Rule {
    fn update(&self) -> Update<'_> {
        match self {
            Self::Projected { steps, lambda } => Update::Projected { steps, lambda: *lambda },
            Self::NormalFirst(coefficients) => Update::NormalFirst(coefficients),
            Self::Custom(rule) => Update::Custom(&**rule),
        }
    }
}

impl Engine for Sweeps {
    fn step(&mut self, _: &System) -> Step {
        Step::Estimated(self.sweep().sqrt())
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        self.readout.iterate(system, &self.packed, &self.point)
    }

    fn residual(&mut self, system: &System) -> f64 {
        // This also clears the rounding that the sweeps' updates have piled up.
        self.packed.refresh(&mut self.point);
        self.readout.residual(system, &self.packed, &self.point, &mut self.scratch)
    }

    fn smoothed(&mut self, system: &System) -> Option<(&[Vec3], f64)> {
        let Rule::NormalFirst(_) = self.rule else { return None };
        self.packed.refresh(&mut self.point);
        let smoother = self.smoother.get_or_insert_with(|| Smoother::new(system, &self.packed));
        let mut point = smoother.smoothed(&self.packed, &self.point);
        self.packed.refresh(&mut point);
        let residual = self.readout.residual(system, &self.packed, &point, &mut self.scratch);
        Some((self.readout.last(), residual))
    }
}
