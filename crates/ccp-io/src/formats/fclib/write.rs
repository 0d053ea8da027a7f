use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use ccp_core::{Friction, Model, Problem};
use rust_hdf5::{DatatypeMessage, H5File, H5Group, H5Type, Hdf5Error, LibverBound};
use sprs::CsMat;

use super::{BY_COLUMNS, BY_ROWS, GLOBAL, LOCAL};
use crate::error::{Error, Result, fault, refuse};
use crate::output;

/// The asymmetry, relative to the diagonal, that forming N can leave.
const ROUNDING: f64 = 1e-13;

/// What goes into `/fclib_local` or `/fclib_global`.
struct Contents<'a> {
    root: &'static str,
    matrices: Vec<(&'static str, Matrix)>,
    vectors: Vec<(&'static str, &'a [f64])>,
}

/// A compressed matrix with FCLIB's 32-bit integers.
struct Matrix {
    sizes: [(&'static str, i32); 4],
    starts: Vec<i32>,
    indices: Vec<i32>,
    values: Vec<f64>,
}

pub(crate) fn write(path: &Path, problem: &Problem, notes: &mut Vec<String>) -> Result<()> {
    let cones = problem.cones();
    if cones.unilaterals() > 0 {
        refuse!(
            "FCLIB has no unilateral rows, and the problem has {}; write JSON or a folder",
            cones.unilaterals()
        );
    }
    if cones.friction() != Friction::Cone {
        refuse!("FCLIB has circular cones only, not the {} set; write JSON or a folder", cones.friction());
    }
    let contacts = problem.rows() - cones.bilaterals();
    let mut contents = match (problem.m(), problem.d(), problem.k(), problem.b()) {
        (Some(m), Some(d), Some(k), Some(b)) => global(m, d, k, b, problem.compliance(), contacts, notes)?,
        _ => local(problem, contacts, notes)?,
    };
    contents.vectors.push(("mu", cones.mu()));
    if problem.model() != Model::Coulomb {
        notes
            .push(format!("FCLIB reads back under the coulomb model; this problem's is {}", problem.model()));
    }
    output::replace_file_by_path(path, |staged| {
        store(staged, problem, &contents).map_err(|error| match error {
            Hdf5Error::Io(error) => Error::io("cannot write it", &error),
            other => fault!("cannot write it: {other}"),
        })
    })
}

fn global<'a>(
    m: &CsMat<f64>,
    d: &CsMat<f64>,
    k: &'a [f64],
    b: &'a [f64],
    compliance: Option<&CsMat<f64>>,
    contacts: usize,
    notes: &mut Vec<String>,
) -> Result<Contents<'a>> {
    let (dofs, joints) = (0..k.len(), contacts..b.len());
    let mut matrices = vec![("M", block(m, &dofs, &dofs)?), ("H", block(d, &dofs, &(0..contacts))?)];
    let mut vectors = vec![("f", k), ("w", &b[..contacts])];
    if !joints.is_empty() {
        matrices.push(("G", block(d, &dofs, &joints)?));
        vectors.push(("b", &b[contacts..]));
    }
    if let Some(compliance) = compliance {
        if compliance.iter().any(|(&value, (row, column))| value != 0.0 && row.min(column) < contacts) {
            refuse!("a global FCLIB problem has no compliance on contacts; write JSON or a folder");
        }
        notes.push("the joints' compliance is stored as C, an extension that libfclib ignores".to_owned());
        matrices.push(("C", block(compliance, &joints, &joints)?));
    }
    Ok(Contents { root: GLOBAL, matrices, vectors })
}

fn local<'a>(problem: &'a Problem, contacts: usize, notes: &mut Vec<String>) -> Result<Contents<'a>> {
    let n = problem.n().map_or_else(|| Cow::Owned(problem.assemble_n()), Cow::Borrowed);
    if problem.n().is_none() {
        notes.push("formed N from D and M, since FCLIB cannot hold them without k and b".to_owned());
    }
    let (r, first, joints) = (problem.r(), 0..contacts, contacts..problem.rows());
    let mut matrices = vec![("W", block(&n, &first, &first)?)];
    let mut vectors = vec![("q", &r[..contacts])];
    if !joints.is_empty() {
        let scale = |row: usize| problem.diagonal()[row].abs().sqrt();
        let lopsided = n.iter().any(|(value, (row, column))| {
            (row < contacts) != (column < contacts)
                && (value - n.get(column, row).unwrap_or(&0.0)).abs() > ROUNDING * scale(row) * scale(column)
        });
        if lopsided {
            refuse!("FCLIB needs N to be symmetric between contacts and joints; write JSON or a folder");
        }
        matrices.extend([("V", block(&n, &first, &joints)?), ("R", block(&n, &joints, &joints)?)]);
        vectors.push(("s", &r[contacts..]));
    }
    Ok(Contents { root: LOCAL, matrices, vectors })
}

/// Part of a matrix, in the storage that it has.
fn block(matrix: &CsMat<f64>, rows: &Range<usize>, columns: &Range<usize>) -> Result<Matrix> {
    if i32::try_from(matrix.nnz().max(matrix.rows()).max(matrix.cols())).is_err() {
        refuse!("a matrix is too large for FCLIB's 32-bit integers");
    }
    let (outer, inner, storage) =
        if matrix.is_csr() { (rows, columns, BY_ROWS) } else { (columns, rows, BY_COLUMNS) };
    let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for line in outer.clone().filter_map(|line| matrix.outer_view(line)) {
        for (index, &value) in line.iter().filter(|(index, _)| inner.contains(index)) {
            indices.push((index - inner.start) as i32);
            values.push(value);
        }
        starts.push(values.len() as i32);
    }
    let sizes = [
        ("m", rows.len() as i32),
        ("n", columns.len() as i32),
        ("nz", storage),
        ("nzmax", values.len() as i32),
    ];
    Ok(Matrix { sizes, starts, indices, values })
}

fn store(path: &Path, problem: &Problem, contents: &Contents) -> rust_hdf5::Result<()> {
    // The oldest layout, which every libhdf5 reads.
    let file = H5File::options().no_locking().libver(LibverBound::Earliest).create(path)?;
    let root = file.create_group(contents.root)?;
    array(&root, "spacedim", &[problem.cones().dim() as i32])?;
    for (name, matrix) in &contents.matrices {
        let group = root.create_group(name)?;
        matrix.sizes.iter().try_for_each(|&(name, size)| array(&group, name, &[size]))?;
        array(&group, "p", &matrix.starts)?;
        array(&group, "i", &matrix.indices)?;
        array(&group, "x", &matrix.values)?;
    }
    let vectors = root.create_group("vectors")?;
    contents.vectors.iter().try_for_each(|(name, values)| array(&vectors, name, values))?;
    let info = root.create_group("info")?;
    for (name, text) in [("title", problem.title()), ("description", ""), ("math_info", "")] {
        // libfclib sizes its buffer by the stored length, so the NUL must be part of it.
        let bytes = [text.as_bytes(), b"\0"].concat();
        let datatype = DatatypeMessage::fixed_string(bytes.len() as u32);
        info.new_dataset::<u8>().datatype(datatype).scalar().create(name)?.write_raw_bytes(&bytes)?;
    }
    file.close()
}

fn array<T: H5Type>(group: &H5Group, name: &str, values: &[T]) -> rust_hdf5::Result<()> {
    group.new_dataset::<T>().shape([values.len() as u64]).create(name)?.write_raw(values)
}
