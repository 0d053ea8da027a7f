//! Projected Gauss–Seidel (Anitescu and Tasora).

use std::cell::Cell;

use crate::engine::run_alone;
use crate::engine::sweeps::{Rule, Sweeps, block_steps};
use crate::gpu::{self, Iteration};
use crate::kernel::{Order, Packed};
use crate::settings::require;
use crate::system::Scaling;
use crate::{Capabilities, Method, Settings, SolveError, Solver, Task};

/// A block's own iteration diverges once step·λmax reaches 2; the step stays below this.
const STABLE: f64 = 1.9;

/// The order in which Gauss–Seidel visits the constraints.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum SweepOrder {
    /// By colours of the contact graph, which fills the vector lanes and the threads.
    #[default]
    Coloured,
    /// Contacts, unilateral rows, then bilateral rows, each in the file's order.
    File,
}

impl SweepOrder {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        let names = [("coloured", Self::Coloured), ("colored", Self::Coloured), ("file", Self::File)];
        Ok(settings.choice("order", &names)?.unwrap_or_default())
    }

    pub(super) fn layout(self) -> Order {
        match self {
            Self::Coloured => Order::Coloured,
            Self::File => Order::Given,
        }
    }
}

/// Projected Gauss–Seidel: γ ← λP(γ − ωηû) + (1 − λ)γ for one contact after another, where η is
/// the inverse of the contact's mean diagonal. ωη is cut where the contact alone would diverge.
#[derive(Debug, Clone)]
pub struct Pgs {
    omega: f64,
    lambda: f64,
    order: SweepOrder,
    cap: bool,
}

impl Default for Pgs {
    fn default() -> Self {
        Self { omega: 1.0, lambda: 1.0, order: SweepOrder::default(), cap: true }
    }
}

impl Pgs {
    pub(crate) fn from_settings(settings: &mut Settings) -> Result<Self, SolveError> {
        let (omega, lambda) =
            (settings.number("omega")?.unwrap_or(1.0), settings.number("lambda")?.unwrap_or(1.0));
        let order = SweepOrder::from_settings(settings)?;
        let cap = settings.choice("cap", &[("on", true), ("off", false)])?.unwrap_or(true);
        let solver = Self { omega, lambda, order, cap };
        solver.check().map(|()| solver)
    }

    fn check(&self) -> Result<(), SolveError> {
        require("pgs", "omega", self.omega, f64::MIN_POSITIVE..2.0, "above 0 and below 2")?;
        require("pgs", "lambda", self.lambda, f64::MIN_POSITIVE..=1.0, "above 0 and at most 1")
    }
}

impl Solver for Pgs {
    fn name(&self) -> String {
        "pgs".into()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_any_law().with_gpu()
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        self.check()?;
        let (order, lambda, capped) = (self.order.layout(), self.lambda, Cell::new((0, self.omega)));
        let step = |largest: f64| {
            let cap = if self.cap { STABLE.max(self.omega) / largest } else { f64::INFINITY };
            let (count, least) = capped.get();
            capped.set((count + usize::from(cap < self.omega), least.min(cap)));
            self.omega.min(cap)
        };
        let method = match task.is_on_gpu() {
            true => gpu::start(task, Scaling::Isotropic, Iteration::Pgs { step: &step, lambda, order }),
            false => run_alone(task, Scaling::Isotropic, |setup| {
                let packed = Packed::new(setup, order);
                let rule = Rule::Projected { steps: block_steps(setup, &packed, step), lambda };
                Ok(Sweeps::new(packed, rule, &setup.system.read(task.start())))
            }),
        };
        if let (count @ 1.., least) = capped.get() {
            task.note(format!(
                "pgs capped omega={} on {count} of {} constraints, down to {least:.2}, where one alone \
                 would diverge; cap=off takes omega as given",
                self.omega,
                task.problem().cones().constraints().count()
            ));
        }
        method
    }
}
