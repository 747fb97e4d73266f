//! Sweeps over the blocks until the guesses about loops hold, and takes the findings of that last
//! sweep.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::loops::Loop;
use super::merge::{Junction, Merges};
use crate::check::checker::Checker;
use crate::check::state::machine::{Mask, State};
use crate::check::verdict::{Finding, Findings, Kind, Verdict};
use crate::mir::{BlockId, Function};

/// A function may take this many sweeps, or more if all of them come to no more than `STEP_LIMIT`
/// steps.
const SWEEP_LIMIT: usize = 32;
const STEP_LIMIT: usize = 1 << 18;

/// How often one sweep may merge a place in memory: so many times, and so many more for each step.
/// A slot is merged at each loop and each branch that spans a store to it, which in tangled code is
/// nearly all of them.
const MERGE_LIMIT: usize = 1 << 20;
const MERGES_PER_STEP: usize = 16;

#[derive(PartialEq, Eq)]
enum Outcome {
    Held,
    Revised,
    TooTangled,
}

/// A loop that a sweep is inside of.
struct Head {
    /// EXEC on the way in.
    outside: Mask,
    state: State,
    /// The position in the sweep of the last block that branches back.
    end: usize,
}

/// What one sweep carries from block to block.
#[derive(Default)]
struct Sweep {
    /// The edges into blocks that are still to run, and the back edges of the loops in `heads`.
    edges: FxHashMap<BlockId, Junction>,
    heads: FxHashMap<BlockId, Head>,
    merges: Merges,
}

impl Checker<'_> {
    pub fn verdict(mut self) -> Verdict {
        let func = self.world.after;
        let order = reverse_post_order(func);
        let loop_ends = loop_ends(func, &order);
        let mut loops = FxHashMap::default();
        let give_up = |why| Verdict::Unknown(Finding::new(Kind::Limit, func.span, why));
        for _ in 0..SWEEP_LIMIT.max(STEP_LIMIT / (self.steps.len() + order.len() + 1)) {
            match self.sweep(&order, &loop_ends, &mut loops) {
                Outcome::Held => {
                    self.require_layout();
                    return self.findings.verdict();
                }
                Outcome::Revised => {}
                Outcome::TooTangled => {
                    return give_up("too many of its branches span too many stack slots");
                }
            }
        }
        give_up("its loops took too many sweeps to settle")
    }

    fn sweep(
        &mut self,
        order: &[BlockId],
        loop_ends: &FxHashMap<BlockId, usize>,
        loops: &mut FxHashMap<BlockId, Loop>,
    ) -> Outcome {
        let func = self.world.after;
        (self.findings, self.is_settled, self.world.base) = (Findings::default(), false, None);
        let (mut sweep, mut outcome) = (Sweep::default(), Outcome::Held);
        sweep.edges.extend(func.entry().map(|entry| (entry, self.initial.clone().into())));
        for (position, &block) in order.iter().enumerate() {
            let Some(junction) = sweep.edges.remove(&block) else { continue };
            self.state = junction.state;
            if let Some(&end) = loop_ends.get(&block) {
                let outside = self.state.after.exec(&self.world);
                loops.entry(block).or_default().enter(
                    &mut self.world,
                    &mut sweep.merges,
                    &mut self.state,
                );
                sweep.heads.insert(block, Head { outside, state: self.state.clone(), end });
            }
            self.run_block(block);
            for next in func[block].successor_blocks() {
                self.branch_to(next, &mut sweep);
            }
            for next in func[block].successor_blocks() {
                if let Some((head, back)) = sweep.close_loop(next, position) {
                    let guesses = loops.entry(next).or_default();
                    if guesses.revise(
                        &mut self.world,
                        &mut sweep.merges,
                        head.outside,
                        &head.state,
                        &back,
                    ) {
                        outcome = Outcome::Revised;
                    }
                }
                if sweep.merges.slots > MERGE_LIMIT + MERGES_PER_STEP * self.steps.len() {
                    return Outcome::TooTangled;
                }
            }
        }
        outcome
    }

    fn branch_to(&mut self, block: BlockId, sweep: &mut Sweep) {
        match sweep.edges.entry(block) {
            Entry::Occupied(mut junction) => {
                sweep.merges.join(&mut self.world, junction.get_mut(), &self.state)
            }
            Entry::Vacant(first) => drop(first.insert(self.state.clone().into())),
        }
    }
}

impl Sweep {
    /// If `block` heads a loop that ends at `position`: its head, and what holds on all its back
    /// edges.
    fn close_loop(&mut self, block: BlockId, position: usize) -> Option<(Head, State)> {
        self.heads.get(&block).filter(|head| head.end == position)?;
        Some((self.heads.remove(&block)?, self.edges.remove(&block)?.state))
    }
}

/// For the head of each loop, the position in `order` of the last block that branches back to it.
fn loop_ends(func: &Function, order: &[BlockId]) -> FxHashMap<BlockId, usize> {
    let (mut ends, mut seen) = (FxHashMap::default(), vec![false; func.blocks().len()]);
    for (position, &block) in order.iter().enumerate() {
        seen[func[block].number] = true;
        ends.extend(
            func[block]
                .successor_blocks()
                .filter(|&next| seen[func[next].number])
                .map(|head| (head, position)),
        );
    }
    ends
}

/// The blocks that can be reached, each after all its predecessors but those that close a loop.
fn reverse_post_order(func: &Function) -> Vec<BlockId> {
    let (mut order, mut seen) = (Vec::new(), vec![false; func.blocks().len()]);
    let mut visit = |block: BlockId| {
        (!std::mem::replace(&mut seen[func[block].number], true))
            .then(|| (block, func[block].successor_blocks().rev()))
    };
    let mut path: Vec<_> = func.entry().and_then(&mut visit).into_iter().collect();
    while let Some((block, successors)) = path.last_mut() {
        match successors.find_map(&mut visit) {
            Some(next) => path.push(next),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
