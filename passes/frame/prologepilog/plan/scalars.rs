//! The scalars that the prologue itself saves: FP, BP and the SGPR for copies of EXEC.

use super::super::Result;
use super::super::spill::is_whole_wave_spill;
use super::saves::Chooser;
use crate::diagnostic::Diagnostic;
use crate::mir::{FrameIndex, StackId, StackObject};
use crate::target::abi::BASE_POINTER;
use crate::target::{LlcFault, PhysReg, class};

#[derive(Clone, Copy, Debug)]
pub struct ScalarSave {
    pub reg: PhysReg,
    pub home: Home,
}

/// Where a scalar register waits, from cheapest to dearest.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Sgpr(PhysReg),
    /// `slot` stands for the lanes in the list of stack objects, and takes no room.
    Lanes {
        vgpr: PhysReg,
        first: u32,
        slot: FrameIndex,
    },
    Memory(FrameIndex),
}

impl Home {
    pub fn sgpr(self) -> Option<PhysReg> {
        if let Self::Sgpr(sgpr) = self { Some(sgpr) } else { None }
    }
}

impl Chooser<'_, '_> {
    pub fn save_scalars(&mut self) -> Result {
        self.place_exec_copy()?;
        let frame = &self.func.frame;
        // The frame has no size yet, so whether calls will force a frame pointer is a forecast.
        let will_have_size = !self.clobbered.is_empty() || frame.has_live_objects();
        if frame.has_calls && will_have_size || self.rules.has_frame_pointer(frame) {
            self.save_pointer(self.func.info.frame_pointer);
        }
        if self.rules.has_base_pointer(&self.func.frame) {
            self.save_pointer(BASE_POINTER);
        }
        self.saves.scalars.sort_by_key(|save| self.cx.release.scalar_save_rank(save.reg));
        Ok(())
    }

    /// Whole-wave spills keep EXEC in an SGPR: an unused one, or else the header's, saved first.
    fn place_exec_copy(&mut self) -> Result {
        let Self { cx, func, survey, registers, .. } = self;
        let (listed, class) = (func.info.sgpr_for_exec_copy, cx.target.wave().mask_class);
        let has_spills =
            survey.lane_accesses.iter().any(|&id| is_whole_wave_spill(func[id].opcode));
        let is_mentioned = listed.is_some_and(|reg| registers.usage.is_named(reg));
        let mut follows_copies = cx.release.renames_exec_copy();
        if !follows_copies && is_mentioned && !survey.exits.is_empty() {
            let is_saved_anyway =
                has_spills && registers.take_unused(class, &mut self.taken.clone()).is_none();
            follows_copies = listed.is_some_and(|reg| registers.callee_saved.overlaps(reg))
                && !is_saved_anyway
                && !cx.repeats(LlcFault::UnsavedExecCopy, func, None);
        }
        if !(has_spills || follows_copies && is_mentioned) {
            func.info.sgpr_for_exec_copy = listed.filter(|_| !follows_copies);
            return Ok(());
        }
        listed.into_iter().for_each(|reg| registers.reserved.add(reg));
        match (registers.take_unused(class, &mut self.taken), listed) {
            (Some(unused), _) => {
                func.info.sgpr_for_exec_copy = Some(unused);
                if follows_copies {
                    func.rename(&[(listed.unwrap_or(PhysReg::NONE), unused)]);
                }
            }
            (None, Some(reg)) => {
                let home = self.home_outside_sgprs(reg.dwords());
                self.saves.scalars.push(ScalarSave { reg, home });
            }
            (None, None) => {
                let message = "whole-wave spills need an SGPR to keep EXEC in, and none is unused";
                return Err(Diagnostic::error(message).help("name one in `sgprForEXECCopy`"));
            }
        }
        Ok(())
    }

    fn save_pointer(&mut self, reg: PhysReg) {
        let copy = self.registers.take_unused(class::SReg_32_XM0_XEXEC, &mut self.taken);
        let home = copy.map_or_else(|| self.home_outside_sgprs(1), Home::Sgpr);
        self.saves.scalars.push(ScalarSave { reg, home });
    }

    fn home_outside_sgprs(&mut self, dwords: u32) -> Home {
        let lanes = StackObject { stack_id: StackId::SgprSpill, ..StackObject::spill_slot(dwords) };
        let slot = self.func.frame.add(lanes);
        if self.lanes.is_none() && self.cx.options.spill_sgpr_to_vgpr {
            self.lanes = self.take_lane_holder().map(|vgpr| (vgpr, 0));
        }
        if let Some((vgpr, first)) = self.lanes {
            self.lanes = Some((vgpr, first + dwords));
            return Home::Lanes { vgpr, first, slot };
        }
        self.func.frame[slot].is_dead = true;
        Home::Memory(self.func.frame.add(StackObject::spill_slot(dwords)))
    }

    fn take_lane_holder(&mut self) -> Option<PhysReg> {
        let vgpr = self.registers.unused(class::VGPR_32).next()?;
        self.save_whole_wave(vgpr);
        self.func.info.wwm_reserved_regs.push(vgpr);
        self.func.info.spill_phys_vgprs.push(vgpr);
        self.func.add_live_ins_everywhere(self.cx.release, [vgpr]);
        Some(vgpr)
    }
}
