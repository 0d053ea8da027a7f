//! What a user can tell a reader or a writer.

/// Values that an export lacks. A count that contradicts the file is an error.
#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ReadOptions {
    pub(crate) mu: Option<f64>,
    pub(crate) dim: Option<usize>,
    pub(crate) unilaterals: Option<usize>,
    pub(crate) bilaterals: Option<usize>,
    pub(crate) unilateral_rows: Option<Vec<usize>>,
    pub(crate) normal_last: bool,
    pub(crate) normal_first: bool,
    pub(crate) mirror: Option<bool>,
}

impl ReadOptions {
    /// The friction coefficient of every contact. It replaces the file's own, with a note.
    #[must_use]
    pub fn mu(self, mu: impl Into<Option<f64>>) -> Self {
        Self { mu: mu.into(), ..self }
    }

    /// Rows per contact: 2 or 3.
    #[must_use]
    pub fn dim(self, dim: impl Into<Option<usize>>) -> Self {
        Self { dim: dim.into(), ..self }
    }

    /// The number of unilateral rows.
    #[must_use]
    pub fn unilaterals(self, rows: impl Into<Option<usize>>) -> Self {
        Self { unilaterals: rows.into(), ..self }
    }

    /// The number of bilateral rows.
    #[must_use]
    pub fn bilaterals(self, rows: impl Into<Option<usize>>) -> Self {
        Self { bilaterals: rows.into(), ..self }
    }

    /// The rows of a Chrono export that are joint limits, counted from 0 in the export's order.
    #[must_use]
    pub fn unilateral_rows<'a>(self, rows: impl Into<Option<&'a [usize]>>) -> Self {
        Self { unilateral_rows: rows.into().map(<[usize]>::to_vec), ..self }
    }

    /// Each contact's normal row follows its friction rows, as in Pinocchio and ContactBench.
    ///
    /// Solutions of the problem are read and written in that order too. Where the format fixes the
    /// order, as FCLIB does, only they are.
    #[must_use]
    pub fn normal_last(self, normal_last: bool) -> Self {
        Self { normal_last, ..self }
    }

    /// Each contact's normal row comes first, whatever the file's names or numbers suggest.
    #[must_use]
    pub fn normal_first(self, normal_first: bool) -> Self {
        Self { normal_first, ..self }
    }

    /// Whether a matrix with entries in one triangle only is half of a symmetric one.
    #[must_use]
    pub fn mirror(self, mirror: impl Into<Option<bool>>) -> Self {
        Self { mirror: mirror.into(), ..self }
    }
}

/// How a problem is written.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct WriteOptions {
    pub(crate) normal_last: bool,
}

impl WriteOptions {
    /// Puts each contact's normal row after its friction rows, and says so in the file.
    #[must_use]
    pub fn normal_last(self, normal_last: bool) -> Self {
        Self { normal_last }
    }
}
