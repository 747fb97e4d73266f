//! The way to an address that is right everywhere: in a register of its own, with SCC, VCC and the
//! stack registers left as they are. It serves wherever llc's shorter ways are wrong.

use super::super::Result;
use super::{Outcome, Reader, Site, killed};
use crate::diagnostic::Diagnostic;
use crate::mir::{InstId, Operand, Reg};
use crate::target::constants::Format;
use crate::target::{PhysReg, class, op, reg};

/// What a 24-bit multiply can take.
const SHORT_FACTORS: std::ops::Range<i64> = 0..1 << 24;

impl Site<'_, '_> {
    pub(super) fn materialize(&mut self, base: PhysReg, reader: Reader) -> Result<Outcome> {
        let class = if reader == Reader::Scalar { class::SReg_32_XM0 } else { class::VGPR_32 };
        let is_move =
            matches!(self.inst().opcode, op::S_MOV_B32 | op::V_MOV_B32_e32 | op::V_MOV_B32_e64);
        let fits = |&reg: &PhysReg| is_move && self.cx.target.class(class).contains(reg);
        let destination = self.inst().defs().next().and_then(|def| def.reg.phys()).filter(fits);
        let address = destination.map_or_else(|| self.scavenge(class), Ok)?;
        self.substitute(killed(address));
        match reader {
            Reader::Vector => self.sum_in_vgpr(address, base)?,
            Reader::Scalar if self.scc_outlives() || self.inst().reads(reg::SCC) => {
                let vgpr = self.scavenge(class::VGPR_32)?;
                self.sum_in_vgpr(vgpr, base)?;
                self.at().build(op::V_READFIRSTLANE_B32).def(address).kill(vgpr).emit();
            }
            Reader::Scalar => self.sum_in_sgpr(address, base),
        }
        Ok(if destination.is_some() { self.erase() } else { Outcome::Edited })
    }

    fn sum_in_sgpr(&mut self, sgpr: PhysReg, mut base: PhysReg) {
        let (offset, shift) = (self.offset, self.wave_shift());
        let mut at = self.at();
        if !at.target.uses_flat_scratch() {
            at.build(op::S_LSHR_B32).def(sgpr).arg(base).imm(shift).dead(reg::SCC).emit();
            base = sgpr;
        }
        at.build(op::S_ADD_I32).def(sgpr).arg(base).imm(offset).dead(reg::SCC).emit();
    }

    fn sum_in_vgpr(&mut self, vgpr: PhysReg, base: PhysReg) -> Result {
        let (target, offset) = (self.cx.target, self.offset);
        if offset != 0 && !target.has_add_no_carry() {
            if !SHORT_FACTORS.contains(&offset) {
                let message = format!("the offset {offset} cannot be added here without a carry");
                return Err(Diagnostic::error(message));
            }
            self.sum_by_multiply_add(vgpr.into(), base);
            return Ok(());
        }
        match target.uses_flat_scratch() {
            true => self.at().build(op::V_MOV_B32_e32).def(vgpr).arg(base).emit(),
            false => self.shift_in_vgpr(vgpr.into(), base),
        };
        if offset != 0 {
            self.at().build(op::V_ADD_U32_e32).def(vgpr).imm(offset).kill(vgpr).emit();
        }
        Ok(())
    }

    pub(super) fn shift_in_vgpr(&mut self, vgpr: Reg, source: impl Into<Operand>) -> InstId {
        let shift = self.wave_shift();
        self.at().build(op::V_LSHRREV_B32_e64).def(vgpr).imm(shift).arg(source).emit()
    }

    /// A multiply-add makes no carry: it scales the offset up and adds, and the sum is scaled down.
    /// Returns the instruction that adds.
    pub(super) fn sum_by_multiply_add(&mut self, vgpr: Reg, base: PhysReg) -> InstId {
        let offset = self.offset;
        let mut at = self.at();
        let factor = if at.target.is_inline(offset, Format::Word) {
            Operand::Imm(offset)
        } else {
            at.build(op::V_MOV_B32_e32).def(vgpr).imm(offset).emit();
            killed(vgpr)
        };
        let (lanes, clamp) = (at.target.wave_size(), 0);
        let add = at.build(op::V_MAD_U32_U24_e64).def(vgpr).arg(factor).imm(lanes).arg(base);
        let add = add.imm(clamp).emit();
        self.shift_in_vgpr(vgpr, vgpr);
        add
    }
}
