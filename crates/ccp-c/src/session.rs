//! The session and its calls.

use std::ffi::{CStr, CString, c_char};

use ccp_core::Law;
use ccp_solvers::{Registry, Session, Solution, SolveSpec, Status};
use serde_json::{Value, json};

use crate::failure::{CCP_ERROR_FAILED, CCP_ERROR_UNSUPPORTED, Failure, c_string, guarded, invalid};
use crate::problem::{ccp_problem, slice};
use crate::yielding;

/// The version of this header's structures. A library takes its own and all earlier ones.
pub const CCP_ABI_VERSION: u32 = 1;

/// The residual of the impulses, recomputed from the problem as given, is within the tolerance.
pub const CCP_CONVERGED: i32 = 1;
/// The iterations ran out. Here and below, the result is the best iterate. Where that has run away, because
/// constraints contradict each other, it has the bounded impulses that follow if those constraints yield.
pub const CCP_ITERATION_LIMIT: i32 = 2;
/// The time ran out.
pub const CCP_TIME_LIMIT: i32 = 3;
/// The residual stopped falling.
pub const CCP_STALLED: i32 = 4;
/// The iterate stopped being finite.
pub const CCP_DIVERGED: i32 = 5;
/// No solution exists.
pub const CCP_INFEASIBLE: i32 = 6;

/// Keeps memory, set-up and the warm start from step to step. One thread may use it at a time.
#[derive(Debug)]
pub struct ccp_session {
    session: Session,
    spec: SolveSpec,
    laws: Vec<Law>,
    notes: Option<CString>,
    /// What the host got in place of the last solve's impulses, if those had run away.
    yielded: Option<Solution>,
}

/// How a solve ended. Its arrays belong to the session, and last until the next solve.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct ccp_result {
    /// CCP_CONVERGED or another status; 0 after an error.
    pub status: i32,
    /// The iterations that were run.
    pub iterations: usize,
    /// The residual of the impulses.
    pub residual: f64,
    /// The time of the solve, without reading and checking the problem.
    pub seconds: f64,
    /// One for each row.
    pub impulses: *const f64,
    /// One for each degree of freedom; null for a local problem.
    pub velocities: *const f64,
    /// What the user should know, such as why the solve fell short, in lines. Often empty.
    pub notes: *const c_char,
}

fn null(name: &str) -> Failure {
    invalid(format!("{name}: is a null pointer"))
}

/// # Safety
/// Unless it is null, the pointer is a C string that lasts for `'a`.
unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str, Failure> {
    // SAFETY: the caller's promise.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }).ok_or_else(|| null(name))?;
    text.to_str().map_err(|_| invalid(format!("{name}: is not UTF-8")))
}

/// The library's release, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn ccp_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Makes a session. Pass CCP_ABI_VERSION, and a solver such as "auto" or "pgs:omega=1.3".
///
/// # Safety
/// In every call, a pointer is null or points to what its type and comment say.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccp_session_new(
    abi_version: u32,
    solver: *const c_char,
    session: *mut *mut ccp_session,
) -> i32 {
    guarded(|| {
        if session.is_null() {
            return Err(null("session"));
        }
        // SAFETY: the caller's promise.
        unsafe { session.write(std::ptr::null_mut()) };
        if !(1..=CCP_ABI_VERSION).contains(&abi_version) {
            let cause = format!(
                "the header has version {abi_version}, but this library takes 1 to {CCP_ABI_VERSION}"
            );
            return Err(Failure(CCP_ERROR_UNSUPPORTED, cause));
        }
        // SAFETY: the caller's promise.
        let solver = Registry::default().parse(unsafe { text("solver", solver) }?)?;
        let (made, spec) = (Session::new(solver, Default::default()), SolveSpec::default());
        let made =
            Box::new(ccp_session { session: made, spec, laws: Vec::new(), notes: None, yielded: None });
        // SAFETY: the caller's promise.
        unsafe { session.write(Box::into_raw(made)) };
        Ok(())
    })
}

/// Frees a session. Null is allowed.
///
/// # Safety
/// Nothing may use the session or its results afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccp_session_free(session: *mut ccp_session) {
    if !session.is_null() {
        // SAFETY: the caller's promise; the pointer came from a box.
        drop(unsafe { Box::from_raw(session) });
    }
}

/// Sets an option for the solves that follow, such as "model" to "coulomb" or "tol" to "1e-6". The others are
/// "residual", "form", "friction", "max_iter", "time_limit" (seconds), "threads" and "memory_limit" (bytes).
///
/// # Safety
/// As for ccp_session_new.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccp_session_set(
    session: *mut ccp_session,
    name: *const c_char,
    value: *const c_char,
) -> i32 {
    guarded(|| {
        // SAFETY: the caller's promise.
        let (own, name, value) = unsafe {
            (session.as_mut().ok_or_else(|| null("session"))?, text("name", name)?, text("value", value)?)
        };
        if name == "solver" {
            return Err(invalid("solver: is chosen when the session is made"));
        }
        let real = value.parse::<f64>().ok().filter(|number| number.is_finite());
        let mut fields = json!(own.spec);
        fields[name] = value
            .parse::<u64>()
            .map(Value::from)
            .ok()
            .or(real.map(Value::from))
            .unwrap_or_else(|| value.into());
        let spec: SolveSpec =
            serde_json::from_value(fields).map_err(|error| invalid(format!("{name}: {error}")))?;
        let mut options = spec.options().map_err(|error| invalid(format!("{name}: {error}")))?;
        options.workspace = own.session.options_mut().workspace.take();
        (*own.session.options_mut(), own.spec) = (options, spec);
        Ok(())
    })
}

/// Solves the next step. Falling short of the tolerance is no error: look at the result's status.
///
/// # Safety
/// As for ccp_session_new.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccp_session_solve(
    session: *mut ccp_session,
    problem: *const ccp_problem,
    result: *mut ccp_result,
) -> i32 {
    guarded(|| {
        if result.is_null() {
            return Err(null("result"));
        }
        let (none, notes) = (std::ptr::null(), c"".as_ptr());
        let failed = ccp_result {
            status: 0,
            iterations: 0,
            residual: f64::NAN,
            seconds: 0.0,
            impulses: none,
            velocities: none,
            notes,
        };
        // SAFETY: the caller's promise. The result need not be initialized, so it is only written.
        let (own, problem) = unsafe {
            result.write(failed);
            (
                session.as_mut().ok_or_else(|| null("session"))?,
                problem.as_ref().ok_or_else(|| null("problem"))?,
            )
        };
        // SAFETY: the caller's promise.
        let (arrays, ids, start) = unsafe {
            let ids = (!problem.ids.is_null()).then(|| slice("ids", problem.ids, problem.constraint_count));
            let start = (!problem.start.is_null()).then(|| slice("start", problem.start, problem.rows));
            (problem.arrays(&mut own.laws)?, ids.transpose()?, start.transpose()?)
        };
        if let Some(start) = start {
            own.session.start_from(start);
        }
        own.yielded = None;
        if yielding::is_unusable(own.session.solve_arrays(&arrays, ids)?, start.unwrap_or_default()) {
            own.session.reset();
            let (solver, options) = (own.session.solver(), own.session.options());
            own.yielded = own.session.solution().and_then(|failed| yielding::solve(solver, options, failed));
        }
        let solution = own.session.solution().ok_or_else(|| invalid("the solve left no solution"))?;
        let (mut lines, mut residual) = (solution.notes().join("\n"), solution.residual());
        if let Some(yielded) = &own.yielded {
            lines = [&lines, yielding::NOTE].join("\n").trim_start().into();
            let (model, kind) = (solution.model(), solution.residual_kind());
            residual = solution
                .problem()
                .evaluate_pair(yielded.velocities(), yielded.impulses(), model, kind)
                .residual();
        }
        own.notes = (!lines.is_empty()).then(|| c_string(&lines));
        let applied = own.yielded.as_ref().unwrap_or(solution);
        let solved = ccp_result {
            status: match solution.status() {
                Status::Converged => CCP_CONVERGED,
                Status::IterationLimit => CCP_ITERATION_LIMIT,
                Status::TimeLimit => CCP_TIME_LIMIT,
                Status::Diverged => CCP_DIVERGED,
                Status::Infeasible => CCP_INFEASIBLE,
                _ => CCP_STALLED,
            },
            iterations: solution.iterations(),
            residual,
            seconds: solution.seconds(),
            impulses: applied.impulses().as_ptr(),
            velocities: applied.velocities().map_or(none, <[f64]>::as_ptr),
            notes: own.notes.as_deref().map_or(notes, CStr::as_ptr),
        };
        // SAFETY: the caller's promise.
        unsafe { result.write(solved) };
        Ok(())
    })
}

/// Has the next solve start from zero.
///
/// # Safety
/// As for ccp_session_new.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccp_session_reset(session: *mut ccp_session) -> i32 {
    // SAFETY: the caller's promise.
    guarded(|| unsafe { session.as_mut() }.map(|own| own.session.reset()).ok_or_else(|| null("session")))
}

/// Writes the problem of the last solve, in the format of the path's extension, such as ".npz" or ".json".
///
/// # Safety
/// As for ccp_session_new.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccp_session_save(session: *const ccp_session, path: *const c_char) -> i32 {
    guarded(|| {
        // SAFETY: the caller's promise.
        let (own, path) = unsafe { (session.as_ref().ok_or_else(|| null("session"))?, text("path", path)?) };
        let solution = own
            .session
            .solution()
            .ok_or_else(|| invalid("no step has been solved, or the last one was refused"))?;
        ccp_io::write(path, solution.problem())
            .map(drop)
            .map_err(|error| Failure(CCP_ERROR_FAILED, error.to_string()))
    })
}
