use std::path::PathBuf;

use ccp_bench::Census;
use ccp_core::Residual;
use ccp_io::Loaded;
use serde_json::{Value, json};

use crate::flags::ReadFlags;
use crate::outcome::Outcome;
use crate::terminal;

/// Describe a problem: its sizes, structure and conditioning
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ccp info data/settled_320\n  ccp info chrono_export --mu 0.3 --bilaterals 5 --json"
)]
pub struct Args {
    /// A problem file or folder, in any format that ccp reads
    problem: PathBuf,
    /// Print JSON instead of text
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadFlags,
}

pub fn run(args: Args) -> Outcome {
    let loaded = args.read.load(&args.problem)?;
    let problem = loaded.problem();
    terminal::posed(&args.problem, problem, &ccp_solvers::Options::default())?;
    let stored = loaded.stored_impulses().filter(|_| problem.free_motions() == 0).map(|impulses| {
        (
            problem.residual(impulses, problem.model(), Residual::Scaled),
            impulses.iter().all(|&impulse| impulse == 0.0),
        )
    });
    if args.json {
        terminal::print_json(&as_json(&loaded, stored.map(|(residual, _)| residual)))?;
        return Ok(true);
    }
    let mut facts = vec![("format", loaded.format().to_string()), ("model", problem.model().to_string())];
    if !problem.title().is_empty() {
        facts.insert(0, ("title", problem.title().to_owned()));
    }
    facts.extend(ccp_bench::facts(problem));
    facts.extend(stored.map(|(residual, zeros)| {
        (
            "stored solution",
            format!("{}scaled residual {residual:.1e}", if zeros { "all zeros, " } else { "" }),
        )
    }));
    facts.extend(loaded.notes().iter().map(|note| ("note", note.clone())));
    terminal::print_facts(&facts)?;
    Ok(true)
}

fn as_json(loaded: &Loaded, stored_residual: Option<f64>) -> Value {
    let problem = loaded.problem();
    let (cones, summary) = (problem.cones(), problem.summary());
    let census = Census::of(cones);
    let entries = |matrix: Option<&ccp_core::sprs::CsMat<f64>>| matrix.map(|matrix| matrix.nnz());
    json!({
        "title": problem.title(),
        "format": loaded.format().to_string(),
        "model": problem.model().name(),
        "kind": if problem.is_global() { "global" } else { "local" },
        "dim": cones.is_plain().then(|| cones.dim()),
        "contacts": cones.contacts(),
        "contact_kinds": census.contact_kinds,
        "anisotropic": census.anisotropic,
        "unilaterals": cones.unilaterals(),
        "bilaterals": cones.bilaterals(),
        "intervals": cones.intervals(),
        "rows": problem.rows(),
        "degrees_of_freedom": problem.m().map(|m| m.rows()),
        "entries": {
            "N": entries(problem.n()),
            "M": entries(problem.m()),
            "D": entries(problem.d()),
            "compliance": entries(problem.compliance()),
        },
        "largest_mass_block": summary.largest_mass_block,
        "free_motions": summary.free_motions,
        "friction_range": census.friction_range,
        "rolling_range": census.rolling_range,
        "cohesion_range": census.cohesion_range,
        "mass_ratio": summary.mass_ratio,
        "effective_mass_ratio": summary.effective_mass_ratio,
        "islands": summary.islands,
        "largest_island": summary.largest_island,
        "asymmetry": summary.asymmetry,
        "largest_eigenvalue": summary.largest_eigenvalue,
        "condition": summary.condition,
        "stored_solution_residual": stored_residual,
        "notes": loaded.notes(),
    })
}
