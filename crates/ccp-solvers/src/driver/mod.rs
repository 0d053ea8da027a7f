//! The driver that every method runs under: limits, history, the best iterate and the verdict.

mod factoring;
mod history;
pub(crate) mod pool;
mod progress;
mod run;
mod schedule;
mod task;
mod wander;

pub(crate) use factoring::{factor_m, kept_analysis};
pub(crate) use progress::ProgressTracker;
pub(crate) use run::{Outcome, Run, is_at_rounding};
pub(crate) use schedule::CheckSchedule;
pub use task::{Method, Step, Task};
