//! Frame indices in additions. `object + x` is `(base + x) + offset`, so the sum needs no register
//! of its own, and a constant `x` merges with the offset.

use super::super::Result;
use super::super::limits::addend;
use super::{Site, killed};
use crate::edit::commute::commute;
use crate::mir::{Operand, Reg, RegFlags, RegOperand};
use crate::target::constants::{Format, INTEGERS};
use crate::target::{InstKind, LlcFault, OpName, PhysReg, class, op, reg};

/// The constants that a stack address can take without a carry or an overflow.
const SMALL: std::ops::Range<i64> = 0..1 << 29;

fn renamable_def(reg: impl Into<Reg>) -> RegOperand {
    RegOperand::def(reg).with(RegFlags::RENAMABLE)
}

/// An addition with a frame index as one source.
#[derive(Clone, Copy)]
struct Sum {
    destination: Reg,
    src1: usize,
    /// The index of the source that is not the frame index.
    other: usize,
    /// The register that takes its carry or overflow, unless that is marked dead.
    carry: Option<PhysReg>,
    is_clamped: bool,
}

impl Sum {
    /// Whether nothing but the sum matters.
    fn is_plain(self) -> bool {
        self.carry.is_none() && !self.is_clamped
    }
}

impl Site<'_, '_> {
    /// If not, the address is computed first, as for any other instruction.
    pub(super) fn folds_into_add(&mut self) -> bool {
        let release = self.cx.release;
        let is_foldable = match self.inst().opcode {
            op::V_ADD_U32_e32 | op::V_ADD_U32_e64 | op::V_ADD_CO_U32_e32 | op::V_ADD_CO_U32_e64 => {
                release.folds_frame_indices_into_adds() && self.can_hold_sum()
            }
            op::S_ADD_I32 => release.folds_frame_indices_into_adds(),
            op::S_ADD_U32 => release.folds_frame_indices_into_unsigned_adds(),
            _ => false,
        };
        let fault = if is_foldable { self.folding_fault() } else { None };
        is_foldable && !self.mends(fault)
    }

    pub(super) fn fold_into_add(&mut self) -> Result {
        if self.is_scalar_add() { self.fold_into_scalar_add() } else { self.fold_into_vector_add() }
    }

    fn is_scalar_add(&self) -> bool {
        matches!(self.inst().opcode, op::S_ADD_I32 | op::S_ADD_U32)
    }

    fn sum(&self) -> Sum {
        let [src0, src1] = [OpName::Src0, OpName::Src1]
            .map(|name| self.desc.index_of(name).unwrap_or(self.operand));
        let inst = self.inst();
        let carry = match inst.opcode {
            op::V_ADD_U32_e32 | op::V_ADD_U32_e64 => None,
            op::V_ADD_CO_U32_e64 => inst.named(self.desc, OpName::Sdst),
            _ => inst.operands.get(self.desc.num_operands()),
        };
        let carry = carry.and_then(Operand::as_reg).filter(|carry| !carry.is_dead());
        Sum {
            destination: inst.defs().next().map_or(Reg::NONE, |def| def.reg),
            src1,
            other: if self.operand == src0 { src1 } else { src0 },
            carry: carry.map(|carry| carry.reg.phys().unwrap_or(PhysReg::NONE)),
            is_clamped: self.named(OpName::Clamp).is_some_and(|clamp| clamp != Operand::Imm(0)),
        }
    }

    /// False if merging constants would make a literal that this encoding cannot hold.
    fn can_hold_sum(&self) -> bool {
        let takes_literal =
            self.cx.target.has_vop3_literal() || !self.desc.kind().contains(InstKind::VOP3);
        let fits = |constant: i64| INTEGERS.contains(&constant.saturating_add(self.offset));
        takes_literal || self.get(self.sum().other).imm().is_none_or(fits)
    }

    /// What folding would get wrong.
    fn folding_fault(&mut self) -> Option<LlcFault> {
        let sum = self.sum();
        let other = self.get(sum.other);
        let is_carry_read =
            sum.carry.is_some_and(|carry| !carry.is_constant() && self.spiller.is_live(carry));
        let bases = self.spiller.bases;
        let base = self.base.filter(|_| !bases.is_bottom || bases.is_raised);
        // A sum of other terms than the original's has another carry.
        let is_regrouped = match other.imm() {
            Some(constant) => !SMALL.contains(&constant) && (base.is_some() || self.offset != 0),
            None => base.is_some(),
        };
        if (is_carry_read || sum.is_clamped) && is_regrouped {
            return Some(LlcFault::CarryOfSplitAdd);
        }
        base?;
        if !self.is_scalar_add() {
            let cancels =
                other.imm().is_some_and(|constant| constant.wrapping_add(self.offset) == 0);
            return cancels.then_some(LlcFault::BaseLostInVectorAdd);
        }
        let is_destination_free = other.as_reg().is_some_and(|other| other.reg != sum.destination);
        let needs_sgpr = match self.cx.target.uses_flat_scratch() {
            true => other.imm().is_none(),
            false => self.cx.release.never_evicts_for_scalar_adds(),
        };
        (needs_sgpr && !is_destination_free && self.try_scavenge(class::SReg_32_XM0).is_none())
            .then_some(LlcFault::BaseLostInScalarAdd)
    }

    /// Merges the offset into a constant source. Returns what is left of it.
    fn merge_offset(&mut self, sum: Sum) -> Result<i64> {
        let Some(constant) = self.get(sum.other).imm() else { return Ok(self.offset) };
        self.set(sum.other, Operand::Imm(addend(constant)? + self.offset));
        Ok(0)
    }

    fn fold_into_vector_add(&mut self) -> Result {
        let sum = self.sum();
        let offset = self.merge_offset(sum)?;
        let mut temporary = None;
        if let Some(base) = self.base.filter(|_| !self.cx.target.uses_flat_scratch()) {
            let (vgpr, shift) = (self.scavenge(class::VGPR_32)?, self.wave_shift());
            let mut at = self.at();
            at.build(op::V_LSHRREV_B32_e64).arg(renamable_def(vgpr)).imm(shift).arg(base).emit();
            temporary = Some(vgpr);
        }
        match self.base.filter(|_| self.get(sum.other) != Operand::Imm(0)) {
            Some(base) => temporary = self.add_base_first(sum, base, temporary)?,
            None if offset == 0 && sum.is_plain() => {
                self.reduce_to_move(sum);
                return Ok(());
            }
            None => {}
        }
        self.substitute(Operand::Imm(offset));
        let sum = self.legalize_sources(sum, temporary)?;
        if sum.is_plain() && self.get(self.operand) == Operand::Imm(0) {
            let source = self.get(sum.other).as_reg().copied();
            if let Some(source) = source.filter(|source| source.reg != sum.destination) {
                self.at().build(op::COPY).def(sum.destination).arg(source).emit();
            }
            self.erase();
        }
        Ok(())
    }

    /// Adds the base to the other source in the destination, which then takes that source's place.
    /// `scaled` holds the base if it had to be scaled. Returns the VGPR that held the base, if any.
    fn add_base_first(
        &mut self,
        sum: Sum,
        base: PhysReg,
        mut scaled: Option<PhysReg>,
    ) -> Result<Option<PhysReg>> {
        let other = self.get(sum.other);
        let is_literal =
            other.imm().is_some_and(|value| !self.cx.target.is_inline(value, Format::Word));
        let is_counted_twice = is_literal
            && sum.other != sum.src1
            && !self.cx.release.counts_a_repeated_literal_once();
        if scaled.is_none() && (is_counted_twice || !self.accepts(sum.src1, other)) {
            let vgpr = self.scavenge(class::VGPR_32)?;
            self.at().build(op::V_MOV_B32_e32).def(vgpr).arg(base).emit();
            scaled = Some(vgpr);
        }
        // Only the first source can be anything but a VGPR.
        let sources = scaled.map_or([base.into(), other], |vgpr| [other, killed(vgpr)]);
        let (opcode, carry) = (self.inst().opcode, self.named(OpName::Sdst));
        let clamp = self.desc.index_of(OpName::Clamp).map(|_| Operand::Imm(0));
        let mut at = self.at();
        let add = at.build(opcode).arg(renamable_def(sum.destination));
        let add = add.args(carry).args(sources).args(clamp);
        if opcode == op::V_ADD_CO_U32_e32 { add.dead(reg::VCC) } else { add }.emit();
        self.set(sum.other, killed(sum.destination));
        Ok(scaled)
    }

    fn reduce_to_move(&mut self, sum: Sum) {
        let source = self.get(sum.other);
        if source.as_reg().is_some_and(|source| source.reg == sum.destination) {
            self.erase();
            return;
        }
        let mut inst = self.spiller.func.inst_mut(self.id);
        let def = inst.operands.first().copied();
        let exec = inst.operands.last().copied().filter(Operand::is_implicit);
        inst.opcode = op::V_MOV_B32_e32;
        inst.operands = def.into_iter().chain([source]).chain(exec).collect();
    }

    /// Swaps the sources, or moves one to a VGPR, or both. Returns where they are afterwards.
    fn legalize_sources(&mut self, mut sum: Sum, temporary: Option<PhysReg>) -> Result<Sum> {
        let is_legal = |this: &Self, index| this.accepts(index, this.get(index));
        if !is_legal(self, sum.src1) && commute(&self.cx, self.spiller.func, self.id) {
            std::mem::swap(&mut self.operand, &mut sum.other);
        }
        if let Some(index) = [self.operand, sum.other].into_iter().find(|&at| !is_legal(self, at)) {
            let vgpr = temporary.map_or_else(|| self.scavenge(class::VGPR_32), Ok)?;
            let source = self.get(index);
            self.at().build(op::V_MOV_B32_e32).def(vgpr).arg(source).emit();
            self.set(index, killed(vgpr));
        }
        Ok(sum)
    }

    fn fold_into_scalar_add(&mut self) -> Result {
        let sum = self.sum();
        let other = self.get(sum.other);
        let is_destination_free = other.as_reg().is_some_and(|other| other.reg != sum.destination);
        let mut temporary = is_destination_free.then_some(sum.destination);
        let mut base = self.base.map(Reg::from);
        if let Some(unscaled) = self.base.filter(|_| !self.cx.target.uses_flat_scratch()) {
            temporary = match temporary {
                None if self.cx.release.never_evicts_for_scalar_adds() => {
                    self.try_scavenge(class::SReg_32_XM0).map(Reg::from)
                }
                None => Some(self.scavenge(class::SReg_32_XM0)?.into()),
                destination => destination,
            };
            if let Some(scaled) = temporary {
                let shift = self.wave_shift();
                let mut at = self.at();
                let scale = at.build(op::S_LSHR_B32).arg(renamable_def(scaled)).arg(unscaled);
                scale.imm(shift).dead(reg::SCC).emit();
            }
            base = temporary;
        }
        let offset = self.merge_offset(sum)?;
        match base {
            Some(base) if other.imm().is_some() => self.substitute(base),
            Some(base) => {
                self.add_scalar_base_first(sum, base, temporary);
                self.substitute(Operand::Imm(offset));
            }
            None => self.substitute(Operand::Imm(offset)),
        }
        if sum.is_plain() {
            self.drop_zero_addend(sum);
        }
        Ok(())
    }

    /// Adds the base to the other source: in the destination if `temporary` shows that to be safe.
    fn add_scalar_base_first(&mut self, sum: Sum, base: Reg, temporary: Option<Reg>) {
        let partial = match temporary {
            Some(_) => Some(sum.destination),
            None => self.try_scavenge(class::SReg_32_XM0).map(Reg::from),
        };
        let Some(partial) = partial else { return };
        let (opcode, other) = (self.inst().opcode, self.get(sum.other));
        let mut at = self.at();
        let add = at.build(opcode).arg(renamable_def(partial)).kill(base).arg(other);
        if sum.is_plain() { add.dead(reg::SCC) } else { add }.emit();
        self.set(sum.other, RegOperand::from(partial).with(RegFlags::KILL | RegFlags::RENAMABLE));
    }

    fn drop_zero_addend(&mut self, Sum { other, .. }: Sum) {
        let pairs = [(other, self.operand), (self.operand, other)];
        let found = pairs.into_iter().find(|&(zero, _)| self.get(zero) == Operand::Imm(0));
        let Some((zero, kept)) = found else { return };
        let opcode = if self.get(kept).as_reg().is_some() { op::COPY } else { op::S_MOV_B32 };
        let (scc, mut inst) = (self.desc.num_operands(), self.spiller.func.inst_mut(self.id));
        if scc < inst.operands.len() {
            inst.remove(scc);
        }
        inst.remove(zero);
        inst.opcode = opcode;
    }
}
