/// Why a figure, a table or a page could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It could not be written.
    #[error(transparent)]
    Io(#[from] ccp_io::Error),
    /// The request makes no sense; the text says why.
    #[error("{0}")]
    Invalid(String),
}
