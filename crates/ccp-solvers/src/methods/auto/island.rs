//! One island on its way through the stages.

use super::schedule::{Options, Stage};
use crate::driver::Watch;
use crate::engine::Engine;
use crate::kernel::{Order, Packed, Scratch};
use crate::linear::{NewtonMatrix, Plan};
use crate::methods::apgd::ApgdEngine;
use crate::methods::ipm::{self, InteriorPoint};
use crate::methods::newton::ProximalNewton;
use crate::methods::pgs::{Rule, Sweeps};
use crate::methods::smoothed::SmoothedNewton;
use crate::small::{self, Vec3, knob};
use crate::system::{Coupling, System};
use crate::{Step, Task};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// The whole problem has had its cheap iterations.
    WantsSplit,
    Done,
    Exhausted,
}

enum Factoring {
    Unplanned,
    Planned(Box<Plan>),
    /// With the cost of one step; an engine may be holding the matrix.
    Analysed(Option<NewtonMatrix>, f64),
    TooLarge,
}

pub(super) struct Island {
    system: System,
    pub(super) state: State,
    /// Whether this is the whole problem, not yet searched for islands.
    whole: bool,
    tolerance: f64,
    best: Vec<Vec3>,
    best_residual: f64,
    stage: Stage,
    engine: Option<Box<dyn Engine>>,
    factoring: Factoring,
    watch: Watch,
    steps: usize,
    estimate: Option<f64>,
    measured_at: usize,
    /// The stage's last step that halved its residual, and that residual.
    halved: (usize, f64),
    /// The step and the least estimate at APGD's last review, and that least estimate now.
    reviewed: (usize, f64),
    least_estimate: f64,
    suspect: Option<Vec<Vec3>>,
}

impl Island {
    pub(super) fn whole(system: System, start: Vec<Vec3>, task: &Task) -> Self {
        let first = if knob!("SW", 10.0) > 0.0 { Stage::Sweeps } else { Stage::Apgd };
        Self {
            whole: true,
            ..Self::new(system, start, task.start_evaluation.residual(), task.tolerance(), first)
        }
    }

    fn new(system: System, best: Vec<Vec3>, best_residual: f64, tolerance: f64, stage: Stage) -> Self {
        Self {
            system,
            state: State::Running,
            whole: false,
            tolerance,
            best,
            best_residual,
            stage,
            engine: None,
            factoring: Factoring::Unplanned,
            watch: Watch::new(tolerance, best_residual),
            steps: 0,
            estimate: None,
            measured_at: 0,
            halved: (0, f64::INFINITY),
            reviewed: (0, f64::INFINITY),
            least_estimate: f64::INFINITY,
            suspect: None,
        }
    }

    /// The islands that are not done, largest first, and the residual of the others.
    pub(super) fn split(mut self) -> (Vec<Self>, f64) {
        let parts = self.system.breadth_first(false);
        if parts.len() == 1 {
            (self.whole, self.state) = (false, State::Running);
            return (vec![self], 0.0);
        }
        self.engine = None;
        let (system, mut u) = (&self.system, self.system.zeros());
        system.velocities(&self.best, &mut u, &mut Scratch::default());
        let share =
            |members: &[u32]| system.gauge.share(self.tolerance, members.len() as f64 / system.len() as f64);
        let residuals = parts.iter().map(|members| (members, system.residual_of(members, &self.best, &u)));
        let (done, mut open): (Vec<_>, Vec<_>) =
            residuals.partition(|(members, residual)| *residual <= 0.5 * share(members));
        open.sort_by_key(|(members, _)| std::cmp::Reverse(members.len()));
        let settled = system.gauge.total(done.into_iter().map(|(_, residual)| residual));
        let blocks: usize = open.iter().map(|(members, _)| members.len()).sum();
        let left = system.gauge.remainder(self.tolerance, settled);
        let mut make = system.island_maker();
        let island = |(members, residual): (&[u32], f64)| {
            let start = members.iter().map(|&block| self.best[block as usize]).collect();
            let tolerance = system.gauge.share(left, members.len() as f64 / blocks as f64);
            Self::new(make(members), start, residual, tolerance, Stage::Apgd)
        };
        (open.into_iter().map(island).collect(), settled)
    }

    pub(super) fn best_residual(&self) -> f64 {
        self.best_residual
    }

    pub(super) fn stage_name(&self) -> &'static str {
        self.stage.name()
    }

    pub(super) fn write_best(&self, impulses: &mut [f64]) {
        self.system.write(&self.best, impulses);
    }

    /// The best iterate, or a first-order one that is newer than the last measurement.
    pub(super) fn write_latest(&mut self, impulses: &mut [f64]) {
        match &mut self.engine {
            Some(engine)
                if self.measured_at < self.steps && matches!(self.stage, Stage::Sweeps | Stage::Apgd) =>
            {
                self.system.write(engine.iterate(&self.system), impulses);
            }
            _ => self.write_best(impulses),
        }
    }

    /// Impulses that look as if they grow without bound.
    pub(super) fn take_suspect(&mut self, rows: usize) -> Option<Vec<f64>> {
        let (suspect, mut impulses) = (self.suspect.take()?, vec![0.0; rows]);
        self.system.write(&suspect, &mut impulses);
        Some(impulses)
    }

    /// Aims lower, if there is anything left to try.
    pub(super) fn tighten(&mut self) -> bool {
        self.tolerance = 0.3 * self.tolerance.min(self.best_residual);
        self.watch = Watch::new(self.tolerance, self.best_residual);
        if self.state == State::Done {
            self.state = State::Running;
        }
        self.state == State::Running
    }

    /// Rough nanoseconds for a first-order iteration.
    fn iteration_cost(&self) -> f64 {
        let coupling = match &self.system.coupling {
            Coupling::Matrix(matrix) => 1.3 * matrix.pattern.items.len() as f64,
            Coupling::Bodies(bodies) => 2.0 * bodies.pieces.len() as f64,
        };
        80.0 + 4.0 * self.system.len() as f64 + coupling
    }

    /// Rough nanoseconds for a step that factorizes, as far as that is known.
    fn factor_cost(&self) -> f64 {
        let factorization = match &self.factoring {
            Factoring::Unplanned => 8.0 * self.iteration_cost(),
            Factoring::Planned(plan) => plan.cost,
            Factoring::Analysed(_, cost) => *cost,
            Factoring::TooLarge => f64::INFINITY,
        };
        factorization + 200.0 * self.system.len() as f64 + 4.0 * self.iteration_cost()
    }

    pub(super) fn step_cost(&self) -> f64 {
        if self.stage.factorizes() { self.factor_cost() } else { self.iteration_cost() }
    }

    fn options(&self) -> Options {
        let can_factor = !matches!(self.factoring, Factoring::TooLarge);
        Options { coulomb: self.system.coulomb, circular: ipm::takes(self.system.set), can_factor }
    }

    fn plan(&mut self, task: &Task) {
        if matches!(self.factoring, Factoring::Unplanned) {
            let plan = Plan::new(&self.system, task.form());
            self.factoring = plan.map_or(Factoring::TooLarge, |plan| Factoring::Planned(Box::new(plan)));
        }
    }

    fn take_matrix(&mut self, task: &Task) -> Option<NewtonMatrix> {
        self.plan(task);
        let (matrix, cost) = match std::mem::replace(&mut self.factoring, Factoring::TooLarge) {
            Factoring::Planned(plan) => {
                let cost = plan.cost;
                (NewtonMatrix::new(&self.system, *plan, task.clock.clone()), cost)
            }
            Factoring::Analysed(matrix, cost) => (matrix?, cost),
            Factoring::Unplanned | Factoring::TooLarge => return None,
        };
        self.factoring = Factoring::Analysed(None, cost);
        Some(matrix)
    }

    /// The stage's engine, unless it needs a factorization that does not fit.
    fn engine_for_stage(&mut self, task: &Task) -> Option<Box<dyn Engine>> {
        let matrix = if self.stage.factorizes() { Some(self.take_matrix(task)?) } else { None };
        let (system, start) = (&self.system, &self.best);
        Some(match self.stage {
            Stage::Sweeps | Stage::LateSweeps { .. } => {
                let packed = Packed::new(system, Order::Coloured);
                let rule = Rule::robust(system, &packed);
                Box::new(Sweeps::new(packed, rule, start))
            }
            Stage::Apgd | Stage::LateApgd { .. } => {
                Box::new(ApgdEngine::new(Packed::new(system, Order::Any), start))
            }
            Stage::WarmIpm => Box::new(InteriorPoint::near(system, matrix?, start)),
            Stage::ColdIpm => Box::new(InteriorPoint::new(system, matrix?)),
            Stage::LateIpm { round } => {
                let engine = if round % 2 == 0 { InteriorPoint::new(system, matrix?) } else { InteriorPoint::near(system, matrix?, start) };
                Box::new(engine.with_first_damping(ipm::FIRST_DAMPING * [1.0, 0.1, 10.0][round % 3] * 0.7f64.powi(round as i32 / 3)))
            }
            Stage::Polish { .. } => Box::new(ProximalNewton::new(system, matrix?, start, knob!("PE", 1e-3))),
            Stage::LateNewton { .. } => Box::new(ProximalNewton::new(system, matrix?, start, 1e-2)),
            Stage::Smoothed { round } => {
                let weight = [30.0, 100.0, 10.0, 3.0][round % 4] * 1.3f64.powi(round as i32 / 4);
                Box::new(SmoothedNewton::new(system, matrix?, weight / small::norm(start).max(1.0)))
            }
        })
    }

    pub(super) fn step(&mut self, task: &Task) {
        while self.engine.is_none() && self.state == State::Running {
            self.engine = self.engine_for_stage(task);
            if self.engine.is_none() {
                self.end_stage();
            }
        }
        let Some(engine) = &mut self.engine else { return };
        let outcome = engine.step(&self.system);
        self.steps += 1;
        self.estimate = if let Step::Estimated(estimate) = outcome { Some(estimate) } else { None };
        self.least_estimate = self.least_estimate.min(self.estimate.unwrap_or(f64::INFINITY));
        let budget = self.stage.budget(self.options());
        let spent = outcome == Step::Finished || self.steps >= budget.steps;
        let gives_way = self.stage == Stage::Apgd && self.apgd_gives_way(task);
        if spent || gives_way || self.watch.is_due(self.steps, self.estimate) {
            self.measure();
        }
        let stuck = self.measured_at == self.steps && self.steps - self.halved.0 >= budget.patience;
        if self.best_residual <= self.tolerance {
            self.state = State::Done;
        } else if gives_way && self.whole {
            self.state = State::WantsSplit;
        } else if spent || gives_way || stuck {
            self.end_stage();
        }
    }

    pub(super) fn measure(&mut self) {
        let Some(engine) = self.engine.as_mut().filter(|_| self.measured_at < self.steps) else { return };
        let residual = engine.residual(&self.system);
        self.measured_at = self.steps;
        self.watch.measured(self.steps, self.estimate, residual, 20_000);
        if residual < 0.5 * self.halved.1 {
            self.halved = (self.steps, residual);
        }
        if residual < self.best_residual {
            self.best.copy_from_slice(engine.iterate(&self.system));
            self.best_residual = residual;
        }
    }

    /// Whether factorizing now looks cheaper than iterating on, by the rate since the last review.
    fn apgd_gives_way(&mut self, task: &Task) -> bool {
        let (since, before) = self.reviewed;
        if self.steps == 1 {
            self.reviewed = (1, self.least_estimate);
        }
        if self.steps < (since + since / 2).max(since + knob!("REV", 16.0) as usize) {
            return false;
        }
        self.reviewed = (self.steps, self.least_estimate);
        let rate = (before / self.least_estimate).ln() / (self.steps - since) as f64;
        let to_go =
            (self.watch.predict(self.least_estimate) / self.tolerance.max(1e-14)).ln().max(0.0) / rate;
        let loses = |island: &Self| {
            let affordable = knob!("DIR", 15.0) * island.factor_cost() / island.iteration_cost();
            let steps = island.steps as f64;
            (to_go > affordable && steps > knob!("MIN", 0.1) * affordable)
                || steps > knob!("MAX", 2.0) * affordable
        };
        if rate.is_nan() || self.steps - self.halved.0 > 20_000 {
            return true;
        }
        loses(self)
            && (self.whole || {
                self.plan(task);
                loses(self)
            })
    }

    fn end_stage(&mut self) {
        if let Some(mut engine) = self.engine.take() {
            let last = engine.iterate(&self.system);
            if self.stage.factorizes() && small::norm(last) > 1e5 {
                self.suspect = Some(last.to_vec());
            }
            if let (Factoring::Analysed(slot, _), Some(matrix)) = (&mut self.factoring, engine.into_matrix())
            {
                *slot = Some(matrix);
            }
        }
        (self.steps, self.measured_at, self.halved) = (0, 0, (0, f64::INFINITY));
        (self.watch, self.least_estimate) = (Watch::new(self.tolerance, self.best_residual), f64::INFINITY);
        match self.stage.next(self.options()) {
            Some(stage) => self.stage = stage,
            None => self.state = State::Exhausted,
        }
    }
}
