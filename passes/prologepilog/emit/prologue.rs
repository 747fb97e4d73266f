//! The prologue of a function that is called or chained to.

use super::super::Result;
use super::super::lowering::Lowering;
use super::super::plan::{FramePlan, FramePointer, Home, Role};
use super::super::spill::Direction;
use super::edge::Edge;
use crate::analysis::liveness::CallersValues;
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, BlockId, InstId, RegFlags, RegOperand};
use crate::target::abi::BASE_POINTER;
use crate::target::{PhysReg, class, op, reg};

pub fn emit(
    lowering: &mut Lowering,
    plan: &FramePlan,
    callers: &CallersValues,
    block: BlockId,
) -> Result {
    let (sp, fp) = (lowering.func.info.stack_pointer, lowering.func.info.frame_pointer);
    let base = match (plan.frame_pointer, plan.role) {
        (FramePointer::Unused, Role::Chain) => None,
        (FramePointer::Unused, _) => Some(sp),
        _ => Some(fp),
    };
    let (place, live) = (
        lowering.place_at(lowering.func.start_of(block)),
        callers.live_in(&lowering.cx, lowering.func, block),
    );
    let mut edge = Edge { lowering, plan, direction: Direction::Store, place, live, base };

    if let Some(top) = plan.first_sp.filter(|_| plan.role == Role::Chain) {
        edge.at().build(op::S_MOV_B32).def(sp).imm(top).emit();
    }
    let fp_stand_in = edge.set_frame_pointer(sp, fp)?;
    let setup = match plan.role {
        Role::WholeWave => Some(edge.enter_whole_wave()?),
        _ => edge.move_whole_wave_registers().map(|()| None)?,
    };
    edge.save_scalars(fp_stand_in)?;
    if plan.has_base_pointer {
        edge.framing().build(op::COPY).def(BASE_POINTER).arg(sp).emit();
    }
    if let Some(step) = plan.raise_sp {
        edge.framing().build(op::S_ADD_I32).def(sp).arg(sp).imm(step).dead(reg::SCC).emit();
    }
    if let Some(setup) = setup {
        lowering.func.remove(setup);
    }
    Ok(())
}

impl Edge<'_, '_> {
    /// Returns the temporary that holds the caller's FP, if that has yet to be saved in the new frame.
    fn set_frame_pointer(&mut self, sp: PhysReg, fp: PhysReg) -> Result<Option<PhysReg>> {
        if self.plan.frame_pointer == FramePointer::Unused {
            return Ok(None);
        }
        let stand_in = if let Some(Home::Sgpr(home)) = self.plan.saves.home_of(fp) {
            self.copy_pointer(fp, home)?;
            self.live.add(home);
            None
        } else {
            let stand_in = self.take_temporary(class::SReg_32_XM0_XEXEC, "for the caller's FP")?;
            self.at().build(op::COPY).def(stand_in).arg(fp).emit();
            Some(stand_in)
        };
        match self.plan.frame_pointer {
            FramePointer::Aligned(align) => self.realign(sp, fp, align)?,
            _ => _ = self.framing().build(op::COPY).def(fp).arg(sp).emit(),
        }
        Ok(stand_in)
    }

    fn realign(&mut self, sp: PhysReg, fp: PhysReg, align: Align) -> Result {
        let unit = self.lowering.in_pointer_units(align.bytes(), "the frame is aligned to")?;
        let mut at = self.framing();
        let scale = at.target.scratch_scale();
        at.build(op::S_ADD_I32).def(fp).arg(sp).imm(unit - scale).emit();
        at.build(op::S_AND_B32).def(fp).kill(fp).imm(!(unit - 1)).dead(reg::SCC).emit();
        Ok(())
    }

    /// Saves the whole-wave registers and leaves every lane on. The caller's EXEC goes where the body expects it.
    /// Returns the pseudo-instruction that said where that is.
    fn enter_whole_wave(&mut self) -> Result<InstId> {
        let func = &*self.lowering.func;
        let is_setup = |&inst: &InstId| func[inst].opcode == op::SI_WHOLE_WAVE_FUNC_SETUP;
        let setup = func.entry().and_then(|entry| func.bundles(entry).find(is_setup));
        let Some((setup, copy)) =
            setup.and_then(|inst| Some((inst, func[inst].defs().next()?.reg.phys()?)))
        else {
            return Err(Diagnostic::error(
                "a whole-wave function needs SI_WHOLE_WAVE_FUNC_SETUP in its first block",
            ));
        };
        self.live.add(copy);
        let saves = &self.plan.saves;
        if saves.inactive_lanes.is_empty() && saves.all_lanes.is_empty() {
            // llc inverts EXEC here, where it means to fill it.
            self.save_exec(self.lowering.cx.target.wave().xor_save_exec, copy);
            return Ok(setup);
        }
        self.move_under_changed_exec(copy)?;
        if saves.all_lanes.is_empty() {
            self.enable_all_lanes();
        }
        Ok(setup)
    }

    fn save_scalars(&mut self, fp_stand_in: Option<PhysReg>) -> Result {
        for (reg, home) in self.scalars(fp_stand_in) {
            match home {
                Home::Sgpr(home) => self.copy_pointer(reg, home)?,
                Home::Lanes { vgpr, first, .. } => {
                    for (part, lane) in reg.dword_parts().zip(first..) {
                        let other_lanes = RegOperand::from(vgpr).with(RegFlags::UNDEF);
                        self.at()
                            .build(op::SI_SPILL_S32_TO_VGPR)
                            .def(vgpr)
                            .arg(part)
                            .imm(lane)
                            .arg(other_lanes)
                            .emit();
                    }
                }
                Home::Memory(slot) => {
                    let vgpr = self.find_temporary(class::VGPR_32, "to store an SGPR")?;
                    for (part, offset) in reg.dword_parts().zip((0..).step_by(4)) {
                        self.at().build(op::V_MOV_B32_e32).def(vgpr).arg(part).emit();
                        self.move_vgpr(vgpr, slot, offset)?;
                    }
                }
            }
        }
        let homes = self.plan.saves.scalars.iter().filter_map(|save| save.home.sgpr());
        if homes.clone().next().is_some() {
            self.lowering.func.add_live_ins_everywhere(self.lowering.cx.release, homes);
        }
        Ok(())
    }
}
