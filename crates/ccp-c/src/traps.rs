//! A host may trap floating-point exceptions. The solvers count on IEEE 754's infinities and NaNs, as in unused lanes.

use std::ffi::c_int;

/// Room for C's `fenv_t`, which has at most 32 bytes on the systems that Rust builds for.
#[repr(C, align(16))]
pub(crate) struct Masked([u8; 128]);

#[cfg_attr(unix, link(name = "m"))]
unsafe extern "C" {
    fn feholdexcept(environment: *mut Masked) -> c_int;
    fn fesetenv(environment: *const Masked) -> c_int;
}

impl Masked {
    /// Masks every trap until this is dropped. Threads that start meanwhile keep them masked.
    pub(crate) fn new() -> Self {
        let mut environment = Self([0; 128]);
        // SAFETY: it writes one `fenv_t`, and leaves the masks that Rust assumes.
        unsafe { feholdexcept(&mut environment) };
        environment
    }
}

impl Drop for Masked {
    /// The host gets its own flags back, without those that we raised.
    fn drop(&mut self) {
        // SAFETY: `feholdexcept` wrote it.
        unsafe { fesetenv(self) };
    }
}
