/// Why some data is not a problem. Indices in messages count from 0.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}")]
pub struct ProblemError {
    field: &'static str,
    cause: String,
}

impl ProblemError {
    pub(crate) fn new(field: &'static str, cause: impl Into<String>) -> Self {
        Self { field, cause: cause.into() }
    }

    /// The symbol at fault, such as `N`, `r`, `M`, `D`, `k`, `b`, `mu`, `dim` or `compliance`.
    pub fn field(&self) -> &str {
        self.field
    }

    /// What is wrong with it, and where.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}
