//! What follows selection: hints, needless copies and types go, and the function's special
//! registers are fixed.

use rustc_hash::FxHashSet;

use crate::analysis::stack::StackRules;
use crate::mir::{BlockId, Context, Function, InstId, Preloaded, VirtReg};
use crate::target::abi::{DESCRIPTOR_DWORDS, FRAME_POINTER, STACK_POINTER};
use crate::target::{LlcFault, PhysReg, op, reg, sub};

/// `reached` has the blocks that were selected, each after its successors.
pub fn finish(cx: &Context, func: &mut Function, reached: &[BlockId]) {
    let kept: FxHashSet<BlockId> = reached.iter().copied().collect();
    for id in func.all_insts().filter(|&id| !kept.contains(&func.block_of(id))).collect::<Vec<_>>()
    {
        func.remove(id);
    }
    // From the top, so that the readers of a chain of copies are renamed once.
    for id in reached.iter().rev().flat_map(|&block| func.insts(block)).collect::<Vec<_>>() {
        if let Some((copy, original)) = redundant_copy(func, id)
            && !keeps_high_half(cx, func, id)
        {
            func.remove(id);
            func.replace_reg(copy, original);
        } else {
            func.frame.has_calls |= cx.is_call(func, id) && !cx.is_return(func, id);
            func.inst_mut(id).narrow_vcc(cx.target);
        }
    }
    for reg in func.vregs.iter().map(|(reg, _)| reg).collect::<Vec<_>>() {
        func.vregs[reg].ty = None;
    }
    finalize_lowering(cx, func);
}

fn redundant_copy(func: &Function, id: InstId) -> Option<(VirtReg, VirtReg)> {
    let [dst, src, ..] = &func[id].operands[..] else { return None };
    let (dst, src) = (dst.virt()?, src.virt()?);
    let keeps_class =
        func.vregs[dst].class().is_some_and(|class| func.vregs[src].class() == Some(class));
    (func[id].is_hint() || func[id].opcode == op::COPY && keeps_class).then_some((dst, src))
}

/// A copy between registers of one class still does something if it reads a high half.
fn keeps_high_half(cx: &Context, func: &mut Function, copy: InstId) -> bool {
    let span = Some(func[copy].span);
    func[copy].uses().any(|read| read.sub == sub::HI16)
        && func[copy].defs().filter_map(|def| def.reg.virt()).any(|def| func.is_used(def))
        && !cx.repeats(LlcFault::ScalarHighHalf, func, span)
}

fn finalize_lowering(cx: &Context, func: &mut Function) {
    if func.info.is_entry_function {
        choose_stack_registers(cx, func);
    }
    func.info.sgpr_for_exec_copy = cx.last_sgprs(func, cx.target.wave_size() / u32::BITS);
    let info = &func.info;
    func.rename(&[
        (reg::SP_REG, info.stack_pointer),
        (reg::FP_REG, info.frame_pointer),
        (reg::PRIVATE_RSRC_REG, info.scratch_rsrc),
    ]);
}

/// A kernel or a shader has no caller whose convention would choose them.
fn choose_stack_registers(cx: &Context, func: &mut Function) {
    if !cx.target.uses_flat_scratch() {
        let has_stack = cx.options.opt_level == 0
            || func.frame.has_calls
            || func.frame.objects().next().is_some();
        let is_provided = cx.target.has_compute_runtime(cx.ir.calling_conv);
        let provided = func
            .info
            .arguments
            .register(Preloaded::PrivateSegmentBuffer)
            .filter(|_| has_stack && is_provided);
        func.info.scratch_rsrc = provided
            .or_else(|| cx.last_sgprs(func, DESCRIPTOR_DWORDS))
            .unwrap_or(func.info.scratch_rsrc);
    }
    let is_free = |reg: &PhysReg| func.live_ins.iter().all(|(live, _)| live != reg);
    let mut candidates =
        [STACK_POINTER].into_iter().chain((0..cx.max_sgprs(func)).map(PhysReg::sgpr));
    func.info.stack_pointer = candidates.find(is_free).unwrap_or(func.info.stack_pointer);
    if StackRules::of(cx, func).has_frame_pointer(&func.frame) {
        func.info.frame_pointer = FRAME_POINTER;
    }
}
