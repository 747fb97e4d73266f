//! The integer arithmetic that addresses go through. No stack address is taken to wrap around.

use super::value::{Anchor, Op, Sum, Term, Terms, Traits, Value};

/// A stack address that is known exactly, in bytes of one lane. With no anchor it counts from the
/// wave's own zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spot {
    pub anchor: Option<Anchor>,
    pub offset: i64,
}

impl Spot {
    #[must_use]
    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.saturating_add(bytes), ..self }
    }

    /// The least and the most by which it can lie above `other`, if they are related at all.
    pub fn above(self, other: Self) -> Option<(i64, i64)> {
        let distance = self.offset.saturating_sub(other.offset);
        match (self.anchor, other.anchor) {
            (ours, theirs) if ours == theirs => Some((distance, distance)),
            (Some(ours), Some(theirs)) => {
                let ((our_least, our_most), (their_least, their_most)) =
                    (reach(ours), reach(theirs));
                Some((
                    distance.saturating_add(our_least - their_most),
                    distance.saturating_add(our_most - their_least),
                ))
            }
            _ => None,
        }
    }
}

/// The least and the most by which `anchor` lies above the incoming stack pointer.
fn reach(anchor: Anchor) -> (i64, i64) {
    let known = i64::from(Anchor::INCOMING.alignment);
    let most = i64::from(anchor.raise.cast_signed()).div_euclid(known) * known;
    (most - (i64::from(anchor.alignment) - known), most)
}

impl Terms {
    /// The stack pointer on entry, which counts `scale` for each byte of a lane.
    pub fn incoming_stack(&mut self, scale: u32) -> Value {
        self.total(Sum { anchor: Some(Anchor::INCOMING), scale, rest: Value::ZERO, offset: 0 })
    }

    pub fn spot(&self, address: Value) -> Option<Spot> {
        let Sum { anchor, scale, rest, offset } = self.parts(address);
        (rest == Value::ZERO && (anchor.is_none() || scale == 1))
            .then_some(Spot { anchor, offset: offset.cast_signed().into() })
    }

    pub fn is_on_stack(&self, value: Value) -> bool {
        self.parts(value).anchor.is_some()
    }

    fn parts(&self, value: Value) -> Sum {
        match (value, self.term(value)) {
            (_, Some(Term::Sum(sum))) => sum,
            (Value::Const(offset), _) => Sum { anchor: None, scale: 0, rest: Value::ZERO, offset },
            _ => Sum { anchor: None, scale: 0, rest: value, offset: 0 },
        }
    }

    fn total(&mut self, mut sum: Sum) -> Value {
        sum.anchor = sum.anchor.filter(|_| sum.scale != 0);
        match sum {
            Sum { rest: Value::Undefined, .. } => Value::Undefined,
            Sum { anchor: None, rest: Value::ZERO, offset, .. } => Value::Const(offset),
            Sum { anchor: None, rest, offset: 0, .. } => rest,
            _ => self.intern(Term::Sum(sum), sum.rest.traits() & Traits::INHERITED),
        }
    }

    pub fn add(&mut self, left: Value, right: Value) -> Value {
        let (one, other) = (self.parts(left), self.parts(right));
        if one.anchor.zip(other.anchor).is_some_and(|(one, other)| one != other) {
            return self.apply_commuting(Op::Add, left, right);
        }
        let rest = match (one.rest, other.rest) {
            (Value::ZERO, rest) | (rest, Value::ZERO) => rest,
            (one, other) => self.apply_commuting(Op::Add, one, other),
        };
        let (scale, offset) =
            (one.scale.wrapping_add(other.scale), one.offset.wrapping_add(other.offset));
        self.total(Sum { anchor: one.anchor.or(other.anchor), scale, rest, offset })
    }

    pub fn offset_by(&mut self, value: Value, bytes: i64) -> Value {
        if bytes == 0 { value } else { self.add(value, Value::Const(bytes as u32)) }
    }

    /// Whether both are small enough that their sum fits in 31 bits.
    pub fn sum_is_small(&self, left: Value, right: Value) -> bool {
        const SMALL: i64 = 1 << 29;
        left == Value::ZERO
            || right == Value::ZERO
            || [left, right]
                .into_iter()
                .all(|value| self.spot(value).is_some_and(|at| (0..SMALL).contains(&at.offset)))
    }

    pub fn carry(&mut self, left: Value, right: Value) -> Value {
        self.apply_commuting(Op::Carry, left, right)
    }

    /// The difference, where it is a sum again.
    pub fn subtract(&mut self, left: Value, right: Value) -> Option<Value> {
        let (one, other) = (self.parts(left), self.parts(right));
        let rest = match self.operands(Op::Add, one.rest) {
            _ if other.rest == Value::ZERO => one.rest,
            _ if other.rest == one.rest => Value::ZERO,
            Some((same, kept) | (kept, same)) if same == other.rest => kept,
            _ => return None,
        };
        let (scale, offset) =
            (one.scale.wrapping_sub(other.scale), one.offset.wrapping_sub(other.offset));
        let is_related = other.anchor.is_none() || other.anchor == one.anchor;
        is_related.then(|| self.total(Sum { anchor: one.anchor, scale, rest, offset }))
    }

    pub fn multiply(&mut self, left: Value, right: Value) -> Value {
        let by_constant = |value, factor: Value| Some((self.parts(value), factor.constant()?));
        match by_constant(left, right).or_else(|| by_constant(right, left)) {
            Some((sum, 1)) => self.total(sum),
            Some((sum @ Sum { rest: Value::ZERO, .. }, factor)) => self.total(Sum {
                scale: sum.scale.wrapping_mul(factor),
                offset: sum.offset.wrapping_mul(factor),
                ..sum
            }),
            _ => self.apply_commuting(Op::Multiply, left, right),
        }
    }

    pub fn shift_right(&mut self, value: Value, count: Value) -> Value {
        let sum = self.parts(value);
        match (value, count.constant().map(|count| count % u32::BITS)) {
            (_, Some(0)) => value,
            (Value::Const(bits), Some(count)) => Value::Const(bits >> count),
            (_, Some(count)) if sum.rest == Value::ZERO && sum.scale.trailing_zeros() >= count => {
                let offset = (sum.offset.cast_signed() >> count).cast_unsigned();
                self.total(Sum { scale: sum.scale >> count, offset, ..sum })
            }
            _ => self.apply(Op::ShiftRight, value, count),
        }
    }

    /// The bytes of one lane in an offset that counts `scale` for each. The hardware does not round
    /// one that is no multiple: it reaches into other lanes.
    pub fn per_lane(&mut self, offset: Value, scale: u32) -> Value {
        let count = Value::Const(scale.ilog2());
        match self.parts(offset).offset.is_multiple_of(scale) {
            true => self.shift_right(offset, count),
            false => self.apply(Op::ShiftRight, offset, count),
        }
    }

    /// `address & mask`, if that rounds a stack address down to a power of two.
    pub fn round_down(&mut self, address: Value, mask: u32) -> Option<Value> {
        let (sum, unit) = (self.parts(address), mask.wrapping_neg());
        let anchor = sum.anchor.filter(|_| sum.rest == Value::ZERO)?;
        if !unit.is_power_of_two() || !sum.scale.is_power_of_two() || unit < sum.scale {
            return None;
        }
        let alignment = unit / sum.scale;
        if alignment <= anchor.alignment {
            return Some(self.total(Sum { offset: sum.offset & mask, ..sum }));
        }
        let raise = (sum.offset.cast_signed() >> sum.scale.trailing_zeros()).cast_unsigned();
        let rounded = Sum { anchor: Some(Anchor { raise, alignment }), offset: 0, ..sum };
        (anchor == Anchor::INCOMING).then(|| self.total(rounded))
    }

    /// A flag as a number that can be added.
    pub fn bit(&mut self, flag: Value) -> Value {
        if flag.constant().is_some() { flag } else { self.apply(Op::Bit, flag, Value::ZERO) }
    }

    /// `value` without its lowest bit, and that bit. An add with carry can keep SCC there.
    pub fn split_lowest_bit(&mut self, value: Value) -> Option<(Value, Value)> {
        let sum = self.parts(value);
        let lowest = match (sum.rest, sum.offset & 1) {
            (Value::ZERO, bit) => Value::Const(bit),
            (rest, 0) => self.operands(Op::Bit, rest)?.0,
            _ => return None,
        };
        Some((self.total(Sum { rest: Value::ZERO, offset: sum.offset & !1, ..sum }), lowest))
    }

    /// Whether `value` is not zero, where that is a constant or a flag that was kept in it.
    pub fn is_nonzero(&self, value: Value) -> Option<Value> {
        let flag = match self.operands(Op::Multiply, value) {
            _ if matches!(value, Value::Const(_)) => {
                return Some(Value::Const((value != Value::ZERO).into()));
            }
            Some((Value::Const(1..), flag)) => flag,
            _ => value,
        };
        Some(self.operands(Op::Bit, flag)?.0)
    }
}
