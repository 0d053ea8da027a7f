//! Siconos Numerics' text: dimension, contacts, then `W q mu` or `M H f w mu`.

use crate::array::{Array, Dense, Shape, Triplets};
use crate::error::{Error, Result, fault, quoted};
use crate::named::{Origin, Value, Variables};
use crate::text::Words;
use crate::text::number::{self, whole};

/// The words from the dimension on, if the text begins as Siconos' does, perhaps under a title.
fn start(text: &str) -> Option<(Words<'_>, bool)> {
    let mut words = Words::new(text);
    let titled = !number::is_meant(words.peek()?);
    if titled {
        words.next();
        words.skip_rest_of_line();
    }
    let mut counts = words.clone().map(|word| number::parse(word, false).ok().and_then(whole));
    let header = [(); 3].map(|()| counts.next().flatten());
    matches!(header, [Some(2 | 3 | 5), Some(_), Some(0..=2)]).then_some((words, titled))
}

pub(crate) fn is_meant(text: &str) -> bool {
    start(text).is_some()
}

pub(crate) fn parse(text: &str) -> Result<Variables> {
    let (mut words, titled) =
        start(text).ok_or_else(|| fault!("expected a dimension of 2 or 3").at_line(1))?;
    let mut variables = Variables::default();
    if titled {
        variables.notes.push("took the first line as a title".to_owned());
    }
    let mut add = |name: &str, value| variables.insert(name, Origin::Place(name.to_owned()), Ok(value));
    let dim = words.whole("the header")?;
    if dim == 5 {
        return Err(words.blame(Error::new(super::ROLLING_FRICTION)));
    }
    let contacts = words.whole("the header")?;
    let rows = dim * contacts;
    let first = matrix(&mut words, "the first matrix")?;
    let size = first.shape().0;
    // Nothing marks a global problem but that more follows than q, mu and one stray integer.
    if size == rows && words.clone().nth(rows + contacts + 1).is_none() {
        add("W", Value::Array(first));
        add("q", Value::vector(numbers(&mut words, rows, "q")?));
    } else {
        add("M", Value::Array(first));
        add("H", Value::Array(matrix(&mut words, "H")?));
        add("f", Value::vector(numbers(&mut words, size, "f")?));
        add("w", Value::vector(numbers(&mut words, rows, "w")?));
    }
    add("mu", Value::vector(numbers(&mut words, contacts, "mu")?));
    add("dim", Value::Number(dim as f64));
    if words.peek().is_some() {
        words.whole("what follows mu")?;
    }
    match words.next() {
        Some(word) => Err(words.blame(fault!("expected the end of the file, found {}", quoted(word)))),
        None => Ok(variables),
    }
}

/// Reads `count` items, having checked that the rest of the file can hold them.
fn repeat<T>(
    words: &mut Words,
    count: usize,
    what: &str,
    read: fn(&mut Words, &str) -> Result<T>,
) -> Result<Vec<T>> {
    if count > words.most_left() {
        return Err(
            words.blame(fault!("{what} needs {count} numbers, more than the file holds (cut short?)"))
        );
    }
    (0..count).map(|_| read(words, what)).collect()
}

fn numbers(words: &mut Words, count: usize, what: &str) -> Result<Vec<f64>> {
    repeat(words, count, what, |words, what| words.number(what))
}

fn counts(words: &mut Words, count: usize, what: &str) -> Result<Vec<usize>> {
    repeat(words, count, what, |words, what| words.whole(what))
}

fn matrix(words: &mut Words, what: &str) -> Result<Array> {
    let storage = words.whole(what)?;
    if storage > 2 {
        return Err(words.blame(fault!("expected storage 0, 1 or 2 for {what}, found {storage}")));
    }
    let shape = (words.whole(what)?, words.whole(what)?);
    match storage {
        0 => {
            if (words.whole(what)?, words.whole(what)?) != shape {
                return Err(words.blame(fault!("{what} must repeat its size, {} by {}", shape.0, shape.1)));
            }
            let values = numbers(words, shape.0.saturating_mul(shape.1), what)?;
            Ok(Array::Dense(Dense::by_columns(shape, values)))
        }
        1 => blocks(words, shape, what).map(Array::Triplets),
        _ => printout(words, shape, what).map(Array::Triplets),
    }
}

/// Where each block row or block column begins, and then the size.
fn edges(words: &mut Words, count: usize, size: usize, what: &str) -> Result<Vec<usize>> {
    let edges = [vec![0], counts(words, count, what)?].concat();
    if !edges.is_sorted() || edges[count] != size {
        return Err(words.blame(fault!("the block sizes of {what} must rise to {size}")));
    }
    Ok(edges)
}

/// Dense blocks, each column by column, in compressed block rows.
fn blocks(words: &mut Words, shape: Shape, what: &str) -> Result<Triplets> {
    let (_, block_rows, block_columns) = (words.whole(what)?, words.whole(what)?, words.whole(what)?);
    let row_edges = edges(words, block_rows, shape.0, what)?;
    let column_edges = edges(words, block_columns, shape.1, what)?;
    let (pointers, count) = (words.whole(what)?, words.whole(what)?);
    let (starts, columns) = (counts(words, pointers, what)?, counts(words, count, what)?);
    let pointers_fit =
        pointers <= block_rows + 1 && starts.is_sorted() && starts.last().is_none_or(|&end| end <= count);
    if !pointers_fit || columns.iter().any(|&column| column >= block_columns) {
        return Err(words.blame(fault!("a block index of {what} is out of range")));
    }
    let mut triplets = Triplets::new(shape);
    for (block_row, ends) in starts.windows(2).enumerate() {
        let (top, height) = (row_edges[block_row], row_edges[block_row + 1] - row_edges[block_row]);
        for &block_column in &columns[ends[0]..ends[1]] {
            let (left, right) = (column_edges[block_column], column_edges[block_column + 1]);
            words.whole(what)?;
            for entry in 0..height.saturating_mul(right - left) {
                let value = words.number(what)?;
                if value != 0.0 {
                    triplets.push(top + entry % height, left + entry / height, value);
                }
            }
        }
    }
    Ok(triplets)
}

fn expect(words: &mut Words, expected: &str, what: &str) -> Result<()> {
    match words.word(what)? {
        word if word.eq_ignore_ascii_case(expected) => Ok(()),
        word => Err(words.blame(fault!("expected \"{expected}\" in {what}, found {}", quoted(word)))),
    }
}

/// What CSparse's `cs_print` writes, for triplets or compressed columns.
fn printout(words: &mut Words, shape: Shape, what: &str) -> Result<Triplets> {
    const COMPRESSED_ROWS: usize = 3;
    let origin = words.whole(what)?;
    if origin == COMPRESSED_ROWS {
        return Err(words.blame(fault!("{what} is in compressed rows; have Siconos write it in columns")));
    }
    if words.peek().is_some_and(|word| word.to_ascii_lowercase().ends_with("sparse")) {
        words.next();
        words.skip_rest_of_line();
    }
    let listed = words.word(what)?.eq_ignore_ascii_case("triplet:");
    if listed {
        words.word(what)?;
    }
    expect(words, "nzmax:", what)?;
    words.whole(what)?;
    expect(words, "nnz:", what)?;
    let declared = words.whole(what)?;
    words.skip_rest_of_line();

    let mut triplets = Triplets::new(shape);
    let mut entry = |words: &mut Words, column: Option<usize>| {
        let row = words.whole(what)?;
        let column = column.map_or_else(|| words.whole(what), Ok)?;
        expect(words, ":", what)?;
        if row >= shape.0 || column >= shape.1 {
            return Err(words.blame(fault!("row {row}, column {column} is outside {what}")));
        }
        words.number(what).map(|value| triplets.push(row, column, value))
    };
    if listed {
        (0..declared).try_for_each(|_| entry(words, None))?;
        return Ok(triplets);
    }
    for column in 0..shape.1 {
        // col J : locations FIRST to LAST
        expect(words, "col", what)?;
        words.whole(what)?;
        expect(words, ":", what)?;
        expect(words, "locations", what)?;
        let first = words.number(what)?;
        expect(words, "to", what)?;
        let count = whole(words.number(what)? + 1.0 - first).unwrap_or(0);
        (0..count).try_for_each(|_| entry(words, Some(column)))?;
    }
    match triplets.values.len() {
        found if found == declared => Ok(triplets),
        found => Err(words.blame(fault!("{what} declares {declared} entries, but holds {found}"))),
    }
}
