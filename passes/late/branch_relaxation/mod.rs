//! `branch-relaxation`: LLVM's `BranchRelaxation`, with `SIInstrInfo::insertIndirectBranch`. A
//! branch reaches 128 kB either way. A conditional one that must go further is inverted to skip an
//! unconditional one, and that one computes its destination from the program counter.

mod far;
mod layout;

use smallvec::SmallVec;

use self::layout::Layout;
use crate::analysis::branches::{BranchKind, Exit, opposite};
use crate::analysis::live_list::LiveList;
use crate::analysis::reserved::Reserved;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, InstId, Operand, Position, RegFlags};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{LlcFault, Opcode, Release, op};

pub const PASS: Pass = Pass::new(
    "branch-relaxation",
    "Lengthen the branches that cannot reach their destinations",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

type Result<T = (), E = Diagnostic> = std::result::Result<T, E>;

/// More than any branch needs, unless it cannot even skip a far one. Then relaxing would not end.
const BLOCKS_PER_BRANCH: usize = 8;

struct Relaxer<'r, 'a> {
    cx: &'r Context<'a>,
    func: &'r mut Function,
    layout: Layout,
    reserved: Reserved,
    most_blocks: usize,
}

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result {
    func.require_allocation(PASS.name)?;
    func.relabel_blocks();
    if func.blocks().iter().all(|&block| func[block].successors.is_empty()) {
        return Ok(());
    }
    let branches = func.blocks().iter().flat_map(|&block| cx.terminators(func, block)).count();
    let most_blocks = func.blocks().len() + BLOCKS_PER_BRANCH * branches;
    let (layout, reserved) = (Layout::of(cx, func), Reserved::of(cx, func));
    let mut relaxer = Relaxer { cx, func, layout, reserved, most_blocks };
    // Longer code can put further branches out of reach.
    while relaxer.sweep()? {
        relaxer.layout.place_all(cx, relaxer.func);
    }
    let order = relaxer.layout.order(relaxer.func);
    func.arrange_blocks(order);
    Ok(())
}

impl Relaxer<'_, '_> {
    /// Says whether it changed anything.
    fn sweep(&mut self) -> Result<bool> {
        let (mut next, mut has_changed) = (self.func.entry(), false);
        while let Some(block) = next {
            if let Some((jump, to)) = self.out_of_reach(block, BranchKind::Unconditional)? {
                self.lengthen(jump, to)?;
                has_changed = true;
            }
            while let Some((branch, to)) = self.out_of_reach(block, BranchKind::Conditional)? {
                self.relax_conditional(branch, to)?;
                has_changed = true;
            }
            next = self.layout.next(block);
        }
        Ok(has_changed)
    }

    /// The first such branch of `block`, and its destination.
    fn out_of_reach(&self, block: BlockId, kind: BranchKind) -> Result<Option<(InstId, BlockId)>> {
        let (cx, func) = (self.cx, &*self.func);
        let branches = cx.terminators(func, block);
        for branch in branches.filter(|&inst| cx.branch_kind(func, inst) == Some(kind)) {
            let Some(to) = func[branch].destination() else { continue };
            if func[to].attributes.section != func[block].attributes.section {
                let error =
                    Diagnostic::unsupported("mirpass cannot relax a branch to another section");
                return Err(error.at(func[branch].span));
            }
            if !self.layout.reaches(cx, func, branch, to) {
                return Ok(Some((branch, to)));
            }
        }
        Ok(None)
    }

    fn relax_conditional(&mut self, branch: InstId, to: BlockId) -> Result {
        let (cx, block) = (self.cx, self.func.block_of(branch));
        if self.func.blocks().len() > self.most_blocks {
            let error = Diagnostic::error("this branch has too few bits to skip a far branch");
            return Err(error.at(self.func[branch].span).help("raise -amdgpu-s-branch-bits"));
        }
        let is_conditional =
            |&inst: &InstId| cx.branch_kind(self.func, inst) == Some(BranchKind::Conditional);
        if let Some(second) = self.func.next_inst(branch).filter(is_conditional) {
            self.split_before(second, to);
            return Ok(());
        }
        let unfit = || {
            Diagnostic::error("this branch is out of reach, and cannot be inverted where it stands")
                .at(self.func[branch].span)
        };
        let (Some(Exit::Forks { otherwise, .. }), Some(inverse)) =
            (cx.exit(self.func, block), opposite(self.func[branch].opcode))
        else {
            return Err(unfit());
        };
        let near = match otherwise {
            None => self.layout.next(block).ok_or_else(unfit)?,
            Some(other) if other == to => {
                self.func.erase(branch);
                return Ok(());
            }
            Some(other) if self.layout.reaches(cx, self.func, branch, other) => other,
            Some(other) => self.insert_landing(branch, other),
        };
        self.rewrite_exit(branch, inverse, near, to);
        Ok(())
    }

    /// A block after that of `branch`, by way of which it gets to `to`.
    fn insert_landing(&mut self, branch: InstId, to: BlockId) -> BlockId {
        let block = self.func.block_of(branch);
        let landing = self.insert_on_edge(block, to);
        let cursor = self.func.cursor(Position::end_of(landing)).located_as(branch);
        Builder::new(self.cx, cursor).build(op::S_BRANCH).arg(Operand::Block(to)).emit();
        self.layout.place_after(self.cx, self.func, block);
        self.list_live_ins(landing);
        landing
    }

    /// Gives `second`, a conditional branch that follows one to `to`, a block of its own.
    fn split_before(&mut self, second: InstId, to: BlockId) {
        let block = self.func.block_of(second);
        let tail = self.layout.insert_after(self.func, block);
        self.func.move_tail(self.func.before(second), tail);
        self.func.add_successors(block, [tail, to]);
        self.layout.place_after(self.cx, self.func, block);
        self.list_live_ins(tail);
        let (cx, func) = (self.cx, &mut *self.func);
        let is_taken = cx.terminators(func, tail).any(|inst| func[inst].destination() == Some(to))
            || self.layout.next(tail) == Some(to) && !cx.ends_in_barrier(func, tail);
        if !is_taken && !cx.repeats(LlcFault::StaleSuccessor, func, Some(func[second].span)) {
            func.remove_edge(tail, to);
        }
    }

    /// Replaces `branch` and what follows it.
    fn rewrite_exit(&mut self, branch: InstId, opcode: Opcode, to: BlockId, or: BlockId) {
        let block = self.func.block_of(branch);
        let is_branch = |&inst: &InstId| self.cx.branch_kind(self.func, inst).is_some();
        let old: SmallVec<[_; 2]> =
            self.cx.terminators(self.func, block).filter(is_branch).collect();
        let condition = self.func[branch].regs().next().map_or(RegFlags::empty(), |it| it.flags);
        let cursor = self.func.cursor(Position::end_of(block)).located_as(branch);
        let mut at = Builder::new(self.cx, cursor);
        let new = at.build(opcode).arg(Operand::Block(to)).narrow_vcc().emit();
        at.build(op::S_BRANCH).arg(Operand::Block(or)).emit();
        if let Some(read) = self.func.inst_mut(new).regs_mut().next() {
            read.flags |= condition & (RegFlags::KILL | RegFlags::UNDEF);
        }
        old.into_iter().for_each(|inst| self.func.erase(inst));
    }

    /// An empty block after `from`, which takes the place of `to` among its successors.
    fn insert_on_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let between = self.layout.insert_after(self.func, from);
        let func = &mut *self.func;
        for successor in func[from].successors.iter_mut().filter(|it| it.block == to) {
            successor.block = between;
        }
        func[between].predecessors.push(from);
        func.remove_successor(from, to);
        func.add_successors(between, [to]);
        between
    }

    fn list_live_ins(&mut self, block: BlockId) {
        let mut live = LiveList::new(self.cx.release);
        live.add_live_outs(self.cx, self.func, block);
        self.func.bundles(block).rev().for_each(|inst| live.step_back(self.func, inst));
        self.func[block].live_ins = live.live_ins(self.cx, self.func, &self.reserved);
    }
}
