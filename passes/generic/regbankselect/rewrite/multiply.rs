//! Multiplications with results of 64 bits.

use super::super::{Mapped, Mapper};
use super::erase;
use crate::edit::generic::{Dst, Node, S1, S32, S64, Value};
use crate::mir::{Constraint, InstFlags, IntPredicate, Operand, RegOperand};
use crate::target::RegBank::{Sgpr, Vcc, Vgpr};
use crate::target::{Generation, class, op};

/// Long multiplication, less the product of the high halves, which lies past the result.
pub fn multiply_in_halves(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, factors) = node.operands()?;
    let [[a_low, a_high], [b_low, b_high]] =
        factors.map(|factor| mapper.halves(mapper.bank_or_vector(factor), S32, factor));
    let mut high = mapper.binary(op::G_UMULH, a_low, b_low);
    for (a, b) in [(a_low, b_high), (a_high, b_low)] {
        let product = mapper.binary(op::G_MUL, a, b);
        high = mapper.binary(op::G_ADD, high, product);
    }
    let low = mapper.binary(op::G_MUL, a_low, b_low);
    mapper.merge(result, &[low, high]);
    erase(mapper, node)
}

/// The factors are known to be extended dwords.
pub fn multiply_extended(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, factors) = node.operands::<2>()?;
    if mapper.is_scalar(result) {
        mapper.func.inst_mut(node.id).opcode = op::S_MUL_U64;
        for value in factors.into_iter().chain([result]) {
            mapper.func.vregs[value.reg].constraint = Constraint::Class(class::SGPR_64);
        }
        return Some(Mapped);
    }
    let [left, right] = factors.map(|factor| {
        let low = mapper.func.new_value(S32, Constraint::Class(class::VGPR_32));
        mapper.op(op::G_TRUNC, low, &[factor])
    });
    let zero = mapper.func.new_value(S64, Constraint::Class(class::VReg_64));
    mapper.constant(zero, 0);
    let carry = RegOperand::def(mapper.func.vregs.of_class(class::VReg_64));
    let opcode = match node.opcode {
        op::G_AMDGPU_S_MUL_U64_U32 => op::G_AMDGPU_MAD_U64_U32,
        _ => op::G_AMDGPU_MAD_I64_I32,
    };
    let rest = [Operand::Reg(carry), left.into(), right.into(), zero.into()];
    mapper.emit(opcode, result, &rest, InstFlags::empty());
    erase(mapper, node)
}

/// A multiply-add whose factors are scalar. Its second result is bit 64 of the exact sum: the
/// carry, and if it is signed, the signs of the product and of the addend too.
pub fn multiply_then_add(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (&[sum, overflow], &[left, right, addend]) = (&node.defs[..], &node.srcs[..]) else {
        return None;
    };
    let (unit, is_signed) = (mapper.observer.bank, node.opcode == op::G_AMDGPU_MAD_I64_I32);
    let boolean = if unit == Sgpr { S32 } else { S1 };
    let [mut low, mut high] = mapper.scalar_product(is_signed, left, right)?;

    let zero = is_signed.then(|| mapper.on(mapper.bank_or_vector(high), |it| it.constant(S32, 0)));
    let mut top = zero.map(|zero| match (mapper.is_negative(high, zero), boolean) {
        (sign, S1) if sign.ty == S32 => {
            let mask = mapper.new_in(Vcc, S1);
            mapper.op(op::G_TRUNC, mask, &[sign])
        }
        (sign, _) => sign,
    });
    let flip = |mapper: &mut Mapper, top: Option<Value>, bit| {
        Some(top.map_or(bit, |top| mapper.binary(op::G_XOR, top, bit)))
    };
    if unit == Vgpr || mapper.func.integer(addend).is_none_or(|addend| addend.signed() != 0) {
        if unit == Vgpr {
            [low, high] = [low, high].map(|half| mapper.copy_to(Vgpr, half));
        }
        let [addend_low, addend_high] = mapper.halves(unit, S32, addend);
        if let Some(zero) = zero {
            let sign = mapper.is_negative(addend_high, zero);
            top = flip(mapper, top, sign);
        }
        let (results, mut carry) = ([S32, boolean].map(Dst::New), None);
        for (half, other) in [(&mut low, addend_low), (&mut high, addend_high)] {
            let [total, out] = match carry {
                None => mapper.with_carry(op::G_UADDO, results, &[*half, other]),
                Some(carry) => mapper.with_carry(op::G_UADDE, results, &[*half, other, carry]),
            };
            (*half, carry) = (total, Some(out));
        }
        top = flip(mapper, top, carry?);
    }
    let top = top.unwrap_or_else(|| mapper.constant(boolean, 0));
    mapper.merge(sum, &[low, high]);
    mapper.op(if unit == Sgpr { op::G_TRUNC } else { op::COPY }, overflow, &[top]);
    erase(mapper, node)
}

impl Mapper<'_> {
    /// The halves of a product of scalars. Before gfx9 only the vector unit makes the high one,
    /// which stays there if that unit goes on with it.
    fn scalar_product(&mut self, is_signed: bool, left: Value, right: Value) -> Option<[Value; 2]> {
        let multiply_high = if is_signed { op::G_SMULH } else { op::G_UMULH };
        let low = self.on(Sgpr, |this| this.binary(op::G_MUL, left, right));
        if self.cx.target.generation() >= Generation::Gfx9 {
            return Some([low, self.on(Sgpr, |this| this.binary(multiply_high, left, right))]);
        }
        let [left, right] = [left, right].map(|factor| self.copy_to(Vgpr, factor));
        let high = self.on(Vgpr, |this| this.binary(multiply_high, left, right));
        Some([low, if self.observer.bank == Sgpr { self.read_first_lane(high)? } else { high }])
    }

    /// A dword if `value` is scalar, or else a lane mask.
    fn is_negative(&mut self, value: Value, zero: Value) -> Value {
        let (bank, ty) = if self.is_scalar(value) { (Sgpr, S32) } else { (Vcc, S1) };
        let result = self.new_in(bank, ty);
        self.icmp(IntPredicate::Slt, result, value, zero)
    }
}
