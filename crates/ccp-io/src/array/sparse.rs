//! Sparse storage, checked and tidied in linear time.

use sprs::{CsMat, CsMatView};

use super::Shape;
use crate::error::{Result, refuse};

/// Zero-based entries in any order. Duplicates add up.
pub(crate) struct Triplets {
    pub(crate) shape: Shape,
    pub(crate) rows: Vec<usize>,
    pub(crate) columns: Vec<usize>,
    pub(crate) values: Vec<f64>,
}

impl Triplets {
    pub(crate) fn new(shape: Shape) -> Self {
        Self { shape, rows: Vec::new(), columns: Vec::new(), values: Vec::new() }
    }

    #[inline]
    pub(crate) fn push(&mut self, row: usize, column: usize, value: f64) {
        self.rows.push(row);
        self.columns.push(column);
        self.values.push(value);
    }

    pub(crate) fn fills_both_triangles(&self) -> bool {
        let places = || self.rows.iter().zip(&self.columns);
        places().any(|(row, column)| row < column) && places().any(|(row, column)| row > column)
    }

    /// Adds `sign` times the transpose of what lies off the diagonal.
    pub(crate) fn mirror(&mut self, sign: f64) {
        for entry in 0..self.values.len() {
            if self.rows[entry] != self.columns[entry] {
                self.push(self.columns[entry], self.rows[entry], sign * self.values[entry]);
            }
        }
    }

    /// Allocates for the shape, which the caller has checked.
    pub(crate) fn into_matrix(self) -> Result<CsMat<f64>> {
        let Self { shape, rows, columns, values } = self;
        if rows.len() != values.len() || columns.len() != values.len() {
            refuse!(
                "it has {} row indices, {} column indices and {} values",
                rows.len(),
                columns.len(),
                values.len()
            );
        }
        if let Some(entry) =
            (0..values.len()).find(|&entry| rows[entry] >= shape.0 || columns[entry] >= shape.1)
        {
            let (row, column, (m, n)) = (rows[entry], columns[entry], shape);
            refuse!(
                "entry {entry} is at row {row}, column {column}, outside the {m} by {n} matrix (indices count from 0)"
            );
        }
        // Entries that come line by line stay where they are.
        let by_rows = rows.is_sorted();
        let (lines, outer, inner) = if by_rows { (shape.0, rows, columns) } else { (shape.1, columns, rows) };
        let mut starts = vec![0; lines + 1];
        outer.iter().for_each(|&line| starts[line + 1] += 1);
        (0..lines).for_each(|line| starts[line + 1] += starts[line]);
        if by_rows || outer.is_sorted() {
            return Compressed { shape, by_rows, starts, indices: inner, values }.into_matrix();
        }
        let (mut next, mut indices, mut sorted) =
            (starts.clone(), vec![0; values.len()], vec![0.0; values.len()]);
        for ((line, index), value) in outer.into_iter().zip(inner).zip(values) {
            (indices[next[line]], sorted[next[line]]) = (index, value);
            next[line] += 1;
        }
        Compressed { shape, by_rows, starts, indices, values: sorted }.into_matrix()
    }
}

/// Compressed rows or columns, perhaps unsorted, with duplicates, or padded at the end.
pub(crate) struct Compressed {
    pub(crate) shape: Shape,
    pub(crate) by_rows: bool,
    pub(crate) starts: Vec<usize>,
    pub(crate) indices: Vec<usize>,
    pub(crate) values: Vec<f64>,
}

impl Compressed {
    /// Keeps the three arrays: a tidy matrix is only checked.
    pub(crate) fn into_matrix(mut self) -> Result<CsMat<f64>> {
        let (m, n) = self.shape;
        let (lines, width, line_name) = if self.by_rows { (m, n, "row") } else { (n, m, "column") };
        if self.starts.len() <= lines {
            refuse!("it has {} {line_name} pointers for {lines} {line_name}s", self.starts.len());
        }
        self.starts.truncate(lines + 1);
        if self.starts[0] != 0 || !self.starts.is_sorted() {
            refuse!("its {line_name} pointers must start at 0 and never fall");
        }
        let (entries, stored) = (self.starts[lines], self.indices.len().min(self.values.len()));
        if entries > stored {
            refuse!("its {line_name} pointers declare {entries} entries, but it holds {stored}");
        }
        self.indices.truncate(entries);
        self.values.truncate(entries);
        let mut tidy = true;
        for (line, ends) in self.starts.windows(2).enumerate() {
            let indices = &self.indices[ends[0]..ends[1]];
            let ascending = indices.is_sorted_by(|a, b| a < b);
            let largest = if ascending { indices.last() } else { indices.iter().max() };
            if let Some(index) = largest.filter(|&&index| index >= width) {
                refuse!(
                    "{line_name} {line} has the index {index}, outside the {m} by {n} matrix (indices count from 0)"
                );
            }
            tidy &= ascending;
        }
        if !tidy {
            self.sort_and_merge();
        }
        let build = if self.by_rows { CsMat::new } else { CsMat::new_csc };
        Ok(build(self.shape, self.starts, self.indices, self.values))
    }

    fn sort_and_merge(&mut self) {
        let (mut kept, mut from, mut entries) = (0, 0, Vec::new());
        for end in &mut self.starts[1..] {
            entries.clear();
            entries.extend((from..*end).map(|entry| (self.indices[entry], self.values[entry])));
            entries.sort_by_key(|entry| entry.0);
            for same in entries.chunk_by(|a, b| a.0 == b.0) {
                self.indices[kept] = same[0].0;
                self.values[kept] = same.iter().map(|entry| entry.1).sum();
                kept += 1;
            }
            from = std::mem::replace(end, kept);
        }
        self.indices.truncate(kept);
        self.values.truncate(kept);
    }
}

/// The sum of `blocks`, each placed with its first entry at the given row and column.
pub(crate) fn from_blocks(shape: Shape, blocks: &[(Shape, CsMatView<f64>)]) -> Result<CsMat<f64>> {
    let mut triplets = Triplets::new(shape);
    for ((top, left), block) in blocks {
        block.iter().for_each(|(&value, (row, column))| triplets.push(top + row, left + column, value));
    }
    triplets.into_matrix()
}
