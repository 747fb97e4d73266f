//! Works out an operation on constants instead of emitting it.

use super::Legalizer;
use crate::edit::generic::{Constant, Request, Value, Values};
use crate::mir::{InstId, Operand};
use crate::target::{Opcode, op};

impl Legalizer<'_> {
    /// The constant that meets `request`, if its sources are constants.
    pub(super) fn fold(&mut self, request: Request<'_>) -> Option<InstId> {
        let (&[dst], [left, right]) = (request.dsts, request.srcs) else { return None };
        let left = self.func.value(left)?;
        let folded = if let (op::G_SEXT_INREG, &Operand::Imm(bits)) = (request.opcode, right) {
            let number = self.func.integer(left)?.signed();
            self.constant(dst, Constant::new(bits.try_into().ok()?, number).signed())
        } else if left.ty.is_vector() {
            let numbers =
                self.evaluate_elements(operation(request.opcode)?, left, self.func.value(right)?)?;
            let lanes: Values = numbers
                .into_iter()
                .map(|number| self.constant(left.ty.scalar_type(), number))
                .collect();
            self.merge(dst, &lanes)
        } else {
            self.constant(
                dst,
                self.evaluate(operation(request.opcode)?, left, self.func.value(right)?)?,
            )
        };
        self.func.def_of(folded.reg)
    }

    fn evaluate(&self, operation: Operation, left: Value, right: Value) -> Option<i128> {
        (left.bits() <= i128::BITS)
            .then_some(operation(self.func.constant(left)?, self.func.constant(right)?))
    }

    fn evaluate_elements(
        &self,
        operation: Operation,
        left: Value,
        right: Value,
    ) -> Option<Vec<i128>> {
        let lanes = |vector| {
            Some(self.func.opcode_def(op::G_BUILD_VECTOR, self.func.ignoring_copies(vector))?.srcs)
        };
        lanes(left)?
            .into_iter()
            .zip(lanes(right)?)
            .map(|(left, right)| self.evaluate(operation, left, right))
            .collect()
    }
}

type Operation = fn(Constant, Constant) -> i128;

fn operation(opcode: Opcode) -> Option<Operation> {
    fn amount(constant: Constant) -> u32 {
        constant.unsigned().try_into().unwrap_or(u32::MAX)
    }
    Some(match opcode {
        op::G_AND => |left, right| left.signed() & right.signed(),
        op::G_OR => |left, right| left.signed() | right.signed(),
        op::G_XOR => |left, right| left.signed() ^ right.signed(),
        op::G_PTR_ADD => |left, right| left.signed().wrapping_add(right.signed()),
        op::G_SHL => |left, right| left.signed().unbounded_shl(amount(right)),
        op::G_ASHR => |left, right| left.signed().unbounded_shr(amount(right)),
        op::G_LSHR => |left, right| left.unsigned().unbounded_shr(amount(right)) as i128,
        _ => return None,
    })
}
