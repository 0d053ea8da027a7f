//! Finds a suite's problems, names them and hashes them.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::plan::PLAN_FILE;
use crate::Error;

pub(super) struct Input {
    pub path: PathBuf,
    /// Its path from the folder that holds all that the user named, so that the suite can move.
    pub name: String,
}

/// The problems at or under `paths`, each once, with numbers in their names in numerical order.
pub(super) fn find(paths: &[PathBuf]) -> Result<Vec<Input>, Error> {
    let mut found = Vec::new();
    for path in paths {
        let problems = ccp_io::find_problems(path)?;
        if problems.is_empty() {
            return Err(Error::Invalid(format!("{}: there is no problem in this folder", path.display())));
        }
        found.extend(problems.into_iter().filter(|problem| !problem.ends_with(PLAN_FILE)));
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
    let mut inputs: Vec<Input> = found.into_iter().map(input).collect();
    inputs.sort_by_cached_key(|input| (natural_key(&input.name), input.name.clone()));
    let mut seen = HashSet::new();
    inputs.retain(|input| seen.insert(input.name.clone()));
    Ok(inputs)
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

/// What `sha256sum` prints for the file.
pub(super) fn hash_file(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    // A pipe or a device might never end.
    if !file.metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    loop {
        match io::Read::read(&mut file, &mut buffer)? {
            0 => return Ok(format!("{:x}", hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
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
