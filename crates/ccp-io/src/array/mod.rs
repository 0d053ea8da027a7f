//! Arrays as files store them. Nothing is allocated for a declared size until it has been checked
//! against the size that the rest of the problem asks for.

mod sparse;
mod untyped;

use sprs::CsMat;

pub(crate) use sparse::{Compressed, Triplets, from_blocks};
pub(crate) use untyped::Conventions;

use crate::error::{Result, refuse};
use crate::text::Table;

/// Rows and columns.
pub(crate) type Shape = (usize, usize);

pub(crate) enum Array {
    Dense(Dense),
    Triplets(Triplets),
    /// Matrix Market's entries, with the first index that they show. One that shows none was counted from 1.
    Market(Triplets, Option<usize>),
    Compressed(Compressed),
    /// Text with no header: a dense matrix or `row column value` lines.
    Untyped(Table),
}

pub(crate) struct Dense {
    shape: Shape,
    by_rows: bool,
    values: Vec<f64>,
}

impl Dense {
    /// `values` must fill `shape`.
    pub(crate) fn by_rows(shape: Shape, values: Vec<f64>) -> Self {
        Self { shape, by_rows: true, values }
    }

    /// `values` must fill `shape`.
    pub(crate) fn by_columns(shape: Shape, values: Vec<f64>) -> Self {
        Self { shape, by_rows: false, values }
    }

    fn to_sparse(&self) -> CsMat<f64> {
        let (outer, inner) = if self.by_rows { self.shape } else { (self.shape.1, self.shape.0) };
        let (mut starts, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for line in 0..outer {
            for (index, &value) in self.values[line * inner..][..inner].iter().enumerate() {
                if value != 0.0 {
                    indices.push(index);
                    values.push(value);
                }
            }
            starts.push(values.len());
        }
        let build = if self.by_rows { CsMat::new } else { CsMat::new_csc };
        build(self.shape, starts, indices, values)
    }
}

/// What a matrix must be, given the rest of the problem.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub(crate) shape: Shape,
    pub(crate) conventions: Conventions,
}

impl Wanted {
    /// For a matrix that has no other text files beside it.
    pub(crate) fn alone(shape: Shape) -> Self {
        Self { shape, conventions: Conventions::default() }
    }
}

impl Array {
    pub(crate) fn vector(values: Vec<f64>) -> Self {
        Self::Dense(Dense::by_columns((values.len(), 1), values))
    }

    pub(crate) fn matrix(matrix: CsMat<f64>) -> Self {
        let (shape, by_rows) = (matrix.shape(), matrix.is_csr());
        let (starts, indices, values) = matrix.into_raw_storage();
        Self::Compressed(Compressed { shape, by_rows, starts, indices, values })
    }

    /// The declared shape; for text with no header, that of its lines.
    pub(crate) fn shape(&self) -> Shape {
        match self {
            Self::Dense(dense) => dense.shape,
            Self::Triplets(triplets) | Self::Market(triplets, _) => triplets.shape,
            Self::Compressed(compressed) => compressed.shape,
            Self::Untyped(table) => (table.rows(), table.columns),
        }
    }

    /// How many numbers the file really holds for it.
    pub(crate) fn stored(&self) -> usize {
        match self {
            Self::Dense(dense) => dense.values.len(),
            Self::Triplets(triplets) | Self::Market(triplets, _) => triplets.values.len(),
            Self::Compressed(compressed) => compressed.values.len() + compressed.starts.len(),
            Self::Untyped(table) => table.values.len(),
        }
    }

    /// Whether it has rows and columns.
    pub(crate) fn has_entries(&self) -> bool {
        self.length() != Some(0)
    }

    /// Whether it is text with no lines, as a failed export leaves, where `shape` calls for entries.
    pub(crate) fn is_blank_for(&self, shape: Shape) -> bool {
        matches!(self, Self::Untyped(table) if table.values.is_empty()) && shape.0.min(shape.1) > 0
    }

    /// The length of a row, a column or an empty array.
    fn length(&self) -> Option<usize> {
        match self.shape() {
            (0, _) | (_, 0) => Some(0),
            (1, length) | (length, 1) => Some(length),
            _ => None,
        }
    }

    /// The values of a row or column no longer than `longest`.
    pub(crate) fn into_vector(mut self, longest: usize) -> Result<Vec<f64>> {
        if let Self::Untyped(table) = &mut self
            && table.doubtful_heading
            && table.rows() == 2
            && table.columns > 1
        {
            table.drop_heading(&mut Vec::new());
        }
        let shape = self.shape();
        let Some(length) = self.length() else {
            let hint = if let Self::Untyped(table) = &self { table.comma_hint() } else { "" };
            refuse!("expected one row or one column, found {} by {}{hint}", shape.0, shape.1);
        };
        if length > longest {
            refuse!("it declares {length} entries, which the data does not back");
        }
        match self {
            Self::Dense(Dense { values, .. }) | Self::Untyped(Table { values, .. }) => Ok(values),
            _ if length == 0 => Ok(Vec::new()),
            sparse => {
                let mut values = vec![0.0; length];
                for (&value, (row, column)) in &sparse.into_declared()? {
                    values[row + column] = value;
                }
                Ok(values)
            }
        }
    }

    /// The values, row by row, of a table of this shape or of one long vector.
    pub(crate) fn into_rows(self, (rows, columns): Shape) -> Result<Vec<f64>> {
        match (self.shape(), self) {
            (_, flat) if flat.length() == Some(rows * columns) => flat.into_vector(rows * columns),
            (shape, Self::Untyped(table)) if shape == (rows, columns) => Ok(table.values),
            (shape, Self::Dense(dense)) if shape == (rows, columns) && dense.by_rows => Ok(dense.values),
            (shape, array) if shape == (rows, columns) => {
                let mut values = vec![0.0; rows * columns];
                for (&value, (row, column)) in &array.into_declared()? {
                    values[row * columns + column] = value;
                }
                Ok(values)
            }
            ((m, n), _) => {
                refuse!("it is {m} by {n}, but must be {rows} by {columns}, or one list of those rows")
            }
        }
    }

    /// The size of a square matrix, or of the diagonal matrix that a vector stands for.
    pub(crate) fn order(&self) -> Result<usize> {
        match self {
            Self::Untyped(table) => table.order(),
            _ => Ok(self.length().unwrap_or(self.shape().0)),
        }
    }

    /// A matrix of exactly the wanted shape.
    pub(crate) fn into_matrix(self, wanted: Wanted, notes: &mut Vec<String>) -> Result<CsMat<f64>> {
        let (array, (rows, columns)) =
            (self.typed(&[wanted.shape], wanted.conventions, notes)?, wanted.shape);
        match array.shape() {
            shape if shape == wanted.shape => array.into_declared(),
            // MATLAB and JSON cannot tell one empty shape from another.
            (0, _) | (_, 0) if rows == 0 || columns == 0 => Ok(CsMat::zero(wanted.shape)),
            (m, n) => refuse!("it is {m} by {n}, but the vectors call for {rows} by {columns}"),
        }
    }

    /// A square matrix, or its diagonal as a vector.
    pub(crate) fn into_square(self, wanted: Wanted, notes: &mut Vec<String>) -> Result<CsMat<f64>> {
        let size = wanted.shape.0;
        if self.length() != Some(size) {
            return self.into_matrix(wanted, notes);
        }
        Ok(CsMat::new(wanted.shape, (0..=size).collect(), (0..size).collect(), self.into_vector(size)?))
    }

    /// A matrix of the wanted shape, or its transpose where only that fits.
    pub(crate) fn into_either_way(self, wanted: Wanted, notes: &mut Vec<String>) -> Result<CsMat<f64>> {
        let (rows, columns) = wanted.shape;
        let array = self.typed(&[wanted.shape, (columns, rows)], wanted.conventions, notes)?;
        if rows == columns || array.shape() != (columns, rows) {
            return array.into_matrix(wanted, notes);
        }
        notes.push(format!("transposed it, to {rows} by {columns}"));
        Ok(array.into_declared()?.transpose_into())
    }

    fn typed(self, shapes: &[Shape], conventions: Conventions, notes: &mut Vec<String>) -> Result<Self> {
        match self {
            Self::Untyped(table) => table.interpret(shapes, conventions, notes),
            typed => Ok(typed),
        }
    }

    /// The caller has checked the shape.
    fn into_declared(self) -> Result<CsMat<f64>> {
        match self {
            Self::Dense(dense) => Ok(dense.to_sparse()),
            Self::Untyped(table) => Ok(table.into_dense().to_sparse()),
            Self::Triplets(triplets) | Self::Market(triplets, _) => triplets.into_matrix(),
            Self::Compressed(compressed) => compressed.into_matrix(),
        }
    }
}
