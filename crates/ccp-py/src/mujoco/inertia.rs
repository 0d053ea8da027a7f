//! The matrix that turns forces into accelerations: M, or the M − h·∂f/∂v of an integrator.

use ccp_core::{Arrays, MatrixView};

use super::compressed::Compressed;
use super::host::{DAMPING_POWERS, Host};
use super::motion::FREE;
use super::plan::Integrator;

/// Where an entry stands in `M`, if that has it, and in `qDeriv`, which has both triangles.
#[derive(Debug, Clone, Copy)]
struct Source {
    mass: u32,
    derivative: u32,
}

#[derive(Debug, Default)]
pub(super) struct Inertia {
    /// The pattern follows from the model and the integrator.
    columns: Compressed,
    sources: Vec<Source>,
    diagonal: Vec<usize>,
    integrator: Option<Integrator>,
}

impl Inertia {
    /// Reads the matrix of this integrator. That of `RungeKutta`, and of `Euler` without damping, is M.
    pub(super) fn read(&mut self, host: &mut Host, integrator: Integrator) {
        if self.integrator.replace(integrator) != Some(integrator) {
            self.find_pattern(host, integrator.is_implicit());
        }
        self.read_mass(host);
        match integrator {
            Integrator::Euler | Integrator::RungeKutta => {}
            Integrator::DampedEuler => self.add_damping(host),
            Integrator::Implicit => {
                host.differentiate(true);
                let (step, slopes) = (host.timestep(), host.qDeriv());
                for (value, source) in self.columns.values.iter_mut().zip(&self.sources) {
                    *value -= step * slopes[source.derivative as usize];
                }
            }
            Integrator::ImplicitFast => {
                host.differentiate(false);
                self.subtract_symmetric_derivative(host);
            }
        }
    }

    /// Replaces an implicit integrator's matrix, which must have been read, by a definite one: M with each degree of
    /// freedom's own damping. The forces are changed so that, without constraints, they give the same accelerations.
    pub(super) fn make_definite(&mut self, host: &Host, forces: &mut [f64]) {
        let free = Arrays::global(self.view(), MatrixView::dense_columns(forces.len(), 0, &[]), forces, &[]);
        let accelerations = free.to_problem().ok().and_then(|free| free.body_velocities(&[]));
        self.read_mass(host);
        for &at in &self.diagonal {
            self.columns.values[at] -=
                host.timestep() * host.qDeriv()[self.sources[at].derivative as usize].min(0.0);
        }
        if let Some(accelerations) = accelerations {
            forces
                .iter_mut()
                .enumerate()
                .for_each(|(dof, force)| *force = self.columns.dot(dof, &accelerations));
        }
    }

    fn read_mass(&mut self, host: &Host) {
        let mass = host.M();
        for (value, source) in self.columns.values.iter_mut().zip(&self.sources) {
            *value = mass.get(source.mass as usize).copied().unwrap_or(0.0);
        }
    }

    /// M lacks the entries of bodies whose inertia is diagonal, which only a derivative has.
    fn find_pattern(&mut self, host: &Host, has_derivative: bool) {
        self.columns.clear();
        self.sources.clear();
        self.diagonal.clear();
        for column in 0..host.nv() {
            let stored = row(host, column).filter(|&at| has_derivative || host.mapM2D()[at] >= 0);
            let dofs: Vec<usize> = stored.map(|at| host.D_colind()[at] as usize).collect();
            self.diagonal.push(self.sources.len() + dofs.partition_point(|&dof| dof < column));
            for range in dofs.iter().map(|&dof| row(host, dof)) {
                let at =
                    range.start + host.D_colind()[range].partition_point(|&other| (other as usize) < column);
                self.sources.push(Source { mass: host.mapM2D()[at] as u32, derivative: at as u32 });
            }
            self.columns.push(dofs.into_iter().map(|dof| (dof, 1.0)), 0.0);
        }
    }

    /// The damper's force is (b + p₁|v| + p₂v²)v.
    fn add_damping(&mut self, host: &Host) {
        let (step, all_powers) = (host.timestep(), host.dof_dampingpoly().as_chunks::<DAMPING_POWERS>().0);
        for (dof, (&joint, speed)) in host.dof_jntid().iter().zip(host.qvel()).enumerate() {
            let (mut linear, mut powers) = (host.dof_damping()[dof], all_powers[dof]);
            if host.jnt_actuatorid()[joint as usize] != -1 {
                linear += host.actuator_damping(joint as usize, &mut powers);
            }
            let slope = linear + speed.abs() * (2.0 * powers[0] + 3.0 * powers[1] * speed.abs());
            self.columns.values[self.diagonal[dof]] += step * slope;
        }
    }

    /// `implicitfast` mirrors the lower triangle. Only a free body gets its whole derivative, gyroscopic part included.
    fn subtract_symmetric_derivative(&mut self, host: &Host) {
        let (step, slopes, values) = (host.timestep(), host.qDeriv(), &mut self.columns.values);
        let (mut dof, mut first) = (0, 0);
        while dof < host.nv() {
            let (joint, count) = (host.dof_jntid()[dof] as usize, row(host, dof).len());
            if dof == host.jnt_dofadr()[joint] as usize && host.jnt_type()[joint] == FREE && count == 6 {
                let bias = host.free_bias_derivative(joint);
                for (entry, source) in self.sources[first..first + 36].iter().enumerate() {
                    values[first + entry] +=
                        step * (bias[entry % 6][entry / 6] - slopes[source.derivative as usize]);
                }
                (dof, first) = (dof + 6, first + 36);
                continue;
            }
            for (value, source) in values[first..].iter_mut().zip(&self.sources[first..first + count]) {
                *value -= host
                    .mapD2M()
                    .get(source.mass as usize)
                    .map_or(0.0, |&lower| step * slopes[lower as usize]);
            }
            (dof, first) = (dof + 1, first + count);
        }
    }

    pub(super) fn diagonal(&self, dof: usize) -> f64 {
        self.columns.values[self.diagonal[dof]]
    }

    pub(super) fn view(&self) -> MatrixView<'_> {
        self.columns.view(self.columns.lines()).with_mirror(false)
    }
}

fn row(host: &Host, dof: usize) -> std::ops::Range<usize> {
    let first = host.D_rowadr()[dof] as usize;
    first..first + host.D_rownnz()[dof] as usize
}
