//! Frame indices with flat scratch, where the stack registers already hold addresses.

use super::super::Result;
use super::super::place::Place;
use super::{Outcome, Reader, Site, killed};
use crate::diagnostic::Diagnostic;
use crate::mir::Operand;
use crate::target::{LlcFault, OpName, OpcodeMap, PhysReg, class, op, reg};

/// Whether an addition must leave SCC as it was.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scc {
    Free,
    Kept,
}

impl Site<'_, '_> {
    /// The offset joins the access's own if the sum fits.
    pub(super) fn in_flat_access(&mut self) -> Result<Outcome> {
        if let Some(base) = self.base {
            self.substitute(base);
        }
        if self.offset == 0 && self.cx.release.skips_scratch_access_at_zero() {
            let fault = self.base.is_none().then_some(LlcFault::FrameIndexLeft);
            if !self.mends(fault) {
                return Ok(Outcome::Edited);
            }
        }
        let total = self.own_offset()? + self.offset;
        if self.cx.target.is_flat_scratch_offset(total) {
            self.set_named(OpName::Offset, Operand::Imm(total));
            if self.base.is_some() {
                return Ok(Outcome::Edited);
            }
            self.offset = 0;
        }
        if self.offset == 0 && self.drop_scalar_address() {
            return Ok(Outcome::Edited);
        }
        self.in_flat_value()
    }

    /// Changes to the form of the access that has no scalar address, if there is one.
    fn drop_scalar_address(&mut self) -> bool {
        let target = self.cx.target;
        let map = match self.desc.index_of(OpName::Vaddr) {
            Some(_) => OpcodeMap::SvFromSvs,
            None if target.has_flat_scratch_st_mode() => OpcodeMap::StFromSs,
            None => return false,
        };
        let form = target.sibling(self.inst().opcode, map).zip(self.desc.index_of(OpName::Saddr));
        let Some((opcode, address)) = form else { return false };
        let mut inst = self.spiller.func.inst_mut(self.id);
        inst.remove(address);
        inst.opcode = opcode;
        true
    }

    pub(super) fn in_flat_value(&mut self) -> Result<Outcome> {
        if self.base.is_none() && self.substitute_offset() {
            return Ok(Outcome::Edited);
        }
        // M0 stands for any SGPR, and as it is reserved it does not sway the scavenger.
        self.substitute(reg::M0);
        let takes_sgpr = self.accepts(self.operand, reg::M0.into());
        match (self.base, if takes_sgpr { Reader::Scalar } else { Reader::Vector }) {
            (Some(base), reader) if self.offset != 0 => return self.add_to_base(base, reader),
            (Some(base), Reader::Scalar) => self.substitute(base),
            (None, Reader::Scalar) => {
                let Some(sgpr) = self.try_scavenge(class::SReg_32_XM0) else {
                    return self.access_by_vector_address();
                };
                self.substitute(killed(sgpr));
                let offset = self.offset;
                self.at().build(op::S_MOV_B32).def(sgpr).imm(offset).emit();
            }
            (base, Reader::Vector) => {
                let vgpr = self.scavenge(class::VGPR_32)?;
                self.substitute(killed(vgpr));
                let source = base.map_or(Operand::Imm(self.offset), Operand::from);
                self.at().build(op::V_MOV_B32_e32).def(vgpr).arg(source).emit();
            }
        }
        Ok(Outcome::Edited)
    }

    fn add_to_base(&mut self, base: PhysReg, reader: Reader) -> Result<Outcome> {
        let after = if self.scc_outlives() { Scc::Kept } else { Scc::Free };
        let is_read = after == Scc::Free && self.inst().reads(reg::SCC);
        let scc =
            if self.mends(is_read.then_some(LlcFault::SccOfReader)) { Scc::Kept } else { after };
        let free = self.try_scavenge(class::SReg_32_XM0);
        let fault = match (free, reader) {
            _ if scc == Scc::Kept && self.offset % 2 != 0 => Some(LlcFault::OddOffsetOverScc),
            (None, Reader::Scalar) => {
                let sets_scc = after == Scc::Free && self.spiller.is_live(reg::SCC);
                let names_base = self.inst().reads(base) || self.inst().writes(base);
                (sets_scc || names_base).then_some(LlcFault::BaseMovedInPlace)
            }
            (None, Reader::Vector) => Some(LlcFault::SharedEmergencySlot),
            (Some(_), _) => None,
        };
        if self.mends(fault) {
            return self.materialize(base, reader);
        }
        let (place, offset) = (self.place, self.offset);
        match (free, reader) {
            (Some(sgpr), Reader::Scalar) => {
                self.substitute(killed(sgpr));
                self.add_offset(place, sgpr, base, offset, scc);
            }
            // With no SGPR to spare, the base itself holds the address during the instruction.
            (None, Reader::Scalar) => {
                self.substitute(base);
                self.add_offset(place, base, base, offset, scc);
                let position = self.spiller.scavenger.position();
                self.add_offset(Place { position, ..place }, base, base, -offset, after);
            }
            (_, Reader::Vector) => {
                let vgpr = self.scavenge(class::VGPR_32)?;
                self.substitute(killed(vgpr));
                let sgpr = self.scavenge(class::SReg_32_XM0)?;
                self.add_offset(place, sgpr, base, offset, scc);
                self.at().build(op::V_MOV_B32_e32).def(vgpr).kill(sgpr).emit();
            }
        }
        Ok(Outcome::Edited)
    }

    fn add_offset(&mut self, place: Place, sum: PhysReg, base: PhysReg, offset: i64, scc: Scc) {
        let mut at = self.spiller.at(place);
        if scc == Scc::Free {
            at.build(op::S_ADD_I32).def(sum).arg(base).imm(offset).emit();
            return;
        }
        // The address is even, so its lowest bit can carry SCC across the addition.
        at.build(op::S_ADDC_U32).def(sum).arg(base).imm(offset).emit();
        at.build(op::S_BITCMP1_B32).arg(sum).imm(0).emit();
        at.build(op::S_BITSET0_B32).def(sum).imm(0).arg(sum).emit();
    }

    /// The last resort of an access. llc drops its memory operands.
    fn access_by_vector_address(&mut self) -> Result<Outcome> {
        let target = self.cx.target;
        let is_allowed =
            self.cx.release.falls_back_to_vector_addresses() && target.has_flat_scratch_svs_mode();
        let opcode = target.sibling(self.inst().opcode, OpcodeMap::SvFromSs).filter(|_| is_allowed);
        let opcode = opcode.ok_or_else(|| {
            Diagnostic::error("this stack address needs an SGPR, and none is free")
        })?;
        let (data, policy) = (self.inst().operands.first().copied(), self.named(OpName::Cpol));
        let (own, offset) = (self.own_offset()?, self.offset);
        let is_whole = self.mends((own != 0).then_some(LlcFault::OwnOffsetDropped));
        let vgpr = self.scavenge(class::VGPR_32)?;
        let mut at = self.at();
        at.build(op::V_MOV_B32_e32).def(vgpr).imm(offset).emit();
        let access = at.build(opcode).args(data).arg(vgpr).imm(if is_whole { own } else { 0 });
        let access = access.args(policy).emit();
        if is_whole {
            self.spiller.func.inst_mut(access).memory = self.inst().memory.clone();
        }
        Ok(self.erase())
    }
}
