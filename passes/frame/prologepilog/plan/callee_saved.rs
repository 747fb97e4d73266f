//! Slots and spills for the callee-saved registers of which only the active lanes matter.

use rustc_hash::FxHashSet;

use super::super::Result;
use super::super::blocks::SaveRestoreBlocks;
use super::super::place::Place;
use super::super::spill::{Direction, block_bystanders, insert_spill, slot_access};
use super::results::Results;
use crate::analysis::reserved::Reserved;
use crate::diagnostic::Diagnostic;
use crate::mir::{
    CalleeSaved, Context, FrameIndex, Function, LiveIn, Position, RegOperand, StackObject,
};
use crate::target::{Bank, PhysReg, class, feature, op};

/// How many VGPRs one block instruction can move.
pub const BLOCK_DWORDS: u32 = 32;

#[derive(Debug, Default)]
pub struct CalleeSavedSpills {
    /// In order of creation.
    pub slots: Vec<FrameIndex>,
    /// For each block of VGPRs that moves in one instruction, which of them are meant.
    block_masks: Vec<(PhysReg, u32)>,
    pub results: Results,
}

impl CalleeSavedSpills {
    /// Fills in the frame's list of callee-saved registers, and makes their slots.
    pub fn assign_slots(&mut self, cx: &Context, func: &mut Function, regs: &[PhysReg]) -> Result {
        // Only a header's own list can name both a tuple and its parts.
        let tuples = regs.iter().filter(|_| func.callee_saved_registers.is_some());
        let parts: FxHashSet<_> = tuples.flat_map(|tuple| tuple.sub_registers()).collect();
        let widest = regs.iter().copied().filter(|reg| !parts.contains(reg));
        let uses_blocks = cx.target.has(feature::BLOCK_VGPR_CSR);
        let groups = match uses_blocks {
            true => group_into_blocks(cx, func, widest),
            false => widest.map(|reg| (reg, None)).collect(),
        };

        let frame = &mut func.frame;
        frame.callee_saved.clear();
        for (reg, mask) in groups {
            self.block_masks.extend(mask.map(|mask| (reg, mask)));
            let dwords = mask
                .map(|mask| BLOCK_DWORDS - mask.leading_zeros())
                .or((!uses_blocks).then(|| reg.dwords()));
            let slot = dwords.map(|dwords| frame.add(StackObject::spill_slot(dwords)));
            self.slots.extend(slot);
            // Beside blocks, llc makes no slot for any other register, and uses the first object.
            let slot = slot.unwrap_or(FrameIndex::Stack(0));
            frame.callee_saved.push(CalleeSaved { reg, slot, restored: true });
        }
        match frame.callee_saved.first().filter(|_| frame.stack_objects().next().is_none()) {
            Some(CalleeSaved { reg, .. }) => Err(Diagnostic::error(format!(
                "{reg} must be saved, but block saves take only VGPRs"
            ))),
            None => Ok(()),
        }
    }

    pub fn insert_spills(
        &self,
        cx: &Context,
        func: &mut Function,
        reserved: &Reserved,
        blocks: &SaveRestoreBlocks,
    ) {
        func.frame.is_callee_saved_info_valid = true;
        func.side.is_newly_lowered = true;
        self.spill(cx, func, reserved, blocks, &func.frame.callee_saved.clone());
    }

    /// Saves one more VGPR, after the others' spills have gone in.
    pub fn add(
        &mut self,
        cx: &Context,
        func: &mut Function,
        reserved: &Reserved,
        blocks: &SaveRestoreBlocks,
        reg: PhysReg,
    ) {
        let save =
            CalleeSaved { reg, slot: func.frame.add(StackObject::spill_slot(1)), restored: true };
        self.slots.push(save.slot);
        func.frame.callee_saved.push(save);
        self.spill(cx, func, reserved, blocks, &[save]);
    }

    fn spill(
        &self,
        cx: &Context,
        func: &mut Function,
        reserved: &Reserved,
        blocks: &SaveRestoreBlocks,
        saved: &[CalleeSaved],
    ) {
        if saved.is_empty() {
            return;
        }
        self.move_all(cx, func, func.start_of(blocks.prologue), Direction::Store, saved.iter());
        for block in blocks.outside_frame(func) {
            for save in saved {
                if !reserved.contains(save.reg) && !func[block].lists_live_in(save.reg) {
                    func[block].live_ins.push(LiveIn::whole(save.reg));
                }
            }
        }
        for &block in &blocks.epilogues {
            let end = cx.first_terminator(func, block);
            self.move_all(cx, func, end, Direction::Load, saved.iter().rev());
        }
    }

    fn move_all<'s>(
        &self,
        cx: &Context,
        func: &mut Function,
        position: Position,
        direction: Direction,
        saved: impl Iterator<Item = &'s CalleeSaved>,
    ) {
        for save in saved {
            let is_result = |reg| {
                direction == Direction::Load && self.results.leaves(func, position.block, reg)
            };
            match self.block_masks.iter().find(|(block, _)| *block == save.reg) {
                Some(&(block, mask)) => {
                    let results = block.dword_parts().zip(0..).filter(|&(reg, _)| is_result(reg));
                    let mask = results.fold(mask, |mask, (_, bit)| mask & !(1 << bit));
                    move_block(cx, func, position, direction, save, mask);
                }
                None if is_result(save.reg) => {}
                None => _ = insert_spill(cx, func, position, direction, save.reg, save.slot),
            }
        }
        if cx.target.has(feature::BLOCK_VGPR_CSR) {
            func[position.block].sort_live_ins(cx.release);
        }
    }
}

/// Each block with its mask, and each register that no block can take.
fn group_into_blocks(
    cx: &Context,
    func: &Function,
    regs: impl Iterator<Item = PhysReg>,
) -> Vec<(PhysReg, Option<u32>)> {
    let block_at = |first| {
        PhysReg::tuple(Bank::Vgpr, first, BLOCK_DWORDS)
            .filter(|&block| cx.target.class(class::VReg_1024).contains(block))
    };
    let mut groups: Vec<(PhysReg, Option<u32>)> = Vec::new();
    for reg in regs {
        let bit_in = |block: PhysReg| 1 << (reg.index() - block.index());
        let is_plain = cx.target.class(class::VGPR_32).contains(reg)
            && !func.info.wwm_reserved_regs.contains(&reg);
        // A block may not run past the last VGPR.
        let fresh = block_at(reg.index())
            .or_else(|| block_at(reg.index() / BLOCK_DWORDS * BLOCK_DWORDS))
            .filter(|_| is_plain);
        let open = groups
            .iter_mut()
            .find(|(block, mask)| is_plain && mask.is_some() && block.contains(reg));
        match open {
            Some((block, Some(mask))) => *mask |= bit_in(*block),
            _ => groups.push(fresh.map_or((reg, None), |block| (block, Some(bit_in(block))))),
        }
    }
    groups
}

fn move_block(
    cx: &Context,
    func: &mut Function,
    position: Position,
    direction: Direction,
    save: &CalleeSaved,
    mask: u32,
) {
    let place = position.before.map_or(Place::at(func, position), |inst| Place::before(func, inst));
    let (opcode, value) = match direction {
        Direction::Store => (op::SI_BLOCK_SPILL_V1024_SAVE, RegOperand::from(save.reg)),
        Direction::Load => (op::SI_BLOCK_SPILL_V1024_RESTORE, RegOperand::def(save.reg)),
    };
    let bystanders = block_bystanders(cx, direction, save.reg, mask);
    let (sp, memory) = (func.info.stack_pointer, slot_access(&func.frame, save.slot, direction));
    let mut at = place.builder(cx, func);
    let spill = at.build(opcode).arg(value).slot(save.slot).arg(sp).imm(0).imm(mask);
    spill.args(bystanders).memory(memory).emit();
    func.info.has_spilled_vgprs |= direction == Direction::Store;
    func[position.block].live_ins.push(LiveIn::whole(save.reg));
}
