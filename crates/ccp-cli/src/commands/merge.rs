use std::path::PathBuf;

use crate::outcome::Outcome;

/// Join the shards of a suite into one table and one report
///
/// The exit status is 1 if a shard is absent or unfinished.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ccp merge out\n  ccp merge laptop/out cluster/out --out all")]
pub struct Args {
    /// The output folders of `ccp bench --shard`
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// The folder for results.csv and report.html [default: DIR, if there is only one]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(args: Args) -> Outcome {
    let out = match (&args.out, &args.folders[..]) {
        (Some(out), _) | (None, [out]) => out,
        _ => return Err("with several folders, name the one for the result with --out".into()),
    };
    super::bench::present(&ccp_bench::suite::merge(&args.folders, out)?, &[])
}
