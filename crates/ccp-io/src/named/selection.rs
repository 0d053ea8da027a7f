//! Which variable plays which part: our names, FCLIB's, Pinocchio's, and other letter case.

use super::{Value, Variable, Variables};
use crate::array::Array;
use crate::error::{Result, fault, listed, refuse};

/// Each symbol with FCLIB's name for it.
const SYMBOLS: [(&str, &str); 6] = [("N", "W"), ("r", "q"), ("D", "H"), ("M", "M"), ("k", "f"), ("b", "w")];

/// Pinocchio's and ContactBench's names for N, r and mu.
const ROBOTICS: [&str; 3] = ["G", "g", "mus"];

/// Names that are the same in any letter case.
const WORDS: &[&str] = &[
    "mu",
    "mu_r",
    "mu_s",
    "cohesion",
    "lower",
    "upper",
    "intervals",
    "constraints",
    "row_kind",
    "row_mu",
    "normal_last",
    "index_base",
    "mirror",
    "compliance",
    "C",
    "version",
    "title",
    "model",
    "dim",
    "unilaterals",
    "bilaterals",
    "friction",
    "normal_estimate",
    "impulses",
    "residual_kind",
    "read_flags",
];

pub(crate) fn is_known(name: &str) -> bool {
    let symbols = SYMBOLS.iter().flat_map(|&(ours, fclib)| [ours, fclib]);
    let mut known = symbols.chain(ROBOTICS).chain(WORDS.iter().copied());
    known.any(|known| known.eq_ignore_ascii_case(name)) || super::is_site(name)
}

/// The same for a variable inside a file, which may be a solution.
pub(crate) fn is_read(name: &str) -> bool {
    is_known(name) || name.eq_ignore_ascii_case("velocities")
}

/// Whether a variable holds ends of intervals, which may be infinite.
pub(crate) fn is_bound(name: &str) -> bool {
    name.eq_ignore_ascii_case("lower") || name.eq_ignore_ascii_case("upper")
}

/// For each of [`SYMBOLS`], the one of `names` that stands for it.
fn assign<'a>(names: &[&'a str]) -> [Option<&'a str>; 6] {
    let find = |wanted: &str, any_case: bool| {
        let exact = names.iter().find(|name| **name == wanted);
        // FCLIB's W and w differ by case alone.
        let loose = any_case && !wanted.eq_ignore_ascii_case("w");
        exact.or_else(|| names.iter().find(|name| loose && name.eq_ignore_ascii_case(wanted))).copied()
    };
    let attempt = |any_case: bool| {
        // Beside FCLIB's matrices, r is an impulse and b belongs to the joints.
        let fclib = find("N", any_case).or(find("D", any_case)).is_none();
        let impulse = fclib && find("f", any_case).and(find("w", any_case)).is_some();
        SYMBOLS.map(|(ours, theirs)| {
            let (first, second) = if fclib { (theirs, ours) } else { (ours, theirs) };
            find(first, any_case).or(find(second, any_case).filter(|_| !(impulse && ours == "r")))
        })
    };
    // A workspace's n, m and h are usually counts and a time step, so case matters while it can.
    let exact = attempt(false);
    // Elsewhere G is the joints' matrix and g is gravity. Beside these two, q is a robot's configuration.
    let mut robotics = exact;
    if let (None, Some(delassus)) = (exact[0], find(ROBOTICS[0], false)) {
        robotics = [Some(delassus), find(ROBOTICS[1], false).or(find("r", false)), None, None, None, None];
    } else if exact[1].is_none() {
        robotics[1] = find(ROBOTICS[1], false).filter(|_| exact[0].is_some());
    }
    [exact, robotics].into_iter().find(suffices).unwrap_or_else(|| attempt(true))
}

fn suffices(assigned: &[Option<&str>; 6]) -> bool {
    let [n, r, d, m, k, b] = assigned.map(|name| name.is_some());
    n && r || d && m && (r || k && b)
}

/// Whether variables of these names make a problem, `mu` aside.
pub(crate) fn are_sufficient<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    suffices(&assign(&names.collect::<Vec<_>>()))
}

impl Variables {
    /// Renames the variables in use to our symbols, and drops the other one-letter ones.
    pub(super) fn select(&mut self) -> Result<()> {
        let names: Vec<_> = self.all.iter().map(|variable| variable.name.clone()).collect();
        let assigned = assign(&names.iter().map(String::as_str).collect::<Vec<_>>());
        if !suffices(&assigned) {
            let found = [names.as_slice(), &self.unknown].concat();
            match &found[..] {
                _ if self.has("impulses") => refuse!("it holds a solution, not a problem"),
                [] => refuse!("expected N and r, or D, M, k and b, or D, M and r, but found nothing"),
                _ => {
                    refuse!("expected N and r, or D, M, k and b, or D, M and r, but found {}", listed(&found))
                }
            }
        }
        let has_all = |wanted: &[&str]| {
            wanted.iter().all(|name| names.iter().chain(&self.unknown).any(|found| found == name))
        };
        if assigned[2] == Some("H") && has_all(&["G", "b", "w"])
            || assigned[0] == Some("W") && has_all(&["V", "R", "s"])
        {
            refuse!(
                "it has FCLIB's separate matrices for joints, which are read only from a FCLIB file; append their \
                 rows to the contacts', and give their number as bilaterals"
            );
        }
        self.refuse_lookalikes(true)?;
        self.has_robotics_names = assigned.iter().flatten().any(|name| ROBOTICS.contains(name));
        let mut kept: Vec<Variable> = Vec::new();
        let letter_c = if names.iter().any(|name| name == "C") { "C" } else { "c" };
        for mut variable in std::mem::take(&mut self.all) {
            match assigned.iter().position(|name| *name == Some(&variable.name)) {
                Some(symbol) => SYMBOLS[symbol].0.clone_into(&mut variable.name),
                None if variable.name.eq_ignore_ascii_case(ROBOTICS[2]) => {
                    if names.iter().any(|name| name.eq_ignore_ascii_case("mu")) {
                        self.unknown.push(variable.origin.label());
                        continue;
                    }
                    "mu".clone_into(&mut variable.name);
                }
                None if variable.name.eq_ignore_ascii_case("velocities") => {
                    self.unknown.push(variable.origin.label());
                    continue;
                }
                None if variable.name.len() > 1 || variable.name == letter_c => {
                    variable.name.make_ascii_lowercase()
                }
                None => {
                    self.unknown.push(variable.origin.label());
                    continue;
                }
            }
            if let Some(twin) = kept.iter().find(|other| other.name.eq_ignore_ascii_case(&variable.name)) {
                let (name, other) = (&variable.name, twin.origin.label());
                return Err(variable.origin.blame(fault!("{name} is given twice, also as {other}")));
            }
            kept.push(variable);
        }
        self.all = kept;
        Ok(())
    }

    /// Notes what is left unread. Refuses a C that has the size of the compliance, whose letter it is.
    pub(super) fn pass_over(&mut self, rows: usize) -> Result<()> {
        let fits = |c: &Variable| match &c.value {
            Ok(Value::Array(Array::Untyped(table))) if table.columns == 3 => true,
            Ok(Value::Array(array)) if array.shape() != (1, 1) => {
                [(rows, rows), (rows, 1), (1, rows)].contains(&array.shape())
            }
            // A workspace's small c is any constant.
            Ok(Value::Array(_) | Value::Number(_)) => c.origin.label().contains('C'),
            _ => false,
        };
        if !self.has("compliance") && self.all.iter().any(|variable| variable.name == "c" && fits(variable)) {
            let error =
                fault!("it could be the compliance; if so name it \"compliance\", and otherwise remove it");
            return Err(self.blame("c", error));
        }
        if self.has("c") {
            self.unknown.push(self.label("c"));
        }
        if !self.unknown.is_empty() {
            self.notes.push(format!("ignored {}", listed(&self.unknown)));
        }
        Ok(())
    }
}
