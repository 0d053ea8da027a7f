//! A folder with one file for each named matrix or vector.

use std::fs;
use std::path::{Path, PathBuf};

use super::{json, market, single};
use crate::array::Array;
use crate::error::{Result, fault, quoted, refuse};
use crate::named::{self, Field, Fields, Origin, Value, Variables};
use crate::source::{self, Content, stem_and_extension};
use crate::staging;
use crate::text::Columns;

const EXTENSIONS: [&str; 10] = ["mtx", "mm", "txt", "dat", "csv", "tsv", "asc", "npy", "npz", ""];
const META: &str = "meta.json";

fn is_meta(path: &Path) -> bool {
    let (stem, extension) = stem_and_extension(path);
    format!("{stem}.{extension}").eq_ignore_ascii_case(META)
}

/// The variable that a file holds, by its name. Windows hides a `.txt` that it has added to `N.mtx`.
fn variable_name(path: &Path) -> Option<String> {
    let (stem, extension) = stem_and_extension(path);
    let (name, inner) =
        if extension == "txt" { stem_and_extension(stem.as_ref()) } else { (stem, extension) };
    (named::is_known(&name) && EXTENSIONS.contains(&inner.as_str())).then_some(name)
}

/// Those of a folder's entries that belong to a problem of named matrices.
pub(crate) fn members(entries: &[PathBuf]) -> Vec<PathBuf> {
    let belongs = |path: &&PathBuf| (is_meta(path) || variable_name(path).is_some()) && !path.is_dir();
    entries.iter().filter(belongs).cloned().collect()
}

pub(crate) fn is_sufficient(members: &[PathBuf]) -> bool {
    let names: Vec<_> = members.iter().filter_map(|path| variable_name(path)).collect();
    named::are_sufficient(names.iter().map(String::as_str))
}

pub(crate) fn read(members: &[PathBuf]) -> Result<Variables> {
    let mut variables = Variables::default();
    variables.one_value_for_all = true;
    for path in members {
        match variable_name(path) {
            Some(name) => {
                let columns = match name.as_str() {
                    "N" | "W" | "G" | "D" | "H" | "C" => Columns::Any,
                    name if named::is_site(name) => Columns::Any,
                    name if named::is_bound(name) => Columns::Bounds,
                    _ => Columns::One,
                };
                let read = |notes: &mut Vec<String>| {
                    single::read_array(source::load(path)?, columns, notes).map(Value::Array)
                };
                variables.offer_from(&name, Origin::File(path.clone()), read);
            }
            None => variables.extend(read_meta(path).map_err(|error| error.in_file(path))?, path),
        }
    }
    align_market_bases(&mut variables);
    let beside = members.first().and_then(|member| source::list(source::parent(member)).ok());
    for path in beside.iter().flatten().filter(|path| !path.is_dir() && !is_prose(path)) {
        if !members.iter().any(|member| member.file_name() == path.file_name()) {
            variables.ignore(&Origin::File(path.clone()).label());
        }
    }
    if !members.iter().any(|member| is_meta(member)) {
        variables.refuse_lookalikes(false)?;
    }
    Ok(variables)
}

/// Whether a file is plainly for people to read, so that passing over it needs no note.
fn is_prose(path: &Path) -> bool {
    let (stem, extension) = stem_and_extension(path);
    extension == "md" || ["readme", "notice", "license"].iter().any(|name| stem.eq_ignore_ascii_case(name))
}

/// A program that counts one Matrix Market file from 0 counts them all so.
fn align_market_bases(variables: &mut Variables) {
    if !variables.arrays().any(|(_, array)| matches!(array, Array::Market(_, Some(0)))) {
        return;
    }
    let mut moved = Vec::new();
    for (name, array) in variables.arrays_mut() {
        if let Array::Market(triplets, None) = array
            && !triplets.values.is_empty()
        {
            triplets.rows.iter_mut().chain(&mut triplets.columns).for_each(|index| *index += 1);
            moved.push(name.to_owned());
        }
    }
    moved.iter().for_each(|name| variables.note(name, "counted indices from 0, as in the other files"));
}

fn read_meta(path: &Path) -> Result<Variables> {
    match source::load(path)? {
        Content::Text(text) => json::parse(&text),
        _ => refuse!("expected JSON"),
    }
}

/// Whether [`write`] could have made a file: `Some(true)` if it is signed, and `Some(false)` if it only begins as
/// `meta.json` does, or as the matrices of the releases that did not sign them.
fn authorship(path: &Path) -> Option<bool> {
    let (name, head) = (path.file_name()?.to_str()?, source::head(path));
    let lines: Vec<_> = head.split(|&byte| byte == b'\n').take(3).map(String::from_utf8_lossy).collect();
    let [first, second, rest @ ..] = &lines[..] else { return None };
    if name == META {
        let is_ours =
            first == "{" && second.starts_with(" \"version\": ") && rest.first()?.starts_with(" \"title\": ");
        return is_ours.then_some(false);
    }
    let has_banner = ["array", "coordinate"]
        .iter()
        .any(|layout| *first == format!("%%MatrixMarket matrix {layout} real general"));
    let is_signed = second == market::SIGNATURE;
    (named::is_known(name.strip_suffix(".mtx")?) && has_banner && (is_signed || !second.starts_with('%')))
        .then_some(is_signed)
}

/// The files of a problem written to `path` earlier. Refuses a folder that holds anything else.
pub(crate) fn replaceable_files(path: &Path) -> Result<Vec<PathBuf>> {
    let entries = if path.exists() { source::list(path)? } else { Vec::new() };
    let is_signed = entries.iter().any(|entry| authorship(entry) == Some(true));
    let is_ours = |entry: &&PathBuf| match authorship(entry) {
        Some(false) => entry.ends_with(META) || !is_signed && path.join(META).exists(),
        signed => signed.is_some(),
    };
    if let Some(other) = entries.iter().find(|entry| !is_ours(entry)) {
        let name = quoted(&Origin::File(other.clone()).label());
        return Err(
            fault!("the folder holds other files, such as {name}; name a new or empty one").in_file(path)
        );
    }
    Ok(entries)
}

/// Writes Matrix Market files and `meta.json`.
pub(crate) fn write(path: &Path, fields: Fields) -> Result<()> {
    let (arrays, meta): (Fields, Fields) =
        fields.into_iter().partition(|(_, field)| matches!(field, Field::Vector(_) | Field::Matrix(_)));
    // No problem can be read without one of these.
    staging::replace_folder(path, &replaceable_files(path)?, &["r.mtx", "b.mtx"], |folder| {
        for (name, field) in &arrays {
            staging::fill(fs::File::create(folder.join(format!("{name}.mtx")))?, |out| match field {
                Field::Matrix(matrix) => market::write_matrix(out, matrix.view()),
                Field::Vector(values) => market::write_vector(out, values),
                _ => Ok(()),
            })?;
        }
        staging::fill(fs::File::create(folder.join(META))?, |out| json::write(out, &meta))
    })
}
