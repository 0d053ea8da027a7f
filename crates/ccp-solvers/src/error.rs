use ccp_core::ProblemError;

/// Why a solve could not run. Falling short of the tolerance is no error but a [`Status`](crate::Status).
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SolveError {
    /// An option, a solver's name or one of its settings is invalid.
    #[error("{0}")]
    Invalid(String),
    /// The solver does not take this problem, model, form or friction set.
    #[error("{0}")]
    Unsupported(String),
    /// The method broke down without an iterate, as an external program may.
    #[error("{0}")]
    Failed(String),
    /// The options make a problem that is not well formed.
    #[error(transparent)]
    Problem(#[from] ProblemError),
}
