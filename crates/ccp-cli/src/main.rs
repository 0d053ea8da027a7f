//! The `ccp` program: arguments in, text out.

mod commands;
mod flags;
mod outcome;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::outcome::Outcome;

/// Solve, check and compare the cone complementarity problems of frictional contact
#[derive(Parser)]
#[command(
    name = "ccp",
    version,
    after_help = "\
Examples:
  ccp solve data/settled_320 --out solution.json
  ccp compare data/settled_320 --out out

Exit status: 0 converged or done, 1 fell short (the output is still written), 2 bad input or usage."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Info(commands::info::Args),
    Solve(commands::solve::Args),
    Check(commands::check::Args),
    Compare(commands::compare::Args),
    Verify(commands::verify::Args),
    Convert(commands::convert::Args),
    Solvers(commands::solvers::Args),
    Bench(commands::bench::Args),
    Merge(commands::merge::Args),
    Simulate(commands::simulate::Args),
    Study(commands::study::Args),
}

fn run() -> Outcome {
    if ccp_bench::suite::serve(ccp_solvers::Registry::default)? {
        return Ok(true);
    }
    match Cli::parse().command {
        Command::Info(args) => commands::info::run(args),
        Command::Solve(args) => commands::solve::run(args),
        Command::Check(args) => commands::check::run(args),
        Command::Compare(args) => commands::compare::run(args),
        Command::Verify(args) => commands::verify::run(args),
        Command::Convert(args) => commands::convert::run(args),
        Command::Solvers(args) => commands::solvers::run(args),
        Command::Bench(args) => commands::bench::run(args),
        Command::Merge(args) => commands::merge::run(args),
        Command::Simulate(args) => commands::simulate::run(args),
        Command::Study(args) => commands::study::run(args),
    }
}

fn main() -> ExitCode {
    // A write past `ulimit -f` then fails as on a full disk, and is cleared up.
    #[cfg(unix)]
    let _ = nix::sys::signal::SigSet::from(nix::sys::signal::SIGXFSZ).thread_block();
    match run() {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(failure) => {
            terminal::error(failure);
            ExitCode::from(2)
        }
    }
}
