//! Values of a domain, with Rust's operators on them, so that a formula reads as the ISA's does.

use std::ops;

use super::{Op, Relation, Ty};

/// A domain's name for 64 bits in each lane. It need last for one instruction only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Id(pub u32);

/// The pure part of a [`Domain`](super::Domain). It is all that an ALU formula needs.
pub trait Values {
    fn constant(&self, bits: u64) -> Id;
    fn apply(&self, op: Op, ty: Ty, arguments: &[Id]) -> Id;
}

/// An [`Id`], and the type at which operators read it.
#[derive(Clone, Copy)]
pub struct Value<'d> {
    values: &'d dyn Values,
    pub id: Id,
    pub ty: Ty,
}

/// A value or a literal.
pub trait Argument: Copy {
    fn id(self, values: &dyn Values) -> Id;
}

impl Argument for Value<'_> {
    fn id(self, _: &dyn Values) -> Id {
        self.id
    }
}

impl Argument for Id {
    fn id(self, _: &dyn Values) -> Id {
        self
    }
}

macro_rules! literals {
    ($($literal:ty),*) => {$(
        impl Argument for $literal {
            fn id(self, values: &dyn Values) -> Id {
                values.constant(self as u64)
            }
        }
    )*};
}
literals!(i32, u32, i64, u64);

impl<'d> Value<'d> {
    pub fn new(values: &'d dyn Values, id: Id, ty: Ty) -> Self {
        Self { values, id, ty }
    }

    /// `other`, at this value's type.
    pub fn like(self, other: impl Argument) -> Self {
        Self { id: other.id(self.values), ..self }
    }

    /// `number`, at this value's float type.
    pub fn like_float(self, number: f32) -> Self {
        self.like(number.to_bits()).cast(Ty::F32).to(self.ty)
    }

    /// The same bits at another type.
    pub fn cast(self, ty: Ty) -> Self {
        Self { ty, ..self }
    }

    pub fn unsigned(self) -> Self {
        self.cast(Ty::unsigned(self.ty.bits))
    }

    pub fn signed(self) -> Self {
        self.cast(Ty::signed(self.ty.bits))
    }

    /// The same number at another type.
    pub fn to(self, ty: Ty) -> Self {
        if ty == self.ty { self } else { self.unary(Op::Convert(ty)) }
    }

    /// The nearest integer that `ty` holds.
    pub fn saturate(self, ty: Ty) -> Self {
        let (least, most) = ty.range();
        let raised = if self.ty.is_signed() { self.binary(Op::Max, least as i64) } else { self };
        raised.binary(Op::Min, most as u64).to(ty)
    }

    /// Applies `op` at this value's type, with this value as its first argument.
    pub fn apply(self, op: Op, rest: &[Self]) -> Self {
        let mut ids = [self.id; 3];
        ids[1..].iter_mut().zip(rest).for_each(|(id, value)| *id = value.id);
        let id = self.values.apply(op, self.ty, &ids[..op.arity()]);
        Self { id, ty: op.result(self.ty), ..self }
    }

    pub fn unary(self, op: Op) -> Self {
        self.apply(op, &[])
    }

    pub fn binary(self, op: Op, other: impl Argument) -> Self {
        self.apply(op, &[self.like(other)])
    }

    pub fn is(self, relation: Relation, other: impl Argument) -> Self {
        self.binary(Op::Compare(relation), other)
    }

    pub fn is_zero(self) -> Self {
        self.is(Relation::EQ, 0)
    }

    pub fn is_nonzero(self) -> Self {
        self.is(Relation::NE, 0)
    }

    /// `set` where this condition holds, and `clear` elsewhere.
    pub fn select(self, set: Self, clear: impl Argument) -> Self {
        let arguments = [self.id, set.id, clear.id(self.values)];
        Self { id: self.values.apply(Op::Select, Ty::unsigned(set.ty.bits), &arguments), ..set }
    }

    /// Each bit from `set` where this mask has a one, and from `clear` elsewhere.
    pub fn blend(self, set: Self, clear: Self) -> Self {
        (self & set) | (!self & clear)
    }

    /// The bits from `offset` on, as a `ty`.
    pub fn field(self, offset: u32, ty: Ty) -> Self {
        if offset == 0 { self.cast(ty) } else { (self.unsigned() >> offset).cast(ty) }
    }

    /// The `index`th element of type `ty`.
    pub fn element(self, index: u32, ty: Ty) -> Self {
        self.field(index * u32::from(ty.bits), ty)
    }

    pub fn bit(self, index: u32) -> Self {
        self.field(index, Ty::BOOL)
    }

    /// These bits, with those of `high` above them.
    pub fn concat(self, high: Self) -> Self {
        if (self.ty.bits, high.ty.bits) == (32, 32) {
            return self.unsigned().binary(Op::Join, high);
        }
        let ty = Ty::unsigned(self.ty.bits + high.ty.bits);
        let wide = Ty::unsigned(ty.bits.next_multiple_of(32));
        (self.unsigned().to(wide) | high.unsigned().to(wide) << u32::from(self.ty.bits)).cast(ty)
    }

    /// The magnitude. That of the least integer is itself.
    pub fn abs(self) -> Self {
        if self.ty.is_float() {
            (self.unsigned() & !self.ty.sign_bit()).cast(self.ty)
        } else {
            self.binary(Op::Max, -self)
        }
    }

    pub fn abs_diff(self, other: Self) -> Self {
        self.binary(Op::Max, other) - self.binary(Op::Min, other)
    }

    /// The `width` bits from `offset` on, extended as its type asks. Both may vary.
    pub fn extract(self, offset: Self, width: Self) -> Self {
        let (bits, width) = (u32::from(self.ty.bits), width.to(Ty::unsigned(self.ty.bits)));
        let spare = width.like(bits) - width.binary(Op::Min, bits);
        width.is_nonzero().select(((self >> offset) << spare) >> spare, 0)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl<A: Argument> ops::$operator<A> for Value<'_> {
            type Output = Self;

            fn $method(self, other: A) -> Self {
                self.binary(Op::$op, other)
            }
        }
    )*};
}
operators!(
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or,
    BitXor bitxor Xor, Shl shl Shl, Shr shr Shr
);

impl ops::Not for Value<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ self.ty.mask()
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty.is_float() {
            (self.unsigned() ^ self.ty.sign_bit()).cast(self.ty)
        } else {
            self.like(0) - self
        }
    }
}
