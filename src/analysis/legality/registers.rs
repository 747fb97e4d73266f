//! Which registers an operand takes.

use super::Legality;
use crate::mir::{Inst, Operand, Reg, RegOperand};
use crate::target::constants::Format;
use crate::target::{
    ClassDesc, ClassFamily, Generation, InstDesc, InstKind, InstProps, OpName, OperandDesc,
    OperandType, RegClass, op,
};

/// The bits of a source's modifiers that choose which half of a packed value each half of the
/// result reads.
pub mod select {
    pub const LOW_READS_HIGH: i64 = 1 << 2;
    pub const HIGH_READS_HIGH: i64 = 1 << 3;
    /// Outside VOP3P, that bit of the first source chooses the half that is written.
    pub const RESULT_IS_HIGH: i64 = HIGH_READS_HIGH;
    pub const BOTH: i64 = LOW_READS_HIGH | HIGH_READS_HIGH;
}

/// The operand that holds the modifiers of `source`.
pub fn modifiers_of(source: OpName) -> Option<OpName> {
    match source {
        OpName::Src0 => Some(OpName::Src0Modifiers),
        OpName::Src1 => Some(OpName::Src1Modifiers),
        OpName::Src2 => Some(OpName::Src2Modifiers),
        _ => None,
    }
}

impl Legality<'_> {
    /// A virtual register's class, or the one that stands for a physical register.
    #[inline]
    pub fn class_of(self, reg: impl Into<Reg>) -> Option<RegClass> {
        match reg.into() {
            Reg::Virt(reg) => self.vregs[reg].class(),
            Reg::Phys(reg) => self.target.release().base_class(reg),
        }
    }

    #[inline]
    pub fn is_sgpr(self, reg: impl Into<Reg>) -> bool {
        self.is_in(reg.into(), ClassDesc::is_sgpr)
    }

    pub fn is_vgpr(self, reg: impl Into<Reg>) -> bool {
        self.is_in(reg.into(), ClassDesc::is_vgpr)
    }

    pub fn is_agpr(self, reg: impl Into<Reg>) -> bool {
        self.is_in(reg.into(), ClassDesc::is_agpr)
    }

    #[inline]
    fn is_in(self, reg: Reg, bank: impl Fn(ClassDesc) -> bool) -> bool {
        self.class_of(reg).is_some_and(|class| bank(self.target.class(class)))
    }

    /// Whether the operand at `index` can be `candidate`, perhaps once its class is narrowed. The
    /// bus is not counted.
    pub fn takes_register(self, inst: &Inst, index: usize, candidate: &RegOperand) -> bool {
        let desc = self.target.desc(inst.opcode);
        let Some(slot) = desc.operand(index) else { return false };
        let Some(wanted) = slot.class() else { return slot.ty() == OperandType::Unknown };
        self.can_be_in(candidate, wanted)
            && self.agrees_on_agprs(inst, desc, slot, candidate.reg)
            && !(self.refuses_sgprs(inst, desc, slot) && self.is_sgpr(candidate.reg))
    }

    fn can_be_in(self, candidate: &RegOperand, wanted: RegClass) -> bool {
        match candidate.reg {
            Reg::Phys(reg) => self.target.class(wanted).contains(reg),
            Reg::Virt(reg) => self.vregs[reg].class().is_some_and(|class| {
                if candidate.sub.is_none() {
                    self.target.class(class).common_subclass(wanted).is_some()
                } else {
                    self.target
                        .class(self.widened(class))
                        .subclass_with_part_in(candidate.sub, wanted)
                        .is_some()
                }
            }),
        }
    }

    /// Where there are AGPRs, a vector value may end up in either bank.
    fn widened(self, class: RegClass) -> RegClass {
        let desc = self.target.class(class);
        let may_move = self.target.has_mai() && (desc.is_vgpr() || desc.is_agpr());
        let either = may_move
            .then(|| self.target.class_of_width(ClassFamily::Vector, desc.bits()))
            .flatten();
        either.filter(|&either| desc.is_subclass_of(either)).unwrap_or(class)
    }

    /// Memory instructions reach AGPRs from gfx90a on, and then have all their data in one bank.
    fn agrees_on_agprs(self, inst: &Inst, desc: InstDesc, slot: OperandDesc, reg: Reg) -> bool {
        let is_agpr = self.is_agpr(reg);
        let touches_memory = desc.props().intersects(InstProps::MAY_LOAD | InstProps::MAY_STORE)
            || desc.kind().intersects(InstKind::DS | InstKind::MIMG);
        if is_agpr
            && (!self.target.has_mai() || (touches_memory && !self.target.has_gfx90a_insts()))
        {
            return false;
        }
        let data = if desc.kind().contains(InstKind::DS) { OpName::Data0 } else { OpName::Vdata };
        let agrees = |name| {
            inst.named(desc, name)
                .and_then(Operand::as_reg)
                .is_none_or(|it| self.is_agpr(it.reg) == is_agpr)
        };
        match slot.name() {
            Some(OpName::Vdst) => agrees(data),
            Some(name) if name == data => agrees(OpName::Vdst) && agrees(OpName::Data1),
            _ => true,
        }
    }

    /// The sources whose classes promise more than the hardware keeps.
    fn refuses_sgprs(self, inst: &Inst, desc: InstDesc, slot: OperandDesc) -> bool {
        if inst.opcode == op::V_ACCVGPR_WRITE_B32_e64 {
            return slot.name() == Some(OpName::Src0) && !self.target.has_gfx90a_insts();
        }
        // Packed single precision reads only the low word of a scalar there.
        self.target.generation() >= Generation::Gfx12
            && slot.ty().format() == Some(Format::PackedSingle)
            && matches!(inst.opcode, op::V_PK_ADD_F32 | op::V_PK_MUL_F32 | op::V_PK_FMA_F32)
            && (slot.name().and_then(modifiers_of).and_then(|name| inst.named(desc, name)?.imm()))
                .is_some_and(|modifiers| modifiers & select::BOTH != 0)
    }
}
