//! Text with no header: telling a dense matrix from `row column value` lines, and 0-based from 1-based.

use std::collections::HashSet;

use super::{Array, Dense, Shape, Triplets};
use crate::error::{Result, fault, refuse};
use crate::text::Table;
use crate::text::number::{Exact, whole};

const BANNER: &str = "\"%%MatrixMarket matrix coordinate real general\"";

/// How the files of one folder list their entries, as far as those that leave no doubt show it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Conventions {
    /// The first index, if the folder states it.
    stated_base: Option<usize>,
    /// Whether some file counts from 0, and whether some file counts from 1.
    bases: [bool; 2],
    lists: bool,
    size_lines: bool,
}

impl Conventions {
    pub(crate) fn stating(stated_base: Option<usize>) -> Self {
        Self { stated_base, ..Self::default() }
    }

    /// Takes in what an array shows, which must have one of `shapes`.
    pub(crate) fn learn(&mut self, array: &Array, shapes: &[Shape]) {
        let Array::Untyped(table) = array else { return };
        let Some(shape) = table.listed_shape(shapes) else { return };
        let could_be_dense = shapes.contains(&table.shape()) && !table.lists_diagonal(shape);
        let could_be_diagonal = table.rows() == 1 && shape == (3, 3);
        if !(could_be_dense || could_be_diagonal || table.doubtful_heading) {
            self.lists = true;
            self.size_lines |= table.surely_has_size_line(shape);
            table.own_base(shape).into_iter().for_each(|base| self.bases[base] = true);
        }
    }

    fn base(self) -> Option<usize> {
        let [zero, one] = self.bases;
        self.stated_base.or((zero != one).then_some(usize::from(one)))
    }

    /// Whether an array's one line is as well an entry of a 3 by 3 matrix as its diagonal.
    pub(crate) fn could_be_one_entry(self, array: &Array) -> bool {
        matches!(array, Array::Untyped(table) if self.lists
            && matches!(table.entries(), [[row, column, value]] if row == column && *value != 0.0)
            && table.listed_shape(&[(3, 3)]).is_some())
    }
}

impl Table {
    fn shape(&self) -> Shape {
        (self.rows(), self.columns)
    }

    /// The lines as `row column value`; none unless there are three columns.
    fn entries(&self) -> &[[f64; 3]] {
        if self.columns == 3 { self.values.as_chunks().0 } else { &[] }
    }

    /// The same, without a first line that may give the sizes.
    fn sure_entries(&self, shape: Shape) -> &[[f64; 3]] {
        &self.entries()[usize::from(self.may_have_size_line(shape))..]
    }

    pub(crate) fn has_zero_index(&self) -> bool {
        self.entries().iter().any(|&[row, column, _]| row == 0.0 || column == 0.0)
    }

    /// Whether the lines list a whole diagonal. As a dense matrix, two of its columns would be equal.
    fn lists_diagonal(&self, shape: Shape) -> bool {
        shape.0 == shape.1 && self.has_distinct_places() && self.entries().iter().all(|[i, j, _]| i == j)
    }

    /// The size of the mass matrix, or of its diagonal, that the lines hold.
    pub(super) fn order(&self) -> Result<usize> {
        let listed = match self.entries() {
            [] => false,
            [[row, column, _]] if row == column && (*row == 0.0 || *row == 1.0) => {
                refuse!(
                    "its one line could be a diagonal or `row column value`; write the diagonal as a column"
                )
            }
            [_] => false,
            // M has a full diagonal, so three lines of entries are that diagonal.
            [_, _, _] => self.lists_diagonal((3, 3)),
            _ => true,
        };
        if !listed {
            let headed = self.doubtful_heading && self.columns > 1;
            return Ok((self.rows() - usize::from(headed)).max(self.columns));
        }
        let largest = self.entries().iter().fold(0.0, |most: f64, [i, j, _]| most.max(*i).max(*j)) as usize;
        let is_size = self.may_have_size_line((largest, largest)) || !self.has_zero_index();
        Ok(largest.saturating_add(usize::from(!is_size)))
    }

    /// Whether the first line holds the sizes and the number of entries, as in Matrix Market.
    fn may_have_size_line(&self, shape: Shape) -> bool {
        let entries = self.entries();
        entries.len() > 1 && entries[0] == [shape.0, shape.1, entries.len() - 1].map(|count| count as f64)
    }

    /// Whether such a line cannot be the entry in the last corner.
    fn surely_has_size_line(&self, shape: Shape) -> bool {
        self.may_have_size_line(shape) && (self.has_zero_index() || self.repeats_last_corner(shape))
    }

    /// Whether the first line is at the last row and column, and so is a later one.
    fn repeats_last_corner(&self, shape: Shape) -> bool {
        let is_corner = |entry: &[f64; 3]| entry[..2] == [shape.0 as f64, shape.1 as f64];
        matches!(self.entries(), [first, rest @ ..] if is_corner(first) && rest.iter().any(is_corner))
    }

    /// The first index, if a 0 or a last index shows it.
    fn own_base(&self, shape: Shape) -> Option<usize> {
        let is_last = |&[row, column, _]: &[f64; 3]| row == shape.0 as f64 || column == shape.1 as f64;
        if self.has_zero_index() {
            Some(0)
        } else {
            self.sure_entries(shape).iter().any(is_last).then_some(1)
        }
    }

    /// The first of `shapes` whose entries the lines can be.
    fn listed_shape(&self, shapes: &[Shape]) -> Option<Shape> {
        let base = usize::from(!self.has_zero_index());
        let inside = |index: f64, size: usize| whole(index).is_some_and(|index| index < size + base);
        let fits = |&shape: &Shape| {
            self.sure_entries(shape).iter().all(|&[i, j, _]| inside(i, shape.0) && inside(j, shape.1))
        };
        shapes.iter().copied().filter(|_| self.columns == 3).find(fits)
    }

    fn has_distinct_places(&self) -> bool {
        are_distinct(self.entries())
    }

    /// Whether the lines look like a program's list of entries: no zeros, and no place twice.
    fn is_tidy_list(&self) -> bool {
        // MATLAB's `spconvert` takes the size from a last entry, which may be zero.
        self.entries().iter().rev().skip(1).all(|entry| entry[2] != 0.0) && self.has_distinct_places()
    }

    pub(super) fn into_dense(self) -> Dense {
        Dense::by_rows(self.shape(), self.values)
    }

    /// The matrix of one of `shapes` that the lines hold. Where they can hold two, it is refused.
    pub(super) fn interpret(
        mut self,
        shapes: &[Shape],
        conventions: Conventions,
        notes: &mut Vec<String>,
    ) -> Result<Array> {
        let listed = self.listed_shape(shapes);
        if self.doubtful_heading && listed.is_some() {
            let error = fault!(
                "0, 1, 2 could be pandas' numbering of the columns or an entry; save the file with \
                 header=False, or move the entry further down"
            );
            return Err(self.blame(0, error));
        }
        if self.doubtful_heading
            && !shapes.contains(&self.shape())
            && shapes.contains(&(self.rows() - 1, self.columns))
        {
            self.drop_heading(notes);
        }
        if shapes.contains(&self.shape()) {
            match listed {
                Some(shape) if self.is_list_rather_than_dense(shape, conventions)? => {
                    notes.push(
                        "took its three columns as `row column value`, not as a dense matrix".to_owned(),
                    );
                }
                _ => return Ok(Array::Dense(self.into_dense())),
            }
        } else if !matches!(self.columns, 0 | 3) {
            let ((m, n), (rows, columns), hint) = (self.shape(), shapes[0], self.comma_hint());
            refuse!("it is {m} by {n}, but the vectors call for {rows} by {columns}{hint}");
        }
        let shape = listed.unwrap_or(shapes[0]);
        if matches!(shapes, &[first, turned] if first != turned && listed == Some(first) && self.listed_shape(&[turned]).is_some())
        {
            notes.push("its indices fit its transpose too; took a row for each degree of freedom".to_owned());
        }
        let skip = self.size_lines(shape, conventions, notes)?;
        let base = match conventions.stated_base.or(self.own_base(shape)).or(conventions.base()) {
            Some(base) => base,
            None if listed.is_none() || self.entries()[skip..].iter().all(|entry| entry[2] == 0.0) => 1,
            None => refuse!(
                "its indices could count from 0 or from 1, and the other files do not settle it; put \
                 {{\"index_base\": 0}} or 1 in meta.json, or save it as Matrix Market"
            ),
        };
        if base == 0 && conventions.stated_base.is_none() && !self.values.is_empty() {
            notes.push("counted indices from 0".to_owned());
        }
        self.triplets(shape, base, skip).map(Array::Triplets)
    }

    /// Decides for lines that fit both ways.
    fn is_list_rather_than_dense(&self, shape: Shape, conventions: Conventions) -> Result<bool> {
        // The zeros of a dense Jacobian make a poor list: places repeat, or values are 0.
        let plausible = !self.has_zero_index()
            || self.is_tidy_list()
            || conventions.base() == Some(0) && self.has_distinct_places();
        if self.is_symmetric() || !plausible {
            return Ok(false);
        }
        let like_the_others =
            conventions.base().is_some_and(|base| self.own_base(shape).is_none_or(|own| own == base));
        if self.lists_diagonal(shape) || self.is_tidy_list() && like_the_others {
            return Ok(true);
        }
        refuse!(
            "it could be a dense {} by 3 matrix or `row column value` lines; save it as Matrix Market, whose \
             header tells",
            self.rows()
        )
    }

    /// 1 if the first line gives the sizes, and 0 if it is an entry.
    fn size_lines(&self, shape: Shape, conventions: Conventions, notes: &mut Vec<String>) -> Result<usize> {
        let sized = self.may_have_size_line(shape);
        if self.surely_has_size_line(shape)
            || sized && (conventions.size_lines || conventions.base() == Some(0))
        {
            notes.push("took its first line as the numbers of rows, columns and entries".to_owned());
            return Ok(1);
        }
        // A list that repeats no other place is no sum of parts: it has lost or gained lines under its sizes.
        let miscounted = self.repeats_last_corner(shape)
            && whole(self.entries()[0][2]).is_some()
            && are_distinct(&self.entries()[1..]);
        if !(sized || miscounted) {
            return Ok(0);
        }
        let error = fault!(
            "it could be an entry, or the numbers of rows, columns and entries; move an entry further down, \
             or put the header {BANNER} above the sizes"
        );
        Err(self.blame(0, error))
    }

    fn is_symmetric(&self) -> bool {
        matches!(self.entries(), [[_, a, b], [c, _, d], [e, f, _]] if (a, b, d) == (c, e, f))
    }

    /// The lines after the first `skip` as entries of a matrix, with indices counted from `base`.
    pub(crate) fn triplets(&self, shape: Shape, base: usize, skip: usize) -> Result<Triplets> {
        if !matches!(self.columns, 0 | 3) {
            let (found, hint) = (self.columns, self.comma_hint());
            return Err(self.blame(0, fault!("expected `row column value`, found {found} numbers{hint}")));
        }
        let count = self.entries().len() - skip;
        let (rows, columns, values) =
            (Vec::with_capacity(count), Vec::with_capacity(count), Vec::with_capacity(count));
        let mut triplets = Triplets { shape, rows, columns, values };
        let index = |value: f64, size: usize| whole(value)?.checked_sub(base).filter(|&index| index < size);
        for (line, &[row, column, value]) in self.entries().iter().enumerate().skip(skip) {
            let (Some(i), Some(j)) = (index(row, shape.0), index(column, shape.1)) else {
                let (row, column, (m, n)) = (Exact(row), Exact(column), shape);
                let error = fault!(
                    "row {row}, column {column} is no entry of a {m} by {n} matrix with indices from {base}"
                );
                return Err(self.blame(line, error));
            };
            triplets.push(i, j, value);
        }
        Ok(triplets)
    }
}

fn are_distinct(entries: &[[f64; 3]]) -> bool {
    let mut places = HashSet::new();
    entries.iter().all(|[row, column, _]| places.insert((row.to_bits(), column.to_bits())))
}
