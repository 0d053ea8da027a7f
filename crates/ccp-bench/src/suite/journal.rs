//! The outcomes of finished runs: one line of JSON each, appended and never rewritten.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Outcome;
use super::plan::{FORMAT, parse_stored};
use crate::{Error, OutputFolder};

pub(super) const JOURNAL_FILE: &str = "runs.jsonl";

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    #[serde(flatten)]
    outcome: Outcome,
}

/// Outcomes by fingerprint.
pub(super) type Outcomes = HashMap<String, Outcome>;

/// The journal of a folder that this process has claimed.
#[derive(Debug)]
pub(super) struct Journal {
    path: PathBuf,
    file: File,
    pub outcomes: Outcomes,
}

/// The outcomes in `bytes`, and the length of the complete lines. A kill may have cut the last one short.
fn parse(bytes: &[u8], path: &Path) -> Result<(Outcomes, usize), Error> {
    let complete = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let mut outcomes = Outcomes::new();
    let text = String::from_utf8_lossy(&bytes[..complete]);
    for (number, line) in
        (1..).zip(text.trim_start_matches('\u{feff}').lines()).filter(|(_, l)| !l.trim().is_empty())
    {
        let fault = |cause| Error::Invalid(format!("{}, line {number}: {cause}", path.display()));
        let Line { outcome, .. } = parse_stored(line).map_err(fault)?;
        outcomes.insert(outcome.fingerprint.clone(), outcome);
    }
    Ok((outcomes, complete))
}

/// The outcomes in a folder that another process may still be adding to.
pub(super) fn read(folder: &Path) -> Result<Outcomes, Error> {
    let path = folder.join(JOURNAL_FILE);
    Ok(parse(&std::fs::read(&path).map_err(Error::at(&path))?, &path)?.0)
}

/// Appends a line, or leaves the file as it was.
pub(super) fn append(file: &mut File, line: &str) -> io::Result<()> {
    let length = file.metadata()?.len();
    file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

impl Journal {
    pub fn open(folder: &mut OutputFolder) -> Result<Self, Error> {
        let (path, mut file) = (folder.path().join(JOURNAL_FILE), folder.append_to(JOURNAL_FILE)?);
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(Error::at(&path))?;
        let (outcomes, complete) = parse(&bytes, &path)?;
        if complete < bytes.len() {
            File::options()
                .write(true)
                .open(&path)
                .and_then(|file| file.set_len(complete as u64))
                .map_err(Error::at(&path))?;
        }
        Ok(Self { path, file, outcomes })
    }

    /// Stores those of the outcomes that are new, and waits until the disk has them.
    pub fn add(&mut self, outcomes: impl IntoIterator<Item = Outcome>) -> Result<(), Error> {
        for outcome in outcomes {
            if !self.outcomes.contains_key(&outcome.fingerprint) {
                let line = Line { version: FORMAT, outcome };
                append(&mut self.file, &format!("{}\n", serde_json::json!(line)))
                    .map_err(Error::at(&self.path))?;
                self.outcomes.insert(line.outcome.fingerprint.clone(), line.outcome);
            }
        }
        self.file.sync_data().map_err(Error::at(&self.path))
    }
}
