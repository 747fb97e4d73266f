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
    pub(super) fn multiply_add(&mut self, forms: [Opcode; 2]) {
        let Some((opcode, sources)) = self.literal_form(forms) else { return };
        if sources.is_sorted() {
            let desc = self.cx.desc(self.inst());
            let mut inst = self.func.inst_mut(self.id);
            for (index, slot) in desc.operands().enumerate().rev() {
                if slot.name().is_some_and(|name| MODIFIERS.contains(&name)) {
                    inst.remove(index);
                }
            }
            inst.opcode = opcode;
        } else if let Some(result) = self.reg(0) {
            let (flags, sources) = (self.inst().flags, sources.map(|at| self.inst().operands[at]));
            let mut at = Builder::before(self.cx, self.func, self.id);
            at.build(opcode).def(result.reg).args(sources).flags(flags).emit();
            self.func.erase(self.id);
        }
    }

    /// The form that fits, and where its sources now are, in the order that it takes them.
    fn literal_form(&self, [adds, multiplies]: [Opcode; 2]) -> Option<(Opcode, [usize; 3])> {
        if !self.is_allocated()
            || !self.cx.target.has_vop3_literal()
            || MODIFIERS.into_iter().any(|name| self.is_set(name))
            || !self.reaches_its_halves()
        {
            return None;
        }
        let index = |name| self.cx.desc(self.inst()).index_of(name);
        let (first, second) = (index(OpName::Src0)?, index(OpName::Src1)?);
        let addend = index(OpName::Src2)?;
        let legality = Legality::new(self.cx, self.func);
        let is_vgpr = |index| self.reg(index).is_some_and(|it| legality.is_vgpr(it.reg));
        let is_literal = |index| self.literal(index).is_some();
        let mut orders = [[first, second, addend], [second, first, addend]].into_iter();
        match addend {
            _ if is_literal(addend) => Some((adds, orders.find(|order| is_vgpr(order[1]))?)),
            _ if is_vgpr(addend) => Some((multiplies, orders.find(|order| is_literal(order[1]))?)),
            _ => None,
        }
    }
}
