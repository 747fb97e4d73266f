//! Slots and spills for the callee-saved registers of which only the active lanes matter.

use rustc_hash::FxHashSet;

use super::super::Result;
use super::super::ends::Ends;
use super::super::lowering::{Lowering, Place};
use super::super::spill::Direction;
use super::saves::spill_slot;
use crate::diagnostic::Diagnostic;
use crate::mir::{CalleeSaved, FrameIndex, LiveIn, Position, RegOperand};
use crate::target::{Bank, PhysReg, class, feature, op};

/// How many VGPRs one block instruction can move.
pub const BLOCK_DWORDS: u32 = 32;

#[derive(Debug, Default)]
pub struct CalleeSavedSlots {
    /// In order of creation.
    pub slots: Vec<FrameIndex>,
    /// For each block of VGPRs that moves in one instruction, which of them are meant.
    pub block_masks: Vec<(PhysReg, u32)>,
}

impl Lowering<'_> {
    /// Fills in the frame's list of callee-saved registers, and makes their slots.
    pub fn assign_callee_saved_slots(&mut self, clobbered: &[PhysReg]) -> Result<CalleeSavedSlots> {
        // Only a header's own list can name both a tuple and its parts.
        let tuples = clobbered.iter().filter(|_| self.func.callee_saved_registers.is_some());
        let parts: FxHashSet<_> = tuples.flat_map(|tuple| tuple.sub_registers()).collect();
        let widest = clobbered.iter().copied().filter(|reg| !parts.contains(reg));
        let uses_blocks = self.cx.target.has(feature::BLOCK_VGPR_CSR);
        let groups = if uses_blocks {
            self.group_into_blocks(widest)
        } else {
            widest.map(|reg| (reg, None)).collect()
        };

        let frame = &mut self.func.frame;
        frame.callee_saved.clear();
        let mut made = CalleeSavedSlots::default();
        for (reg, mask) in groups {
            made.block_masks.extend(mask.map(|mask| (reg, mask)));
            let dwords = mask
                .map(|mask| BLOCK_DWORDS - mask.leading_zeros())
                .or((!uses_blocks).then(|| reg.dwords()));
            let slot = dwords.map(|dwords| frame.add(spill_slot(dwords)));
            made.slots.extend(slot);
            // Beside blocks, llc makes no slot for any other register, and so puts it in the first stack object.
            frame.callee_saved.push(CalleeSaved {
                reg,
                slot: slot.unwrap_or(FrameIndex::Stack(0)),
                restored: true,
            });
        }
        match frame.callee_saved.first().filter(|_| frame.stack_objects().next().is_none()) {
            Some(saved) => Err(Diagnostic::error(format!(
                "{} must be saved, but block saves take only VGPRs",
                saved.reg
            ))),
            None => Ok(made),
        }
    }

    /// Each block with its mask, and each register that no block can take.
    fn group_into_blocks(
        &self,
        regs: impl Iterator<Item = PhysReg>,
    ) -> Vec<(PhysReg, Option<u32>)> {
        let target = self.cx.target;
        let block_at = |first| {
            PhysReg::tuple(Bank::Vgpr, first, BLOCK_DWORDS)
                .filter(|&block| target.class(class::VReg_1024).contains(block))
        };
        let mut groups: Vec<(PhysReg, Option<u32>)> = Vec::new();
        for reg in regs {
            let bit_in = |block: PhysReg| 1 << (reg.index() - block.index());
            let is_plain = target.class(class::VGPR_32).contains(reg)
                && !self.func.info.wwm_reserved_regs.contains(&reg);
            // A block may not run past the last VGPR.
            let fresh = block_at(reg.index())
                .or_else(|| block_at(reg.index() / BLOCK_DWORDS * BLOCK_DWORDS));
            match groups
                .iter_mut()
                .find(|(block, mask)| is_plain && mask.is_some() && block.contains(reg))
            {
                Some((block, Some(mask))) => *mask |= bit_in(*block),
                _ => groups.push(
                    fresh
                        .filter(|_| is_plain)
                        .map_or((reg, None), |block| (block, Some(bit_in(block)))),
                ),
            }
        }
        groups
    }

    pub fn spill_callee_saved(&mut self, ends: &Ends, block_masks: &[(PhysReg, u32)]) {
        self.func.frame.is_callee_saved_info_valid = true;
        let saved = self.func.frame.callee_saved.clone();
        if saved.is_empty() {
            return;
        }
        self.move_all(
            self.func.start_of(ends.prologue),
            Direction::Store,
            saved.iter(),
            block_masks,
        );
        for block in ends.outside_frame(self.func) {
            for save in &saved {
                if !self.reserved.contains(save.reg) && !self.func[block].lists_live_in(save.reg) {
                    self.func[block].live_ins.push(LiveIn::whole(save.reg));
                }
            }
        }
        for &block in &ends.epilogues {
            self.move_all(
                self.cx.first_terminator(self.func, block),
                Direction::Load,
                saved.iter().rev(),
                block_masks,
            );
        }
    }

    fn move_all<'s>(
        &mut self,
        position: Position,
        direction: Direction,
        saved: impl Iterator<Item = &'s CalleeSaved>,
        block_masks: &[(PhysReg, u32)],
    ) {
        for save in saved {
            match block_masks.iter().find(|(block, _)| *block == save.reg) {
                Some(&(_, mask)) => self.move_block(position, direction, save, mask),
                None => _ = self.insert_spill(position, direction, save.reg, save.slot),
            }
        }
        if self.cx.target.has(feature::BLOCK_VGPR_CSR) {
            self.func[position.block].sort_live_ins(self.cx.release);
        }
    }

    fn move_block(
        &mut self,
        position: Position,
        direction: Direction,
        save: &CalleeSaved,
        mask: u32,
    ) {
        let place: Place =
            position.before.map_or(self.place_at(position), |inst| self.place_of(inst));
        let (opcode, value) = match direction {
            Direction::Store => (op::SI_BLOCK_SPILL_V1024_SAVE, RegOperand::from(save.reg)),
            Direction::Load => (op::SI_BLOCK_SPILL_V1024_RESTORE, RegOperand::def(save.reg)),
        };
        let bystanders = self.block_bystanders(direction, save.reg, mask);
        let (sp, memory) = (self.func.info.stack_pointer, self.slot_access(save.slot, direction));
        let mut at = self.at(place);
        at.build(opcode)
            .arg(value)
            .slot(save.slot)
            .arg(sp)
            .imm(0)
            .imm(mask)
            .args(bystanders)
            .memory(memory)
            .emit();
        self.func.info.has_spilled_vgprs |= direction == Direction::Store;
        self.func[position.block].live_ins.push(LiveIn::whole(save.reg));
    }
}
