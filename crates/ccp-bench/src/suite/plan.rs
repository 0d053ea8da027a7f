//! The list of a suite's runs, each with a fingerprint of all that its outcome depends on.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use ccp_solvers::{Registry, Solver};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::inputs::{Found, hash_problem, hash_text};
use super::sweep::{self, MU, Values, Variant, within_limit};
use super::{Conditions, Cost, Job, PLAN_FILE, Shard, Suite, Sweep};
use crate::output::hash_file;
use crate::plot::Print;
use crate::{Error, OutputFolder};

/// The version of the plan and of the journal.
pub(super) const FORMAT: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Plan {
    pub version: u32,
    /// Equal between the shards of one suite.
    pub suite: String,
    pub shard: Option<Shard>,
    pub solvers: Vec<String>,
    pub externals: Vec<String>,
    pub tolerances: Vec<f64>,
    pub sequence: bool,
    pub conditions: Conditions,
    /// The number of runs in all shards together.
    pub total: usize,
    pub runs: Vec<Planned>,
    /// The files under the suite's paths that are no part of a problem.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub passed_over: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sweeps: Vec<Sweep>,
    /// The solvers that a sweep made, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub variants: BTreeMap<String, Variant>,
    #[serde(default)]
    pub cost: Cost,
    #[serde(default)]
    pub figure_width: Option<String>,
    #[serde(default)]
    pub font_size: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Planned {
    /// The problem's place in the whole suite.
    pub index: usize,
    pub problem: String,
    pub solver: String,
    pub tolerance: f64,
    pub warm: bool,
    pub input_sha256: String,
    pub fingerprint: String,
    /// The swept values of the problem.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    pub values: Values,
}

impl Planned {
    /// What the user would call the same run, whatever has changed about it.
    pub fn key(&self) -> (&str, &Values, &str, u64, bool) {
        (&self.problem, &self.values, &self.solver, self.tolerance.to_bits(), self.warm)
    }
}

/// Parses a stored JSON value, unless a later release wrote it.
pub(super) fn parse_stored<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    match serde_json::from_str(text).map_err(|error| error.to_string())? {
        Versioned { version: ..=FORMAT } => serde_json::from_str(text).map_err(|error| error.to_string()),
        Versioned { version } => {
            Err(format!("it has version {version}, but this ccp reads up to {FORMAT}; update ccp"))
        }
    }
}

impl Plan {
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(PLAN_FILE);
        parse_stored(&ccp_io::read_text(&path)?)
            .map_err(|cause| Error::Invalid(format!("{}: {cause}", path.display())))
    }

    /// The number of runs of this suite, or of this shard.
    pub fn size(&self) -> usize {
        if self.shard.is_some() { self.runs.len() } else { self.total }
    }

    pub fn print(&self) -> Result<Print, Error> {
        Ok(Print::new(self.figure_width.as_deref(), self.font_size)?)
    }

    pub fn save(&self, folder: &mut OutputFolder) -> Result<(), Error> {
        folder.write(PLAN_FILE, format!("{:#}\n", json!(self)))
    }
}

/// A solver as it runs.
struct ListedSolver {
    /// As results show it.
    name: String,
    /// A text that changes when its code does.
    revision: String,
    variant: Variant,
}

fn revision(suite: &Suite, name: &str) -> Result<String, Error> {
    let base = name.split(':').next().unwrap_or_default();
    if let Some(external) = suite.externals.iter().find(|external| external.name() == base) {
        // Scripts and settings files that the command names are part of the solver.
        let files: Vec<_> = external.files().iter().filter_map(|file| hash_file(file).ok()).collect();
        Ok(json!([external.words, files]).to_string())
    } else if let Some(revision) = suite.revisions.get(base) {
        Ok(revision.clone())
    } else if Registry::default().parse(base).is_ok() {
        Ok(String::new())
    } else {
        std::env::current_exe().and_then(|program| hash_file(&program)).map_err(Error::at("this program"))
    }
}

fn listed_solvers(suite: &Suite, sweeps: &[Sweep], registry: &Registry) -> Result<Vec<ListedSolver>, Error> {
    let mut registry = registry.clone();
    for external in &suite.externals {
        external.check()?;
        external.register(&mut registry)?;
    }
    let (mut listed_solvers, mut seen) = (Vec::<ListedSolver>::new(), HashSet::new());
    for text in &suite.solvers {
        let variants = sweep::variants(text, sweeps, &registry)?;
        within_limit([listed_solvers.len() + variants.len()])?;
        let revision = revision(suite, &variants[0].0)?;
        for (name, variant) in variants {
            if seen.insert(name.clone()) {
                listed_solvers.push(ListedSolver { name, revision: revision.clone(), variant });
            }
        }
    }
    let is_taken = |key: &String| listed_solvers.iter().any(|listed| listed.variant.values.contains_key(key));
    match sweeps.iter().find(|sweep| !sweep.of_problems && !is_taken(&sweep.key)) {
        _ if listed_solvers.is_empty() => Err(Error::Invalid("there are no solvers to run".into())),
        Some(Sweep { key, .. }) => Err(Error::Invalid(format!(
            "cannot sweep {key}: it is not mu, and none of {} has that setting",
            suite.solvers.join(", ")
        ))),
        None => Ok(listed_solvers),
    }
}

/// The sweeps, with those marked that the problems were made with, and the values of μ that are left to set.
fn sweeps(suite: &Suite) -> Result<(Vec<Sweep>, Vec<Option<&String>>), Error> {
    let is_parameter = |key: &String| suite.parameters.values().any(|values| values.contains_key(key));
    let mut sweeps = suite.sweeps.clone();
    for (at, sweep) in sweeps.iter_mut().enumerate() {
        if suite.sweeps[..at].iter().any(|earlier| earlier.key.eq_ignore_ascii_case(&sweep.key)) {
            return Err(Error::Invalid(format!("{} is swept twice; give all its values at once", sweep.key)));
        }
        sweep.of_problems |= is_parameter(&sweep.key);
    }
    match suite.sweeps.iter().find(|sweep| sweep.key == MU) {
        Some(_) if suite.conditions.mu.is_some() => Err(Error::Invalid("mu is both set and swept".into())),
        Some(mu) if !is_parameter(&mu.key) => Ok((sweeps, mu.values.iter().map(Some).collect())),
        _ => Ok((sweeps, vec![None])),
    }
}

fn tolerances(suite: &Suite) -> Result<Vec<f64>, Error> {
    let mut tolerances = suite.tolerances.clone();
    if tolerances.is_empty() || !tolerances.iter().all(|tolerance| *tolerance >= 0.0 && tolerance.is_finite())
    {
        return Err(Error::Invalid("expected one or more tolerances, each finite and not negative".into()));
    }
    tolerances.sort_by(|a, b| b.total_cmp(a));
    tolerances.dedup();
    Ok(tolerances)
}

/// The plan and a job for each of its runs.
pub(super) fn make(suite: &Suite, registry: &Registry, found: &Found) -> Result<(Plan, Vec<Job>), Error> {
    suite.conditions.validate()?;
    let (sweeps, mus) = sweeps(suite)?;
    let (listed_solvers, tolerances, problems) =
        (listed_solvers(suite, &sweeps, registry)?, tolerances(suite)?, &found.problems);
    let starts: &[bool] = if suite.sequence { &[false, true] } else { &[false] };
    let total =
        within_limit([problems.len(), mus.len(), tolerances.len(), listed_solvers.len(), starts.len()])?;
    let cases =
        tolerances.iter().flat_map(|&tolerance| listed_solvers.iter().map(move |listed| (tolerance, listed)));
    let cases: Vec<_> = cases.flat_map(|case| starts.iter().map(move |&warm| (case, warm))).collect();

    let shared = |conditions: &Conditions| json!([env!("CARGO_PKG_VERSION"), conditions]);
    let externals: Vec<String> = suite.externals.iter().map(ToString::to_string).collect();
    let directory = std::env::current_dir().map_err(Error::at("."))?;
    let (mut runs, mut jobs) = (Vec::new(), Vec::new());
    for (index, problem) in
        problems.iter().enumerate().filter(|(i, _)| suite.shard.is_none_or(|s| s.holds(*i)))
    {
        let parameters = suite.parameters.get(&problem.path);
        let previous = index.checked_sub(1).map(|before| &problems[before].path);
        let previous = previous.filter(|path| suite.sequence && suite.parameters.get(*path) == parameters);
        let (hash, previous_hash) = (hash_problem(&problem.path), previous.map(|path| hash_problem(path)));
        // Not the whole name, which changes when the user adds a folder to the suite.
        let file_name = problem.name.rsplit('/').next();
        for (mu, &((tolerance, listed), warm)) in
            mus.iter().flat_map(|&mu| cases.iter().map(move |case| (mu, case)))
        {
            let mut values = parameters.cloned().unwrap_or_default();
            values.extend(mu.map(|mu| (MU.to_owned(), mu.clone())));
            let mu = mu.and_then(|mu| sweep::number(mu)).or(suite.conditions.mu);
            let (conditions, start) =
                (Conditions { mu, ..suite.conditions.clone() }, previous_hash.as_ref().filter(|_| warm));
            let identity =
                json!([shared(&conditions), file_name, hash, listed.name, listed.revision, tolerance, start]);
            let fingerprint = hash_text(&identity.to_string())[..32].to_owned();
            jobs.push(Job {
                fingerprint: fingerprint.clone(),
                directory: directory.clone().into(),
                problem: problem.path.clone().into(),
                previous: previous.filter(|_| warm).map(Into::into),
                solver: listed.name.clone(),
                externals: externals.clone(),
                tolerance,
                conditions,
            });
            let (problem, solver, input_sha256) = (problem.name.clone(), listed.name.clone(), hash.clone());
            runs.push(Planned { index, problem, solver, tolerance, warm, input_sha256, fingerprint, values });
        }
    }
    let names: Vec<&str> = problems.iter().map(|problem| problem.name.as_str()).collect();
    let solvers: Vec<_> = listed_solvers.iter().map(|listed| (&listed.name, &listed.revision)).collect();
    let mut identity = vec![
        shared(&suite.conditions),
        json!(names),
        json!(solvers),
        json!(tolerances),
        json!(suite.sequence),
    ];
    identity.extend(sweeps.iter().map(|sweep| json!(sweep)));
    let swept = listed_solvers.iter().filter(|listed| !listed.variant.values.is_empty());
    let plan = Plan {
        version: FORMAT,
        suite: hash_text(&json!(identity).to_string()),
        shard: suite.shard,
        total,
        solvers: listed_solvers.iter().map(|listed| listed.name.clone()).collect(),
        externals,
        tolerances,
        sequence: suite.sequence,
        conditions: suite.conditions.clone(),
        runs,
        passed_over: found.passed_over.clone(),
        sweeps,
        variants: swept.map(|listed| (listed.name.clone(), listed.variant.clone())).collect(),
        cost: suite.cost,
        figure_width: suite.figure_width.clone(),
        font_size: suite.font_size,
    };
    Ok((plan, jobs))
}
