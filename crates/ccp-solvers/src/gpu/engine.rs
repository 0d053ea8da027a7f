//! An engine whose iterations run on the device, in batches.
//!
//! A step only joins a batch. The device takes its own decisions on momentum and step length, and
//! works on one batch while the next is recorded. So a step's estimate is that of the end of the batch
//! before last. The batches depend on the count of steps alone, which makes a solve repeat bit for bit.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use wgpu::BufferUsages;

use super::Iteration;
use super::context::Gpu;
use super::program::Dispatch;
use super::resident::{Resident, Role};
use crate::driver::{Step, Task};
use crate::engine::{Engine, smoother};
use crate::error::SolveError;
use crate::support::Tally;
use crate::support::small::Vec3;
use crate::system::{Setup, System};

/// A batch is at most this share of the steps so far, which bounds the steps that run past the answer.
const STEPS_PER_BATCHED: usize = 32;
/// The most dispatches in a batch, and the most updates of blocks. They bound the delay of a time limit.
const BATCH_DISPATCHES: usize = 256;
const BATCH_BLOCKS: usize = 1 << 24;
/// A software adapter takes about this many times as long.
const SOFTWARE_SLOWNESS: usize = 256;
/// From this many levels on, a sweep spends most of its time on narrow ones.
const MANY_LEVELS: usize = 200;
/// The blocks whose residual one thread takes.
const RESIDUAL_CHUNK: usize = 1 << 14;

pub(super) struct OnDevice {
    pub(super) resident: Resident,
    steps: usize,
    /// The steps that have gone to the device, and the one that ends this batch.
    submitted: usize,
    batch_end: usize,
    longest_batch: usize,
    /// Whether each step waits for the device, so that a history has the true time of each.
    is_watched: bool,
    estimate: f64,
    /// Where the device leaves estimates. The first is that of the batch with this number in the queue.
    mailboxes: [wgpu::Buffer; 2],
    in_flight: Option<u64>,
    /// x and then u, as the device wrote them and as they were read.
    downloads: Vec<wgpu::Buffer>,
    pub(super) readout: Vec<Vec3>,
    /// The step whose iterate `readout` holds.
    read_at: Option<usize>,
    parallel: bool,
    tally: Tally,
    failure: Arc<OnceLock<SolveError>>,
}

impl OnDevice {
    pub(super) fn new(
        gpu: Arc<Gpu>,
        task: &Task,
        setup: Setup,
        start: &[Vec3],
        iteration: Iteration,
    ) -> Result<Self, SolveError> {
        let resident = Resident::new(gpu.clone(), setup, start, iteration)?;
        if let levels @ MANY_LEVELS.. = resident.layout.levels.len() {
            task.note(format!(
                "a sweep on the GPU takes {levels} groups of constraints one after another, which is slow; \
                 apgd has no such order"
            ));
        }
        let readable = |bytes: u64| gpu.buffer(bytes as usize, BufferUsages::MAP_READ);
        let slowness = if gpu.adapter.is_software() { SOFTWARE_SLOWNESS } else { 1 };
        let affordable = BATCH_BLOCKS / slowness / setup.system.len().max(1);
        Ok(Self {
            steps: 0,
            submitted: 0,
            batch_end: 1,
            longest_batch: affordable.min(BATCH_DISPATCHES / resident.iteration.len()),
            is_watched: task.options.history,
            estimate: f64::NAN,
            mailboxes: [readable(8)?, readable(8)?],
            in_flight: None,
            downloads: resident
                .program
                .pages("readout")
                .map(|page| readable(page.size()))
                .collect::<Result<_, _>>()?,
            readout: vec![Vec3::ZERO; 2 * setup.system.len()],
            read_at: None,
            parallel: setup.machine.parallel,
            tally: setup.tally(),
            failure: task.failure.clone(),
            resident,
        })
    }

    /// Submits the steps that wait, and has their last estimate left in a mailbox.
    fn submit(&mut self, mailbox: Option<usize>) -> Result<u64, SolveError> {
        let (Resident { program, iteration, .. }, waiting) = (&self.resident, self.steps - self.submitted);
        self.submitted = self.steps;
        program.run((iteration, waiting), mailbox.map(|at| (&program.state, &self.mailboxes[at])))
    }

    fn advance(&mut self) -> Result<f64, SolveError> {
        self.steps += 1;
        self.tally.product();
        let ends_batch = self.steps == self.batch_end;
        if !(ends_batch || self.is_watched) {
            return Ok(self.estimate);
        }
        let submission = self.submit(ends_batch.then_some(1))?;
        let gpu = &self.resident.program.gpu;
        if self.is_watched {
            gpu.wait(submission)?;
        }
        if ends_batch {
            // The first step has no earlier one to report.
            let known =
                self.in_flight.map_or((&self.mailboxes[1], submission), |last| (&self.mailboxes[0], last));
            self.estimate = gpu.read(known, bytemuck::pod_read_unaligned)?;
            self.mailboxes.swap(0, 1);
            self.in_flight = Some(submission);
            self.batch_end += (self.steps / STEPS_PER_BATCHED).min(self.longest_batch).max(1);
        }
        Ok(self.estimate)
    }

    /// Catches up with the steps, runs `first`, and fetches the x and u of a role.
    fn download(&mut self, mut first: Vec<Dispatch>, role: Role) -> Result<(), SolveError> {
        if self.submitted < self.steps {
            self.submit(None)?;
        }
        let program = &self.resident.program;
        first.push(self.resident.on_blocks("read_out", role)?);
        let submission = program.run((&first, 1), program.pages("readout").zip(&self.downloads))?;
        let mut rest = self.readout.iter_mut();
        for buffer in &self.downloads {
            program.gpu.read((buffer, submission), |bytes| {
                let records = bytes.chunks_exact(size_of::<Vec3>()).zip(&mut rest);
                records.for_each(|(bytes, block)| block.0 = bytemuck::pod_read_unaligned(bytes));
            })?;
        }
        self.read_at = matches!(role, Role::Current).then_some(self.steps);
        Ok(())
    }

    /// The same with fresh images, and their residual; NaN if the device has failed.
    fn measure(&mut self, system: &System, role: Role) -> f64 {
        let fetch = |engine: &mut Self| {
            let resident = &engine.resident;
            let mut first = if resident.is_gradient { Vec::new() } else { resident.refresh_iterates()? };
            if let Role::Spare = role {
                first.extend(resident.smooth()?);
            }
            engine.download(first, role)
        };
        if let Err(error) = fetch(self) {
            _ = self.failure.set(error);
            return f64::NAN;
        }
        let (x, u) = self.readout.split_at(system.len());
        let part = |chunk: usize| {
            system.residual_of(RESIDUAL_CHUNK * chunk..system.len().min(RESIDUAL_CHUNK * (chunk + 1)), x, u)
        };
        let chunks = 0..system.len().div_ceil(RESIDUAL_CHUNK);
        let parts: Vec<f64> = if self.parallel {
            chunks.into_par_iter().map(part).collect()
        } else {
            chunks.map(part).collect()
        };
        system.residual_scale.total(parts.into_iter())
    }
}

impl Engine for OnDevice {
    fn step(&mut self, _: &System) -> Step {
        self.advance()
            .map_or_else(|error| Step::Failed(self.failure.get_or_init(|| error).clone()), Step::Estimated)
    }

    fn iterate(&mut self, system: &System) -> &[Vec3] {
        if self.read_at != Some(self.steps)
            && let Err(error) = self.download(Vec::new(), Role::Current)
        {
            _ = self.failure.set(error);
        }
        &self.readout[..system.len()]
    }

    fn residual(&mut self, system: &System) -> f64 {
        self.measure(system, Role::Current)
    }

    fn smoothed(&mut self, system: &System) -> Option<(&[Vec3], f64)> {
        let residual = self.resident.is_normal_first.then(|| self.measure(system, Role::Spare))?;
        smoother::omegas().for_each(|_| self.tally.product());
        Some((&self.readout[..system.len()], residual))
    }
}
