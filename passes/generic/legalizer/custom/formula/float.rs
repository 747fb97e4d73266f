//! Terms that are floats. Their operations get the formula's flags.

use super::{Beside, Choice, Formula, Int, Signedness, operators};
use crate::edit::generic::{S1, S16, Value};
use crate::mir::{Context, FloatPredicate, Function, InstFlags, Operand, Type};
use crate::target::{Intrinsic, Opcode, intrinsic, op};

/// The `float` that has this encoding.
pub const fn single(encoding: u32) -> f64 {
    f32::from_bits(encoding) as f64
}

pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((f64::MAX_EXP - 1 + exponent) as u64) << (f64::MANTISSA_DIGITS - 1))
}

#[derive(Clone, Copy)]
pub struct Float<'m> {
    pub m: &'m Formula<'m>,
    pub value: Value,
}

operators! { Float:
    Add add => G_FADD,
    Sub sub => G_FSUB,
    Mul mul => G_FMUL,
    Div div => G_FDIV,
}

impl<'m> Float<'m> {
    pub fn of(m: &'m Formula<'m>, value: Value) -> Self {
        Self { m, value }
    }

    pub fn ty(self) -> Type {
        self.value.ty
    }

    /// A constant of the same type.
    pub fn constant(self, number: f64) -> Self {
        self.m.float(self.ty(), number)
    }

    pub fn unary(self, opcode: Opcode) -> Self {
        Self { value: self.m.flagged(opcode, self.ty(), &[self.value]), ..self }
    }

    pub fn binary(self, opcode: Opcode, right: impl Beside<Self>) -> Self {
        let srcs = &[self.value, right.beside(self).value];
        Self { value: self.m.flagged(opcode, self.ty(), srcs), ..self }
    }

    /// `self * factor + addend`, as a `G_FMA` or a `G_FMAD`.
    pub fn mul_add(self, opcode: Opcode, factor: impl Beside<Self>, addend: Self) -> Self {
        let srcs = &[self.value, factor.beside(self).value, addend.value];
        Self { value: self.m.flagged(opcode, self.ty(), srcs), ..self }
    }

    pub fn fma(self, factor: impl Beside<Self>, addend: Self) -> Self {
        self.mul_add(op::G_FMA, factor, addend)
    }

    /// Calls an intrinsic with it as the first argument, for a result of its type.
    pub fn call(self, intrinsic: Intrinsic, others: &[Self]) -> Self {
        let arguments =
            Vec::from_iter([self].iter().chain(others).map(|it| Operand::from(it.value)));
        let [value] = self.m.call(intrinsic, [self.ty()], &arguments);
        Self { value, ..self }
    }

    /// The hardware's estimate of `1 / self`.
    pub fn rcp(self) -> Self {
        self.call(intrinsic::AMDGCN_RCP, &[])
    }

    pub fn abs(self) -> Self {
        self.unary(op::G_FABS)
    }

    pub fn trunc(self) -> Self {
        self.unary(op::G_INTRINSIC_TRUNC)
    }

    pub fn copy(self) -> Self {
        self.as_int().unary(op::COPY, self.ty()).as_float()
    }

    pub fn ldexp(self, exponent: Int<'m>) -> Self {
        self.binary(op::G_FLDEXP, exponent.as_float())
    }

    /// The minimum that the hardware has in the function's mode.
    pub fn min(self, other: Self) -> Self {
        self.binary(if self.m.mode.ieee { op::G_FMINNUM_IEEE } else { op::G_FMINNUM }, other)
    }

    pub fn max(self, other: Self) -> Self {
        self.binary(if self.m.mode.ieee { op::G_FMAXNUM_IEEE } else { op::G_FMAXNUM }, other)
    }

    /// The same number in a wider or narrower format.
    pub fn converted(self, ty: Type) -> Self {
        let opcode = if ty.bits() > self.ty().bits() { op::G_FPEXT } else { op::G_FPTRUNC };
        Self { value: self.m.flagged(opcode, ty, &[self.value]), ..self }
    }

    pub fn to_int(self, signedness: Signedness, ty: Type) -> Int<'m> {
        let signed = signedness == Signedness::Signed;
        self.as_int().unary(if signed { op::G_FPTOSI } else { op::G_FPTOUI }, ty)
    }

    /// Its bits.
    pub fn as_int(self) -> Int<'m> {
        Int::of(self.m, self.value)
    }

    pub fn is(self, predicate: FloatPredicate, right: impl Beside<Self>) -> Int<'m> {
        let (right, flags) = (right.beside(self).value, self.m.flags.get());
        Int::of(self.m, self.m.build(|it| it.fcmp(predicate, S1, self.value, right, flags)))
    }

    /// Whether it is in one of the `classes` of `G_IS_FPCLASS`.
    pub fn is_in_class(self, classes: i64) -> Int<'m> {
        let srcs = &[self.value.into(), Operand::Imm(classes)];
        Int::of(self.m, self.m.build(|it| it.emit(op::G_IS_FPCLASS, S1, srcs, InstFlags::empty())))
    }

    /// Whether this `float` may be a denormal that counts as one. The hardware's transcendentals
    /// take those for zero.
    pub fn may_be_denormal(self) -> bool {
        keeps_denormal_inputs(&self.m.cx) && !self.m.build(|it| is_normalized(it.func, self.value))
    }
}

/// The IR's attributes decide this, whatever mode the header gives.
fn keeps_denormal_inputs(cx: &Context) -> bool {
    let get = |key| cx.ir.attributes.get(key).filter(|mode| !mode.is_empty());
    let mode = get("denormal-fp-math-f32").or_else(|| get("denormal-fp-math"));
    mode.and_then(|mode| mode.rsplit(',').next()) != Some("preserve-sign")
}

fn is_normalized(func: &Function, value: Value) -> bool {
    func.producer(value).is_some_and(|node| match node.opcode {
        op::G_INTRINSIC => func[node.id].intrinsic() == Some(intrinsic::AMDGCN_FREXP_MANT),
        op::G_FFREXP => node.result() == Some(value),
        op::G_FPEXT => node.source().is_some_and(|source| source.ty == S16),
        _ => false,
    })
}

impl std::ops::Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(op::G_FNEG)
    }
}

impl Beside<Self> for Float<'_> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'m> Beside<Float<'m>> for f64 {
    fn beside(self, other: Float<'m>) -> Float<'m> {
        other.constant(self)
    }
}

impl Choice for Float<'_> {
    fn chosen(condition: Value, then: Self, otherwise: Self) -> Self {
        let srcs = &[condition, then.value, otherwise.value];
        Self { value: then.m.flagged(op::G_SELECT, then.ty(), srcs), ..then }
    }
}
