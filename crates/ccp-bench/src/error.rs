use std::path::PathBuf;

/// Why a comparison, a suite or a report could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system answered.
        source: std::io::Error,
    },
    /// A problem, a solution or a report could not be read or written.
    #[error(transparent)]
    Io(#[from] ccp_io::Error),
    /// A solver's name or the options are invalid.
    #[error(transparent)]
    Solve(#[from] ccp_solvers::SolveError),
    /// A scene or a checkpoint is invalid, or a simulation could not go on.
    #[error(transparent)]
    Dynamics(#[from] ccp_dynamics::Error),
    /// The request or a stored file makes no sense; the text says why.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// For `map_err`: attaches `path` to a system error.
    pub fn at(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }
}

impl From<ccp_report::Error> for Error {
    fn from(error: ccp_report::Error) -> Self {
        match error {
            ccp_report::Error::Io(error) => Self::Io(error),
            other => Self::Invalid(other.to_string()),
        }
    }
}
