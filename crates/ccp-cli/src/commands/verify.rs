use std::path::PathBuf;
use std::time::Duration;

use ccp_bench::{External, OutputFolder};
use ccp_core::{Friction, Model};
use ccp_verify::{Family, Verify};

use crate::flags::{ExternalFlags, at_least_one, not_negative, seconds};
use crate::outcome::Outcome;
use crate::terminal::{self, Bar};

/// Test a solver on seeded problems with known solutions
///
/// It must solve each case, and again with the constraints permuted, the tangents turned and the units
/// changed. A failure is shrunk to a smallest problem, saved and explained, and the exit status is 1.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ccp verify --external 'mine=python3 my_solver.py' --out out
  ccp verify --solver pgs:omega=1.3 --families all --cases 200 --out out")]
pub struct Args {
    /// The folder for the summary and the failures
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A solver with its settings, as in pgs:omega=1.3 [default: the external one]
    #[arg(long, required_unless_present = "external")]
    solver: Option<String>,
    #[command(flatten)]
    own: ExternalFlags,
    /// How many cases to deal out among the families and the models; each takes five solves
    #[arg(long, value_name = "N", default_value_t = Verify::default().cases, value_parser = at_least_one)]
    cases: usize,
    /// usual, all, or some of: plain, rank-deficient, frictionless, badly-scaled, joints, impact (the usual
    /// ones), planar, rolling, anisotropic, cohesive, intervals
    #[arg(long, value_name = "A,B,C", default_value = "usual")]
    families: String,
    /// The first seed
    #[arg(long, default_value = "0")]
    seed: u64,
    /// relaxed or coulomb [default: both]
    #[arg(long)]
    model: Option<Model>,
    /// The contacts' set [default: the cone, or else one that the solver takes]
    #[arg(long, value_name = "SET")]
    friction: Option<Friction>,
    /// Give the solver N and r, in place of M, D, k and b
    #[arg(long)]
    local: bool,
    /// The scaled residual to reach
    #[arg(long, default_value = "1e-6", value_parser = not_negative)]
    tol: f64,
    /// The most time for one solve
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    time_limit: f64,
}

pub fn run(args: Args) -> Outcome {
    if args.solver.is_none() && args.own.external.len() > 1 {
        return Err("verify tests one solver at a time; name it with --solver".into());
    }
    let (solver, mut verify) = (args.own.solver(args.solver.as_deref())?, Verify::default());
    (verify.cases, verify.seed, verify.families) =
        (args.cases, args.seed, Family::parse_list(&args.families)?);
    (verify.friction, verify.local, verify.tolerance) = (args.friction, args.local, args.tol);
    (verify.time_limit, verify.cancel) = (Duration::from_secs_f64(args.time_limit), terminal::interrupt()?);
    verify.models.retain(|&model| args.model.is_none_or(|wanted| wanted == model));
    let inputs: Vec<_> = args.own.external.iter().flat_map(External::files).collect();
    let out = OutputFolder::for_verification(&args.out, &inputs)?;
    out.notes().iter().for_each(terminal::note);

    let bar = Bar::steps(verify.cases);
    let verification = verify.run_reporting(&*solver, |case| bar.advance(case.family()));
    drop(bar);
    let verification = verification?;
    let printed =
        terminal::print(format_args!("{}\n{verification}", ccp_bench::verification_table(&verification)));
    let out = ccp_bench::save_verification(&verification, out)?;
    if let Some(first) = verification.failures().next() {
        let problem = out.join(first.case().family().name()).join("problem.json");
        terminal::note(format_args!(
            "each failure has a folder; `ccp solve` repeats the first on {}",
            problem.display()
        ));
    }
    printed.map(|()| verification.passed())
}
