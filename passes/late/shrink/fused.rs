//! Multiply-adds with a literal, which have forms that are a dword shorter.

use super::Shrinker;
use crate::analysis::legality::Legality;
use crate::edit::builder::Builder;
use crate::target::{OpName, Opcode, Target, op};

const MODIFIERS: [OpName; 6] = [
    OpName::Src0Modifiers,
    OpName::Src1Modifiers,
    OpName::Src2Modifiers,
    OpName::Clamp,
    OpName::Omod,
    OpName::OpSel,
];

/// The opcodes that add a literal, and that multiply by one.
pub(super) fn literal_forms(target: &Target, opcode: Opcode) -> Option<[Opcode; 2]> {
    Some(match opcode {
        op::V_MAD_F32_e64 => [op::V_MADAK_F32, op::V_MADMK_F32],
        op::V_MAD_F16_e64 => [op::V_MADAK_F16, op::V_MADMK_F16],
        op::V_FMA_F32_e64 => [op::V_FMAAK_F32, op::V_FMAMK_F32],
        op::V_FMA_F16_e64 | op::V_FMA_F16_gfx9_e64 => [op::V_FMAAK_F16, op::V_FMAMK_F16],
        op::V_FMA_F16_gfx9_t16_e64 => [op::V_FMAAK_F16_t16, op::V_FMAMK_F16_t16],
        op::V_FMA_F16_gfx9_fake16_e64 => [op::V_FMAAK_F16_fake16, op::V_FMAMK_F16_fake16],
        op::V_FMA_F64_e64 if target.has_gfx1250_insts() => [op::V_FMAAK_F64, op::V_FMAMK_F64],
        _ => return None,
    })
}

impl Shrinker<'_, '_> {
    pub(super) fn multiply_add(&mut self, [adds, multiplies]: [Opcode; 2]) -> Option<()> {
        if !self.is_allocated()
            || !self.cx.target.has_vop3_literal()
            || MODIFIERS.into_iter().any(|name| self.is_set(name))
        {
            return None;
        }
        let desc = self.cx.desc(self.inst());
        let [Some(first), Some(second), Some(addend)] =
            [OpName::Src0, OpName::Src1, OpName::Src2].map(|name| desc.index_of(name))
        else {
            return None;
        };
        let legality = Legality::new(self.cx, self.func);
        let is_vgpr = |&index: &usize| self.reg(index).is_some_and(|it| legality.is_vgpr(it.reg));
        let is_literal = |&index: &usize| self.literal(index).is_some();
        // The factor that the short form must have second.
        let (opcode, fixed) = match addend {
            _ if is_literal(&addend) => (adds, [second, first].into_iter().find(is_vgpr)?),
            _ if is_vgpr(&addend) => (multiplies, [second, first].into_iter().find(is_literal)?),
            _ => return None,
        };
        if !self.reaches_its_halves() {
            return None;
        }
        if fixed == second {
            let mut inst = self.func.inst_mut(self.id);
            for (index, slot) in desc.operands().enumerate().rev() {
                if slot.name().is_some_and(|name| MODIFIERS.contains(&name)) {
                    inst.remove(index);
                }
            }
            inst.opcode = opcode;
            return Some(());
        }
        let (result, flags) = (self.reg(0)?.reg, self.inst().flags);
        let sources = [self.operand(second)?, self.operand(first)?, self.operand(addend)?];
        let mut at = Builder::before(self.cx, self.func, self.id);
        at.build(opcode).def(result).args(sources).flags(flags).emit();
        self.func.erase(self.id);
        Some(())
    }
}
