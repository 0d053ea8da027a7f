//! The classical Runge-Kutta method, as `mj_RungeKutta` takes it. That one would call MuJoCo's solver in its stages.

use pyo3::prelude::*;

use super::host::Host;
use super::motion;
use super::plan::Plan;

/// Each later stage lies at this share of the step, along the rates of the stage before.
pub(super) const SHARES: [f64; 3] = [0.5, 0.5, 1.0];
const WEIGHTS: [f64; 4] = [1.0 / 6.0, 1.0 / 3.0, 1.0 / 3.0, 1.0 / 6.0];

/// Positions, velocities and activations, or their rates.
#[derive(Debug, Default)]
struct Triple([Vec<f64>; 3]);

#[derive(Debug, Default)]
pub(super) struct RungeKutta {
    time: f64,
    start: Triple,
    /// The last stage's rates, and the weighted sum of all.
    rates: Triple,
    sum: Triple,
    earlier_velocities: Vec<f64>,
    /// From the first stage: the sensors, and the actuators' lengths and speeds, on which activations depend.
    kept: Triple,
}

impl Triple {
    fn set(&mut self, parts: [&[f64]; 3]) {
        parts.iter().zip(&mut self.0).for_each(|(part, own)| (*part).clone_into(own));
    }
}

fn add(sum: &mut [f64], share: f64, terms: &[f64]) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += share * term);
}

impl RungeKutta {
    /// The first stage has been solved.
    pub(super) fn begin(&mut self, host: &mut Host) {
        self.time = *host.time_mut();
        self.start.set([host.qpos(), host.qvel(), host.act()]);
        self.kept.set([host.sensordata(), host.actuator_length(), host.actuator_velocity()]);
        self.rates.set([host.qvel(), host.qacc(), host.act_dot()]);
        self.sum.set([host.qvel(), host.qacc(), host.act_dot()]);
        self.sum.0.iter_mut().flatten().for_each(|rate| *rate *= WEIGHTS[0]);
    }

    /// Moves to the later stage of this index.
    pub(super) fn enter(&mut self, host: &mut Host, stage: usize) {
        let time = SHARES[stage] * host.timestep();
        self.set_motion(host, &self.rates, time);
        host.act_mut().copy_from_slice(&self.start.0[2]);
        add(host.act_mut(), time, &self.rates.0[2]);
        *host.time_mut() = self.time + time;
    }

    /// That stage has been solved.
    pub(super) fn leave(&mut self, host: &Host, plan: &Plan, stage: usize) {
        std::mem::swap(&mut self.earlier_velocities, &mut self.rates.0[0]);
        self.rates.set([host.qvel(), host.qacc(), host.act_dot()]);
        if plan.corrects_rotations {
            let time = SHARES[stage] * host.timestep();
            motion::correct_rotations(host, &mut self.rates.0[0], &self.earlier_velocities, time);
        }
        self.sum.0.iter_mut().zip(&self.rates.0).for_each(|(sum, rates)| add(sum, WEIGHTS[stage + 1], rates));
    }

    /// Takes the step with the weighted rates, and leaves the data as `mj_RungeKutta` does.
    pub(super) fn finish(&mut self, py: Python, host: &mut Host, plan: &Plan) -> PyResult<()> {
        *host.time_mut() = self.time;
        host.act_mut().copy_from_slice(&self.start.0[2]);
        host.act_dot_mut().copy_from_slice(&self.sum.0[2]);
        host.sensordata_mut().copy_from_slice(&self.kept.0[0]);
        self.swap_actuators(host);
        motion::advance_the_rest(py, host, plan)?;
        self.swap_actuators(host);
        self.set_motion(host, &self.sum, host.timestep());
        host.qacc_mut().copy_from_slice(&self.sum.0[1]);
        host.qacc_warmstart_mut().copy_from_slice(&self.rates.0[1]);
        host.act_dot_mut().copy_from_slice(&self.rates.0[2]);
        Ok(())
    }

    fn swap_actuators(&mut self, host: &mut Host) {
        host.actuator_length_mut().swap_with_slice(&mut self.kept.0[1]);
        host.actuator_velocity_mut().swap_with_slice(&mut self.kept.0[2]);
    }

    fn set_motion(&self, host: &mut Host, rates: &Triple, time: f64) {
        host.qpos_mut().copy_from_slice(&self.start.0[0]);
        motion::advance(host, &rates.0[0], time);
        host.qvel_mut().copy_from_slice(&self.start.0[1]);
        add(host.qvel_mut(), time, &rates.0[1]);
    }
}
