//! Spreads a file's functions over threads, if its size pays for that.

use std::ops::Range;

use rayon::prelude::*;

/// A smaller file is done sooner by one thread.
const PARALLEL_BYTES: usize = 192 << 10;
/// The functions of so much text fit in a core's own cache.
const BATCH_BYTES: usize = 320 << 10;
/// Left alone, rayon makes a few long tasks, and one thread may be stuck with the last.
const MOST_TASKS: usize = 128;
/// With fewer, one thread would work on alone at the end.
const LEAST_BATCHES_PER_THREAD: usize = 8;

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
        (0..count).into_par_iter().with_max_len(count.div_ceil(MOST_TASKS)).map(work).collect()
    }
}

pub fn join<A: Send, B: Send>(
    file: &str,
    one: impl FnOnce() -> A + Send,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    if file.len() < PARALLEL_BYTES { (one(), other()) } else { rayon::join(one, other) }
}

/// Cuts the functions of `file`, which have these sizes, into runs.
pub fn batches(sizes: impl Iterator<Item = usize>, file: &str) -> Vec<Range<usize>> {
    let most = match file.len() {
        ..PARALLEL_BYTES => BATCH_BYTES,
        all => BATCH_BYTES.min(all / (LEAST_BATCHES_PER_THREAD * rayon::current_num_threads())),
    };
    let (mut batches, mut bytes) = (Vec::<Range<usize>>::new(), 0);
    for (index, size) in sizes.enumerate() {
        match batches.last_mut().filter(|_| bytes + size <= most) {
            Some(batch) => (batch.end, bytes) = (index + 1, bytes + size),
            None => {
                batches.push(index..index + 1);
                bytes = size;
            }
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_the_order_and_a_large_function_is_alone() {
        let third = BATCH_BYTES / 3;
        let sizes = [third, 0, third, third, third, 2 * BATCH_BYTES, 1, 1];
        assert_eq!(batches(sizes.into_iter(), ""), [0..4, 4..5, 5..6, 6..8]);
    }
}
