//! Any program as a solver.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::time::{Duration, Instant};

use ccp_core::{Problem, Work};
use ccp_solvers::{Capabilities, Method, Registry, Settings, SolveError, Solver, Step, Task};
use serde::Deserialize;

use crate::Error;
use crate::process::{self, LONGEST_SECONDS, Process, WORKER_VARIABLE};

/// The wall time after which a solve with this time limit counts as hung. A program's start and its
/// reading are not on its clock, and an adapter may need several attempts.
pub(crate) fn kill_after(time_limit: Duration) -> Duration {
    time_limit.saturating_mul(3).saturating_add(Duration::from_secs(5))
}

/// A program that gets a problem file and writes impulses, judged by our residual like any solver.
///
/// It is defined as `NAME=COMMAND`. The command is split into words as a shell would, but no shell runs
/// it. `{problem}` and `{solution}` in it become the paths of two JSON files, and are appended if it has
/// neither; `{problem.mat}` or `{solution.txt}` ask for other formats. The environment holds `CCP_MODEL`,
/// `CCP_FRICTION`, `CCP_RESIDUAL`, `CCP_TOL` and `CCP_THREADS`, and where they apply `CCP_TIME_LIMIT`,
/// `CCP_MAX_ITER` and `CCP_WARM_START`. A JSON answer may add its own `seconds`, `iterations`, `products`,
/// `factorizations` and `history`. Any other word in braces, such as `{step}`, is a setting: `mine:step=0.1`
/// fills it in.
///
/// ```
/// let solver: ccp_bench::External = "mine=python3 my_solver.py {problem.npz} {solution}".parse()?;
/// solver.register(&mut ccp_solvers::Registry::default())?;
/// # Ok::<(), ccp_bench::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct External {
    definition: String,
    name: String,
    pub(crate) words: Vec<String>,
    problem_file: String,
    solution_file: String,
}

impl FromStr for External {
    type Err = Error;

    fn from_str(definition: &str) -> Result<Self, Error> {
        let invalid = |cause: &str| Error::Invalid(format!("external solver {definition:?}: {cause}"));
        let (name, command) = definition.split_once('=').ok_or_else(|| invalid("expected NAME=COMMAND"))?;
        let name = name.trim().to_owned();
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c)) {
            return Err(invalid("expected NAME=COMMAND, with a name of letters, digits and -_.+"));
        }
        let mut words = shlex::split(command).ok_or_else(|| invalid("a quote is not closed"))?;
        if words.is_empty() {
            return Err(invalid("the command is empty"));
        }
        let placeholder = |stem: &str| {
            words.iter().find_map(|word| {
                let (extension, _) = word.split_once(&format!("{{{stem}"))?.1.split_once('}')?;
                let plain =
                    extension.starts_with('.') && extension.chars().all(|c| c == '.' || c.is_alphanumeric());
                (extension.is_empty() || plain).then(|| format!("{stem}{extension}"))
            })
        };
        let (problem_file, solution_file) = match (placeholder("problem"), placeholder("solution")) {
            (Some(problem), Some(solution)) => (problem, solution),
            (None, None) => {
                words.extend(["{problem}", "{solution}"].map(str::to_owned));
                ("problem".to_owned(), "solution".to_owned())
            }
            _ => return Err(invalid("the command needs both {problem} and {solution}, or neither")),
        };
        Ok(Self { definition: definition.to_owned(), name, words, problem_file, solution_file })
    }
}

impl std::fmt::Display for External {
    /// The definition, which parses back.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.definition)
    }
}

impl External {
    /// Adds it to `registry`, unless its name is taken.
    pub fn register(&self, registry: &mut Registry) -> Result<(), Error> {
        if registry.entries().iter().any(|entry| entry.name().eq_ignore_ascii_case(&self.name)) {
            return Err(Error::Invalid(format!(
                "there is a solver named {} already; choose another name",
                self.name
            )));
        }
        let solver = self.clone();
        registry
            .register(&self.name, "An external command", move |settings| Ok(solver.with_settings(settings)));
        Ok(())
    }

    /// A word in braces that is given no value stays as it is, since it may be the program's own syntax.
    fn with_settings(&self, settings: &mut Settings) -> Self {
        let in_braces = self
            .words
            .iter()
            .flat_map(|word| word.split('{').skip(1).filter_map(|rest| rest.split_once('}')));
        let is_key = |key: &&str| {
            key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let keys =
            in_braces.map(|(key, _)| key).filter(is_key).filter(|key| !["problem", "solution"].contains(key));
        let mut solver = self.clone();
        for key in keys.collect::<std::collections::BTreeSet<_>>() {
            let Some(value) = settings.text_of(key) else { continue };
            solver.words.iter_mut().for_each(|word| *word = word.replace(&format!("{{{key}}}"), &value));
        }
        solver
    }

    /// The files that its command names, such as its script.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<PathBuf> {
        self.words.iter().map(PathBuf::from).filter(|path| path.is_file()).collect()
    }

    /// Whether the program exists. Better known before a suite than after each of its runs.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), Error> {
        let program = Path::new(&self.words[0]);
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let found = match program.components().count() {
            1 => std::env::split_paths(&folders).any(|folder| folder.join(program).is_file()),
            _ => program.is_file(),
        };
        // Windows tries several extensions.
        if found || cfg!(windows) {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "external solver {}: there is no program {}",
            self.name,
            program.display()
        )))
    }

    fn command(&self, task: &Task, folder: &Path) -> Result<Command, Error> {
        let expand = |word: &String| -> OsString {
            let fill = |word: String, file: &String| {
                word.replace(&format!("{{{file}}}"), &file_in(folder, file).to_string_lossy())
            };
            [&self.problem_file, &self.solution_file].into_iter().fold(word.clone(), fill).into()
        };
        let mut command = Command::new(&self.words[0]);
        command.args(self.words[1..].iter().map(expand)).stdin(Stdio::null()).env_remove(WORKER_VARIABLE);

        let warm_start =
            task.start().iter().any(|&impulse| impulse != 0.0).then(|| folder.join("start.json"));
        if let Some(path) = &warm_start {
            ccp_io::write_file(path, serde_json::json!({ "impulses": task.start() }).to_string())?;
        }
        let settings = [
            ("CCP_MODEL", Some(task.problem().model().to_string())),
            ("CCP_FRICTION", Some(task.problem().cones().friction().to_string())),
            ("CCP_RESIDUAL", Some(task.residual_kind().to_string())),
            ("CCP_TOL", Some(format!("{:e}", task.tolerance()))),
            ("CCP_THREADS", Some(task.threads().to_string())),
            ("CCP_TIME_LIMIT", task.time_left().map(|left| left.as_secs_f64().to_string())),
            ("CCP_MAX_ITER", task.max_iterations().map(|most| most.to_string())),
            ("CCP_WARM_START", warm_start.map(|path| path.to_string_lossy().into_owned())),
        ];
        for (name, value) in settings {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        Ok(command)
    }

    /// The answer and the time that the program ran, or `None` if it was stopped.
    fn call(&self, task: &Task) -> Result<Option<(Answer, Duration)>, Error> {
        let scratch = tempfile::tempdir().map_err(Error::at(std::env::temp_dir()))?;
        let (folder, limit) = (scratch.path(), task.time_left().map(kill_after));
        let mut command = self.command(task, folder)?;
        // The program sees the rows in our order, so its answer needs no reordering.
        let problem = task.problem().clone().with_file_rows((0..task.problem().rows()).collect());
        let problem = problem.map_err(SolveError::from)?;
        ccp_io::write(file_in(folder, &self.problem_file), &problem)?;

        let mut process =
            Process::spawn(&mut command, folder.join("log")).map_err(Error::at(&self.words[0]))?;
        let give_up = |elapsed| task.is_cancelled() || limit.is_some_and(|limit| elapsed > limit);
        let Some(status) = process.wait(give_up).map_err(Error::at(&self.words[0]))? else { return Ok(None) };
        let (elapsed, solution) = (process.elapsed(), file_in(folder, &self.solution_file));
        // Like ccp itself, a program may exit with 1 when it has an answer that falls short.
        if !(matches!(status.code(), Some(0 | 1)) && solution.exists()) {
            return Err(Error::Invalid(format!(
                "no answer; the program {}",
                process::describe_exit(status, &folder.join("log"))
            )));
        }
        // The scratch folder's name says nothing, and differs between runs.
        let tidy =
            |error: Error| Error::Invalid(error.to_string().replace(&*folder.join("").to_string_lossy(), ""));
        Ok(Some((Answer::read(&solution, &problem).map_err(tidy)?, elapsed)))
    }
}

fn file_in(folder: &Path, name: &str) -> PathBuf {
    if name.contains('.') { folder.join(name) } else { folder.join(format!("{name}.json")) }
}

#[derive(Default, Deserialize)]
struct Answer {
    #[serde(skip)]
    impulses: Vec<f64>,
    seconds: Option<f64>,
    iterations: Option<Count>,
    products: Option<Count>,
    factorizations: Option<Count>,
    #[serde(default)]
    history: Vec<Iterate>,
}

#[derive(Deserialize)]
struct Iterate {
    iteration: Count,
    seconds: f64,
    products: Option<Count>,
    factorizations: Option<Count>,
    impulses: Vec<f64>,
}

/// What a program reports of its work, if anything.
fn work(products: Option<Count>, factorizations: Option<Count>) -> Option<Work> {
    let or_none = |count: Option<Count>| count.map_or(0, |count| count.0);
    products.or(factorizations).map(|_| Work::new(or_none(products), or_none(factorizations)))
}

/// A whole number, which a program without integers writes as `40.0`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Count(usize);

impl TryFrom<f64> for Count {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let whole = (0.0..1e15).contains(&number) && number.fract() == 0.0;
        whole.then_some(Self(number as usize)).ok_or_else(|| format!("expected a count, found {number}"))
    }
}

impl Answer {
    fn read(path: &Path, problem: &Problem) -> Result<Self, Error> {
        let impulses = ccp_io::read_impulses(path, problem)?.impulses().to_vec();
        let text = ccp_io::read_text(path).unwrap_or_default();
        let invalid = |cause: String| Error::Invalid(format!("{}: {cause}", path.display()));
        let extras: Self = match text.trim_start().starts_with('{') {
            true => serde_json::from_str(&text).map_err(|error| invalid(error.to_string()))?,
            false => Self::default(),
        };
        if extras
            .seconds
            .into_iter()
            .chain(extras.history.iter().map(|iterate| iterate.seconds))
            .any(|time| time < 0.0)
        {
            return Err(invalid("seconds must not be negative".into()));
        }
        if let Some(iterate) = extras.history.iter().find(|iterate| iterate.impulses.len() != impulses.len())
        {
            return Err(invalid(format!(
                "iteration {} of the history has not one impulse per row",
                iterate.iteration.0
            )));
        }
        Ok(Self { impulses, ..extras })
    }
}

impl Solver for External {
    fn name(&self) -> String {
        self.name.clone()
    }

    /// No file format holds fixed bounds.
    fn capabilities(&self) -> Capabilities {
        Capabilities::default().with_any_law().with_friction(|friction| !friction.has_fixed_bounds())
    }

    fn start<'a>(&'a self, task: &'a Task) -> Result<Box<dyn Method + 'a>, SolveError> {
        let answer =
            Answer { impulses: task.start().to_vec(), iterations: Some(Count(0)), ..Answer::default() };
        Ok(Box::new(Call { solver: self, task, answer }))
    }
}

/// The whole call is one step.
struct Call<'a> {
    solver: &'a External,
    task: &'a Task,
    answer: Answer,
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
}

impl Method for Call<'_> {
    fn step(&mut self) -> Step {
        let began = Instant::now();
        match self.solver.call(self.task) {
            Ok(Some((answer, ran))) => {
                self.task.discount(began.elapsed().saturating_sub(answer.seconds.map_or(ran, duration)));
                let recorded =
                    answer.history.last().and_then(|last| work(last.products, last.factorizations));
                self.task
                    .count(work(answer.products, answer.factorizations).or(recorded).unwrap_or_default());
                self.answer = answer;
                Step::Finished
            }
            Ok(None) => Step::Finished,
            Err(error) => Step::Failed(SolveError::Failed(format!("{}: {error}", self.solver.name))),
        }
    }

    fn impulses(&mut self, out: &mut [f64]) {
        out.copy_from_slice(&self.answer.impulses);
    }

    fn iterations(&self) -> Option<usize> {
        let recorded = self.answer.history.last().map(|last| last.iteration);
        Some(self.answer.iterations.or(recorded).map_or(1, |count| count.0))
    }

    fn work_at(&self, iteration: usize) -> Option<Work> {
        let history = &self.answer.history;
        let iterate =
            &history[history.binary_search_by_key(&iteration, |iterate| iterate.iteration.0).ok()?];
        work(iterate.products, iterate.factorizations)
    }

    fn replay(&mut self, record: &mut dyn FnMut(usize, Duration, &[f64])) {
        // No iterate comes later than the answer, and a huge time must not overflow the driver's sum.
        let end = self.answer.seconds.unwrap_or(f64::MAX).min(LONGEST_SECONDS);
        for iterate in &self.answer.history {
            record(iterate.iteration.0, duration(iterate.seconds.min(end)), &iterate.impulses);
        }
    }
}
