//! The stages on a singular M, by proximal steps in v: each adds εm to M and εmv to k, where m is M's diagonal.

use ccp_core::sprs::CsMat;
use ccp_core::{Problem, Residual, Status};

use super::inner::run_stages;
use super::tuning::TUNING;
use crate::driver::{Method, ProgressTracker, Step, Task};

pub(super) struct Proximal<'a> {
    task: &'a Task,
    /// m on the soft degrees of freedom, and 0 on the others.
    masses: Vec<f64>,
    epsilon: f64,
    /// The problem with this ε.
    posed: Option<Problem>,
    impulses: Vec<f64>,
    velocities: Vec<f64>,
    residual: f64,
    steps: usize,
    progress: ProgressTracker,
}

impl<'a> Proximal<'a> {
    pub(super) fn new(task: &'a Task) -> Self {
        let (masses, soft) = (task.problem().lumped_masses(), task.problem().soft_dofs());
        Self {
            task,
            velocities: vec![0.0; masses.len()],
            masses: masses.into_iter().zip(soft).map(|(mass, is_soft)| mass * f64::from(is_soft)).collect(),
            epsilon: TUNING.proximal_weights[0],
            posed: None,
            impulses: task.start().to_vec(),
            residual: 1.0,
            steps: 0,
            progress: ProgressTracker::new(TUNING.progress, f64::INFINITY),
        }
    }

    fn pose(&mut self) -> Option<Problem> {
        let (problem, size) = (self.task.problem(), self.masses.len());
        let added: Vec<f64> = self.masses.iter().map(|mass| self.epsilon * mass).collect();
        let k: Vec<f64> = problem
            .k()?
            .iter()
            .zip(&added)
            .zip(&self.velocities)
            .map(|((k, mass), v)| k + mass * v)
            .collect();
        let replacement = match &self.posed {
            Some(posed) => posed.replace(),
            None => problem.replace().m(problem.m()?
                + &CsMat::new_csc((size, size), (0..=size).collect(), (0..size).collect(), added)),
        };
        self.posed = replacement.k(&k).build().ok();
        self.posed.clone()
    }
}

impl Method for Proximal<'_> {
    fn step(&mut self) -> Step {
        let (task, problem) = (self.task, self.task.problem());
        let Some(posed) = self.pose() else { return Step::Finished };
        // The little mass has a large free motion, which the step's own residual is relative to.
        let divisors = (task.judge().scales().2 / posed.residual_scales(Residual::Scaled).1).min(1.0);
        let wanted = task.tolerance().max(self.epsilon.min(self.residual) * self.residual);
        let options = task
            .inner_options()
            .tolerance(TUNING.tightening * divisors * wanted)
            .warm_start(self.impulses.clone());
        let Ok((outcome, velocities)) = run_stages(task, posed, options) else { return Step::Finished };
        if let Some(certificate) = outcome.certificate {
            return Step::Infeasible(certificate.direction().to_vec());
        }
        (self.impulses, self.velocities) = (outcome.impulses, velocities);
        let residual = task
            .judge()
            .evaluate_pair(problem, Some(&self.velocities), &self.impulses, problem.model())
            .residual();
        if residual > TUNING.proximal_gain * self.residual && self.epsilon > TUNING.proximal_weights[1] {
            (self.epsilon, self.posed) = (TUNING.proximal_gain * self.epsilon, None);
        }
        (self.residual, self.steps) = (residual.min(1.0), self.steps + 1);
        self.progress.record(self.steps, residual);
        let patience = if outcome.status == Status::Converged { TUNING.proximal_patience } else { 1 };
        if self.progress.idle() >= patience { Step::Finished } else { Step::Estimated(0.0) }
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.copy_from_slice(&self.impulses);
    }

    fn velocities(&mut self) -> Option<Vec<f64>> {
        Some(self.velocities.clone())
    }
}
