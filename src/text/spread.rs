//! Spreads a file's functions over threads, if its size pays for that.

use rayon::prelude::*;

/// A smaller file is done sooner by one thread.
const PARALLEL_BYTES: usize = 192 << 10;

/// What `work` makes of each of `0..count`, in order.
pub fn map_indices<T: Send>(count: usize, file: &str, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    if count < 2 || file.len() < PARALLEL_BYTES {
        (0..count).map(work).collect()
    } else {
        (0..count).into_par_iter().map(work).collect()
    }
}
