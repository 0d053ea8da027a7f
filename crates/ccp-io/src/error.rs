//! The one error type: a file, a place in it and a cause.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why a file could not be read or written. It prints as `path, place: cause`.
#[derive(Clone, Debug)]
pub struct Error {
    path: PathBuf,
    place: Option<String>,
    cause: String,
    io_kind: Option<io::ErrorKind>,
}

impl Error {
    /// The file or folder at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What the operating system reported, if the fault is not in the file's content.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.io_kind
    }

    pub(crate) fn new(cause: impl Display) -> Self {
        Self { path: PathBuf::new(), place: None, cause: cause.to_string(), io_kind: None }
    }

    pub(crate) fn io(action: &str, error: &io::Error) -> Self {
        Self { io_kind: Some(error.kind()), ..Self::new(format_args!("{action}: {error}")) }
    }

    /// Names the place, unless a more exact one is known.
    pub(crate) fn at(mut self, place: impl Display) -> Self {
        self.place.get_or_insert_with(|| place.to_string());
        self
    }

    /// Adds what was assumed on the way to the fault, if anything.
    pub(crate) fn after(mut self, assumptions: &str) -> Self {
        if !assumptions.is_empty() {
            self.cause = format!("{} ({assumptions})", self.cause);
        }
        self
    }

    pub(crate) fn at_line(self, line: usize) -> Self {
        self.at(format_args!("line {line}"))
    }

    /// Names the file, unless a more exact one is known.
    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        if self.path.as_os_str().is_empty() {
            self.path = path.to_owned();
        }
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) if self.path.as_os_str().is_empty() => write!(f, "{place}: {}", self.cause),
            None if self.path.as_os_str().is_empty() => f.write_str(&self.cause),
            Some(place) => write!(f, "{}, {place}: {}", self.path.display(), self.cause),
            None => write!(f, "{}: {}", self.path.display(), self.cause),
        }
    }
}

impl std::error::Error for Error {}

/// Builds an [`Error`] from a format string.
macro_rules! fault {
    ($($argument:tt)*) => { $crate::Error::new(format_args!($($argument)*)) };
}

/// Returns an [`Error`] built from a format string.
macro_rules! refuse {
    ($($argument:tt)*) => { return Err($crate::error::fault!($($argument)*)) };
}

pub(crate) use {fault, refuse};

/// A file's own text inside a message: quoted, short, and free of control characters.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A library's message, which may quote much of the file, cut short.
pub(crate) fn shortened(message: &str) -> Error {
    const LONGEST: usize = 200;
    Error::new(message.lines().next().unwrap_or("").chars().take(LONGEST).collect::<String>())
}

/// The first few of `names`, separated by commas.
pub(crate) fn listed<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 8;
    ccp_core::listing(names.iter().map(|name| quoted(name.as_ref())), SHOWN)
}
