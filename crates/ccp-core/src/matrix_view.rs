//! A matrix in its owner's memory, and reading it into compressed columns.

use sprs::{CsMat, TriMat};

use crate::{ProblemError, mirrored, validate};

/// Up to this many entries, a dense matrix reserves room for all, so that it may gain some later.
const RESERVED_ENTRIES: usize = 1 << 16;

/// The integers of a compressed matrix, in the type that their owner has.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Indices<'a> {
    /// As in SciPy, Eigen and MuJoCo.
    I32(&'a [i32]),
    /// As in SciPy's large matrices.
    I64(&'a [i64]),
    /// As in Rust.
    Usize(&'a [usize]),
}

impl Indices<'_> {
    fn len(self) -> usize {
        match self {
            Self::I32(values) => values.len(),
            Self::I64(values) => values.len(),
            Self::Usize(values) => values.len(),
        }
    }

    /// Replaces `out` by the first so many.
    fn copy(self, count: usize, out: &mut Vec<usize>) {
        out.clear();
        match self {
            Self::Usize(values) => out.extend_from_slice(&values[..count]),
            _ => out.extend((0..count).map(|at| self.at(at))),
        }
    }

    fn starts_with(self, others: &[usize]) -> bool {
        match self {
            Self::Usize(values) => values.starts_with(others),
            _ => {
                self.len() >= others.len()
                    && others.iter().enumerate().all(|(at, &other)| self.at(at) == other)
            }
        }
    }

    /// A negative one becomes too large for any matrix.
    #[inline(always)]
    fn at(self, at: usize) -> usize {
        match self {
            Self::I32(values) => values[at] as usize,
            Self::I64(values) => usize::try_from(values[at]).unwrap_or(usize::MAX),
            Self::Usize(values) => values[at],
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum Layout<'a> {
    Diagonal,
    Dense,
    Compressed { starts: Indices<'a>, indices: Indices<'a> },
}

/// A borrowed matrix: diagonal, dense or compressed. It is checked when it is read.
#[derive(Debug, Clone, Copy)]
pub struct MatrixView<'a> {
    shape: (usize, usize),
    /// Whether the stored lines are rows.
    by_rows: bool,
    layout: Layout<'a>,
    values: &'a [f64],
    mirror: Option<bool>,
}

/// The starts, the indices and the values of a compressed matrix.
pub(crate) type Storage = (Vec<usize>, Vec<usize>, Vec<f64>);

impl<'a> MatrixView<'a> {
    /// A square matrix with these entries on its diagonal.
    pub fn diagonal(values: &'a [f64]) -> Self {
        Self { layout: Layout::Diagonal, ..Self::dense_columns(values.len(), values.len(), values) }
    }

    /// Every entry, column after column.
    pub fn dense_columns(rows: usize, columns: usize, values: &'a [f64]) -> Self {
        Self { shape: (rows, columns), by_rows: false, layout: Layout::Dense, values, mirror: None }
    }

    /// Every entry, row after row.
    pub fn dense_rows(rows: usize, columns: usize, values: &'a [f64]) -> Self {
        Self::dense_columns(columns, rows, values).transposed()
    }

    /// Column j has the entries from `starts[j]` up to `starts[j + 1]`, in any order. Duplicates are summed.
    pub fn compressed_columns(
        rows: usize,
        columns: usize,
        starts: Indices<'a>,
        indices: Indices<'a>,
        values: &'a [f64],
    ) -> Self {
        Self { layout: Layout::Compressed { starts, indices }, ..Self::dense_columns(rows, columns, values) }
    }

    /// The same by rows.
    pub fn compressed_rows(
        rows: usize,
        columns: usize,
        starts: Indices<'a>,
        indices: Indices<'a>,
        values: &'a [f64],
    ) -> Self {
        Self::compressed_columns(columns, rows, starts, indices, values).transposed()
    }

    /// The transpose, such as D of a Jacobian.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { shape: (self.shape.1, self.shape.0), by_rows: !self.by_rows, ..self }
    }

    /// Says whether entries in one triangle only are half of a symmetric matrix; see [`mirrored`].
    #[must_use]
    pub fn with_mirror(self, mirror: impl Into<Option<bool>>) -> Self {
        Self { mirror: mirror.into(), ..self }
    }

    /// The square matrix that it stands for, by columns.
    pub(crate) fn read_whole(&self, field: &'static str) -> Result<CsMat<f64>, ProblemError> {
        let stored = self.read(field, Default::default())?;
        Ok(mirrored(field, &stored, self.mirror)?.unwrap_or(stored))
    }

    pub(crate) fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// Whether its owner says that it is no half of a symmetric matrix.
    pub(crate) fn is_whole(&self) -> bool {
        self.mirror == Some(false)
    }

    pub(crate) fn is_diagonal(&self) -> bool {
        matches!(self.layout, Layout::Diagonal)
    }

    pub(crate) fn is_zero_diagonal(&self) -> bool {
        self.is_diagonal() && crate::norm::is_zero(self.values)
    }

    /// Copies the values into a matrix, if that stores the same entries in the same order.
    pub(crate) fn overwrite_values(&self, matrix: &mut CsMat<f64>) -> bool {
        let (count, own_starts) = (matrix.nnz(), matrix.indptr().into_raw_storage());
        let counts_up = |values: &[usize]| values.iter().enumerate().all(|(at, &value)| at == value);
        let is_same = self.shape == matrix.shape()
            && self.values.len() >= count
            && match self.layout {
                Layout::Diagonal => counts_up(own_starts) && counts_up(matrix.indices()),
                Layout::Compressed { starts, indices } => {
                    (self.by_rows == matrix.is_csr() && starts.len() == own_starts.len())
                        && (starts.starts_with(own_starts) && indices.starts_with(matrix.indices()))
                }
                Layout::Dense => false,
            };
        if is_same {
            matrix.data_mut().copy_from_slice(&self.values[..count]);
        }
        is_same
    }

    /// Compressed columns as they are, if they are in order. Else it gives the memory back.
    fn copy_columns(&self, (mut starts, mut rows, mut values): Storage) -> Result<CsMat<f64>, Storage> {
        let Layout::Compressed { starts: given, indices } = self.layout else {
            return Err((starts, rows, values));
        };
        let fits = !self.by_rows && Some(given.len()) == self.shape.1.checked_add(1) && given.at(0) == 0;
        let count = if fits { given.at(self.shape.1) } else { usize::MAX };
        if count > indices.len().min(self.values.len()) || validate::indexable("", self.shape.0, "").is_err()
        {
            return Err((starts, rows, values));
        }
        let room = self.values.len().min(RESERVED_ENTRIES);
        rows.reserve(room.saturating_sub(rows.len()));
        values.reserve(room.saturating_sub(values.len()));
        given.copy(given.len(), &mut starts);
        indices.copy(count, &mut rows);
        self.values[..count].clone_into(&mut values);
        if !starts.is_sorted() {
            return Err((starts, rows, values));
        }
        CsMat::try_new_csc(self.shape, starts, rows, values)
            .map_err(|(starts, rows, values, _)| (starts, rows, values))
    }

    /// The number of stored lines, and their length.
    fn lines(&self) -> (usize, usize) {
        if self.by_rows { self.shape } else { (self.shape.1, self.shape.0) }
    }

    fn check(&self, field: &'static str) -> Result<(), ProblemError> {
        let ((rows, columns), (lines, length), stored) = (self.shape, self.lines(), self.values.len());
        validate::indexable(field, rows, "rows")?;
        validate::indexable(field, columns, "columns")?;
        let refuse = |cause: String| Err(ProblemError::new(field, cause));
        let (line, across) = if self.by_rows { ("row", "columns") } else { ("column", "rows") };
        let (starts, indices) = match self.layout {
            Layout::Dense if rows.checked_mul(columns) != Some(stored) => {
                return refuse(format!("is {rows}×{columns} and dense, but has {stored} values"));
            }
            Layout::Compressed { starts, indices } => (starts, indices),
            _ => return Ok(()),
        };
        if starts.len() != lines + 1 {
            return refuse(format!(
                "has {lines} {line}s, so it needs {} starts, not {}",
                lines + 1,
                starts.len()
            ));
        }
        let stored = stored.min(indices.len());
        for at in 0..lines {
            let (first, end) = (starts.at(at), starts.at(at + 1));
            if first > end || end > stored || (at == 0 && first != 0) {
                let range = format!("{} to {}", first as isize, end as isize);
                return refuse(format!(
                    "{line} {at} runs from entry {range}, but the starts must rise from 0 to at most {stored}"
                ));
            }
            if let Some(index) = (first..end).map(|entry| indices.at(entry)).find(|&index| index >= length) {
                return refuse(format!(
                    "{line} {at} has the index {}, but there are {length} {across}",
                    index as isize
                ));
            }
        }
        Ok(())
    }

    /// Calls `visit` with the line, the index and the value of each entry, except a dense matrix's zeros.
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, usize, f64)) {
        let ((lines, length), values) = (self.lines(), self.values);
        match self.layout {
            Layout::Diagonal => values.iter().enumerate().for_each(|(at, &value)| visit(at, at, value)),
            Layout::Dense => {
                for (line, values) in values.chunks_exact(length.max(1)).enumerate() {
                    let entries = values.iter().enumerate().filter(|(_, value)| **value != 0.0);
                    entries.for_each(|(index, &value)| visit(line, index, value));
                }
            }
            Layout::Compressed { starts, indices } => {
                for line in 0..lines {
                    (starts.at(line)..starts.at(line + 1))
                        .for_each(|at| visit(line, indices.at(at), values[at]));
                }
            }
        }
    }

    /// The matrix by columns, in the memory of `storage`.
    pub(crate) fn read(&self, field: &'static str, storage: Storage) -> Result<CsMat<f64>, ProblemError> {
        let storage = match self.copy_columns(storage) {
            Ok(matrix) => return Ok(matrix),
            Err(storage) => storage,
        };
        self.check(field)?;
        let ((mut starts, mut rows, mut values), by_rows) = (storage, self.by_rows);
        let place = |line, index| if by_rows { (line, index) } else { (index, line) };
        // One place late, so that filling a column moves its start to where its end belongs.
        starts.clear();
        starts.resize(self.shape.1 + 2, 0);
        self.for_each(|line, index, _| starts[place(line, index).1 + 2] += 1);
        (1..starts.len()).for_each(|column| starts[column] += starts[column - 1]);
        let (entries, room) = (starts.pop().unwrap_or(0), self.values.len().min(RESERVED_ENTRIES));
        rows.reserve(room.saturating_sub(rows.len()));
        values.reserve(room.saturating_sub(values.len()));
        rows.resize(entries, 0);
        values.resize(entries, 0.0);
        self.for_each(|line, index, value| {
            let (row, column) = place(line, index);
            let at = &mut starts[column + 1];
            (rows[*at], values[*at]) = (row, value);
            *at += 1;
        });
        Ok(CsMat::try_new_csc(self.shape, starts, rows, values).unwrap_or_else(
            |(starts, rows, values, _)| {
                let counts = starts.windows(2).map(|ends| ends[1] - ends[0]).enumerate();
                let columns = counts.flat_map(|(column, count)| std::iter::repeat_n(column, count)).collect();
                TriMat::from_triplets(self.shape, rows, columns, values).to_csc()
            },
        ))
    }
}
