//! The matrix that turns forces into accelerations: M, or the M − h·∂f/∂v of an integrator.

use ccp_core::MatrixView;

use super::compressed::Compressed;
use super::host::{DAMPING_POWERS, Host};
use super::motion::FREE;
use super::plan::Integrator;

#[derive(Debug, Default)]
pub(super) struct Inertia {
    /// The entries in the pattern of `qDeriv`, which has both triangles, and where the diagonal is among them.
    entries: Vec<f64>,
    diagonal: Vec<usize>,
    /// The same by columns, with where each comes from. The pattern follows from the model and the integrator.
    columns: Compressed,
    sources: Vec<usize>,
    integrator: Option<Integrator>,
}

impl Inertia {
    /// Reads the matrix of this integrator. That of `RungeKutta`, and of `Euler` without damping, is M.
    pub(super) fn read(&mut self, host: &mut Host, integrator: Integrator) {
        if self.integrator.replace(integrator) != Some(integrator) {
            self.find_pattern(host, matches!(integrator, Integrator::Implicit | Integrator::ImplicitFast));
        }
        let mass = host.M();
        self.entries.clear();
        self.entries.extend(host.mapM2D().iter().map(|&at| mass.get(at as usize).copied().unwrap_or(0.0)));
        match integrator {
            Integrator::Euler | Integrator::RungeKutta => {}
            Integrator::DampedEuler => self.add_damping(host),
            Integrator::Implicit => {
                host.differentiate(true);
                let step = host.timestep();
                self.entries.iter_mut().zip(host.qDeriv()).for_each(|(entry, slope)| *entry -= step * slope);
            }
            Integrator::ImplicitFast => {
                host.differentiate(false);
                self.subtract_symmetric_derivative(host);
            }
        }
        self.columns.values.iter_mut().zip(&self.sources).for_each(|(value, &at)| *value = self.entries[at]);
    }

    /// M lacks the entries of bodies whose inertia is diagonal, which only a derivative has.
    fn find_pattern(&mut self, host: &Host, has_derivative: bool) {
        let place = |dof: usize, column: usize| {
            let range = row(host, dof);
            range.start + host.D_colind()[range].partition_point(|&other| (other as usize) < column)
        };
        self.diagonal = (0..host.nv()).map(|dof| place(dof, dof)).collect();
        self.columns.clear();
        self.sources.clear();
        for column in 0..host.nv() {
            let stored = row(host, column).filter(|&at| has_derivative || host.mapM2D()[at] >= 0);
            let dofs: Vec<usize> = stored.map(|at| host.D_colind()[at] as usize).collect();
            self.sources.extend(dofs.iter().map(|&dof| place(dof, column)));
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
            self.entries[self.diagonal[dof]] += step * slope;
        }
    }

    /// `implicitfast` mirrors the lower triangle. Only a free body gets its whole derivative, gyroscopic part included.
    fn subtract_symmetric_derivative(&mut self, host: &Host) {
        let (step, slopes) = (host.timestep(), host.qDeriv());
        let is_free =
            |joint: usize, first: usize| host.jnt_type()[joint] == FREE && row(host, first).len() == 6;
        let mut dof = 0;
        while dof < host.nv() {
            let joint = host.dof_jntid()[dof] as usize;
            if dof == host.jnt_dofadr()[joint] as usize && is_free(joint, dof) {
                for (offset, bias) in host.free_bias_derivative(joint).iter().enumerate() {
                    for at in row(host, dof + offset) {
                        self.entries[at] += step * (bias[host.D_colind()[at] as usize - dof] - slopes[at]);
                    }
                }
                dof += 6;
                continue;
            }
            for at in row(host, dof) {
                if let Some(&lower) = host.mapD2M().get(host.mapM2D()[at] as usize) {
                    self.entries[at] -= step * slopes[lower as usize];
                }
            }
            dof += 1;
        }
    }

    pub(super) fn diagonal(&self, dof: usize) -> f64 {
        self.entries[self.diagonal[dof]]
    }

    pub(super) fn view(&self) -> MatrixView<'_> {
        self.columns.view(self.columns.lines()).with_mirror(false)
    }
}

fn row(host: &Host, dof: usize) -> std::ops::Range<usize> {
    let first = host.D_rowadr()[dof] as usize;
    first..first + host.D_rownnz()[dof] as usize
}
