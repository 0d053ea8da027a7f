//! Whether a solution's impulses are the only ones, and their ranges.

use std::path::Path;

use ccp_bench::report::{Cell, Table};
use ccp_core::Problem;
use ccp_sensitivity::{ImpulseSet, Point};

use crate::outcome::Failure;
use crate::terminal::{self, Bar};

/// A larger problem's factorization can take minutes, so it waits for `--ranges`.
const MOST_ROWS: usize = 100_000;

/// Whether they are unique, if that is known, and the same in words.
pub fn uniqueness(point: &Point, rows: usize, is_wanted: bool) -> (Option<bool>, String) {
    if rows > MOST_ROWS && !is_wanted {
        return (
            None,
            format!("not tested for uniqueness above {MOST_ROWS} rows, unless you ask for --ranges"),
        );
    }
    match ImpulseSet::is_redundant(point) {
        Ok(true) => (
            Some(false),
            "not unique: others give the same velocities, and --ranges writes how far they reach".into(),
        ),
        Ok(false) => (Some(true), "unique for these velocities".into()),
        Err(error) => (None, format!("not tested for uniqueness: {error}")),
    }
}

/// Writes the least and the greatest impulse of each contact's normal, and of each single row. After Ctrl-C
/// it writes those that are known, and returns false.
pub fn write_ranges(path: &Path, problem: &Problem, point: Point, impulses: &[f64]) -> Result<bool, Failure> {
    let cancel = terminal::interrupt()?;
    let (set, bar) =
        (ImpulseSet::new(point, Some(cancel.clone()))?, Bar::steps(problem.cones().constraints().count()));
    let ranges = set.first_row_ranges(&mut || bar.advance(""))?;
    drop(bar);
    let mut table = Table::new(["constraint", "file_row", "impulse", "least", "greatest"]);
    for ((constraint, rows), range) in problem.cones().constraints().zip(&ranges) {
        let file_row = problem.file_rows().map_or(rows.start, |file_rows| file_rows[rows.start]);
        let own = [constraint.to_string().into(), file_row.into(), impulses[rows.start].into()];
        table.push(own.into_iter().chain([0, 1].map(|end| Cell::from(range.map(|range| range[end])))));
    }
    table.save(path)?;
    Ok(!cancel.is_cancelled())
}
