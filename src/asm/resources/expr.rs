//! Figures that the assembler works out, because they depend on functions further on. LLVM's
//! counterpart is `AMDGPUMCExpr`.

use std::fmt::{self, Display};
use std::ops;
use std::rc::Rc;

use super::usage::{Symbol, Usage};
use crate::analysis::resources::{Demand, Xnack, total_vgprs};

#[derive(Clone, Debug)]
pub enum Expr {
    Number(i64),
    /// `~N`, which is printed so.
    Complement(i64),
    Symbol(Symbol),
    Binary(Operator, Rc<[Expr; 2]>),
    Call(Builtin, Rc<[Expr]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Operator { Add, Sub, Mul, Div, BitAnd, BitOr, Shl, Shr, Greater, LogicalOr }

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Builtin { Max, Or, AlignTo, ExtraSgprs, TotalVgprs }

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<R: Into<Expr>> ops::$name<R> for Expr {
            type Output = Self;

            fn $method(self, right: R) -> Self {
                self.binary(Operator::$name, right)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div, BitAnd bitand, BitOr bitor, Shl shl, Shr shr);

impl From<u32> for Expr {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl Default for Expr {
    fn default() -> Self {
        Self::Number(0)
    }
}

impl Builtin {
    pub fn of(self, arguments: impl Into<Rc<[Expr]>>) -> Expr {
        Expr::Call(self, arguments.into())
    }
}

impl Expr {
    pub fn binary(self, operator: Operator, right: impl Into<Self>) -> Self {
        Self::Binary(operator, Rc::new([self, right.into()]))
    }

    pub fn align_to(self, unit: u32) -> Self {
        Builtin::AlignTo.of([self, unit.into()])
    }

    pub fn div_ceil(self, unit: u32) -> Self {
        self.align_to(unit) / unit
    }

    /// `width` bits from `shift` up.
    pub fn field(self, shift: u32, width: u32) -> Self {
        (self & (u32::MAX >> (u32::BITS - width) << shift)) >> shift
    }

    pub fn with_field(self, shift: u32, width: u32, value: Self) -> Self {
        self & Self::Complement(((1 << width) - 1) << shift) | value << shift
    }

    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Binary(_, operands) => &**operands,
            Self::Call(_, arguments) => arguments,
            _ => &[],
        }
    }

    /// None while it depends on a symbol that has no value yet.
    pub fn value(&self, usage: &Usage) -> Option<i64> {
        let mut operands = self.operands().iter().map(|operand| operand.value(usage));
        let mut next = || operands.next()?;
        Some(match *self {
            Self::Number(number) => number,
            Self::Complement(number) => !number,
            Self::Symbol(symbol) => usage.value(symbol)?,
            Self::Binary(operator, _) => operator.apply(next()?, next()?),
            Self::Call(Builtin::Max, _) => operands.try_fold(0, |most, it| Some(it?.max(most)))?,
            Self::Call(Builtin::Or, _) => operands.try_fold(0, |any, it| Some(it? | any))?,
            Self::Call(Builtin::AlignTo, _) => {
                let (value, unit) = (next()?, next()?);
                value.saturating_add(unit - 1) / unit * unit
            }
            Self::Call(Builtin::TotalVgprs, _) => {
                let (agprs, vgprs) = (next()? as u32, next()? as u32);
                total_vgprs(usage.target, vgprs, agprs).into()
            }
            Self::Call(Builtin::ExtraSgprs, _) => {
                let (uses_vcc, uses_flat_scratch) = (next()? != 0, next()? != 0);
                let xnack = if next()? != 0 { Xnack::Possible } else { Xnack::Off };
                let demand = Demand { uses_vcc, uses_flat_scratch, ..Demand::default() };
                demand.hidden_sgprs(usage.target, xnack).into()
            }
        })
    }

    /// As it stands, unfolded.
    pub fn display<'a>(&'a self, usage: &'a Usage) -> impl Display + 'a {
        fmt::from_fn(move |f| self.write(f, usage))
    }

    fn write(&self, f: &mut fmt::Formatter, usage: &Usage) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Complement(number) => write!(f, "~{number}"),
            Self::Symbol(symbol) => usage.write_name(f, *symbol),
            Self::Binary(operator, operands) => {
                let [left, right] = &**operands;
                // The assembler's precedences are not C's, so only a chain of sums goes bare.
                let is_chain =
                    matches!(left, Self::Binary(inner, _) if inner.is_sum() && operator.is_sum());
                if is_chain {
                    left.write(f, usage)?
                } else {
                    left.write_nested(f, usage)?
                }
                f.write_str(operator.spelling())?;
                right.write_nested(f, usage)
            }
            Self::Call(builtin, arguments) => {
                f.write_str(match builtin {
                    Builtin::Max => "max",
                    Builtin::Or => "or",
                    Builtin::AlignTo => "alignto",
                    Builtin::ExtraSgprs => "extrasgprs",
                    Builtin::TotalVgprs => "totalnumvgprs",
                })?;
                for (index, argument) in arguments.iter().enumerate() {
                    f.write_str(if index == 0 { "(" } else { ", " })?;
                    argument.write(f, usage)?;
                }
                f.write_str(")")
            }
        }
    }

    fn write_nested(&self, f: &mut fmt::Formatter, usage: &Usage) -> fmt::Result {
        match self {
            Self::Binary(..) => write!(f, "({})", self.display(usage)),
            _ => self.write(f, usage),
        }
    }
}

impl Operator {
    pub fn apply(self, left: i64, right: i64) -> i64 {
        match self {
            Self::Add => left.saturating_add(right),
            Self::Sub => left.saturating_sub(right),
            Self::Mul => left.saturating_mul(right),
            Self::Div => left / right,
            Self::BitAnd => left & right,
            Self::BitOr => left | right,
            Self::Shl => left << right,
            Self::Shr => (left.cast_unsigned() >> right).cast_signed(),
            // To the assembler, a comparison that holds is all ones.
            Self::Greater => -i64::from(left > right),
            Self::LogicalOr => i64::from(left != 0 || right != 0),
        }
    }

    fn is_sum(self) -> bool {
        matches!(self, Self::Add | Self::Sub)
    }

    fn spelling(self) -> &'static str {
        ["+", "-", "*", "/", "&", "|", "<<", ">>", ">", "||"][self as usize]
    }
}
