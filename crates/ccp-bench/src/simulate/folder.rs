//! The files of a run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ccp_dynamics::{Record, Scene, Simulation, Step};

use super::{Output, Run, Start, frames, picture, plots};
use crate::output::Command;
use crate::report::Table;
use crate::{Error, OutputFolder};

const CHECKPOINT: &str = "checkpoint.json";
/// Not `scene.json`, which is what users call their own.
const SCENE: &str = "scene-as-run.json";
const SERIES: &str = "series.csv";
const SUMMARY: &str = "summary.json";
const FRAME_INDEX: &str = "frames.pvd";
const FRAMES: &str = "frames";
const MISSED: &str = "missed";
const PROBLEMS: &str = "problems";
/// Where the series has the residual's kind and the range of μ. Columns keep their places, so newer ones follow these.
const TERMS_AT: usize = 26;
const START_SUFFIX: &str = "_start.json";

pub(super) struct Folder {
    out: OutputFolder,
    is_aside: bool,
}

/// The names, within the folder, of a step's problem and of its warm start.
pub(super) struct StepFiles {
    problem: String,
    start: String,
}

impl StepFiles {
    fn new(subfolder: &str, step: usize, extension: &str) -> Self {
        let (stem, dot) =
            (format!("{subfolder}/{}", step_name(step)), if extension.is_empty() { "" } else { "." });
        Self { problem: format!("{stem}{dot}{extension}"), start: stem + START_SUFFIX }
    }

    pub(super) fn saved(step: usize, extension: &str) -> Self {
        Self::new(PROBLEMS, step, extension)
    }

    /// As JSON, which holds any problem exactly.
    pub(super) fn missed(step: usize) -> Self {
        Self::new(MISSED, step, "json")
    }
}

fn step_name(step: usize) -> String {
    format!("step_{step:06}")
}

/// The step that a file such as `frames/step_000040.vtp` belongs to.
fn step_of(name: &str) -> Option<usize> {
    name.split_once("/step_")?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Whether a run that resumes after `done` steps goes on with this file.
fn is_resumed(name: &str, done: usize) -> bool {
    step_of(name).is_none_or(|step| step <= done)
}

impl Folder {
    pub(super) fn claim(path: &Path, output: &Output) -> Result<Self, Error> {
        let out = OutputFolder::claim(path, Command::SIMULATE, &output.inputs)?.print(output.print);
        Ok(Self { out, is_aside: false })
    }

    pub(super) fn notes(&self) -> Vec<String> {
        self.out.notes()
    }

    pub(super) fn path(&self) -> PathBuf {
        self.out.path()
    }

    pub(super) fn paths(&self, files: &StepFiles) -> (PathBuf, PathBuf) {
        (self.path().join(&files.problem), self.path().join(&files.start))
    }

    fn set_aside(&mut self, is_aside: bool) {
        self.is_aside = is_aside;
        self.out.set_aside(is_aside);
    }

    /// The run to go on with, if there is one: first one that was set aside, then the folder's own.
    fn resumable(&mut self, scene: &Scene, start: Start) -> Result<Option<(Simulation, bool)>, Error> {
        self.set_aside(true);
        self.set_aside(start != Start::Restart && self.out.has(CHECKPOINT));
        if start == Start::Restart || !self.out.has(CHECKPOINT) {
            return Ok(None);
        }
        let path = self.path().join(CHECKPOINT);
        let refuse = |cause: &str| {
            Err(Error::Invalid(format!(
                "{}: {cause}; use another folder, or --restart to replace it",
                path.display()
            )))
        };
        let mut saved = Simulation::resume(&path)
            .map_err(|error| Error::Invalid(format!("{error}; --restart replaces that run")))?;
        let is_result = !self.is_aside && saved.is_finished();
        if start == Start::Auto && is_result {
            return Ok(None);
        }
        if !saved.continue_as(scene) {
            return refuse("holds a run of another scene or other settings");
        }
        if saved.records().len() > scene.steps() {
            return refuse("is already past that duration");
        }
        Ok(Some((saved, is_result)))
    }

    /// The simulation to run, with its scene written. Beside an earlier result it works in a subfolder.
    pub(super) fn begin(&mut self, scene: &Scene, output: &Output) -> Result<Simulation, Error> {
        let Some((simulation, is_result)) = self.resumable(scene, output.start)? else {
            let simulation = Simulation::new(scene)?;
            self.set_aside(self.out.has(CHECKPOINT) || self.out.has(SUMMARY));
            self.out.write(SCENE, scene.to_json())?;
            return self.out.replace_earlier(|_| false).map(|_| simulation);
        };
        let done = simulation.records().len();
        for &step in output.saved_steps.iter().filter(|&&step| step <= done) {
            if !self.paths(&StepFiles::saved(step, &output.problem_extension)).0.exists() {
                let cause =
                    format!("cannot save step {step}: the checkpoint is past it; --restart runs it again");
                return Err(Error::Invalid(cause));
            }
        }
        if is_result {
            self.is_aside = true;
            self.out.move_over(|name| step_of(name).is_some_and(|step| step <= done))?;
        }
        self.out.write(SCENE, simulation.scene().to_json())?;
        self.out.replace_earlier(|name| !is_result && is_resumed(name, done)).map(|_| simulation)
    }

    /// Returns the writer's notes.
    pub(super) fn save_step(
        &mut self,
        simulation: &Simulation,
        step: &Step,
        files: &StepFiles,
    ) -> Result<Vec<String>, Error> {
        self.out.write(&files.start, serde_json::json!({"impulses": step.start()}).to_string())?;
        let notes = ccp_io::write(self.out.stage(&files.problem)?, &simulation.problem_of(step)?)?;
        self.out.publish().map(|_| notes)
    }

    pub(super) fn save_frame(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let name = format!("{FRAMES}/{}.vtp", step_name(simulation.records().len()));
        self.out.write(&name, frames::frame(simulation))?;
        self.out.publish().map(drop)
    }

    fn frame_index(&self, scene: &Scene) -> Option<String> {
        let names = self.out.earlier().into_iter().filter(|name| name.starts_with(FRAMES));
        let frames: BTreeMap<_, _> = names.filter_map(|name| Some((step_of(&name)?, name))).collect();
        let has_frames = !frames.is_empty();
        has_frames
            .then(|| frames::index(frames.into_iter().map(|(step, name)| (step as f64 * scene.step(), name))))
    }

    /// Every value is a number, for readers such as `numpy.loadtxt`, so a heading names the residual.
    fn stage_series(&mut self, simulation: &Simulation) -> Result<(), Error> {
        let (least_mu, most_mu) = simulation.scene().friction_range();
        let residual = simulation.options().residual.name().replace('-', "_");
        let mut columns: Vec<String> = Record::COLUMNS.iter().map(|&name| name.to_owned()).collect();
        columns
            .splice(TERMS_AT..TERMS_AT, [format!("{residual}_residual"), "mu_min".into(), "mu_max".into()]);
        columns.extend(simulation.force_columns());
        self.out.write_with(SERIES, |out| {
            write!(out, "{}", Table::new(columns).to_csv())?;
            simulation.records().iter().enumerate().try_for_each(|(row, record)| {
                let mut values = record.values();
                values.splice(TERMS_AT..TERMS_AT, [record.residual, least_mu, most_mu]);
                let cells = values.iter().chain(simulation.forces(row)).map(|value| format!("{value:?}"));
                let cells: Vec<String> = cells.map(|cell| cell.trim_end_matches(".0").to_owned()).collect();
                writeln!(out, "{}", cells.join(","))
            })
        })
    }

    /// Without the checkpoint if a step has failed: the state may be spoilt, but the series shows what led there.
    pub(super) fn save_progress(&mut self, simulation: &Simulation, is_sound: bool) -> Result<(), Error> {
        self.frame_index(simulation.scene())
            .into_iter()
            .try_for_each(|index| self.out.write(FRAME_INDEX, index))?;
        self.stage_series(simulation)?;
        if is_sound {
            self.out.write(CHECKPOINT, simulation.checkpoint())?;
        }
        self.out.publish().map(drop)
    }

    /// A finished run that was set aside takes the earlier one's place.
    pub(super) fn save_results(&mut self, run: &Run) -> Result<(), Error> {
        let simulation = run.simulation();
        let moves = self.is_aside && simulation.is_finished();
        if moves {
            let index = self.frame_index(simulation.scene());
            self.out.move_over(|_| true)?;
            index.into_iter().try_for_each(|index| self.out.write(FRAME_INDEX, index))?;
            self.stage_series(simulation)?;
            self.out.write(CHECKPOINT, simulation.checkpoint())?;
        } else {
            self.save_progress(simulation, true)?;
        }
        self.out.write(SUMMARY, run.to_json())?;
        self.out.write("scene.png", picture::png(simulation))?;
        plots::save(run, &mut self.out)?;
        self.out.replace_earlier(|_| !moves).map(drop)
    }

    /// After a failed write: removes a run that was set aside, unless there is a series to read or to resume.
    pub(super) fn clear_up(mut self) {
        self.out.discard_staged();
        self.out.set_aside(true);
        if !self.out.has(SERIES) {
            let _ = self.out.replace_earlier(|_| false);
        }
    }
}
