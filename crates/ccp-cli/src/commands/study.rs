use std::cell::RefCell;
use std::path::PathBuf;

use ccp_bench::report::Table;
use ccp_bench::study::{Findings, Study, StudyOptions};

use crate::flags::{MemoryFlag, PrintFlags, at_least_one};
use crate::outcome::Outcome;
use crate::terminal::{self, Bar};

/// Reproduce a paper's study, and test each of its findings
///
/// A finding that does not reproduce is a result too: the exit status is 0 once the study has run.
/// Finished parts are kept in DIR/cache, so the same command resumes a study that was stopped.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ccp study list
  ccp study anti-relaxation --out ball
  ccp study convergence data/settled_320 data/poorly_settled_320 --out mine
  ccp study all --quick --out studies")]
pub struct Args {
    /// A study, `all`, or `list`
    name: String,
    /// Your own exported problems, for convergence, scaling and friction-models
    #[arg(value_name = "PROBLEM")]
    files: Vec<PathBuf>,
    /// The folder for report.html, results.json and the figures
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Use small sizes in place of the paper's
    #[arg(long)]
    quick: bool,
    /// The most bodies in a study that runs a range of sizes
    #[arg(long, value_name = "COUNT", value_parser = at_least_one)]
    largest: Option<usize>,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    figures: PrintFlags,
}

fn list() -> Outcome {
    let mut table = Table::new(["study", "paper", "what it shows"]);
    for study in Study::ALL {
        let authors = study.source().split(',').next();
        table.push([study.name().into(), authors.into(), study.about().into()]);
    }
    terminal::print(table).map(|()| true)
}

fn describe(findings: &Findings) -> String {
    let held = findings.claims().iter().filter(|claim| claim.holds).count();
    let mut text = format!("{}: {held} of {} findings hold\n", findings.study(), findings.claims().len());
    for claim in findings.claims() {
        let verdict = if claim.holds { "yes" } else { "NO " };
        text += &format!(
            "  {verdict}  {}\n       paper: {}; measured: {}\n",
            claim.claim, claim.paper, claim.measured
        );
        text.extend(claim.reason.iter().map(|reason| format!("       {reason}\n")));
    }
    text
}

pub fn run(args: Args) -> Outcome {
    let study = match args.name.as_str() {
        "list" => return list(),
        "all" => None,
        name => Some(Study::find(name)?),
    };
    let out = args.out.ok_or("name a folder for the results with --out DIR")?;
    let mut options = StudyOptions::default();
    (options.quick, options.largest, options.cancel) = (args.quick, args.largest, terminal::interrupt()?);
    (options.memory_limit, options.print, options.files) =
        (args.memory.bytes(), args.figures.print()?, args.files);

    let (bar, mut printed) = (RefCell::new(None), Ok(()));
    let progress =
        |doing: &str| bar.borrow_mut().get_or_insert_with(|| Bar::spinner(&args.name)).advance(doing);
    let mut tell = |findings: &Findings| {
        bar.take();
        printed = terminal::print(describe(findings));
        findings.notes().iter().for_each(terminal::note);
    };
    let ran = match study {
        Some(study) => study.run(&out, &options, &progress).map(|findings| tell(&findings)),
        None => Study::run_all(&out, &options, &progress, tell),
    };
    bar.take();
    if ran.is_err() && options.cancel.is_cancelled() {
        terminal::note("the study is not finished; the same command resumes it");
        return Ok(false);
    }
    ran?;
    terminal::note(format_args!("the report is {}", out.join("report.html").display()));
    printed.map(|()| true)
}
