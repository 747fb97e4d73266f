//! Terms that are integers, pointers or conditions.

use super::{Beside, Choice, Float, Formula, operators};
use crate::edit::generic::{S1, S32, S64, Value};
use crate::mir::{InstFlags, IntPredicate, Operand, Type};
use crate::target::{Intrinsic, Opcode, op};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signedness {
    Signed,
    Unsigned,
}

#[derive(Clone, Copy)]
pub struct Int<'m> {
    pub m: &'m Formula<'m>,
    pub value: Value,
}

operators! { Int:
    Add add => G_ADD,
    Sub sub => G_SUB,
    Mul mul => G_MUL,
    BitAnd bitand => G_AND,
    BitOr bitor => G_OR,
    BitXor bitxor => G_XOR,
}

impl<'m> Int<'m> {
    pub fn of(m: &'m Formula<'m>, value: Value) -> Self {
        Self { m, value }
    }

    pub fn ty(self) -> Type {
        self.value.ty
    }

    /// A constant of the same type.
    pub fn constant(self, number: i64) -> Self {
        self.m.int(self.ty(), number)
    }

    pub fn unary(self, opcode: Opcode, ty: Type) -> Self {
        Self { value: self.m.build(|it| it.op(opcode, ty, &[self.value])), ..self }
    }

    pub fn binary(self, opcode: Opcode, right: impl Beside<Self>) -> Self {
        let right = right.beside(self).value;
        Self { value: self.m.build(|it| it.binary(opcode, self.value, right)), ..self }
    }

    /// Extends it with `extension`, truncates it or copies it, whichever gives `ty`.
    pub fn resized(self, extension: Opcode, ty: Type) -> Self {
        Self { value: self.m.build(|it| it.resize(extension, ty, self.value)), ..self }
    }

    /// Calls an intrinsic with it as the first argument, for a result of its type.
    pub fn call(self, intrinsic: Intrinsic, others: &[Self]) -> Self {
        let arguments =
            Vec::from_iter([self].iter().chain(others).map(|it| Operand::from(it.value)));
        let [value] =
            self.m.build(|it| it.call(intrinsic, [self.ty()], &arguments, InstFlags::empty()));
        Self { value, ..self }
    }

    pub fn shift_left(self, amount: Self) -> Self {
        self.binary(op::G_SHL, amount)
    }

    pub fn lshr(self, amount: Self) -> Self {
        self.binary(op::G_LSHR, amount)
    }

    pub fn ashr(self, amount: Self) -> Self {
        self.binary(op::G_ASHR, amount)
    }

    pub fn umin(self, other: impl Beside<Self>) -> Self {
        self.binary(op::G_UMIN, other)
    }

    /// The upper half of the unsigned product.
    pub fn mul_high(self, other: Self) -> Self {
        self.binary(op::G_UMULH, other)
    }

    /// The sum and the carry.
    pub fn add_carrying(self, other: Self, carry: Option<Self>) -> (Self, Self) {
        self.carrying([op::G_UADDO, op::G_UADDE], other, carry)
    }

    /// The difference and the borrow.
    pub fn sub_borrowing(self, other: Self, borrow: Option<Self>) -> (Self, Self) {
        self.carrying([op::G_USUBO, op::G_USUBE], other, borrow)
    }

    fn carrying(
        self,
        [first, later]: [Opcode; 2],
        other: Self,
        carry: Option<Self>,
    ) -> (Self, Self) {
        let dsts = [self.ty().into(), S1.into()];
        let [value, carry] = self.m.build(|it| match carry {
            None => it.with_carry(first, dsts, &[self.value, other.value]),
            Some(carry) => it.with_carry(later, dsts, &[self.value, other.value, carry.value]),
        });
        (Self { value, ..self }, Self { value: carry, ..self })
    }

    pub fn is(self, predicate: IntPredicate, right: impl Beside<Self>) -> Self {
        let right = right.beside(self).value;
        Self { value: self.m.build(|it| it.icmp(predicate, S1, self.value, right)), ..self }
    }

    pub fn select<T: Choice>(self, then: T, otherwise: T) -> T {
        T::chosen(self.value, then, otherwise)
    }

    /// The low and the high dword of 64 bits.
    pub fn halves(self) -> (Self, Self) {
        let (dsts, srcs) = (&[S32.into(); 2], &[self.value.into()]);
        let parts =
            self.m.build(|it| it.emit_all(op::G_UNMERGE_VALUES, dsts, srcs, InstFlags::empty()));
        (Self { value: parts[0], ..self }, Self { value: parts[1], ..self })
    }

    /// Undoes [`Self::halves`].
    pub fn join(low: Self, high: Self) -> Self {
        Self::merge(S64, [low, high])
    }

    /// Joins `parts`, least significant first.
    pub fn merge<const N: usize>(ty: Type, parts: [Self; N]) -> Self {
        let m = parts[0].m;
        Self::of(m, m.build(|it| it.merge(ty, &parts.map(|part| part.value))))
    }

    pub fn to_float(self, signedness: Signedness, ty: Type) -> Float<'m> {
        let signed = signedness == Signedness::Signed;
        self.unary(if signed { op::G_SITOFP } else { op::G_UITOFP }, ty).as_float()
    }

    /// The float that has these bits.
    pub fn as_float(self) -> Float<'m> {
        Float::of(self.m, self.value)
    }
}

impl std::ops::Neg for Int<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { value: self.m.build(|it| it.negate(self.value)), ..self }
    }
}

impl std::ops::Not for Int<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self ^ -1
    }
}

impl Beside<Self> for Int<'_> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'m> Beside<Int<'m>> for i64 {
    fn beside(self, other: Int<'m>) -> Int<'m> {
        other.constant(self)
    }
}

impl Choice for Int<'_> {
    fn chosen(condition: Value, then: Self, otherwise: Self) -> Self {
        Self { value: then.m.build(|it| it.select(condition, then.value, otherwise.value)), ..then }
    }
}
