//! Text with no header: telling a dense matrix from `row column value` lines, and 0-based from 1-based.

use std::collections::HashSet;

use super::{Array, Dense, Shape, Triplets, Wanted};
use crate::error::{Result, fault, refuse};
use crate::text::Table;
use crate::text::number::{Exact, whole};

impl Table {
    /// The lines as `row column value`; none unless there are three columns.
    fn entries(&self) -> &[[f64; 3]] {
        if self.columns == 3 { self.values.as_chunks().0 } else { &[] }
    }

    pub(crate) fn has_zero_index(&self) -> bool {
        self.entries().iter().any(|&[row, column, _]| row == 0.0 || column == 0.0)
    }

    /// Whether the lines, taken as those of a square matrix, are entries counted from 0.
    pub(crate) fn counts_from_zero(&self) -> bool {
        self.lists_square_matrix() && self.has_zero_index()
    }

    /// M and N have a full diagonal, so three lines of entries are that diagonal.
    fn lists_square_matrix(&self) -> bool {
        match self.entries() {
            [] => false,
            [[row, column, _]] => row == column && (*row == 0.0 || *row == 1.0),
            entries @ [first, second, _] => {
                first[0] != second[0] && entries.iter().all(|[row, column, _]| row == column)
            }
            _ => true,
        }
    }

    /// The size of the square matrix, or of the diagonal, that the lines hold.
    pub(super) fn order(&self, base: usize) -> Result<usize> {
        if !self.lists_square_matrix() {
            return Ok(self.rows().max(self.columns));
        }
        if self.rows() == 1 {
            refuse!("its one line could be a diagonal or `row column value`; write the diagonal as a column");
        }
        let largest =
            self.entries().iter().fold(0.0, |most: f64, [row, column, _]| most.max(*row).max(*column));
        let largest = largest as usize;
        Ok(if self.has_header((largest, largest)) { largest } else { largest.saturating_add(1) - base })
    }

    /// Whether the first line gives the sizes and the number of entries, as in Matrix Market.
    fn has_header(&self, shape: Shape) -> bool {
        let entries = self.entries();
        entries.len() > 1 && entries[0] == [shape.0, shape.1, entries.len() - 1].map(|count| count as f64)
    }

    fn base(&self, wanted: Wanted, skip: usize) -> usize {
        let (rows, columns) = (wanted.shape.0 as f64, wanted.shape.1 as f64);
        match &self.entries()[skip..] {
            entries if entries.iter().any(|&[row, column, _]| row == 0.0 || column == 0.0) => 0,
            entries if entries.iter().any(|&[row, column, _]| row == rows || column == columns) => 1,
            _ => wanted.base,
        }
    }

    fn entries_fit(&self, wanted: Wanted) -> bool {
        let skip = usize::from(self.has_header(wanted.shape));
        let base = self.base(wanted, skip);
        let inside =
            |index: f64, size: usize| whole(index).is_some_and(|index| (base..size + base).contains(&index));
        self.columns == 3
            && self.entries()[skip..]
                .iter()
                .all(|&[i, j, _]| inside(i, wanted.shape.0) && inside(j, wanted.shape.1))
    }

    /// Whether the lines are a matrix of the wanted shape, and not more plainly its transpose.
    pub(super) fn fits(&self, wanted: Wanted) -> bool {
        let (shape, turned) = ((self.rows(), self.columns), wanted.turned());
        if shape == wanted.shape {
            self.entries_fit(wanted)
                || self.has_zero_index()
                || !self.entries_fit(turned)
                || !self.is_tidy_list()
        } else {
            self.entries_fit(wanted) && (shape != turned.shape || self.is_tidy_list())
        }
    }

    /// Whether the lines look like a program's list of entries: no zeros, and no place twice.
    fn is_tidy_list(&self) -> bool {
        let mut places = HashSet::new();
        let entries = self.entries();
        // MATLAB's `spconvert` takes the size from a last entry, which may be zero.
        let inner = &entries[..entries.len().saturating_sub(1)];
        inner.iter().all(|entry| entry[2] != 0.0)
            && entries.iter().all(|[row, column, _]| places.insert((row.to_bits(), column.to_bits())))
    }

    pub(super) fn into_dense(self) -> Dense {
        Dense::by_rows((self.rows(), self.columns), self.values)
    }

    pub(super) fn interpret(self, wanted: Wanted, notes: &mut Vec<String>) -> Result<Array> {
        let shape = (self.rows(), self.columns);
        if shape == wanted.shape {
            if !(self.entries_fit(wanted) && self.is_tidy_list()) || self.is_symmetric() {
                return Ok(Array::Dense(self.into_dense()));
            }
            let diagonal = self.entries().iter().all(|[row, column, _]| row == column);
            if self.has_zero_index() && wanted.base == 1 && !diagonal {
                refuse!(
                    "it could be a dense {} by 3 matrix or `row column value` lines; save it as Matrix Market",
                    shape.0
                );
            }
            notes.push("took its three columns as `row column value`, not as a dense matrix".to_owned());
        } else if !matches!(self.columns, 0 | 3) {
            let ((m, n), (rows, columns), hint) = (shape, wanted.shape, self.comma_hint());
            refuse!("it is {m} by {n}, but the vectors call for {rows} by {columns}{hint}");
        }
        let skip = usize::from(self.has_header(wanted.shape));
        if skip == 1 {
            notes.push("took its first line as the numbers of rows, columns and entries".to_owned());
        }
        let base = self.base(wanted, skip);
        if base == 0 && !self.values.is_empty() {
            notes.push("counted indices from 0".to_owned());
        }
        self.triplets(wanted.shape, base, skip).map(Array::Triplets)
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
