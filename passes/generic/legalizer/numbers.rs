//! Integer constants of any width.

use num_bigint::BigInt;

use super::Legalizer;
use crate::edit::generic::{Dst, Value, Values};
use crate::mir::{InstFlags, Operand};
use crate::target::op;

/// The bits of an integer, with its width.
pub struct Number {
    pub bits: u32,
    pub signed: BigInt,
}

impl Number {
    /// The low `bits` of `value`.
    pub fn new(bits: u32, value: &BigInt) -> Self {
        let sign = bit(bits.saturating_sub(1));
        Self { bits, signed: ((value & ones(bits)) ^ &sign) - sign }
    }

    pub fn unsigned(&self) -> BigInt {
        &self.signed & ones(self.bits)
    }
}

/// The number that has only this bit set.
pub fn bit(place: u32) -> BigInt {
    BigInt::from(1) << place
}

/// The number whose low `bits` are set.
pub fn ones(bits: u32) -> BigInt {
    bit(bits) - 1
}

impl Legalizer<'_> {
    /// The bits of `value`, if a `G_CONSTANT` or a `G_FCONSTANT` defines it.
    pub(super) fn number(&self, value: Value) -> Option<Number> {
        let number = match *self.func[self.func.def_of(value.reg)?].operands.last()? {
            Operand::WideInt { digits, .. } => self.func.names[digits].parse().ok()?,
            _ => self.func.constant(value)?.signed().into(),
        };
        Some(Number::new(value.bits(), &number))
    }

    /// The same, of a `G_CONSTANT` only.
    pub(super) fn integer_number(&self, value: Value) -> Option<Number> {
        (self.func.opcode_of(value)? == op::G_CONSTANT).then(|| self.number(value))?
    }

    /// The operand of a `G_CONSTANT` that holds the low `bits` of `number`.
    pub(super) fn number_operand(&mut self, bits: u32, number: &BigInt) -> Operand {
        let signed = Number::new(bits, number).signed;
        match i64::try_from(&signed) {
            Ok(value) => Operand::Int { bits, value },
            Err(_) => {
                Operand::WideInt { bits, digits: self.func.names.intern(&signed.to_string()) }
            }
        }
    }

    /// As [`Self::constant`], for a number of any size.
    pub(super) fn wide_constant(&mut self, dst: impl Into<Dst>, number: &BigInt) -> Value {
        let dst = dst.into();
        if dst.ty().is_vector() {
            let lane = self.wide_constant(dst.ty().scalar_type(), number);
            return self.merge(dst, &Values::from_elem(lane, dst.ty().count().into()));
        }
        let operand = self.number_operand(dst.ty().bits(), number);
        self.emit(op::G_CONSTANT, dst, &[operand], InstFlags::empty())
    }

    /// Clears all but the low `bits` of each element.
    pub(super) fn keep_low_bits(&mut self, dst: impl Into<Dst>, src: Value, bits: u32) -> Value {
        let mask = self.wide_constant(src.ty, &ones(bits));
        self.op(op::G_AND, dst, &[src, mask])
    }
}
