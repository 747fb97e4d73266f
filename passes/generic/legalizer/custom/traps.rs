//! `G_TRAP` and `G_DEBUGTRAP`: a call of HSA's trap handler, or without one the end of the wave.

use std::iter::successors;

use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;

use super::super::{Legalized, Legalizer};
use super::arguments::{CONSTANT_POINTER, Hidden};
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{Node, S64};
use crate::mir::{Block, BlockId, Function, Operand, Position, Preloaded, Successor};
use crate::target::{Bank, Generation, Opcode, Os, PhysReg, class, feature, op, reg};

/// What `S_TRAP` tells the handler.
const TRAP: i64 = 2;
const DEBUG_TRAP: i64 = 3;

const MESSAGE_INTERRUPT: i64 = 1;
const MESSAGE_GET_DOORBELL: i64 = 128;
const DOORBELL_ID: i64 = 0x3ff;
const ABORT_QUEUE: i64 = 0x400;
const FATAL_HALT: i64 = 5;

/// The block that continues each block that was split. They wait at the end of the function, since
/// to place each at once would take quadratic time.
#[derive(Default)]
pub struct SplitBlocks(SecondaryMap<BlockId, BlockId>);

impl SplitBlocks {
    fn record(&mut self, head: BlockId, rest: BlockId) {
        if let Some(later) = self.0.insert(head, rest) {
            self.0.insert(rest, later);
        }
    }

    pub fn arrange(&self, func: &mut Function) {
        if self.0.is_empty() {
            return;
        }
        let waiting = FxHashSet::from_iter(self.0.values());
        let heads = func.blocks().iter().filter(|block| !waiting.contains(block));
        let parts = |&head| successors(Some(head), |&block| self.0.get(block).copied());
        func.arrange_blocks(heads.flat_map(parts).collect());
    }
}

impl Legalizer<'_> {
    pub(super) fn trap(&mut self, node: &Node) -> Option<Legalized> {
        if !self.has_trap_handler() {
            self.enter_dead_end(node);
            self.machine().build(op::S_ENDPGM).imm(0).emit();
        } else if self.cx.target.generation() < Generation::Gfx9 {
            return self.trap_with_queue();
        } else if self.cx.target.has(feature::PRIV_ENABLED_TRAP2_NOP_BUG) {
            self.enter_dead_end(node);
            self.simulate_trap();
        } else {
            self.machine().build(op::S_TRAP).imm(TRAP).emit();
        }
        Some(Legalized::Replaced)
    }

    pub(super) fn debug_trap(&mut self, node: &Node) -> Option<Legalized> {
        if self.has_trap_handler() {
            self.machine().build(op::S_TRAP).imm(DEBUG_TRAP).emit();
        } else {
            self.report(node, Diagnostic::warning("debugtrap handler not supported"));
        }
        Some(Legalized::Replaced)
    }

    fn has_trap_handler(&self) -> bool {
        self.cx.target.os() == Os::AmdHsa && self.cx.target.has(feature::TRAP_HANDLER)
    }

    /// Before gfx9 the handler cannot find the queue itself.
    fn trap_with_queue(&mut self) -> Option<Legalized> {
        let queue = match self.has_hidden_arguments() {
            true => self.load_hidden(S64, Hidden::QueuePtr)?,
            false => self.preloaded(CONSTANT_POINTER.into(), Preloaded::QueuePtr)?,
        };
        let (mut at, pair) = (self.machine(), PhysReg::tuple(Bank::Sgpr, 0, 2)?);
        at.build(op::COPY).def(pair).arg(queue).emit();
        at.build(op::S_TRAP).imm(TRAP).implicit_use(pair).emit();
        Some(Legalized::Replaced)
    }

    /// Goes on at the end of a block that has no successors, which `node` leads to if any lane is
    /// active.
    fn enter_dead_end(&mut self, node: &Node) {
        let (block, next) = (self.func.block_of(node.id), self.func.next_inst(node.id));
        if next.is_none() && self.func[block].successors.is_empty() {
            return;
        }
        if let Some(next) = next {
            let rest = self.func.append_block(self.func[block].offshoot());
            self.func.move_tail(self.func.before(next), rest);
            self.func.add_edge(block, rest);
            self.observer.split_blocks.record(block, rest);
            self.func.insts(rest).for_each(|moved| self.observer.cse.forget(moved));
        }
        let dead_end = self.branch_to_new_block(op::S_CBRANCH_EXECNZ);
        match next {
            Some(_) => self.func.add_edge(block, dead_end),
            // The block's own edges keep all of the probability.
            None => {
                self.func.add_successor(block, Successor { block: dead_end, probability: Some(0) });
            }
        }
    }

    /// Goes on in a new block at the end of the function. The edge is the caller's to add.
    fn branch_to_new_block(&mut self, branch: Opcode) -> BlockId {
        let block = self.func.append_block(Block::default());
        self.machine().build(branch).arg(Operand::Block(block)).emit();
        self.position = Position::end_of(block);
        block
    }

    /// A privileged wave passes over `S_TRAP`, so it does the handler's work: it aborts the queue,
    /// and halts.
    fn simulate_trap(&mut self) {
        let [doorbell, id, abort] = [(); 3].map(|()| self.func.vregs.of_class(class::SReg_32));
        let (mut at, saved_m0) = (self.machine(), PhysReg::ttmp(2));
        at.build(op::S_TRAP).imm(TRAP).emit();
        at.build(op::S_SENDMSG_RTN_B32).def(doorbell).imm(MESSAGE_GET_DOORBELL).emit();
        at.build(op::S_MOV_B32).def(saved_m0).arg(reg::M0).emit();
        at.build(op::S_AND_B32).def(id).arg(doorbell).imm(DOORBELL_ID).emit();
        at.build(op::S_OR_B32).def(abort).arg(id).imm(ABORT_QUEUE).emit();
        at.build(op::S_MOV_B32).def(reg::M0).arg(abort).emit();
        at.build(op::S_SENDMSG).imm(MESSAGE_INTERRUPT).emit();
        at.build(op::S_MOV_B32).def(reg::M0).arg(saved_m0).emit();
        drop(at);

        let (aborting, halt) = (self.position.block, self.branch_to_new_block(op::S_BRANCH));
        self.func.add_edge(aborting, halt);
        self.machine().build(op::S_SETHALT).imm(FATAL_HALT).emit();
        self.machine().build(op::S_BRANCH).arg(Operand::Block(halt)).emit();
        self.func.add_edge(halt, halt);
    }
}
