//! The address of a spill: in the instruction's offset field if it fits, or else in a register.

use super::super::Result;
use super::super::limits::addend;
use super::super::place::Place;
use super::{Direction, Lanes, Spiller, Transfer};
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::mir::{FrameIndex, InstId, RegFlags};
use crate::target::{LlcFault, PhysReg, RegClass, class, op, reg};

/// Where a temporary comes from.
#[derive(Clone, Copy)]
pub enum Spare<'s> {
    /// From the scavenger, for use just before this instruction.
    Scavenged(InstId),
    /// From among the registers that are not in this set.
    Outside(&'s RegUnits),
}

#[derive(Clone, Copy)]
pub enum Address {
    Immediate {
        base: Option<PhysReg>,
        offset: i64,
    },
    /// A temporary holds it all.
    Sgpr(PhysReg),
    /// A temporary holds it; a buffer access still adds `base`.
    Vgpr {
        temporary: PhysReg,
        base: Option<PhysReg>,
    },
}

/// A VGPR whose enabled lanes wait in an emergency slot.
#[must_use = "it must be repaid"]
pub struct Loan {
    vgpr: PhysReg,
    slot: FrameIndex,
}

impl Spiller<'_> {
    /// Computes the address in a temporary: a scalar one if there is any and SCC may be written.
    pub(super) fn address_in_register(
        &mut self,
        place: Place,
        spare: Spare,
        transfer: &Transfer,
        offset: i64,
    ) -> Result<(Address, Option<Loan>)> {
        let base = transfer.base;
        let is_scc_live = match spare {
            Spare::Scavenged(_) => self.is_live(reg::SCC),
            Spare::Outside(live) => live.overlaps(reg::SCC),
        };
        if (base.is_none() || !is_scc_live)
            && let Some(sgpr) = self.free_sgpr(place, spare, class::SGPR_32, transfer.lanes)
        {
            let scaled = addend(offset * i64::from(self.cx.target.scratch_scale()))?;
            let mut at = self.at(place);
            match base {
                Some(base) => {
                    at.build(op::S_ADD_I32).def(sgpr).arg(base).imm(scaled).dead(reg::SCC).emit()
                }
                None => at.build(op::S_MOV_B32).def(sgpr).imm(scaled).emit(),
            };
            return Ok((Address::Sgpr(sgpr), None));
        }
        let (temporary, loan) = self.address_vgpr(place, spare, transfer)?;
        let mut at = self.at(place);
        match base.filter(|_| at.target.uses_flat_scratch()) {
            Some(base) if at.target.constant_bus_limit(op::V_ADD_U32_e64) >= 2 => {
                at.build(op::V_ADD_U32_e64).def(temporary).arg(base).imm(offset).imm(0).emit()
            }
            Some(base) => {
                at.build(op::V_MOV_B32_e32).def(temporary).arg(base).emit();
                at.build(op::V_ADD_U32_e32).def(temporary).imm(offset).arg(temporary).emit()
            }
            None => at.build(op::V_MOV_B32_e32).def(temporary).imm(offset).emit(),
        };
        Ok((Address::Vgpr { temporary, base }, loan))
    }

    /// Under an EXEC that is not the body's, a VGPR that is free in the body's lanes is not enough,
    /// and one that the scavenger puts aside would come back under another EXEC than it left.
    fn address_vgpr(
        &mut self,
        place: Place,
        spare: Spare,
        transfer: &Transfer,
    ) -> Result<(PhysReg, Option<Loan>)> {
        let free = self.free(spare, class::VGPR_32);
        let is_wrong = transfer.lanes != Lanes::Active
            && free
                .map_or(matches!(spare, Spare::Scavenged(_)), |reg| self.exposure.endangers(reg));
        if !is_wrong || self.repeats(LlcFault::WholeWaveTemporary, place.span) {
            return Ok((self.spare_vgpr(spare)?, None));
        }
        let mut others = self.registers.reserved.allocatable(class::VGPR_32);
        let vgpr = free.or_else(|| others.find(|reg| !reg.overlaps(transfer.reg)));
        let vgpr = vgpr.ok_or_else(too_far)?;
        drop(others);
        if free.is_some() {
            self.at(place).build(op::IMPLICIT_DEF).def(vgpr).emit();
        }
        Ok((vgpr, Some(self.borrow(place, vgpr, transfer.lanes, transfer.base)?)))
    }

    /// Puts aside the `lanes` of `vgpr`, in a slot that is addressed from `base`.
    pub fn borrow(
        &mut self,
        place: Place,
        vgpr: PhysReg,
        lanes: Lanes,
        base: Option<PhysReg>,
    ) -> Result<Loan> {
        let target = self.cx.target;
        let needs_no_register = |&slot: &FrameIndex| {
            target.is_scratch_offset(self.func.frame[slot].offset)
                && (base.is_some()
                    || !target.uses_flat_scratch()
                    || target.has_flat_scratch_st_mode())
        };
        // An SGPR's spill has the first for the VGPR that it goes through.
        let taken = self.func.info.scavenge_slot.filter(|_| lanes == Lanes::Numbered);
        let slot =
            self.scavenger.free_slots().filter(|&slot| Some(slot) != taken).find(needs_no_register);
        let loan = Loan { vgpr, slot: slot.ok_or_else(too_far)? };
        self.move_loan(place, &loan, Direction::Store, base)?;
        Ok(loan)
    }

    pub fn repay(&mut self, place: Place, loan: Loan, base: Option<PhysReg>) -> Result {
        self.move_loan(place, &loan, Direction::Load, base)
    }

    fn move_loan(
        &mut self,
        place: Place,
        loan: &Loan,
        direction: Direction,
        base: Option<PhysReg>,
    ) -> Result {
        let kill = direction.pick(RegFlags::KILL, RegFlags::empty());
        let whole = Transfer::of_dword(&self.func.frame, direction, loan.vgpr, loan.slot, base);
        self.transfer(place, Spare::Outside(&RegUnits::default()), &Transfer { kill, ..whole })
    }

    pub(super) fn spare_vgpr(&mut self, spare: Spare) -> Result<PhysReg> {
        match spare {
            Spare::Scavenged(inst) => self.scavenge(class::VGPR_32, inst),
            Spare::Outside(_) => self.free(spare, class::VGPR_32).ok_or_else(too_far),
        }
    }

    /// A spill pseudo-instruction names neither the descriptor nor the SGPR for EXEC. llc moves
    /// both to registers that it does not reserve, so liveness may find them free.
    pub(super) fn free_sgpr(
        &mut self,
        place: Place,
        spare: Spare,
        class: RegClass,
        lanes: Lanes,
    ) -> Option<PhysReg> {
        let (free, info) = (self.free(spare, class)?, &self.func.info);
        let holds_exec = lanes == Lanes::WholeWave && matches!(spare, Spare::Scavenged(_));
        let (needed, fault) = match info.sgpr_for_exec_copy.filter(|_| holds_exec) {
            Some(copy) if copy.overlaps(free) => (copy, LlcFault::ScavengedExecCopy),
            _ => (info.scratch_rsrc, LlcFault::ScavengedDescriptor),
        };
        if !free.overlaps(needed) || self.repeats(fault, place.span) {
            return Some(free);
        }
        self.registers.reserved.add(needed);
        self.free_sgpr(place, spare, class, lanes)
    }

    fn free(&mut self, spare: Spare, class: RegClass) -> Option<PhysReg> {
        match spare {
            Spare::Scavenged(inst) => self.try_scavenge(class, inst),
            Spare::Outside(live) => {
                self.registers.reserved.allocatable(class).find(|&reg| !live.overlaps(reg))
            }
        }
    }
}

fn too_far() -> Diagnostic {
    Diagnostic::error("a save lies too far up the frame, and no register is free for its address")
}
