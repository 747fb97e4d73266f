//! Solves a monotone dataflow problem over the blocks of a function.

use std::collections::BTreeSet;

use slotmap::SecondaryMap;

use super::control::Orders;
use crate::mir::{BlockId, Function};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
}

/// A block's input is at its start in a forward problem, and at its end in a backward one.
pub trait Problem {
    type Fact: Clone + PartialEq;

    const DIRECTION: Direction;

    /// The input of `block` before anything has flowed into it.
    fn seed(&self, block: BlockId) -> Self::Fact;

    /// Merges the output of a neighbour into an input.
    fn join(&self, input: &mut Self::Fact, output: &Self::Fact);

    /// Turns the input of `block` into its output.
    fn transfer(&self, block: BlockId, fact: &mut Self::Fact);
}

/// The least fixed point, for every block, reachable or not.
pub struct Solution<Fact> {
    pub inputs: SecondaryMap<BlockId, Fact>,
    pub outputs: SecondaryMap<BlockId, Fact>,
}

pub fn solve<P: Problem>(func: &Function, problem: &P) -> Solution<P::Fact> {
    let order = visiting_order(func, P::DIRECTION);
    let places: SecondaryMap<BlockId, usize> = order.iter().copied().zip(0..).collect();
    let mut inputs: SecondaryMap<_, _> =
        order.iter().map(|&block| (block, problem.seed(block))).collect();
    let mut outputs = SecondaryMap::new();
    // Each sweep runs to the end, so that a change in a loop does not restart all that follows it.
    let (mut pending, mut place) = ((0..order.len()).collect::<BTreeSet<_>>(), 0);
    while let Some(&next) = pending.range(place..).next().or(pending.first()) {
        pending.remove(&next);
        place = next + 1;
        let block = order[next];
        let mut output = inputs[block].clone();
        problem.transfer(block, &mut output);
        if outputs.get(block) == Some(&output) {
            continue;
        }
        let flow_to = |to: BlockId| {
            problem.join(&mut inputs[to], &output);
            pending.insert(places[to]);
        };
        match P::DIRECTION {
            Direction::Forward => func[block].successor_blocks().for_each(flow_to),
            Direction::Backward => func[block].predecessors.iter().copied().for_each(flow_to),
        }
        outputs.insert(block, output);
    }
    Solution { inputs, outputs }
}

/// Every block, as far as can be after those that flow into it.
fn visiting_order(func: &Function, direction: Direction) -> Vec<BlockId> {
    let mut order = Orders::of(func).post;
    let reached: SecondaryMap<BlockId, ()> = order.iter().map(|&block| (block, ())).collect();
    order.extend(func.blocks().iter().rev().filter(|&&block| !reached.contains_key(block)));
    if direction == Direction::Forward {
        order.reverse();
    }
    order
}

/// A worklist that starts in the order of the text, and takes what was added last. Where a problem
/// is not monotone the order decides the result, and this is llc's.
pub struct BlockStack {
    stack: Vec<BlockId>,
    /// Whether each is on the stack, and how often it has been put back.
    marks: SecondaryMap<BlockId, (bool, u32)>,
}

impl BlockStack {
    pub fn of_all(func: &Function) -> Self {
        let marks = func.blocks().iter().map(|&block| (block, (true, 0))).collect();
        Self { stack: func.blocks().iter().rev().copied().collect(), marks }
    }

    pub fn push(&mut self, block: BlockId) {
        let (is_pending, returns) = &mut self.marks[block];
        if !std::mem::replace(is_pending, true) {
            *returns += 1;
            self.stack.push(block);
        }
    }

    pub fn pop(&mut self) -> Option<BlockId> {
        self.stack.pop().inspect(|&block| self.marks[block].0 = false)
    }

    /// Whether `block` has come back so often that its state may never settle.
    pub fn is_restless(&self, block: BlockId) -> bool {
        self.marks[block].1 > 256
    }
}
