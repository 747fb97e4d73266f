//! Spreads a file's functions over as many threads as its size pays for.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

const BYTES_FOR_A_HELPER: usize = 32 << 10;
const BYTES_FOR_THE_POOL: usize = 256 << 10;

/// What `work` makes of each of `0..count`, in order.
pub fn map_indices<T: Send>(count: usize, file: &str, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
    if count < 2 || file.len() < BYTES_FOR_A_HELPER {
        (0..count).map(work).collect()
    } else if file.len() < BYTES_FOR_THE_POOL {
        with_one_helper(count, work)
    } else {
        (0..count).into_par_iter().map(work).collect()
    }
}

/// Unlike a pool, a plain thread need not be waited for before the work starts.
fn with_one_helper<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.take_while(|&index| index < count).map(|index| (index, work(index))).collect::<Vec<_>>()
    };
    let mut done = std::thread::scope(|scope| {
        let helper = std::thread::Builder::new().spawn_scoped(scope, take_turns);
        let mut done = take_turns();
        if let Ok(helper) = helper {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, result)| result).collect()
}
