//! What the benchmarks measure. None of it is part of the public interface.

use std::time::{Duration, Instant};

use ccp_core::Problem;

use super::Iteration;
use super::array::{Access, Arrays};
use super::context::Gpu;
use super::program::{Launch, Program};
use super::resident::Resident;
use super::upload::SLOTS;
use crate::driver::Task;
use crate::error::SolveError;
use crate::kernel::Order;
use crate::options::Options;
use crate::support::Clock;
use crate::system::{Scaling, Setup};

/// Each figure is the median of this many spells of about this length.
const SPELLS: usize = 5;
pub(crate) const SPELL: Duration = Duration::from_millis(100);

const READ: &str = "
struct Launch { parameter: f64, first: u32, end: u32, role: u32, blocks: u32, strides: vec2<u32> }
var<immediate> launch: Launch;
@compute @workgroup_size(GROUP)
fn scan(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    var sum = 0.0lf;
    for (var index = thread.x; index < launch.end; index += groups.x * GROUP) {
        let v = data_at(index);
        sum += v[0] + v[1] + v[2] + v[3] + v[4] + v[5] + v[6] + v[7];
    }
    if sum < 0.0 { sink_set(0u, sum); }
}";

/// The seconds for each of the repeats that `run` makes and counts.
pub(crate) fn median_seconds(mut run: impl FnMut() -> Result<usize, SolveError>) -> Result<f64, SolveError> {
    let mut spells = [0.0; SPELLS];
    for seconds in &mut spells {
        let (began, mut repeats) = (Instant::now(), 0);
        while began.elapsed() < SPELL {
            repeats += run()?;
        }
        *seconds = began.elapsed().as_secs_f64() / repeats as f64;
    }
    spells.sort_by(f64::total_cmp);
    Ok(spells[SPELLS / 2])
}

/// The time in which the device reads so many bytes once, in order.
#[doc(hidden)]
pub fn gpu_read_seconds(bytes: usize) -> Result<f64, SolveError> {
    let (gpu, records) = (Gpu::shared()?, bytes / size_of::<[f64; 8]>());
    let mut arrays = Arrays::new(&gpu, false);
    arrays.filled(("data", Access::InOrder), records, |at| [(at as f64).sqrt(); 8])?;
    arrays.zeros::<f64, 1>(("sink", Access::InOrder), 1)?;
    let program = Program::new(gpu.clone(), arrays.all, READ, Clock::start(None, None))?;
    let read = [program.dispatch("scan", records, Launch { end: records as u32, ..Launch::default() })?];
    let (times, mut running) = (16, program.run((&read, 1), [])?);
    median_seconds(|| {
        gpu.wait(std::mem::replace(&mut running, program.run((&read, times), [])?)).map(|()| times)
    })
}

/// What an iteration asks of the device.
#[doc(hidden)]
#[derive(Debug, Clone, Copy)]
pub struct GpuCost {
    pub dispatches: usize,
    /// The problem's values and indices, with one iterate and its image: the least that an iteration reads.
    pub data_bytes: usize,
    /// All that is allocated on the device.
    pub memory_bytes: usize,
}

/// For `apgd`, `apgs` or `pgs`.
#[doc(hidden)]
pub fn gpu_cost(problem: &Problem, solver: &str) -> Result<GpuCost, SolveError> {
    let task = Task::new(problem.clone(), Options::default(), Clock::start(None, None), 1);
    let (system, coupling) = task.system(Scaling::Anisotropic)?;
    let iteration = match solver {
        "apgd" => Iteration::Apgd,
        "apgs" => Iteration::Apgs(None),
        _ => Iteration::Pgs { step: &f64::recip, lambda: 1.0, order: Order::Coloured },
    };
    let setup = Setup { system: &system, coupling: &coupling, machine: &task.machine };
    let resident = Resident::new(Gpu::shared()?, setup, &system.zeros(), iteration)?;
    let arrays = resident.program.arrays.iter();
    let data = arrays.clone().map(|array| match array.name() {
        "x" | "images" => array.bytes() / SLOTS,
        "terms" | "pairs" | "ends" | "spans" | "pieces" | "piece_nodes" | "compliance" => array.bytes(),
        _ => 0,
    });
    let memory_bytes = arrays.map(|array| array.bytes()).sum();
    Ok(GpuCost { dispatches: resident.iteration.len(), data_bytes: data.sum(), memory_bytes })
}
