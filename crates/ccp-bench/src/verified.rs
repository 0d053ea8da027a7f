//! The table and the files of a verification.

use std::path::PathBuf;

use ccp_verify::{Property, Verification};
use serde_json::json;

use crate::report::{Cell, Table};
use crate::{Error, OutputFolder};

/// A row for each family: its cases, and the check that ended it, if one did.
pub fn verification_table(verification: &Verification) -> Table {
    let mut table =
        Table::new(["family", "passed", "not taken", "verdict", "failed check", "constraints left"]);
    for tally in &verification.tallies {
        let failure = tally.failure.as_ref();
        let verdict = match (failure, tally.passed) {
            (Some(_), _) => Cell::verdict("failed", false),
            (None, 0) => "not tested".into(),
            (None, _) => Cell::verdict("passed", true),
        };
        table.push([
            tally.family.name().into(),
            tally.passed.into(),
            tally.unsupported.into(),
            verdict,
            failure.map(|failure| failure.property().name()).into(),
            failure.map(|failure| failure.problem().cones().constraints().count()).into(),
        ]);
    }
    table
        .common("solver", verification.solver.as_str())
        .common("friction", verification.friction.to_string())
        .common("residual_kind", "scaled")
        .common("tolerance", format!("{:e}", verification.tolerance))
}

/// Writes `summary.csv` and `summary.tex`. Each failure gets a folder of its family's name, with
/// `problem.json`, `explanation.txt`, a solution in `expected.json` and the solver's in `answer.json`.
/// If only a restatement failed, `original.json` is the problem before it. Returns where the files are:
/// an interrupted run does not replace an earlier one.
pub fn save_verification(verification: &Verification, mut folder: OutputFolder) -> Result<PathBuf, Error> {
    folder.set_aside_unless(verification.is_complete);
    folder.tabulate("summary", &verification_table(verification))?;
    for failure in verification.failures() {
        let name = |file: &str| format!("{}/{file}", failure.case().family());
        ccp_io::write(folder.stage(&name("problem.json"))?, failure.problem())?;
        if failure.property() != Property::Answer {
            ccp_io::write(folder.stage(&name("original.json"))?, &failure.case().problem())?;
        }
        for (file, impulses) in [("expected.json", failure.expected()), ("answer.json", failure.answer())] {
            let Some(impulses) = impulses else { continue };
            folder.write(&name(file), format!("{}\n", json!({ "impulses": impulses })))?;
        }
        folder.write(&name("explanation.txt"), format!("{failure}\n"))?;
    }
    folder.replace_earlier(|_| false)
}
