//! What a prologue and an epilogue share: the registers that are free there, and the moves to and from their slots.

use super::super::Result;
use super::super::lowering::{Lowering, Place};
use super::super::plan::{FramePlan, Home, VectorSave};
use super::super::spill::{Direction, Shape, Spare, Transfer};
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{FrameIndex, InstFlags, RegFlags};
use crate::target::{Opcode, PhysReg, RegClass, op, reg};

/// A prologue, which stores, or an epilogue, which loads.
pub struct Edge<'e, 'a> {
    pub lowering: &'e mut Lowering<'a>,
    pub plan: &'e FramePlan,
    pub direction: Direction,
    pub place: Place,
    /// What may not be overwritten here.
    pub live: RegUnits,
    /// The register from which saves are addressed.
    pub base: Option<PhysReg>,
}

impl Edge<'_, '_> {
    pub fn at(&mut self) -> Builder<'_> {
        self.lowering.at(self.place)
    }

    /// For what builds or removes the frame itself: it is marked `frame-setup` or `frame-destroy`.
    pub fn framing(&mut self) -> Builder<'_> {
        let mut at = self.lowering.at(self.place);
        at.flags = self.direction.pick(InstFlags::FRAME_SETUP, InstFlags::FRAME_DESTROY);
        at
    }

    /// A register that is neither live nor callee-saved. From now on no temporary here is callee-saved.
    pub fn find_temporary(&mut self, class: RegClass, purpose: &str) -> Result<PhysReg> {
        self.live |= &self.lowering.callee_saved;
        let found = self.lowering.reserved.allocatable_outside(class, self.live.clone()).next();
        found.ok_or_else(|| {
            let edge = self.direction.pick("prologue", "epilogue");
            let error = Diagnostic::error(format!(
                "failed to find free scratch register: the {edge} needs one {purpose}"
            ));
            error.at(self.place.span).help(self.plan.to_string())
        })
    }

    pub fn take_temporary(&mut self, class: RegClass, purpose: &str) -> Result<PhysReg> {
        self.find_temporary(class, purpose).inspect(|&reg| self.live.add(reg))
    }

    /// Stores or loads one VGPR at `offset` in `slot`.
    pub fn move_vgpr(&mut self, reg: PhysReg, slot: FrameIndex, offset: i64) -> Result {
        let Self { direction, base, place, .. } = *self;
        let mut kill = RegFlags::empty();
        if direction == Direction::Store {
            self.live.add(reg);
            kill.set(RegFlags::KILL, !self.lowering.func[place.position.block].lists_live_in(reg));
        }
        let memory = self.lowering.slot_access(slot, direction);
        let transfer =
            Transfer { direction, reg, kill, shape: Shape::Dwords, slot, offset, base, memory };
        self.lowering.transfer(place, Spare::Outside(&self.live), &transfer)?;
        if !kill.is_empty() {
            self.live.remove(reg);
        }
        Ok(())
    }

    pub fn move_vgprs(&mut self, saves: &[VectorSave]) -> Result {
        saves.iter().try_for_each(|save| self.move_vgpr(save.reg, save.slot, 0))
    }

    /// Moves the whole-wave registers, and leaves EXEC as it was.
    pub fn move_whole_wave_registers(&mut self) -> Result {
        let saves = &self.plan.saves;
        if saves.inactive_lanes.is_empty() && saves.all_lanes.is_empty() {
            return Ok(());
        }
        let target = self.lowering.cx.target;
        let copy = self.take_temporary(target.wave().mask_class, "to keep EXEC in")?;
        self.move_under_changed_exec(copy)?;
        self.at().build(target.wave().mov).def(target.exec()).kill(copy).emit();
        Ok(())
    }

    /// Copies EXEC and moves the whole-wave registers: first those of which only the inactive lanes are kept, then
    /// those that are kept whole.
    pub fn move_under_changed_exec(&mut self, copy: PhysReg) -> Result {
        let (saves, wave) = (&self.plan.saves, self.lowering.cx.target.wave());
        if saves.inactive_lanes.is_empty() {
            self.save_exec(wave.or_save_exec, copy);
            return self.move_vgprs(&saves.all_lanes);
        }
        self.save_exec(wave.xor_save_exec, copy);
        if self.direction == Direction::Store {
            self.declare_inactive_lanes_live();
        }
        self.move_vgprs(&saves.inactive_lanes)?;
        if !saves.all_lanes.is_empty() {
            self.enable_all_lanes();
        }
        self.move_vgprs(&saves.all_lanes)
    }

    pub fn save_exec(&mut self, opcode: Opcode, copy: PhysReg) {
        self.at().build(opcode).def(copy).imm(-1).dead(reg::SCC).emit();
    }

    pub fn enable_all_lanes(&mut self) {
        let target = self.lowering.cx.target;
        self.at().build(target.wave().mov).def(target.exec()).imm(-1).emit();
    }

    fn declare_inactive_lanes_live(&mut self) {
        if self.lowering.cx.release.lists_saved_inactive_lanes_as_live_in() {
            for save in &self.plan.saves.inactive_lanes {
                if !self.lowering.reserved.contains(save.reg) {
                    self.lowering.func.add_argument(self.place.position.block, save.reg);
                }
            }
        }
    }

    /// Copies a pointer to or from its home SGPR.
    pub fn copy_pointer(&mut self, pointer: PhysReg, home: PhysReg) -> Result {
        if pointer == reg::FP_REG {
            let error =
                Diagnostic::error("the function needs a frame pointer, and its header names none");
            return Err(error.help("set `frameOffsetReg: '$sgpr33'` in `machineFunctionInfo`"));
        }
        let (to, from) = self.direction.pick((home, pointer), (pointer, home));
        self.framing().build(op::COPY).def(to).arg(from).emit();
        Ok(())
    }

    /// The scalar saves other than FP's, and FP's if `fp_stand_in` holds the caller's FP in its place.
    pub fn scalars(&self, fp_stand_in: Option<PhysReg>) -> Vec<(PhysReg, Home)> {
        let fp = self.lowering.func.info.frame_pointer;
        let saves = self.plan.saves.scalars.iter();
        saves
            .filter_map(|save| {
                Some((if save.reg == fp { fp_stand_in? } else { save.reg }, save.home))
            })
            .collect()
    }
}
