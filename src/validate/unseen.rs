//! What a pass may lose with no run showing it. These make a verdict `unknown`.

use super::{AFTER, BEFORE, Doubt, Pair, Side};
use crate::check::{self, StrongWaits, check_waits};
use crate::mir::{Context, Inst, MemFlags, MemOperand};
use crate::semantics::{Control, Operation, decode};
use crate::target::{InstProps, op};

/// Time is not modelled, so this is the only way in which a wait is missed.
pub fn lost_wait(sides: Pair<Side>) -> Option<Doubt> {
    let func = sides[BEFORE].func;
    func.all_insts().find(|&id| func[id].opcode.name().starts_with("S_WAIT"))?;
    let waits = |side: usize| check_waits(&sides[side].cx, sides[side].func, StrongWaits::Ignore).0;
    let check::Verdict::Broken(faults) = waits(AFTER) else { return None };
    let fault = faults.first().filter(|_| waits(BEFORE) == check::Verdict::Proved)?;
    let reason = format!("it lacks a wait that it did not lack before: {}", fault.message);
    Some(Doubt::new(reason).at(AFTER, fault.needed))
}

/// Runs that agree say nothing of these, as nothing but the waves under test is there to notice.
pub fn lost_effect(sides: Pair<Side>) -> Option<Doubt> {
    let count = |is_one: fn(&Context, &Inst) -> bool| {
        sides.map(|Side { cx, func, .. }| {
            func.all_insts().filter(|&id| is_one(&cx, &func[id])).count()
        })
    };
    let lost = match [is_barrier, is_ordered, is_return].map(count) {
        [[old, new], _, _] if new < old => "fewer barriers",
        [_, [old, new], _] if new < old => "fewer volatile or atomic accesses",
        [_, _, [old, 0]] if old > 0 => "no return",
        _ => return None,
    };
    let reason = format!("it now has {lost}, and no run can tell whether that matters");
    Some(Doubt::new(reason).at(AFTER, sides[AFTER].func.span))
}

fn is_barrier(_: &Context, inst: &Inst) -> bool {
    matches!(decode(inst.opcode), Some(Operation::Control(Control::Barrier(_))))
}

fn is_ordered(_: &Context, inst: &Inst) -> bool {
    let is_one = |it: &MemOperand| it.ordering.is_some() || it.flags.contains(MemFlags::VOLATILE);
    inst.opcode != op::BUNDLE && inst.memory.iter().any(is_one)
}

fn is_return(cx: &Context, inst: &Inst) -> bool {
    cx.desc(inst).props().contains(InstProps::RETURN) && inst.opcode != op::S_ENDPGM
}
