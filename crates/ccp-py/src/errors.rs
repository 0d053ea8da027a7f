//! Our errors as Python's ordinary exceptions.

use std::fmt::Display;
use std::io;
use std::str::FromStr;

use ccp_solvers::SolveError;
use pyo3::PyErr;
use pyo3::exceptions::{PyRuntimeError, PyValueError};

pub fn invalid(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// `OSError` or its subclass where the system refused, and `ValueError` where the content is at fault.
pub fn from_io(error: ccp_io::Error) -> PyErr {
    match error.io_kind() {
        Some(kind) => io::Error::new(kind, error.to_string()).into(),
        None => invalid(error),
    }
}

pub fn from_solve(error: SolveError) -> PyErr {
    match error {
        SolveError::Failed(cause) => PyRuntimeError::new_err(cause),
        other => invalid(other),
    }
}

pub fn from_bench(error: ccp_bench::Error) -> PyErr {
    match error {
        ccp_bench::Error::File { ref source, .. } => io::Error::new(source.kind(), error.to_string()).into(),
        ccp_bench::Error::Io(error) => from_io(error),
        ccp_bench::Error::Solve(error) => from_solve(error),
        other => invalid(other),
    }
}

/// Parses the name of a model, a form, a residual or a friction set.
pub fn named<T: FromStr<Err: Display>>(name: Option<&str>) -> Result<Option<T>, PyErr> {
    name.map(str::parse).transpose().map_err(invalid)
}
