//! A compressed matrix that is filled line by line, in the memory of the last step's.

use ccp_core::{Indices, MatrixView};

#[derive(Debug)]
pub(super) struct Compressed {
    starts: Vec<usize>,
    indices: Vec<usize>,
    pub(super) values: Vec<f64>,
}

impl Default for Compressed {
    fn default() -> Self {
        Self { starts: vec![0], indices: Vec::new(), values: Vec::new() }
    }
}

impl Compressed {
    pub(super) fn clear(&mut self) {
        self.starts.truncate(1);
        self.indices.clear();
        self.values.clear();
    }

    /// Adds a line, without the entries up to `negligible` in size.
    pub(super) fn push(&mut self, entries: impl ExactSizeIterator<Item = (usize, f64)>, negligible: f64) {
        let (first, mut kept) = (self.values.len(), 0);
        self.indices.resize(first + entries.len(), 0);
        self.values.resize(first + entries.len(), 0.0);
        let (indices, values) = (&mut self.indices[first..], &mut self.values[first..]);
        // Zeros come in no order that the processor could foresee, so there is no branch on them.
        for entry in entries {
            (indices[kept], values[kept]) = entry;
            kept += usize::from(entry.1.abs() > negligible || entry.1.is_nan());
        }
        self.indices.truncate(first + kept);
        self.values.truncate(first + kept);
        self.starts.push(first + kept);
    }

    pub(super) fn lines(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn line(&self, line: usize) -> impl ExactSizeIterator<Item = (usize, f64)> {
        let range = self.starts[line]..self.starts[line + 1];
        self.indices[range.clone()].iter().copied().zip(self.values[range].iter().copied())
    }

    pub(super) fn dot(&self, line: usize, vector: &[f64]) -> f64 {
        self.line(line).map(|(index, value)| value * vector[index]).sum()
    }

    /// The matrix whose columns are the lines.
    pub(super) fn view(&self, rows: usize) -> MatrixView<'_> {
        let (starts, indices) = (Indices::Usize(&self.starts), Indices::Usize(&self.indices));
        MatrixView::compressed_columns(rows, self.lines(), starts, indices, &self.values)
    }
}
