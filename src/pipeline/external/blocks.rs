//! Blocks, and the edges between them.

use super::api::Instruction;
use super::{MachineFunction, Result};
use crate::analysis::control::Orders;
use crate::diagnostic::Diagnostic;
use crate::edit::cfg;
use crate::mir::BlockId;

/// Names a basic block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) BlockId);

impl MachineFunction<'_> {
    /// The blocks in order, the entry first.
    pub fn basic_blocks(&self) -> Vec<Block> {
        self.func.blocks().iter().copied().map(Block).collect()
    }

    /// The reachable blocks, each after its successors, loops aside.
    pub fn post_order(&self) -> Vec<Block> {
        Orders::of(self.func).post.into_iter().map(Block).collect()
    }

    /// The blocks that control may go to from `block`.
    pub fn successors(&self, Block(block): Block) -> Vec<Block> {
        self.func[block].successor_blocks().map(Block).collect()
    }

    /// The blocks that control may come from.
    pub fn predecessors(&self, Block(block): Block) -> Vec<Block> {
        self.func[block].predecessors.iter().copied().map(Block).collect()
    }

    /// Moves `first` and all after it to a new block, which the old one falls into. The new block
    /// takes over the successors and their PHIs' inputs, and gets its live-ins.
    pub fn split_block(&mut self, first: Instruction) -> Result<Block> {
        let (id, func) = (self.id(first)?, &*self.func);
        let earlier = func.bundles_before(func.before(id)).find(|&it| !func[it].is_debug());
        let follows_terminator = earlier.is_some_and(|it| self.cx.is_terminator(func, it));
        if func[id].is_phi() || func[id].is_inside_bundle() || follows_terminator {
            return Err(
                self.error(first, "cannot split a block among PHIs, terminators or a bundle")
            );
        }
        let tail = cfg::split_before(&self.cx, self.func, id);
        self.func.relabel_blocks();
        Ok(Block(tail))
    }

    /// Records an edge, with an even share of the probability. The branch that takes it, and the
    /// values that PHIs take along it, are the caller's to insert.
    pub fn add_edge(&mut self, Block(from): Block, Block(to): Block) {
        self.func.add_edge(from, to);
    }

    /// Forgets an edge, and the values that PHIs take along it. Its branch is the caller's to
    /// remove.
    pub fn remove_edge(&mut self, Block(from): Block, Block(to): Block) {
        self.func.remove_edge(from, to);
    }

    /// Makes `from` go to `new` wherever it branched or fell through to `old`.
    pub fn redirect_edge(&mut self, from: Block, old: Block, new: Block) -> Result {
        let (Block(from), Block(old), Block(new)) = (from, old, new);
        let obstacle = if !self.func.has_edge(from, old) {
            "there is no such edge"
        } else if !self.func.has_edge(from, new) && self.func.phis(new).next().is_some() {
            "a PHI in its new target would lack a value"
        } else {
            cfg::redirect_edge(&self.cx, self.func, from, old, new);
            return Ok(());
        };
        Err(Diagnostic::error(format!("cannot redirect the edge: {obstacle}"))
            .at(self.func[from].span))
    }

    /// Lists anew the live-ins of each block but the entry, after edits that have changed them.
    pub fn recompute_live_ins(&mut self) {
        cfg::recompute_live_ins(&self.cx, self.func);
    }
}
