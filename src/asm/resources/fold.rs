//! Simplifies an expression as far as llc does before it prints one.

use std::fmt::{self, Display};

use super::expr::{Builtin, Expr, Operator};
use super::usage::Usage;

/// How many levels of an expression llc looks into, counting those behind its symbols.
const MAX_DEPTH: usize = 16;

/// The bits that are settled whatever the open symbols come to.
#[derive(Clone, Copy, Default)]
struct KnownBits {
    zeros: u64,
    ones: u64,
}

impl KnownBits {
    const BOOLEAN: Self = Self { zeros: !1, ones: 0 };

    fn of(value: i64) -> Self {
        Self { zeros: !value.cast_unsigned(), ones: value.cast_unsigned() }
    }

    fn constant(self) -> Option<i64> {
        (self.zeros | self.ones == u64::MAX).then_some(self.ones.cast_signed())
    }

    fn combine(operator: Operator, left: Self, right: Self) -> Self {
        match (operator, left.constant(), right.constant()) {
            (Operator::BitAnd, ..) => {
                Self { zeros: left.zeros | right.zeros, ones: left.ones & right.ones }
            }
            (Operator::BitOr, ..) => {
                Self { zeros: left.zeros & right.zeros, ones: left.ones | right.ones }
            }
            (Operator::LogicalOr, ..) if left.ones | right.ones != 0 => Self::of(1),
            (_, Some(left), Some(right)) => Self::of(operator.apply(left, right)),
            (Operator::LogicalOr | Operator::Greater, ..) => Self::BOOLEAN,
            (Operator::Shl, _, Some(by)) => {
                Self { zeros: !(!left.zeros << by), ones: left.ones << by }
            }
            (Operator::Shr, _, Some(by)) => {
                Self { zeros: !(!left.zeros >> by), ones: left.ones >> by }
            }
            _ => Self::default(),
        }
    }
}

impl Expr {
    /// Its value, or else as much of it as is open.
    pub fn folded<'a>(&'a self, usage: &'a Usage) -> impl Display + 'a {
        fmt::from_fn(move |f| self.fold(usage, 0).0.display(usage).fmt(f))
    }

    fn fold(&self, usage: &Usage, depth: usize) -> (Self, KnownBits) {
        let fold = |operand: &Self| operand.fold(usage, depth + 1);
        let (simpler, bits) = match (self, self.value(usage)) {
            (Self::Complement(number), _) => return (self.clone(), KnownBits::of(!number)),
            (_, Some(value)) => (self.clone(), KnownBits::of(value)),
            (&Self::Symbol(symbol), _) => {
                // Each call is two levels: a symbol and its `or`.
                let is_set = usage.is_set_within(symbol, MAX_DEPTH.saturating_sub(depth) / 2);
                (self.clone(), KnownBits { zeros: 0, ones: is_set.into() })
            }
            (Self::Call(Builtin::Max, arguments), _) => {
                let arguments = Vec::from_iter(arguments.iter().map(|it| fold(it).0));
                (Builtin::Max.of(arguments), KnownBits::default())
            }
            (&Self::Binary(operator, ref operands), _) => {
                let [(left, left_bits), (right, right_bits)] = operands.each_ref().map(fold);
                use Operator::*;
                let simpler = match (operator, left_bits.constant(), right_bits.constant()) {
                    (Div | Greater | LogicalOr, ..) => self.clone(),
                    (Add | BitOr, Some(0), _) | (Mul, Some(1), _) => right,
                    (Add | Sub | BitOr | Shl | Shr, _, Some(0)) | (Mul, _, Some(1)) => left,
                    _ => left.binary(operator, right),
                };
                (simpler, KnownBits::combine(operator, left_bits, right_bits))
            }
            _ => (self.clone(), KnownBits::default()),
        };
        (bits.constant().map_or(simpler, Self::Number), bits)
    }
}
