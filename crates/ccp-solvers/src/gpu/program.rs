//! Kernels together with their arrays, and running them.

use std::sync::{Arc, Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use wgpu::BufferUsages;

use super::array::{Array, TILE};
use super::context::{Compiled, Gpu};
use crate::error::SolveError;
use crate::support::Clock;

/// The threads of a workgroup.
pub(super) const GROUP: usize = 128;
/// The most workgroups in a dispatch. Each has a partial sum, and one workgroup adds those up.
pub(super) const MOST_GROUPS: usize = 2048;
/// Room for the shaders' `State`.
const STATE_BYTES: usize = 256;

/// The shaders' `Launch`.
#[derive(Debug, Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Launch {
    pub(super) parameter: f64,
    pub(super) first: u32,
    pub(super) end: u32,
    pub(super) role: u32,
    pub(super) blocks: u32,
    pub(super) x_stride: u32,
    pub(super) image_stride: u32,
}

#[derive(Debug, Clone)]
pub(super) struct Dispatch {
    pipeline: wgpu::ComputePipeline,
    groups: u32,
    launch: Launch,
}

pub(super) struct Program {
    pub(super) gpu: Arc<Gpu>,
    pub(super) arrays: Vec<Array>,
    pub(super) state: wgpu::Buffer,
    compiled: Arc<Compiled>,
    bound: wgpu::BindGroup,
    /// Compiling is done once in a process, and so is off a solve's clock.
    clock: Clock,
}

impl Program {
    pub(super) fn new(
        gpu: Arc<Gpu>,
        arrays: Vec<Array>,
        code: &str,
        clock: Clock,
    ) -> Result<Self, SolveError> {
        let state = gpu.buffer(STATE_BYTES, BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
        let mut source = format!("enable wgpu_f64;\nconst GROUP = {GROUP}u;\nconst TILE = {TILE}u;\n{code}");
        let mut buffers = vec![(&state, true)];
        for array in &arrays {
            array.declare(buffers.len(), &mut source).map_err(|cause| gpu.failure(cause))?;
            buffers.extend(array.pages.iter().map(|page| (page, array.is_written)));
        }
        let mut all = gpu.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let compiled = match all.get(&source) {
            Some(compiled) => compiled.clone(),
            None => {
                let compiled = clock.paused(|_| compile(&gpu, &source, &buffers))?;
                all.entry(source).or_insert(Arc::new(compiled)).clone()
            }
        };
        drop(all);
        let entry = |(binding, (buffer, _)): (u32, &(&'_ wgpu::Buffer, bool))| (binding, (*buffer).clone());
        let buffers: Vec<_> = (0..).zip(&buffers).map(entry).collect();
        let entries: Vec<_> = buffers
            .iter()
            .map(|(binding, buffer)| wgpu::BindGroupEntry {
                binding: *binding,
                resource: buffer.as_entire_binding(),
            })
            .collect();
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &compiled.bindings, entries: &entries };
        let bound = gpu.guarded(|| gpu.device.create_bind_group(&descriptor))?;
        Ok(Self { gpu, arrays, state, compiled, bound, clock })
    }

    /// A run of a kernel with a thread for each item, or as many threads as a dispatch has.
    pub(super) fn dispatch(
        &self,
        kernel: &'static str,
        items: usize,
        launch: Launch,
    ) -> Result<Dispatch, SolveError> {
        let mut pipelines = self.compiled.pipelines.lock().unwrap_or_else(PoisonError::into_inner);
        if !pipelines.contains_key(kernel) {
            let descriptor = wgpu::ComputePipelineDescriptor {
                label: Some(kernel),
                layout: Some(&self.compiled.layout),
                module: &self.compiled.module,
                entry_point: Some(kernel),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            };
            let create = || self.gpu.device.create_compute_pipeline(&descriptor);
            pipelines.insert(kernel, self.clock.paused(|_| self.gpu.guarded(create))?);
        }
        Ok(Dispatch { pipeline: pipelines[kernel].clone(), groups: groups_for(items) as u32, launch })
    }

    /// Submits some dispatches this many times over, and after them copies that fill their targets.
    pub(super) fn run<'a>(
        &self,
        (dispatches, times): (&[Dispatch], usize),
        copies: impl IntoIterator<Item = (&'a wgpu::Buffer, &'a wgpu::Buffer)>,
    ) -> Result<u64, SolveError> {
        self.gpu.submit(|encoder| {
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_bind_group(0, &self.bound, &[]);
            for Dispatch { pipeline, groups, launch } in std::iter::repeat_n(dispatches, times).flatten() {
                pass.set_pipeline(pipeline);
                pass.set_immediates(0, bytemuck::bytes_of(launch));
                pass.dispatch_workgroups(*groups, 1, 1);
            }
            drop(pass);
            for (source, target) in copies {
                encoder.copy_buffer_to_buffer(source, 0, target, 0, target.size());
            }
        })
    }

    pub(super) fn pages(&self, name: &str) -> impl Iterator<Item = &wgpu::Buffer> {
        self.arrays.iter().filter(move |array| array.name() == name).flat_map(|array| &array.pages)
    }
}

pub(super) fn groups_for(items: usize) -> usize {
    items.div_ceil(GROUP).clamp(1, MOST_GROUPS)
}

/// `buffers` says of each binding whether kernels write it.
fn compile(gpu: &Gpu, source: &str, buffers: &[(&wgpu::Buffer, bool)]) -> Result<Compiled, SolveError> {
    let entry = |(binding, &(_, is_written)): (u32, &(_, bool))| wgpu::BindGroupLayoutEntry {
        binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Storage { read_only: !is_written },
            has_dynamic_offset: false,
            min_binding_size: None,
        },
        count: None,
    };
    let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
    let (device, source) = (&gpu.device, wgpu::ShaderSource::Wgsl(source.into()));
    let mut faults = Vec::new();
    let compiled = gpu.guarded(|| {
        let bindings = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&bindings)],
            immediate_size: size_of::<Launch>() as u32,
        });
        let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        faults = pollster::block_on(module.get_compilation_info()).messages;
        Compiled { bindings, layout, module, pipelines: Mutex::default() }
    });
    compiled.map_err(|error| {
        faults
            .first()
            .map_or(error, |fault| gpu.failure(format_args!("cannot take a kernel: {}", fault.message)))
    })
}
