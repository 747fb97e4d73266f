//! Frame indices with buffer scratch, where the stack registers count bytes of the wave and must be
//! scaled down to give an address.

use super::super::Result;
use super::super::spill::{Direction, copy_across_banks};
use super::{Outcome, Reader, Site, killed};
use crate::diagnostic::Diagnostic;
use crate::mir::{InstId, Operand, Reg, RegOperand};
use crate::target::constants::Format;
use crate::target::{LlcFault, OpName, Opcode, OpcodeMap, PhysReg, class, op, reg};

/// The accesses that llc turns into their forms with no vector address.
const PLAIN_ACCESSES: [Opcode; 22] = [
    op::BUFFER_STORE_BYTE_OFFEN,
    op::BUFFER_STORE_BYTE_D16_HI_OFFEN,
    op::BUFFER_STORE_SHORT_OFFEN,
    op::BUFFER_STORE_SHORT_D16_HI_OFFEN,
    op::BUFFER_STORE_DWORD_OFFEN,
    op::BUFFER_STORE_DWORDX2_OFFEN,
    op::BUFFER_STORE_DWORDX3_OFFEN,
    op::BUFFER_STORE_DWORDX4_OFFEN,
    op::BUFFER_LOAD_SBYTE_OFFEN,
    op::BUFFER_LOAD_SBYTE_D16_OFFEN,
    op::BUFFER_LOAD_SBYTE_D16_HI_OFFEN,
    op::BUFFER_LOAD_UBYTE_OFFEN,
    op::BUFFER_LOAD_UBYTE_D16_OFFEN,
    op::BUFFER_LOAD_UBYTE_D16_HI_OFFEN,
    op::BUFFER_LOAD_SSHORT_OFFEN,
    op::BUFFER_LOAD_USHORT_OFFEN,
    op::BUFFER_LOAD_SHORT_D16_OFFEN,
    op::BUFFER_LOAD_SHORT_D16_HI_OFFEN,
    op::BUFFER_LOAD_DWORD_OFFEN,
    op::BUFFER_LOAD_DWORDX2_OFFEN,
    op::BUFFER_LOAD_DWORDX3_OFFEN,
    op::BUFFER_LOAD_DWORDX4_OFFEN,
];

/// How a vector addition disposes of its carry.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Carry {
    NotMade,
    Into(PhysReg),
}

/// An address that is being computed from a base register.
#[derive(Clone, Copy)]
struct Scaling {
    base: PhysReg,
    reader: Reader,
    is_scc_live: bool,
    /// The instruction is a move, so the computation can end in its destination and replace it.
    is_move: bool,
}

impl Site<'_, '_> {
    /// The hardware scales the base. The offset joins the access's own if the sum fits, or else
    /// goes in a VGPR.
    pub(super) fn in_buffer_access(&mut self) -> Result<Outcome> {
        if let Some(base) = self.base {
            self.set_named(OpName::Soffset, base);
        }
        let (target, opcode) = (self.cx.target, self.inst().opcode);
        let total = self.own_offset()? + self.offset;
        let is_plain = PLAIN_ACCESSES.contains(&opcode) && target.is_buffer_offset(total);
        let Some(plain) = target.sibling(opcode, OpcodeMap::OffsetFromOffen).filter(|_| is_plain)
        else {
            return self.use_offset_alone();
        };

        let (data, direction) = (self.named(OpName::Vdata), Direction::of(self.desc));
        let other = self.spiller.slot_registers.get(self.object, 0);
        if let Some((other, reg)) = other.zip(data.and_then(|data| data.phys())) {
            copy_across_banks(&mut self.at(), direction, RegOperand::from(reg), other);
            return Ok(self.erase());
        }
        let [descriptor, base, kept_half] =
            [OpName::Srsrc, OpName::Soffset, OpName::VdataIn].map(|name| self.named(name));
        let memory = std::mem::take(&mut self.spiller.func.inst_mut(self.id).memory);
        let (policy, swizzle) = (0, 0);
        let mut at = self.at();
        let access = at.build(plain).args(data).args(descriptor).args(base).imm(total);
        let access = access.imm(policy).imm(swizzle).args(kept_half);
        memory.into_iter().fold(access, |access, memory| access.memory(memory)).emit();
        Ok(self.erase())
    }

    /// As an immediate if it can be, or else in a VGPR.
    fn use_offset_alone(&mut self) -> Result<Outcome> {
        if !self.substitute_offset() {
            let (vgpr, offset) = (self.scavenge(class::VGPR_32)?, self.offset);
            self.at().build(op::V_MOV_B32_e32).def(vgpr).imm(offset).emit();
            self.substitute(killed(vgpr));
        }
        Ok(Outcome::Edited)
    }

    pub(super) fn in_buffer_value(&mut self) -> Result<Outcome> {
        let bases = self.spiller.bases;
        let needs_base = !bases.is_bottom
            || self.mends(bases.is_raised.then_some(LlcFault::ChainAddressWithoutFp));
        let Some(base) = self.base.filter(|_| needs_base) else { return self.use_offset_alone() };
        let scaling = self.plan_scaling(base)?;
        let fault = self.scaling_fault(scaling);
        if self.mends(fault) {
            return self.materialize(base, scaling.reader);
        }
        let destination = self.inst().defs().next().map(|def| def.reg);
        let result = match destination.filter(|_| scaling.is_move) {
            Some(destination) => destination,
            None if scaling.reader == Reader::Scalar && !scaling.is_scc_live => {
                self.scavenge(class::SReg_32)?.into()
            }
            None => self.scavenge(class::VGPR_32)?.into(),
        };
        let address = match (self.offset, scaling.reader) {
            (0, _) => self.scale(scaling, result)?,
            (_, Reader::Vector) => match self.find_carry() {
                Some(carry) => self.scale_and_add_in_vgpr(base, result, carry),
                None => self.scale_and_add_in_sgpr(scaling, result)?,
            },
            (_, Reader::Scalar) => self.scale_and_add_in_sgpr(scaling, result)?,
        };
        if scaling.is_move {
            return Ok(self.erase());
        }
        self.substitute(killed(address));
        Ok(Outcome::Edited)
    }

    fn plan_scaling(&mut self, base: PhysReg) -> Result<Scaling> {
        let opcode = self.inst().opcode;
        let Some(class) = self.desc.operand(self.operand).and_then(|operand| operand.class())
        else {
            let message = format!("{} cannot take a stack address here", opcode.name());
            return Err(Diagnostic::error(message).help("move the address to a register first"));
        };
        let is_scalar = self.cx.target.class(class).is_sgpr();
        let is_move = matches!(opcode, op::V_MOV_B32_e32 | op::V_MOV_B32_e64)
            || opcode == op::S_MOV_B32 && self.cx.release.spares_scc_in_addresses();
        let reader = if is_scalar { Reader::Scalar } else { Reader::Vector };
        Ok(Scaling { base, reader, is_scc_live: self.scc_outlives(), is_move })
    }

    /// What the code below would get wrong. It asks what is live after the instruction, and so
    /// overlooks what the instruction itself reads.
    fn scaling_fault(&mut self, scaling: Scaling) -> Option<LlcFault> {
        let Scaling { reader, is_scc_live, is_move, .. } = scaling;
        let is_scalar = reader == Reader::Scalar;
        let reads_scc = !is_scc_live && self.inst().reads(reg::SCC);
        if self.offset == 0 {
            return (is_scalar && reads_scc).then_some(LlcFault::SccOfReader);
        }
        if !is_scalar && let Some(carry) = self.find_carry() {
            let is_read = matches!(carry, Carry::Into(carry) if self.inst().reads(carry));
            return is_read.then_some(LlcFault::VccOfReader);
        }
        match is_scc_live {
            true if self.cx.release.spares_scc_in_addresses() => {
                (!(is_scalar && is_move)).then_some(LlcFault::VectorOperand)
            }
            true => Some(LlcFault::LiveScc),
            false if reads_scc => Some(LlcFault::SccOfReader),
            false => (is_scalar && !is_move && self.try_scavenge(class::SReg_32_XM0).is_none())
                .then_some(LlcFault::BasePutBackEarly),
        }
    }

    fn scale(&mut self, scaling: Scaling, result: Reg) -> Result<Reg> {
        let (base, shift) = (scaling.base, self.wave_shift());
        match scaling.reader {
            Reader::Vector => _ = self.shift_in_vgpr(result, base),
            Reader::Scalar if scaling.is_scc_live => {
                let vgpr = match self.cx.release.spares_scc_in_addresses() {
                    true => self.scavenge(class::VGPR_32)?.into(),
                    false => result,
                };
                let shift = self.shift_in_vgpr(vgpr, base);
                return self.read_first_lane(scaling.is_move.then_some(result), vgpr, shift);
            }
            Reader::Scalar => {
                let mut at = self.at();
                at.build(op::S_LSHR_B32).def(result).arg(base).imm(shift).dead(reg::SCC).emit();
            }
        }
        Ok(result)
    }

    fn read_first_lane(&mut self, into: Option<Reg>, vgpr: Reg, made_by: InstId) -> Result<Reg> {
        let sgpr = match into {
            Some(destination) => destination,
            None => self.spiller.scavenge(class::SReg_32_XM0, made_by)?.into(),
        };
        self.at().build(op::V_READFIRSTLANE_B32).def(sgpr).arg(vgpr).emit();
        Ok(sgpr)
    }

    /// None if the addition would make a carry and no register is free to take it.
    fn find_carry(&mut self) -> Option<Carry> {
        let target = self.cx.target;
        if target.has_add_no_carry() {
            Some(Carry::NotMade)
        } else if self.spiller.is_live(reg::VCC) {
            self.try_scavenge(target.wave().carry_class).map(Carry::Into)
        } else {
            Some(Carry::Into(target.vcc()))
        }
    }

    fn scale_and_add_in_vgpr(&mut self, base: PhysReg, result: Reg, carry: Carry) -> Reg {
        self.shift_in_vgpr(result, base);
        // An addition with a carry takes no literal, but the carry's register is free until then.
        let holder = match carry {
            Carry::Into(carry) if !self.cx.target.is_inline(self.offset, Format::Word) => {
                carry.dword_parts().next()
            }
            _ => None,
        };
        self.add_in_vgpr(result, carry, holder.map(Reg::from));
        result
    }

    /// Adds the offset to `vgpr`, by way of `holder` if there is one.
    fn add_in_vgpr(&mut self, vgpr: Reg, carry: Carry, holder: Option<Reg>) -> InstId {
        let offset = self.offset;
        let mut at = self.at();
        let Carry::Into(carry) = carry else {
            return at.build(op::V_ADD_U32_e32).def(vgpr).imm(offset).kill(vgpr).emit();
        };
        if let Some(holder) = holder {
            at.build(op::S_MOV_B32).def(holder).imm(offset).emit();
        }
        let (offset, clamp) = (holder.map_or(Operand::Imm(offset), killed), 0);
        let add = at.build(op::V_ADD_CO_U32_e64).def(vgpr).def(carry).dead(carry);
        add.arg(offset).kill(vgpr).imm(clamp).emit()
    }

    /// Works in a free SGPR, or else in the base register itself, which is then put back.
    fn scale_and_add_in_sgpr(&mut self, scaling: Scaling, mut result: Reg) -> Result<Reg> {
        let Scaling { base, reader, is_move, .. } = scaling;
        let (offset, shift) = (self.offset, self.wave_shift());
        let free = match reader {
            Reader::Scalar if is_move => Some(result),
            _ => self.try_scavenge(class::SReg_32_XM0).map(Reg::from),
        };
        let mut sum = free.unwrap_or(base.into());
        if scaling.is_scc_live && self.cx.release.spares_scc_in_addresses() {
            sum = self.scavenge(class::VGPR_32)?.into();
            let add = match self.find_carry() {
                Some(carry) => {
                    self.shift_in_vgpr(sum, base);
                    self.add_in_vgpr(sum, carry, Some(result))
                }
                None => self.sum_by_multiply_add(sum, base),
            };
            result = self.read_first_lane(is_move.then_some(result), sum, add)?;
        } else {
            let mut at = self.at();
            at.build(op::S_LSHR_B32).def(sum).arg(base).imm(shift).emit();
            at.build(op::S_ADD_I32).def(sum).kill(sum).imm(offset).emit();
        }
        let mut at = self.at();
        match reader {
            Reader::Vector => _ = at.build(op::COPY).def(result).kill(sum).emit(),
            Reader::Scalar => result = sum,
        }
        if free.is_none() {
            at.build(op::S_ADD_I32).def(base).kill(base).imm(-offset).emit();
            at.build(op::S_LSHL_B32).def(base).arg(base).imm(shift).emit();
        }
        Ok(result)
    }
}
