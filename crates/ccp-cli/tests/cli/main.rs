//! Tests of the `ccp` program, run as a user runs it.

mod comparing;
mod deformable;
mod devices;
mod diagnosing;
mod folders;
mod help;
mod laws;
mod one_problem;
mod real_files;
mod simulating;
mod support;
mod sweeping;
mod telling;
mod undetermined;

// These drive it with shell scripts and signals, and watch it through /proc.
#[cfg(target_os = "linux")]
mod endings;
#[cfg(target_os = "linux")]
mod external;
#[cfg(target_os = "linux")]
mod progress;
#[cfg(target_os = "linux")]
mod replacing;
#[cfg(target_os = "linux")]
mod suites;
#[cfg(unix)]
mod verifying;
