//! The registers that the allocator set aside, at the top of their banks, for AGPR copies and for
//! long branches. Lower ones may be free by now.

use super::super::blocks::SaveRestoreBlocks;
use super::super::registers::Registers;
use super::super::spill::{Spill, Spiller};
use super::{Role, Saves};
use crate::mir::{Context, Function, InstId};
use crate::target::{Bank, LlcFault, PhysReg, class};

/// On gfx908 an AGPR reaches memory through a VGPR, the relay. If the function needs one, returns a
/// VGPR that costs the caller nothing, and saves it if there is no other way.
pub fn secure_relay(
    spiller: &mut Spiller,
    blocks: &SaveRestoreBlocks,
    saves: &mut Saves,
) -> Option<Relay> {
    let Spiller { cx, func, registers, .. } = spiller;
    let high = func.info.vgpr_for_agpr_copy.filter(|_| cx.target.copies_agprs_through_vgpr())?;
    let fixed = saves.has_whole_wave_relay.then_some(Relay::Fixed);
    let spills_agpr = |id: InstId| {
        let (inst, data) = (&func[id], func[id].regs().next().and_then(|data| data.reg.phys()));
        Spill::of(inst.opcode, cx.desc(inst)).is_some()
            && data.is_some_and(|r| r.bank() == Bank::Agpr)
    };
    let owes_registers = Role::of(cx, func) == Role::Callable
        && !cx.ir.has_only_known_callers
        && blocks.epilogues.iter().any(|&block| cx.is_return_block(func, block));
    if !owes_registers || !func.all_insts().any(spills_agpr) {
        return fixed;
    }
    let is_lower = |low: &PhysReg| fixed.is_none() && low.index() < high.index();
    let lower = registers.unused(class::VGPR_32).filter(is_lower);
    let candidates: Vec<_> = lower.chain([high]).collect();
    let free = candidates.iter().find(|&&reg| !registers.callee_saved.overlaps(reg));
    if free.is_none() {
        if cx.repeats(LlcFault::CalleeSavedRelay, func, None) {
            return None;
        }
        saves.callee_saved.add(cx, func, &registers.reserved, blocks, candidates[0]);
    }
    fixed.or(Some(Relay::Harmless(*free.unwrap_or(&candidates[0]))))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relay {
    /// The prologue uses and saves the header's.
    Fixed,
    Harmless(PhysReg),
}

pub fn lower_set_aside_registers(
    cx: &Context,
    func: &mut Function,
    registers: &mut Registers,
    relay: Option<Relay>,
) {
    let moves_relay = cx.target.copies_agprs_through_vgpr() && relay != Some(Relay::Fixed);
    if !moves_relay && func.info.long_branch_reserved_reg.is_none() {
        return;
    }
    registers.refresh(cx, func);
    if let Some(high) = func.info.vgpr_for_agpr_copy.filter(|_| moves_relay) {
        let lowest = registers.unused(class::VGPR_32).next();
        let mut chosen = lowest.filter(|low| low.index() < high.index()).unwrap_or(high);
        if let Some(Relay::Harmless(harmless)) = relay
            && registers.callee_saved.overlaps(chosen)
            && !cx.repeats(LlcFault::CalleeSavedRelay, func, None)
        {
            chosen = harmless;
        }
        func.info.vgpr_for_agpr_copy = Some(chosen);
        registers.reserved.add(chosen);
    }
    let pair = func.info.long_branch_reserved_reg.and(registers.unused(class::SGPR_64).next());
    if let Some(low) = pair {
        func.info.long_branch_reserved_reg = Some(low);
        registers.reserved.add(low);
    }
}
