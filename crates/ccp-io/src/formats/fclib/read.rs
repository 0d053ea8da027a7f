use ccp_core::mirrored;
use sprs::CsMat;

use super::{BY_COLUMNS, BY_ROWS, GLOBAL, LOCAL, ROLLING};
use crate::array::{Array, Compressed, Shape, Triplets, Wanted, from_blocks};
use crate::error::{Result, fault, listed, refuse};
use crate::hdf5::Hdf5;
use crate::named::{Origin, Value, Variables};

/// The attribute that marks a matrix as one triangle of a symmetric one.
const PACKED: &str = "symmetric_packed";

pub(crate) fn is_meant(file: &Hdf5) -> Result<bool> {
    Ok(file.members("")?.iter().any(|name| name.starts_with("fclib_")))
}

pub(crate) fn read(file: &Hdf5) -> Result<Variables> {
    let groups = file.members("")?;
    let has = |name: &str| groups.iter().any(|group| group == name);
    let roots: Vec<_> = [LOCAL, GLOBAL, ROLLING].into_iter().filter(|root| has(root)).collect();
    let Some(&root) = roots.first() else {
        refuse!("expected the group {LOCAL}, {GLOBAL} or {ROLLING}, found {}", listed(&groups));
    };
    let mut reader = Reader { file, root, members: file.members(root)?, variables: Variables::default() };
    if let Some(other) = roots.get(1) {
        let mu = |root| file.numbers(&format!("{root}/vectors/mu")).ok();
        if roots.contains(&ROLLING) || mu(root) != mu(other) {
            refuse!("it holds several problems, in {}; save each to its own file", listed(&roots));
        }
        reader.variables.notes.push(format!("the file holds {}; read the first", roots.join(" and ")));
    }
    let mut dim = file.integer(&reader.path("spacedim"))?;
    reader.add("mu", "vectors/mu", Value::vector(reader.vector("mu")?));
    if root == ROLLING || dim == 5 {
        reader.add("mu_r", "vectors/mu_r", Value::vector(reader.vector("mu_r")?));
        // It counts the rows of a rolling contact: 5 in space, and 3 in the plane.
        dim = match dim {
            5 => 3,
            3 => 2,
            _ => {
                return Err(
                    fault!("it is {dim}, but a rolling contact has 5 or 3 rows").at(reader.path("spacedim"))
                );
            }
        };
    }
    reader.add("dim", "spacedim", Value::Number(dim as f64));
    if let Ok(title) = file.text(&reader.path("info/title")) {
        reader.add("title", "info/title", Value::Text(title));
    }
    // What ccp writes is whole, and has these two fields empty.
    if ["info/description", "info/math_info"]
        .iter()
        .all(|name| file.text(&reader.path(name)).is_ok_and(|text| text.is_empty()))
        && !has("solution")
        && reader.packing("W")?.is_none()
    {
        reader.variables.halves.push(("N", false));
    }
    if root == LOCAL { reader.local() } else { reader.global() }?;
    reader.variables.answer = has("solution").then(|| impulses_in(file, "solution").unwrap_or_default());
    Ok(reader.variables)
}

/// The file's solution or, if it has none but zeros, its first guess.
pub(crate) fn stored_impulses(file: &Hdf5, notes: &mut Vec<String>) -> Result<Vec<f64>> {
    const GUESS: &str = "guesses/1";
    match (file.is_group("solution").then(|| impulses_in(file, "solution")), file.is_group(GUESS)) {
        (Some(solution), false) => solution,
        (Some(Ok(solution)), true) if solution.iter().any(|&impulse| impulse != 0.0) => Ok(solution),
        (_, true) => {
            notes.push(format!(
                "took the impulses of /{GUESS}, since the file has no solution that is not zero"
            ));
            impulses_in(file, GUESS)
        }
        (None, false) => refuse!("this FCLIB file has neither /solution nor /{GUESS}"),
    }
}

/// The contact impulses, then those of the bilateral rows.
fn impulses_in(file: &Hdf5, group: &str) -> Result<Vec<f64>> {
    let mut impulses = file.numbers(&format!("{group}/r"))?;
    if file.members(group)?.iter().any(|name| name == "l") {
        impulses.extend(file.numbers(&format!("{group}/l"))?);
    }
    Ok(impulses)
}

struct Reader<'a> {
    file: &'a Hdf5,
    root: &'static str,
    members: Vec<String>,
    variables: Variables,
}

impl Reader<'_> {
    fn local(&mut self) -> Result<()> {
        let mut r = self.vector("q")?;
        let n = if self.has("V") {
            let (contacts, s) = (r.len(), self.vector("s")?);
            let w = self.block("W", (contacts, contacts))?;
            if self.packing("W")?.is_none()
                && mirrored("N", &w, None).is_err()
                && self.variables.halves.is_empty()
            {
                let error = fault!(
                    "it has entries in one triangle only; store both, or set its attribute {PACKED} to 1 or 0"
                );
                return Err(error.at(self.path("W")));
            }
            let (v, joints) = (self.block("V", (contacts, s.len()))?, self.block("R", (s.len(), s.len()))?);
            self.add("bilaterals", "V", Value::Number(s.len() as f64));
            r.extend(s);
            let blocks = [
                ((0, 0), w.view()),
                ((0, contacts), v.view()),
                ((contacts, 0), v.transpose_view()),
                ((contacts, contacts), joints.view()),
            ];
            Array::matrix(from_blocks((r.len(), r.len()), &blocks)?)
        } else {
            self.square("N", "W", r.len())?
        };
        self.add("N", "W", Value::Array(n));
        self.add("r", "vectors/q", Value::vector(r));
        Ok(())
    }

    fn global(&mut self) -> Result<()> {
        let (k, mut b) = (self.vector("f")?, self.vector("w")?);
        let d = if self.has("G") {
            let (dofs, contacts) = (k.len(), b.len());
            b.extend(self.vector("b")?);
            let joints = b.len() - contacts;
            self.add("bilaterals", "G", Value::Number(joints as f64));
            if self.has("C") {
                let soft = self.block("C", (joints, joints))?;
                let compliance = from_blocks((b.len(), b.len()), &[((contacts, contacts), soft.view())])?;
                self.add("compliance", "C", Value::Array(Array::matrix(compliance)));
            }
            Array::Compressed(side_by_side(
                self.block("H", (dofs, contacts))?,
                self.block("G", (dofs, joints))?,
            ))
        } else {
            self.matrix("H")?
        };
        let m = self.square("M", "M", k.len())?;
        self.add("M", "M", Value::Array(m));
        self.add("D", "H", Value::Array(d));
        self.add("k", "vectors/f", Value::vector(k));
        self.add("b", "vectors/w", Value::vector(b));
        Ok(())
    }

    fn has(&self, name: &str) -> bool {
        self.members.iter().any(|member| member == name)
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root)
    }

    fn add(&mut self, name: &str, stored_as: &str, value: Value) {
        self.variables.insert(name, Origin::Place(self.path(stored_as)), Ok(value));
    }

    fn vector(&self, name: &str) -> Result<Vec<f64>> {
        self.file.numbers(&self.path(&format!("vectors/{name}")))
    }

    /// Whether a matrix is one triangle of a symmetric one, if its attribute says.
    fn packing(&self, name: &str) -> Result<Option<bool>> {
        let path = self.path(name);
        match self.file.count_attribute(&path, PACKED) {
            None if self.file.has_attribute(&path, PACKED) => {
                Err(fault!("its {PACKED} must be 1 or 0").at(path))
            }
            packed => Ok(packed.map(|packed| packed != 0)),
        }
    }

    /// The matrix that is stored as `name`, and is our `symbol`.
    fn square(&mut self, symbol: &'static str, name: &str, size: usize) -> Result<Array> {
        let Some(packed) = self.packing(name)? else { return self.matrix(name) };
        self.variables.halves.push((symbol, packed));
        self.block(name, (size, size)).map(Array::matrix)
    }

    /// A whole matrix of this shape.
    fn block(&self, name: &str, shape: Shape) -> Result<CsMat<f64>> {
        let read = || {
            let stored = self.matrix(name)?.into_matrix(Wanted::alone(shape), &mut Vec::new())?;
            if self.packing(name)? != Some(true) {
                return Ok(stored);
            }
            match mirrored("", &stored, Some(true)) {
                Ok(Some(whole)) => Ok(whole),
                _ if stored.iter().all(|(&value, (i, j))| i == j || value == 0.0) => Ok(stored),
                _ => refuse!("it is marked {PACKED}, but is not one triangle"),
            }
        };
        read().map_err(|error| error.at(self.path(name)))
    }

    fn matrix(&self, name: &str) -> Result<Array> {
        let part = |part: &str| self.path(&format!("{name}/{part}"));
        let size = |name: &str| {
            let size = self.file.integer(&part(name))?;
            usize::try_from(size).map_err(|_| fault!("a size cannot be {size}").at(part(name)))
        };
        let shape = (size("m")?, size("n")?);
        let (mut p, mut i) = (self.file.indices(&part("p"))?, self.file.indices(&part("i"))?);
        let mut values = self.file.numbers(&part("x"))?;
        if let Ok(storage @ (BY_COLUMNS | BY_ROWS)) = i32::try_from(self.file.integer(&part("nz"))?) {
            return Ok(Array::Compressed(Compressed {
                shape,
                by_rows: storage == BY_ROWS,
                starts: p,
                indices: i,
                values,
            }));
        }
        let (count, stored) = (size("nz")?, p.len().min(i.len()).min(values.len()));
        if count > stored {
            return Err(fault!("it declares {count} entries, but holds {stored}").at(self.path(name)));
        }
        p.truncate(count);
        i.truncate(count);
        values.truncate(count);
        // Real files follow CSparse here, although fclib.h says the opposite.
        Ok(Array::Triplets(Triplets { shape, rows: i, columns: p, values }))
    }
}

/// [left right], by appending to the arrays of `left`.
fn side_by_side(left: CsMat<f64>, right: CsMat<f64>) -> Compressed {
    let shape = (left.rows(), left.cols() + right.cols());
    let (mut starts, mut indices, mut values) = left.into_csc().into_raw_storage();
    let (more_starts, more_indices, more_values) = right.into_csc().into_raw_storage();
    starts.extend(more_starts[1..].iter().map(|start| start + values.len()));
    indices.extend(more_indices);
    values.extend(more_values);
    Compressed { shape, by_rows: false, starts, indices, values }
}
