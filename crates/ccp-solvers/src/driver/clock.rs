//! The clock of one solve, with its limit and its cancellation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::{Cancel, Options, Status};

/// Clones show the same time.
#[derive(Debug, Clone)]
pub(crate) struct Clock {
    began: Instant,
    paused_nanos: Arc<AtomicU64>,
    limit: Option<Duration>,
    cancel: Option<Cancel>,
}

impl Clock {
    pub(crate) fn start(options: &Options) -> Self {
        let (limit, cancel) = (options.time_limit, options.cancel.clone());
        Self { began: Instant::now(), paused_nanos: Arc::default(), limit, cancel }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.shown_at(Instant::now())
    }

    fn shown_at(&self, instant: Instant) -> Duration {
        instant
            .duration_since(self.began)
            .saturating_sub(Duration::from_nanos(self.paused_nanos.load(Ordering::Relaxed)))
    }

    pub(crate) fn left(&self) -> Option<Duration> {
        self.limit.map(|limit| limit.saturating_sub(self.elapsed()))
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }

    /// Why the solve must end now, if it must.
    pub(crate) fn ending(&self) -> Option<Status> {
        if self.is_cancelled() {
            return Some(Status::Interrupted);
        }
        (self.left() == Some(Duration::ZERO)).then_some(Status::TimeLimit)
    }

    /// Runs `work` off the clock, giving it the time at which the clock stopped.
    pub(crate) fn paused<T>(&self, work: impl FnOnce(Duration) -> T) -> T {
        let stopped = Instant::now();
        let result = work(self.shown_at(stopped));
        self.discount(stopped.elapsed());
        result
    }

    pub(crate) fn discount(&self, time: Duration) {
        self.paused_nanos.fetch_add(time.as_nanos() as u64, Ordering::Relaxed);
    }
}
