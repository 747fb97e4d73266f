//! Writes selected instructions before the generic one.

use smallvec::SmallVec;

use super::{Selected, Selector};
use crate::edit::builder::Builder;
use crate::edit::generic::{DWORD, HALF};
use crate::mir::{InstFlags, InstId, Operand, Position, Reg, RegOperand, VirtReg, VirtRegInfo};
use crate::target::{InstProps, OpName, Opcode, RegClass, SubReg, class, feature, op, reg};

pub fn imm(value: impl Into<i64>) -> Operand {
    Operand::Imm(value.into())
}

/// A use of part of a register.
pub fn part(reg: impl Into<Reg>, sub: SubReg) -> Operand {
    RegOperand { sub, ..RegOperand::from(reg.into()) }.into()
}

/// The part that is `bits` long and starts at `offset`.
pub fn sub_register(offset: u32, bits: u32) -> Option<SubReg> {
    SubReg::from_halves(offset / HALF, bits / HALF)
        .filter(|_| offset.is_multiple_of(HALF) && bits.is_multiple_of(HALF))
}

impl Selector<'_> {
    pub(super) fn builder(&mut self, position: Position) -> Builder<'_> {
        Builder::new(self.cx, self.func.cursor(position).located_as(self.id))
    }

    /// A builder before the generic instruction. What it writes is not constrained.
    pub(super) fn here(&mut self) -> Builder<'_> {
        self.builder(self.func.before(self.id))
    }

    /// Writes an instruction with these explicit operands and constrains them. It may leave a value
    /// in `$scc`.
    pub(super) fn write(
        &mut self,
        opcode: Opcode,
        operands: impl IntoIterator<Item = Operand>,
    ) -> InstId {
        let may_raise =
            |opcode| self.target.desc(opcode).props().contains(InstProps::MAY_RAISE_FP_EXCEPTION);
        let mut flags = self.flags;
        flags.set(InstFlags::NO_FP_EXCEPT, may_raise(opcode));
        let id = self.here().build(opcode).args(operands).flags(flags).emit();
        self.constrain_operands(id);
        id
    }

    /// Writes an instruction whose only effect that counts is on `dst`.
    pub(super) fn emit(&mut self, opcode: Opcode, dst: impl Into<Reg>, srcs: &[Operand]) {
        let id = self
            .write(opcode, [RegOperand::def(dst).into()].into_iter().chain(srcs.iter().copied()));
        self.func.inst_mut(id).mark_dead(reg::SCC);
    }

    /// As [`Self::emit`], into a new register.
    pub(super) fn temporary(&mut self, opcode: Opcode, srcs: &[Operand]) -> Operand {
        let dst = self.func.vregs.add(VirtRegInfo::default());
        self.emit(opcode, dst, srcs);
        dst.into()
    }

    /// Writes an instruction that has the `given` operands, where it has a place for them, and 0 in
    /// its other places.
    pub(super) fn write_named(
        &mut self,
        opcode: Opcode,
        dst: Option<VirtReg>,
        given: &[(OpName, Operand)],
    ) -> InstId {
        let desc = self.target.desc(opcode);
        let find = |name| {
            given
                .iter()
                .find(|&&(known, _)| Some(known) == name)
                .map_or(imm(0), |&(_, operand)| operand)
        };
        let srcs = desc.operands().skip(desc.num_defs()).map(|slot| find(slot.name()));
        self.write(
            opcode,
            dst.map(|dst| RegOperand::def(dst).into())
                .into_iter()
                .chain(srcs)
                .collect::<SmallVec<[_; 8]>>(),
        )
    }

    /// Writes a vector instruction whose sources have no modifiers, whether or not it has places
    /// for them.
    pub(super) fn emit_vector(&mut self, opcode: Opcode, dst: VirtReg, srcs: &[Operand]) {
        let names = [OpName::Src0, OpName::Src1, OpName::Src2];
        let given: SmallVec<[_; 3]> = names.into_iter().zip(srcs.iter().copied()).collect();
        self.write_named(opcode, Some(dst), &given);
    }

    pub(super) fn copy(&mut self, dst: impl Into<Reg>, src: impl Into<Operand>) {
        self.here().build(op::COPY).def(dst).arg(src).emit();
    }

    /// Copies `src` to a new register of `class`.
    pub(super) fn copy_as(&mut self, class: RegClass, src: impl Into<Operand>) -> Operand {
        let dst = self.func.vregs.of_class(class);
        self.copy(dst, src);
        dst.into()
    }

    pub(super) fn undefined_of(&mut self, class: RegClass) -> Operand {
        let dst = self.func.vregs.of_class(class);
        self.here().build(op::IMPLICIT_DEF).def(dst).emit();
        dst.into()
    }

    /// Writes a `REG_SEQUENCE` of `parts`, each so many `bits` long.
    pub(super) fn sequence(
        &mut self,
        dst: VirtReg,
        bits: u32,
        parts: &[Operand],
    ) -> Option<Selected> {
        let mut operands = SmallVec::<[Operand; 8]>::new();
        for (place, &part) in (0..).zip(parts) {
            operands.extend([
                part,
                imm(self.cx.release.sub_register_number(sub_register(place * bits, bits)?)),
            ]);
        }
        self.here().build(op::REG_SEQUENCE).def(dst).args(operands).emit();
        Some(Selected)
    }

    /// Joins two scalar registers, with the classes that llc's patterns infer for the parts of a
    /// pair.
    pub(super) fn scalar_pair(
        &mut self,
        dst: VirtReg,
        low: Operand,
        high: Operand,
    ) -> Option<Selected> {
        self.sequence(dst, DWORD, &[low, high])?;
        // A part that is in a class with nothing in common keeps it.
        self.constrain(low.virt()?, class::SReg_32_XEXEC_HI_and_SReg_32_XM0);
        self.constrain(high.virt()?, class::SReg_32_XM0);
        self.constrain(dst, class::SReg_64).and(Some(Selected))
    }

    /// Of the forms of a 16-bit vector instruction, the one that this processor uses.
    pub(super) fn half_form(&self, [old, whole_register, half_register]: [Opcode; 3]) -> Opcode {
        match self.target.has(feature::TRUE16) {
            false => old,
            true if self.target.uses_real_true16() => half_register,
            true => whole_register,
        }
    }
}
