//! Frame indices with buffer scratch, where the stack registers count bytes of the wave and must be scaled down to
//! give an address.

use super::super::Result;
use super::super::lowering::Lowering;
use super::super::spill::Direction;
use super::{Outcome, Site, killed};
use crate::diagnostic::Diagnostic;
use crate::mir::{InstId, Operand, Reg, RegOperand};
use crate::target::constants::Format;
use crate::target::{OpName, Opcode, OpcodeMap, PhysReg, class, op, reg};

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

/// What the instruction can read the address from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Scalar,
    Vector,
}

/// How a vector addition disposes of its carry.
#[derive(Clone, Copy)]
enum Carry {
    NotMade,
    Into(PhysReg),
}

/// An address that is being computed from a base register.
#[derive(Clone, Copy)]
struct Scaling {
    site: Site,
    base: PhysReg,
    reader: Reader,
    is_scc_live: bool,
    /// The instruction is a move, so the computation can end in its destination and replace it.
    is_move: bool,
    /// Where the address is meant to end up.
    result: Reg,
}

impl Lowering<'_> {
    /// The hardware scales the base. The offset joins the access's own if the sum fits, or else goes in a VGPR.
    pub(super) fn resolve_buffer_access(&mut self, site: Site) -> Result<Outcome> {
        if let Some(base) = site.base {
            self.set_named(site, OpName::Soffset, base);
        }
        let (opcode, total) = (self.func[site.inst].opcode, self.total_offset(site)?);
        let plain = self
            .cx
            .target
            .sibling(opcode, OpcodeMap::OffsetFromOffen)
            .filter(|_| PLAIN_ACCESSES.contains(&opcode));
        let Some(plain) = plain.filter(|_| self.cx.target.is_buffer_offset(total)) else {
            return self.resolve_constant(site);
        };

        let data = self.named(site, OpName::Vdata);
        if let Some((parked, reg)) =
            self.parking.register(site.object, 0).zip(data.and_then(|data| data.phys()))
        {
            self.move_parked(site.place, Direction::of(site.desc), RegOperand::from(reg), parked);
        } else {
            let [descriptor, base, kept_half] = [OpName::Srsrc, OpName::Soffset, OpName::VdataIn]
                .map(|name| self.named(site, name));
            let memory = std::mem::take(&mut self.func.inst_mut(site.inst).memory);
            let (policy, swizzle) = (0, 0);
            let mut at = self.at(site.place);
            let access = at
                .build(plain)
                .args(data)
                .args(descriptor)
                .args(base)
                .imm(total)
                .imm(policy)
                .imm(swizzle);
            memory
                .into_iter()
                .fold(access.args(kept_half), |access, memory| access.memory(memory))
                .emit();
        }
        self.func.erase(site.inst);
        Ok(Outcome::Replaced)
    }

    /// The offset alone is the operand: as an immediate if it can be, or else in a VGPR.
    fn resolve_constant(&mut self, site: Site) -> Result<Outcome> {
        if !self.substitute_offset(site) {
            let vgpr = self.scavenge(class::VGPR_32, site.inst)?;
            self.at(site.place).build(op::V_MOV_B32_e32).def(vgpr).imm(site.offset).emit();
            self.substitute(site, killed(vgpr));
        }
        Ok(Outcome::Edited)
    }

    pub(super) fn resolve_buffer_value(&mut self, site: Site) -> Result<Outcome> {
        // A frame at address 0 needs no base, and llc uses none even if there is a frame pointer.
        let Some(base) = site.base.filter(|_| !self.rules.starts_at_zero()) else {
            return self.resolve_constant(site);
        };
        let scaling = self.plan_scaling(site, base)?;
        let address = match (site.offset, scaling.reader) {
            (0, _) => self.scale(scaling)?,
            (_, Reader::Vector) => match self.find_carry(site) {
                Some(carry) => self.scale_and_add_in_vgpr(scaling, carry),
                None => self.scale_and_add_in_sgpr(scaling)?,
            },
            (_, Reader::Scalar) => self.scale_and_add_in_sgpr(scaling)?,
        };
        if scaling.is_move {
            self.func.erase(site.inst);
            return Ok(Outcome::Replaced);
        }
        self.substitute(site, killed(address));
        Ok(Outcome::Edited)
    }

    fn plan_scaling(&mut self, site: Site, base: PhysReg) -> Result<Scaling> {
        let opcode = self.func[site.inst].opcode;
        let Some(class) = site.desc.operand(site.operand).and_then(|operand| operand.class())
        else {
            let error =
                Diagnostic::error(format!("{} cannot take a stack address here", opcode.name()));
            return Err(error.help("move the address to a register first"));
        };
        let reader =
            if self.cx.target.class(class).is_sgpr() { Reader::Scalar } else { Reader::Vector };
        let is_scc_live = self.scc_outlives(site.inst);
        let is_move = matches!(opcode, op::V_MOV_B32_e32 | op::V_MOV_B32_e64)
            || opcode == op::S_MOV_B32 && self.cx.release.spares_scc_in_addresses();
        let destination = self.func[site.inst].defs().next().map(|def| def.reg);
        let result = match destination.filter(|_| is_move) {
            Some(destination) => destination,
            None if reader == Reader::Scalar && !is_scc_live => {
                self.scavenge(class::SReg_32, site.inst)?.into()
            }
            None => self.scavenge(class::VGPR_32, site.inst)?.into(),
        };
        Ok(Scaling { site, base, reader, is_scc_live, is_move, result })
    }

    fn scale(&mut self, scaling: Scaling) -> Result<Reg> {
        let Scaling { site, base, result, .. } = scaling;
        match scaling.reader {
            Reader::Vector => _ = self.shift_in_vgpr(scaling, result),
            Reader::Scalar if scaling.is_scc_live => {
                let vgpr = if self.cx.release.spares_scc_in_addresses() {
                    self.scavenge(class::VGPR_32, site.inst)?.into()
                } else {
                    result
                };
                let shift = self.shift_in_vgpr(scaling, vgpr);
                return self.read_first_lane(scaling, vgpr, shift);
            }
            Reader::Scalar => {
                let shift = self.wave_shift();
                self.at(site.place)
                    .build(op::S_LSHR_B32)
                    .def(result)
                    .arg(base)
                    .imm(shift)
                    .dead(reg::SCC)
                    .emit();
            }
        }
        Ok(result)
    }

    fn shift_in_vgpr(&mut self, Scaling { site, base, .. }: Scaling, vgpr: Reg) -> InstId {
        let shift = self.wave_shift();
        self.at(site.place).build(op::V_LSHRREV_B32_e64).def(vgpr).imm(shift).arg(base).emit()
    }

    fn read_first_lane(&mut self, scaling: Scaling, vgpr: Reg, made_by: InstId) -> Result<Reg> {
        let sgpr = if scaling.is_move {
            scaling.result
        } else {
            self.scavenge(class::SReg_32_XM0, made_by)?.into()
        };
        self.at(scaling.site.place).build(op::V_READFIRSTLANE_B32).def(sgpr).arg(vgpr).emit();
        Ok(sgpr)
    }

    /// None if the addition would make a carry and no register is free to take it.
    fn find_carry(&mut self, site: Site) -> Option<Carry> {
        let target = self.cx.target;
        if target.has_add_no_carry() {
            Some(Carry::NotMade)
        } else if self.is_live(reg::VCC) {
            self.try_scavenge(target.wave().carry_class, site.inst).map(Carry::Into)
        } else {
            Some(Carry::Into(target.vcc()))
        }
    }

    fn scale_and_add_in_vgpr(&mut self, scaling: Scaling, carry: Carry) -> Reg {
        let Scaling { site, result, .. } = scaling;
        self.shift_in_vgpr(scaling, result);
        // An addition with a carry takes no literal, but the carry's register is free until then.
        let holder = match carry {
            Carry::Into(carry) if !self.cx.target.is_inline(site.offset, Format::Word) => {
                carry.dword_parts().next()
            }
            _ => None,
        };
        self.add_in_vgpr(site, result, carry, holder.map(Reg::from));
        result
    }

    /// Adds the offset to `vgpr`, by way of `holder` if there is one.
    fn add_in_vgpr(&mut self, site: Site, vgpr: Reg, carry: Carry, holder: Option<Reg>) -> InstId {
        let mut at = self.at(site.place);
        let Carry::Into(carry) = carry else {
            return at.build(op::V_ADD_U32_e32).def(vgpr).imm(site.offset).kill(vgpr).emit();
        };
        if let Some(holder) = holder {
            at.build(op::S_MOV_B32).def(holder).imm(site.offset).emit();
        }
        let (offset, clamp) = (holder.map_or(Operand::Imm(site.offset), killed), 0);
        at.build(op::V_ADD_CO_U32_e64)
            .def(vgpr)
            .def(carry)
            .dead(carry)
            .arg(offset)
            .kill(vgpr)
            .imm(clamp)
            .emit()
    }

    /// Works in a free SGPR, or else in the base register itself, which is then put back (by llc, too early).
    fn scale_and_add_in_sgpr(&mut self, scaling: Scaling) -> Result<Reg> {
        let Scaling { site, base, reader, mut result, .. } = scaling;
        let shift = self.wave_shift();
        let free = match reader {
            Reader::Scalar if scaling.is_move => Some(result),
            _ => self.try_scavenge(class::SReg_32_XM0, site.inst).map(Reg::from),
        };
        let mut sum = free.unwrap_or(base.into());
        if scaling.is_scc_live && self.cx.release.spares_scc_in_addresses() {
            sum = self.scavenge(class::VGPR_32, site.inst)?.into();
            let add = self.scale_and_add_sparing_scc(scaling, sum);
            result = self.read_first_lane(scaling, sum, add)?;
        } else {
            let mut at = self.at(site.place);
            at.build(op::S_LSHR_B32).def(sum).arg(base).imm(shift).emit();
            at.build(op::S_ADD_I32).def(sum).kill(sum).imm(site.offset).emit();
        }
        let mut at = self.at(site.place);
        match reader {
            Reader::Vector => _ = at.build(op::COPY).def(result).kill(sum).emit(),
            Reader::Scalar => result = sum,
        }
        if free.is_none() {
            at.build(op::S_ADD_I32).def(base).kill(base).imm(-site.offset).emit();
            at.build(op::S_LSHL_B32).def(base).arg(base).imm(shift).emit();
        }
        Ok(result)
    }

    /// Returns the instruction that adds.
    fn scale_and_add_sparing_scc(&mut self, scaling: Scaling, vgpr: Reg) -> InstId {
        let Scaling { site, base, result, .. } = scaling;
        if let Some(carry) = self.find_carry(site) {
            self.shift_in_vgpr(scaling, vgpr);
            return self.add_in_vgpr(site, vgpr, carry, Some(result));
        }
        // A multiply-add makes no carry: scale the offset up, add, and scale the sum down.
        let shift = self.wave_shift();
        let mut at = self.at(site.place);
        let offset = if at.target.is_inline(site.offset, Format::Word) {
            Operand::Imm(site.offset)
        } else {
            at.build(op::V_MOV_B32_e32).def(vgpr).imm(site.offset).emit();
            killed(vgpr)
        };
        let (lanes, clamp) = (at.target.wave_size(), 0);
        let add = at
            .build(op::V_MAD_U32_U24_e64)
            .def(vgpr)
            .arg(offset)
            .imm(lanes)
            .arg(base)
            .imm(clamp)
            .emit();
        at.build(op::V_LSHRREV_B32_e64).def(vgpr).imm(shift).arg(vgpr).emit();
        add
    }
}
