//! A step of MuJoCo with our solve in it. `ccp/mujoco.py` is its Python half.

mod compressed;
mod forces;
mod host;
mod inertia;
mod motion;
mod plan;
mod rigid;
mod rows;
mod runge_kutta;

use std::sync::Mutex;

use ccp_core::Model;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use host::{Choices, Host, Stage};
use plan::{Integrator, Plan};
use rigid::Rigid;
use rows::Rows;
use runge_kutta::RungeKutta;

use crate::errors::invalid;
use crate::exclusive::exclusive;
use crate::problem::Problem;
use crate::session::{Session, Solved, State};

/// mjMAXVAL.
const LARGEST_VALUE: f64 = 1e10;

#[pyclass(frozen, module = "ccp._core")]
pub struct MujocoStepper {
    session: Py<Session>,
    simulation: Mutex<Simulation>,
}

struct Simulation {
    host: Host,
    /// Makes the plan from the model, or refuses it. It is asked again when the options have changed.
    planner: Py<PyAny>,
    plan: Plan,
    choices: Choices,
    rows: Rows,
    /// Whether the last problem had no rows, so that MuJoCo had solved it already.
    is_free: bool,
    rigid: Rigid,
    runge_kutta: RungeKutta,
    /// The positions before a rigid step, and the velocities after it.
    positions: Vec<f64>,
    velocities: Vec<f64>,
}

#[pymethods]
impl MujocoStepper {
    #[new]
    fn new(
        library: &Bound<PyAny>,
        model: &Bound<PyAny>,
        data: &Bound<PyAny>,
        planner: &Bound<PyAny>,
        session: Py<Session>,
    ) -> PyResult<Self> {
        let (host, plan) = (Host::new(library, model, data)?, planner.call1((model,))?.extract()?);
        let (choices, planner) = (host.choices(), planner.clone().unbind());
        let (rows, is_free, rigid, runge_kutta, positions, velocities) = Default::default();
        let simulation = Simulation {
            host,
            planner,
            plan,
            choices,
            rows,
            is_free,
            rigid,
            runge_kutta,
            positions,
            velocities,
        };
        Ok(Self { session, simulation: Mutex::new(simulation) })
    }

    fn step<'py>(&self, py: Python<'py>) -> PyResult<Solved<'py>> {
        exclusive(&self.simulation, "Stepper")?.step(py, &mut *self.session.get().state()?)
    }

    /// Reads the problem of the data, on which `mj_forward` has run.
    fn pose(&self, py: Python) -> PyResult<()> {
        exclusive(&self.simulation, "Stepper")?
            .with_problem(py, |rows| rows.arrays().to_problem().map(drop).map_err(invalid))
    }

    /// The problem that was last posed. `names` has the names of so many bodies, and then those of the flexes.
    fn problem(&self, names: Vec<String>, bodies: usize) -> PyResult<Problem> {
        let (simulation, state) = (exclusive(&self.simulation, "Stepper")?, self.session.get().state()?);
        let mut problem = simulation.rows.to_problem(&simulation.host, &names, bodies).map_err(invalid)?;
        let options = state.session.options();
        if let Some(friction) = options.friction {
            problem = problem.with_friction(friction, None).map_err(invalid)?;
        }
        Ok(Problem(problem.with_model(options.model.unwrap_or(Model::Relaxed))))
    }
}

impl Simulation {
    fn step<'py>(&mut self, py: Python<'py>, session: &mut State) -> PyResult<Solved<'py>> {
        if self.host.choices() != self.choices {
            self.plan = self.planner.bind(py).call1((self.host.objects.bind(py).get_item(0)?,))?.extract()?;
            self.choices = self.host.choices();
        }
        if let Some(interruption) = self.forward(py, session)? {
            return Ok((self.python_solution(py, session)?, Some(interruption)));
        }
        if self.plan.senses {
            self.host.run(py, Stage::SensorAcc)?;
        }
        if !self.host.qacc().iter().all(|rate| rate.abs() < LARGEST_VALUE) {
            // It warns, and resets the data.
            self.host.run(py, Stage::CheckAcc)?;
            self.rigid.shift.clear();
        }
        if self.plan.compares_inverse {
            // It puts the forces back, but leaves the states of its own compliant rows.
            let states = self.host.efc_state().to_vec();
            self.host.run(py, Stage::CompareInverse)?;
            self.host.efc_state_mut().iter_mut().zip(states).for_each(|(state, own)| *state = own);
        }
        match self.plan.integrator {
            Integrator::RungeKutta => return self.take_later_stages(py, session),
            _ if self.plan.rigid => self.integrate_rigidly(py)?,
            Integrator::Euler | Integrator::DampedEuler => self.host.run(py, Stage::Euler)?,
            Integrator::Implicit | Integrator::ImplicitFast => self.host.run(py, Stage::Implicit)?,
        }
        Ok((self.python_solution(py, session)?, None))
    }

    /// `mj_forward` without the last sensors. It returns what interrupted the solve, if anything did.
    fn forward(&mut self, py: Python, session: &mut State) -> PyResult<Option<Py<PyAny>>> {
        for stage in [Stage::Step1, Stage::Actuation, Stage::Acceleration] {
            self.host.run(py, stage)?;
        }
        self.is_free = self.host.nefc() == 0 && !self.plan.rigid && session.solutions.has_template();
        if self.is_free {
            session.session.reset();
            self.with_problem(py, |_| Ok(()))?;
            forces::write_none(&mut self.host);
            return Ok(None);
        }
        let interruption = self.with_problem(py, |rows| {
            session.attempt(py, rows.b.len(), |session| {
                session.solve_arrays(&rows.arrays(), Some(&rows.ids)).map(drop)
            })
        })?;
        let (Self { host, rows, plan, .. }, solution) = (&mut *self, session.solution()?);
        forces::write(host, rows, solution);
        if plan.noslip {
            // MuJoCo's solver finds nothing to do from this start, and then runs its noslip pass.
            host.qacc_warmstart_mut().copy_from_slice(solution.velocities().unwrap_or_default());
            host.run(py, Stage::Constraint)?;
        }
        Ok(interruption)
    }

    fn python_solution<'py>(&self, py: Python<'py>, session: &mut State) -> PyResult<Bound<'py, PyAny>> {
        match self.is_free {
            true => session.solutions.make_unconstrained(py, self.host.qacc_smooth()),
            false => session.python_solution(py),
        }
    }

    /// Poses the problem, and hands it over. A thin body that spins fast makes an implicit integrator's matrix
    /// indefinite, so that a contact would pull. Such a problem is refused, and is then posed with a definite matrix.
    fn with_problem<T>(&mut self, py: Python, mut take: impl FnMut(&Rows) -> PyResult<T>) -> PyResult<T> {
        let Self { host, plan, rows, rigid, .. } = self;
        let integrator = if plan.rigid { plan.integrator } else { Integrator::Euler };
        let mut attempt = |needs_definite: bool| {
            rows.inertia.read(host, integrator);
            rows.read(host, plan)?;
            if needs_definite {
                rows.inertia.make_definite(host, &mut rows.k);
            }
            if plan.rigid {
                rigid.pose(py, host, plan, rows)?;
            }
            rows.drop_vanished();
            take(rows)
        };
        match attempt(false) {
            Err(error) if integrator.is_implicit() && error.is_instance_of::<PyValueError>(py) => {
                attempt(true)
            }
            outcome => outcome,
        }
    }

    /// A rigid step keeps the solve's own velocities. The integrator would find them anew from the forces, whose
    /// rounding can be far larger.
    fn integrate_rigidly(&mut self, py: Python) -> PyResult<()> {
        let Self { host, positions, velocities, .. } = self;
        let step = host.timestep();
        host.qpos().clone_into(positions);
        velocities.clear();
        velocities.extend_from_slice(host.qacc());
        host.qacc_warmstart_mut().copy_from_slice(velocities);
        velocities.iter_mut().zip(host.qvel()).for_each(|(rate, speed)| *rate = speed + step * *rate);
        motion::advance_the_rest(py, host, &self.plan)?;
        host.qvel_mut().copy_from_slice(velocities);
        velocities.iter_mut().zip(&self.rigid.shift).for_each(|(speed, shift)| *speed += shift / step);
        host.qpos_mut().copy_from_slice(positions);
        motion::advance(host, velocities, step);
        Ok(())
    }

    /// The solution is the last stage's, whose rows the data keeps, unless an earlier one fell short.
    fn take_later_stages<'py>(&mut self, py: Python<'py>, session: &mut State) -> PyResult<Solved<'py>> {
        let (mut shortfall, mut interruption) = (None, None);
        self.runge_kutta.begin(&mut self.host);
        for stage in 0..runge_kutta::SHARES.len() {
            if shortfall.is_none() && !self.is_free && !session.solution()?.is_converged() {
                shortfall = Some(self.python_solution(py, session)?);
            }
            self.runge_kutta.enter(&mut self.host, stage);
            interruption = interruption.or(self.forward(py, session)?);
            self.runge_kutta.leave(&self.host, &self.plan, stage);
        }
        self.runge_kutta.finish(py, &mut self.host, &self.plan)?;
        Ok((shortfall.map_or_else(|| self.python_solution(py, session), Ok)?, interruption))
    }
}
