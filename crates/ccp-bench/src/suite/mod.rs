//! Problems × solvers × tolerances, with each run in a process of its own.
//!
//! A crash, a hang or an unreadable file costs that run alone. Each outcome is stored as it arrives, so
//! the same suite resumes where it was killed. The processes are copies of the calling program, which
//! must therefore begin with [`serve`]:
//!
//! ```no_run
//! use ccp_bench::suite::{self, Suite};
//! use ccp_solvers::Registry;
//!
//! fn main() -> Result<(), ccp_bench::Error> {
//!     if suite::serve(Registry::default)? {
//!         return Ok(());
//!     }
//!     let results = Suite::new(["data"], ["apgd", "pgs"]).run("out", &Registry::default())?;
//!     println!("{}", results.summary());
//!     Ok(())
//! }
//! ```

mod carry;
mod conditions;
mod cost;
mod figures;
mod forking;
mod inputs;
mod job;
mod journal;
mod ledger;
mod merge;
mod plan;
mod results;
mod row;
mod statistics;
mod summary;
mod sweep;
mod worker;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ccp_solvers::{Cancel, Registry};
use serde::{Deserialize, Serialize};

pub use conditions::Conditions;
pub use cost::Cost;
pub use job::Outcome;
pub use merge::merge;
pub use results::Results;
pub use row::Row;
pub use sweep::Sweep;
pub use worker::serve;
// For the program and the Python package.
#[doc(hidden)]
pub use {
    conditions::parse_bytes,
    job::{Job, Worker},
    ledger::Ledger,
    sweep::MOST_RUNS,
};

use crate::{Error, External};

/// What to run.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Suite {
    /// Problems, and folders to search for them.
    pub paths: Vec<PathBuf>,
    /// Names with settings, such as `pgs:omega=1.3`.
    pub solvers: Vec<String>,
    /// The programs behind those of the solvers that are not in the registry.
    pub externals: Vec<External>,
    /// By solver name, a text that changes whenever that solver's code does. A solver that is neither
    /// built in, external nor listed here counts as changed when the calling program has.
    pub revisions: BTreeMap<String, String>,
    /// Each problem is solved to each of these; 1e-8 by default.
    pub tolerances: Vec<f64>,
    /// What all runs have in common.
    pub conditions: Conditions,
    /// Whether the problems, in order of name, are consecutive time steps. Each is then solved cold, and
    /// warm from the same solver's cold answer to the step before.
    pub sequence: bool,
    /// The part of the problems to run, in a subfolder of the output; see [`merge()`].
    pub shard: Option<Shard>,
    /// What to vary. Every combination of the values is run.
    pub sweeps: Vec<Sweep>,
    /// For problems that were made with a parameter: by path, the value of each of its keys. Those
    /// keys must be among the `sweeps`, which then vary nothing else.
    #[doc(hidden)]
    pub parameters: BTreeMap<PathBuf, BTreeMap<String, String>>,
    /// What the summary and the figures measure. Like the next two, changing it repeats no run.
    pub cost: Cost,
    /// The figures' width; see [`Print::new`](crate::plot::Print::new).
    pub figure_width: Option<String>,
    /// The figures' font size, in points.
    pub font_size: Option<f64>,
}

impl Suite {
    /// These solvers on these problems, with the default conditions.
    pub fn new(
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        solvers: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            solvers: solvers.into_iter().map(Into::into).collect(),
            externals: Vec::new(),
            revisions: BTreeMap::new(),
            tolerances: vec![1e-8],
            conditions: Conditions::default(),
            sequence: false,
            shard: None,
            sweeps: Vec::new(),
            parameters: BTreeMap::new(),
            cost: Cost::default(),
            figure_width: None,
            font_size: None,
        }
    }

    /// Plans the runs and opens the record of them in `out`, with whatever has finished before.
    #[doc(hidden)]
    pub fn open(&self, out: impl AsRef<Path>, registry: &Registry) -> Result<Ledger, Error> {
        let out = out.as_ref();
        let folder = self.shard.map_or_else(|| out.to_owned(), |shard| out.join(shard.folder_name()));
        let found = inputs::find(&self.paths, out)?;
        let (plan, jobs) = plan::make(self, registry, &found)?;
        let problems = found.problems.into_iter().map(|problem| problem.path);
        let inputs: Vec<_> = problems.chain(self.externals.iter().flat_map(External::files)).collect();
        Ledger::open(&folder, &inputs, plan, jobs)
    }

    /// Does the runs that are missing from `out`, one at a time, and writes the report.
    pub fn run(&self, out: impl AsRef<Path>, registry: &Registry) -> Result<Results, Error> {
        let mut ledger = self.open(out, registry)?;
        ledger.run(&Worker::this_program()?, 1, &Cancel::default(), |_| ())?;
        ledger.finish()
    }
}

/// One of N parts of a suite, parsed from `I/N`. The parts are 1 to N, or equally 0 to N − 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    index: usize,
    count: usize,
}

const PLAN_FILE: &str = "suite.json";
const SHARD_PREFIX: &str = "shard-";

impl Shard {
    fn holds(self, problem: usize) -> bool {
        problem % self.count + 1 == self.index
    }

    fn folder_name(self) -> String {
        format!("{SHARD_PREFIX}{}-of-{}", self.index, self.count)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers =
            text.split_once('/').and_then(|(i, n)| Some((i.trim().parse().ok()?, n.trim().parse().ok()?)));
        match numbers {
            Some((0, count @ 1..)) => Ok(Self { index: count, count }),
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err(Error::Invalid(format!("expected a shard as I/N with I from 1 to N, found {text:?}"))),
        }
    }
}
