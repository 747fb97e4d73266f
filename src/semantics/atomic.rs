//! What atomics store.

use super::{Atomic, Op, Relation, Ty, Value};

impl Atomic {
    /// How many data operands it has.
    pub fn arity(self) -> usize {
        match self {
            Self::CompareSwap | Self::CompareStore | Self::MaskOr | Self::Wrap => 2,
            _ => 1,
        }
    }

    /// The type of what it reads and writes, given that of its elements.
    pub fn stored(self, ty: Ty) -> Ty {
        if matches!(self, Self::Packed(_)) { Ty::U32 } else { ty }
    }

    /// The new value. All three are of the elements' type.
    pub fn apply<'d>(self, old: Value<'d>, data: Value<'d>, other: Value<'d>) -> Value<'d> {
        match self {
            Self::Apply(op) => old.binary(op, data),
            Self::Packed(op) => {
                let half = |of: Value<'d>, index| of.cast(Ty::U32).element(index, old.ty);
                let [low, high] =
                    [0, 1].map(|index| half(old, index).binary(op, half(data, index)));
                low.concat(high)
            }
            Self::Swap => data,
            Self::CompareSwap => old.is(Relation::EQ, other).select(data, old),
            Self::CompareStore => old.is(Relation::EQ, data).select(other, old),
            Self::ReverseSub => data - old,
            Self::ConditionalSub => old.is(Relation::GE, data).select(old - data, old),
            Self::Increment => old.is(Relation::LT, data).select(old + 1, 0),
            Self::Decrement => (old - 1).binary(Op::Min, data),
            Self::Nand => !(old & data),
            Self::MaskOr => (old & !data) | other,
            Self::Wrap => old.is(Relation::GE, data).select(old - data, old + other),
        }
    }
}
