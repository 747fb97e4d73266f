//! Spreads a file's functions over threads, if its size pays for that.

use rayon::prelude::*;

/// A smaller file is done sooner by one thread.
const PARALLEL_BYTES: usize = 192 << 10;

/// Makes the calling thread one of those that will work on `file`. From outside the pool it would
/// have to wake one of them for each step of a large function, and be woken in turn.
pub fn join_workers(file: &str) {
    if file.len() >= PARALLEL_BYTES {
        // A pool that is running already does the same work.
        _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
    }
}

/// What `work` makes of each of `0..count`, in order.
pub fn map_indices<T: Send>(
    count: usize,
    file: &str,
    work: impl Fn(usize) -> T + Send + Sync,
) -> Vec<T> {
    if count < 2 || file.len() < PARALLEL_BYTES {
        (0..count).map(work).collect()
    } else {
        (0..count).into_par_iter().map(work).collect()
    }
}
