//! Frame indices with flat scratch, where the stack registers already hold addresses.

use super::super::Result;
use super::super::lowering::{Lowering, Place};
use super::{Outcome, Site, killed};
use crate::diagnostic::Diagnostic;
use crate::mir::Operand;
use crate::target::{OpName, OpcodeMap, PhysReg, class, op, reg};

/// Whether an addition must leave SCC as it was.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scc {
    Free,
    Kept,
}

impl Lowering<'_> {
    /// The offset joins the access's own if the sum fits.
    pub(super) fn resolve_flat_access(&mut self, mut site: Site) -> Result<Outcome> {
        if let Some(base) = site.base {
            self.substitute(site, base);
        }
        if site.offset == 0 && self.cx.release.skips_scratch_access_at_zero() {
            return Ok(Outcome::Edited);
        }
        let total = self.total_offset(site)?;
        if self.cx.target.is_flat_scratch_offset(total) {
            self.set_named(site, OpName::Offset, Operand::Imm(total));
            if site.base.is_some() {
                return Ok(Outcome::Edited);
            }
            site.offset = 0;
        }
        if site.offset == 0 && self.drop_scalar_address(site) {
            return Ok(Outcome::Edited);
        }
        self.resolve_flat_value(site)
    }

    /// Changes to the form of the access that has no scalar address, if there is one.
    fn drop_scalar_address(&mut self, site: Site) -> bool {
        let target = self.cx.target;
        let map = match site.desc.index_of(OpName::Vaddr) {
            Some(_) => OpcodeMap::SvFromSvs,
            None if target.has_flat_scratch_st_mode() => OpcodeMap::StFromSs,
            None => return false,
        };
        let mut inst = self.func.inst_mut(site.inst);
        let Some((opcode, address)) =
            target.sibling(inst.opcode, map).zip(site.desc.index_of(OpName::Saddr))
        else {
            return false;
        };
        inst.remove(address);
        inst.opcode = opcode;
        true
    }

    pub(super) fn resolve_flat_value(&mut self, site: Site) -> Result<Outcome> {
        if site.base.is_none() && self.substitute_offset(site) {
            return Ok(Outcome::Edited);
        }
        // M0 stands for any SGPR, and as it is reserved it does not sway the scavenger.
        self.substitute(site, reg::M0);
        if self.accepts(site, site.operand, reg::M0.into()) {
            self.compute_in_sgpr(site)
        } else {
            self.compute_in_vgpr(site).map(|()| Outcome::Edited)
        }
    }

    fn compute_in_sgpr(&mut self, site: Site) -> Result<Outcome> {
        if let (Some(base), 0) = (site.base, site.offset) {
            self.substitute(site, base);
            return Ok(Outcome::Edited);
        }
        match (self.try_scavenge(class::SReg_32_XM0, site.inst), site.base) {
            (Some(sgpr), Some(base)) => {
                self.substitute(site, killed(sgpr));
                let scc = self.scc_before(site);
                self.add_offset(site.place, sgpr, base, site.offset, scc);
            }
            (Some(sgpr), None) => {
                self.substitute(site, killed(sgpr));
                self.at(site.place).build(op::S_MOV_B32).def(sgpr).imm(site.offset).emit();
            }
            (None, Some(base)) => self.move_base_for_a_moment(site, base),
            (None, None) => return self.access_by_vector_address(site),
        }
        Ok(Outcome::Edited)
    }

    /// The last resort of an access. llc drops the access's own offset and its memory operands.
    fn access_by_vector_address(&mut self, site: Site) -> Result<Outcome> {
        let (target, inst) = (self.cx.target, &self.func[site.inst]);
        let is_allowed =
            self.cx.release.falls_back_to_vector_addresses() && target.has_flat_scratch_svs_mode();
        let Some(opcode) = target.sibling(inst.opcode, OpcodeMap::SvFromSs).filter(|_| is_allowed)
        else {
            return Err(Diagnostic::error("this stack address needs an SGPR, and none is free"));
        };
        let (data, policy) = (inst.operands.first().copied(), self.named(site, OpName::Cpol));
        let vgpr = self.scavenge(class::VGPR_32, site.inst)?;
        let mut at = self.at(site.place);
        at.build(op::V_MOV_B32_e32).def(vgpr).imm(site.offset).emit();
        at.build(opcode).args(data).arg(vgpr).imm(0).args(policy).emit();
        self.func.erase(site.inst);
        Ok(Outcome::Replaced)
    }

    fn compute_in_vgpr(&mut self, site: Site) -> Result {
        let vgpr = self.scavenge(class::VGPR_32, site.inst)?;
        self.substitute(site, killed(vgpr));
        let source = match (site.base, site.offset) {
            (None, offset) => Operand::Imm(offset),
            (Some(base), 0) => base.into(),
            (Some(base), offset) => {
                let scc = self.scc_before(site);
                let sgpr = self.scavenge(class::SReg_32_XM0, site.inst)?;
                self.add_offset(site.place, sgpr, base, offset, scc);
                killed(sgpr)
            }
        };
        self.at(site.place).build(op::V_MOV_B32_e32).def(vgpr).arg(source).emit();
        Ok(())
    }

    /// With no SGPR to spare, the base register itself holds the address during the instruction.
    fn move_base_for_a_moment(&mut self, site: Site, base: PhysReg) {
        self.substitute(site, base);
        let scc = self.scc_before(site);
        self.add_offset(site.place, base, base, site.offset, scc);
        let after = Place { position: self.scavenger.position(), ..site.place };
        self.add_offset(after, base, base, -site.offset, scc);
    }

    fn scc_before(&mut self, site: Site) -> Scc {
        if self.scc_outlives(site.inst) { Scc::Kept } else { Scc::Free }
    }

    fn add_offset(&mut self, place: Place, sum: PhysReg, base: PhysReg, offset: i64, scc: Scc) {
        let mut at = self.at(place);
        if scc == Scc::Free {
            at.build(op::S_ADD_I32).def(sum).arg(base).imm(offset).emit();
            return;
        }
        // The address is even, so its lowest bit can carry SCC across the addition.
        at.build(op::S_ADDC_U32).def(sum).arg(base).imm(offset).emit();
        at.build(op::S_BITCMP1_B32).arg(sum).imm(0).emit();
        at.build(op::S_BITSET0_B32).def(sum).imm(0).arg(sum).emit();
    }
}
