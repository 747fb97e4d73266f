//! Widens operations whose results depend on the width: overflow, saturation, counts and reversals.

use super::super::numbers::bit;
use super::super::{Legalized, Legalizer};
use crate::edit::generic::Node;
use crate::mir::IntPredicate::Ne;
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    /// It overflows where the wide result does not fit the narrow type.
    pub(super) fn widen_with_carry(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (&[result, overflow], &[left, right, ref carry @ ..]) =
            (&node.defs[..], &node.srcs[..])
        else {
            return None;
        };
        let (opcode, extension) = match node.opcode {
            op::G_UADDO => (op::G_ADD, op::G_ZEXT),
            op::G_USUBO => (op::G_SUB, op::G_ZEXT),
            op::G_SADDE => (op::G_UADDE, op::G_SEXT),
            op::G_SSUBE => (op::G_USUBE, op::G_SEXT),
            opcode => (opcode, op::G_ZEXT),
        };
        let [left, right] = [left, right].map(|src| self.op(extension, wide, &[src]));
        let exact = match *carry {
            [carry] => {
                self.with_carry(opcode, [wide.into(), overflow.ty.into()], &[left, right, carry])[0]
            }
            _ => self.binary(opcode, left, right),
        };
        let narrow = self.op(op::G_TRUNC, result.ty, &[exact]);
        let kept = self.op(extension, wide, &[narrow]);
        self.icmp(Ne, overflow, exact, kept);
        self.op(op::G_TRUNC, result, &[exact]);
        Some(Legalized::Replaced)
    }

    pub(super) fn widen_checked_multiply(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (&[result, overflow], &[left, right]) = (&node.defs[..], &node.srcs[..]) else {
            return None;
        };
        let (bits, is_signed) = (result.ty.scalar_bits(), node.opcode == op::G_SMULO);
        let extension = if is_signed { op::G_SEXT } else { op::G_ZEXT };
        let srcs = [left, right].map(|src| self.op(extension, wide, &[src]));
        let (product, wide_overflow) = if wide.scalar_bits() < 2 * bits {
            let [product, lost] =
                self.with_carry(node.opcode, [wide.into(), overflow.ty.into()], &srcs);
            (product, Some(lost))
        } else {
            (self.op(op::G_MUL, wide, &srcs), None)
        };
        self.op(op::G_TRUNC, result, &[product]);
        let kept = match is_signed {
            true => self.op_with_bits(op::G_SEXT_INREG, wide, product, bits),
            false => self.keep_low_bits(wide, product, bits),
        };
        if let Some(wide_overflow) = wide_overflow {
            let differs = self.icmp(Ne, overflow.ty, product, kept);
            self.op(op::G_OR, overflow, &[wide_overflow, differs]);
        } else {
            self.icmp(Ne, overflow, product, kept);
        }
        Some(Legalized::Replaced)
    }

    /// At the top of the wide type, the value saturates at the same point.
    pub(super) fn widen_saturating(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (result, [left, right]) = node.operands()?;
        let is_shift = matches!(node.opcode, op::G_SSHLSAT | op::G_USHLSAT);
        let is_signed = matches!(node.opcode, op::G_SADDSAT | op::G_SSUBSAT | op::G_SSHLSAT);
        let left = self.op(op::G_ANYEXT, wide, &[left]);
        let right = match (is_shift, right.ty == wide) {
            (true, true) => right,
            (true, false) => self.resize(op::G_ZEXT, wide, right),
            (false, _) => self.op(op::G_ANYEXT, wide, &[right]),
        };
        let spare = self.constant(wide, wide.scalar_bits() - result.ty.scalar_bits());
        let left = self.binary(op::G_SHL, left, spare);
        let right = if is_shift { right } else { self.binary(op::G_SHL, right, spare) };
        let at_top = self.flagged(node.opcode, wide, &[left, right], node.flags);
        let lowered = self.binary(if is_signed { op::G_ASHR } else { op::G_LSHR }, at_top, spare);
        self.op(op::G_TRUNC, result, &[lowered]);
        Some(Legalized::Replaced)
    }

    pub(super) fn widen_count(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (result, [narrow]) = node.operands()?;
        let is_trailing = matches!(node.opcode, op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF);
        let src = self.op(if is_trailing { op::G_ANYEXT } else { op::G_ZEXT }, wide, &[narrow]);
        let spare = wide.bits() - narrow.bits();
        let count = match node.opcode {
            op::G_CTTZ => {
                let end = self.wide_constant(wide, &bit(narrow.bits()));
                let ended = self.binary(op::G_OR, src, end);
                self.op(op::G_CTTZ_ZERO_UNDEF, wide, &[ended])
            }
            op::G_CTLZ => {
                let count = self.op(op::G_CTLZ, wide, &[src]);
                self.with_constant(op::G_SUB, count, spare)
            }
            op::G_CTLZ_ZERO_UNDEF => {
                let at_top = self.shift(op::G_SHL, src, spare);
                self.op(node.opcode, wide, &[at_top])
            }
            opcode => self.op(opcode, wide, &[src]),
        };
        self.resize(op::G_ZEXT, result, count);
        Some(Legalized::Replaced)
    }

    /// The bits that matter come out at the top.
    pub(super) fn widen_reversal(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        self.cast_sources(node, .., op::G_ANYEXT, wide);
        let (result, reversed) = self.retype_result(node, wide)?;
        let spare = wide.scalar_bits() - result.ty.scalar_bits();
        let amount = match node.opcode {
            op::G_BSWAP => {
                let amount = self.fresh(wide);
                self.constant(amount, spare)
            }
            _ => self.constant(wide, spare),
        };
        let lowered = self.binary(op::G_LSHR, reversed, amount);
        self.op(op::G_TRUNC, result, &[lowered]);
        Some(Legalized::Changed)
    }
}
