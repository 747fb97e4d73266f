//! Branches that skip code while no lane is active. They go where the code is harmless and cheap.

use super::drop_edge;
use crate::analysis::branches::{BranchKind, Exit};
use crate::analysis::timing::timing;
use crate::mir::{BlockId, Context, Function, Inst, InstId, Successor};
use crate::target::{InstKind, InstProps, LlcFault, op, reg};

pub fn remove_if_short(cx: &Context, func: &mut Function, branch: InstId) {
    let (block, span) = (func.block_of(branch), func[branch].span);
    let Some(Exit::Forks { taken, otherwise, .. }) = cx.exit(func, block) else { return };
    let Some(body) = otherwise.or_else(|| func.next_block(block)) else { return };
    if func[taken].number <= func[block].number {
        return;
    }
    let Some(mut budget) = budget(cx, func, branch, body) else { return };
    let skipped = func.blocks()[func[body].number..].iter().take_while(|&&it| it != taken);
    let mut hides_store = false;
    for inst in skipped.flat_map(|&block| func.bundles(block)) {
        if cx.desc(&func[inst]).props().contains(InstProps::META) {
            continue;
        }
        match budget.checked_sub(cycles(cx, func, inst)) {
            Some(left) if can_run_without_lanes(cx, func, inst) => budget = left,
            _ => return,
        }
        hides_store |= func.bundle(inst).any(|member| is_scalar_store(cx, &func[member]));
    }
    if !hides_store || cx.repeats(LlcFault::UnskippedBundle, func, Some(span)) {
        func.erase(branch);
        drop_edge(cx, func, block, taken, span);
    }
}

/// The most cycles that `body` may take, for running it always to be no slower on average than
/// `branch`. None for a processor whose times are not known.
fn budget(cx: &Context, func: &Function, branch: InstId, body: BlockId) -> Option<u64> {
    const NOT_TAKEN: u64 = 1;
    let taken = Some(timing(cx.target, &func[branch])).filter(|time| time.busy != 0)?.latency;
    let edge = func[func.block_of(branch)].successors.iter().find(|edge| edge.block == body)?;
    let runs = u64::from(edge.probability.unwrap_or(0));
    let skips = u64::from(Successor::CERTAIN).saturating_sub(runs);
    Some((runs * NOT_TAKEN).checked_div(skips).map_or(u64::MAX, |rest| u64::from(taken) + rest))
}

/// The members of a bundle issue a cycle apart.
fn cycles(cx: &Context, func: &Function, head: InstId) -> u64 {
    let members = func.bundle(head).skip(usize::from(func[head].opcode == op::BUNDLE));
    let longest = members.clone().map(|inst| timing(cx.target, &func[inst]).latency).max();
    longest.map_or(0, |longest| u64::from(longest) + members.count() as u64 - 1)
}

fn can_run_without_lanes(cx: &Context, func: &Function, id: InstId) -> bool {
    let (inst, desc) = (&func[id], cx.desc(&func[id]));
    let stays_on_course = match cx.branch_kind(func, id) {
        // A uniform loop might never end.
        Some(BranchKind::Conditional) => false,
        Some(BranchKind::Unconditional) => inst.destination() == func.next_block(func.block_of(id)),
        None => !cx.has_prop(func, id, InstProps::RETURN | InstProps::CALL),
    };
    stays_on_course
        && !inst.is_inline_asm()
        && !is_scalar_store(cx, inst)
        && !desc.kind().contains(InstKind::EXP)
        && !desc.implicit_defs().contains(&reg::MODE)
        && !needs_lanes(inst)
        && !is_wait(inst)
}

fn is_scalar_store(cx: &Context, inst: &Inst) -> bool {
    let desc = cx.desc(inst);
    desc.kind().contains(InstKind::SMRD) && desc.props().contains(InstProps::MAY_STORE)
}

/// Messages and barriers, which an empty wave must not take part in, and moves of single lanes.
fn needs_lanes(inst: &Inst) -> bool {
    matches!(
        inst.opcode,
        op::S_SENDMSG
            | op::S_SENDMSGHALT
            | op::S_TRAP
            | op::S_WAIT_EVENT
            | op::DS_ORDERED_COUNT
            | op::DS_GWS_INIT
            | op::DS_GWS_BARRIER
            | op::S_BARRIER
            | op::S_BARRIER_INIT_IMM
            | op::S_BARRIER_INIT_M0
            | op::S_BARRIER_JOIN_IMM
            | op::S_BARRIER_LEAVE
            | op::S_BARRIER_SIGNAL_IMM
            | op::S_BARRIER_SIGNAL_M0
            | op::S_BARRIER_SIGNAL_ISFIRST_IMM
            | op::S_BARRIER_SIGNAL_ISFIRST_M0
            | op::S_BARRIER_WAIT
            | op::V_READFIRSTLANE_B32
            | op::V_READLANE_B32
            | op::V_WRITELANE_B32
            | op::SI_RESTORE_S32_FROM_VGPR
            | op::SI_SPILL_S32_TO_VGPR
    )
}

/// It takes as long as memory does.
fn is_wait(inst: &Inst) -> bool {
    inst.opcode.name().starts_with("S_WAIT")
        && !matches!(
            inst.opcode,
            op::S_WAITCNT_DEPCTR
                | op::S_WAITCNT_lds_direct
                | op::S_WAIT_ASYNCCNT
                | op::S_WAIT_TENSORCNT
                | op::S_WAIT_XCNT
                | op::S_WAIT_XCNT_soft
        )
}
