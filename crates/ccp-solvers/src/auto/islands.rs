//! The stages as a method: on the whole problem at first, then on each island.

use rayon::prelude::*;

use super::island::{Island, State};
use super::tuning::TUNING;
use super::{cost, factoring, plan};
use crate::certificate;
use crate::driver::{Method, Step, Task};
use crate::error::SolveError;
use crate::system::{ResidualScale, Scaling};

pub(crate) fn start_stages(task: &Task) -> Result<Box<dyn Method + '_>, SolveError> {
    let (system, coupling) = task.system(Scaling::Anisotropic)?;
    let sweep = cost::iteration(&system);
    let (scale, active) = (system.residual_scale, vec![Island::whole(system, coupling, task)]);
    Ok(Box::new(Staged {
        task,
        scale,
        active,
        resting: Vec::new(),
        settled: None,
        stage: "",
        tightenings: 0,
        sweep,
        work: 0.0,
        progress: (0.0, f64::INFINITY),
    }))
}

/// The cost model's nanoseconds for a sweep, and for a step that factorizes, on a whole problem.
pub(crate) fn modelled_costs(task: &Task) -> Result<[f64; 2], SolveError> {
    let (system, coupling) = task.system(Scaling::Anisotropic)?;
    let mut factoring =
        factoring::Factoring::Unplanned { has_symmetric_factors: coupling.has_symmetric_factors() };
    factoring.plan(&system, task);
    Ok([cost::iteration(&system), factoring.step_cost(&system)])
}

/// A step is one iteration on each island that is not done.
struct Staged<'a> {
    task: &'a Task,
    scale: ResidualScale,
    active: Vec<Island>,
    resting: Vec<Island>,
    /// The impulses when the problem was split, and the residual of the islands that were done then.
    settled: Option<(Vec<f64>, f64)>,
    stage: &'static str,
    tightenings: usize,
    /// The modelled nanoseconds of a sweep on the whole problem, and of all steps so far.
    sweep: f64,
    work: f64,
    /// The work and the residual at the last progress.
    progress: (f64, f64),
}

impl Staged<'_> {
    fn total(&self) -> f64 {
        let islands = self.active.iter().chain(&self.resting).map(Island::best_residual);
        self.scale.total(islands.chain(self.settled.as_ref().map(|(_, residual)| *residual)))
    }

    fn gives_up(&mut self, residual: f64) -> bool {
        if residual < TUNING.progress * self.progress.1 {
            self.progress = (self.work, residual);
        }
        let (useful, options) = (self.progress.0, &self.task.options);
        options.time_limit.is_none()
            && options.tolerance > 0.0
            && plan::is_hopeless(self.work - useful, useful, self.sweep)
    }

    fn split(&mut self) {
        let Some(whole) = self.active.pop() else { return };
        let mut impulses = vec![0.0; self.task.problem().rows()];
        whole.write_best(&mut impulses);
        let (islands, residual) = whole.split(self.task);
        (self.active, self.settled) = (islands, Some((impulses, residual)));
    }

    /// Looks for a certificate of infeasibility, if a stage has failed.
    fn find_conflict(&mut self) -> Option<Vec<f64>> {
        let effort = self.active.iter_mut().filter_map(Island::take_search).max()?;
        let (task, mut impulses) = (self.task, self.task.start().to_vec());
        self.impulses(&mut impulses);
        let certificate =
            certificate::search(task.problem(), task.model(), &impulses, effort, &task.machine)?;
        // A slighter conflict need not keep the solve from its tolerance.
        (certificate.residual_floor() > task.tolerance()).then(|| certificate.direction().to_vec())
    }
}

impl Method for Staged<'_> {
    fn step(&mut self) -> Step {
        if self.active.is_empty() {
            self.tightenings += 1;
            self.active.extend(self.resting.extract_if(.., Island::tighten));
            let judges_pairs = self.task.judge().judges_pairs();
            let most = if judges_pairs { TUNING.most_tightenings_for_pairs } else { TUNING.most_tightenings };
            if self.active.is_empty() || self.tightenings > most {
                return Step::Finished;
            }
        }
        let task = self.task;
        let shared = task.threads() > 1 && self.active.len() > 1;
        if shared && self.active.iter().map(Island::step_cost).sum::<f64>() > TUNING.parallel_work {
            self.active.par_iter_mut().for_each(|island| island.step(task));
        } else {
            self.active.iter_mut().for_each(|island| island.step(task));
        }
        self.work += self.active.iter().map(|island| island.last_work).sum::<f64>();
        // The islands are ordered by size, and the largest names the stage.
        self.stage = self.active[0].stage_name();
        if self.active[0].state == State::WantsSplit {
            self.split();
        }
        if let Some(direction) = self.find_conflict() {
            return Step::Infeasible(direction);
        }
        let rested = self.resting.len();
        self.resting.extend(self.active.extract_if(.., |island| island.state != State::Running));
        if task.options.memory_limit.is_some() && !self.active.is_empty() {
            self.resting[rested..].iter_mut().for_each(Island::free_matrix);
        }
        // The islands watch their own progress. An estimate of 0 has the driver look at once.
        let total = self.total();
        task.show_residual(total);
        if self.gives_up(total) {
            return Step::Finished;
        }
        Step::Estimated(if total <= task.tolerance() { 0.0 } else { f64::MAX })
    }

    fn impulses(&mut self, out: &mut [f64]) {
        if let Some((impulses, _)) = &self.settled {
            out.copy_from_slice(impulses);
        }
        self.active.iter_mut().chain(&mut self.resting).for_each(|island| island.write_latest(out));
    }

    fn overwrite_with_running(&mut self, impulses: &mut [f64]) {
        self.active.iter_mut().for_each(|island| island.write_sweeps(impulses));
    }

    fn residual(&mut self) -> Option<f64> {
        self.active.iter_mut().for_each(Island::glance);
        Some(self.total())
    }

    /// The islands' schedules end by themselves.
    fn patience(&self) -> usize {
        usize::MAX
    }

    fn stage(&self) -> &'static str {
        self.stage
    }
}
