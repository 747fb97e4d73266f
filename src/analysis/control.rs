//! Control flow: what ends a block, and the orders in which blocks are visited.

use bitvec::bitvec;

use crate::mir::{BlockId, Context, Function, Inst, InstId, Position};
use crate::target::InstProps;

impl Context<'_> {
    /// Whether `inst` has one of `props`. The head of a bundle answers for all its members.
    #[inline]
    pub fn has_prop(&self, func: &Function, inst: InstId, props: InstProps) -> bool {
        let has = |inst: &Inst| self.desc(inst).props().intersects(props);
        let own = &func[inst];
        has(own) || own.heads_bundle() && func.bundle(inst).any(|member| has(&func[member]))
    }

    pub fn is_call(&self, func: &Function, inst: InstId) -> bool {
        self.has_prop(func, inst, InstProps::CALL)
    }

    /// A tail call is a return too.
    pub fn is_return(&self, func: &Function, inst: InstId) -> bool {
        self.has_prop(func, inst, InstProps::RETURN)
    }

    pub fn is_terminator(&self, func: &Function, inst: InstId) -> bool {
        self.has_prop(func, inst, InstProps::TERMINATOR)
    }

    /// The gap before the terminators that end `block`; its end, if it has none.
    pub fn first_terminator(&self, func: &Function, block: BlockId) -> Position {
        let tail = func.bundles(block).rev().filter(|&inst| !func[inst].is_debug());
        Position { block, before: tail.take_while(|&inst| self.is_terminator(func, inst)).last() }
    }

    pub fn is_return_block(&self, func: &Function, block: BlockId) -> bool {
        func.bundles(block).next_back().is_some_and(|last| self.is_return(func, last))
    }
}

impl Function {
    /// The instruction, or the head of the bundle, that ends at `position`.
    #[inline]
    pub fn bundle_before(&self, position: Position) -> Option<InstId> {
        let mut inst = self.inst_before(position)?;
        while self[inst].is_inside_bundle() {
            inst = self.prev_inst(inst)?;
        }
        Some(inst)
    }

    /// The instructions and bundle heads before `position` in its block, nearest first.
    pub fn bundles_before(&self, position: Position) -> impl Iterator<Item = InstId> + Clone {
        let earlier =
            move |&inst: &InstId| self.bundle_before(Position { before: Some(inst), ..position });
        std::iter::successors(self.bundle_before(position), earlier)
    }

    /// The instructions and bundle heads after `position` in its block.
    pub fn bundles_after(&self, position: Position) -> impl Iterator<Item = InstId> + Clone {
        std::iter::successors(position.before, |&inst| self.next_inst(inst))
            .filter(|&inst| !self[inst].is_inside_bundle())
    }
}

/// The reachable blocks, in the orders of one depth-first walk that takes successors as listed.
#[derive(Default)]
pub struct Orders {
    pub pre: Vec<BlockId>,
    /// For each block of `pre`, the place there of the block that led to it.
    pub parents: Vec<Option<usize>>,
    /// Reversed, it has each block before its successors, loops aside.
    pub post: Vec<BlockId>,
}

impl Orders {
    pub fn of(func: &Function) -> Self {
        let mut orders = Self::default();
        let mut seen = bitvec![0; func.blocks().len()];
        let mut path: Vec<(BlockId, usize, _)> = Vec::new();
        let mut next = func.entry();
        loop {
            if let Some(block) = next.filter(|&block| !seen.replace(func[block].number, true)) {
                orders.parents.push(path.last().map(|&(_, place, _)| place));
                path.push((block, orders.pre.len(), func[block].successor_blocks()));
                orders.pre.push(block);
            }
            let Some((block, _, successors)) = path.last_mut() else { return orders };
            next = successors.next();
            if next.is_none() {
                orders.post.push(*block);
                path.pop();
            }
        }
    }
}
