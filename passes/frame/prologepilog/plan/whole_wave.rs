//! Whole-wave registers: those that the function writes in lanes which its caller has switched off.

use std::cmp::Reverse;

use bitvec::bitvec;
use rustc_hash::FxHashSet;

use super::super::registers::Registers;
use super::super::spill::is_whole_wave_spill;
use super::super::survey::Survey;
use crate::analysis::units::RegUnits;
use crate::mir::{Context, Function, InstId, LiveIn};
use crate::target::abi::is_chain_scratch;
use crate::target::{Bank, LlcFault, PhysReg, class, op, reg};

/// Where frame code runs with the caller's inactive lanes on, and what it may write there.
#[derive(Clone, Debug, Default)]
pub struct Exposure {
    /// Whether anybody counts on those lanes.
    pub has_idle_lanes: bool,
    is_everywhere: bool,
    /// The instructions that name a stack object in whole-wave mode.
    sites: FxHashSet<InstId>,
    /// The registers whose inactive lanes are saved, or are nobody's.
    expendable: RegUnits,
}

impl Exposure {
    pub(super) fn new(
        cx: &Context,
        func: &Function,
        in_whole_wave_mode: &[InstId],
        saved: impl Iterator<Item = PhysReg>,
    ) -> Self {
        let mut expendable = RegUnits::default();
        let scratch = (0..).map(PhysReg::vgpr).take_while(|&reg| is_chain_scratch(reg));
        let scratch = scratch.take_while(|_| cx.ir.calling_conv.is_chain());
        saved.chain(scratch).for_each(|reg| expendable.add(reg));
        let names_object =
            |&inst: &InstId| func[inst].operands.iter().any(|at| at.frame_index().is_some());
        Self {
            has_idle_lanes: !func.info.has_init_whole_wave,
            is_everywhere: func.info.is_whole_wave_function,
            sites: in_whole_wave_mode.iter().copied().filter(names_object).collect(),
            expendable,
        }
    }

    /// Whether `inst` runs with lanes on that the caller counts on.
    pub fn covers(&self, inst: InstId) -> bool {
        self.has_idle_lanes && (self.is_everywhere || self.sites.contains(&inst))
    }

    /// Whether a write to the inactive lanes of `reg` would reach the caller.
    pub fn endangers(&self, reg: PhysReg) -> bool {
        self.has_idle_lanes && !self.expendable.overlaps(reg)
    }
}

/// The instructions between each that switches every lane on and the one that switches back.
pub fn in_whole_wave_mode(func: &Function, survey: &Survey) -> Vec<InstId> {
    let mut found = Vec::new();
    let mut seen = bitvec![0; if survey.widenings.is_empty() { 0 } else { func.blocks().len() }];
    for &widening in &survey.widenings {
        // A waterfall loop in strict mode writes EXEC without leaving the mode.
        let is_end = |inst: InstId| match func[widening].opcode {
            op::ENTER_STRICT_WWM => {
                matches!(func[inst].opcode, op::EXIT_STRICT_WWM | op::ENTER_STRICT_WWM)
            }
            _ => func[inst].writes(reg::EXEC),
        };
        let mut pending = vec![func.after(widening)];
        while let Some(start) = pending.pop() {
            let mut is_left = false;
            found.extend(func.bundles_after(start).take_while(|&inst| {
                is_left = is_end(inst);
                !is_left
            }));
            let next = func[start.block].successor_blocks().filter(|_| !is_left);
            let new = next.filter(|&next| !seen.replace(func[next].number, true));
            pending.extend(new.map(|next| func.start_of(next)));
        }
    }
    found
}

/// The 32-bit vector registers whose inactive lanes `inst` writes, if it is among the survey's lane
/// accesses or runs in whole-wave mode, and what llc overlooks if it does not save them.
pub fn written_by(cx: &Context, func: &Function, id: InstId) -> (Vec<PhysReg>, LlcFault) {
    let inst = &func[id];
    if cx.is_call(func, id) {
        // The callee is not bound by this function's budget.
        let numbers = 0..cx.target.addressable_vgprs();
        let agprs = numbers.clone().filter_map(|index| PhysReg::tuple(Bank::Agpr, index, 1));
        let all = numbers.map(PhysReg::vgpr).chain(agprs.filter(|_| cx.target.has_mai()));
        let clobbered = all.filter(|&reg| func.modifies(cx.release, id, reg));
        return (clobbered.collect(), LlcFault::WholeWaveCall);
    }
    let fault = match inst.opcode {
        op::SI_SPILL_S32_TO_VGPR => LlcFault::UnlistedLaneVgpr,
        op::V_WRITELANE_B32 => LlcFault::Writelane,
        opcode if is_whole_wave_spill(opcode) => LlcFault::WholeWaveReload,
        _ => LlcFault::WholeWaveWrite,
    };
    // Other definitions only speak to liveness.
    let is_marker = matches!(inst.opcode, op::IMPLICIT_DEF | op::KILL);
    let has_explicit = inst.leading_defs() > 0;
    let real = inst.defs().filter(|def| !(is_marker || has_explicit && def.is_implicit()));
    let vectors = real.filter_map(|def| def.reg.phys());
    let vectors = vectors.filter(|reg| reg.is_vector());
    let whole = |reg: PhysReg| PhysReg::tuple(reg.bank(), reg.index(), 1);
    (vectors.flat_map(PhysReg::dword_parts).filter_map(whole).collect(), fault)
}

/// The allocator took whole-wave VGPRs from the top. Moves each, highest first, to the lowest
/// unused VGPR for as long as that is a step down. Returns the registers that were left.
pub fn renumber(cx: &Context, func: &mut Function, registers: &mut Registers) -> Vec<PhysReg> {
    let number = |reg| cx.release.register_number(reg);
    let mut singles = func.info.wwm_reserved_regs.clone();
    singles.retain(|reg| reg.bits() == 32);
    singles.sort_by_key(|&reg| Reverse(number(reg)));
    let pairs = singles.into_iter().zip(registers.unused(class::VGPR_32));
    let moves: Vec<_> = pairs.take_while(|&(old, new)| number(new) < number(old)).collect();
    if moves.is_empty() {
        return Vec::new();
    }
    for &(old, new) in &moves {
        let info = &mut func.info;
        info.wwm_reserved_regs.retain(|&reg| reg != old);
        info.wwm_reserved_regs.push(new);
        if let Some(holder) = info.spill_phys_vgprs.iter_mut().find(|holder| **holder == old) {
            *holder = new;
        }
        registers.reserved.add(new);
        func.edit_blocks(|block| {
            if let Some(listed) = block.live_ins.iter().position(|live| live.reg == old) {
                block.live_ins.remove(listed);
            }
            block.sort_live_ins(cx.release);
        });
    }
    func.rename(&moves);
    if func.info.is_whole_wave_function {
        registers.refresh(cx, func);
    }
    moves.into_iter().map(|(old, _)| old).collect()
}

/// A whole-wave function writes every lane of whatever VGPR it writes.
pub fn list_written_vgprs(cx: &Context, func: &mut Function, registers: &Registers) {
    let Some(entry) = func.entry() else { return };
    let vgprs = (0..cx.target.addressable_vgprs()).map(PhysReg::vgpr);
    for reg in vgprs.filter(|&reg| registers.usage.is_modified(reg)) {
        if !func.info.wwm_reserved_regs.contains(&reg) {
            func.info.wwm_reserved_regs.push(reg);
        }
        func[entry].live_ins.push(LiveIn::whole(reg));
    }
    func[entry].sort_live_ins(cx.release);
}
