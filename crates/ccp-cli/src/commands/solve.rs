use std::path::{Path, PathBuf};

use ccp_bench::report::Cell;
use ccp_solvers::Solution;

use crate::flags::{ExternalFlags, ReadFlags, SolveFlags};
use crate::outcome::{Failure, Outcome};
use crate::terminal::{self, Bar};

/// Solve one problem
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ccp solve data/settled_320 --out solution.json
  ccp solve data/settled_320 --model coulomb --solver pgs:omega=1.3 --tol 1e-4 --history history.csv")]
pub struct Args {
    /// A problem file or folder, in any format that ccp reads
    problem: PathBuf,
    /// Write the solution: .json, .mat or .npz, or the impulses alone as .mtx, .csv or .txt
    #[arg(long, value_name = "SOLUTION")]
    out: Option<PathBuf>,
    /// Write the residual and the objective of the iterates
    #[arg(long, value_name = "FILE.csv")]
    history: Option<PathBuf>,
    /// Print the solution as JSON instead of a summary
    #[arg(long)]
    json: bool,
    /// A solver with its settings, as in pgs:omega=1.3; see `ccp solvers` [default: auto, or the external one]
    #[arg(long)]
    solver: Option<String>,
    #[command(flatten)]
    own: ExternalFlags,
    #[command(flatten)]
    flags: SolveFlags,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(args: Args) -> Outcome {
    let solver = args.own.solver(args.solver.as_deref())?;
    check_outputs(&args)?;
    let problem = args.read.load(&args.problem)?.into_problem();
    let options = args.flags.options(&problem, &args.read.options())?.history(args.history.is_some());

    let (bar, options) = Bar::solving(options.cancel(terminal::interrupt()?));
    bar.start(&solver.name());
    let solved = ccp_bench::fastest_solve(&*solver, &problem, &options, args.flags.effort.repeat);
    drop(bar);
    let solution = solved.map_err(|error| format!("{}: {error}", args.problem.display()))?;
    solution.notes().iter().for_each(terminal::note);

    // One output that fails, on a full disk say, must not cost the others.
    let read_with = args.read.options();
    let saved = args.out.as_ref().map(|out| ccp_io::write_solution(out, &problem, &solution, &read_with));
    let traced = args.history.as_ref().map(|path| ccp_bench::history_table(&solution).save(path));
    let printed = match args.json {
        true => terminal::print(ccp_io::solution_json(&problem, &solution, &read_with)),
        false => terminal::print_facts(&summary(&solution)),
    };
    saved.transpose()?.iter().flatten().for_each(terminal::note);
    traced.transpose()?;
    printed.map(|()| solution.is_converged())
}

fn check_outputs(args: &Args) -> Result<(), Failure> {
    let inputs = args.flags.inputs(&args.problem, &args.own);
    for output in args.out.iter().chain(&args.history) {
        ccp_io::check_output_file(output, &inputs)?;
    }
    let place = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    match (&args.out, &args.history) {
        (Some(out), Some(history)) if place(out).is_some() && place(out) == place(history) => {
            Err(format!("{}: --out and --history name the same file", out.display()).into())
        }
        _ => Ok(()),
    }
}

fn summary(solution: &Solution) -> Vec<(&'static str, String)> {
    let mut facts = vec![
        ("status", solution.status().to_string()),
        ("solver", solution.solver().to_owned()),
        ("model", terminal::model(solution.problem())),
        ("iterations", solution.iterations().to_string()),
        ("time", Cell::seconds(solution.seconds()).to_string()),
        ("residual", format!("{:.2e} ({})", solution.residual(), solution.residual_kind())),
        ("objective", Cell::digits(solution.objective(), 10).to_string()),
    ];
    if let Some((products, factorizations)) = solution.products().zip(solution.factorizations()) {
        facts.insert(4, ("work", format!("products: {products}, factorizations: {factorizations}")));
    }
    facts.extend(solution.adapter().map(|name| ("adapter", name.to_owned())));
    facts.extend(solution.certificate().map(|certificate| ("conflict", ccp_bench::conflict(certificate))));
    facts
}
