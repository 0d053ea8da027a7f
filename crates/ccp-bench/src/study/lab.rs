//! What studies work with: sizes, solvers, simulations, a cache and a clock.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ccp_core::Problem;
use ccp_dynamics::{Scene, Simulation};
use ccp_solvers::{Options, Registry, Solution};
use cpu_time::ThreadTime;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Result, StudyOptions};
use crate::Error;
use crate::facts::passed_over_note;
use crate::output::create_parent;
use crate::terms::Terms;

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(30);

pub(super) const CLOCK_NOTE: &str = "Times are the processor time of one thread, which other load on the machine distorts less than wall time.";

/// A change to a scene.
pub(super) type Change<'a> = (&'a str, &'a dyn Display);

/// A problem from the user's files, under its name.
pub(super) struct Exported {
    pub(super) name: String,
    pub(super) problem: Problem,
}

pub(super) struct Lab<'a> {
    cache: PathBuf,
    options: &'a StudyOptions,
    progress: &'a dyn Fn(&str),
    registry: Registry,
    /// Of everything solved so far.
    terms: RefCell<Terms>,
    /// On how the user's files were read.
    notes: RefCell<Vec<String>>,
    has_sizes: Cell<bool>,
}

/// The result of `work`, and the processor time that it took on this thread.
pub(super) fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let began = ThreadTime::now();
    Ok((work()?, began.elapsed().as_secs_f64()))
}

/// A built-in scene with the model, the scheme, the fixed step and the solver of its paper.
pub(super) fn scene(name: &str, changes: &[Change]) -> Result<Scene> {
    let values: Vec<String> = changes.iter().map(|change| change.1.to_string()).collect();
    let changes: Vec<_> =
        changes.iter().zip(&values).map(|(change, value)| (change.0, value.as_str())).collect();
    Ok(Scene::open(name, &changes)?.with_former_defaults())
}

fn store(path: &Path, text: String) -> Result<()> {
    create_parent(path)?;
    Ok(ccp_io::write_file(path, text)?)
}

impl<'a> Lab<'a> {
    pub(super) fn new(out: &Path, options: &'a StudyOptions, progress: &'a dyn Fn(&str)) -> Self {
        let (registry, terms, notes, has_sizes) = Default::default();
        Self { cache: out.join("cache"), options, progress, registry, terms, notes, has_sizes }
    }

    /// The terms of the whole study, and the notes on the user's files and options.
    pub(super) fn finish(self) -> (Terms, Vec<String>) {
        let mut notes = self.notes.into_inner();
        let unused = self.options.largest.filter(|_| !self.has_sizes.get());
        notes.extend(
            unused
                .map(|largest| format!("--largest {largest} had no effect: this run has no range of sizes")),
        );
        (self.terms.into_inner(), notes)
    }

    pub(super) fn pick<T>(&self, full: T, quick: T) -> T {
        if self.options.quick { quick } else { full }
    }

    /// A range of sizes, cut at the largest allowed. A trend needs two.
    pub(super) fn sizes(&self, full: &[usize], quick: &[usize]) -> Result<Vec<usize>> {
        self.has_sizes.set(true);
        let (all, largest) = (self.pick(full, quick), self.options.largest.unwrap_or(usize::MAX));
        if largest < all[1] {
            return Err(Error::Invalid(format!(
                "the largest size is {largest}, but this study needs {} or more",
                all[1]
            )));
        }
        Ok(all.iter().copied().filter(|&size| size <= largest).collect())
    }

    /// The user's problems; none, if the study is to make its own.
    pub(super) fn exported(&self) -> Result<Vec<Exported>> {
        let mut problems = Vec::new();
        for given in &self.options.files {
            let found = ccp_io::survey(given)?;
            let others: Vec<_> = found.passed_over.iter().map(|file| file.display().to_string()).collect();
            self.notes.borrow_mut().extend(passed_over_note(&others));
            if found.problems.is_empty() {
                return Err(Error::Invalid(format!(
                    "{}: there is no problem in this folder",
                    given.display()
                )));
            }
            for path in found.problems {
                let loaded = ccp_io::read_with(&path, &ccp_io::ReadOptions::default())?;
                let notes = loaded.notes().iter().map(|note| format!("{}: {note}", path.display()));
                self.notes.borrow_mut().extend(notes);
                let problem = loaded.into_problem();
                if problem.cones().contacts() == 0 {
                    return Err(Error::Invalid(format!("{}: has no contacts to study", path.display())));
                }
                let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
                problems.push(Exported { name, problem });
            }
        }
        Ok(problems)
    }

    fn check_cancel(&self) -> Result<()> {
        match self.options.cancel.is_cancelled() {
            true => Err(Error::Invalid("interrupted; the same command resumes the study".into())),
            false => Ok(()),
        }
    }

    /// The options on one thread, with the study's memory limit and cancellation.
    pub(super) fn limited(&self, mut options: Options) -> Options {
        options.memory_limit = self.options.memory_limit;
        options.threads(1).cancel(self.options.cancel.clone())
    }

    /// Solves on one thread.
    pub(super) fn solve(&self, solver: &str, problem: &Problem, options: &Options) -> Result<Solution> {
        (self.progress)(&format!("{solver} on {} contacts", problem.cones().contacts()));
        let solution = self.registry.parse(solver)?.solve(problem, &self.limited(options.clone()));
        self.check_cancel()?;
        Ok(solution.inspect(|solution| self.terms.borrow_mut().include(&Terms::of_solution(solution)))?)
    }

    fn entry(&self, kind: &str, key: impl Hash) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), key).hash(&mut hasher);
        // A limit can change what `auto` does.
        self.options.memory_limit.iter().for_each(|bytes| bytes.hash(&mut hasher));
        self.cache.join(format!("{kind}-{:016x}.json", hasher.finish()))
    }

    /// The value of `compute`, from the cache if it is there. `key` must hold all that it depends on.
    pub(super) fn cached<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: impl Hash,
        terms: &Terms,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.terms.borrow_mut().include(terms);
        let path = self.entry(kind, key);
        if let Some(value) = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(value);
        }
        let value = compute()?;
        store(&path, serde_json::json!(value).to_string())?;
        Ok(value)
    }

    /// One step, with its progress and cancellation.
    pub(super) fn step(&self, simulation: &mut Simulation) -> Result<()> {
        let (scene, bodies) = (simulation.scene(), simulation.bodies().len());
        let place = format!("step {} of {}", simulation.records().len() + 1, scene.steps());
        (self.progress)(&format!("{} with {bodies} bodies, {}: {place}", scene.name(), simulation.solver()));
        simulation.set_threads(1);
        self.options.memory_limit.into_iter().for_each(|bytes| simulation.set_memory_limit(bytes));
        simulation.set_cancel(self.options.cancel.clone());
        let step = simulation.step();
        self.check_cancel()?;
        Ok(step.map(drop)?)
    }

    /// The scene at its end. The run is cached, and resumes from its last checkpoint.
    pub(super) fn simulate(&self, scene: &Scene) -> Result<Simulation> {
        self.terms.borrow_mut().include(&Terms::of_scene(scene));
        let path = self.entry(scene.name(), scene.to_json());
        let saved = Simulation::resume(&path).ok().filter(|saved| saved.scene() == scene);
        let mut simulation = saved.map_or_else(|| Simulation::new(scene), Ok)?;
        let mut last_saved = Instant::now();
        while !simulation.is_finished() {
            let stepped = self.step(&mut simulation);
            let due = last_saved.elapsed() > CHECKPOINT_INTERVAL || simulation.is_finished();
            if due && stepped.is_ok() || self.options.cancel.is_cancelled() {
                store(&path, simulation.checkpoint())?;
                last_saved = Instant::now();
            }
            stepped?;
        }
        Ok(simulation)
    }

    /// The cost of `steps` further steps, past the end of a scene.
    pub(super) fn cost(&self, scene: &Scene, steps: usize) -> Result<Cost> {
        self.cached("steps", (scene.to_json(), steps), &Terms::of_scene(scene), || {
            let mut simulation = self.simulate(scene)?;
            let done = simulation.records().len();
            let ((), seconds) = timed(|| (0..steps).try_for_each(|_| self.step(&mut simulation)))?;
            let mean = |value: fn(&ccp_dynamics::Record) -> usize| {
                simulation.records()[done..].iter().map(value).sum::<usize>() as f64 / steps as f64
            };
            Ok(Cost {
                seconds: seconds / steps as f64,
                contacts: mean(|step| step.contacts),
                iterations: mean(|step| step.iterations),
                penetration: simulation.records().iter().map(|step| step.penetration).fold(0.0, f64::max),
            })
        })
    }
}

/// The means over some steps.
#[derive(Debug, Clone, Copy, Serialize, serde::Deserialize)]
pub(super) struct Cost {
    pub(super) seconds: f64,
    pub(super) contacts: f64,
    pub(super) iterations: f64,
    /// The deepest of the whole run, in metres.
    pub(super) penetration: f64,
}
