//! Edits of the control flow graph that keep branches and live-ins right too.

use super::builder::Builder;
use crate::analysis::liveness::{CallersValues, Liveness};
use crate::analysis::reserved::Reserved;
use crate::analysis::units::RegUnits;
use crate::mir::{BlockId, Context, Function, InstId, LiveIn, Operand, Position, Props};
use crate::target::op;

/// Starts a new block at `first`, as LLVM's `MachineBasicBlock::splitAt` does.
pub fn split_before(cx: &Context, func: &mut Function, first: InstId) -> BlockId {
    let head = func.block_of(first);
    let tail = func.split_block(func.before(first));
    let callers = CallersValues::of(cx, func);
    let mut live = callers.live_out(cx, func, tail);
    live.step_back_over(cx.release, func, tail);
    func[tail].live_ins = live_ins(func, &live, &callers, &Reserved::of(cx, func));
    func[tail].attributes.call_frame_size = open_call_frame(func, head);
    tail
}

/// Makes `from` go to `new` wherever it went to `old`. Where it fell through, it gains a branch.
pub fn redirect_edge(cx: &Context, func: &mut Function, from: BlockId, old: BlockId, new: BlockId) {
    if cx.fallthrough(func, from) == Some(old) && old != new {
        let mut at = Builder::new(cx, func.cursor(Position::end_of(from)));
        at.build(op::S_BRANCH).arg(Operand::Block(old)).emit();
    }
    func.replace_successor(from, old, new);
}

/// Lists anew what is live into each block, as LLVM's `fullyRecomputeLiveIns` does. The entry
/// keeps its list, which names the arguments.
pub fn recompute_live_ins(cx: &Context, func: &mut Function) {
    let liveness = Liveness::of(cx, func);
    let (callers, reserved) = (CallersValues::of(cx, func), Reserved::of(cx, func));
    for block in func.blocks().to_vec().into_iter().skip(1) {
        func[block].live_ins = live_ins(func, liveness.live_in(block), &callers, &reserved);
    }
}

fn live_ins(
    func: &Function,
    live: &RegUnits,
    callers: &CallersValues,
    reserved: &Reserved,
) -> Vec<LiveIn> {
    let is_listed = |&reg: &_| {
        func.props.contains(Props::TRACKS_LIVENESS)
            && !reserved.contains(reg)
            && !callers.pristine.overlaps(reg)
    };
    live.registers().filter(is_listed).map(LiveIn::whole).collect()
}

/// The size of the call frame that is open at the end of `block`.
fn open_call_frame(func: &Function, block: BlockId) -> u32 {
    let size_after = |inst: InstId| match func[inst].opcode {
        op::ADJCALLSTACKUP => {
            let amounts = func[inst].operands.iter().filter_map(Operand::imm);
            Some(amounts.fold(0, i64::wrapping_add) as u32)
        }
        op::ADJCALLSTACKDOWN => Some(0),
        _ => None,
    };
    func.insts(block).rev().find_map(size_after).unwrap_or(func[block].attributes.call_frame_size)
}
