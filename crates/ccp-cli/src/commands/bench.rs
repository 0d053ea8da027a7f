use std::path::PathBuf;

use ccp_bench::suite::{Cost, Results, Shard, Suite, Sweep, Worker};
use ccp_solvers::Registry;

use crate::flags::{EffortFlags, GoalFlags, PrintFlags, ReadFlags, SolverList, at_least_one, not_negative};
use crate::outcome::Outcome;
use crate::terminal::{self, Bar};

/// Run solvers on many problems and draw performance profiles
///
/// Each run has a process of its own, and is stored as it ends. The same command resumes an interrupted
/// suite, and repeats only the runs whose input, solver or settings have changed. The exit status is 0
/// once every run has ended, however it did.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ccp bench data --solvers auto,apgd,pgs --tol 1e-4,1e-8 --time-limit 5 --out out
  ccp bench data --solvers pgs,apgd --sweep omega=0.8,1,1.2 --cost products --tol 1e-4 --out out
  ccp bench fclib --solvers auto --external 'mine=python3 my_solver.py' --shard 3/20 --out out")]
pub struct Args {
    /// Problems, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder for results.csv and report.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Run only part I of N, in a subfolder of DIR; `ccp merge` joins the parts
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// How many runs to do at once; they share the cores
    #[arg(long, value_name = "COUNT", default_value = "1", value_parser = at_least_one)]
    jobs: usize,
    /// The problems are consecutive time steps, in order of name: solve each cold and warm
    #[arg(long)]
    sequence: bool,
    /// Vary mu, or a setting of the solvers that have it; repeat the flag to vary several
    #[arg(long, value_name = "KEY=A,B,C")]
    sweep: Vec<Sweep>,
    /// What the summary and the figures measure: seconds, products or iterations
    #[arg(long, default_value = "seconds")]
    cost: Cost,
    #[command(flatten)]
    list: SolverList,
    #[command(flatten)]
    goal: GoalFlags,
    /// The residuals to reach, each in a run of its own; 0 reports the residual reached within the limits
    #[arg(long, value_name = "A,B", default_value = "1e-8", value_delimiter = ',', value_parser = not_negative)]
    tol: Vec<f64>,
    #[command(flatten)]
    effort: EffortFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    figures: PrintFlags,
}

fn suite(args: &Args) -> Result<Suite, crate::outcome::Failure> {
    let (mut spec, read) = (args.effort.add_to(args.goal.spec()), &args.read);
    let mut suite = Suite::new(
        &args.paths,
        args.list.chosen(ccp_bench::usual_solvers(&spec.options()?))?.iter().map(|solver| solver.name()),
    );
    (suite.externals, suite.tolerances) = (args.list.own.external.clone(), args.tol.clone());
    (suite.sequence, suite.shard) = (args.sequence, args.shard);
    (suite.sweeps, suite.cost) = (args.sweep.clone(), args.cost);
    (suite.figure_width, suite.font_size) = (args.figures.figure_width.clone(), args.figures.font_size);

    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    spec.threads = spec.threads.or((args.jobs > 1).then(|| (cores / args.jobs).max(1)));
    let set = &mut suite.conditions;
    set.apply(&spec)?;
    set.repeat = args.effort.repeat;
    (set.mu, set.dim, set.unilaterals, set.bilaterals) =
        (read.mu, read.dim, read.unilaterals, read.bilaterals);
    (set.unilateral_rows, set.normal_last) = (read.unilateral_rows.clone(), read.normal_last);
    (set.normal_first, set.mirror) = (read.normal_first, read.mirror);
    Ok(suite)
}

pub fn run(args: Args) -> Outcome {
    let mut ledger = suite(&args)?.open(&args.out, &Registry::default())?;
    let (finished, left) = (ledger.finished(), ledger.pending().len());
    let told = ledger.notes();
    told.iter().for_each(terminal::note);
    if ledger.outdated() > 0 {
        terminal::note(format_args!(
            "the input, solver or settings of {} earlier runs have changed",
            ledger.outdated()
        ));
    }
    if finished > 0 {
        terminal::note(format_args!("resuming: {finished} runs are done and {left} are left"));
    }
    let (cancel, bar) = (terminal::interrupt()?, Bar::steps(left));
    ledger.run(&Worker::this_program()?, args.jobs, &cancel, |row| {
        bar.advance(format_args!("{} on {}: {}", row.solver, row.problem, row.outcome.status));
    })?;
    drop(bar);
    present(&ledger.finish()?, &told)
}

/// Prints the summary of the results, and those of their notes that are not `told` yet.
pub fn present(results: &Results, told: &[String]) -> Outcome {
    terminal::print(results.summary())?;
    results.notes().iter().filter(|note| !told.contains(note)).for_each(terminal::note);
    terminal::note(format_args!("the report is {}", results.folder().join("report.html").display()));
    Ok(results.missing() == 0)
}
