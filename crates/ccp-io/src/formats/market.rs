//! Matrix Market: real and integer matrices, as coordinates or as an array.

use std::io::{self, Write};

use sprs::CsMatView;

use crate::array::{Array, Dense, Shape};
use crate::error::{Result, fault, quoted, refuse};
use crate::text::number::{self, Exact};
use crate::text::{self, Columns, Lines, Table};

/// The second line of the files that we write.
pub(super) const SIGNATURE: &str = "% written by ccp";

#[derive(Clone, Copy, PartialEq)]
enum Symmetry {
    General,
    Symmetric,
    Skew,
}

/// The line that begins `%%MatrixMarket`, if it comes before any data.
pub(crate) fn banner(text: &str) -> Option<(usize, &str)> {
    let is_banner = |line: &str| {
        let name = line.trim_start_matches('%').trim_start().get(..12);
        line.starts_with('%') && name.is_some_and(|name| name.eq_ignore_ascii_case("MatrixMarket"))
    };
    (1..)
        .zip(text.lines().map(str::trim))
        .take_while(|(_, line)| line.is_empty() || !number::is_meant(line))
        .find(|l| is_banner(l.1))
}

pub(crate) fn parse(
    text: &str,
    banner: (usize, &str),
    expected: Columns,
    notes: &mut Vec<String>,
) -> Result<Array> {
    let (sparse, symmetry) = qualifiers(banner.1).map_err(|error| error.at_line(banner.0))?;
    let mut lines = Lines::new(text);
    let Some((line, sizes)) = lines.find(|(line, _)| *line > banner.0) else {
        refuse!("the file is cut short: it has no line of sizes");
    };
    let counts: Option<Vec<usize>> =
        text::fields(sizes).map(|word| number::parse(word, false).ok().and_then(number::whole)).collect();
    let (shape, entries) = match (sparse, counts.as_deref()) {
        (true, Some(&[rows, columns, entries])) => ((rows, columns), entries),
        (false, Some(&[rows, columns])) => ((rows, columns), stored_values((rows, columns), symmetry)),
        _ => {
            let expected = if sparse { "rows, columns and entries" } else { "rows and columns" };
            return Err(fault!("expected the numbers of {expected}, found {}", quoted(sizes)).at_line(line));
        }
    };
    if symmetry != Symmetry::General && shape.0 != shape.1 {
        return Err(fault!("a symmetric matrix is square, not {} by {}", shape.0, shape.1).at_line(line));
    }
    let columns = match (sparse, expected) {
        (true, _) => Columns::Any,
        (false, Columns::Bounds) => Columns::Bounds,
        (false, _) => Columns::One,
    };
    let table = Table::of_lines(lines, columns, notes)?;
    let found = if sparse { table.rows() } else { table.values.len() };
    if found != entries {
        let hint = if found < entries { " (cut short?)" } else { table.comma_hint() };
        return Err(fault!("it declares {entries} entries, but holds {found}{hint}").at_line(line));
    }
    if sparse {
        coordinates(&table, shape, symmetry, notes)
    } else if table.columns > 1 && shape.0.min(shape.1) > 1 {
        Err(table.blame(0, fault!("expected one value on a line, column after column")))
    } else {
        Ok(Array::Dense(array(table.values, shape, symmetry)))
    }
}

fn qualifiers(banner: &str) -> Result<(bool, Symmetry)> {
    let lower = banner.trim_start_matches('%').to_ascii_lowercase();
    let words: Vec<_> = text::fields(&lower).collect();
    let [_, "matrix", layout @ ("coordinate" | "array"), field, symmetry, ..] = words[..] else {
        refuse!("expected a banner like \"%%MatrixMarket matrix coordinate real general\"");
    };
    if !matches!(field, "real" | "double" | "integer" | "unsigned-integer") {
        refuse!("the entries are {}, but real numbers are needed", quoted(field));
    }
    let symmetry = match symmetry {
        "general" => Symmetry::General,
        "symmetric" | "hermitian" => Symmetry::Symmetric,
        "skew-symmetric" => Symmetry::Skew,
        other => refuse!("expected general, symmetric or skew-symmetric, found {}", quoted(other)),
    };
    Ok((layout == "coordinate", symmetry))
}

fn stored_values((rows, columns): Shape, symmetry: Symmetry) -> usize {
    match symmetry {
        Symmetry::General => rows.saturating_mul(columns),
        Symmetry::Symmetric => rows.saturating_mul(rows + 1) / 2,
        Symmetry::Skew => rows.saturating_mul(rows.saturating_sub(1)) / 2,
    }
}

fn coordinates(table: &Table, shape: Shape, symmetry: Symmetry, notes: &mut Vec<String>) -> Result<Array> {
    // The format counts from 1. A zero alone could be a slip, so the last index must be missing too.
    let entries = table.values.as_chunks::<3>().0;
    let lacks_last = entries.iter().all(|&[row, column, _]| row < shape.0 as f64 && column < shape.1 as f64);
    let zero_based = lacks_last && table.has_zero_index();
    if zero_based {
        notes.push("counted indices from 0, although Matrix Market counts from 1".to_owned());
    }
    let mut triplets = table.triplets(shape, usize::from(!zero_based), 0)?;
    if symmetry != Symmetry::General {
        if triplets.fills_both_triangles() {
            refuse!("it is declared symmetric, but stores entries of both triangles; declare it general");
        }
        triplets.mirror(if symmetry == Symmetry::Skew { -1.0 } else { 1.0 });
    }
    let base = if zero_based { Some(0) } else { (!lacks_last && !entries.is_empty()).then_some(1) };
    Ok(Array::Market(triplets, base))
}

fn array(stored: Vec<f64>, shape: Shape, symmetry: Symmetry) -> Dense {
    let (sign, skip) = match symmetry {
        Symmetry::General => return Dense::by_columns(shape, stored),
        Symmetry::Symmetric => (1.0, 0),
        Symmetry::Skew => (-1.0, 1),
    };
    let size = shape.0;
    let mut values = vec![0.0; size * size];
    let lower = (0..size).flat_map(|column| (column + skip..size).map(move |row| (row, column)));
    for ((row, column), value) in lower.zip(stored) {
        values[row * size + column] = sign * value;
        values[column * size + row] = value;
    }
    Dense::by_columns(shape, values)
}

pub(crate) fn write_matrix(out: &mut dyn Write, matrix: CsMatView<f64>) -> io::Result<()> {
    writeln!(out, "%%MatrixMarket matrix coordinate real general\n{SIGNATURE}")?;
    writeln!(out, "{} {} {}", matrix.rows(), matrix.cols(), matrix.nnz())?;
    matrix
        .iter()
        .try_for_each(|(&value, (row, column))| writeln!(out, "{} {} {}", row + 1, column + 1, Exact(value)))
}

pub(crate) fn write_vector(out: &mut dyn Write, values: &[f64]) -> io::Result<()> {
    writeln!(out, "%%MatrixMarket matrix array real general\n{SIGNATURE}\n{} 1", values.len())?;
    values.iter().try_for_each(|&value| writeln!(out, "{}", Exact(value)))
}
