//! The address of a spill: in the instruction's offset field if it fits, and otherwise in a register.

use super::super::Result;
use super::super::limits::addend;
use super::super::lowering::{Lowering, Place};
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::mir::InstId;
use crate::target::{PhysReg, RegClass, class, op, reg};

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

impl Lowering<'_> {
    /// Computes `base + offset` in a temporary: a scalar one if there is any and the sum may write SCC.
    pub(super) fn address_in_register(
        &mut self,
        place: Place,
        spare: Spare,
        base: Option<PhysReg>,
        offset: i64,
    ) -> Result<Address> {
        let is_scc_live = match spare {
            Spare::Scavenged(_) => self.is_live(reg::SCC),
            Spare::Outside(live) => live.overlaps(reg::SCC),
        };
        if let Some(sgpr) =
            self.free(spare, class::SGPR_32).filter(|_| base.is_none() || !is_scc_live)
        {
            let scaled = addend(offset * i64::from(self.cx.target.scratch_scale()))?;
            let mut at = self.at(place);
            match base {
                Some(base) => {
                    at.build(op::S_ADD_I32).def(sgpr).arg(base).imm(scaled).dead(reg::SCC).emit()
                }
                None => at.build(op::S_MOV_B32).def(sgpr).imm(scaled).emit(),
            };
            return Ok(Address::Sgpr(sgpr));
        }
        let temporary = self.spare_vgpr(spare)?;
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
        Ok(Address::Vgpr { temporary, base })
    }

    pub(super) fn spare_vgpr(&mut self, spare: Spare) -> Result<PhysReg> {
        match spare {
            Spare::Scavenged(inst) => self.scavenge(class::VGPR_32, inst),
            Spare::Outside(_) => (self.free(spare, class::VGPR_32)).ok_or_else(|| {
                Diagnostic::error(
                    "a save lies too far up the frame, and no register is free for its address",
                )
            }),
        }
    }

    fn free(&mut self, spare: Spare, class: RegClass) -> Option<PhysReg> {
        match spare {
            Spare::Scavenged(inst) => self.try_scavenge(class, inst),
            Spare::Outside(live) => {
                self.reserved.allocatable(class).find(|&reg| !live.overlaps(reg))
            }
        }
    }
}
