//! Simulations: whole runs, and one that Python steps.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use ccp_bench::simulate::{MOST_SAVED, Output, simulate_in_memory};
use ccp_dynamics::{Record, Scene, Simulation};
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

/// The names of a series' columns, and its values row by row.
type Series<'py> = (&'static [&'static str], Bound<'py, PyArray1<f64>>);

fn series<'py>(py: Python<'py>, records: &[Record]) -> Series<'py> {
    (Record::COLUMNS, records.iter().flat_map(Record::values).collect::<Vec<_>>().into_pyarray(py))
}

#[pyclass(frozen, module = "ccp._core")]
pub struct Run(ccp_bench::simulate::Run);

#[pymethods]
impl Run {
    fn series<'py>(&self, py: Python<'py>) -> Series<'py> {
        series(py, self.0.records())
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
        Ok(Self(Mutex::new(State { simulation, last: None })))
    }

    fn step(&self, py: Python, count: usize) -> PyResult<()> {
        let State { simulation, last } = &mut *self.lock()?;
        let ending = released(py, |caller| {
            simulation.set_cancel(caller.cancel.clone());
            (0..count).try_for_each(|_| simulation.step().map(|step| *last = Some(step)))
        })?;
        ending.raised.map_or_else(|| ending.value.map_err(invalid), Err)
    }

    /// The time, the steps taken, the steps of the scene's duration, and whether it has a budget.
    fn progress(&self) -> PyResult<(f64, usize, usize, bool)> {
        let simulation = &self.lock()?.simulation;
        let scene = simulation.scene();
        Ok((simulation.time(), simulation.records().len(), scene.steps(), scene.has_budget()))
    }

    /// The rows from `first` on.
    fn series<'py>(&self, py: Python<'py>, first: usize) -> PyResult<Series<'py>> {
        Ok(series(py, self.lock()?.simulation.records().get(first..).unwrap_or_default()))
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
        let State { simulation, last } = &*self.lock()?;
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
