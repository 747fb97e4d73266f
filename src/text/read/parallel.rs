//! Reads a large function's blocks on several threads.
//!
//! Copies of the reader each take a run of blocks, while the reader itself places the runs before
//! those. What is numbered in order of appearance, as virtual registers are, cannot be read so. At
//! the first such thing, or the first error, the rest is left to the reader alone.

use rayon::prelude::*;

use super::Reader;
use super::bodies::Lists;
use crate::mir::Inst;
use crate::text::Result;

const LEAST_LINES: usize = 20_000;
/// Few enough that a run's instructions are still in the cache when they are placed.
const LINES_PER_RUN: usize = 1024;

#[derive(Default)]
struct Run {
    /// Each block's lists, and how many of the instructions are its.
    blocks: Vec<(Lists, usize)>,
    insts: Vec<Inst>,
}

impl Reader<'_> {
    /// Says how many blocks it has read.
    pub(super) fn bodies_in_parallel(&mut self, contents: &[&str], line_count: usize) -> usize {
        if line_count < LEAST_LINES || contents.len() < 2 || !self.func.vregs.is_empty() {
            return 0;
        }
        let shared_names = self.func.names.len();
        let mut copies = self.copies(2 * rayon::current_num_threads().min(4));
        let [mut read, mut reading] =
            [(); 2].map(|()| Vec::from_iter(copies.iter().map(|_| Run::default())));
        let per_run = (contents.len() * LINES_PER_RUN).div_ceil(line_count);
        let mut placed = 0;
        for wave in contents.chunks(per_run * copies.len()) {
            let work = wave.par_chunks(per_run).zip(&mut copies).zip(&mut reading);
            let read_wave = || {
                work.map(|((blocks, copy), run)| copy.read_run(blocks, run))
                    .all(|is_apart| is_apart.unwrap_or(false))
            };
            if !rayon::join(read_wave, || self.place(&mut read, &mut placed)).0 {
                return placed;
            }
            for (copy, run) in copies
                .iter()
                .zip(&mut reading)
                .filter(|(copy, _)| copy.func.names.len() > shared_names)
            {
                for symbol in run.insts.iter_mut().flat_map(Inst::symbols_mut) {
                    *symbol = self.func.names.intern(&copy.func.names[*symbol]);
                }
            }
            self.facts.names_blocks |= copies.iter().any(|copy| copy.facts.names_blocks);
            std::mem::swap(&mut read, &mut reading);
        }
        self.place(&mut read, &mut placed);
        placed
    }

    fn copies(&self, count: usize) -> Vec<Self> {
        let Self { input, func, blocks, stack, fixed_stack, .. } = self;
        let copy = |_| Self {
            func: func.clone(),
            blocks: blocks.clone(),
            stack: stack.clone(),
            fixed_stack: fixed_stack.clone(),
            ..Self::new(*input)
        };
        (0..count).into_par_iter().map(copy).collect()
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

    /// Empties `runs` into the function's blocks, from the one at `placed` on.
    fn place(&mut self, runs: &mut [Run], placed: &mut usize) {
        for run in runs {
            let mut insts = run.insts.drain(..);
            for (lists, count) in run.blocks.drain(..) {
                let block = self.func.blocks()[*placed];
                insts.by_ref().take(count).for_each(|inst| self.append(block, inst));
                self.close(block, lists);
                *placed += 1;
            }
        }
    }
}
