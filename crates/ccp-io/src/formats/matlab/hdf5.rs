//! Reading named variables from HDF5: MATLAB's `-v7.3`, and plain datasets such as h5py writes.

use super::{OTHER_CLASS, Scopes};
use crate::array::{Array, Compressed, Dense};
use crate::error::{Error, Result, refuse};
use crate::hdf5::Hdf5;
use crate::limits;
use crate::named::{Value, Variables};

/// Hard links can make a small file look like an endless tree.
const MOST_GROUPS: usize = 4096;

pub(crate) fn read(file: &Hdf5) -> Result<Variables> {
    let mut scopes = Scopes::new();
    visit(file, "", &mut scopes, 0, 0)?;
    Variables::choose(scopes.0)
}

fn visit(file: &Hdf5, group: &str, scopes: &mut Scopes, scope: usize, depth: usize) -> Result<()> {
    if depth > limits::NESTING || scopes.0.len() > MOST_GROUPS {
        refuse!("its structs nest deeper than {} or number more than {MOST_GROUPS}", limits::NESTING);
    }
    // MATLAB keeps the contents of cells and objects under names that begin with '#'.
    for name in file.members(group)?.iter().filter(|name| !name.starts_with('#')) {
        let path = if group.is_empty() { name.clone() } else { format!("{group}/{name}") };
        let place = scopes.place(scope, &name.escape_debug().to_string());
        let sparse_rows = file.count_attribute(&path, "MATLAB_sparse");
        if sparse_rows.is_none() && file.is_group(&path) {
            let inner = scopes.open(place);
            visit(file, &path, scopes, inner, depth + 1)?;
        } else {
            let read =
                |_: &mut _| sparse_rows.map_or_else(|| dense(file, &path), |rows| sparse(file, &path, rows));
            scopes.0[scope].1.offer(name, &place, read);
        }
    }
    Ok(())
}

fn sparse(file: &Hdf5, path: &str, rows: usize) -> Result<Value> {
    let starts = file.indices(&format!("{path}/jc"))?;
    // A matrix of zeros has no other parts.
    let (indices, values) = match starts.last() {
        Some(0) => (Vec::new(), Vec::new()),
        _ => (file.indices(&format!("{path}/ir"))?, file.numbers(&format!("{path}/data"))?),
    };
    let shape = (rows, starts.len().saturating_sub(1));
    Ok(Value::Array(Array::Compressed(Compressed { shape, by_rows: false, starts, indices, values })))
}

fn dense(file: &Hdf5, path: &str) -> Result<Value> {
    let class = file.text_attribute(path, "MATLAB_class");
    // An empty array holds its own sizes.
    if file.count_attribute(path, "MATLAB_empty") == Some(1) {
        return Ok(Value::vector(Vec::new()));
    }
    match class.as_deref() {
        None if file.is_text(path) => return file.text(path).map(Value::Text),
        Some("char") => return Ok(Value::Text(super::text(&file.numbers(path)?))),
        None | Some("double" | "single" | "logical") => {}
        Some(other) if other.starts_with("int") || other.starts_with("uint") => {}
        Some(_) => return Err(Error::new(OTHER_CLASS)),
    }
    let values = file.numbers(path)?;
    let dense = match file.shape(path)?[..] {
        [] | [_] => return Ok(Value::vector(values)),
        // MATLAB lists the sides backwards.
        [columns, rows] if class.is_some() => Dense::by_columns((rows as usize, columns as usize), values),
        [rows, columns] => Dense::by_rows((rows as usize, columns as usize), values),
        ref sides => refuse!("expected a vector or a matrix, found {} dimensions", sides.len()),
    };
    Ok(Value::Array(Array::Dense(dense)))
}
