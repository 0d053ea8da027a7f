//! One island on its way through the stages.

use super::device;
use super::factoring::Factoring;
use super::plan::{self, Costs, ENDLESS_SWEEPS};
use super::running::{Iterate, Running};
use super::schedule::Schedule;
use super::stage::{Recipe, Start};
use super::tuning::TUNING;
use crate::certificate::Effort;
use crate::driver::{CheckSchedule, Task, is_at_rounding};
use crate::kernel::Product;
use crate::system::{Coupling, Setup, System};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    /// The whole problem has had its cheap iterations.
    WantsSplit,
    Done,
    Exhausted,
}

pub(super) struct Island {
    system: System,
    /// `None` while a large problem's only copy is in the kernels.
    coupling: Option<Coupling>,
    pub(super) state: State,
    /// Whether this is the whole problem, not yet searched for islands.
    is_whole: bool,
    is_on_gpu: bool,
    tolerance: f64,
    /// The best iterate of this attempt, and of an earlier one that was set aside.
    best: Iterate,
    earlier: Option<Iterate>,
    /// Whether the impulses may hold more self-stress than they need.
    may_be_inflated: bool,
    schedule: Schedule,
    running: Option<Running>,
    /// Sweeps that go on beside a stage that factorizes, and the nanoseconds of work that they are owed.
    companion: Option<Running>,
    owed: f64,
    /// The modelled nanoseconds of the last step.
    pub(super) last_work: f64,
    stage_name: &'static str,
    factoring: Factoring,
    wanted_search: Option<Effort>,
}

impl Island {
    pub(super) fn whole(system: System, coupling: Coupling, task: &Task) -> Self {
        let best = Iterate { x: system.read(task.start()), residual: task.start_evaluation.residual() };
        let schedule = Schedule::new(task.start().iter().any(|&impulse| impulse != 0.0));
        let island = Self::new((system, coupling), best, task.tolerance(), schedule);
        Self { is_whole: true, is_on_gpu: task.is_on_gpu(), ..island }
    }

    fn new(
        (system, coupling): (System, Coupling),
        best: Iterate,
        tolerance: f64,
        schedule: Schedule,
    ) -> Self {
        Self {
            system,
            factoring: Factoring::Unplanned { has_symmetric_factors: coupling.has_symmetric_factors() },
            coupling: Some(coupling),
            state: State::Running,
            is_whole: false,
            is_on_gpu: false,
            tolerance,
            best: Iterate { residual: best.residual.min(f64::INFINITY), ..best },
            earlier: None,
            may_be_inflated: schedule.is_warm(),
            schedule,
            running: None,
            companion: None,
            owed: 0.0,
            last_work: 0.0,
            stage_name: "",
            wanted_search: None,
        }
    }

    /// A's values. Only the whole problem ever lets them go.
    fn coupling(&mut self, task: &Task) -> Option<Coupling> {
        if self.coupling.is_none() {
            self.coupling = Coupling::new(task.problem(), &self.system.blocks, &task.machine).ok();
        }
        self.coupling.clone()
    }

    /// The islands that are not done, largest first, and the residual of the others.
    pub(super) fn split(mut self, task: &Task) -> (Vec<Self>, f64) {
        let parts = self.system.islands();
        let coupling = (parts.len() > 1).then(|| {
            self.running = None;
            self.coupling(task)
        });
        let Some(coupling) = coupling.flatten() else {
            (self.is_whole, self.state) = (false, State::Running);
            return (vec![self], 0.0);
        };
        let (system, scale, mut u) = (&self.system, self.system.residual_scale, self.system.zeros());
        Product::new(Setup { system, coupling: &coupling, machine: &task.machine }).velocities(
            system,
            &self.best.x,
            &mut u,
        );
        let share = |members: &[u32]| scale.share(self.tolerance, members.len() as f64 / system.len() as f64);
        let residual = |members: &[u32]| {
            system.residual_of(members.iter().map(|&block| block as usize), &self.best.x, &u)
        };
        let residuals = parts.iter().map(|members| (members, residual(members)));
        let (done, mut open): (Vec<_>, Vec<_>) =
            residuals.partition(|(members, residual)| *residual <= TUNING.settled_share * share(members));
        open.sort_by_key(|(members, _)| std::cmp::Reverse(members.len()));
        let settled = scale.total(done.into_iter().map(|(_, residual)| residual));
        let blocks: usize = open.iter().map(|(members, _)| members.len()).sum();
        let (left, mut make) = (scale.remainder(self.tolerance, settled), system.island_maker(&coupling));
        let island = |(members, residual): (&[u32], f64)| {
            let best =
                Iterate { x: members.iter().map(|&block| self.best.x[block as usize]).collect(), residual };
            let (part, tolerance) = (make(members), scale.share(left, members.len() as f64 / blocks as f64));
            let is_on_gpu = device::takes_island(task, &part.0);
            Self { is_on_gpu, ..Self::new(part, best, tolerance, Schedule::new(self.schedule.is_warm())) }
        };
        (open.into_iter().map(island).collect(), settled)
    }

    fn overall_best(&self) -> &Iterate {
        self.earlier.as_ref().filter(|earlier| earlier.residual < self.best.residual).unwrap_or(&self.best)
    }

    pub(super) fn best_residual(&self) -> f64 {
        self.overall_best().residual
    }

    pub(super) fn stage_name(&self) -> &'static str {
        self.stage_name
    }

    fn iteration_cost(&self) -> f64 {
        device::iteration_cost(&self.system, self.is_on_gpu)
    }

    /// Rough nanoseconds for the next step.
    pub(super) fn step_cost(&self) -> f64 {
        match &self.running {
            Some(running) if !running.stage.factorizes() => self.iteration_cost(),
            _ => self.factoring.step_cost(&self.system),
        }
    }

    pub(super) fn write_best(&self, impulses: &mut [f64]) {
        self.system.write(&self.overall_best().x, impulses);
    }

    /// The best iterate, or one of the opening that is newer than the last measurement.
    pub(super) fn write_latest(&mut self, impulses: &mut [f64]) {
        match &mut self.running {
            Some(running) if !running.is_measured() && self.schedule.is_in_first_opening() => {
                self.system.write(running.engine.iterate(&self.system), impulses);
            }
            _ => self.write_best(impulses),
        }
    }

    /// The iterate of the first-order stage, smoothed, if one runs.
    pub(super) fn write_sweeps(&mut self, impulses: &mut [f64]) {
        let mut stages = self.running.iter_mut().chain(&mut self.companion);
        let Some(sweeps) = stages.find(|running| !running.stage.factorizes()) else { return };
        match sweeps.engine.smoothed(&self.system) {
            Some((x, _)) => self.system.write(x, impulses),
            None => self.system.write(sweeps.engine.iterate(&self.system), impulses),
        }
    }

    /// How hard to search for a certificate of infeasibility, once after a stage has failed.
    pub(super) fn take_search(&mut self) -> Option<Effort> {
        self.wanted_search.take()
    }

    /// Aims lower, if there is anything left to try.
    pub(super) fn tighten(&mut self) -> bool {
        self.tolerance = TUNING.tightening * self.tolerance.min(self.best_residual());
        let checks = CheckSchedule::new(self.tolerance, self.best.residual);
        self.running.iter_mut().for_each(|running| running.checks = checks.clone());
        if self.state == State::Done {
            self.state = State::Running;
        }
        self.state == State::Running
    }

    /// Starts the next stage that can run, if there is one.
    fn begin_stage(&mut self, task: &Task) -> Option<Running> {
        let coupling = self.coupling(task)?;
        loop {
            let is_pile = self.costs().is_pile();
            let stage = self.schedule.next(&self.system, is_pile).or_else(|| {
                // A tolerance of 0 runs to the limits.
                (self.tolerance == 0.0).then(|| self.schedule = Schedule::new(false))?;
                self.schedule.next(&self.system, is_pile)
            })?;
            if self.best.residual > stage.only_below {
                continue;
            }
            if matches!(stage.start, Start::NewAttempt | Start::BestOfAllAttempts) {
                self.best = self
                    .earlier
                    .take()
                    .filter(|earlier| earlier.residual < self.best.residual)
                    .unwrap_or_else(|| Iterate { x: std::mem::take(&mut self.best.x), ..self.best });
            }
            if stage.start == Start::NewAttempt {
                let rest = Iterate { x: self.system.zeros(), residual: f64::INFINITY };
                (self.earlier, self.may_be_inflated) = (Some(std::mem::replace(&mut self.best, rest)), false);
            }
            let setup = Setup { system: &self.system, coupling: &coupling, machine: &task.machine };
            let matrix = || self.factoring.lend(setup, task);
            let Some(engine) = device::engine((task, self.is_on_gpu), &stage, setup, &self.best.x, matrix)
            else {
                task.failure.get().is_none().then_some(())?;
                continue;
            };
            self.may_be_inflated |= matches!(stage.recipe, Recipe::Ipm(_));
            if self.is_whole
                && stage.gives_way
                && self.system.len() > TUNING.many_blocks
                && self.system.pattern.has_nodes()
            {
                self.coupling = None;
            }
            return Some(Running::new(stage, engine, self.tolerance, self.best.residual.min(1e300)));
        }
    }

    /// One of the sweeps that are owed.
    fn step_companion(&mut self, task: &Task) {
        if self.companion.is_none()
            && let Some(coupling) = self.coupling(task)
        {
            let setup = Setup { system: &self.system, coupling: &coupling, machine: &task.machine };
            let engine =
                device::engine((task, self.is_on_gpu), &ENDLESS_SWEEPS, setup, &self.best.x, || None);
            self.companion =
                engine.map(|engine| Running::new(ENDLESS_SWEEPS, engine, self.tolerance, self.best.residual));
        }
        self.last_work = self.iteration_cost();
        self.owed -= self.last_work;
        let Some(companion) = &mut self.companion else { return };
        self.stage_name = ENDLESS_SWEEPS.name();
        if companion.step(&self.system) {
            companion.measure(&self.system, &mut self.best);
        }
        if self.best.residual <= self.tolerance {
            self.state = State::Done;
        }
    }

    fn costs(&self) -> Costs {
        let (sweep, coulomb) = (self.iteration_cost(), self.system.coulomb);
        Costs { sweep, newton_step: self.factoring.step_cost(&self.system), coulomb }
    }

    /// The nanoseconds of sweeps that go with a step of the running stage.
    fn companion_work(&self) -> f64 {
        let running = self.running.as_ref().filter(|running| self.system.coulomb && !running.stage.gives_way);
        running.map_or(0.0, |running| {
            self.last_work
                * plan::sweeps_beside(running, self.companion.as_ref(), self.costs(), self.best.residual)
        })
    }

    pub(super) fn step(&mut self, task: &Task) {
        if self.owed > 0.0 {
            return self.step_companion(task);
        }
        if self.running.is_none() {
            self.running = self.begin_stage(task);
        }
        let Some(running) = &mut self.running else { return self.state = State::Exhausted };
        let (is_due, stage) = (running.step(&self.system), running.stage);
        let gives_way = stage.gives_way && self.factorizing_looks_cheaper(task);
        let is_idle = (is_due || gives_way) && self.measure();
        self.stage_name = stage.name();
        self.last_work = self.step_cost();
        self.owed += self.companion_work();
        let is_over = gives_way || self.running.as_ref().is_some_and(Running::is_over);
        if self.best_residual() <= self.tolerance {
            self.state = State::Done;
        } else if (is_idle || is_over) && self.is_out_of_reach() {
            self.schedule.close(self.may_be_inflated);
            self.end_stage();
        } else if is_over && self.is_whole && stage.gives_way {
            self.state = State::WantsSplit;
        } else if is_over {
            // Nothing solves linear equations better than their factorization.
            if stage.recipe == Recipe::Direct && self.tolerance > 0.0 && !self.schedule.is_warm() {
                self.schedule.close(false);
            }
            self.wanted_search =
                stage.search.filter(|_| self.best_residual() > TUNING.least_suspect_residual);
            self.end_stage();
        }
    }

    /// Whether rounding keeps the best iterate from the tolerance.
    fn is_out_of_reach(&self) -> bool {
        let rounding = self.system.rounding(&self.best.x);
        self.tolerance > 0.0 && rounding > self.tolerance && is_at_rounding(self.best.residual, rounding)
    }

    /// Measures the running stage's iterate, and says whether that showed no progress.
    fn measure(&mut self) -> bool {
        let Some(running) = &mut self.running else { return false };
        running.measure(&self.system, &mut self.best);
        running.idle() > 0
    }

    /// Lets the running stage's iterate compete for the best, as it is.
    pub(super) fn glance(&mut self) {
        if let Some(running) = self.running.as_mut().filter(|running| !running.is_measured()) {
            running.glance(&self.system, &mut self.best);
        }
    }

    /// Ordering the matrix is itself worth many iterations, so that waits until the optimistic guess says yes.
    fn factorizing_looks_cheaper(&mut self, task: &Task) -> bool {
        let Some(running) = &mut self.running else { return false };
        let Some(to_go) = running.review(self.tolerance) else { return false };
        let steps = running.steps as f64;
        let loses = |island: &Self| plan::sweeps_give_way(steps, to_go, island.costs());
        if loses(self) && !self.is_whole {
            self.factoring.plan(&self.system, task);
        }
        loses(self)
    }

    fn end_stage(&mut self) {
        let Some(running) = self.running.take() else { return };
        if running.stage.recipe == ENDLESS_SWEEPS.recipe {
            self.companion = self.costs().is_pile().then_some(running);
            return;
        }
        self.companion
            .take_if(|companion| companion.least_residual() > TUNING.fallen_behind * self.best.residual);
        running.engine.into_matrix().into_iter().for_each(|matrix| self.factoring.keep(Some(matrix)));
    }

    /// Gives the factorization's memory to the islands that still run.
    pub(super) fn free_matrix(&mut self) {
        if self.running.as_ref().is_some_and(|running| running.stage.factorizes()) {
            self.running = None;
        }
        self.factoring.keep(None);
    }
}
