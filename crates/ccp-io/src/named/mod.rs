//! Problems as named variables. Every reader ends in [`Variables`], and every writer but FCLIB's
//! begins with [`Field`]s, so the rules on names, sizes and defaults have one home.

mod agreement;
mod assemble;
mod constraints;
mod doubts;
mod fields;
mod lookalikes;
mod row_layout;
mod rows;
mod selection;
mod sites;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use ccp_core::ProblemError;

pub(crate) use constraints::{Run, end_of, parse_entry, round_contact};
pub(crate) use fields::{Field, Fields, Laws, friction_fields, problem_fields, written_rows};
pub use row_layout::RowLayout;
pub(crate) use rows::sorted;
pub(crate) use selection::{are_sufficient, is_bound, is_known, is_read};
pub(crate) use sites::is_site;

use crate::array::Array;
use crate::error::{Error, Result, fault, refuse};
use crate::text::number::whole;

/// The version of a problem file with round cones, then unilateral rows, then bilateral rows.
const PLAIN_VERSION: usize = 1;
/// The version of any other problem file, and the newest.
const LAWS_VERSION: usize = 2;

pub(crate) enum Value {
    Array(Array),
    /// A bare number, in a format that tells it from a list of one.
    Number(f64),
    Text(String),
    Flag(bool),
    Laws(Vec<Run>),
}

impl Value {
    pub(crate) fn vector(values: Vec<f64>) -> Self {
        Self::Array(Array::vector(values))
    }

    pub(crate) fn into_array(self) -> Result<Array> {
        match self {
            Self::Array(array) => Ok(array),
            Self::Number(value) => Ok(Array::vector(vec![value])),
            Self::Text(_) => refuse!("expected numbers, found text"),
            Self::Flag(flag) => refuse!("expected numbers, found {flag}"),
            Self::Laws(_) => refuse!("expected numbers, found constraints"),
        }
    }

    pub(crate) fn into_count(self) -> Result<usize> {
        let count = match self {
            Self::Text(text) => text.trim().parse().ok(),
            other => other.into_array()?.into_vector(1).ok().and_then(|values| whole(*values.first()?)),
        };
        count.ok_or_else(|| fault!("expected one whole number, not below 0"))
    }

    pub(crate) fn into_flag(self) -> Result<bool> {
        if let Self::Flag(flag) = self {
            return Ok(flag);
        }
        match self.into_count() {
            Ok(flag @ (0 | 1)) => Ok(flag == 1),
            _ => refuse!("expected 1 or true, or 0 or false"),
        }
    }

    pub(crate) fn into_text(self) -> Result<String> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Number(value) => Ok(value.to_string()),
            Self::Array(array) if array.stored() == 0 => Ok(String::new()),
            Self::Array(_) => refuse!("expected text, found numbers"),
            Self::Flag(_) | Self::Laws(_) => refuse!("expected text"),
        }
    }

    pub(crate) fn into_choice<T: FromStr<Err = ccp_core::UnknownName>>(self) -> Result<T> {
        self.into_text()?.parse().map_err(Error::new)
    }
}

/// Where a variable is stored, for messages.
#[derive(Clone)]
pub(crate) enum Origin {
    /// A file of its own.
    File(PathBuf),
    /// A place in the problem's file.
    Place(String),
    /// A place in one of a folder's files.
    Both(PathBuf, String),
}

impl Origin {
    pub(crate) fn blame(&self, error: Error) -> Error {
        match self {
            Self::File(path) => error.in_file(path),
            Self::Place(place) => error.at(place),
            Self::Both(path, place) => error.at(place).in_file(path),
        }
    }

    pub(crate) fn label(&self) -> String {
        match self {
            Self::File(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Place(place) | Self::Both(_, place) => place.clone(),
        }
    }

    /// Runs `work`, and puts this origin on its error and on its notes.
    pub(crate) fn within<T>(
        &self,
        notes: &mut Vec<String>,
        work: impl FnOnce(&mut Vec<String>) -> Result<T>,
    ) -> Result<T> {
        let mut own = Vec::new();
        let result = work(&mut own).map_err(|error| self.blame(error));
        notes.extend(own.into_iter().map(|note| format!("{}: {note}", self.label())));
        result
    }
}

struct Variable {
    name: String,
    origin: Origin,
    /// A variable that cannot be read matters only if it is needed.
    value: Result<Value>,
}

/// What a file or folder holds, under the names that it uses.
#[derive(Default)]
pub(crate) struct Variables {
    all: Vec<Variable>,
    /// Where those were stored that have been taken.
    taken: Vec<(String, Origin)>,
    /// Whether N and r go by Pinocchio's and ContactBench's names.
    has_robotics_names: bool,
    /// Where the arrays hold each row of `constraints`, if not in its order.
    pub(crate) row_places: Option<Vec<usize>>,
    /// The simulator's own impulses, in the arrays' order.
    pub(crate) answer: Option<Vec<f64>>,
    /// Whether the rows' laws rest on the user's flags, which only that answer can confirm.
    pub(crate) laws_assumed: bool,
    /// The matrices of which the format says whether they are half of a symmetric one.
    pub(crate) halves: Vec<(&'static str, bool)>,
    /// Names that mean nothing to us.
    unknown: Vec<String>,
    /// Whether a 1 by 1 array may stand for all contacts, the format having no bare numbers.
    pub(crate) one_value_for_all: bool,
    pub(crate) notes: Vec<String>,
}

impl Variables {
    pub(crate) fn insert(&mut self, name: &str, origin: Origin, value: Result<Value>) {
        self.all.push(Variable { name: name.to_owned(), origin, value });
    }

    /// Adds a variable of the problem's file, and reads it only if its name means something.
    pub(crate) fn offer(
        &mut self,
        name: &str,
        place: &str,
        read: impl FnOnce(&mut Vec<String>) -> Result<Value>,
    ) {
        self.offer_from(name, Origin::Place(place.to_owned()), read);
    }

    pub(crate) fn offer_from(
        &mut self,
        name: &str,
        origin: Origin,
        read: impl FnOnce(&mut Vec<String>) -> Result<Value>,
    ) {
        if is_read(name) {
            let value = origin.within(&mut self.notes, read);
            self.insert(name, origin, value);
        } else {
            self.ignore(&origin.label());
        }
    }

    pub(crate) fn ignore(&mut self, name: &str) {
        self.unknown.push(name.to_owned());
    }

    /// Adds the variables of `file`, one of a folder's files.
    pub(crate) fn extend(&mut self, other: Self, file: &Path) {
        for Variable { name, origin, value } in other.all {
            self.insert(&name, Origin::Both(file.to_owned(), origin.label()), value);
        }
        self.unknown.extend(other.unknown);
        self.notes.extend(other.notes);
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.all.iter().any(|variable| variable.name.eq_ignore_ascii_case(name))
    }

    /// Whether a problem or a solution can be made of them.
    pub(crate) fn are_complete(&self) -> bool {
        self.has("impulses") || are_sufficient(self.all.iter().map(|variable| variable.name.as_str()))
    }

    /// Removes the variable whose name is `name` in any letter case, and converts it.
    pub(crate) fn take<T>(
        &mut self,
        name: &str,
        convert: impl FnOnce(Value) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(at) = self.all.iter().position(|variable| variable.name.eq_ignore_ascii_case(name)) else {
            return Ok(None);
        };
        let Variable { origin, value, .. } = self.all.remove(at);
        self.taken.push((name.to_owned(), origin.clone()));
        if self.has(name) {
            return Err(origin.blame(fault!("{name} is given twice")));
        }
        value.and_then(convert).map(Some).map_err(|error| origin.blame(error))
    }

    /// How many numbers are really stored.
    pub(crate) fn stored(&self) -> usize {
        self.arrays().map(|(_, array)| array.stored()).sum()
    }

    pub(crate) fn arrays(&self) -> impl Iterator<Item = (&str, &Array)> {
        self.all.iter().filter_map(|variable| match &variable.value {
            Ok(Value::Array(array)) => Some((variable.name.as_str(), array)),
            _ => None,
        })
    }

    pub(crate) fn arrays_mut(&mut self) -> impl Iterator<Item = (&str, &mut Array)> {
        self.all.iter_mut().filter_map(|variable| match &mut variable.value {
            Ok(Value::Array(array)) => Some((variable.name.as_str(), array)),
            _ => None,
        })
    }

    fn array(&self, name: &str) -> Option<&Array> {
        self.arrays().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, array)| array)
    }

    fn origin(&self, name: &str) -> Option<&Origin> {
        let left = self.all.iter().map(|variable| (&variable.name, &variable.origin));
        let mut origins = left.chain(self.taken.iter().map(|(name, origin)| (name, origin)));
        origins.find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, origin)| origin)
    }

    fn label(&self, name: &str) -> String {
        self.origin(name).map_or_else(|| name.to_owned(), Origin::label)
    }

    pub(crate) fn note(&mut self, name: &str, note: &str) {
        self.notes.push(format!("{}: {note}", self.label(name)));
    }

    fn blame(&self, name: &str, error: Error) -> Error {
        match self.origin(name) {
            Some(origin) => origin.blame(error),
            None => error.at(name),
        }
    }

    fn explain(&self, error: &ProblemError) -> Error {
        let (field, cause) = (error.field(), error.cause());
        let is_predicate = ["is ", "has ", "overflows "].iter().any(|verb| cause.starts_with(verb));
        self.blame(field, if is_predicate { fault!("it {cause}") } else { Error::new(cause) })
    }

    /// The one of `candidates` (the top level first, then each struct) that holds a problem.
    pub(crate) fn choose(mut candidates: Vec<(String, Self)>) -> Result<Self> {
        let complete: Vec<_> = (0..candidates.len()).filter(|&at| candidates[at].1.are_complete()).collect();
        let fullest = (0..candidates.len()).rev().max_by_key(|&at| candidates[at].1.all.len()).unwrap_or(0);
        let chosen = match complete[..] {
            [] => fullest,
            [only] | [only @ 0, ..] => only,
            _ => {
                let names: Vec<_> = complete.iter().map(|&at| &candidates[at].0).collect();
                refuse!(
                    "it holds several problems, in {}; save each to its own file",
                    crate::error::listed(&names)
                );
            }
        };
        let (name, mut variables) = candidates.swap_remove(chosen);
        if chosen > 0 {
            variables.notes.push(format!("read the variables inside {}", crate::error::quoted(&name)));
        }
        Ok(variables)
    }
}

pub(crate) fn check_version(version: usize) -> Result<()> {
    if version > LAWS_VERSION {
        refuse!(
            "the file has version {version}, but this release reads up to version {LAWS_VERSION}; update ccp"
        );
    }
    Ok(())
}
