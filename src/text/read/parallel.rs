//! Reads a large function's blocks on several threads. Without this, a run of `prologepilog` on one
//! function of 200,000 instructions takes 30% longer on two cores.
//!
//! Copies of the reader each take a run of blocks, and place it in the function when its turn
//! comes. What is numbered in order of appearance, as virtual registers are, cannot be read so. At
//! the first such thing, or the first error, the rest is left to the reader alone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use rayon::prelude::*;

use super::Reader;
use super::bodies::Lists;
use crate::mir::Inst;
use crate::text::Result;

const LEAST_LINES: usize = 20_000;
/// Few enough that a run's instructions are still in its thread's cache when it places them.
const LINES_PER_RUN: usize = 1024;
/// Placing is done by one thread at a time, so more would only wait.
const MAX_THREADS: usize = 4;

#[derive(Default)]
struct Run {
    /// Each block's lists, and how many of the instructions are its.
    blocks: Vec<(Lists, usize)>,
    insts: Vec<Inst>,
}

struct Progress<'r, 'a> {
    reader: &'r mut Reader<'a>,
    placed: usize,
    has_stopped: bool,
}

impl Reader<'_> {
    /// Says how many blocks it has read.
    pub(super) fn bodies_in_parallel(&mut self, contents: &[&str], line_count: usize) -> usize {
        if line_count < LEAST_LINES || contents.len() < 2 || !self.func.vregs.is_empty() {
            return 0;
        }
        let per_run = (contents.len() * LINES_PER_RUN).div_ceil(line_count);
        let (shared_names, copies) = (self.func.names.len(), self.copies());
        let progress = Mutex::new(Progress { reader: self, placed: 0, has_stopped: false });
        let (taken, turn) = (AtomicUsize::new(0), Condvar::new());
        // Only a thread that is at work takes a run, so the one whose turn it is never waits.
        copies.into_par_iter().for_each(|mut copy| {
            let mut run = Run::default();
            while let first = taken.fetch_add(per_run, Ordering::Relaxed)
                && first < contents.len()
            {
                let blocks = &contents[first..contents.len().min(first + per_run)];
                // A panic must not leave the others waiting; the reader alone will meet it again.
                let read = catch_unwind(AssertUnwindSafe(|| copy.read_run(blocks, &mut run)));
                let is_apart = matches!(read, Ok(Ok(true)));
                let now = progress.lock().unwrap_or_else(PoisonError::into_inner);
                let now = turn.wait_while(now, |now| now.placed < first && !now.has_stopped);
                let mut now = now.unwrap_or_else(PoisonError::into_inner);
                turn.notify_all();
                now.has_stopped |= !is_apart;
                if now.has_stopped {
                    return;
                }
                now.reader.place(&mut run, first, &copy, shared_names);
                now.placed += blocks.len();
            }
        });
        progress.into_inner().unwrap_or_else(PoisonError::into_inner).placed
    }

    fn copies(&self) -> Vec<Self> {
        let Self { input, func, blocks, stack, fixed_stack, .. } = self;
        let copy = |_| Self {
            func: func.clone(),
            blocks: blocks.clone(),
            stack: stack.clone(),
            fixed_stack: fixed_stack.clone(),
            ..Self::new(*input)
        };
        (0..rayon::current_num_threads().min(MAX_THREADS)).into_par_iter().map(copy).collect()
    }

    /// Says whether the run could be read apart from the rest.
    fn read_run(&mut self, blocks: &[&str], run: &mut Run) -> Result<bool> {
        for mut rest in blocks.iter().copied() {
            let (lists, before) = (self.lists(&mut rest)?, run.insts.len());
            self.instructions(rest, |_, inst| run.insts.push(inst))?;
            run.blocks.push((lists, run.insts.len() - before));
        }
        let has_numbered = !self.func.vregs.is_empty() || self.func.side.holds_operands();
        Ok(!has_numbered && self.metadata.definitions().next().is_none())
    }

    /// Empties what `copy` has read into the function's blocks, from the one at `first` on.
    fn place(&mut self, run: &mut Run, first: usize, copy: &Self, shared_names: usize) {
        if copy.func.names.len() > shared_names {
            for symbol in run.insts.iter_mut().flat_map(Inst::symbols_mut) {
                *symbol = self.func.names.intern(&copy.func.names[*symbol]);
            }
        }
        self.facts.names_blocks |= copy.facts.names_blocks;
        let mut insts = run.insts.drain(..);
        for (index, (lists, count)) in (first..).zip(run.blocks.drain(..)) {
            let block = self.func.blocks()[index];
            insts.by_ref().take(count).for_each(|inst| self.append(block, inst));
            self.close(block, lists);
        }
    }
}
