//! What the function does as it starts, calls and ends.

use rustc_hash::FxHashMap;

use super::events::{self, Machine};
use super::gap;
use crate::analysis::access::Access;
use crate::analysis::usage::Usage;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, InstId, Position};
use crate::target::{Counter, InstKind, InstProps, LlcFault, PhysReg, feature, op};

/// The two low bits of the hardware register `SCHED_MODE`, and their value for expert mode.
const SCHEDULING_MODE: i64 = 26 | 1 << 11;
const EXPERT: i64 = 2;

const MSG_DEALLOC_VGPRS: i64 = 3;

/// A caller may leave any register still being loaded.
pub fn wait_on_entry(machine: &Machine, func: &mut Function, entry: BlockId) {
    let mut wait = machine.wait_for_results();
    if machine.has_split_counters && !machine.cx.target.has(feature::IMAGE_INSTS) {
        [Counter::Exp, Counter::Sample, Counter::Bvh].into_iter().for_each(|it| _ = wait.take(it));
    }
    let start = first_code(machine.cx, func, entry);
    gap::write(&mut Builder::new(machine.cx, func.cursor(start)), machine, wait);
}

fn first_code(cx: &Context, func: &Function, block: BlockId) -> Position {
    let is_code = |&id: &InstId| !cx.desc(&func[id]).props().contains(InstProps::META);
    Position { block, before: func.bundles(block).find(is_code) }
}

/// The scalar cache must be written back before another wave gets the same scratch memory.
pub fn write_back_scalar_stores(cx: &Context, func: &mut Function) {
    for number in 0..func.blocks().len() {
        let mut is_written_back = false;
        for id in func.bundles(func.blocks()[number]).collect::<Vec<_>>() {
            match func[id].opcode {
                op::S_DCACHE_WB => is_written_back = true,
                op::S_ENDPGM | op::SI_RETURN_TO_EPILOG if !is_written_back => {
                    let mut at = Builder::new(cx, func.cursor(func.before(id)).located_as(id));
                    at.build(op::S_DCACHE_WB).emit();
                }
                _ => is_written_back &= !cx.desc(&func[id]).kind().contains(InstKind::SCALAR_STORE),
            }
        }
    }
}

/// Other functions are entered, and returned to, in the normal mode.
pub fn switch_scheduling_mode(cx: &Context, func: &mut Function, entry: BlockId, code: &[BlockId]) {
    let mut switches = vec![(first_code(cx, func, entry), EXPERT)];
    for id in code.iter().flat_map(|&block| func.insts(block)) {
        let it = Access::of(cx, func, id);
        if it.is_call() || events::is_return(it) {
            switches.push((func.before(id), 0));
        }
        // Nothing runs after a tail call, but llc writes the switch there all the same.
        if it.is_call() {
            switches.push((func.after(id), EXPERT));
        }
    }
    for (position, mode) in switches {
        let mut at = Builder::new(cx, func.cursor(position));
        at.build(op::S_SETREG_IMM32_B32).imm(mode).imm(SCHEDULING_MODE).emit();
    }
}

/// Lets another wave have the VGPRs while this one's last stores drain.
pub fn release_vgprs(cx: &Context, func: &mut Function, ends: &FxHashMap<InstId, bool>) {
    let is_dynamic = func.info.dynamic_vgpr_block_size != 0;
    if ends.is_empty() || !is_dynamic && !func.frame.has_calls && !vgprs_limit_waves(cx, func) {
        return;
    }
    for (&end, &is_safe) in ends {
        if !is_safe && !cx.repeats(LlcFault::VgprsReleasedEarly, func, Some(func[end].span)) {
            continue;
        }
        let mut at = Builder::new(cx, func.cursor(func.before(end)).located_as(end));
        if is_dynamic {
            at.build(op::S_ALLOC_VGPR).imm(0).emit();
            continue;
        }
        if !cx.target.has_gfx1250_insts() {
            at.build(op::S_NOP).imm(0).emit();
        }
        at.build(op::S_SENDMSG).imm(MSG_DEALLOC_VGPRS).emit();
    }
}

fn vgprs_limit_waves(cx: &Context, func: &Function) -> bool {
    let usage = Usage::of(cx, func);
    let last = (0..cx.target.addressable_vgprs()).rfind(|&it| usage.is_used(PhysReg::vgpr(it)));
    let waves = cx.target.vgpr_file(None).occupancy(last.map_or(0, |last| last + 1));
    waves < cx.target.max_waves_per_eu()
}
