//! Errors and panics as a code with a message.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use ccp_solvers::SolveError;

use crate::traps::Masked;

/// The call did its work. A solve may still have fallen short: see its status.
pub const CCP_OK: i32 = 0;
/// A null pointer, a bad size, a bad setting, or data that is not a problem.
pub const CCP_ERROR_INVALID: i32 = 1;
/// The solver does not take this problem, or the header is newer than the library.
pub const CCP_ERROR_UNSUPPORTED: i32 = 2;
/// A file could not be written, or the solver broke down.
pub const CCP_ERROR_FAILED: i32 = 3;
/// A bug in the library. The session can still be used.
pub const CCP_ERROR_INTERNAL: i32 = 4;

pub(crate) struct Failure(pub(crate) i32, pub(crate) String);

pub(crate) fn invalid(cause: impl ToString) -> Failure {
    Failure(CCP_ERROR_INVALID, cause.to_string())
}

impl From<SolveError> for Failure {
    fn from(error: SolveError) -> Self {
        let code = match error {
            SolveError::Unsupported(_) => CCP_ERROR_UNSUPPORTED,
            SolveError::Failed(_) => CCP_ERROR_FAILED,
            _ => CCP_ERROR_INVALID,
        };
        Self(code, error.to_string())
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Runs a call's work. No panic leaves it, none on this thread is printed, and no floating-point trap fires.
pub(crate) fn guarded(work: impl FnOnce() -> Result<(), Failure>) -> i32 {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                print(panic);
            }
        }));
    });
    let _masked = Masked::new();
    IS_GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure(CCP_ERROR_INTERNAL, format!("a bug in ccp: {}", cause.unwrap_or("no message"))))
    });
    IS_GUARDED.set(false);
    let Err(Failure(code, cause)) = outcome else { return CCP_OK };
    // A destructor that runs as its thread ends still gets the code.
    let _ = MESSAGE.try_with(|message| message.replace(c_string(&cause)));
    code
}

/// The message of this thread's last call that did not return CCP_OK. It lasts until the next such call.
#[unsafe(no_mangle)]
pub extern "C" fn ccp_last_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_code_with_its_message() {
        assert_eq!(guarded(|| panic!("row {} is lost", MESSAGE.take().count_bytes())), CCP_ERROR_INTERNAL);
        assert_eq!(MESSAGE.take().to_str(), Ok("a bug in ccp: row 0 is lost"));
    }
}
