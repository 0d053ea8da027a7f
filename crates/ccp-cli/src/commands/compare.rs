use std::path::PathBuf;

use ccp_bench::{Compare, OutputFolder};

use crate::flags::{PrintFlags, ReadFlags, SolveFlags, SolverList};
use crate::outcome::Outcome;
use crate::terminal::{self, Bar};

/// Run several solvers on one problem and plot their convergence
///
/// The exit status is 0 if any solver converged.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ccp compare data/settled_320 --out out
  ccp compare data/poorly_settled_320 --solvers apgd,pgs,pgs:omega=1.3 --both-models --out out")]
pub struct Args {
    /// A problem file or folder, in any format that ccp reads
    problem: PathBuf,
    /// The folder for report.html, summary.tex, history.csv and the plots
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Solve under both models, and show the lift-off that the relaxation causes
    #[arg(long, conflicts_with = "model")]
    both_models: bool,
    #[command(flatten)]
    list: SolverList,
    #[command(flatten)]
    flags: SolveFlags,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    figures: PrintFlags,
}

pub fn run(args: Args) -> Outcome {
    let out = OutputFolder::for_comparison(&args.out, &args.flags.inputs(&args.problem, &args.list.own))?;
    let out = out.print(args.figures.print()?);
    out.notes().iter().for_each(terminal::note);
    let mut problem = args.read.load(&args.problem)?.into_problem();
    if problem.title().is_empty() {
        problem = problem.with_title(args.problem.file_name().unwrap_or_default().to_string_lossy());
    }
    let options = args.flags.options(&problem, &args.read.options())?;
    let solvers = args.list.chosen(ccp_bench::usual_solvers_for(&problem, &options))?;

    let cancel = terminal::interrupt()?;
    let (bar, options) = Bar::solving(options.cancel(cancel.clone()));
    let compare = Compare::new(options).repeat(args.flags.effort.repeat).both_models(args.both_models);
    let comparison = compare.announce(move |name| bar.start(name)).run(&problem, &solvers)?;

    let printed = terminal::print(comparison.table())
        .and(comparison.side_by_side().map_or(Ok(()), |table| terminal::print(format_args!("\n{table}"))));
    comparison.notes().iter().for_each(terminal::note);
    let out = comparison.save_in(out)?;
    terminal::note(format_args!("the report is {}", out.join("report.html").display()));
    let solved = comparison.runs().any(|run| run.outcome().is_ok_and(|solution| solution.is_converged()));
    printed.map(|()| solved && !cancel.is_cancelled())
}
