//! Spills that need no memory: a VGPR can wait in an unused AGPR, and an AGPR in an unused VGPR.
//! LLVM calls both VGPR-to-AGPR spills.

use rustc_hash::{FxHashMap, FxHashSet};

use super::super::{Result, debug};
use super::{Bases, Direction, Spill, Spiller, is_whole_wave_spill};
use crate::edit::builder::Builder;
use crate::mir::{Context, FrameIndex, Function, InstFlags, InstId, RegFlags, RegOperand};
use crate::target::{Bank, InstKind, LlcFault, OpName, PhysReg, class, op};

/// The registers that stand in for spill slots.
#[derive(Default)]
pub struct SlotRegisters(FxHashMap<FrameIndex, Assignment>);

/// A slot moves to registers from its top dword down, so what stays in memory keeps its alignment.
struct Assignment {
    dwords: u64,
    from_top: Vec<PhysReg>,
}

impl SlotRegisters {
    /// The register that holds one dword of `slot`.
    #[inline]
    pub fn get(&self, slot: FrameIndex, dword: u32) -> Option<PhysReg> {
        let assignment = self.0.get(&slot)?;
        let depth = assignment.dwords.checked_sub(u64::from(dword) + 1)?;
        assignment.from_top.get(usize::try_from(depth).ok()?).copied()
    }

    fn hold_all_of(&self, slot: FrameIndex) -> bool {
        self.0.get(&slot).is_some_and(|held| held.from_top.len() as u64 == held.dwords)
    }
}

/// What one walk over the function finds.
#[derive(Default)]
struct Accesses {
    /// In order, each with its slot and the bank of its register.
    spills: Vec<(InstId, FrameIndex, Bank)>,
    /// The slots that something other than a vector spill loads or stores.
    shared: FxHashSet<FrameIndex>,
    debug_values: Vec<InstId>,
}

impl Accesses {
    fn of(cx: &Context, func: &Function) -> Self {
        let mut found = Self::default();
        for id in func.blocks().iter().flat_map(|&block| func.bundles(block)) {
            let (inst, desc) = (&func[id], cx.desc(&func[id]));
            let slot_in = |name| inst.named(desc, name).and_then(|address| address.frame_index());
            match Spill::of(inst.opcode, desc) {
                Some(Spill::Vector(..)) => {
                    let data = inst.named(desc, OpName::Vdata).and_then(|data| data.phys());
                    let spill = slot_in(OpName::Vaddr).zip(data);
                    found.spills.extend(spill.map(|(slot, data)| (id, slot, data.bank())));
                }
                Some(Spill::Scalar) => found.shared.extend(slot_in(OpName::Addr)),
                None if desc.kind().contains(InstKind::MUBUF) => {
                    found.shared.extend(slot_in(OpName::Vaddr))
                }
                None if inst.is_debug_value() => found.debug_values.push(id),
                None => {}
            }
        }
        found
    }
}

impl Spiller<'_> {
    /// Gives registers to as many slots as there is room for. Expands the spills of those that fit
    /// whole, and frees their slots.
    pub fn spill_to_other_bank(&mut self) -> Result {
        let is_wanted = self.func.info.has_spilled_vgprs && self.cx.options.spill_vgpr_to_agpr;
        if !(is_wanted && self.cx.target.has_mai()) {
            return Ok(());
        }
        let Accesses { mut spills, shared, debug_values } = Accesses::of(&self.cx, self.func);
        let taken = self.assign_registers(&spills);
        spills.retain(|&(_, slot, _)| self.slot_registers.hold_all_of(slot));
        self.bases = Bases::of(&self.rules, self.func);
        let mut block = None;
        for &(spill, ..) in spills.iter().rev() {
            let after = self.func.after(spill);
            if block.replace(after.block) != Some(after.block) {
                self.scavenger.enter(after.block);
            }
            self.approach(spill, after);
            self.expand(spill)?;
        }
        self.func.add_live_ins_everywhere(self.cx.release, taken);

        let gone: FxHashSet<_> = spills.iter().map(|&(_, slot, _)| slot).collect();
        for &slot in gone.difference(&shared) {
            self.func.frame[slot].is_dead = true;
        }
        for inst in debug_values {
            debug::forget_location(&self.cx, self.func, inst, |slot| gone.contains(&slot));
        }
        if !spills.is_empty() && self.func.info.is_entry_function {
            self.registers.refresh(&self.cx, self.func);
        }
        Ok(())
    }

    /// First come, first served. Returns the registers that it took.
    fn assign_registers(&mut self, spills: &[(InstId, FrameIndex, Bank)]) -> Vec<PhysReg> {
        let (release, preserved) =
            (self.cx.release, self.cx.target.preserved_by(self.cx.ir.calling_conv));
        let [mut vgprs, mut agprs] = [class::VGPR_32, class::AGPR_32].map(|class| {
            let is_spare = |&reg: &PhysReg| !preserved.is_some_and(|m| m.preserves(release, reg));
            self.registers.unused(class).filter(is_spare).collect::<Vec<_>>().into_iter()
        });
        let has_all_lanes = |inst: InstId| {
            is_whole_wave_spill(self.func[inst].opcode) || self.exposure.covers(inst)
        };
        let whole_wave: FxHashSet<_> =
            spills.iter().filter(|spill| has_all_lanes(spill.0)).map(|spill| spill.1).collect();
        let mut taken = Vec::new();
        for &(inst, slot, bank) in spills {
            if self.slot_registers.0.contains_key(&slot) {
                continue;
            }
            let other_bank = if bank == Bank::Agpr { &mut vgprs } else { &mut agprs };
            let is_wrong = whole_wave.contains(&slot)
                && other_bank.as_slice().first().is_some_and(|&reg| self.exposure.endangers(reg));
            let dwords = self.func.frame[slot].size / 4;
            let span = self.func[inst].span;
            let stays = is_wrong && !self.repeats(LlcFault::WholeWaveSpillToAgpr, span);
            let from_top: Vec<_> =
                other_bank.take(if stays { 0 } else { dwords as usize }).collect();
            taken.extend(&from_top);
            self.slot_registers.0.insert(slot, Assignment { dwords, from_top });
        }
        taken.iter().for_each(|&reg| self.registers.reserved.add(reg));
        taken
    }
}

/// Moves `reg` to or from the `other` register, which stands in for its slot.
pub fn copy_across_banks(
    at: &mut Builder,
    direction: Direction,
    reg: RegOperand,
    other: PhysReg,
) -> InstId {
    let own = reg.reg.phys().unwrap_or(PhysReg::NONE);
    let (to, from) = direction.pick((other, own), (own, other));
    let opcode = match (to.bank(), from.bank()) {
        (Bank::Vgpr, Bank::Agpr) => op::V_ACCVGPR_READ_B32_e64,
        (Bank::Agpr, Bank::Vgpr) => op::V_ACCVGPR_WRITE_B32_e64,
        _ => op::COPY,
    };
    at.build(opcode)
        .flags(InstFlags::RELOAD_REUSE)
        .def(to)
        .arg(RegOperand::from(from).with(reg.flags & RegFlags::KILL))
        .emit()
}
