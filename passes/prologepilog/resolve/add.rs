//! Frame indices in additions. `object + x` is `(base + x) + offset`, so the sum needs no register of its own, and
//! a constant `x` merges with the offset.

use super::super::Result;
use super::super::limits::addend;
use super::super::lowering::Lowering;
use super::{Site, killed};
use crate::edit::commute::commute;
use crate::mir::{Operand, Reg, RegFlags, RegOperand};
use crate::target::constants::{Format, INTEGERS};
use crate::target::{InstKind, OpName, PhysReg, class, op, reg};

fn renamable_def(reg: impl Into<Reg>) -> RegOperand {
    RegOperand::def(reg).with(RegFlags::RENAMABLE)
}

/// An addition with a frame index as one source.
#[derive(Clone, Copy)]
struct Sum {
    site: Site,
    destination: Reg,
    src1: usize,
    /// The index of the source that is not `site.operand`.
    other: usize,
    /// Nothing but the sum matters: no carry is read, and it is not clamped.
    is_plain: bool,
}

impl Lowering<'_> {
    fn sum(&self, site: Site) -> Sum {
        let [src0, src1] = [OpName::Src0, OpName::Src1]
            .map(|name| site.desc.index_of(name).unwrap_or(site.operand));
        let inst = &self.func[site.inst];
        let carry = match inst.opcode {
            op::V_ADD_U32_e32 | op::V_ADD_U32_e64 => None,
            op::V_ADD_CO_U32_e64 => inst.named(site.desc, OpName::Sdst),
            _ => inst.operands.get(site.desc.num_operands()),
        };
        let is_carry_read = carry.and_then(Operand::as_reg).is_some_and(|carry| !carry.is_dead());
        let is_clamped =
            self.named(site, OpName::Clamp).is_some_and(|clamp| clamp != Operand::Imm(0));
        let destination = inst.defs().next().map_or(Reg::NONE, |def| def.reg);
        let other = if site.operand == src0 { src1 } else { src0 };
        Sum { site, destination, src1, other, is_plain: !is_carry_read && !is_clamped }
    }

    /// False if merging constants would make a literal that this encoding of a vector add cannot hold.
    pub(super) fn can_hold_sum(&self, site: Site) -> bool {
        let takes_literal =
            self.cx.target.has_vop3_literal() || !site.desc.kind().contains(InstKind::VOP3);
        let constant = self.operand(site, self.sum(site).other).imm();
        takes_literal
            || constant
                .is_none_or(|constant| INTEGERS.contains(&constant.saturating_add(site.offset)))
    }

    /// Merges the offset into a constant source. Returns what is left of it.
    fn merge_offset(&mut self, Sum { site, other, .. }: Sum) -> Result<i64> {
        let Some(constant) = self.operand(site, other).imm() else { return Ok(site.offset) };
        self.set_operand(site, other, Operand::Imm(addend(constant)? + site.offset));
        Ok(0)
    }

    pub(super) fn resolve_vector_add(&mut self, site: Site) -> Result {
        let sum = self.sum(site);
        let offset = self.merge_offset(sum)?;
        let mut temporary = None;
        if let Some(base) = site.base.filter(|_| !self.cx.target.uses_flat_scratch()) {
            let (vgpr, shift) = (self.scavenge(class::VGPR_32, site.inst)?, self.wave_shift());
            self.at(site.place)
                .build(op::V_LSHRREV_B32_e64)
                .arg(renamable_def(vgpr))
                .imm(shift)
                .arg(base)
                .emit();
            temporary = Some(vgpr);
        }
        match site.base.filter(|_| self.operand(site, sum.other) != Operand::Imm(0)) {
            Some(base) => temporary = self.add_base_first(sum, base, temporary)?,
            // llc comes here too when the constants cancel, and so loses the base.
            None if offset == 0 && sum.is_plain => {
                self.reduce_to_move(sum);
                return Ok(());
            }
            None => {}
        }
        self.substitute(site, Operand::Imm(offset));
        let sum = self.legalize_sources(sum, temporary)?;
        if sum.is_plain && self.operand(site, sum.site.operand) == Operand::Imm(0) {
            let source = self.operand(site, sum.other).as_reg().copied();
            if let Some(source) = source.filter(|source| source.reg != sum.destination) {
                self.at(site.place).build(op::COPY).def(sum.destination).arg(source).emit();
            }
            self.func.erase(site.inst);
        }
        Ok(())
    }

    /// Adds the base to the other source in the destination, which then takes that source's place. `scaled` holds the
    /// base if it had to be scaled. Returns the VGPR that held the base, if any did.
    fn add_base_first(
        &mut self,
        sum: Sum,
        base: PhysReg,
        mut scaled: Option<PhysReg>,
    ) -> Result<Option<PhysReg>> {
        let Sum { site, destination, .. } = sum;
        let other = self.operand(site, sum.other);
        let is_literal =
            other.imm().is_some_and(|value| !self.cx.target.is_inline(value, Format::Word));
        let is_counted_twice = is_literal
            && sum.other != sum.src1
            && !self.cx.release.counts_a_repeated_literal_once();
        if scaled.is_none() && (is_counted_twice || !self.accepts(site, sum.src1, other)) {
            let vgpr = self.scavenge(class::VGPR_32, site.inst)?;
            self.at(site.place).build(op::V_MOV_B32_e32).def(vgpr).arg(base).emit();
            scaled = Some(vgpr);
        }
        // Only the first source can be anything but a VGPR.
        let sources = scaled.map_or([base.into(), other], |vgpr| [other, killed(vgpr)]);
        let (opcode, carry) = (self.func[site.inst].opcode, self.named(site, OpName::Sdst));
        let clamp = site.desc.index_of(OpName::Clamp).map(|_| Operand::Imm(0));
        let mut at = self.at(site.place);
        let add =
            at.build(opcode).arg(renamable_def(destination)).args(carry).args(sources).args(clamp);
        if opcode == op::V_ADD_CO_U32_e32 { add.dead(reg::VCC) } else { add }.emit();
        self.set_operand(site, sum.other, killed(destination));
        Ok(scaled)
    }

    fn reduce_to_move(&mut self, Sum { site, destination, other, .. }: Sum) {
        let source = self.operand(site, other);
        if source.as_reg().is_some_and(|source| source.reg == destination) {
            self.func.erase(site.inst);
            return;
        }
        let mut inst = self.func.inst_mut(site.inst);
        let (def, exec) = (
            inst.operands.first().copied(),
            inst.operands.last().copied().filter(Operand::is_implicit),
        );
        inst.opcode = op::V_MOV_B32_e32;
        inst.operands = def.into_iter().chain([source]).chain(exec).collect();
    }

    /// Swaps the sources, or moves one to a VGPR, or both. Returns where they are afterwards.
    fn legalize_sources(&mut self, mut sum: Sum, temporary: Option<PhysReg>) -> Result<Sum> {
        let site = sum.site;
        let is_legal = |this: &Self, index| this.accepts(site, index, this.operand(site, index));
        if !is_legal(self, sum.src1) && commute(&self.cx, self.func, site.inst) {
            (sum.site.operand, sum.other) = (sum.other, sum.site.operand);
        }
        if let Some(index) =
            [sum.site.operand, sum.other].into_iter().find(|&index| !is_legal(self, index))
        {
            let vgpr = temporary.map_or_else(|| self.scavenge(class::VGPR_32, site.inst), Ok)?;
            let source = self.operand(site, index);
            self.at(site.place).build(op::V_MOV_B32_e32).def(vgpr).arg(source).emit();
            self.set_operand(site, index, killed(vgpr));
        }
        Ok(sum)
    }

    pub(super) fn resolve_scalar_add(&mut self, site: Site) -> Result {
        let sum = self.sum(site);
        let other = self.operand(site, sum.other);
        let mut temporary = other
            .as_reg()
            .is_some_and(|other| other.reg != sum.destination)
            .then_some(sum.destination);
        let mut base = site.base.map(Reg::from);
        if let Some(unscaled) = site.base.filter(|_| !self.cx.target.uses_flat_scratch()) {
            temporary = temporary
                .map_or_else(|| self.sgpr_for_scaling(site), |destination| Ok(Some(destination)))?;
            if let Some(scaled) = temporary {
                let shift = self.wave_shift();
                self.at(site.place)
                    .build(op::S_LSHR_B32)
                    .arg(renamable_def(scaled))
                    .arg(unscaled)
                    .imm(shift)
                    .dead(reg::SCC)
                    .emit();
            }
            // With no SGPR to scale it in, llc leaves the base out.
            base = temporary;
        }
        let offset = self.merge_offset(sum)?;
        match base {
            Some(base) if other.imm().is_some() => self.substitute(site, base),
            Some(base) => {
                self.add_scalar_base_first(sum, base, temporary);
                self.substitute(site, Operand::Imm(offset));
            }
            None => self.substitute(site, Operand::Imm(offset)),
        }
        if sum.is_plain {
            self.drop_zero_addend(sum);
        }
        Ok(())
    }

    fn sgpr_for_scaling(&mut self, site: Site) -> Result<Option<Reg>> {
        let sgpr = if self.cx.release.never_evicts_for_scalar_adds() {
            self.try_scavenge(class::SReg_32_XM0, site.inst)
        } else {
            Some(self.scavenge(class::SReg_32_XM0, site.inst)?)
        };
        Ok(sgpr.map(Reg::from))
    }

    /// Adds the base to the other source: in the destination if `temporary` shows that to be safe.
    fn add_scalar_base_first(&mut self, sum: Sum, base: Reg, temporary: Option<Reg>) {
        let site = sum.site;
        let partial = match temporary {
            Some(_) => Some(sum.destination),
            None => self.try_scavenge(class::SReg_32_XM0, site.inst).map(Reg::from),
        };
        let Some(partial) = partial else { return };
        let (opcode, other) = (self.func[site.inst].opcode, self.operand(site, sum.other));
        let mut at = self.at(site.place);
        let add = at.build(opcode).arg(renamable_def(partial)).kill(base).arg(other);
        if sum.is_plain { add.dead(reg::SCC) } else { add }.emit();
        self.set_operand(
            site,
            sum.other,
            RegOperand::from(partial).with(RegFlags::KILL | RegFlags::RENAMABLE),
        );
    }

    fn drop_zero_addend(&mut self, Sum { site, other, .. }: Sum) {
        let pairs = [(other, site.operand), (site.operand, other)];
        let Some((zero, kept)) =
            pairs.into_iter().find(|&(zero, _)| self.operand(site, zero) == Operand::Imm(0))
        else {
            return;
        };
        let opcode =
            if self.operand(site, kept).as_reg().is_some() { op::COPY } else { op::S_MOV_B32 };
        let mut inst = self.func.inst_mut(site.inst);
        let scc = site.desc.num_operands();
        if scc < inst.operands.len() {
            inst.remove(scc);
        }
        inst.remove(zero);
        inst.opcode = opcode;
    }
}
