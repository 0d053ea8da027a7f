//! Thread pools, kept between solves.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// Below this many rows, waking a pool costs more than it saves.
const PARALLEL_ROWS: usize = 6000;
const MOST_THREADS: usize = 256;

/// The pool for a problem of this size, unless one thread is best or none can be started.
pub(crate) fn for_rows(rows: usize, threads: Option<usize>) -> Option<Arc<ThreadPool>> {
    if rows < PARALLEL_ROWS { None } else { of(threads) }
}

/// The pool of so many threads or of all cores, unless that is one or none can be started.
pub(crate) fn of(threads: Option<usize>) -> Option<Arc<ThreadPool>> {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));
    // A forked child inherits the map but none of the threads, so the process is part of the key.
    static POOLS: Mutex<BTreeMap<(u32, usize), Arc<ThreadPool>>> = Mutex::new(BTreeMap::new());
    let threads = threads.unwrap_or_else(|| *CORES).min(MOST_THREADS);
    if threads <= 1 {
        return None;
    }
    let (key, mut pools) =
        ((std::process::id(), threads), POOLS.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(pool) = pools.get(&key) {
        return Some(pool.clone());
    }
    let pool = Arc::new(ThreadPoolBuilder::new().num_threads(threads).build().ok()?);
    Some(pools.entry(key).or_insert(pool).clone())
}

/// Runs a sibling crate's work on a problem of this size, and tells it whether it may use the current pool.
pub fn in_pool<T: Send>(rows: usize, work: impl FnOnce(bool) -> T + Send) -> T {
    match for_rows(rows, None) {
        Some(pool) => pool.install(|| work(true)),
        None => work(false),
    }
}
