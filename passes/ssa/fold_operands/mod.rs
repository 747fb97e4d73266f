//! `si-fold-operands`, LLVM's `SIFoldOperands`: folds constants and copies into their uses.
//!
//! One walk visits each instruction once. At a move, it [plans](plan) a fold for each reader of the
//! result, [refits](fit) those that cannot take the value as they are, and [applies](apply) the
//! plan. Other instructions may [simplify], become an output [modifier](modifiers) or move to
//! [AGPRs](agprs).

/// Gives up on a rewrite unless its condition holds.
macro_rules! require {
    ($holds:expr $(,)?) => {
        if !$holds {
            return None;
        }
    };
}

mod agprs;
mod apply;
mod fit;
mod frame;
mod hash_order;
mod lanes;
mod lookup;
mod modifiers;
mod moves;
mod packed;
mod phis;
mod plan;
mod sequences;
mod simplify;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use self::plan::FoldList;
use crate::analysis::loops::Loops;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, InstId, Operand, Position};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::{InstProps, LlcFault, Opcode, PhysReg, Release, op, reg};

pub const PASS: Pass = Pass::new(
    "si-fold-operands",
    "Fold constants and copies into the instructions that use them",
    Stage::Ssa,
    run,
)
.following(Release::LLVM_22)
.using(&[Analysis::Uses, Analysis::Orders, Analysis::Loops]);

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    let mut folder = Folder {
        cx,
        func,
        next: None,
        m0: None,
        is_m0_stale: false,
        physical_reads: None,
        last_phis: FxHashMap::default(),
        exec_writes: FxHashMap::default(),
        loops: analyses.loops(),
        divergent_loops: OnceCell::new(),
        plan: FoldList::default(),
    };
    analyses.orders().pre.iter().for_each(|&block| folder.visit_block(block));
    Ok(())
}

/// Says that a rewrite was made. One whose conditions do not hold gives None.
struct Folded;

struct Folder<'a> {
    cx: &'a Context<'a>,
    func: &'a mut Function,
    /// Where the walk goes on. What is inserted before it is not visited.
    next: Option<InstId>,
    /// What this block last moved into `$m0`, while that still holds.
    m0: Option<Operand>,
    /// Whether a move to another register has written `$m0` since, which llc overlooks.
    is_m0_stale: bool,
    /// The physical registers that the function reads, once someone has asked.
    physical_reads: Option<FxHashSet<PhysReg>>,
    /// Each block's last PHI, once someone has asked.
    last_phis: FxHashMap<BlockId, InstId>,
    /// The instructions that write `$exec` in each block, once someone has asked.
    exec_writes: FxHashMap<BlockId, Vec<InstId>>,
    loops: &'a Loops,
    /// The headers of the loops that lanes may leave in different iterations.
    divergent_loops: OnceCell<FxHashSet<BlockId>>,
    plan: FoldList,
}

impl Folder<'_> {
    fn visit_block(&mut self, block: BlockId) {
        (self.next, self.m0) = (self.func.first_inst(block), None);
        while let Some(inst) = self.next {
            self.next = self.after_bundle(inst);
            self.visit(inst);
        }
        self.share_phi_inputs(block);
    }

    fn visit(&mut self, inst: InstId) {
        self.fold_cndmask(inst);
        let done = match self.func[inst].opcode {
            op::V_AND_B32_e32 | op::V_AND_B32_e64 => self.fold_zero_high_bits(inst),
            op::REG_SEQUENCE => self.fold_reg_sequence(inst),
            op::PHI => self.fold_phi_agpr(inst),
            opcode if moves::is_foldable_copy(opcode) => return self.visit_move(inst),
            _ if self.desc(inst).props().contains(InstProps::MAY_LOAD) => self.fold_load(inst),
            _ => None,
        };
        if done.is_none() {
            self.m0 = self.m0.filter(|_| !self.func.modifies(self.cx.release, inst, reg::M0));
            self.fold_output_modifier(inst);
        }
    }

    /// Whether to hold back from a rewrite of `inst` that llc makes, and that would be wrong.
    fn avoids(&mut self, fault: LlcFault, inst: InstId) -> bool {
        let span = self.func[inst].span;
        !self.cx.repeats(fault, self.func, Some(span))
    }

    fn after_bundle(&self, head: InstId) -> Option<InstId> {
        self.func.next_inst(self.func.bundle(head).last()?)
    }

    fn erase(&mut self, inst: InstId) {
        if self.next == Some(inst) {
            self.next = self.after_bundle(inst);
        }
        self.func.erase(inst);
    }

    fn set_opcode(&mut self, inst: InstId, opcode: Opcode) {
        self.func.inst_mut(inst).opcode = opcode;
    }

    /// A builder for instructions that go just before `inst`, and stand for it in debug
    /// information.
    fn before(&mut self, inst: InstId) -> Builder<'_> {
        self.at(self.func.before(inst), inst)
    }

    fn at(&mut self, position: Position, like: InstId) -> Builder<'_> {
        Builder::new(self.cx, self.func.cursor(position).located_as(like))
    }
}
