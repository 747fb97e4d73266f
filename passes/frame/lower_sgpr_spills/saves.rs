//! Spills of the callee-saved SGPRs that the function writes.

use crate::analysis::stack::StackRules;
use crate::analysis::usage::Usage;
use crate::edit::builder::Builder;
use crate::mir::{
    Context, FrameIndex, Function, LiveIn, MemFlags, Position, RegFlags, RegOperand, StackId,
    StackObject,
};
use crate::target::abi::RETURN_ADDRESS;
use crate::target::{Bank, PhysReg, feature, op};

/// Returns their slots.
pub fn insert(cx: &Context, func: &mut Function, usage: &Usage) -> Vec<FrameIndex> {
    let Some((save_block, restore_blocks)) = cx.save_and_restore_blocks(func) else {
        return Vec::new();
    };
    if cx.ir.attributes.has("naked") {
        return Vec::new();
    }
    let regs = choose(cx, func, usage);
    func.frame.is_callee_saved_info_valid = true;
    if regs.is_empty() {
        return Vec::new();
    }
    func.info.has_spilled_sgprs = true;
    let mut slot_for = |reg: PhysReg| {
        let slot = func.frame.add(StackObject::spill_slot(reg.dwords()));
        if cx.options.spill_sgpr_to_vgpr {
            func.frame[slot].stack_id = StackId::SgprSpill;
        }
        slot
    };
    let saves: Vec<_> = regs.iter().map(|&reg| (reg, slot_for(reg))).collect();

    let start = func.start_of(save_block);
    for &(reg, slot) in &saves {
        let is_argument = func[save_block].live_ins.iter().any(|live| live.reg.overlaps(reg));
        let is_spent = !is_argument || cx.target.has(feature::BLOCK_VGPR_CSR);
        let kill = if is_spent { RegFlags::KILL } else { RegFlags::empty() };
        spill(cx, func, start, RegOperand::from(reg).with(kill), slot);
    }
    let entry = func.entry().unwrap_or(save_block);
    func[entry].live_ins.extend(regs.into_iter().map(LiveIn::whole));
    func[entry].sort_live_ins(cx.release);
    for block in restore_blocks {
        let end = cx.first_terminator(func, block);
        saves
            .iter()
            .rev()
            .for_each(|&(reg, slot)| spill(cx, func, end, RegOperand::def(reg), slot));
    }
    saves.into_iter().map(|(_, slot)| slot).collect()
}

/// SP and FP are left to frame lowering, as are the vector registers.
fn choose(cx: &Context, func: &Function, usage: &Usage) -> Vec<PhysReg> {
    let (info, frame) = (&func.info, &func.frame);
    let mut written = usage.callee_saved_to_keep(cx, func);
    if info.is_entry_function {
        return written;
    }
    written.retain(|&reg| reg != info.stack_pointer);
    // Any save or spill will give the frame a size.
    let will_have_fp = frame.has_calls && (!written.is_empty() || info.has_spilled_sgprs)
        || StackRules::of(cx, func).has_frame_pointer(frame);
    let loses_return_address =
        frame.has_calls || RETURN_ADDRESS.into_iter().any(|reg| usage.is_modified(reg));
    let is_saved = |reg: &PhysReg| match reg.bank() {
        Bank::Vgpr | Bank::Agpr => false,
        _ if RETURN_ADDRESS.contains(reg) && loses_return_address => true,
        _ => written.contains(reg) && !(will_have_fp && *reg == info.frame_pointer),
    };
    cx.callee_saved(func).iter().copied().filter(is_saved).collect()
}

/// Stores `value` if it is a use, and loads it if it is a definition.
fn spill(cx: &Context, func: &mut Function, at: Position, value: RegOperand, slot: FrameIndex) {
    let (opcode, direction) = match value.is_def() {
        true => (op::SI_SPILL_S32_RESTORE, MemFlags::LOAD),
        false => (op::SI_SPILL_S32_SAVE, MemFlags::STORE),
    };
    let next = func.bundles_after(at).find(|&inst| !func[inst].is_debug());
    let debug_location = next.and_then(|inst| func[inst].debug_location);
    let (sp, memory) = (func.info.stack_pointer, func.frame.access(slot, direction));
    let mut at = Builder::new(cx, func.cursor(at));
    at.debug_location = debug_location;
    at.build(opcode).arg(value).slot(slot).implicit_use(sp).memory(memory).emit();
}
