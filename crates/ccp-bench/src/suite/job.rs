//! One run, seen from outside its process.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use ccp_solvers::{Cancel, Status};
use serde::{Deserialize, Serialize};

use super::Conditions;
use super::forking::Servers;
use crate::Error;
use crate::external::kill_after;
use crate::process::{self, Process, WORKER_VARIABLE};

/// The files of a run's scratch folder: what to do, that the problem has been read, and how it ended.
pub(super) const JOB_FILE: &str = "job.json";
pub(super) const READY_FILE: &str = "ready";
pub(super) const OUTCOME_FILE: &str = "outcome.json";

/// On top of the time limit, for the process to start and read its problem.
const TIME_TO_READ: Duration = Duration::from_secs(120);
/// On top of the solves' own deadlines, so that a worker stops its external solver first.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// The command that starts a run's process. The program must call [`serve`](super::serve).
#[derive(Debug, Clone)]
pub struct Worker {
    program: OsString,
    arguments: Vec<OsString>,
    /// `None` if each run starts the program anew.
    servers: Option<Servers>,
}

impl Worker {
    /// The running program, without arguments.
    pub fn this_program() -> Result<Self, Error> {
        let program = std::env::current_exe().map_err(Error::at("this program"))?;
        Ok(Self { program: program.into(), arguments: Vec::new(), servers: None })
    }

    /// Another program.
    pub fn new(
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            servers: None,
        }
    }

    /// For the Python package, whose interpreter is slow to start. The program stays, and reads a run's
    /// folder from each line of its input. It forks a child that serves that run, with its output in the
    /// folder's `log`, then writes the child's wait status to `status` there.
    #[doc(hidden)]
    #[must_use]
    pub fn forking(self) -> Self {
        Self { servers: Some(Servers::default()), ..self }
    }
}

/// One run that is still to do. It can be serialized and run on any machine that sees the same files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    pub(super) fingerprint: String,
    // Not `PathBuf`, which refuses to serialize a name that is not Unicode.
    pub(super) directory: OsString,
    pub(super) problem: OsString,
    /// The step before, for a warm start.
    pub(super) previous: Option<OsString>,
    pub(super) solver: String,
    pub(super) externals: Vec<String>,
    pub(super) tolerance: f64,
    pub(super) conditions: Conditions,
}

/// How a run ended, and where it ran. Values that it did not get to are `None` or empty.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    pub(super) fingerprint: String,
    /// A solve's [`Status`], or `unreadable`, `unsupported`, `failed`, `crashed` or `memory_limit`.
    pub status: String,
    /// Iterations run.
    pub iterations: Option<usize>,
    /// Products with N, if the solver counts them.
    #[serde(default)]
    pub products: Option<usize>,
    /// Factorizations, likewise.
    #[serde(default)]
    pub factorizations: Option<usize>,
    /// The solve's time, reading excluded.
    pub seconds: Option<f64>,
    /// The residual of the answer, recomputed from the problem.
    pub residual: Option<f64>,
    /// Which residual that is.
    #[serde(default)]
    pub residual_kind: String,
    /// ½γᵀNγ + rᵀγ.
    pub objective: Option<f64>,
    /// The friction law that was solved.
    pub model: String,
    /// The contacts' set that was solved.
    #[serde(default)]
    pub friction: String,
    /// The smallest and the largest coefficient of sliding friction.
    #[serde(default)]
    pub friction_range: Option<(f64, f64)>,
    /// The same of the coefficients against rolling and spinning.
    #[serde(default)]
    pub rolling_range: Option<(f64, f64)>,
    /// The problem's own title.
    pub title: String,
    /// The problem's contacts.
    pub contacts: Option<usize>,
    /// The problem's rows.
    pub rows: Option<usize>,
    /// Why the run failed, or the reader's and the solver's notes.
    pub message: String,
    /// The release of ccp.
    pub ccp_version: String,
    /// The processor.
    pub cpu: String,
    /// The most threads that the solve could use.
    pub threads: usize,
}

impl Outcome {
    /// Whether the run reached its tolerance.
    pub fn is_converged(&self) -> bool {
        self.status == Status::Converged.name()
    }

    /// Marks a run that gave no answer. Programs do not agree on how to say that memory ran out.
    pub(super) fn ended(self, status: &str, message: String) -> Self {
        const SIGNS: [&str; 7] = [
            "memory allocation of",
            "memoryerror",
            "out of memory",
            "not enough memory",
            "bad_alloc",
            "cannot allocate memory",
            "allocerror",
        ];
        let lower = message.to_lowercase();
        let status = if SIGNS.iter().any(|sign| lower.contains(sign)) { "memory_limit" } else { status };
        Self { status: status.to_owned(), message, ..self }
    }
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    std::fs::write(path, serde_json::json!(value).to_string()).map_err(Error::at(path))
}

pub(super) fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, Error> {
    std::fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).map_err(Error::at(path))
}

impl Job {
    pub(super) fn blank_outcome(&self) -> Outcome {
        Outcome {
            fingerprint: self.fingerprint.clone(),
            ccp_version: env!("CARGO_PKG_VERSION").to_owned(),
            cpu: process::processor(),
            threads: self.conditions.threads.unwrap_or_else(process::cores),
            ..Outcome::default()
        }
    }

    /// Does the run in a new process, within its limits. Returns `None` if it was cancelled.
    ///
    /// Whatever the problem or the solver does is an outcome. An error means that this machine could not
    /// try, so the run is still to do.
    pub fn run(&self, worker: &Worker, cancel: &Cancel) -> Result<Option<Outcome>, Error> {
        if std::env::var_os(WORKER_VARIABLE).is_some() {
            return Err(Error::Invalid(
                "a program that runs a suite must call ccp_bench::suite::serve first".into(),
            ));
        }
        let scratch = tempfile::tempdir().map_err(Error::at(std::env::temp_dir()))?;
        let folder = scratch.path();
        write_json(&folder.join(JOB_FILE), self)?;
        let mut command = Command::new(&worker.program);
        // The pipe closes when this process dies, which tells the worker to follow.
        command.args(&worker.arguments).stdin(Stdio::piped()).current_dir(&self.directory);
        command.env(WORKER_VARIABLE, folder).env("TMPDIR", folder).env("RUST_BACKTRACE", "0");

        let solves = u32::try_from(self.conditions.repeat)
            .unwrap_or(u32::MAX)
            .saturating_add(self.previous.is_some().into());
        let solving =
            kill_after(self.conditions.duration()).saturating_mul(solves).saturating_add(TIME_TO_STOP);
        let mut ready_at = None;
        let give_up = |elapsed: Duration| {
            ready_at = ready_at.or_else(|| folder.join(READY_FILE).exists().then_some(elapsed));
            let deadline =
                ready_at.map_or(TIME_TO_READ + self.conditions.duration(), |at| at.saturating_add(solving));
            cancel.is_cancelled() || elapsed > deadline
        };
        let log = folder.join("log");
        let ending = match &worker.servers {
            Some(servers) => servers.run(&mut command, (folder, &log), give_up),
            None => Process::spawn(&mut command, log.clone()).and_then(|mut process| process.wait(give_up)),
        };
        let ending = ending.map_err(Error::at(&worker.program))?;

        if let Ok(outcome) = read_json(&folder.join(OUTCOME_FILE)) {
            return Ok(Some(outcome));
        }
        let known = read_json(&folder.join(READY_FILE)).unwrap_or_else(|_| self.blank_outcome());
        match ending {
            _ if cancel.is_cancelled() => Ok(None),
            None => Ok(Some(
                known.ended(Status::TimeLimit.name(), "it ignored the time limit and was killed".into()),
            )),
            // `serve` removes the job as its first step.
            Some(status) if folder.join(JOB_FILE).exists() => Err(Error::Invalid(format!(
                "the process for a run did not start it, and {}",
                process::describe_exit(status, &log)
            ))),
            Some(status) => {
                Ok(Some(known.ended("crashed", format!("the run {}", process::describe_exit(status, &log)))))
            }
        }
    }
}
