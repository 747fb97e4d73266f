//! Funnel shifts, rotations and their like in terms of plain shifts.

use num_bigint::Sign;

use super::super::Legalizer;
use super::super::query::LegalizeAction;
use crate::edit::generic::{Node, S16, Value};
use crate::mir::InstFlags;
use crate::target::{LlcFault, op};

impl Legalizer<'_> {
    pub(super) fn lower_extension_in_register(&mut self, node: &Node) -> Option<Value> {
        let (result, [src]) = node.operands()?;
        let spare = src.ty.scalar_bits().checked_sub(self.func[node.id].bit_count()?)?;
        let (amount, raised) = (self.constant(src.ty, spare), self.fresh(src.ty));
        self.op(op::G_SHL, raised, &[src, amount]);
        Some(self.op(op::G_ASHR, result, &[raised, amount]))
    }

    pub(super) fn lower_funnel_shift(&mut self, node: &Node) -> Option<Value> {
        let (result, [high, low, amount]) = node.operands()?;
        let (bits, is_left) = (result.ty.scalar_bits(), node.opcode == op::G_FSHL);
        let reverse = if is_left { op::G_FSHR } else { op::G_FSHL };
        let moves = self.is_never_multiple_of(amount, bits);
        if self.action_for(reverse, result.ty, amount.ty) == LegalizeAction::Lower
            || !bits.is_power_of_two()
        {
            let parts = match moves {
                true => self.funnel_by_some(is_left, [high, low], amount),
                false => self.funnel_by_any(is_left, [high, low], amount),
            };
            return Some(self.flagged(op::G_OR, result, &parts, InstFlags::DISJOINT));
        }
        if moves {
            let negated = self.negate(amount);
            return Some(self.op(reverse, result, &[high, low, negated]));
        }
        // The reverse shift cannot move by the whole width, so one place goes first.
        let one = self.constant(amount.ty, 1);
        let both = self.op(reverse, result.ty, &[high, low, one]);
        let [high, low] = match is_left {
            true => [self.binary(op::G_LSHR, high, one), both],
            false => [both, self.binary(op::G_SHL, low, one)],
        };
        let inverted = self.not(amount);
        Some(self.op(reverse, result, &[high, low, inverted]))
    }

    /// Whether each element of `amount` is undefined, or a constant that is no multiple of `bits`.
    fn is_never_multiple_of(&self, amount: Value, bits: u32) -> bool {
        let holds = |&element: &Value| {
            let number = self.integer_number(self.func.ignoring_copies(element));
            self.func.is_undefined(element)
                || number.is_some_and(|number| (number.unsigned() % bits).sign() != Sign::NoSign)
        };
        match self.func.opcode_def(op::G_BUILD_VECTOR, self.func.ignoring_copies(amount)) {
            Some(vector) => vector.srcs.iter().all(holds),
            None => holds(&amount),
        }
    }

    /// The two parts of a funnel shift that surely moves.
    fn funnel_by_some(
        &mut self,
        is_left: bool,
        [high, low]: [Value; 2],
        amount: Value,
    ) -> [Value; 2] {
        let width = self.constant(amount.ty, high.ty.scalar_bits());
        let amount = self.binary(op::G_UREM, amount, width);
        let rest = self.binary(op::G_SUB, width, amount);
        let [left, right] = if is_left { [amount, rest] } else { [rest, amount] };
        [self.binary(op::G_SHL, high, left), self.binary(op::G_LSHR, low, right)]
    }

    /// The same for any amount: the part that may vanish moves in two steps.
    fn funnel_by_any(
        &mut self,
        is_left: bool,
        [high, low]: [Value; 2],
        amount: Value,
    ) -> [Value; 2] {
        let bits = high.ty.scalar_bits();
        let mask = self.constant(amount.ty, bits - 1);
        let (amount, rest) = if bits.is_power_of_two() {
            let (masked, inverted) = (self.binary(op::G_AND, amount, mask), self.not(amount));
            (masked, self.binary(op::G_AND, inverted, mask))
        } else {
            let amount = self.with_constant(op::G_UREM, amount, bits);
            (amount, self.binary(op::G_SUB, mask, amount))
        };
        let one = self.constant(amount.ty, 1);
        let twice = |this: &mut Self, opcode, src| {
            let once = this.binary(opcode, src, one);
            this.binary(opcode, once, rest)
        };
        match is_left {
            true => [self.binary(op::G_SHL, high, amount), twice(self, op::G_LSHR, low)],
            false => [twice(self, op::G_SHL, high), self.binary(op::G_LSHR, low, amount)],
        }
    }

    pub(super) fn lower_rotation(&mut self, node: &Node) -> Option<Value> {
        let (result, [src, amount]) = node.operands()?;
        let (bits, is_left) = (result.ty.scalar_bits(), node.opcode == op::G_ROTL);
        if self.is_legal(op::G_FSHR, result.ty, amount.ty) {
            let amount = if is_left { self.negate(amount) } else { amount };
            return Some(self.op(op::G_FSHR, result, &[src, src, amount]));
        }
        let (forward, back) =
            if is_left { (op::G_SHL, op::G_LSHR) } else { (op::G_LSHR, op::G_SHL) };
        let [zero, mask] = [0, bits - 1].map(|number| self.constant(amount.ty, number));
        let mut flags = InstFlags::DISJOINT;
        let parts = if bits.is_power_of_two() {
            // With no rotation, both parts are the whole value.
            if !self.is_never_multiple_of(amount, bits)
                && !self.repeats(LlcFault::RotationCalledDisjoint)
            {
                flags = InstFlags::empty();
            }
            [(forward, amount), (back, self.binary(op::G_SUB, zero, amount))].map(
                |(opcode, amount)| {
                    let masked = self.binary(op::G_AND, amount, mask);
                    self.binary(opcode, src, masked)
                },
            )
        } else {
            let amount = self.with_constant(op::G_UREM, amount, bits);
            let kept = self.binary(forward, src, amount);
            let rest = self.binary(op::G_SUB, mask, amount);
            let one = self.constant(amount.ty, 1);
            let once = self.binary(back, src, one);
            [kept, self.binary(back, once, rest)]
        };
        Some(self.flagged(op::G_OR, result, &parts, flags))
    }

    /// Only halves come here.
    pub(super) fn lower_byte_swap(&mut self, node: &Node) -> Option<Value> {
        let (result, [src]) = node.operands().filter(|(result, _)| result.ty == S16)?;
        let amount = self.constant(S16, 8);
        let [up, down] = [op::G_SHL, op::G_LSHR].map(|opcode| self.binary(opcode, src, amount));
        Some(self.op(op::G_OR, result, &[down, up]))
    }
}
