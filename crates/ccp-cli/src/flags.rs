//! The flags that several commands share.

use std::path::{Path, PathBuf};

use ccp_bench::External;
use ccp_bench::plot::Print;
use ccp_bench::suite::parse_bytes;
use ccp_core::{Device, Form, Friction, Model, Problem, Residual};
use ccp_io::{Loaded, ReadOptions, SolutionFile, StoredSolution};
use ccp_solvers::{Options, Registry, SolveSpec, Solver};

use crate::outcome::Failure;
use crate::terminal;

/// Values that an export lacks.
#[derive(clap::Args)]
#[command(next_help_heading = "Values that an export lacks")]
pub struct ReadFlags {
    /// The friction coefficient of every contact
    #[arg(long, value_parser = not_negative, allow_negative_numbers = true)]
    pub mu: Option<f64>,
    /// Rows per contact: 2 or 3
    #[arg(long)]
    pub dim: Option<usize>,
    /// The number of unilateral rows, such as joint limits
    #[arg(long, value_name = "ROWS")]
    pub unilaterals: Option<usize>,
    /// The number of bilateral rows, which joints have
    #[arg(long, value_name = "ROWS")]
    pub bilaterals: Option<usize>,
    /// The rows of a Chrono export that are joint limits, counted from 0, as in 5,6,12; or none
    // The full path keeps clap from taking the list for a flag that is repeated.
    #[arg(long, value_name = "A,B,C", value_parser = row_list)]
    pub unilateral_rows: Option<std::vec::Vec<usize>>,
    /// Each contact's normal row comes last, as in Pinocchio and ContactBench; solutions follow that order
    #[arg(long)]
    pub normal_last: bool,
    /// Each contact's normal row comes first, whatever the file's names or numbers suggest
    #[arg(long, conflicts_with = "normal_last")]
    pub normal_first: bool,
    /// Whether a matrix with entries in one triangle only is half of a symmetric one
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    pub mirror: Option<bool>,
}

impl ReadFlags {
    /// The options that these flags set.
    pub fn options(&self) -> ReadOptions {
        ReadOptions::default()
            .mu(self.mu)
            .dim(self.dim)
            .unilaterals(self.unilaterals)
            .bilaterals(self.bilaterals)
            .unilateral_rows(self.unilateral_rows.as_deref())
            .normal_last(self.normal_last)
            .normal_first(self.normal_first)
            .mirror(self.mirror)
    }

    /// Reads a problem with these flags.
    pub fn load(&self, path: &Path) -> Result<Loaded, Failure> {
        load(path, &self.options())
    }
}

/// Reads a problem, and passes the reader's notes on to the user.
pub fn load(path: &Path, options: &ReadOptions) -> Result<Loaded, Failure> {
    let bar = terminal::Bar::spinner("reading");
    let loaded = ccp_io::read_with(path, options)?;
    drop(bar);
    loaded.notes().iter().for_each(terminal::note);
    Ok(loaded)
}

/// Which problem to pose, and how its answer is judged.
#[derive(clap::Args)]
#[command(next_help_heading = "What to solve")]
pub struct GoalFlags {
    /// relaxed or coulomb [default: the file's own]
    #[arg(long)]
    pub model: Option<Model>,
    /// The contacts' set: cone, pyramid, polygon:K, cylinder, box, prism:K or none [default: cone]
    #[arg(long, value_name = "SET")]
    pub friction: Option<Friction>,
    /// scaled, fclib, projected-gradient or max [default: scaled]
    #[arg(long, value_name = "KIND")]
    pub residual: Option<Residual>,
}

/// A choice by its name.
pub fn name(choice: Option<impl ToString>) -> Option<String> {
    choice.map(|choice| choice.to_string())
}

impl GoalFlags {
    /// The solve that these flags describe.
    pub fn spec(&self) -> SolveSpec {
        let mut spec = SolveSpec::default();
        (spec.model, spec.friction, spec.residual) =
            (name(self.model), name(self.friction), name(self.residual));
        spec
    }
}

/// The flag of every command that solves.
#[derive(clap::Args)]
pub struct MemoryFlag {
    /// The most memory of a solve, as in 512M or 4G [default: what the system has left, but 8G in bench]
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    pub memory_limit: Option<u64>,
}

impl MemoryFlag {
    /// The limit, as far as this machine can count.
    pub fn bytes(&self) -> Option<usize> {
        self.memory_limit.map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX))
    }
}

/// The goal of a command that has one problem.
#[derive(clap::Args)]
pub struct TargetFlags {
    #[command(flatten)]
    pub goal: GoalFlags,
    /// The largest residual that counts as converged; 0 runs to the limits
    #[arg(long, default_value = "1e-8", value_parser = not_negative, allow_hyphen_values = true)]
    tol: f64,
    /// The normal impulses that bound friction in cylinder, box and prism:K: one number, a file with
    /// one per contact, or a solution [default: from a frictionless solve]
    #[arg(long, value_name = "NUMBER|FILE")]
    normal_estimate: Option<PathBuf>,
}

impl TargetFlags {
    /// The solve that these flags describe.
    pub fn spec(&self) -> SolveSpec {
        let mut spec = self.goal.spec();
        spec.tol = Some(self.tol);
        spec
    }

    /// The file that these flags may name.
    pub fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.normal_estimate.iter()
    }

    /// The options of `spec`, with the normal estimate of these flags.
    pub fn options(&self, spec: &SolveSpec, problem: &Problem) -> Result<Options, Failure> {
        let mut options = spec.options()?;
        options.normal_estimate =
            self.normal_estimate.as_deref().map(|given| normal_estimate(given, problem)).transpose()?;
        Ok(options)
    }
}

fn normal_estimate(given: &Path, problem: &Problem) -> Result<Vec<f64>, Failure> {
    match given.to_str().and_then(|text| text.parse().ok()) {
        Some(number) => Ok(vec![number; problem.cones().contacts()]),
        None => Ok(SolutionFile::open(given)?.normal_impulses(problem)?),
    }
}

/// How long and with what a solver may run.
#[derive(clap::Args)]
#[command(next_help_heading = "How to solve")]
pub struct EffortFlags {
    /// The unknowns to work in: dual, primal or eom [default: the solver's best]
    #[arg(long)]
    form: Option<Form>,
    /// The most iterations of a solve [default: no limit, since a stall ends it]
    #[arg(long, value_name = "COUNT")]
    max_iter: Option<usize>,
    /// The most time for a solve [default: no limit, but 5 in compare and 60 in bench]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    time_limit: Option<f64>,
    /// The most threads of a solve [default: all cores]
    #[arg(long, value_name = "COUNT", value_parser = at_least_one)]
    threads: Option<usize>,
    /// Where auto, apgd, apgs and pgs iterate: cpu or gpu [default: cpu]
    #[arg(long)]
    device: Option<Device>,
    #[command(flatten)]
    memory: MemoryFlag,
    /// Solve this many times from the same start, and report the fastest
    #[arg(long, value_name = "COUNT", default_value = "1", value_parser = at_least_one)]
    pub repeat: usize,
}

impl EffortFlags {
    /// The limits of time and of memory, in seconds and bytes.
    pub fn limits(&self) -> (Option<f64>, Option<u64>) {
        (self.time_limit, self.memory.memory_limit)
    }

    /// Adds these flags to a solve.
    pub fn add_to(&self, mut spec: SolveSpec) -> SolveSpec {
        (spec.form, spec.max_iter, spec.time_limit) = (name(self.form), self.max_iter, self.time_limit);
        (spec.threads, spec.memory_limit) = (self.threads, self.memory.memory_limit);
        spec.device = name(self.device);
        spec
    }
}

/// All that steers the solve of one problem.
#[derive(clap::Args)]
pub struct SolveFlags {
    #[command(flatten)]
    pub target: TargetFlags,
    #[command(flatten)]
    pub effort: EffortFlags,
    /// A solution to start from; it needs only its impulses
    #[arg(long, value_name = "SOLUTION")]
    warm_start: Option<PathBuf>,
}

impl SolveFlags {
    /// The problem and the files that these flags and the external solvers name. None may be overwritten.
    pub fn inputs(&self, problem: &Path, own: &ExternalFlags) -> Vec<PathBuf> {
        let named = [&self.warm_start, &self.target.normal_estimate].into_iter().flatten().cloned();
        named.chain([problem.to_owned()]).chain(own.external.iter().flat_map(External::files)).collect()
    }

    /// The options that these flags set.
    pub fn options(&self, problem: &Problem, read_with: &ReadOptions) -> Result<Options, Failure> {
        let mut options = self.target.options(&self.effort.add_to(self.target.spec()), problem)?;
        if let Some(path) = &self.warm_start {
            let file = SolutionFile::open(path)?;
            let solved_with = file.read_options().flags();
            if read_with.or(file.read_options()) != *read_with {
                terminal::note(format_args!(
                    "the warm start was solved with {solved_with}; this solve does not inherit that"
                ));
            }
            options = options.warm_start(read_solution(file, problem)?.impulses());
        }
        Ok(options)
    }
}

/// The size of the figures' files.
#[derive(clap::Args)]
#[command(next_help_heading = "Figures")]
pub struct PrintFlags {
    /// A journal's column, as in 8.4cm, 3.5in or 252pt [default: 14.8cm]
    #[arg(long, value_name = "LENGTH")]
    pub figure_width: Option<String>,
    /// The size of the ticks' and the legend's text [default: 9]
    #[arg(long, value_name = "POINTS")]
    pub font_size: Option<f64>,
}

impl PrintFlags {
    /// The size that these flags set.
    pub fn print(&self) -> Result<Print, Failure> {
        Ok(Print::new(self.figure_width.as_deref(), self.font_size)?)
    }
}

/// The user's own programs as solvers.
#[derive(clap::Args)]
pub struct ExternalFlags {
    /// Adds a program as the solver NAME; it gets the paths of a problem and of the solution to write
    #[arg(long, value_name = "NAME=COMMAND")]
    pub external: Vec<External>,
}

impl ExternalFlags {
    /// The solver that was named, or else the first of these, or else the default one.
    pub fn solver(&self, named: Option<&str>) -> Result<Box<dyn Solver>, Failure> {
        let first = self.external.first().map(Solver::name);
        Ok(self.registry()?.parse(named.or(first.as_deref()).unwrap_or(Registry::DEFAULT))?)
    }

    /// The built-in solvers and these.
    pub fn registry(&self) -> Result<Registry, Failure> {
        let mut registry = Registry::default();
        for external in &self.external {
            external.check()?;
            external.register(&mut registry)?;
        }
        Ok(registry)
    }
}

/// The solvers of a comparison or a suite.
#[derive(clap::Args)]
pub struct SolverList {
    /// Solvers with their settings, as in apgd,pgs:omega=1.3, or `all` [default: a common set]
    #[arg(long, value_name = "A,B,C")]
    solvers: Vec<String>,
    #[command(flatten)]
    pub own: ExternalFlags,
}

impl SolverList {
    /// The solvers that were named, or else the `usual` ones, and every external one.
    pub fn chosen(&self, usual: Vec<String>) -> Result<Vec<Box<dyn Solver>>, Failure> {
        let mut texts = match self.solvers.join(",").as_str() {
            _ if self.solvers.is_empty() => usual,
            "all" => Registry::default().entries().iter().map(|entry| entry.name().to_owned()).collect(),
            list => Registry::split_list(list),
        };
        // One that is listed with settings is not run without them too.
        let is_listed = |name: &String| texts.iter().any(|text| text.split(':').next() == Some(name));
        let unlisted: Vec<_> =
            self.own.external.iter().map(Solver::name).filter(|name| !is_listed(name)).collect();
        texts.extend(unlisted);
        let (registry, mut solvers) = (self.own.registry()?, Vec::<Box<dyn Solver>>::new());
        for text in texts {
            let solver = registry.parse(&text)?;
            if solvers.iter().all(|earlier| earlier.name() != solver.name()) {
                solvers.push(solver);
            }
        }
        Ok(solvers)
    }
}

/// Reads a solution file, and passes the reader's notes on to the user.
pub fn read_solution(file: SolutionFile, problem: &Problem) -> Result<StoredSolution, ccp_io::Error> {
    file.for_problem(problem).inspect(|stored| stored.notes().iter().for_each(terminal::note))
}

/// Parses a finite number of at least 0.
pub fn not_negative(text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    let hint = if text.contains(',') { " (with a decimal point)" } else { "" };
    number.ok_or_else(|| format!("expected a finite number that is not negative{hint}"))
}

/// Parses a whole number of at least 1.
pub fn at_least_one(text: &str) -> Result<usize, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|&count| count > 0)
        .ok_or_else(|| "expected a whole number from 1 up".into())
}

fn row_list(text: &str) -> Result<Vec<usize>, String> {
    let rows = text.split(',').filter(|_| text != "none").map(|row| row.trim().parse());
    rows.collect::<Result<_, _>>().map_err(|_| "expected whole numbers between commas, or none".into())
}

/// Parses a time limit.
pub fn seconds(text: &str) -> Result<f64, String> {
    // Thirty years stand for "no limit", and leave room for sums of limits.
    not_negative(text).map(|seconds| seconds.min(1e9))
}
