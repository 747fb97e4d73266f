//! Rules for a block as a whole: the order of its instructions, its live-ins, and its branches
//! against its successors.

use rustc_hash::FxHashSet;

use super::fault::{Check, Fault, Faults, require};
use super::site::Site;
use crate::analysis::reserved::Reserved;
use crate::mir::{BlockId, Context, Function, Inst, Props};
use crate::target::{InstProps, PhysReg, op};

/// How far into a block the walk has come: PHIs, then the body, then terminators.
#[derive(Default)]
pub struct Order {
    past_phis: bool,
    in_terminators: bool,
}

impl Order {
    #[inline]
    pub fn admit(&mut self, site: &Site) -> Check {
        let is_late_phi = site.inst.is_phi() && self.past_phis;
        self.past_phis |= !site.inst.is_phi();
        if !site.inst.is_inside_bundle() {
            if site.has_prop(InstProps::TERMINATOR) {
                self.in_terminators = true;
            } else if self.in_terminators {
                let cause = "only terminators can follow a terminator";
                return Err(Fault::new(cause)
                    .known_as("Non-terminator instruction after the first terminator"));
            }
        }
        require(!is_late_phi, "PHIs come first in their block")
    }
}

pub fn check_edges(
    cx: &Context,
    func: &Function,
    block: BlockId,
    reserved: &Reserved,
    faults: &mut Faults,
) {
    let successors = &func[block].successors;
    let repeats = match &successors[..] {
        [] | [_] => false,
        [one, other] => one.block == other.block,
        _ => func[block].successor_blocks().collect::<FxHashSet<_>>().len() < successors.len(),
    };
    faults.at_block(block, require(!repeats, "a successor is listed twice"));
    faults.at_block(block, check_live_ins(cx, func, block, reserved));
    if let Some(exit) = Exit::of(cx, func, block) {
        faults.at_block(block, exit.check(func, block));
    }
}

/// While there are PHIs, values pass between blocks in virtual registers.
fn check_live_ins(cx: &Context, func: &Function, block: BlockId, reserved: &Reserved) -> Check {
    let has_phis =
        func.props.contains(Props::TRACKS_LIVENESS) && !func.props.contains(Props::NO_PHIS);
    if !has_phis || func.entry() == Some(block) || is_entered_from_outside(func, block) {
        return Ok(());
    }
    let is_allocatable = |reg: &PhysReg| {
        !reserved.contains(*reg)
            && cx.release.classes_of(*reg).any(|class| cx.target.class(class).is_allocatable())
    };
    match func[block].live_ins.iter().map(|live| live.reg).find(is_allocatable) {
        Some(reg) => Err(Fault::new(format!(
            "{reg} can be live into only the entry block while the function has PHIs"
        ))),
        None => Ok(()),
    }
}

fn is_entered_from_outside(func: &Function, block: BlockId) -> bool {
    func[block].attributes.landing_pad || func[block].attributes.inline_asm_target
}

/// Where a block's plain branches lead.
struct Exit {
    conditional: Option<BlockId>,
    /// None where the block falls through.
    unconditional: Option<BlockId>,
    /// Its last instruction is one that control never passes.
    ends_in_barrier: bool,
}

impl Exit {
    /// None if the block ends in something else: a return, an indirect branch, a pseudo for
    /// divergent control flow.
    fn of(cx: &Context, func: &Function, block: BlockId) -> Option<Self> {
        let last = func.bundles(block).next_back();
        let ends_in_barrier = last.is_some_and(|last| cx.has_prop(func, last, InstProps::BARRIER));
        let terminators = std::iter::successors(cx.first_terminator(func, block).before, |&inst| {
            func.next_inst(inst)
        });
        let mut branches =
            terminators.map(|inst| &func[inst]).skip_while(|inst| is_mask_update(inst)).peekable();
        let target = |inst: &Inst| inst.operands.iter().find_map(|operand| operand.block());
        let conditional = match branches.next_if(|inst| is_conditional(inst)) {
            Some(branch) => Some(target(branch)?),
            None => None,
        };
        let unconditional = match branches.next() {
            Some(branch) => Some(target(branch).filter(|_| branch.opcode == op::S_BRANCH)?),
            None => None,
        };
        Some(Self { conditional, unconditional, ends_in_barrier })
    }

    fn check(&self, func: &Function, block: BlockId) -> Check {
        require(
            self.ends_in_barrier == self.unconditional.is_some(),
            "the block goes on after an unconditional branch",
        )?;
        let next = func.next_block(block).filter(|_| self.unconditional.is_none());
        let falls_off =
            self.conditional.is_some() && self.unconditional.is_none() && next.is_none();
        require(!falls_off, "a conditional branch falls through past the function's end")?;
        // A block with no branch may also end in a call that never returns.
        let reached =
            [self.conditional, self.unconditional, next.filter(|_| self.conditional.is_some())];
        let successors = func[block].successor_blocks();
        if let Some(unlisted) =
            reached.into_iter().flatten().find(|&to| !successors.clone().any(|listed| listed == to))
        {
            return Err(Fault::new(format!(
                "control reaches %bb.{}, which is not a successor",
                func[unlisted].number
            )));
        }
        let is_reached = |to| {
            reached.contains(&Some(to)) || next == Some(to) || is_entered_from_outside(func, to)
        };
        match successors.clone().find(|&to| !is_reached(to)) {
            Some(stray) => Err(Fault::new(format!(
                "%bb.{} is a successor, but nothing leads to it",
                func[stray].number
            ))),
            None => Ok(()),
        }
    }
}

fn is_conditional(inst: &Inst) -> bool {
    matches!(
        inst.opcode,
        op::S_CBRANCH_SCC0
            | op::S_CBRANCH_SCC1
            | op::S_CBRANCH_VCCZ
            | op::S_CBRANCH_VCCNZ
            | op::S_CBRANCH_EXECZ
            | op::S_CBRANCH_EXECNZ
    )
}

/// A write to `$exec` that is a terminator only so that nothing is placed after it.
fn is_mask_update(inst: &Inst) -> bool {
    inst.opcode.name().ends_with("_term")
}
