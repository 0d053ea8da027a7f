//! Finds a suite's problems, names them and hashes them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::PLAN_FILE;
use crate::Error;
use crate::facts::passed_over_note;
use crate::output::hash_file;

pub(super) struct Input {
    pub path: PathBuf,
    /// Its path from the folder that holds all that the user named, so that the suite can move.
    pub name: String,
}

/// What a search found, each once, with numbers in their names in numerical order.
pub(super) struct Found {
    pub problems: Vec<Input>,
    /// The names of the files that are no part of a problem.
    pub passed_over: Vec<String>,
}

/// Searches `paths`. The suite's own results, under `out`, are not among the files passed over.
pub(super) fn find(paths: &[PathBuf], out: &Path) -> Result<Found, Error> {
    let (mut found, mut others) = (Vec::new(), Vec::new());
    for path in paths {
        let ccp_io::Survey { problems, passed_over, .. } = ccp_io::survey(path)?;
        if problems.is_empty() {
            let names: Vec<_> = passed_over.iter().map(|file| file.display().to_string()).collect();
            let rest = passed_over_note(&names).map(|note| format!("; {note}")).unwrap_or_default();
            return Err(Error::Invalid(format!(
                "{}: there is no problem in this folder{rest}",
                path.display()
            )));
        }
        let (plans, problems): (Vec<_>, Vec<_>) =
            problems.into_iter().partition(|problem| is_a_plan(problem));
        found.extend(problems);
        let own = out
            .canonicalize()
            .ok()
            .filter(|out| !path.canonicalize().is_ok_and(|path| path.starts_with(out)));
        let is_own = |file: &PathBuf| {
            own.as_ref().is_some_and(|out| file.canonicalize().is_ok_and(|file| file.starts_with(out)))
        };
        others.extend(passed_over.into_iter().chain(plans).filter(|file| !is_own(file)));
    }
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut root =
        absolute(paths.first().ok_or_else(|| Error::Invalid("there are no problems to run".into()))?);
    for path in paths {
        while !absolute(path).starts_with(&root) && root.pop() {}
    }
    if found.iter().any(|problem| absolute(problem) == root) {
        root.pop();
    }
    let input = |path: PathBuf| {
        let name = absolute(&path).strip_prefix(&root).unwrap_or(&path).to_string_lossy().into_owned();
        Input { name: name.replace(std::path::MAIN_SEPARATOR, "/"), path }
    };
    let mut seen = HashSet::new();
    let mut named = |paths: Vec<PathBuf>| {
        let mut inputs: Vec<Input> = paths.into_iter().map(input).collect();
        inputs.sort_by_cached_key(|input| (natural_key(&input.name), input.name.clone()));
        inputs.retain(|input| seen.insert(input.name.clone()));
        inputs
    };
    let problems = named(found);
    Ok(Found { problems, passed_over: named(others).into_iter().map(|input| input.name).collect() })
}

/// A plan can have keys that make it look like a problem.
fn is_a_plan(path: &Path) -> bool {
    path.ends_with(PLAN_FILE) && ccp_io::read_text(path).is_ok_and(|text| text.contains("\"tolerances\""))
}

/// Pads every number, so that `step_9` sorts before `step_10`.
fn natural_key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let padding = if run[0].is_ascii_digit() { 24_usize.saturating_sub(run.len()) } else { 0 };
        key.extend(std::iter::repeat_n(b'0', padding).chain(run.iter().copied()));
    }
    key
}

pub(super) fn hash_text(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// The hash of a problem's one file, or of `sha256sum`'s listing of its files. Empty if it cannot be read.
pub(super) fn hash_problem(path: &Path) -> String {
    let line = |file: &PathBuf| {
        Some(format!("{}  {}\n", hash_file(file).ok()?, file.file_name().unwrap_or_default().display()))
    };
    let hash = || match &ccp_io::input_files(path).ok()?[..] {
        [file] => hash_file(file).ok(),
        files => Some(hash_text(&files.iter().map(line).collect::<Option<String>>()?)),
    };
    hash().unwrap_or_default()
}
