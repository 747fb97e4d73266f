//! Lets an expansion be written as the arithmetic that it emits: `x - q * y` is a `G_MUL` and a
//! `G_SUB`.
//!
//! Each operator emits its instruction at once, and a number among its operands becomes a constant
//! just before. So the order of the Rust is the order of the MIR.

mod float;
mod int;

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

pub use self::float::{Float, power_of_two, single};
pub use self::int::{Int, Signedness};
use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Value};
use crate::mir::{Context, InstFlags, Mode, Operand, Type};
use crate::target::{Intrinsic, Opcode, op};

impl Legalizer<'_> {
    /// Replaces `node` with what `formula` makes of its `N` sources: a value for each result.
    pub(super) fn expand<const N: usize, R: IntoIterator<Item = Value>>(
        &mut self,
        node: &Node,
        formula: impl FnOnce(&Formula, [Value; N]) -> Option<R>,
    ) -> Option<Legalized> {
        let (srcs, first_new) = (node.srcs[..].try_into().ok()?, self.func.vregs.len());
        let (cx, mode, flags) = (self.cx, self.func.info.mode, Cell::new(node.flags));
        let values =
            formula(&Formula { legalizer: &RefCell::new(&mut *self), cx, mode, flags }, srcs)?;
        let mut values: SmallVec<[Value; 2]> = values.into_iter().collect();
        if !values.iter().map(|value| value.ty).eq(node.defs.iter().map(|def| def.ty)) {
            return None;
        }
        for (index, &result) in node.defs.iter().enumerate() {
            let value = values[index];
            if value.reg.index() >= first_new && !self.func.is_used(value.reg) {
                self.func.replace_reg(value.reg, result);
                values.iter_mut().filter(|other| **other == value).for_each(|it| *it = result);
            } else {
                self.op(op::COPY, result, &[value]);
            }
        }
        Some(Legalized::Replaced)
    }

    /// As [`Self::expand`], for a function from floats to a float.
    pub(super) fn expand_float<const N: usize>(
        &mut self,
        node: &Node,
        formula: impl for<'m> FnOnce([Float<'m>; N]) -> Option<Float<'m>>,
    ) -> Option<Legalized> {
        self.expand(node, |m, srcs| Some([formula(srcs.map(|src| Float::of(m, src)))?.value]))
    }
}

/// Hides the legalizer's lifetime, so that a term has only one.
trait Lend {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Legalizer<'_>));
}

impl Lend for RefCell<&mut Legalizer<'_>> {
    fn lend(&self, borrower: &mut dyn FnMut(&mut Legalizer<'_>)) {
        borrower(&mut self.borrow_mut());
    }
}

/// What the terms of one expansion share.
pub struct Formula<'m> {
    legalizer: &'m dyn Lend,
    pub cx: Context<'m>,
    pub mode: Mode,
    /// What operations on floats get: at first, the flags of the instruction that is replaced.
    flags: Cell<InstFlags>,
}

impl<'m> Formula<'m> {
    /// Works on the legalizer itself, for what has no operator.
    pub(super) fn build<T>(&self, step: impl FnOnce(&mut Legalizer<'_>) -> T) -> T {
        let (mut step, mut result) = (Some(step), None);
        self.legalizer.lend(&mut |legalizer| result = step.take().map(|step| step(legalizer)));
        result.expect("the legalizer is lent once")
    }

    pub fn int(&'m self, ty: Type, number: i64) -> Int<'m> {
        Int::of(self, self.build(|it| it.constant(ty, number)))
    }

    pub fn float(&'m self, ty: Type, number: f64) -> Float<'m> {
        Float::of(self, self.build(|it| it.float_constant(ty, number)))
    }

    pub fn has(&self, flags: InstFlags) -> bool {
        self.flags.get().contains(flags)
    }

    /// Emits `part` less some flags.
    pub fn without<T>(&self, flags: InstFlags, part: impl FnOnce() -> T) -> T {
        let before = self.flags.replace(self.flags.get() - flags);
        let result = part();
        self.flags.set(before);
        result
    }

    pub fn unflagged<T>(&self, part: impl FnOnce() -> T) -> T {
        self.without(InstFlags::all(), part)
    }

    /// An instruction on floats.
    fn flagged(&self, opcode: Opcode, ty: Type, srcs: &[Value]) -> Value {
        self.build(|it| it.flagged(opcode, ty, srcs, self.flags.get()))
    }

    /// A call of an intrinsic on floats.
    pub fn call<const N: usize>(
        &self,
        intrinsic: Intrinsic,
        results: [Type; N],
        arguments: &[Operand],
    ) -> [Value; N] {
        self.build(|it| it.call(intrinsic, results, arguments, self.flags.get()))
    }
}

/// What may stand beside a term: another of its kind, or a number.
pub trait Beside<T> {
    /// A number becomes a constant of the type of `other`.
    fn beside(self, other: T) -> T;
}

/// What a condition can choose between.
pub trait Choice: Sized {
    fn chosen(condition: Value, then: Self, otherwise: Self) -> Self;
}

/// Implements operators whose right side is [`Beside`] their left.
macro_rules! operators {
    ($term:ident: $($name:ident $method:ident => $opcode:ident,)*) => {$(
        impl<'m, R: Beside<$term<'m>>> std::ops::$name<R> for $term<'m> {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.binary(op::$opcode, right)
            }
        }
    )*};
}
use operators;
