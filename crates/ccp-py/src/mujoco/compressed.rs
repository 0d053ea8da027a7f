//! A compressed matrix that is filled line by line, in the memory of the last step's.

use ccp_core::{Indices, MatrixView};

/// The entries of a dense line that are looked at together. A robot's rows are mostly long runs of zeros.
const RUN: usize = 4;

/// Its indices and values only grow, and go on beyond the last line.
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

/// The free end of the matrix.
struct Tail<'a> {
    indices: &'a mut [usize],
    values: &'a mut [f64],
    end: usize,
}

impl Tail<'_> {
    /// Zeros come in no order that the processor could foresee, so there is no branch on them.
    #[inline(always)]
    fn add(&mut self, index: usize, value: f64, negligible: f64) {
        (self.indices[self.end], self.values[self.end]) = (index, value);
        self.end += usize::from(value.abs() > negligible || value.is_nan());
    }
}

impl Compressed {
    pub(super) fn clear(&mut self) {
        self.starts.truncate(1);
    }

    /// Adds a line of at most so many entries.
    #[inline(always)]
    fn push_with(&mut self, most: usize, fill: impl FnOnce(&mut Tail)) {
        let end = self.starts[self.lines()];
        if self.values.len() < end + most {
            self.indices.resize(end + most, 0);
            self.values.resize(end + most, 0.0);
        }
        let mut tail = Tail { indices: &mut self.indices, values: &mut self.values, end };
        fill(&mut tail);
        self.starts.push(tail.end);
    }

    /// Adds a line, without the entries up to `negligible` in size.
    pub(super) fn push(&mut self, entries: impl ExactSizeIterator<Item = (usize, f64)>, negligible: f64) {
        self.push_with(entries.len(), |tail| {
            entries.for_each(|(index, value)| tail.add(index, value, negligible))
        });
    }

    /// The same for a line that has every entry.
    pub(super) fn push_dense(&mut self, line: &[f64], negligible: f64) {
        let (runs, rest) = line.as_chunks::<RUN>();
        self.push_with(line.len(), |tail| {
            for (run, values) in runs.iter().enumerate() {
                if values.iter().fold(0, |bits, value| bits | value.to_bits() << 1) != 0 {
                    (0..RUN).for_each(|at| tail.add(RUN * run + at, values[at], negligible));
                }
            }
            (RUN * runs.len()..).zip(rest).for_each(|(index, &value)| tail.add(index, value, negligible));
        });
    }

    pub(super) fn lines(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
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
