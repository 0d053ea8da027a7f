//! What a path names: one file, a folder of named matrices or a Chrono export. And the problems under a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, fault, listed};
use crate::formats::chrono::{self, Export};
use crate::formats::{folder, json, siconos};
use crate::source::{self, Kind, stem_and_extension};
use crate::{limits, text};

pub(crate) enum Location {
    File(PathBuf),
    Named(Vec<PathBuf>),
    Chrono(Export),
}

impl Location {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Self::of_folder(path).map_err(|error| error.in_file(path));
        }
        let is_member = !folder::members(&[path.to_owned()]).is_empty() && path.exists();
        if is_member || chrono::may_be_part(path) || !path.exists() {
            let siblings = source::list(source::parent(path)).unwrap_or_default();
            if let Some(export) =
                chrono::exports(&siblings).into_iter().find(|export| export.is_named_by(path))
            {
                return Ok(Self::Chrono(export));
            }
            let members = folder::members(&siblings);
            if is_member && folder::is_sufficient(&members) {
                return Ok(Self::Named(members));
            }
        }
        Ok(Self::File(path.to_owned()))
    }

    fn of_folder(path: &Path) -> Result<Self> {
        let entries = source::list(path)?;
        let (mut exports, members) = (chrono::exports(&entries), folder::members(&entries));
        if exports.len() > 1 {
            let names = names(exports.iter().map(Export::main));
            return Err(fault!("it holds {} Chrono exports; give one of them: {names}", exports.len()));
        }
        match exports.pop() {
            Some(export) if !folder::is_sufficient(&members) => Ok(Self::Chrono(export)),
            _ if !members.is_empty() => Ok(Self::Named(members)),
            _ if entries.is_empty() => Err(fault!("the folder is empty")),
            _ => Err(fault!(
                "expected named matrices (N, r, D, M, k, b, mu) or a Chrono export; if the problem is one of \
                 its entries, give that: {}",
                names(entries.iter().map(PathBuf::as_path))
            )),
        }
    }

    pub(crate) fn files(&self) -> Vec<PathBuf> {
        match self {
            Self::File(path) => vec![path.clone()],
            Self::Named(members) => members.clone(),
            Self::Chrono(export) => export.files().cloned().collect(),
        }
    }
}

fn names<'a>(paths: impl Iterator<Item = &'a Path>) -> String {
    listed(&paths.map(|path| path.file_name().unwrap_or_default().to_string_lossy()).collect::<Vec<_>>())
}

/// The files that the problem at `path` is read from, in a fixed order.
pub fn input_files(path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    Location::of(path.as_ref()).map(|location| location.files())
}

/// What lies at or under a path, in order of name.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Survey {
    /// Each is a path for [`read`](crate::read).
    pub problems: Vec<PathBuf>,
    /// Every file that is no part of those. A hidden folder stands for all that it holds.
    pub passed_over: Vec<PathBuf>,
}

/// The problems at or under `path`, in order of name. Each is a path for [`read`](crate::read).
///
/// A file is its own answer, and so is a folder that holds one problem and no other. Only names, keys
/// and first bytes are looked at, so a damaged problem is listed too. Hidden entries are left out.
pub fn find_problems(path: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    survey(path).map(|found| found.problems)
}

/// As [`find_problems`], with the files that it passes over.
pub fn survey(path: impl AsRef<Path>) -> Result<Survey> {
    let (path, mut found) = (path.as_ref(), Survey::default());
    if path.metadata().map_err(|error| Error::io("cannot read it", &error).in_file(path))?.is_dir() {
        search(path, 0, &mut HashSet::new(), &mut found)?;
    } else {
        found.problems.push(path.to_owned());
    }
    found.problems.sort();
    found.passed_over.sort();
    Ok(found)
}

fn search(path: &Path, depth: usize, visited: &mut HashSet<PathBuf>, found: &mut Survey) -> Result<()> {
    // Links may lead in a circle.
    if !visited.insert(path.canonicalize().unwrap_or_else(|_| path.to_owned())) {
        return Ok(());
    }
    if depth > limits::NESTING {
        return Err(fault!("folders nest deeper than the limit of {}", limits::NESTING).in_file(path));
    }
    let entries = source::list(path)?;
    let (exports, members) = (chrono::exports(&entries), folder::members(&entries));
    let is_named = folder::is_sufficient(&members);
    let mut taken: HashSet<_> = exports.iter().flat_map(Export::files).collect();
    if is_named {
        taken.extend(&members);
    }
    if is_named || exports.len() == 1 {
        found.problems.push(path.to_owned());
    }
    if is_named || exports.len() > 1 {
        found.problems.extend(exports.iter().map(|export| export.main().to_owned()));
    }
    for entry in entries.iter().filter(|entry| !taken.contains(entry)) {
        if entry.is_dir() {
            search(entry, depth + 1, visited, found)?;
        } else if entry.is_file() && seems_a_problem(entry) {
            found.problems.push(entry.clone());
        } else {
            found.passed_over.push(entry.clone());
        }
    }
    let all = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    found.passed_over.extend(all.filter(|hidden| entries.binary_search(hidden).is_err()));
    Ok(())
}

fn seems_a_problem(path: &Path) -> bool {
    let (extension, head) = (stem_and_extension(path).1, source::head(path));
    match (extension.as_str(), source::kind_of(&head)) {
        ("hdf5" | "h5" | "mat" | "npz", _) | (_, Kind::Hdf5 | Kind::Matlab) => true,
        ("json" | "dat" | "txt" | "", Kind::Text) => {
            let text = text::decode(head);
            match extension.as_str() {
                _ if json::is_meant(&text) => {
                    json::seems_a_problem(&text)
                        || matches!(source::load(path), Ok(source::Content::Text(whole)) if json::has_a_problems_keys(&whole))
                }
                "dat" => {
                    !chrono::may_be_part(path) || siconos::is_meant(&text) || text.starts_with("version ")
                }
                _ => siconos::is_meant(&text),
            }
        }
        _ => false,
    }
}
