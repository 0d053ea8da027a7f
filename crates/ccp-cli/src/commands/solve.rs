use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use ccp_bench::report::Cell;
use ccp_core::Problem;
use ccp_io::Loaded;
use ccp_solvers::Solution;

use crate::flags::{ExternalFlags, ReadFlags, SolveFlags, load};
use crate::outcome::{Failure, Outcome};
use crate::terminal::{self, Bar};

/// So much reading does not count towards the time limit, so that a short limit still gives an iterate.
const FREE_READING: Duration = Duration::from_secs(1);
/// A file of up to so many bytes is read whatever the memory limit, since the program itself takes as much.
const SMALL_FILE: u64 = 16 << 20;
const MAIN_STACK: usize = 8 << 20;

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
    let began = Instant::now();
    let Some(problem) = read_within_limits(&args)? else {
        terminal::error(format_args!("{}: the time ran out while it was being read", args.problem.display()));
        return Ok(false);
    };
    let mut options = args.flags.options(&problem, &args.read.options())?.history(args.history.is_some());
    let overrun = began.elapsed().saturating_sub(FREE_READING);
    options.time_limit = options.time_limit.map(|limit| limit.saturating_sub(overrun));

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

/// `None` if the time limit ends the reading.
fn read_within_limits(args: &Args) -> Result<Option<Problem>, Failure> {
    let (path, options, (seconds, bytes)) =
        (args.problem.clone(), args.read.options(), args.flags.effort.limits());
    let size = std::fs::metadata(&path).map_or(0, |file| file.len());
    if bytes.is_some_and(|bytes| size > bytes.max(SMALL_FILE)) {
        return Err(
            format!("{}: its {} MB are more than --memory-limit allows", path.display(), size >> 20).into()
        );
    }
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let read = move || load(&path, &options).map(Loaded::into_problem).map_err(|error| error.to_string());
    let Some(limit) = limit else { return Ok(Some(read()?)) };
    let (sender, receiver) = mpsc::channel();
    let reader =
        std::thread::Builder::new().stack_size(MAIN_STACK).spawn(move || sender.send(read()).is_ok())?;
    match receiver.recv_timeout(limit.saturating_add(FREE_READING)) {
        Err(mpsc::RecvTimeoutError::Timeout) => Ok(None),
        Err(mpsc::RecvTimeoutError::Disconnected) => {
            std::panic::resume_unwind(reader.join().expect_err("it sent nothing"))
        }
        Ok(problem) => Ok(Some(problem?)),
    }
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
