use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use ccp_core::{Cones, Constraint, Friction, Model, Problem, is_triangular};
use rust_hdf5::{DatatypeMessage, H5File, H5Group, H5Type, Hdf5Error, LibverBound};
use sprs::CsMat;

use super::{BY_COLUMNS, BY_ROWS, GLOBAL, LOCAL, ROLLING};
use crate::error::{Error, Result, fault, refuse};
use crate::{named, reorder, staging};

/// The asymmetry, relative to the diagonal, that forming N can leave.
const ROUNDING: f64 = 1e-13;

/// What an entry of N takes at the peak: twice an index and a value while it is formed, and once more in
/// FCLIB's types.
const BYTES_PER_ENTRY: u64 = 2 * 16 + 12;

const INSTEAD: &str = "write JSON, .mat, .npz or a folder";

/// What goes into the problem's group.
struct Contents {
    root: &'static str,
    matrices: Vec<(&'static str, Matrix)>,
    vectors: Vec<(&'static str, Vec<f64>)>,
}

/// A sparse matrix with FCLIB's 32-bit integers, under FCLIB's names.
struct Matrix {
    sizes: [(&'static str, i32); 4],
    p: Vec<i32>,
    i: Vec<i32>,
    x: Vec<f64>,
}

/// The constraints as FCLIB holds them: contacts of one kind, then bilateral rows.
struct Rows {
    /// The rows of one contact.
    spacedim: usize,
    mu: Vec<f64>,
    mu_r: Vec<f64>,
    contacts: Range<usize>,
    joints: Range<usize>,
    /// The problem's row for each of the file's.
    order: Vec<usize>,
}

pub(crate) fn write(path: &Path, problem: &Problem, notes: &mut Vec<String>) -> Result<()> {
    let rows = Rows::of(problem.cones())?;
    if !rows.order.is_sorted() {
        notes.push("rows are reordered: contacts, then bilateral rows".to_owned());
    }
    let mut contents = match (problem.m().zip(problem.d()), problem.is_global(), rows.mu_r.is_empty()) {
        (Some(dynamics), true, _) | (Some(dynamics), _, false) => global(problem, dynamics, &rows, notes)?,
        (_, _, true) => local(problem, &rows, notes)?,
        (None, _, false) => refuse!("FCLIB holds rolling friction only with M and D, not with N; {INSTEAD}"),
    };
    if !rows.joints.is_empty() {
        notes.push(format!("Siconos ignores the {} bilateral rows when it reads FCLIB", rows.joints.len()));
    }
    if problem.sites().is_some() {
        notes.push(
            "FCLIB has no place for the contacts' positions and bodies, so they are left out".to_owned(),
        );
    }
    contents.vectors.push(("mu", rows.mu));
    if !rows.mu_r.is_empty() {
        contents.root = ROLLING;
        contents.vectors.push(("mu_r", rows.mu_r));
    }
    if problem.model() != Model::Coulomb {
        notes
            .push(format!("FCLIB reads back under the coulomb model; this problem's is {}", problem.model()));
    }
    staging::replace_file_by_path(path, |staged| {
        store(staged, problem.title(), rows.spacedim, &contents).map_err(|error| match error {
            Hdf5Error::Io(error) => Error::io("cannot write it", &error),
            other => fault!("cannot write it: {other}"),
        })
    })
}

impl Rows {
    fn of(cones: &Cones) -> Result<Self> {
        if cones.unilaterals() > 0 {
            refuse!("FCLIB has no unilateral rows, and the problem has {}; {INSTEAD}", cones.unilaterals());
        }
        if cones.friction() != Friction::Cone {
            refuse!("FCLIB has circular cones only, not the {} set; {INSTEAD}", cones.friction());
        }
        let (mut mu, mut mu_r, mut first_sizes) = (Vec::new(), Vec::new(), None);
        for ((constraint, _), law) in cones.constraints().zip(cones.laws()) {
            let groups: Vec<&[f64]> = law.groups().collect();
            let sizes: Vec<usize> = groups.iter().map(|group| group.len()).collect();
            let lacking = match constraint {
                Constraint::Bilateral(_) => continue,
                _ if law.bounds().is_some() => "no intervals",
                _ if law.cohesion() != 0.0 => "no cohesion",
                _ if sizes == [2, 1, 2] || sizes == [2, 1] => "no spinning friction",
                _ if !matches!(sizes[..], [1] | [2] | [1, 1] | [2, 2]) => {
                    "only Coulomb's cone and rolling friction"
                }
                _ if groups.iter().any(|group| group.first() != group.last()) => "no anisotropic friction",
                _ if *first_sizes.get_or_insert_with(|| sizes.clone()) != sizes => {
                    "one kind of contact to a file"
                }
                _ => {
                    mu.push(groups[0][0]);
                    mu_r.extend(groups.get(1).map(|rolling| rolling[0]));
                    continue;
                }
            };
            refuse!("FCLIB has {lacking}, so it cannot hold {constraint}; {INSTEAD}");
        }
        let (rows, contact_rows) = (cones.rows(), cones.rows() - cones.bilaterals());
        Ok(Self {
            spacedim: contact_rows.checked_div(mu.len()).unwrap_or(cones.dim()),
            mu,
            mu_r,
            contacts: 0..contact_rows,
            joints: contact_rows..rows,
            order: if cones.is_plain() { (0..rows).collect() } else { named::sorted(cones).1 },
        })
    }

    fn reordered<'a>(
        &self,
        matrix: &'a CsMat<f64>,
        reorder: fn(CsMat<f64>, &[usize]) -> CsMat<f64>,
    ) -> Cow<'a, CsMat<f64>> {
        if self.order.is_sorted() {
            Cow::Borrowed(matrix)
        } else {
            Cow::Owned(reorder(matrix.clone(), &self.order))
        }
    }
}

fn global(
    problem: &Problem,
    (m, d): (&CsMat<f64>, &CsMat<f64>),
    rows: &Rows,
    notes: &mut Vec<String>,
) -> Result<Contents> {
    if is_triangular(m) {
        refuse!("M is triangular, which FCLIB's readers take for half of a symmetric matrix; {INSTEAD}");
    }
    if !problem.is_global() {
        notes.push("stored r as w, with f = 0, since FCLIB's rolling problems are global".to_owned());
    }
    let (dofs, d, Rows { contacts, joints, .. }) = (0..m.rows(), rows.reordered(d, reorder::columns), rows);
    let k = problem.k().map_or_else(|| vec![0.0; m.rows()], <[f64]>::to_vec);
    let mut w = reorder::values(problem.b().unwrap_or(problem.r()), &rows.order);
    let b = w.split_off(contacts.end);
    let mut matrices = vec![("M", triplets(m, &dofs, &dofs)?), ("H", triplets(&d, &dofs, contacts)?)];
    let mut vectors = vec![("f", k), ("w", w)];
    if !joints.is_empty() {
        matrices.push(("G", triplets(&d, &dofs, joints)?));
        vectors.push(("b", b));
    }
    if let Some(compliance) = problem.compliance().map(|c| rows.reordered(c, reorder::rows_and_columns)) {
        if compliance.iter().any(|(&value, (row, column))| value != 0.0 && row.min(column) < contacts.end) {
            refuse!("a global FCLIB problem has no compliance on contacts; {INSTEAD}");
        }
        notes.push("the joints' compliance is stored as C, an extension that libfclib ignores".to_owned());
        matrices.push(("C", triplets(&compliance, joints, joints)?));
    }
    Ok(Contents { root: GLOBAL, matrices, vectors })
}

fn local(problem: &Problem, rows: &Rows, notes: &mut Vec<String>) -> Result<Contents> {
    let n = match problem.n() {
        Some(n) => Cow::Borrowed(n),
        None => {
            check_room_for_n(problem.n_entries() as u64, ccp_core::available_memory() as u64)?;
            notes.push("formed N from D and M, since FCLIB cannot hold them without k and b".to_owned());
            Cow::Owned(problem.assemble_n())
        }
    };
    let (n, Rows { contacts, joints, .. }) = (rows.reordered(&n, reorder::rows_and_columns), rows);
    let mut q = reorder::values(problem.r(), &rows.order);
    let s = q.split_off(contacts.end);
    let (mut matrices, mut vectors) = (vec![("W", compressed(&n, contacts, contacts)?)], vec![("q", q)]);
    if !joints.is_empty() {
        let scale = |row: usize| problem.diagonal()[rows.order[row]].abs().sqrt();
        let is_asymmetric = n.iter().any(|(value, (row, column))| {
            contacts.contains(&row) != contacts.contains(&column)
                && (value - n.get(column, row).unwrap_or(&0.0)).abs() > ROUNDING * scale(row) * scale(column)
        });
        if is_asymmetric {
            refuse!("FCLIB needs N to be symmetric between contacts and joints; {INSTEAD}");
        }
        matrices.extend([("V", compressed(&n, contacts, joints)?), ("R", compressed(&n, joints, joints)?)]);
        vectors.push(("s", s));
    }
    Ok(Contents { root: LOCAL, matrices, vectors })
}

fn check_room_for_n(entries: u64, available_bytes: u64) -> Result<()> {
    let gib = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    let needed = entries.saturating_mul(BYTES_PER_ENTRY);
    let obstacle = if needed > available_bytes {
        format!(
            "that takes {:.1} GiB of memory, and {:.1} GiB are available",
            gib(needed),
            gib(available_bytes)
        )
    } else if i32::try_from(entries).is_err() {
        "that is too many for FCLIB's 32-bit integers".to_owned()
    } else {
        return Ok(());
    };
    refuse!(
        "without k and b, FCLIB needs N formed, with up to {entries} entries; {obstacle}. To keep D and M, {INSTEAD}"
    )
}

/// Part of a matrix, in the storage that it has.
fn compressed(matrix: &CsMat<f64>, rows: &Range<usize>, columns: &Range<usize>) -> Result<Matrix> {
    if i32::try_from(matrix.nnz().max(matrix.rows()).max(matrix.cols())).is_err() {
        refuse!("a matrix is too large for FCLIB's 32-bit integers");
    }
    let (outer, inner, storage) =
        if matrix.is_csr() { (rows, columns, BY_ROWS) } else { (columns, rows, BY_COLUMNS) };
    let (mut p, mut i, mut x) = (vec![0], Vec::new(), Vec::new());
    for line in outer.clone().filter_map(|line| matrix.outer_view(line)) {
        for (index, &value) in line.iter().filter(|(index, _)| inner.contains(index)) {
            i.push((index - inner.start) as i32);
            x.push(value);
        }
        p.push(x.len() as i32);
    }
    let sizes =
        [("m", rows.len() as i32), ("n", columns.len() as i32), ("nz", storage), ("nzmax", x.len() as i32)];
    Ok(Matrix { sizes, p, i, x })
}

/// Part of a matrix as Siconos's reader of global problems needs it: `nz` entries, with rows in `i` and
/// columns in `p`. It copies `nz` indices whatever the storage, and so crashes on a compressed matrix.
fn triplets(matrix: &CsMat<f64>, rows: &Range<usize>, columns: &Range<usize>) -> Result<Matrix> {
    let Matrix { sizes: [m, n, _, nzmax], p: starts, i: inner, x } = compressed(matrix, rows, columns)?;
    let lines = (0..).zip(starts.windows(2));
    let outer = lines.flat_map(|(line, ends)| (ends[0]..ends[1]).map(move |_| line)).collect();
    let (i, p) = if matrix.is_csr() { (outer, inner) } else { (inner, outer) };
    Ok(Matrix { sizes: [m, n, ("nz", nzmax.1), nzmax], p, i, x })
}

fn store(path: &Path, title: &str, spacedim: usize, contents: &Contents) -> rust_hdf5::Result<()> {
    // The oldest layout, which every libhdf5 reads.
    let file = H5File::options().no_locking().libver(LibverBound::Earliest).create(path)?;
    let root = file.create_group(contents.root)?;
    array(&root, "spacedim", &[spacedim as i32])?;
    for (name, matrix) in &contents.matrices {
        let group = root.create_group(name)?;
        matrix.sizes.iter().try_for_each(|&(name, size)| array(&group, name, &[size]))?;
        array(&group, "p", &matrix.p)?;
        array(&group, "i", &matrix.i)?;
        array(&group, "x", &matrix.x)?;
    }
    let vectors = root.create_group("vectors")?;
    contents.vectors.iter().try_for_each(|(name, values)| array(&vectors, name, values))?;
    let info = root.create_group("info")?;
    for (name, text) in [("title", title), ("description", ""), ("math_info", "")] {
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
