//! Simulations: whole runs, and one that Python steps.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use ccp_bench::simulate::{MOST_SAVED, Output, simulate_in_memory};
use ccp_dynamics::{ContactForce, ContactState, Record, Scene, Simulation};
use ccp_solvers::Cancel;
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::caller::released;
use crate::errors::{from_bench, invalid};
use crate::exclusive::exclusive;
use crate::problem::Problem;
use crate::solve::{Interruptible, parse_spec};

/// A built-in scene or a file, or else the JSON of a scene's fields, and changes to it.
#[derive(FromPyObject)]
pub struct Source(Option<PathBuf>, String, Vec<(String, String)>);

impl Source {
    fn scene(&self) -> PyResult<Scene> {
        let changes: Vec<_> = self.2.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        match &self.0 {
            Some(path) => Scene::open(path, &changes),
            None => Scene::from_fields(&self.1, &changes),
        }
        .map_err(invalid)
    }
}

/// While steps end within this time, they are taken on the calling thread: another would take longer to start.
const BRIEF: Duration = Duration::from_millis(2);

type Vector<'py> = Bound<'py, PyArray1<f64>>;

fn columns(simulation: &Simulation) -> Vec<String> {
    Record::COLUMNS.iter().map(|&name| name.to_owned()).chain(simulation.force_columns()).collect()
}

/// The values of the series from the row `first` on.
fn series<'py>(py: Python<'py>, simulation: &Simulation, first: usize) -> Vector<'py> {
    let mut values = Vec::new();
    for (row, record) in simulation.records().iter().enumerate().skip(first) {
        values.append(&mut record.values());
        values.extend_from_slice(simulation.forces(row));
    }
    values.into_pyarray(py)
}

#[pyclass(frozen, module = "ccp._core")]
pub struct Run(ccp_bench::simulate::Run);

#[pymethods]
impl Run {
    fn series<'py>(&self, py: Python<'py>) -> (Vec<String>, Vector<'py>) {
        (columns(self.0.simulation()), series(py, self.0.simulation(), 0))
    }

    fn summary(&self) -> String {
        self.0.to_json()
    }

    fn problems(&self) -> Vec<(usize, Problem)> {
        self.0.problems().iter().map(|(step, problem)| (*step, Problem(problem.clone()))).collect()
    }

    fn figures(&self) -> Vec<(&'static str, String, Vec<u8>)> {
        self.0.figures().into_iter().map(|(name, figure)| (name, figure.to_svg(), figure.to_pdf())).collect()
    }
}

/// `saved_steps` of `None` are all.
#[pyfunction]
pub fn simulate(
    py: Python,
    source: Source,
    out: Option<PathBuf>,
    frames: usize,
    saved_steps: Option<Vec<usize>>,
    spec: &str,
) -> Interruptible<Run> {
    let limits = parse_spec(spec)?.options().map_err(invalid)?;
    let ending = released(py, |caller| {
        let (scene, mut output) = (source.scene()?, Output::default());
        output.saved_steps =
            saved_steps.unwrap_or_else(|| (1..=scene.steps()).take(MOST_SAVED + 1).collect());
        (output.frames, output.threads, output.memory_limit) = (frames, limits.threads, limits.memory_limit);
        output.inputs.extend(source.0.filter(|path| path.is_file()));
        output.cancel = caller.cancel.clone();
        match out {
            Some(out) => ccp_bench::simulate::simulate(&scene, out, &output, |_| ()),
            None => simulate_in_memory(&scene, &output, |_| ()),
        }
        .map_err(from_bench)
    })?;
    let (run, interruption) = ending.split(py);
    Ok((Run(run?), interruption))
}

/// Each built-in scene's name and summary.
#[pyfunction]
pub fn scenes() -> Vec<(&'static str, &'static str)> {
    Scene::built_in().collect()
}

#[pyclass(frozen, module = "ccp._core")]
pub struct Stepper(Mutex<State>);

struct State {
    simulation: Simulation,
    last: Option<ccp_dynamics::Step>,
    /// Whether the last step was [`BRIEF`].
    was_brief: bool,
}

impl State {
    fn step(&mut self) -> Result<(), ccp_dynamics::Error> {
        let began = Instant::now();
        self.last = Some(self.simulation.step()?);
        self.was_brief = began.elapsed() < BRIEF;
        Ok(())
    }
}

/// Its bodies, point, normal, gap, force and torque, then 0, 1 or 2 for open, sticking or sliding.
fn contact_row(contact: &ContactForce) -> Vec<f64> {
    let state =
        f64::from(contact.state != ContactState::Open) + f64::from(contact.state == ContactState::Sliding);
    let ContactForce { point, normal, gap, force, torque, .. } = contact;
    [&contact.bodies.map(|body| body as f64)[..], point, normal, &[*gap], force, torque, &[state]].concat()
}

impl Stepper {
    fn lock(&self) -> PyResult<MutexGuard<'_, State>> {
        exclusive(&self.0, "Stepper")
    }
}

#[pymethods]
impl Stepper {
    /// From a scene, or else from the text of a checkpoint.
    #[new]
    fn new(source: Option<Source>, checkpoint: &str, spec: &str) -> PyResult<Self> {
        let limits = parse_spec(spec)?.options().map_err(invalid)?;
        let mut simulation = match source {
            Some(source) => Simulation::new(&source.scene()?),
            None => Simulation::from_checkpoint(checkpoint),
        }
        .map_err(invalid)?;
        limits.threads.into_iter().for_each(|threads| simulation.set_threads(threads));
        limits.memory_limit.into_iter().for_each(|bytes| simulation.set_memory_limit(bytes));
        Ok(Self(Mutex::new(State { simulation, last: None, was_brief: false })))
    }

    /// Returns the last row, the number of warnings so far, and the first of these steps to miss its tolerance.
    fn step<'py>(&self, py: Python<'py>, count: usize) -> PyResult<(Vector<'py>, usize, Option<usize>)> {
        let state = &mut *self.lock()?;
        let (done, mut left, began) = (state.simulation.records().len(), count, Instant::now());
        py.detach(|| {
            while left > 0 && state.was_brief && (left == count || began.elapsed() < BRIEF) {
                state.step()?;
                left -= 1;
            }
            Ok::<(), ccp_dynamics::Error>(())
        })
        .map_err(invalid)?;
        if left > 0 {
            let ending = released(py, |caller| {
                state.simulation.set_cancel(caller.cancel.clone());
                (0..left).try_for_each(|_| state.step())
            });
            state.simulation.set_cancel(Cancel::default());
            let ending = ending?;
            ending.raised.map_or_else(|| ending.value.map_err(invalid), Err)?;
        }
        let (simulation, records) = (&state.simulation, state.simulation.records());
        let missed = (done..records.len()).find(|&row| !records[row].converged);
        let missed = missed.filter(|_| !simulation.scene().has_budget()).map(|row| row + 1);
        Ok((series(py, simulation, records.len().saturating_sub(1)), simulation.warnings().len(), missed))
    }

    /// The time, the steps taken, and the steps of the scene's duration.
    fn progress(&self) -> PyResult<(f64, usize, usize)> {
        let simulation = &self.lock()?.simulation;
        Ok((simulation.time(), simulation.records().len(), simulation.scene().steps()))
    }

    fn columns(&self) -> PyResult<Vec<String>> {
        Ok(columns(&self.lock()?.simulation))
    }

    fn series<'py>(&self, py: Python<'py>) -> PyResult<Vector<'py>> {
        Ok(series(py, &self.lock()?.simulation, 0))
    }

    fn state<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let simulation = &self.lock()?.simulation;
        let values = match name {
            "positions" => simulation.positions().into_flattened(),
            "orientations" => simulation.orientations().into_flattened(),
            "velocities" => simulation.velocities().into_flattened(),
            "angular_velocities" => simulation.angular_velocities().into_flattened(),
            "masses" => simulation.bodies().iter().map(|body| body.mass()).collect(),
            "joint_positions" => simulation.joint_positions(),
            "joint_speeds" => simulation.joint_speeds(),
            "stresses" => simulation.stresses().into_flattened(),
            "joint_forces" => simulation.joint_reactions().iter().flat_map(|own| own.force).collect(),
            "joint_torques" => simulation.joint_reactions().iter().flat_map(|own| own.torque).collect(),
            "contacts" => simulation.contacts().iter().flat_map(contact_row).collect(),
            _ => return Err(invalid(format_args!("a simulation has no {name}"))),
        };
        Ok(values.into_pyarray(py))
    }

    fn names(&self) -> PyResult<Vec<String>> {
        Ok(self.lock()?.simulation.bodies().iter().map(|body| body.name().into()).collect())
    }

    fn warnings(&self) -> PyResult<Vec<String>> {
        Ok(self.lock()?.simulation.warnings().iter().map(ToString::to_string).collect())
    }

    fn body_index(&self, name: &str) -> PyResult<usize> {
        self.lock()?.simulation.body_index(name).map_err(invalid)
    }

    fn joint_index(&self, name: &str) -> PyResult<usize> {
        self.lock()?.simulation.joint_index(name).map_err(invalid)
    }

    fn set_force(&self, body: usize, force: [f64; 3]) -> PyResult<()> {
        self.lock()?.simulation.set_force(body, force).map_err(invalid)
    }

    fn set_torque(&self, body: usize, torque: [f64; 3]) -> PyResult<()> {
        self.lock()?.simulation.set_torque(body, torque).map_err(invalid)
    }

    fn set_velocity(&self, body: usize, velocity: Option<[f64; 3]>, spin: Option<[f64; 3]>) -> PyResult<()> {
        let simulation = &mut self.lock()?.simulation;
        let own = simulation.bodies().get(body).map(|own| (own.velocity(), own.angular_velocity()));
        let (old_velocity, old_spin) = own.unwrap_or_default();
        simulation
            .set_velocity(body, velocity.unwrap_or(old_velocity), spin.unwrap_or(old_spin))
            .map_err(invalid)
    }

    fn set_motor_speed(&self, joint: usize, speed: f64) -> PyResult<()> {
        self.lock()?.simulation.set_motor_speed(joint, speed).map_err(invalid)
    }

    fn problem(&self) -> PyResult<Problem> {
        self.lock()?.simulation.problem().map(Problem).map_err(invalid)
    }

    /// The last step's problem and impulses.
    fn last<'py>(&self, py: Python<'py>) -> PyResult<(Problem, Bound<'py, PyArray1<f64>>)> {
        let State { simulation, last, .. } = &*self.lock()?;
        let step = last.as_ref().ok_or_else(|| invalid("this stepper has taken no step yet"))?;
        let problem = simulation.problem_of(step).map_err(invalid)?;
        Ok((Problem(problem), PyArray1::from_slice(py, step.solution().impulses())))
    }

    fn scene(&self) -> PyResult<String> {
        Ok(self.lock()?.simulation.scene().to_json())
    }

    fn checkpoint(&self) -> PyResult<String> {
        Ok(self.lock()?.simulation.checkpoint())
    }
}
