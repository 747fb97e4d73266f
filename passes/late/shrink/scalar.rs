//! Scalar instructions that can do without their literal.

use super::Shrinker;
use crate::mir::{Operand, RegFlags, RegOperand};
use crate::target::{Generation, Opcode, op, reg};

/// The forms of a comparison with a constant that is sign-extended, and zero-extended, from 16
/// bits.
fn short_comparisons(opcode: Opcode) -> [Option<Opcode>; 2] {
    match opcode {
        op::S_CMP_EQ_U32 => [Some(op::S_CMPK_EQ_I32), Some(op::S_CMPK_EQ_U32)],
        op::S_CMP_LG_U32 => [Some(op::S_CMPK_LG_I32), Some(op::S_CMPK_LG_U32)],
        op::S_CMP_EQ_I32 => [Some(op::S_CMPK_EQ_I32), None],
        op::S_CMP_LG_I32 => [Some(op::S_CMPK_LG_I32), None],
        op::S_CMP_GT_I32 => [Some(op::S_CMPK_GT_I32), None],
        op::S_CMP_GE_I32 => [Some(op::S_CMPK_GE_I32), None],
        op::S_CMP_LT_I32 => [Some(op::S_CMPK_LT_I32), None],
        op::S_CMP_LE_I32 => [Some(op::S_CMPK_LE_I32), None],
        op::S_CMP_GT_U32 => [None, Some(op::S_CMPK_GT_U32)],
        op::S_CMP_GE_U32 => [None, Some(op::S_CMPK_GE_U32)],
        op::S_CMP_LT_U32 => [None, Some(op::S_CMPK_LT_U32)],
        op::S_CMP_LE_U32 => [None, Some(op::S_CMPK_LE_U32)],
        _ => [None, None],
    }
}

/// The low dword of `value`, if 16 bits and a sign can hold it.
fn signed_short(value: i64) -> Option<i64> {
    i16::try_from(value as i32).ok().map(i64::from)
}

impl Shrinker<'_, '_> {
    pub(super) fn scalar_constant(&mut self) {
        let result = self.operand(0).and_then(|it| it.phys());
        let Some(value) = result.and(self.literal(1)) else { return };
        let reversed = (value as i32).reverse_bits();
        if let Some(short) = signed_short(value) {
            self.rewrite(op::S_MOVK_I32, 1, short);
        } else if self.is_inline(reversed) {
            self.rewrite(op::S_BREV_B32, 1, reversed.into());
        }
    }

    pub(super) fn scalar_arithmetic(&mut self, short_form: Opcode) {
        if self.reg(1).is_none() && self.reg(2).is_some() {
            // What has just been commuted waits for the next run of the pass, as in llc.
            self.commute();
        } else if self.updated_in_place().is_some()
            && let Some(short) = self.literal(2).and_then(signed_short)
        {
            self.rewrite(short_form, 2, short);
            self.func.inst_mut(self.id).tie(0, 1);
        }
    }

    pub(super) fn scalar_compare(&mut self) {
        if self.cx.target.generation() >= Generation::Gfx12 {
            return;
        }
        if self.reg(0).is_none() {
            self.commute();
        }
        let Some(value) = self.reg(0).and(self.literal(1)) else { return };
        let [signed, unsigned] = short_comparisons(self.inst().opcode);
        let unsigned = unsigned.zip(u16::try_from(value).ok().map(i64::from));
        if let Some((opcode, short)) = signed.zip(signed_short(value)).or(unsigned) {
            self.rewrite(opcode, 1, short);
        }
    }

    /// Sets or clears one bit by its number, or takes the inverse of an inline constant.
    pub(super) fn scalar_logic(&mut self) {
        let Some(value) = self.literal(2).map(|value| value as i32) else { return };
        let (inverted, single_bit) = match self.inst().opcode {
            op::S_AND_B32 => (op::S_ANDN2_B32, Some((op::S_BITSET0_B32, !value))),
            op::S_OR_B32 => (op::S_ORN2_B32, Some((op::S_BITSET1_B32, value))),
            _ => (op::S_XNOR_B32, None),
        };
        // S_BITSET leaves SCC as it was.
        let is_scc_dead = self.inst().defs().any(|def| def.reg == reg::SCC.into() && def.is_dead());
        let single_bit = single_bit.filter(|&(_, bits)| bits.count_ones() == 1 && is_scc_dead);
        if single_bit.is_none() && !self.is_inline(!value) {
            return;
        }
        let Some(source) = self.updated_in_place() else { return };
        let count = self.inst().operands.len() - self.extra_operands(self.id).len();
        self.func.inst_mut(self.id).operands.truncate(count);
        let Some((opcode, bits)) = single_bit else {
            return self.rewrite(inverted, 2, (!value as u32).into());
        };
        self.rewrite(opcode, 1, bits.trailing_zeros().into());
        let flags = source.flags & (RegFlags::KILL | RegFlags::UNDEF);
        let mut inst = self.func.inst_mut(self.id);
        inst.operands.truncate(2);
        inst.operands.push(Operand::Reg(RegOperand::from(source.reg).with(flags)));
        inst.tie(0, 2);
    }

    /// The first source, if it is the result's register. Before allocation, asks that it be.
    fn updated_in_place(&mut self) -> Option<RegOperand> {
        let (result, source) = (self.reg(0)?.reg, self.reg(1)?);
        if result.virt().is_some() {
            self.hint(result, source.reg);
            self.hint(source.reg, result);
            return None;
        }
        (source.reg == result).then_some(source)
    }
}
