//! Long work runs on a thread of its own, without the GIL. The calling thread stays free to notice
//! Ctrl-C and to run the user's Python code, which so behaves as if it were called directly.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ccp_solvers::Cancel;
use pyo3::exceptions::PyException;
use pyo3::prelude::*;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
const STACK: usize = 16 << 20;

/// Work for the calling thread; `None` ends its wait.
type Callback = Option<Box<dyn FnOnce(Python<'_>) + Send>>;

/// The way back from the working thread to the calling one.
#[derive(Clone)]
pub struct Caller {
    callbacks: Sender<Callback>,
    pub cancel: Cancel,
    raised: Arc<Mutex<Option<PyErr>>>,
}

impl Caller {
    /// Runs `work` on the calling thread. An exception is kept for the end, and its text returned.
    pub fn call<T: Send + 'static>(
        &self,
        work: impl FnOnce(Python<'_>) -> PyResult<T> + Send + 'static,
    ) -> Result<T, String> {
        let (caller, (reply, answer)) = (self.clone(), mpsc::channel());
        let callback = move |py: Python<'_>| {
            let _ = reply.send(work(py).map_err(|error| {
                let text = error.to_string();
                // KeyboardInterrupt and SystemExit end everything, not one solver.
                caller.keep(!error.is_instance_of::<PyException>(py), error);
                text
            }));
        };
        let _ = self.callbacks.send(Some(Box::new(callback)));
        answer.recv().unwrap_or_else(|_| Err("the interpreter has stopped answering".into()))
    }

    fn keep(&self, interrupts: bool, error: PyErr) {
        if interrupts || !self.cancel.is_cancelled() {
            // Dropping an exception can run Python code, so not under the lock.
            let earlier = self.raised.lock().unwrap_or_else(PoisonError::into_inner).replace(error);
            drop(earlier);
        }
        if interrupts {
            self.cancel.cancel();
        }
    }
}

/// Ends the calling thread's wait even if the work panics.
struct EndSignal(Sender<Callback>);

impl Drop for EndSignal {
    fn drop(&mut self) {
        let _ = self.0.send(None);
    }
}

/// What [`released`] returns.
pub struct Ending<T> {
    pub value: T,
    /// The exception that interrupted the work, or else the last one from the user's code.
    pub raised: Option<PyErr>,
    pub interrupted: bool,
}

impl<T> Ending<T> {
    /// The work's value with the interruption, if any, as an object for the Python half to raise.
    pub fn split(self, py: Python<'_>) -> (T, Option<Py<PyAny>>) {
        (self.value, self.raised.filter(|_| self.interrupted).map(|error| error.into_value(py).into_any()))
    }
}

pub fn released<T: Send>(py: Python<'_>, work: impl FnOnce(&Caller) -> T + Send) -> PyResult<Ending<T>> {
    let (callbacks, inbox) = mpsc::channel();
    let caller = &Caller { callbacks, cancel: Cancel::default(), raised: Arc::default() };
    let value = py.detach(move || {
        std::thread::scope(|scope| {
            let end_signal = EndSignal(caller.callbacks.clone());
            let worker = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, move || {
                let _end_signal = end_signal;
                work(caller)
            })?;
            loop {
                match inbox.recv_timeout(SIGNAL_INTERVAL) {
                    Ok(Some(callback)) => Python::attach(callback),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| {
                        py.check_signals().unwrap_or_else(|error| caller.keep(true, error));
                    }),
                    _ => break,
                }
            }
            std::io::Result::Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    })?;
    let raised = caller.raised.lock().unwrap_or_else(PoisonError::into_inner).take();
    Ok(Ending { value, raised, interrupted: caller.cancel.is_cancelled() })
}
