//! Project Chrono's exports: `H`, `Cq`, `E`, `f`, `b` and `fric`, or the whole system as `Z` and `rhs`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ccp_core::{Model, Problem};
use sprs::CsMat;

use super::folder;
use crate::array::{Array, Compressed, Shape, Triplets};
use crate::error::{Error, Result, fault, refuse};
use crate::named::{Origin, Value, Variables};
use crate::source::{self, stem_and_extension};
use crate::text::Columns;
use crate::text::number::Exact;
use crate::{Format, Loaded, ReadOptions, limits};

/// What may follow an export's prefix, in lower case.
const PARTS: [&str; 14] =
    ["cq", "h", "m", "e", "f", "b", "fric", "z", "rhs", "dv", "dl", "v_pre", "x_pre", "f_pre"];

/// The codes of `fric`, beside μ on a normal row.
const TANGENT: f64 = -1.0;
const BILATERAL: f64 = -2.0;
const UNILATERAL: f64 = -3.0;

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

/// The contacts, and where each row of the problem stands in the file.
struct Layout {
    mu: Vec<f64>,
    unilaterals: usize,
    bilaterals: usize,
    file_rows: Vec<usize>,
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

    pub(crate) fn read(&self, options: &ReadOptions) -> Result<Loaded> {
        let mut notes = Vec::new();
        let blocks =
            if self.files.contains_key("cq") { self.blocks(&mut notes) } else { self.system(&mut notes) }?;
        let layout = match self.files.get("fric") {
            Some(path) => {
                let codes = self.vector("fric", &mut notes)?;
                Layout::of_codes(&codes, blocks.b.len(), &mut notes).map_err(|error| error.in_file(path))?
            }
            None => Layout::of_options(blocks.b.len(), options, &mut notes)?,
        };
        let problem = self.assemble(blocks, layout, options, &mut notes)?;
        // Chrono's own answer is a courtesy: the problem does not depend on it.
        let answer = self.vector("dl", &mut notes).ok().filter(|answer| answer.len() == problem.rows());
        let stored_impulses = answer.map(|answer| problem.to_problem_order(&answer));
        Ok(Loaded { problem, format: Format::Chrono, notes, stored_impulses })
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
        self.origin(&[part]).within(notes, |notes| folder::read_array(source::load(path)?, columns, notes))
    }

    fn vector(&self, part: &str, notes: &mut Vec<String>) -> Result<Vec<f64>> {
        let array = self.array(part, Columns::One, notes)?;
        let longest = limits::longest_side(array.stored());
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
            typed => typed.into_matrix(crate::array::Wanted { shape, base: 1 }, notes),
        })
    }

    fn blocks(&self, notes: &mut Vec<String>) -> Result<Blocks> {
        let (f, b) = (self.vector("f", notes)?, self.vector("b", notes)?);
        let (dofs, rows, base) = (f.len(), b.len(), &mut None);
        let mass_part = if self.files.contains_key("m") && !self.files.contains_key("h") { "m" } else { "h" };
        let mass = self.matrix(mass_part, (dofs, dofs), base, notes)?;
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
        let length = self.vector(part, notes)?.len();
        let rest = size
            .checked_sub(length)
            .ok_or_else(|| self.origin(&[part]).blame(fault!("it is longer than rhs")))?;
        Ok(if matches!(part, "dl" | "fric") { rest } else { length })
    }

    fn assemble(
        &self,
        blocks: Blocks,
        layout: Layout,
        options: &ReadOptions,
        notes: &mut Vec<String>,
    ) -> Result<Problem> {
        let Blocks { mass, jacobian, compliance, f, b } = blocks;
        let order = &layout.file_rows;
        if let Some((_, (row, column))) = compliance.iter().find(|(value, (i, j))| i != j && **value != 0.0) {
            let error = fault!("E must be diagonal, but couples rows {} and {}", row + 1, column + 1);
            return Err(self.origin(&["e"]).blame(error));
        }
        let empty = jacobian.outer_iterator().rev().take_while(|row| row.nnz() == 0).count();
        if empty > 0 {
            notes.push(format!("{}: its last {empty} rows are empty (cut short?)", self.origin(&[]).label()));
        }
        // The sign of E changed in version 10.
        let softness = order.iter().map(|&row| compliance.get(row, row).map_or(0.0, |value| value.abs()));
        let count = |count: usize| Value::Number(count as f64);
        let mut variables = Variables::default();
        for (name, parts, value) in [
            ("M", &["h", "m"][..], Value::Array(Array::matrix(mass))),
            ("D", &[], Value::Array(transposed_in_order(jacobian, order))),
            ("k", &["f", "rhs"], Value::vector(f)),
            ("b", &["b", "rhs"], Value::vector(order.iter().map(|&row| b[row]).collect())),
            ("compliance", &["e"], Value::vector(softness.collect())),
            ("mu", &["fric"], Value::vector(layout.mu)),
            ("dim", &[], count(3)),
            ("unilaterals", &["fric"], count(layout.unilaterals)),
            ("bilaterals", &["fric"], count(layout.bilaterals)),
        ] {
            variables.insert(name, self.origin(parts), Ok(value));
        }
        let (problem, more_notes) = variables.into_problem(Model::Relaxed, options)?;
        notes.extend(more_notes);
        problem.with_file_rows(layout.file_rows).map_err(Error::new)
    }
}

/// D = Cqᵀ, with the rows of Cq in the given order.
fn transposed_in_order(jacobian: CsMat<f64>, order: &[usize]) -> Array {
    if order.is_sorted() {
        return Array::matrix(jacobian.transpose_into());
    }
    let (mut indices, mut values) = (Vec::with_capacity(jacobian.nnz()), Vec::with_capacity(jacobian.nnz()));
    let mut starts = vec![0];
    for row in order.iter().filter_map(|&row| jacobian.outer_view(row)) {
        indices.extend(row.indices());
        values.extend(row.data());
        starts.push(values.len());
    }
    Array::Compressed(Compressed {
        shape: (jacobian.cols(), order.len()),
        by_rows: false,
        starts,
        indices,
        values,
    })
}

impl Layout {
    fn of_codes(codes: &[f64], rows: usize, notes: &mut Vec<String>) -> Result<Self> {
        if codes.len() != rows {
            refuse!("it has {} entries, but the export has {rows} constraint rows", codes.len());
        }
        let (mut mu, mut file_rows, mut unilateral, mut bilateral) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut row = 0;
        while row < rows {
            match codes[row..] {
                [coefficient, TANGENT, TANGENT, ..] if coefficient >= 0.0 => {
                    mu.push(coefficient);
                    file_rows.extend(row..row + 3);
                    row += 2;
                }
                [BILATERAL, ..] => bilateral.push(row),
                [UNILATERAL, ..] => unilateral.push(row),
                _ => {
                    let found = Exact(codes[row]);
                    let error =
                        fault!("expected -2, -3, or a friction coefficient and then -1, -1; found {found}");
                    return Err(error.at(format_args!("entry {}", row + 1)));
                }
            }
            row += 1;
        }
        if file_rows.first().is_some_and(|first| bilateral.last() > Some(first)) {
            notes.push("rows marked -2 follow contacts; they are solved as joints, even if they are rolling friction".into());
        }
        let (unilaterals, bilaterals) = (unilateral.len(), bilateral.len());
        file_rows.extend(unilateral.into_iter().chain(bilateral));
        Ok(Self { mu, unilaterals, bilaterals, file_rows })
    }

    fn of_options(rows: usize, options: &ReadOptions, notes: &mut Vec<String>) -> Result<Self> {
        let unilaterals = options.unilaterals.unwrap_or(0);
        let joints = options.bilaterals.unwrap_or(0).saturating_add(unilaterals);
        let mu = options.mu.or((joints == rows).then_some(0.0));
        let Some((mu, bilaterals)) = mu.zip(options.bilaterals.or((rows == 0).then_some(0))) else {
            refuse!(
                "this Chrono export has no friction file (fric), which Chrono 9 and 10 omit. Give both --mu and \
                 --bilaterals (the number of joint rows, 0 for none), or export again with the snippet \
                 export_problem.py or write_fric.h (see docs/exporting.md)"
            );
        };
        let Some(contacts) = rows.checked_sub(joints).filter(|rest| rest % 3 == 0).map(|rest| rest / 3)
        else {
            refuse!(
                "its {rows} rows are not {bilaterals} bilateral and {unilaterals} unilateral rows plus contacts of 3"
            );
        };
        notes.push(format!(
            "no friction file: took {bilaterals} bilateral rows, then {unilaterals} unilateral rows, \
             then {contacts} contacts with mu = {mu}"
        ));
        let file_rows = (joints..rows).chain(bilaterals..joints).chain(0..bilaterals).collect();
        Ok(Self { mu: vec![mu; contacts], unilaterals, bilaterals, file_rows })
    }
}
