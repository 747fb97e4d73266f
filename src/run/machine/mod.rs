//! Runs a compiled program: the grid here, a workgroup's waves in turn, and their lanes together.

mod global;
mod kernels;
mod lanes;
mod memory;
mod registers;
mod shadow;
mod wave;
mod workgroup;

use std::sync::atomic::{AtomicU64, Ordering};

pub use global::{Global, Region};
pub use kernels::{Kernel, kernel};
pub use memory::aperture;
use rayon::prelude::*;
use workgroup::{Finished, Grid};

use super::program::{Kind, LAUNCHED, Program};
use super::{Execution, Launch, Observer, Stop};
use crate::diagnostic::Source;

/// How many workgroups each thread gets between two looks at what they did.
const SHARE: u64 = 4;

/// The result is always that of running the workgroups one after another, in order.
///
/// A batch of them runs in parallel, each on its own view of memory as it was before the batch. One
/// that turns out to have read what an earlier one wrote runs again.
pub fn run_grid(
    program: &Program,
    mut memory: Global,
    launch: &Launch,
    source: Source,
    observer: &mut dyn Observer,
) -> Result<Execution, Stop> {
    let all = launch.workgroups.iter().fold(1_u64, |all, &each| all.saturating_mul(each.into()));
    let grid = Grid { program, launch, source, workgroups: all };
    let is_serial = all == 1 || program.communicates || launch.trace.is_some();
    let batch = if is_serial { 1 } else { SHARE * rayon::current_num_threads() as u64 };
    let (mut counts, mut registers) = ([0; Kind::NAMES.len()], Vec::new());
    for first in (0..all).step_by(batch as usize) {
        let (numbers, first_stop) = (first..all.min(first + batch), AtomicU64::new(u64::MAX));
        let ahead = |number| {
            let finished = (number < first_stop.load(Ordering::Relaxed))
                .then(|| grid.run(number, &memory, &mut ()))?;
            if finished.result.is_err() {
                first_stop.fetch_min(number, Ordering::Relaxed);
            }
            Some(finished)
        };
        let guesses = if is_serial {
            vec![None]
        } else {
            numbers.clone().into_par_iter().map(ahead).collect()
        };
        memory.start_batch();
        for (number, guess) in numbers.zip(guesses) {
            let guess = guess.filter(|guess: &Finished| !memory.is_stale(&guess.touched));
            let finished = guess.unwrap_or_else(|| grid.run(number, &memory, observer));
            let ended_with = finished.result?;
            if number == 0 {
                registers = ended_with;
            }
            memory.commit(finished.touched);
            counts.iter_mut().zip(finished.counts).for_each(|(all, more)| *all += more);
            observer.progress(number + 1, all);
        }
    }
    Ok(Execution {
        function: program.routines[LAUNCHED].name.clone(),
        buffers: memory.into_buffers(),
        registers,
        counts: Kind::NAMES.into_iter().zip(counts).filter(|&(_, count)| count > 0).collect(),
    })
}
