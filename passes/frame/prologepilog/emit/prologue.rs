//! The prologue of a function that is called or chained to.

use super::super::Result;
use super::super::limits::in_pointer_units;
use super::super::place::Place;
use super::super::plan::{FramePlan, FramePointer, Home, Role};
use super::super::spill::{Direction, Spiller};
use super::edge::Edge;
use crate::analysis::liveness::CallersValues;
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, BlockId, Function, InstId, LiveIn, RegFlags, RegOperand};
use crate::target::abi::BASE_POINTER;
use crate::target::{LlcFault, PhysReg, class, op, reg};

pub fn emit(
    spiller: &mut Spiller,
    plan: &FramePlan,
    callers: &CallersValues,
    block: BlockId,
) -> Result {
    let (sp, fp) = (spiller.func.info.stack_pointer, spiller.func.info.frame_pointer);
    let base = match (plan.frame_pointer, plan.role) {
        (FramePointer::Unused, Role::Chain) => None,
        (FramePointer::Unused, _) => Some(sp),
        _ => Some(fp),
    };
    let (place, live) = (
        Place::at(spiller.func, spiller.func.start_of(block)),
        callers.live_in(&spiller.cx, spiller.func, block),
    );
    let mut edge = Edge { spiller, plan, direction: Direction::Store, place, live, base };

    if let Some(top) = plan.first_sp.filter(|_| plan.role == Role::Chain) {
        edge.at().build(op::S_MOV_B32).def(sp).imm(top).emit();
    }
    let setup = (plan.role == Role::WholeWave).then(|| edge.find_setup()).transpose()?;
    let callers_exec = setup.map(|(_, copy)| copy);
    let fp_stand_in = edge.set_frame_pointer(sp, fp, callers_exec)?;
    match callers_exec {
        Some(copy) => edge.enter_whole_wave(copy)?,
        None => edge.move_whole_wave_registers()?,
    }
    edge.save_scalars(fp_stand_in)?;
    if plan.has_base_pointer {
        edge.framing().build(op::COPY).def(BASE_POINTER).arg(sp).emit();
    }
    if let Some(step) = plan.raise_sp {
        edge.framing().build(op::S_ADD_I32).def(sp).arg(sp).imm(step).dead(reg::SCC).emit();
    }
    if let Some((setup, _)) = setup {
        spiller.func.remove(setup);
    }
    for &reg in &plan.saves.unlisted {
        if !spiller.func[block].lists_live_in(reg) {
            spiller.func[block].live_ins.push(LiveIn::whole(reg));
        }
    }
    Ok(())
}

/// The pseudo-instruction of a whole-wave function that says where the caller's EXEC goes, and that
/// register.
pub fn whole_wave_setup(func: &Function) -> Option<(InstId, PhysReg)> {
    let is_setup = |&inst: &InstId| func[inst].opcode == op::SI_WHOLE_WAVE_FUNC_SETUP;
    let setup = func.bundles(func.entry()?).find(is_setup)?;
    Some((setup, func[setup].defs().next()?.reg.phys()?))
}

impl Edge<'_, '_> {
    /// Returns the temporary that holds the caller's FP, if that has yet to be saved.
    fn set_frame_pointer(
        &mut self,
        sp: PhysReg,
        fp: PhysReg,
        callers_exec: Option<PhysReg>,
    ) -> Result<Option<PhysReg>> {
        if self.plan.frame_pointer == FramePointer::Unused {
            return Ok(None);
        }
        let stand_in = if let Some(Home::Sgpr(home)) = self.plan.saves.home_of(fp) {
            self.copy_pointer(fp, home)?;
            self.live.add(home);
            None
        } else {
            let (class, purpose) = (class::SReg_32_XM0_XEXEC, "for the caller's FP");
            let first = self.find_temporary(class, purpose)?;
            if let Some(copy) = callers_exec.filter(|copy| copy.overlaps(first))
                && !self.spiller.repeats(LlcFault::FpUnderExecCopy, self.place.span)
            {
                self.live.add(copy);
            }
            let stand_in = self.take_temporary(class, purpose)?;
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
        let unit = in_pointer_units(&self.spiller.cx, align.bytes(), "the frame is aligned to")?;
        let mut at = self.framing();
        let scale = at.target.scratch_scale();
        at.build(op::S_ADD_I32).def(fp).arg(sp).imm(unit - scale).emit();
        at.build(op::S_AND_B32).def(fp).kill(fp).imm(!(unit - 1)).dead(reg::SCC).emit();
        Ok(())
    }

    fn find_setup(&self) -> Result<(InstId, PhysReg)> {
        let message = "a whole-wave function needs SI_WHOLE_WAVE_FUNC_SETUP in its first block";
        whole_wave_setup(self.spiller.func).ok_or_else(|| Diagnostic::error(message))
    }

    /// Saves the whole-wave registers and leaves every lane on. The caller's EXEC goes in `copy`.
    fn enter_whole_wave(&mut self, copy: PhysReg) -> Result {
        self.live.add(copy);
        let (saves, wave) = (&self.plan.saves, self.spiller.cx.target.wave());
        if saves.whole_wave().next().is_none() {
            let (cx, func) = (&self.spiller.cx, &*self.spiller.func);
            let depends_on_exec = |&inst: &InstId| {
                func[inst].reads(reg::EXEC)
                    && func[inst].opcode != op::SI_WHOLE_WAVE_FUNC_SETUP
                    && !cx.is_return(func, inst)
            };
            let reader = func.all_insts().find(depends_on_exec).map(|inst| func[inst].span);
            let inverts = reader.is_none_or(|at| self.spiller.repeats(LlcFault::ExecInverted, at));
            self.save_exec(if inverts { wave.xor_save_exec } else { wave.or_save_exec }, copy);
            return Ok(());
        }
        self.move_under_changed_exec(copy)?;
        if saves.all_lanes.is_empty() {
            self.enable_all_lanes();
        }
        Ok(())
    }

    fn save_scalars(&mut self, fp_stand_in: Option<PhysReg>) -> Result {
        for (reg, home) in self.scalars(fp_stand_in) {
            match home {
                Home::Sgpr(home) => self.copy_pointer(reg, home)?,
                Home::Lanes { vgpr, first, .. } => {
                    for (part, lane) in reg.dword_parts().zip(first..) {
                        let other_lanes = RegOperand::from(vgpr).with(RegFlags::UNDEF);
                        let mut at = self.at();
                        let write = at.build(op::SI_SPILL_S32_TO_VGPR).def(vgpr).arg(part);
                        write.imm(lane).arg(other_lanes).emit();
                    }
                }
                Home::Memory(slot) => self.move_scalar(reg, slot)?,
            }
        }
        let homes = self.plan.saves.scalars.iter().filter_map(|save| save.home.sgpr());
        if homes.clone().next().is_some() {
            self.spiller.func.add_live_ins_everywhere(self.spiller.cx.release, homes);
        }
        Ok(())
    }
}
