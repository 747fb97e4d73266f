//! Runs a compiled program: the grid here, a workgroup's waves in turn, and their lanes together.

mod contact;
mod global;
mod kernels;
mod lanes;
mod memory;
mod registers;
mod shadow;
mod wave;
mod workgroup;

use std::sync::atomic::{AtomicU64, Ordering};

pub use global::{Global, LINE, Line, Region};
pub use kernels::{Kernel, kernel};
pub use memory::{aperture, describe};
use rayon::prelude::*;
pub use registers::lanes_in;
pub use workgroup::{Finished, Grid};

use super::program::{Kind, LAUNCHED, Program};
use super::trial::Detail;
use super::{Buffer, Execution, Launch, Observer, Stop};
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
    let grid = Grid { program, launch, source, workgroups: all, detail: Detail::Shown };
    let start = if launch.seed.is_some() { all - 1 } else { 0 };
    let is_serial = all - start == 1 || program.communicates || launch.trace.is_some();
    let batch = if is_serial { 1 } else { SHARE * rayon::current_num_threads() as u64 };
    let (mut counts, mut registers) = ([0; Kind::NAMES.len()], Vec::new());
    let mut stored = Vec::new();
    for first in (start..all).step_by(batch as usize) {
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
            if number == start {
                stored = stretches(&finished.touched, &memory);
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
        stored,
        registers,
        counts: Kind::NAMES.into_iter().zip(counts).filter(|&(_, count)| count > 0).collect(),
    })
}

/// What has been written outside the buffers, which only a seed allows.
fn stretches(lines: &[Line], memory: &Global) -> Vec<Buffer> {
    let mut bytes = Vec::new();
    for line in lines.iter().filter(|_| memory.is_open()) {
        let byte = |at: usize| (line.address + at as u64, line.bytes[at], line.undefined[at]);
        bytes.extend(lanes_in(memory.outside(line)).map(byte));
    }
    bytes.sort_unstable();
    let stretch = |run: &[(u64, u8, u8)]| Buffer {
        name: describe(run[0].0),
        bytes: run.iter().map(|byte| byte.1).collect(),
        undefined: (0..).zip(run).filter(|(_, byte)| byte.2 != 0).map(|(at, _)| at).collect(),
    };
    bytes.chunk_by(|one, next| one.0 + 1 == next.0).map(stretch).collect()
}
