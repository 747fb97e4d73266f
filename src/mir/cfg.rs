//! The control flow graph and its edits. New branches and live-ins are the business of `edit::cfg`.

use super::{BlockId, Context, Function, InstId, Operand, Position, Successor};
use crate::target::InstProps;

impl Context<'_> {
    /// The next block, unless this one ends in a barrier.
    pub fn fallthrough(&self, func: &Function, block: BlockId) -> Option<BlockId> {
        func.next_block(block).filter(|_| !self.ends_in_barrier(func, block))
    }

    pub fn ends_in_barrier(&self, func: &Function, block: BlockId) -> bool {
        let is_barrier = |inst| self.desc(&func[inst]).props().contains(InstProps::BARRIER);
        let last = func.bundles(block).rfind(|&inst| !func[inst].is_debug());
        last.is_some_and(|head| func.bundle(head).any(is_barrier))
    }
}

impl Function {
    pub fn has_edge(&self, from: BlockId, to: BlockId) -> bool {
        // Either list may be long, but seldom both.
        if self[from].successors.len() <= self[to].predecessors.len() {
            self[from].successor_blocks().any(|successor| successor == to)
        } else {
            self[to].predecessors.contains(&from)
        }
    }

    pub fn add_successor(&mut self, block: BlockId, successor: Successor) {
        self[block].successors.push(successor);
        self[successor.block].predecessors.push(block);
    }

    /// Adds an edge, unless it is there, with an even share of the probability.
    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        if !self.has_edge(from, to) {
            let others = self[from].successors.len().max(1) as u32;
            let probability = Some(Successor::CERTAIN / others);
            self.add_successor(from, Successor { block: to, probability });
            Successor::normalize(&mut self[from].successors);
        }
    }

    /// Adds edges that share the probability which the others leave.
    pub fn add_successors(&mut self, from: BlockId, to: impl IntoIterator<Item = BlockId>) {
        for block in to {
            self.add_successor(from, Successor { block, probability: None });
        }
        Successor::normalize(&mut self[from].successors);
    }

    /// Removes an edge, and leaves the others their probabilities.
    pub fn remove_successor(&mut self, from: BlockId, to: BlockId) {
        self[from].successors.retain(|successor| successor.block != to);
        // Passes go in order, so in a long list this is near the start.
        if let Some(place) = self[to].predecessors.iter().position(|&it| it == from) {
            self[to].predecessors.remove(place);
        }
    }

    /// Removes an edge, and the values that PHIs take along it.
    pub fn remove_edge(&mut self, from: BlockId, to: BlockId) {
        self.remove_successor(from, to);
        Successor::normalize(&mut self[from].successors);
        for phi in self.phis(to).collect::<Vec<_>>() {
            let mut phi = self.inst_mut(phi);
            while let Some(label) = phi.operands.iter().position(|it| it.block() == Some(from)) {
                phi.operands.drain(label.saturating_sub(1)..=label);
            }
        }
    }

    /// Makes the edge from `from` to `old` lead to `new`, in the graph and in its branches.
    pub fn replace_successor(&mut self, from: BlockId, old: BlockId, new: BlockId) {
        let Some(place) = self[from].successor_blocks().position(|it| it == old) else { return };
        let known = self[from].successor_blocks().position(|it| it == new);
        let successors = &mut self[from].successors;
        match known {
            _ if old == new => return,
            Some(known) => {
                let shares = successors[known].probability.zip(successors[place].probability);
                successors[known].probability =
                    shares.map(|(one, other)| one.saturating_add(other));
            }
            None => {
                successors[place].block = new;
                self[new].predecessors.push(from);
            }
        }
        self.remove_edge(from, old);
        let branches = self.insts(from).filter(|&inst| !self[inst].is_phi()).collect();
        self.rename_block(branches, old, new);
    }

    /// Moves the instructions from `position` on, and the edges out of their block, to a new block
    /// that it falls into.
    pub fn split_block(&mut self, position: Position) -> BlockId {
        let head = position.block;
        let tail = self.insert_block_after(head, self[head].offshoot());
        self.move_tail(position, tail);
        self.add_edge(head, tail);
        tail
    }

    /// Moves the instructions from `position` on, and the edges out of their block, to `tail`.
    pub fn move_tail(&mut self, position: Position, tail: BlockId) {
        let (head, mut next) = (position.block, position.before);
        while let Some(inst) = next {
            next = self.next_inst(inst);
            self.move_inst(inst, Position::end_of(tail));
        }
        for successor in std::mem::take(&mut self[head].successors) {
            self[successor.block].predecessors.retain(|predecessor| *predecessor != head);
            self.add_successor(tail, successor);
            self.move_phi_inputs(successor.block, head, tail);
        }
    }

    /// Makes the PHIs of `block` take from `new` what they took from `old`.
    fn move_phi_inputs(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        self.rename_block(self.phis(block).collect(), old, new);
    }

    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        self.insts(block).take_while(|&inst| self[inst].is_phi())
    }

    fn rename_block(&mut self, insts: Vec<InstId>, old: BlockId, new: BlockId) {
        for inst in insts {
            let mut inst = self.inst_mut(inst);
            let labels = inst.operands.iter_mut().filter(|it| it.block() == Some(old));
            labels.for_each(|label| *label = Operand::Block(new));
        }
    }
}
