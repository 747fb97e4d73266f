//! What a prologue and an epilogue share: the registers that are free there, and the moves to and
//! from their slots.

use super::super::Result;
use super::super::place::Place;
use super::super::plan::{FramePlan, Home, Role, VectorSave};
use super::super::spill::{Direction, Lanes, Spare, Spiller, Transfer};
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{FrameIndex, InstFlags, RegFlags};
use crate::target::{Bank, LlcFault, Opcode, PhysReg, RegClass, class, op, reg};

/// A prologue, which stores, or an epilogue, which loads.
pub struct Edge<'e, 'a> {
    pub spiller: &'e mut Spiller<'a>,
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
        self.spiller.at(self.place)
    }

    /// For what builds or removes the frame itself: it is marked `frame-setup` or `frame-destroy`.
    pub fn framing(&mut self) -> Builder<'_> {
        let mut at = self.spiller.at(self.place);
        at.flags = self.direction.pick(InstFlags::FRAME_SETUP, InstFlags::FRAME_DESTROY);
        at
    }

    /// A register that is neither live nor callee-saved, as none here is from now on.
    pub fn find_temporary(&mut self, class: RegClass, purpose: &str) -> Result<PhysReg> {
        self.live |= &self.spiller.registers.callee_saved;
        let found =
            self.spiller.registers.reserved.allocatable_outside(class, self.live.clone()).next();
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
    pub fn move_vgpr(&mut self, save: VectorSave, offset: i64, lanes: Lanes) -> Result {
        let Self { direction, base, place, .. } = *self;
        let (VectorSave { reg, slot }, mut kill) = (save, RegFlags::empty());
        if direction == Direction::Store {
            self.live.add(reg);
            kill.set(RegFlags::KILL, !self.spiller.func[place.position.block].lists_live_in(reg));
        }
        let whole = Transfer::of_dword(&self.spiller.func.frame, direction, reg, slot, base);
        let transfer = Transfer { kill, lanes, offset, ..whole };
        self.spiller.transfer(place, Spare::Outside(&self.live), &transfer)?;
        if !kill.is_empty() {
            self.live.remove(reg);
        }
        Ok(())
    }

    pub fn move_vgprs(&mut self, saves: &[VectorSave]) -> Result {
        saves.iter().try_for_each(|&save| self.move_vgpr(save, 0, Lanes::WholeWave))
    }

    /// Moves a scalar register to or from `slot`, a dword at a time by way of a VGPR.
    pub fn move_scalar(&mut self, reg: PhysReg, slot: FrameIndex) -> Result {
        let (place, base) = (self.place, self.base);
        let purpose = self.direction.pick("to store an SGPR", "to load an SGPR");
        let vgpr = self.find_temporary(class::VGPR_32, purpose)?;
        let is_wrong = self.plan.role == Role::WholeWave && self.spiller.exposure.endangers(vgpr);
        let mut loan = None;
        if is_wrong && !self.spiller.repeats(LlcFault::WholeWaveTemporary, place.span) {
            self.at().build(op::IMPLICIT_DEF).def(vgpr).emit();
            loan = Some(self.spiller.borrow(place, vgpr, Lanes::WholeWave, base)?);
        }
        for (part, offset) in reg.dword_parts().zip((0..).step_by(4)) {
            if self.direction == Direction::Store {
                self.at().build(op::V_MOV_B32_e32).def(vgpr).arg(part).emit();
            }
            self.move_vgpr(VectorSave { reg: vgpr, slot }, offset, Lanes::Active)?;
            if self.direction == Direction::Load {
                self.at().build(op::V_READFIRSTLANE_B32).def(part).kill(vgpr).emit();
            }
        }
        loan.map_or(Ok(()), |loan| self.spiller.repay(place, loan, base))
    }

    /// The whole-wave registers that move here: in their inactive lanes, and in all lanes.
    pub fn whole_wave_saves(&self) -> [Vec<VectorSave>; 2] {
        let (saves, block) = (&self.plan.saves, self.place.position.block);
        let (mut inactive, mut all) = (saves.inactive_lanes.clone(), saves.all_lanes.clone());
        let is_load = self.direction == Direction::Load;
        let results = &saves.callee_saved.results;
        inactive.extend(
            all.extract_if(.., |save| {
                is_load && results.leaves(self.spiller.func, block, save.reg)
            }),
        );
        if saves.has_whole_wave_relay {
            // AGPRs pass through the relay, so it is the first to go and the last to come back.
            inactive.sort_by_key(|save| (save.reg.bank() == Bank::Agpr) != is_load);
        }
        [inactive, all]
    }

    /// Moves the whole-wave registers, and leaves EXEC as it was.
    pub fn move_whole_wave_registers(&mut self) -> Result {
        let saves = &self.plan.saves;
        if saves.inactive_lanes.is_empty() && saves.all_lanes.is_empty() {
            return Ok(());
        }
        let target = self.spiller.cx.target;
        let copy = self.take_temporary(target.wave().mask_class, "to keep EXEC in")?;
        self.move_under_changed_exec(copy)?;
        self.at().build(target.wave().mov).def(target.exec()).kill(copy).emit();
        Ok(())
    }

    /// Copies EXEC and moves the whole-wave registers: first those of which only the inactive lanes
    /// are kept, then those that are kept whole.
    pub fn move_under_changed_exec(&mut self, copy: PhysReg) -> Result {
        let ([inactive, all], wave) = (self.whole_wave_saves(), self.spiller.cx.target.wave());
        if inactive.is_empty() {
            self.save_exec(wave.or_save_exec, copy);
            return self.move_vgprs(&all);
        }
        self.save_exec(wave.xor_save_exec, copy);
        if self.direction == Direction::Store {
            self.declare_inactive_lanes_live();
        }
        self.move_vgprs(&inactive)?;
        if !all.is_empty() {
            self.enable_all_lanes();
        }
        self.move_vgprs(&all)
    }

    pub fn save_exec(&mut self, opcode: Opcode, copy: PhysReg) {
        self.at().build(opcode).def(copy).imm(-1).dead(reg::SCC).emit();
    }

    pub fn enable_all_lanes(&mut self) {
        let target = self.spiller.cx.target;
        self.at().build(target.wave().mov).def(target.exec()).imm(-1).emit();
    }

    fn declare_inactive_lanes_live(&mut self) {
        if self.spiller.cx.release.lists_saved_inactive_lanes_as_live_in() {
            for save in &self.plan.saves.inactive_lanes {
                let is_listed = !self.plan.saves.unlisted.contains(&save.reg);
                if is_listed && !self.spiller.registers.reserved.contains(save.reg) {
                    self.spiller.func.add_argument(self.place.position.block, save.reg);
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

    /// The scalar saves other than FP's, and FP's if `fp_stand_in` holds the caller's FP.
    pub fn scalars(&self, fp_stand_in: Option<PhysReg>) -> Vec<(PhysReg, Home)> {
        let fp = self.spiller.func.info.frame_pointer;
        let saves = self.plan.saves.scalars.iter();
        saves
            .filter_map(|save| {
                Some((if save.reg == fp { fp_stand_in? } else { save.reg }, save.home))
            })
            .collect()
    }
}
