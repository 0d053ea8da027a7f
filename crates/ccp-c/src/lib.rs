//! The C interface. `include/ccp.h` is generated from this crate, with its comments.

// Everything here takes pointers from C, and has C's names.
#![allow(unsafe_code, non_camel_case_types, non_snake_case)]

mod failure;
mod problem;
mod session;
/// cbindgen:ignore
mod traps;
mod yielding;

pub use failure::*;
pub use problem::*;
pub use session::*;
