mod impulses;

use std::path::PathBuf;

use ccp_bench::report::Cell;
use ccp_bench::{Diagnosis, OutputFolder, Part};
use ccp_core::Residual;
use ccp_io::SolutionFile;
use ccp_sensitivity::Point;
use serde_json::json;

use crate::flags::{MemoryFlag, PrintFlags, ReadFlags, TargetFlags, load, read_solution};
use crate::outcome::Outcome;
use crate::terminal;

/// Judge a solution from anywhere, and say where it is wrong
///
/// The model, friction set and residual, and values such as --mu, are those of the flags, or else
/// those that the solution file names, or else the problem's own.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ccp check data/settled_320 solution.json
  ccp check data/settled_320 solution.json --model coulomb --out why
  ccp check step.hdf5 impulses.txt --residual fclib --tol 1e-6")]
pub struct Args {
    /// A problem file or folder, in any format that ccp reads
    problem: PathBuf,
    /// A solution; it needs only its impulses, in the problem file's row order, and its velocities if M is singular
    solution: PathBuf,
    /// How many of the worst constraints to list
    #[arg(long, value_name = "COUNT", default_value = "5")]
    worst: usize,
    /// A folder for pictures of the error, a table of every constraint and a file for ParaView
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A CSV file for each contact's least and greatest normal impulse, among all solutions with these velocities
    #[arg(long, value_name = "FILE.csv")]
    ranges: Option<PathBuf>,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    memory: MemoryFlag,
    #[command(flatten)]
    read: ReadFlags,
    #[command(flatten)]
    figures: PrintFlags,
}

pub fn run(args: Args) -> Outcome {
    let (inputs, print) = (
        args.target.inputs().chain([&args.problem, &args.solution]).collect::<Vec<_>>(),
        args.figures.print()?,
    );
    let out = args.out.as_ref().map(|out| OutputFolder::for_diagnosis(out, &inputs)).transpose()?;
    args.ranges.iter().try_for_each(|path| ccp_io::check_output_file(path, &inputs))?;
    let file = SolutionFile::open(&args.solution)?;
    let (solved_with, read_with) = (file.read_options().flags(), args.read.options().or(file.read_options()));
    match read_with.flags() {
        _ if solved_with.is_empty() => {}
        flags if flags == solved_with => {
            terminal::note(format_args!("the problem is read with {flags}, as it was solved"))
        }
        flags => terminal::note(format_args!(
            "the problem was solved with {solved_with}, but is read with {flags}"
        )),
    }
    let problem = load(&args.problem, &read_with)?.into_problem();
    let stored = read_solution(file, &problem)?;
    let mut options = args.target.options(&args.target.spec(), &problem)?;
    options.memory_limit = args.memory.bytes();
    (options.model, options.friction) =
        (options.model.or(stored.model()), options.friction.or(stored.friction()));
    if options.normal_estimate.is_none() && options.friction.is_some_and(|set| set.has_fixed_bounds()) {
        options.normal_estimate = stored.normal_estimate().map(<[f64]>::to_vec);
    }
    let kind = args.target.goal.residual.or(stored.residual_kind()).unwrap_or_default();
    let problem = terminal::posed(&args.problem, &problem, &options)?;
    if problem.free_motions() > 0 && (stored.velocities().is_none() || kind != Residual::Scaled) {
        let cause = "M is singular, so a solution is judged by the scaled residual, and needs \"velocities\" beside its \"impulses\"";
        return Err(format!("{}: {cause}", args.solution.display()).into());
    }

    let diagnosis = Diagnosis::of_pair(&problem, stored.velocities(), stored.impulses(), kind);
    let evaluation = diagnosis.evaluation();
    let converged = evaluation.meets(options.tolerance);
    if !converged && diagnosis.imbalance().is_some() && stored.velocities().is_none() {
        terminal::note(
            "the solution has no velocities, and with this M small errors in the impulses give large ones in M⁻¹(k + Dγ)",
        );
    }
    let spread = diagnosis.spread();
    if let Some((out, path)) = out.zip(args.out) {
        out.notes().iter().for_each(terminal::note);
        diagnosis.save_in(out.print(print))?;
        if problem.sites().and_then(|sites| sites.positions()).is_none() {
            terminal::note(
                "the problem has no contact_positions, so there is no picture of the scene and no file for ParaView",
            );
        }
        terminal::note(format_args!("the report is {}", path.join("report.html").display()));
    }
    let velocities = diagnosis.imbalance().and(stored.velocities()).map(<[f64]>::to_vec);
    let point = converged.then(|| Point::new(problem.clone(), stored.impulses().to_vec(), velocities));
    let uniqueness =
        point.as_ref().map(|point| impulses::uniqueness(point, problem.rows(), args.ranges.is_some()));
    let is_whole = match (&args.ranges, point) {
        (Some(path), Some(point)) => impulses::write_ranges(path, &problem, point, stored.impulses())?,
        (Some(path), None) => {
            terminal::note(format_args!(
                "{} is not written, since only a solution has ranges",
                path.display()
            ));
            false
        }
        (None, _) => true,
    };
    if args.json {
        let entry = |part: &Part| {
            let (impulses, velocities) = diagnosis.values(part);
            json!({ "constraint": part.constraint.to_string(), "file_row": part.file_row, "residual": part.residual,
                    "bodies": diagnosis.bodies(part), "state": part.state.name(), "position": diagnosis.position(part),
                    "impulses": impulses, "velocities": velocities })
        };
        let spread = spread.map(|spread| {
            json!({ "local": spread.is_local(), "holding": spread.holding, "constraints": spread.constraints,
                    "clusters": spread.clusters })
        });
        terminal::print_json(&json!({
            "converged": converged,
            "model": problem.model().name(),
            "friction": problem.cones().friction().to_string(),
            "friction_range": ccp_bench::Census::of(problem.cones()).friction_range,
            "read_flags": read_with.flags(),
            "residual": evaluation.residual(),
            "residual_kind": kind.name(),
            "tolerance": options.tolerance,
            "objective": evaluation.objective(),
            "imbalance": diagnosis.imbalance(),
            "unique": uniqueness.and_then(|(is_unique, _)| is_unique),
            "spread": spread,
            "worst": diagnosis.worst().take(args.worst).map(entry).collect::<Vec<_>>(),
        }))?;
        return Ok(converged && is_whole);
    }
    let mut facts = vec![
        ("verdict", if converged { "a solution" } else { "not a solution" }.to_owned()),
        ("model", terminal::model(&problem)),
        ("residual", format!("{:.2e} ({kind}), tolerance {:e}", evaluation.residual(), options.tolerance)),
        ("objective", Cell::digits(evaluation.objective(), 10).to_string()),
    ];
    facts.extend(
        diagnosis.imbalance().map(|error| ("imbalance", format!("{error:.2e} of the forces in Mv = k + Dγ"))),
    );
    facts.extend(uniqueness.map(|(_, words)| ("impulses", words)));
    facts.extend(spread.filter(|_| !converged).map(|spread| ("error", spread.to_string())));
    terminal::print_facts(&facts)?;
    let worst = diagnosis.table(args.worst);
    if !worst.is_empty() {
        terminal::print(format_args!("\n{worst}"))?;
    }
    Ok(converged && is_whole)
}
