//! The device: finding it, opening it once in a process, waiting for it, and its errors.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};

use pollster::block_on;
use wgpu::{BufferUsages, DeviceType, ErrorFilter, Features};

use super::Adapter;
use crate::error::SolveError;

/// Offsets within a buffer stay below 2³¹, which is all that some drivers address.
const LARGEST_PAGE: u64 = 1 << 31;

/// The kernels compiled from one source.
pub(super) struct Compiled {
    pub(super) bindings: wgpu::BindGroupLayout,
    pub(super) layout: wgpu::PipelineLayout,
    pub(super) module: wgpu::ShaderModule,
    pub(super) pipelines: Mutex<HashMap<&'static str, wgpu::ComputePipeline>>,
}

pub(super) struct Gpu {
    pub(super) adapter: Adapter,
    pub(super) device: wgpu::Device,
    pub(super) queue: wgpu::Queue,
    /// The most bytes in one buffer, and the most buffers that a kernel can use.
    pub(super) page_bytes: usize,
    pub(super) most_pages: usize,
    /// By their source, which does not depend on a problem's size.
    pub(super) compiled: Mutex<HashMap<String, Arc<Compiled>>>,
    /// Why the device was lost, once it is.
    loss: Arc<OnceLock<String>>,
    process: u32,
}

static SHARED: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);

fn find_adapters() -> Vec<(Adapter, wgpu::Adapter)> {
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Vec::new();
    }
    let flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    });
    let mut found = block_on(instance.enumerate_adapters(wgpu::Backends::VULKAN));
    found.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::Cpu => 2,
        _ => 1,
    });
    let describe = |adapter: &wgpu::Adapter| Adapter {
        name: adapter.get_info().name,
        is_software: adapter.get_info().device_type == DeviceType::Cpu,
        has_double_precision: adapter.features().contains(Features::SHADER_F64),
    };
    found.into_iter().map(|adapter| (describe(&adapter), adapter)).collect()
}

pub(super) fn adapters() -> Result<Vec<Adapter>, SolveError> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner).iter().try_for_each(|gpu| gpu.check_process())?;
    Ok(find_adapters().into_iter().map(|(adapter, _)| adapter).collect())
}

/// The place of the first adapter with double precision whose name contains `wanted`.
pub(super) fn choose(adapters: &[Adapter], wanted: &str) -> Result<usize, SolveError> {
    let is_wanted = |adapter: &&Adapter| adapter.name.to_lowercase().contains(&wanted.to_lowercase());
    if let Some(at) = adapters.iter().position(|adapter| is_wanted(&adapter) && adapter.has_double_precision)
    {
        return Ok(at);
    }
    let all = adapters.iter().map(Adapter::name).collect::<Vec<_>>().join(", ");
    Err(SolveError::Unsupported(match adapters.iter().find(is_wanted) {
        Some(adapter) => format!("the GPU {} has no double precision, which ccp needs", adapter.name),
        None if adapters.is_empty() => {
            "no GPU was found: ccp needs the Vulkan loader and a Vulkan driver for the card".into()
        }
        None => format!("no GPU's name contains {wanted:?}, which CCP_GPU asks for; there are: {all}"),
    }))
}

impl Gpu {
    /// The process's device. One that was lost is replaced.
    pub(super) fn shared() -> Result<Arc<Self>, SolveError> {
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        shared.iter().try_for_each(|gpu| gpu.check_process())?;
        match shared.as_ref().filter(|gpu| gpu.loss.get().is_none()) {
            Some(gpu) => Ok(gpu.clone()),
            None => Ok(shared.insert(Arc::new(Self::open()?)).clone()),
        }
    }

    pub(super) fn open() -> Result<Self, SolveError> {
        let (mut adapters, handles): (Vec<_>, Vec<_>) = find_adapters().into_iter().unzip();
        let at = choose(&adapters, &std::env::var("CCP_GPU").unwrap_or_default())?;
        let (adapter, limits) = (adapters.swap_remove(at), handles[at].limits());
        let (device, queue) = block_on(handles[at].request_device(&wgpu::DeviceDescriptor {
            required_features: Features::SHADER_F64 | Features::IMMEDIATES,
            required_limits: limits.clone(),
            ..Default::default()
        }))
        .map_err(|cause| {
            SolveError::Failed(format!("the GPU {} could not be opened: {cause}", adapter.name))
        })?;
        let loss = Arc::new(OnceLock::new());
        let (lost, broken) = (loss.clone(), loss.clone());
        device.set_device_lost_callback(move |reason, cause| {
            _ = lost.set(if cause.is_empty() { format!("{reason:?}").to_lowercase() } else { cause });
        });
        // Without a handler, an error outside `guarded` would panic.
        device.on_uncaptured_error(Arc::new(move |error| _ = broken.set(error.to_string())));
        Ok(Self {
            adapter,
            device,
            queue,
            page_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(LARGEST_PAGE)
                as usize,
            most_pages: limits.max_storage_buffers_per_shader_stage.min(limits.max_bindings_per_bind_group)
                as usize,
            compiled: Mutex::default(),
            loss,
            process: std::process::id(),
        })
    }

    /// A forked child has the driver's state but none of its threads, and would wait for ever.
    fn check_process(&self) -> Result<(), SolveError> {
        let cause =
            "the GPU was opened before this process was forked; spawn workers instead of forking them";
        if self.process == std::process::id() { Ok(()) } else { Err(SolveError::Failed(cause.into())) }
    }

    pub(super) fn failure(&self, cause: impl std::fmt::Display) -> SolveError {
        SolveError::Failed(match self.loss.get() {
            Some(loss) => format!("the GPU {} was lost during the solve: {loss}", self.adapter.name),
            None => format!("the GPU {} {cause}", self.adapter.name),
        })
    }

    /// Runs calls to `wgpu`, which reports their errors on the side.
    pub(super) fn guarded<T>(&self, calls: impl FnOnce() -> T) -> Result<T, SolveError> {
        let filters = [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory];
        let (scopes, result) = (filters.map(|filter| self.device.push_error_scope(filter)), calls());
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())).collect();
        match errors.first() {
            Some(wgpu::Error::OutOfMemory { .. }) => {
                Err(self.failure("has too little memory for this problem"))
            }
            Some(error) => Err(self.failure(format_args!("failed: {error}"))),
            None if self.loss.get().is_some() => Err(self.failure("failed")),
            None => Ok(result),
        }
    }

    /// A buffer of zeros.
    pub(super) fn buffer(&self, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer, SolveError> {
        let (size, usage) = (bytes as u64, usage | BufferUsages::COPY_DST);
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.guarded(|| self.device.create_buffer(&descriptor))
    }

    /// Has the device start on the commands that `record` gives, and returns their number in the queue.
    pub(super) fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<u64, SolveError> {
        let submission = self.guarded(|| {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            record(&mut encoder);
            self.queue.as_core()?.submit(&[encoder.finish().as_core()?])
        });
        submission?.ok_or_else(|| self.failure(self.loss.get_or_init(|| "it takes no more commands".into())))
    }

    pub(super) fn wait(&self, submission: u64) -> Result<(), SolveError> {
        let until = wgpu::wgt::PollType::Wait { submission_index: Some(submission), timeout: None };
        // `Device::poll` itself panics on a lost device.
        let outcome = self.device.as_core().map(|core| core.poll(until));
        outcome
            .transpose()
            .map(drop)
            .map_err(|cause| self.failure(format_args!("stopped answering: {cause}")))
    }

    /// Waits for the submission that fills a buffer, and reads that.
    pub(super) fn read<T>(
        &self,
        (buffer, submission): (&wgpu::Buffer, u64),
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, SolveError> {
        let (sender, mapped) = mpsc::channel();
        self.guarded(|| buffer.map_async(wgpu::MapMode::Read, .., move |outcome| _ = sender.send(outcome)))?;
        self.wait(submission)?;
        let view = mapped.recv().ok().and_then(Result::ok).and_then(|()| buffer.get_mapped_range(..).ok());
        let result = view.map(|view| read(&view)).ok_or_else(|| self.failure("returned no result"))?;
        self.guarded(|| buffer.unmap()).map(|()| result)
    }
}
