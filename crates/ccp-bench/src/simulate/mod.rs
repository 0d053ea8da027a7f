//! Runs a scene into a folder: its series, plots, picture, frames, problems and checkpoints.
//!
//! ```
//! use ccp_bench::simulate::{Output, simulate};
//!
//! let folder = tempfile::tempdir()?;
//! let scene = ccp_dynamics::Scene::open("ball-on-plane", &[("duration", "0.1")])?;
//! let run = simulate(&scene, folder.path(), &Output::default(), |_| {})?;
//! assert_eq!((run.records().len(), run.missed()), (40, 0));
//! assert!(folder.path().join("series.csv").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod folder;
mod frames;
mod picture;
mod plots;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ccp_core::Problem;
use ccp_dynamics::{Record, Scene, Simulation, Step};
use ccp_solvers::Cancel;
use cpu_time::ProcessTime;

use self::folder::{Folder, StepFiles};
use crate::Error;
use crate::plot::{Figure, Print};

/// The most frames of a run, and the most steps whose problem it saves.
#[doc(hidden)]
pub const MOST_SAVED: usize = 1_000_000;
/// Steps that miss their tolerance are saved up to this many.
const MISSES_SAVED: usize = 3;
/// A solver may have something new to say at every step; this many of its notes are kept.
const SOLVER_NOTES: usize = 5;

/// What to do with a checkpoint that is already in the folder.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// Resume an unfinished run of the same scene, refuse one of another, and replace a finished run.
    #[default]
    Auto,
    /// Resume it, perhaps to a longer duration; refuse if that is not possible.
    Resume,
    /// Replace it.
    Restart,
}

/// What a run writes besides its series, and how it is steered.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// About how many frames to write for ParaView: 30.
    pub frames: usize,
    /// The steps whose problem is saved, counted from 1.
    pub saved_steps: Vec<usize>,
    /// Their file extension, which chooses the format: `json`. An empty one gives Matrix Market folders.
    pub problem_extension: String,
    /// The time between checkpoints: 30 s.
    pub checkpoint_interval: Duration,
    /// What to do with an earlier run.
    pub start: Start,
    /// The most threads for a solve; all cores by default.
    pub threads: Option<usize>,
    /// The most bytes for a solve; by default what the system has left.
    pub memory_limit: Option<usize>,
    /// Files that the run must not replace, such as its scene's.
    #[doc(hidden)]
    pub inputs: Vec<PathBuf>,
    /// Ends the run early, with everything written.
    pub cancel: Cancel,
    /// The size of the plots' files.
    pub print: Print,
}

impl Default for Output {
    fn default() -> Self {
        Self {
            frames: 30,
            saved_steps: Vec::new(),
            problem_extension: "json".into(),
            checkpoint_interval: Duration::from_secs(30),
            start: Start::Auto,
            threads: None,
            memory_limit: None,
            inputs: Vec::new(),
            cancel: Cancel::default(),
            print: Print::default(),
        }
    }
}

/// A run that reached its end or was cancelled.
#[derive(Debug)]
pub struct Run {
    simulation: Simulation,
    resumed_at: usize,
    seconds: f64,
    processor_seconds: f64,
    folder: Option<PathBuf>,
    misses_saved: usize,
    replays: Vec<(PathBuf, PathBuf)>,
    problems: Vec<(usize, Problem)>,
    notes: Vec<String>,
    /// Those that were kept, without their numbers.
    solver_notes: Vec<String>,
    /// The steps with a note that was not.
    untold: usize,
}

impl Run {
    fn new(mut simulation: Simulation, output: &Output) -> Self {
        simulation.set_cancel(output.cancel.clone());
        output.threads.into_iter().for_each(|threads| simulation.set_threads(threads));
        output.memory_limit.into_iter().for_each(|bytes| simulation.set_memory_limit(bytes));
        Self {
            resumed_at: simulation.records().len(),
            simulation,
            seconds: 0.0,
            processor_seconds: 0.0,
            folder: None,
            misses_saved: 0,
            replays: Vec::new(),
            problems: Vec::new(),
            notes: Vec::new(),
            solver_notes: Vec::new(),
            untold: 0,
        }
    }

    /// The final state.
    pub fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    /// A row for each step, those before a resumption included.
    pub fn records(&self) -> &[Record] {
        self.simulation.records()
    }

    /// The steps that missed their tolerance; none, on a fixed budget.
    pub fn missed(&self) -> usize {
        missed_steps(&self.simulation).count()
    }

    /// Where its files are: the output folder, or `unfinished` within it while that holds an earlier run.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The problem file and the warm start of each of the first missed steps.
    pub fn replays(&self) -> &[(PathBuf, PathBuf)] {
        &self.replays
    }

    /// The saved steps of a run in memory, each with its problem.
    #[doc(hidden)]
    pub fn problems(&self) -> &[(usize, Problem)] {
        &self.problems
    }

    /// Plots of the series, each with its name.
    #[doc(hidden)]
    pub fn figures(&self) -> Vec<(&'static str, Figure)> {
        plots::figures(self).into_iter().map(|(name, figure, _)| (name, figure)).collect()
    }

    /// The steps that came from a checkpoint.
    pub fn resumed_at(&self) -> usize {
        self.resumed_at
    }

    /// What the solver and the file writers had to say.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Names and values that sum up the run, for a reader.
    #[doc(hidden)]
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        plots::facts(self)
    }

    /// The same as the JSON document `summary.json`.
    #[doc(hidden)]
    pub fn to_json(&self) -> String {
        format!("{:#}\n", plots::summary(self))
    }

    fn note(&mut self, notes: impl IntoIterator<Item = String>) {
        for note in notes {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }

    fn note_solve(&mut self, step: usize, notes: &[String]) {
        let wording = |note: &str| note.replace(|c: char| c.is_ascii_digit(), "");
        let new: Vec<_> = notes.iter().filter(|note| !self.solver_notes.contains(&wording(note))).collect();
        let room = SOLVER_NOTES - self.solver_notes.len();
        self.untold += usize::from(new.len() > room);
        for note in new.into_iter().take(room) {
            self.notes.push(format!("first at step {step}: {note}"));
            self.solver_notes.push(wording(note));
        }
    }

    fn note_untold(&mut self) {
        self.note(
            (self.untold > 0).then(|| format!("the solver had further notes on {} steps", self.untold)),
        );
    }

    /// Takes a step, unless the run is cancelled.
    fn step(&mut self, output: &Output) -> Result<Option<Step>, Error> {
        let began = (Instant::now(), ProcessTime::now());
        let step = match self.simulation.step() {
            Err(_) if output.cancel.is_cancelled() => return Ok(None),
            step => step?,
        };
        self.seconds += began.0.elapsed().as_secs_f64();
        self.processor_seconds += began.1.elapsed().as_secs_f64();
        // A solve that the stepper stopped, as it was good enough, would advise on limits that the user never set.
        if step.solution().is_converged()
            || !(step.record().converged && self.simulation.solves_to_accuracy())
        {
            self.note_solve(self.records().len(), step.solution().notes());
        }
        Ok(Some(step))
    }

    fn save_step(
        &mut self,
        folder: &mut Folder,
        step: &Step,
        output: &Output,
        saved: &BTreeSet<usize>,
    ) -> Result<(), Error> {
        let number = self.records().len();
        if saved.contains(&number) {
            let files = StepFiles::saved(number, &output.problem_extension);
            self.note(folder.save_step(&self.simulation, step, &files)?);
        }
        if !step.record().converged
            && !self.simulation.scene().has_budget()
            && self.misses_saved < MISSES_SAVED
        {
            folder.save_step(&self.simulation, step, &StepFiles::missed(number))?;
            self.misses_saved += 1;
        }
        Ok(())
    }
}

fn missed_steps(simulation: &Simulation) -> impl Iterator<Item = usize> {
    let counts = !simulation.scene().has_budget();
    (1..)
        .zip(simulation.records())
        .filter(move |(_, record)| counts && !record.converged)
        .map(|(step, _)| step)
}

fn saved_steps(output: &Output, scene: &Scene) -> Result<BTreeSet<usize>, Error> {
    let steps = scene.steps();
    for (what, count) in [("frames", output.frames.min(steps)), ("saved steps", output.saved_steps.len())] {
        if count > MOST_SAVED {
            return Err(Error::Invalid(format!("a run has at most {MOST_SAVED} {what}")));
        }
    }
    match output.saved_steps.iter().find(|step| !(1..=steps).contains(step)) {
        Some(step) => Err(Error::Invalid(format!("cannot save step {step}: the run has steps 1 to {steps}"))),
        None => Ok(output.saved_steps.iter().copied().collect()),
    }
}

/// Runs `scene` without writing or drawing anything. The saved steps are kept as [`Run::problems`].
#[doc(hidden)]
pub fn simulate_in_memory(
    scene: &Scene,
    output: &Output,
    mut progress: impl FnMut(&Simulation),
) -> Result<Run, Error> {
    let (saved, mut run) = (saved_steps(output, scene)?, Run::new(Simulation::new(scene)?, output));
    while !run.simulation.is_finished() {
        progress(&run.simulation);
        let Some(step) = run.step(output)? else { break };
        let number = run.records().len();
        if saved.contains(&number) {
            run.problems.push((number, run.simulation.problem_of(&step)?));
        }
    }
    run.note_untold();
    Ok(run)
}

/// Runs `scene` and writes its results into `out`. `progress` sees the simulation before each step.
pub fn simulate(
    scene: &Scene,
    out: impl AsRef<Path>,
    output: &Output,
    progress: impl FnMut(&Simulation),
) -> Result<Run, Error> {
    let saved = saved_steps(output, scene)?;
    let mut folder = Folder::claim(out.as_ref(), output)?;
    run_into(&mut folder, scene, output, &saved, progress).inspect_err(|_| folder.clear_up())
}

fn run_into(
    folder: &mut Folder,
    scene: &Scene,
    output: &Output,
    saved: &BTreeSet<usize>,
    mut progress: impl FnMut(&Simulation),
) -> Result<Run, Error> {
    let mut run = Run::new(folder.begin(scene, output)?, output);
    run.misses_saved = run.missed().min(MISSES_SAVED);
    run.notes = folder.notes();

    let frame_every = (output.frames > 0).then(|| scene.steps().div_ceil(output.frames));
    let mut last_checkpoint = Instant::now();
    loop {
        let (step, finished) = (run.records().len(), run.simulation.is_finished());
        if frame_every.is_some_and(|every| step.is_multiple_of(every) || finished) {
            folder.save_frame(&run.simulation)?;
        }
        if finished || output.cancel.is_cancelled() {
            break;
        }
        if last_checkpoint.elapsed() >= output.checkpoint_interval {
            folder.save_progress(&run.simulation, true)?;
            last_checkpoint = Instant::now();
        }
        progress(&run.simulation);
        match run.step(output) {
            Ok(step) => step.into_iter().try_for_each(|step| run.save_step(folder, &step, output, saved))?,
            Err(error) => return folder.save_progress(&run.simulation, false).and(Err(error)),
        }
    }
    run.note_untold();
    folder.save_results(&run)?;
    let missed = missed_steps(&run.simulation).take(MISSES_SAVED);
    run.replays = missed.map(|step| folder.paths(&StepFiles::missed(step))).collect();
    run.folder = Some(folder.path());
    Ok(run)
}
