//! Overflow, saturation and order in terms of plain arithmetic. Each lowering returns the result
//! that it has defined.

use super::super::numbers::{bit, ones};
use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Value};
use crate::mir::IntPredicate::*;
use crate::target::{Opcode, op};

impl Legalizer<'_> {
    /// Without overflow, the result is less than `left` just when `right` takes away.
    pub(super) fn lower_signed_overflow(&mut self, node: &Node) -> Option<Value> {
        let (&[result, overflow], &[left, right]) = (&node.defs[..], &node.srcs[..]) else {
            return None;
        };
        let (opcode, takes_away) =
            if node.opcode == op::G_SADDO { (op::G_ADD, Slt) } else { (op::G_SUB, Sgt) };
        let wrapped = self.register_like(result);
        self.op(opcode, wrapped, &[left, right]);
        let zero = self.constant(result.ty, 0);
        let is_less = self.icmp(Slt, overflow.ty, wrapped, left);
        let should_be_less = self.icmp(takes_away, overflow.ty, right, zero);
        self.op(op::G_XOR, overflow, &[should_be_less, is_less]);
        Some(self.op(op::COPY, result, &[wrapped]))
    }

    /// It overflows unless the high half only extends the low one.
    pub(super) fn lower_checked_multiply(&mut self, node: &Node) -> Option<Legalized> {
        let [low, overflow] = node.defs[..] else { return None };
        let mut inst = self.func.inst_mut(node.id);
        inst.opcode = op::G_MUL;
        inst.remove(1);
        drop(inst);
        self.changed(node.id);
        let is_signed = node.opcode == op::G_SMULO;
        let high = self.op(if is_signed { op::G_SMULH } else { op::G_UMULH }, low.ty, &node.srcs);
        let zero = self.constant(low.ty, 0);
        self.go_after(node.id);
        let extension = if is_signed { self.shift(op::G_ASHR, low, low.bits() - 1) } else { zero };
        self.icmp(Ne, overflow, high, extension);
        Some(Legalized::Changed)
    }

    pub(super) fn lower_multiply_high(&mut self, node: &Node) -> Option<Value> {
        let (result, srcs) = node.operands::<2>()?;
        let (extension, shift) = if node.opcode == op::G_SMULH {
            (op::G_SEXT, op::G_ASHR)
        } else {
            (op::G_ZEXT, op::G_LSHR)
        };
        let bits = result.ty.scalar_bits();
        let [left, right] =
            srcs.map(|src| self.op(extension, src.ty.with_scalar_bits(2 * bits), &[src]));
        let product = self.binary(op::G_MUL, left, right);
        let high = self.shift(shift, product, bits);
        Some(self.op(op::G_TRUNC, result, &[high]))
    }

    pub(super) fn lower_saturating(&mut self, node: &Node) -> Option<Value> {
        let (result, [left, right]) = node.operands()?;
        let (plain, checked) = match node.opcode {
            op::G_UADDSAT => (op::G_ADD, op::G_UADDO),
            op::G_SADDSAT => (op::G_ADD, op::G_SADDO),
            op::G_USUBSAT => (op::G_SUB, op::G_USUBO),
            _ => (op::G_SUB, op::G_SSUBO),
        };
        if !self.is_legal(op::G_UMIN, result.ty, result.ty) {
            return Some(self.saturate_on_overflow(checked, result, [left, right]));
        }
        // `right` is cut down to what leaves no overflow.
        let right = match node.opcode {
            op::G_UADDSAT => {
                let room = self.not(left);
                self.binary(op::G_UMIN, room, right)
            }
            op::G_USUBSAT => self.binary(op::G_UMIN, left, right),
            _ => {
                let [least, most] = self.signed_room(plain, left);
                let raised = self.binary(op::G_SMAX, least, right);
                self.binary(op::G_SMIN, raised, most)
            }
        };
        Some(self.op(plain, result, &[left, right]))
    }

    /// The least and the most that can be added to `left`, or subtracted from it.
    fn signed_room(&mut self, opcode: Opcode, left: Value) -> [Value; 2] {
        let sign = left.ty.scalar_bits() - 1;
        let [max, min] = [ones(sign), bit(sign)].map(|number| self.wide_constant(left.ty, &number));
        let pivot = self.constant(left.ty, if opcode == op::G_ADD { 0 } else { -1 });
        let [upper, lower] = [(op::G_SMAX, max), (op::G_SMIN, min)].map(|(extreme, limit)| {
            let part = self.binary(extreme, left, pivot);
            let [from, less] = if opcode == op::G_ADD { [limit, part] } else { [part, limit] };
            self.binary(op::G_SUB, from, less)
        });
        if opcode == op::G_ADD { [lower, upper] } else { [upper, lower] }
    }

    fn saturate_on_overflow(&mut self, checked: Opcode, result: Value, srcs: [Value; 2]) -> Value {
        let (ty, sign) = (result.ty, result.ty.scalar_bits() - 1);
        let [wrapped, overflow] =
            self.with_carry(checked, [ty.into(), ty.with_scalar_bits(1).into()], &srcs);
        let limit = match checked {
            op::G_UADDO => self.constant(ty, -1),
            op::G_USUBO => self.constant(ty, 0),
            _ => {
                let wrong_sign = self.shift(op::G_ASHR, wrapped, sign);
                let min = self.wide_constant(ty, &bit(sign));
                self.binary(op::G_ADD, wrong_sign, min)
            }
        };
        self.op(op::G_SELECT, result, &[overflow, limit, wrapped])
    }

    /// It overflows if shifting back gives another value.
    pub(super) fn lower_saturating_shift(&mut self, node: &Node) -> Option<Value> {
        let (result, [src, amount]) = node.operands()?;
        let (ty, is_signed) = (result.ty, node.opcode == op::G_SSHLSAT);
        let shifted = self.binary(op::G_SHL, src, amount);
        let back = self.binary(if is_signed { op::G_ASHR } else { op::G_LSHR }, shifted, amount);
        let limit = if is_signed {
            let sign = ty.scalar_bits() - 1;
            let [min, max] = [bit(sign), ones(sign)].map(|number| self.wide_constant(ty, &number));
            let zero = self.constant(ty, 0);
            let is_negative = self.icmp(Slt, ty.with_scalar_bits(1), src, zero);
            self.select(is_negative, min, max)
        } else {
            self.constant(ty, -1)
        };
        let overflow = self.icmp(Ne, ty.with_scalar_bits(1), src, back);
        Some(self.op(op::G_SELECT, result, &[overflow, limit, shifted]))
    }

    pub(super) fn lower_min_max(&mut self, node: &Node) -> Option<Value> {
        let (result, [left, right]) = node.operands()?;
        let predicate = match node.opcode {
            op::G_SMIN => Slt,
            op::G_SMAX => Sgt,
            op::G_UMIN => Ult,
            _ => Ugt,
        };
        let takes_left = self.icmp(predicate, result.ty.with_scalar_bits(1), left, right);
        Some(self.op(op::G_SELECT, result, &[takes_left, left, right]))
    }

    pub(super) fn lower_abs(&mut self, node: &Node) -> Option<Value> {
        let (result, [src]) = node.operands()?;
        let sign = self.shift(op::G_ASHR, src, src.ty.scalar_bits() - 1);
        let sum = self.binary(op::G_ADD, src, sign);
        Some(self.op(op::G_XOR, result, &[sum, sign]))
    }
}
