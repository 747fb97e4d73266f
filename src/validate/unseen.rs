//! What a pass may lose with no run showing it. These make a verdict `unknown`.

use super::{AFTER, BEFORE, Doubt, Pair, Side};
use crate::check::{self, StrongWaits, check_waits};
use crate::mir::{Context, Inst, MemFlags, MemOperand};
use crate::semantics::{Control, Operation, decode};
use crate::target::{InstProps, op};

/// The starts of the names of what changes no value of this wave's, but orders it with others.
#[rustfmt::skip]
const FENCES: &[&str] = &[
    "ATOMIC_FENCE", "G_FENCE", "BUFFER_GL", "BUFFER_INV", "BUFFER_WB", "GLOBAL_INV", "GLOBAL_WB",
    "S_DCACHE_", "S_GL1_INV", "WAVE_BARRIER",
];

/// Time is not modelled, so this is the only way in which a wait is missed.
pub fn lost_wait(sides: Pair<Side>) -> Option<Doubt> {
    let func = sides[BEFORE].func;
    func.all_insts().find(|&id| is_wait(&func[id]))?;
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
    let has_fewer = |is_one| matches!(count(is_one), [old, new] if new < old);
    // Lowering a fence leaves waits in its place.
    let lost_fence =
        has_fewer(|_, inst| is_fence(inst)) && has_fewer(|_, inst| is_fence(inst) || is_wait(inst));
    let losses = [
        (has_fewer(is_barrier), "fewer barriers"),
        (lost_fence, "fewer fences"),
        (has_fewer(is_ordered), "fewer volatile or atomic accesses"),
        (matches!(count(is_return), [old, 0] if old > 0), "no return"),
    ];
    let (_, lost) = losses.into_iter().find(|&(is_lost, _)| is_lost)?;
    let reason = format!("it now has {lost}, and no run can tell whether that matters");
    Some(Doubt::new(reason).at(AFTER, sides[AFTER].func.span))
}

pub fn is_fence(inst: &Inst) -> bool {
    FENCES.iter().any(|start| inst.opcode.name().starts_with(start))
}

fn is_wait(inst: &Inst) -> bool {
    inst.opcode.name().starts_with("S_WAIT")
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
