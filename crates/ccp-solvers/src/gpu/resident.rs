//! A system and its iterates on the device, and the dispatches of each operation on them.

use std::ops::Range;
use std::sync::Arc;

use super::Iteration;
use super::array::Access::{InOrder, Scattered};
use super::array::{Arrays, TILE};
use super::context::Gpu;
use super::layout::Layout;
use super::program::{Dispatch, GROUP, Launch, MOST_GROUPS, Program, groups_for};
use super::upload::{self, SLOTS};
use crate::engine::{momentum, nesterov, smoother, sweeps};
use crate::error::SolveError;
use crate::kernel::Order;
use crate::support::small::Vec3;
use crate::system::Setup;

/// What a slot of x holds. The device decides which slot has which role.
#[derive(Debug, Clone, Copy)]
pub(super) enum Role {
    Current,
    Previous,
    Spare,
}

type Dispatches = Result<Vec<Dispatch>, SolveError>;

pub(super) struct Resident {
    pub(super) program: Program,
    pub(super) layout: Arc<Layout>,
    /// The levels of each dispatch of a sweep.
    runs: Vec<Range<usize>>,
    sizes: Launch,
    /// `None` for a matrix.
    nodes: Option<usize>,
    pub(super) is_gradient: bool,
    pub(super) has_momentum: bool,
    pub(super) is_normal_first: bool,
    pub(super) iteration: Vec<Dispatch>,
}

impl Resident {
    pub(super) fn new(
        gpu: Arc<Gpu>,
        setup: Setup,
        start: &[Vec3],
        iteration: Iteration,
    ) -> Result<Self, SolveError> {
        upload::check(setup)?;
        let Setup { system, machine, .. } = setup;
        let (order, step, lambda): (_, &dyn Fn(f64) -> f64, _) = match iteration {
            Iteration::Apgd => (Order::Any, &f64::recip, 1.0),
            Iteration::Apgs(_) | Iteration::RobustSweeps => (Order::Coloured, &f64::recip, 1.0),
            Iteration::Pgs { step, lambda, order } => (order, step, lambda),
        };
        let (is_gradient, has_momentum) = (order == Order::Any, matches!(iteration, Iteration::Apgs(_)));
        let is_normal_first =
            system.coulomb && matches!(iteration, Iteration::Apgs(_) | Iteration::RobustSweeps);
        let layout = Layout::kept(&system.pattern, order, machine.workspace.as_ref());
        let (blocks, stride) = (system.len(), system.len().next_multiple_of(TILE));
        let home = |place: usize| layout.levels.items[place] as usize;
        let nodes = system.pattern.has_nodes().then(|| system.pattern.resources());

        let mut arrays = Arrays::new(&gpu, machine.parallel);
        let coupling = upload::coupling(&mut arrays, setup, &layout, is_gradient)?;
        arrays.filled(("terms", InOrder), blocks, |at| {
            upload::terms(&system.blocks[home(at)]).unwrap_or_default()
        })?;
        arrays.filled(("order", InOrder), blocks, |at| [layout.levels.items[at]])?;
        arrays.zeros::<f64, 3>(("x", if nodes.is_some() { InOrder } else { Scattered }), SLOTS * stride)?;
        if start.iter().any(|&x| x != Vec3::ZERO) {
            arrays.fill_last(blocks, |at| start[home(at)].0)?;
        }
        arrays.zeros::<f64, 3>(("readout", Scattered), 2 * blocks)?;
        arrays.zeros::<f64, 4>(("partials", Scattered), MOST_GROUPS)?;
        if !is_gradient {
            let starts = layout.levels.starts();
            arrays.filled(("levels", InOrder), starts.len(), |level| [starts[level] as u32])?;
            let projected = if is_normal_first { 0..0 } else { 0..blocks };
            let steps: Vec<f64> =
                projected.map(|block| step(sweeps::largest_eigenvalue(setup, block))).collect();
            arrays.filled(("steps", InOrder), steps.len(), |at| [steps[home(at)]])?;
            // The sweeps' coefficients, and after them the smoother's.
            arrays.filled(("rules", InOrder), if is_normal_first { stride + blocks } else { 0 }, |at| {
                let block = home((at % stride).min(blocks - 1));
                let mut rule = [Vec3::ZERO];
                match at < stride {
                    true => sweeps::normal_first_rows(setup.coupling, block, &mut rule),
                    false => rule[0] = smoother::coefficients(system, block),
                }
                rule[0].0
            })?;
        }

        let (method, constants) = match is_gradient {
            true => (include_str!("shaders/gradient.wgsl"), nesterov::shader_constants()),
            false => (include_str!("shaders/sweep.wgsl"), momentum::shader_constants()),
        };
        let switches = format!(
            "const CURRENT = 0u;\nconst PREVIOUS = 1u;\nconst SPARE = 2u;\nconst COULOMB = {};\n\
             const IS_GRADIENT = {is_gradient};\nconst HAS_MOMENTUM = {has_momentum};\n\
             const IS_NORMAL_FIRST = {is_normal_first};\n",
            system.coulomb
        );
        let shared = [include_str!("shaders/common.wgsl"), include_str!("shaders/law.wgsl")].concat();
        let (arrays, code) = (arrays.all, [&switches, &constants, &shared, &coupling.code, method].concat());
        let [blocks, x_stride, image_stride] =
            [blocks, stride, coupling.image_stride].map(|size| size as u32);
        let mut resident = Self {
            program: Program::new(gpu, arrays, &code, machine.clock.clone())?,
            runs: if is_gradient { Vec::new() } else { layout.runs(&system.pattern) },
            layout,
            sizes: Launch { blocks, x_stride, image_stride, ..Launch::default() },
            nodes,
            is_gradient,
            has_momentum,
            is_normal_first,
            iteration: Vec::new(),
        };
        let beta = if let Iteration::Apgs(Some(beta)) = iteration { beta } else { -1.0 };
        resident.iteration = resident.one_iteration(lambda, beta)?;
        resident.program.run((&resident.begin(beta)?, 1), [])?;
        Ok(resident)
    }

    /// A kernel that runs through the blocks of a role.
    pub(super) fn on_blocks(&self, kernel: &'static str, role: Role) -> Result<Dispatch, SolveError> {
        self.program.dispatch(kernel, self.sizes.blocks as usize, Launch { role: role as u32, ..self.sizes })
    }

    /// A kernel that runs through some nodes, with this many threads for each.
    fn on_nodes(&self, kernel: &'static str, role: Role, nodes: Range<usize>, threads: usize) -> Dispatches {
        let launch =
            Launch { first: nodes.start as u32, end: nodes.end as u32, role: role as u32, ..self.sizes };
        (!nodes.is_empty())
            .then(|| self.program.dispatch(kernel, threads * nodes.len(), launch))
            .into_iter()
            .collect()
    }

    /// A kernel of one workgroup, which may take the sums.
    fn alone(&self, kernel: &'static str, parameter: f64) -> Result<Dispatch, SolveError> {
        let crowded = self.nodes.map_or(0, |nodes| nodes - self.layout.uncrowded);
        let widest = (self.sizes.blocks as usize + TILE).max(self.layout.uncrowded).max(GROUP * crowded);
        self.program.dispatch(kernel, 1, Launch { end: groups_for(widest) as u32, parameter, ..self.sizes })
    }

    fn collect(&self, role: Role) -> Dispatches {
        let uncrowded = self.layout.uncrowded;
        let crowded = self.on_nodes("collect_crowded", role, uncrowded..self.nodes.unwrap_or(0), GROUP)?;
        Ok([self.on_nodes("collect", role, 0..uncrowded, 1)?, crowded].concat())
    }

    /// Makes the image of x anew.
    fn refresh(&self, role: Role) -> Dispatches {
        match self.nodes {
            Some(_) => Ok([vec![self.on_blocks("push_all", role)?], self.collect(role)?].concat()),
            None if self.is_gradient => self.collect(role),
            None => Ok(Vec::new()),
        }
    }

    /// Clears the rounding that the sweeps' updates have piled up in the images.
    pub(super) fn refresh_iterates(&self) -> Dispatches {
        let previous =
            if self.has_momentum || self.is_gradient { self.refresh(Role::Previous)? } else { Vec::new() };
        Ok([self.refresh(Role::Current)?, previous].concat())
    }

    fn begin(&self, beta: f64) -> Dispatches {
        let mut all = vec![self.alone("begin", beta)?, self.on_blocks("copy_x", Role::Previous)?];
        all.extend(self.refresh_iterates()?);
        all.extend(self.is_gradient.then(|| self.alone("clear_sums", 0.0)).transpose()?);
        Ok(all)
    }

    fn sweep(&self, kernel: &'static str, parameter: f64) -> Dispatches {
        let dispatch = |run: &Range<usize>| {
            let blocks = self.layout.levels.range(run.start);
            let threads = if blocks.len() > GROUP { blocks.len() + blocks.start % TILE } else { 1 };
            let launch = Launch { first: run.start as u32, end: run.end as u32, parameter, ..self.sizes };
            self.program.dispatch(kernel, threads, launch)
        };
        self.runs.iter().map(dispatch).collect()
    }

    fn one_iteration(&self, lambda: f64, beta: f64) -> Dispatches {
        let moved = if self.has_momentum { self.nodes.unwrap_or(self.sizes.blocks as usize) } else { 0 };
        let passes = match self.is_gradient {
            true => [vec![self.on_blocks("descend", Role::Spare)?], self.collect(Role::Spare)?],
            false => {
                [self.on_nodes("extrapolate", Role::Previous, 0..moved, 1)?, self.sweep("sweep", lambda)?]
            }
        };
        Ok([passes.concat(), vec![self.alone("conclude", beta)?]].concat())
    }

    /// Leaves a smoothed copy of the current iterate in the spare slot.
    pub(super) fn smooth(&self) -> Dispatches {
        let mut all = [vec![self.on_blocks("copy_x", Role::Spare)?], self.refresh(Role::Spare)?].concat();
        for omega in smoother::omegas() {
            all.extend(self.sweep("smoothing_sweep", omega)?);
        }
        Ok([all, self.refresh(Role::Spare)?].concat())
    }
}
