//! Which of an island's stages run on the GPU, and what an iteration costs there.

use super::cost;
use super::stage::{Recipe, Stage, Start};
use super::tuning::TUNING;
use crate::driver::Task;
use crate::engine::Engine;
use crate::gpu::{self, Iteration};
use crate::linear::NewtonMatrix;
use crate::support::small::Vec3;
use crate::system::{Setup, System};

/// Whether an island that was split off keeps to the GPU.
pub(super) fn takes_island(task: &Task, system: &System) -> bool {
    let least = TUNING.least_gpu_blocks;
    if task.is_on_gpu() && system.len() < least {
        task.note(format!("auto finished the islands of under {least} constraints on the processor"));
    }
    task.is_on_gpu() && system.len() >= least
}

pub(super) fn iteration_cost(system: &System, is_on_gpu: bool) -> f64 {
    if is_on_gpu {
        TUNING.per_gpu_iteration + cost::iteration(system) / TUNING.gpu_speed_up
    } else {
        cost::iteration(system)
    }
}

/// [`Stage::engine`] on an island's device. If the GPU fails, there is none, and the task is told why.
pub(super) fn engine(
    (task, is_on_gpu): (&Task, bool),
    stage: &Stage,
    setup: Setup,
    best: &[Vec3],
    matrix: impl FnOnce() -> Option<NewtonMatrix>,
) -> Option<Box<dyn Engine>> {
    let iteration = match stage.recipe {
        _ if task.failure.get().is_some() => return None,
        Recipe::Sweeps if is_on_gpu => Iteration::RobustSweeps,
        Recipe::Apgd if is_on_gpu => Iteration::Apgd,
        Recipe::Apgs if is_on_gpu => Iteration::Apgs(None),
        _ => {
            let engine = stage.engine(setup, best, matrix)?;
            if is_on_gpu {
                task.note("auto ran its stages that factorize on the processor");
            }
            return Some(engine);
        }
    };
    let rest = (stage.start == Start::Zero).then(|| setup.system.zeros());
    gpu::engine(task, setup, rest.as_deref().unwrap_or(best), iteration)
        .map_err(|error| task.failure.set(error))
        .ok()
}
