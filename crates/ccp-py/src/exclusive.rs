//! State that one thread uses at a time.

use std::sync::{Mutex, MutexGuard, TryLockError};

use pyo3::PyResult;
use pyo3::exceptions::PyRuntimeError;

/// Waiting would not help: steps that two threads interleave have no meaning.
pub fn exclusive<'a, T>(state: &'a Mutex<T>, name: &str) -> PyResult<MutexGuard<'a, T>> {
    match state.try_lock() {
        Ok(state) => Ok(state),
        Err(TryLockError::Poisoned(state)) => Ok(state.into_inner()),
        Err(TryLockError::WouldBlock) => Err(PyRuntimeError::new_err(format!(
            "this {name} is in use by another thread; it steps one simulation, so give each thread its own {name}"
        ))),
    }
}
