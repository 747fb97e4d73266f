//! Operations on floats in terms of others. Each lowering returns the result that it has defined.

use std::cmp::Ordering;

use super::super::Legalizer;
use super::super::numbers::{bit, ones};
use super::super::value_tracking::Nan;
use crate::edit::generic::{Node, S1, S32, Value};
use crate::mir::IntPredicate::{self, *};
use crate::mir::{FloatPredicate, InstFlags};
use crate::target::{LlcFault, Opcode, op};

impl Legalizer<'_> {
    pub(super) fn lower_float_subtract(&mut self, node: &Node) -> Option<Value> {
        let (result, [left, right]) = node.operands()?;
        let negated = self.op(op::G_FNEG, right.ty, &[right]);
        let add = if node.opcode == op::G_FSUB { op::G_FADD } else { op::G_STRICT_FADD };
        Some(self.flagged(add, result, &[left, negated], node.flags))
    }

    pub(super) fn lower_multiply_add(&mut self, node: &Node) -> Option<Value> {
        let (result, [x, y, addend]) = node.operands()?;
        let product = self.flagged(op::G_FMUL, result.ty, &[x, y], node.flags);
        Some(self.flagged(op::G_FADD, result, &[product, addend], node.flags))
    }

    pub(super) fn lower_copy_sign(&mut self, node: &Node) -> Option<Value> {
        let (result, [magnitude, sign]) = node.operands()?;
        let (ty, bits, sign_bits) = (result.ty, result.ty.scalar_bits(), sign.ty.scalar_bits());
        let [sign_mask, other_bits] =
            [bit(bits - 1), ones(bits - 1)].map(|mask| self.wide_constant(ty, &mask));
        let magnitude = self.binary(op::G_AND, magnitude, other_bits);
        let sign = match bits.cmp(&sign_bits) {
            Ordering::Equal => sign,
            Ordering::Greater => {
                let amount = self.constant(ty, bits - sign_bits);
                let extended = self.op(op::G_ZEXT, ty, &[sign]);
                self.binary(op::G_SHL, extended, amount)
            }
            Ordering::Less => {
                let lowered = self.shift(op::G_LSHR, sign, sign_bits - bits);
                self.op(op::G_TRUNC, ty, &[lowered])
            }
        };
        let sign = self.binary(op::G_AND, sign, sign_mask);
        Some(self.flagged(op::G_OR, result, &[magnitude, sign], node.flags | InstFlags::DISJOINT))
    }

    /// In IEEE mode the hardware passes on a signalling NaN, so the sources are quietened first.
    pub(super) fn lower_min_max_num(&mut self, node: &Node) -> Option<Value> {
        let (result, srcs) = node.operands::<2>()?;
        let opcode = match node.opcode {
            op::G_FMINNUM => op::G_FMINNUM_IEEE,
            op::G_FMAXNUM => op::G_FMAXNUM_IEEE,
            op::G_FMINIMUMNUM => op::G_FMINNUM,
            _ => op::G_FMAXNUM,
        };
        let srcs = srcs.map(|src| {
            match node.flags.contains(InstFlags::NO_NANS) || self.is_never_nan(src, Nan::Signaling)
            {
                true => src,
                false => self.flagged(op::G_FCANONICALIZE, src.ty, &[src], node.flags),
            }
        });
        Some(self.flagged(opcode, result, &srcs, node.flags))
    }

    /// The hardware orders zeros as these do, but does not pass on a quiet NaN.
    pub(super) fn lower_minimum_maximum(&mut self, node: &Node) -> Option<Value> {
        let (result, [left, right]) = node.operands()?;
        let opcode =
            if node.opcode == op::G_FMINIMUM { op::G_FMINNUM_IEEE } else { op::G_FMAXNUM_IEEE };
        let mut extreme = self.binary(opcode, left, right);
        let checks = !node.flags.contains(InstFlags::NO_NANS)
            && (!self.is_never_nan(left, Nan::Any)
                || self.is_never_nan(right, Nan::Any)
                || !self.repeats(LlcFault::NanOfSecondSourceLost));
        if checks {
            let condition = result.ty.with_scalar_bits(1);
            let is_ordered =
                self.fcmp(FloatPredicate::Ord, condition, left, right, InstFlags::empty());
            let nan = self.float_constant(result.ty, f64::from_bits(0x7ff8 << 48));
            extreme = self.select(is_ordered, extreme, nan);
        }
        Some(self.op(op::COPY, result, &[extreme]))
    }

    pub(super) fn lower_integer_power(&mut self, node: &Node) -> Option<Value> {
        let (result, [base, exponent]) = node.operands()?;
        let exponent = self.op(op::G_SITOFP, result.ty, &[exponent]);
        Some(self.flagged(op::G_FPOW, result, &[base, exponent], node.flags))
    }

    /// Halfway cases go away from zero.
    pub(super) fn lower_round(&mut self, node: &Node) -> Option<Value> {
        let ((result, [src]), flags) = (node.operands()?, node.flags);
        let ty = result.ty;
        let whole = self.flagged(op::G_INTRINSIC_TRUNC, ty, &[src], flags);
        let fraction = self.flagged(op::G_FSUB, ty, &[src, whole], flags);
        let distance = self.flagged(op::G_FABS, ty, &[fraction], flags);
        let half = self.float_constant(ty, 0.5);
        let goes_away =
            self.fcmp(FloatPredicate::Oge, ty.with_scalar_bits(1), distance, half, flags);
        let [one, zero] = [1.0, 0.0].map(|number| self.float_constant(ty, number));
        let step = self.select(goes_away, one, zero);
        let step = self.binary(op::G_FCOPYSIGN, step, src);
        Some(self.flagged(op::G_FADD, result, &[whole, step], flags))
    }

    pub(super) fn lower_round_to_integer(&mut self, node: &Node, round: Opcode) -> Option<Value> {
        let (result, [src]) = node.operands()?;
        let whole = self.op(round, src.ty, &[src]);
        Some(self.op(op::G_FPTOSI, result, &[whole]))
    }

    pub(super) fn lower_bool_to_float(&mut self, node: &Node) -> Option<Value> {
        let (result, [src]) =
            node.operands().filter(|(result, _)| matches!(result.bits(), 16 | 32 | 64))?;
        let if_set = if node.opcode == op::G_SITOFP { -1.0 } else { 1.0 };
        let [set, clear] = [if_set, 0.0].map(|number| self.float_constant(result.ty, number));
        Some(self.op(op::G_SELECT, result, &[src, set, clear]))
    }

    /// Going through a float would round twice, so the half is put together from the bits.
    pub(super) fn lower_double_to_half(&mut self, node: &Node) -> Option<Value> {
        const REBIAS: i32 = 15 - 1023;
        const INFINITY: i32 = 0x7c00;
        let (result, [src]) = node.operands()?;
        if node.flags.contains(InstFlags::APPROX_FUNC) {
            let single = self.flagged(op::G_FPTRUNC, S32, &[src], node.flags);
            return Some(self.flagged(op::G_FPTRUNC, result, &[single], node.flags));
        }
        let [low, high] = self.unmerge(S32, src)[..] else { return None };
        let exponent = self.masked_shift(high, 20, 0x7ff);
        let exponent = self.with_constant(op::G_ADD, exponent, REBIAS);

        // Ten bits of the fraction, the one that rounds, and whether any after that is set.
        let fraction = self.masked_shift(high, 8, 0xffe);
        let rest = self.with_constant(op::G_AND, high, 0x1ff);
        let rest = self.binary(op::G_OR, rest, low);
        let zero = self.constant(S32, 0);
        let fraction = self.with_sticky_bit(fraction, rest, zero);

        let quiet_bit = self.constant(S32, 0x200);
        let is_nan = self.icmp(Ne, S1, fraction, zero);
        let quiet_bit = self.select(is_nan, quiet_bit, zero);
        let not_finite = self.with_constant(op::G_OR, quiet_bit, INFINITY);

        let placed = self.shift(op::G_SHL, exponent, 12);
        let normal = self.binary(op::G_OR, fraction, placed);

        let one = self.constant(S32, 1);
        let lost = self.binary(op::G_SUB, one, exponent);
        let lost = self.binary(op::G_SMAX, lost, zero);
        let lost = self.with_constant(op::G_SMIN, lost, 13);
        let significand = self.with_constant(op::G_OR, fraction, 0x1000);
        let denormal = self.binary(op::G_LSHR, significand, lost);
        let restored = self.binary(op::G_SHL, denormal, lost);
        let denormal = self.with_sticky_bit(denormal, restored, significand);

        let is_denormal = self.icmp(Slt, S1, exponent, one);
        let unrounded = self.select(is_denormal, denormal, normal);
        let rounded = self.round_off_two_bits(unrounded);
        let overflows = self.compare_with(Sgt, exponent, 30);
        let infinity = self.constant(S32, INFINITY);
        let finite = self.select(overflows, infinity, rounded);
        let is_not_finite = self.compare_with(Eq, exponent, 0x7ff + REBIAS);
        let magnitude = self.select(is_not_finite, not_finite, finite);
        let sign = self.masked_shift(high, 16, 0x8000);
        let half = self.binary(op::G_OR, sign, magnitude);
        Some(self.op(op::G_TRUNC, result, &[half]))
    }

    fn masked_shift(&mut self, src: Value, by: u32, mask: u32) -> Value {
        let shifted = self.shift(op::G_LSHR, src, by);
        self.with_constant(op::G_AND, shifted, mask)
    }

    fn compare_with(&mut self, predicate: IntPredicate, left: Value, right: i32) -> Value {
        let right = self.constant(left.ty, right);
        self.icmp(predicate, S1, left, right)
    }

    /// `bits`, with the lowest set if `one` and `other` differ.
    fn with_sticky_bit(&mut self, bits: Value, one: Value, other: Value) -> Value {
        let differ = self.icmp(Ne, S1, one, other);
        let sticky = self.op(op::G_ZEXT, bits.ty, &[differ]);
        self.binary(op::G_OR, bits, sticky)
    }

    /// To the nearest, and from halfway to even.
    fn round_off_two_bits(&mut self, src: Value) -> Value {
        let last_three = self.with_constant(op::G_AND, src, 0b111);
        let kept = self.shift(op::G_LSHR, src, 2);
        let [from_even, from_odd] = [(Eq, 0b011), (Sgt, 0b101)].map(|(predicate, bits)| {
            let goes_up = self.compare_with(predicate, last_three, bits);
            self.op(op::G_ZEXT, src.ty, &[goes_up])
        });
        let step = self.binary(op::G_OR, from_even, from_odd);
        self.binary(op::G_ADD, kept, step)
    }
}
