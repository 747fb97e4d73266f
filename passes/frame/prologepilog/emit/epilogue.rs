//! The epilogue before a return, a tail call or a chain call.

use super::super::Result;
use super::super::place::Place;
use super::super::plan::{FramePlan, Home, RestoreSp, Role, ScalarSave, VectorSave};
use super::super::spill::{Direction, Spiller};
use super::edge::Edge;
use crate::analysis::liveness::CallersValues;
use crate::diagnostic::Diagnostic;
use crate::mir::BlockId;
use crate::target::{LlcFault, PhysReg, class, op, reg};

pub fn emit(
    spiller: &mut Spiller,
    plan: &FramePlan,
    callers: &CallersValues,
    block: BlockId,
) -> Result {
    let (sp, fp) = (spiller.func.info.stack_pointer, spiller.func.info.frame_pointer);
    let fp_home = plan.saves.home_of(fp);
    let base = match (fp_home, plan.role) {
        (Some(_), _) => Some(fp),
        (None, Role::Chain) if !reloads_through_sp(spiller, plan, block) => None,
        (None, _) => Some(sp),
    };
    let Spiller { cx, func, .. } = &*spiller;
    let position = cx.first_terminator(func, block);
    let last = func.bundles(block).rfind(|&inst| !func[inst].is_debug());
    let place = Place {
        debug_location: last.and_then(|inst| func[inst].debug_location),
        ..Place::at(func, position)
    };
    let mut live = callers.live_out(cx, func, block);
    position.before.into_iter().for_each(|terminator| live.step_back(cx.release, func, terminator));
    let mut edge = Edge { spiller, plan, direction: Direction::Load, place, live, base };

    if let RestoreSp::CopyFrom(pointer) = plan.restore_sp {
        edge.framing().build(op::COPY).def(sp).arg(pointer).emit();
    }
    // FP addresses the saves, so the caller's value goes back last.
    let fp_stand_in = match fp_home {
        Some(Home::Sgpr(home)) => {
            edge.live.add(home);
            None
        }
        Some(_) => Some(edge.take_temporary(class::SReg_32_XM0_XEXEC, "for the caller's FP")?),
        None => None,
    };
    if fp_home.is_some() {
        edge.restore_registers(fp_stand_in)?;
    }
    if let RestoreSp::Subtract(step) = plan.restore_sp {
        edge.framing()
            .build(op::S_ADD_I32)
            .def(sp)
            .arg(sp)
            .imm(-i64::from(step))
            .dead(reg::SCC)
            .emit();
    }
    match (fp_home, fp_stand_in) {
        (Some(Home::Sgpr(home)), _) => _ = edge.framing().build(op::COPY).def(fp).arg(home).emit(),
        (_, Some(stand_in)) => _ = edge.at().build(op::COPY).def(fp).arg(stand_in).emit(),
        _ => edge.restore_registers(None)?,
    }
    Ok(())
}

/// Whether a chain function reloads through SP what it stored at absolute addresses.
fn reloads_through_sp(spiller: &mut Spiller, plan: &FramePlan, block: BlockId) -> bool {
    let (cx, fault) = (spiller.cx, LlcFault::ChainReloadThroughSp);
    let in_memory = |save: &ScalarSave| matches!(save.home, Home::Memory(_));
    if plan.saves.whole_wave().next().is_none() && !plan.saves.scalars.iter().any(in_memory) {
        return false;
    }
    let span = Place::at(spiller.func, cx.first_terminator(spiller.func, block)).span;
    if plan.saves.has_pinned_reload(&cx, spiller.func) {
        let warning = (!cx.options.as_llc).then(|| fault.warning(cx.release).at(span));
        spiller.func.diagnostics.extend(warning);
        return true;
    }
    spiller.repeats(fault, span)
}

impl Edge<'_, '_> {
    fn restore_registers(&mut self, fp_stand_in: Option<PhysReg>) -> Result {
        for (reg, home) in self.scalars(fp_stand_in) {
            self.restore_scalar(reg, home)?;
        }
        if self.plan.role == Role::WholeWave {
            self.leave_whole_wave()
        } else {
            self.move_whole_wave_registers()
        }
    }

    fn restore_scalar(&mut self, reg: PhysReg, home: Home) -> Result {
        match home {
            Home::Sgpr(home) => self.copy_pointer(reg, home)?,
            Home::Lanes { vgpr, first, .. } => {
                for (part, lane) in reg.dword_parts().zip(first..) {
                    let mut at = self.at();
                    at.build(op::SI_RESTORE_S32_FROM_VGPR).def(part).arg(vgpr).imm(lane).emit();
                }
            }
            Home::Memory(slot) => self.move_scalar(reg, slot)?,
        }
        Ok(())
    }

    /// Every lane is still on. The exit names the caller's EXEC, and becomes an ordinary exit once
    /// that is back.
    fn leave_whole_wave(&mut self) -> Result {
        let func = &*self.spiller.func;
        let exit = func.last_inst(self.place.position.block).and_then(|exit| {
            let plain = match func[exit].opcode {
                op::SI_WHOLE_WAVE_FUNC_RETURN => op::SI_RETURN,
                op::SI_TCRETURN_GFX_WholeWave => op::SI_TCRETURN_GFX,
                _ => return None,
            };
            Some((exit, plain, func[exit].operands.first()?.phys()?))
        });
        let Some((exit, plain, callers_exec)) = exit else {
            let message = "a whole-wave function must leave by SI_WHOLE_WAVE_FUNC_RETURN or \
                           SI_TCRETURN_GFX_WholeWave";
            return Err(Diagnostic::error(message).at(self.place.span));
        };
        let (saves, target) = (&self.plan.saves, self.spiller.cx.target);
        let is_far = |save: &&VectorSave| !target.is_scratch_offset(func.frame[save.slot].offset);
        let far = saves.inactive_lanes.iter().chain(&saves.all_lanes).find(is_far);
        if let Some(far) = far.filter(|_| saves.home_of(func.info.frame_pointer).is_none()) {
            let message = format!(
                "the save of {} is beyond an offset's reach, on which llc crashes in a whole-wave \
                 function with no frame pointer",
                far.reg
            );
            return Err(Diagnostic::error(message).at(self.place.span).help(self.plan.to_string()));
        }
        let [inactive, all] = self.whole_wave_saves();
        self.move_vgprs(&all)?;
        if !inactive.is_empty() {
            self.at().build(target.wave().xor).def(target.exec()).arg(callers_exec).imm(-1).emit();
            self.move_vgprs(&inactive)?;
        }
        self.at().build(target.wave().mov).def(target.exec()).arg(callers_exec).emit();
        let mut exit = self.spiller.func.inst_mut(exit);
        exit.remove(0);
        exit.opcode = plain;
        Ok(())
    }
}
