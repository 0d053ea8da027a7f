//! A folder with one file for each named matrix or vector.

use std::fs;
use std::path::{Path, PathBuf};

use super::{json, numpy};
use crate::array::Array;
use crate::error::{Result, refuse};
use crate::named::{self, Field, Fields, Origin, Value, Variables};
use crate::output;
use crate::source::{self, Content, stem_and_extension};
use crate::text::{Columns, Table, market};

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
    variables.single_mu_for_all = true;
    for path in members {
        match variable_name(path) {
            Some(name) => {
                let columns =
                    if ["N", "W", "D", "H"].contains(&name.as_str()) { Columns::Any } else { Columns::One };
                let read = |notes: &mut Vec<String>| {
                    read_array(source::load(path)?, columns, notes).map(Value::Array)
                };
                variables.offer_from(&name, Origin::File(path.clone()), read);
            }
            None => variables.extend(read_meta(path).map_err(|error| error.in_file(path))?, path),
        }
    }
    Ok(variables)
}

fn read_meta(path: &Path) -> Result<Variables> {
    match source::load(path)? {
        Content::Text(text) => json::parse(&text),
        _ => refuse!("expected JSON"),
    }
}

/// The one array that a file holds.
pub(crate) fn read_array(content: Content, columns: Columns, notes: &mut Vec<String>) -> Result<Array> {
    match content {
        Content::Text(text) => match market::banner(&text) {
            Some(banner) => market::parse(&text, banner, notes),
            None => Table::parse(&text, columns, notes).map(Array::Untyped),
        },
        Content::Npy(bytes) => numpy::parse_npy(&bytes)?.into_array(),
        Content::Zip(bytes) => numpy::parse_sparse(&bytes),
        Content::Hdf5(_) | Content::Matlab(_) => refuse!("expected text, Matrix Market or a NumPy array"),
    }
}

/// Whether [`write`] could have made a file of this name.
pub(crate) fn is_written(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name == META || name.strip_suffix(".mtx").is_some_and(named::is_known)
}

/// Writes Matrix Market files and `meta.json`.
pub(crate) fn write(path: &Path, fields: Fields) -> Result<()> {
    let (arrays, meta): (Fields, Fields) =
        fields.into_iter().partition(|(_, field)| matches!(field, Field::Vector(_) | Field::Matrix(_)));
    output::replace_folder(path, |folder| {
        for (name, field) in &arrays {
            output::fill(fs::File::create(folder.join(format!("{name}.mtx")))?, |out| match field {
                Field::Matrix(matrix) => market::write_matrix(out, matrix.view()),
                Field::Vector(values) => market::write_vector(out, values),
                _ => Ok(()),
            })?;
        }
        output::fill(fs::File::create(folder.join(META))?, |out| json::write(out, &meta))
    })
}
