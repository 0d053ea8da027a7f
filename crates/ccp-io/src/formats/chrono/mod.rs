//! Project Chrono's exports: `H`, `Cq`, `E`, `f`, `b` and `fric`, or the whole system as `Z` and `rhs`.

mod layout;
mod limits;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sprs::CsMat;

use self::layout::Layout;
use super::single;
use crate::array::{Array, Shape, Triplets, Wanted};
use crate::error::{Result, fault, refuse};
use crate::named::{Origin, Value, Variables};
use crate::options::ReadOptions;
use crate::source::{self, stem_and_extension};
use crate::text::Columns;

/// What may follow an export's prefix, in lower case.
const PARTS: [&str; 14] =
    ["cq", "h", "m", "e", "f", "b", "fric", "z", "rhs", "dv", "dl", "v_pre", "x_pre", "f_pre"];

/// The files of one time step, which share a prefix.
pub(crate) struct Export {
    main: PathBuf,
    prefix: String,
    files: BTreeMap<&'static str, PathBuf>,
}

/// Each way to split a file's name into a prefix and a part, in lower case.
fn readings(path: &Path) -> impl Iterator<Item = (String, &'static str)> + use<> {
    let (stem, extension) = stem_and_extension(path);
    let stem = (extension == "dat").then(|| stem.to_ascii_lowercase());
    PARTS.into_iter().filter_map(move |part| Some((stem.as_ref()?.strip_suffix(part)?.to_owned(), part)))
}

pub(crate) fn may_be_part(path: &Path) -> bool {
    readings(path).next().is_some()
}

/// The exports among a folder's entries.
pub(crate) fn exports(entries: &[PathBuf]) -> Vec<Export> {
    let mut by_prefix: BTreeMap<String, BTreeMap<&str, PathBuf>> = BTreeMap::new();
    for path in entries {
        for (prefix, part) in readings(path) {
            by_prefix.entry(prefix).or_default().entry(part).or_insert_with(|| path.clone());
        }
    }
    let export = |(prefix, files): (String, BTreeMap<&'static str, PathBuf>)| {
        let whole = files.get("z").filter(|_| files.contains_key("rhs"));
        let blocks = files.get("cq").filter(|_| files.len() > 1);
        Some(Export { main: blocks.or(whole)?.clone(), prefix, files })
    };
    by_prefix.into_iter().filter_map(export).collect()
}

/// An export's blocks, with rows in the file's order.
struct Blocks {
    mass: CsMat<f64>,
    /// By rows.
    jacobian: CsMat<f64>,
    compliance: CsMat<f64>,
    f: Vec<f64>,
    b: Vec<f64>,
}

impl Export {
    /// The file that stands for the export.
    pub(crate) fn main(&self) -> &Path {
        &self.main
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.values()
    }

    /// Whether `path` is one of the files, or their prefix.
    pub(crate) fn is_named_by(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_prefix = || name.eq_ignore_ascii_case(self.prefix.trim_end_matches('_')) && !path.exists();
        self.files().any(|file| file.file_name() == Some(name)) || is_prefix()
    }

    pub(crate) fn read(&self, options: &ReadOptions) -> Result<Variables> {
        let mut notes = Vec::new();
        let blocks =
            if self.files.contains_key("cq") { self.blocks(&mut notes) } else { self.system(&mut notes) }?;
        let layout = match self.files.get("fric") {
            Some(path) => {
                let codes = self.array("fric", Columns::Bounds, &mut notes)?;
                let mut layout = Layout::of_codes(codes, &blocks).map_err(|error| error.in_file(path))?;
                // Only versions 6 to 8 call the mass matrix M, and only they write this file themselves.
                layout.mark_limits(&blocks, self.mass_part() == "m", options, &mut notes)?;
                layout
            }
            None => Layout::of_options(&blocks, options, &mut notes)?,
        };
        let answer = self.files.contains_key("dl").then(|| self.vector("dl", &mut notes).unwrap_or_default());
        let mut variables = self.variables(blocks, layout, &mut notes)?;
        (variables.notes, variables.answer) = (notes, answer);
        variables.laws_assumed = !self.files.contains_key("fric");
        Ok(variables)
    }

    fn mass_part(&self) -> &'static str {
        if self.files.contains_key("m") && !self.files.contains_key("h") { "m" } else { "h" }
    }

    /// The first of `parts` that is there, or the export's main file.
    fn origin(&self, parts: &[&str]) -> Origin {
        Origin::File(parts.iter().find_map(|part| self.files.get(part)).unwrap_or(&self.main).clone())
    }

    fn array(&self, part: &str, columns: Columns, notes: &mut Vec<String>) -> Result<Array> {
        let Some(path) = self.files.get(part) else {
            let part = if part == "h" { "H (or M)" } else { part };
            return Err(fault!("the export's {part} file is missing beside it").in_file(&self.main));
        };
        self.origin(&[part]).within(notes, |notes| single::read_array(source::load(path)?, columns, notes))
    }

    fn vector(&self, part: &str, notes: &mut Vec<String>) -> Result<Vec<f64>> {
        let array = self.array(part, Columns::One, notes)?;
        let longest = crate::limits::longest_side(array.stored());
        array.into_vector(longest).map_err(|error| self.origin(&[part]).blame(error))
    }

    /// Reads `row column value` lines. The first matrix, which has a full diagonal, tells their `base`.
    fn matrix(
        &self,
        part: &str,
        shape: Shape,
        base: &mut Option<usize>,
        notes: &mut Vec<String>,
    ) -> Result<CsMat<f64>> {
        let array = self.array(part, Columns::Any, notes)?;
        if array.has_entries() && shape.0.min(shape.1) == 0 {
            let vector = self.origin(&[if shape.1 == 0 && part != "e" { "f" } else { "b" }, "rhs"]);
            return Err(vector.blame(fault!("it is empty, but {} is not", self.origin(&[part]).label())));
        }
        self.origin(&[part]).within(notes, |notes| match array {
            _ if part != "e" && array.is_blank_for(shape) => refuse!("the file is empty"),
            Array::Untyped(table) => {
                if base.is_none() && table.has_zero_index() {
                    notes.push("counted indices from 0, in the other matrices too".to_owned());
                }
                let base = *base.get_or_insert_with(|| usize::from(!table.has_zero_index()));
                let triplets = table
                    .triplets(shape, base, 0)
                    .map_err(|error| error.after("the vectors give the sizes"))?;
                drop(table);
                triplets.into_matrix()
            }
            typed => typed.into_matrix(Wanted::alone(shape), notes),
        })
    }

    fn blocks(&self, notes: &mut Vec<String>) -> Result<Blocks> {
        let (f, b) = (self.vector("f", notes)?, self.vector("b", notes)?);
        let (dofs, rows, base) = (f.len(), b.len(), &mut None);
        let mass = self.matrix(self.mass_part(), (dofs, dofs), base, notes)?;
        let jacobian = self.matrix("cq", (rows, dofs), base, notes)?.into_csr();
        let compliance = match self.files.contains_key("e") {
            true => self.matrix("e", (rows, rows), base, notes)?,
            false => {
                notes.push("the export has no E file; took the compliance as zero".to_owned());
                CsMat::zero((rows, rows))
            }
        };
        Ok(Blocks { mass, jacobian, compliance, f, b })
    }

    /// Splits Z = [H Cqᵀ; Cq E] and rhs = [f; −b].
    fn system(&self, notes: &mut Vec<String>) -> Result<Blocks> {
        let mut f = self.vector("rhs", notes)?;
        let size = f.len();
        let system = self.matrix("z", (size, size), &mut None, notes)?;
        let dofs = self.degrees_of_freedom(&system, notes)?;
        let rows = size - dofs;
        let b = f.split_off(dofs).into_iter().map(|value| 0.0 - value).collect();
        let [mut mass, mut jacobian, mut compliance] =
            [(dofs, dofs), (rows, dofs), (rows, rows)].map(Triplets::new);
        let mut upper_entries = 0;
        for (&value, (row, column)) in &system {
            match (row.checked_sub(dofs), column.checked_sub(dofs)) {
                (None, None) => mass.push(row, column, value),
                (Some(row), None) => jacobian.push(row, column, value),
                (Some(row), Some(column)) => compliance.push(row, column, value),
                (None, Some(_)) => upper_entries += 1,
            }
        }
        if upper_entries > jacobian.values.len() {
            return Err(
                fault!("its block Cq has fewer entries than its block Cqᵀ (cut short?)").in_file(&self.main)
            );
        }
        let jacobian = jacobian.into_matrix()?.into_csr();
        Ok(Blocks { mass: mass.into_matrix()?, jacobian, compliance: compliance.into_matrix()?, f, b })
    }

    /// The size of H within Z, from a vector as long as v or as the impulses.
    fn degrees_of_freedom(&self, system: &CsMat<f64>, notes: &mut Vec<String>) -> Result<usize> {
        let size = system.rows();
        let Some(part) = ["dv", "v_pre", "dl", "fric"].into_iter().find(|part| self.files.contains_key(part))
        else {
            // `WriteMatrix` saves Z and rhs alone. Version 10's E has no positive entry.
            let dofs =
                (0..size).take_while(|&row| system.get(row, row).is_some_and(|&mass| mass > 0.0)).count();
            notes.push(format!("took the {dofs} leading rows of Z, which have a positive diagonal, as H"));
            return Ok(dofs);
        };
        let length = match part {
            "fric" => layout::rows_of(&self.array(part, Columns::Bounds, &mut Vec::new())?),
            _ => self.vector(part, notes)?.len(),
        };
        let rest = size
            .checked_sub(length)
            .ok_or_else(|| self.origin(&[part]).blame(fault!("it is longer than rhs")))?;
        Ok(if matches!(part, "dl" | "fric") { rest } else { length })
    }

    fn variables(&self, blocks: Blocks, layout: Layout, notes: &mut Vec<String>) -> Result<Variables> {
        let Blocks { mass, jacobian, compliance, f, b } = blocks;
        if let Some((_, (row, column))) = compliance.iter().find(|(value, (i, j))| i != j && **value != 0.0) {
            let error = fault!("E must be diagonal, but couples rows {} and {}", row + 1, column + 1);
            return Err(self.origin(&["e"]).blame(error));
        }
        let empty = jacobian.outer_iterator().rev().take_while(|row| row.nnz() == 0).count();
        // A joint may hold two bodies that are at rest, but a contact always moves one.
        if empty >= 3 && layout.laws.last().is_some_and(|law| law.rows() > 1) {
            let error =
                fault!("its last {empty} rows are empty, though they belong to contacts (cut short?)");
            return Err(error.in_file(&self.main));
        } else if empty > 0 {
            notes.push(format!("{}: its last {empty} rows are empty (cut short?)", self.origin(&[]).label()));
        }
        if !f.is_empty() && f.iter().all(|&momentum| momentum == 0.0) {
            notes.push(
                "f is zero, as in the correction of positions that EULER_IMPLICIT_PROJECTED solves last; for the \
                 step's velocities, export under EULER_IMPLICIT_LINEARIZED"
                    .to_owned(),
            );
        }
        // The sign of E changed in version 10.
        let diagonal =
            (0..b.len()).map(|row| compliance.get(row, row).map_or(0.0, |value| value.abs())).collect();
        let mut variables = Variables::default();
        for (name, parts, value) in [
            ("M", &["h", "m"][..], Value::Array(Array::matrix(mass))),
            ("D", &[], Value::Array(Array::matrix(jacobian.transpose_into()))),
            ("k", &["f", "rhs"], Value::vector(f)),
            ("b", &["b", "rhs"], Value::vector(b)),
            ("compliance", &["e"], Value::vector(diagonal)),
            ("constraints", &["fric"], Value::Laws(layout.laws.into_iter().map(|law| (law, 1)).collect())),
        ] {
            variables.insert(name, self.origin(parts), Ok(value));
        }
        variables.row_places = Some(layout.places);
        Ok(variables)
    }
}
