//! The values of constants of up to 128 bits.

use super::{MAX_CHAIN, Node, Value};
use crate::mir::{Function, Operand};
use crate::target::op;

/// The bits of an integer, with its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    bits: u32,
    signed: i128,
}

impl Constant {
    /// The low `bits` of `value`. Past 128 bits, its sign goes on.
    pub fn new(bits: u32, value: i128) -> Self {
        let spare = i128::BITS.saturating_sub(bits.max(1));
        Self { bits, signed: value << spare >> spare }
    }

    pub fn signed(self) -> i128 {
        self.signed
    }

    pub fn unsigned(self) -> u128 {
        self.signed as u128 & low_mask(self.bits)
    }

    pub fn to_operand(self, func: &mut Function) -> Operand {
        match self.signed.try_into() {
            Ok(value) => Operand::Int { bits: self.bits, value },
            Err(_) => Operand::WideInt {
                bits: self.bits,
                digits: func.names.intern(&self.signed.to_string()),
            },
        }
    }
}

/// A number whose low `bits` are set.
pub fn low_mask(bits: u32) -> u128 {
    1u128.checked_shl(bits).map_or(u128::MAX, |bit| bit - 1)
}

impl Function {
    /// What `value` is, if a `G_CONSTANT` or a `G_FCONSTANT` defines it.
    pub fn constant(&self, value: Value) -> Option<Constant> {
        let inst = &self[self.def_of(value.reg)?];
        let number = match (inst.opcode, inst.operands.last()?) {
            (op::G_CONSTANT, &Operand::Int { value, .. }) => value.into(),
            (op::G_CONSTANT, &Operand::WideInt { digits, .. }) => {
                self.names[digits].parse().ok()?
            }
            (op::G_FCONSTANT, &Operand::Float { encoding, .. }) => encoding.into(),
            _ => return None,
        };
        Some(Constant::new(value.bits(), number))
    }

    /// What `value` is, if a `G_CONSTANT` defines it.
    pub fn integer(&self, value: Value) -> Option<Constant> {
        self.constant(value).filter(|_| self.opcode_of(value) == Some(op::G_CONSTANT))
    }

    /// What `value` is, if `read` finds a constant behind its copies, truncations and extensions.
    pub fn traced(
        &self,
        value: Value,
        read: fn(&Self, Value) -> Option<Constant>,
    ) -> Option<Constant> {
        let cast = |node: &Node| {
            node.is_extension() || matches!(node.opcode, op::G_TRUNC | op::G_INTTOPTR | op::COPY)
        };
        let first = self.producer(value).filter(cast);
        let casts = std::iter::successors(first, |node| self.producer(node.source()?).filter(cast));
        let casts: Vec<_> = casts.take(MAX_CHAIN).collect();
        let root = read(self, casts.last().map_or(Some(value), |node| node.source())?)?;
        casts.iter().try_rfold(root, |constant, node| {
            let number = if node.opcode == op::G_ZEXT {
                constant.unsigned() as i128
            } else {
                constant.signed
            };
            Some(Constant::new(node.result()?.bits(), number))
        })
    }
}
