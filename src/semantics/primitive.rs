//! The pure operations in which every formula is written.

use bitflags::bitflags;

use super::Ty;

/// An operation on one lane. It is applied at a [`Ty`], and ignores the bits of its arguments
/// beyond that type. Its result has zeros beyond [`Op::result`]. At a float type it obeys MODE.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    /// Of floats, what `V_MIN` does with NaNs in the current mode.
    Min,
    Max,
    Compare(Relation),
    /// The second argument if the lowest bit of the first is set, or else the third.
    Select,
    /// Integers wrap, and floats that become integers saturate.
    Convert(Ty),
    /// Some fixed value, where its argument is undefined.
    Freeze,
    /// The first argument. The second has a one for each of its bits that a pass may change.
    Loosen,

    MulHigh,
    And,
    Or,
    Xor,
    /// The count is taken modulo the width.
    Shl,
    /// Arithmetic at a signed type.
    Shr,
    AddSat,
    SubSat,
    /// The carry at an unsigned type, and the overflow at a signed one.
    AddOverflows,
    SubOverflows,
    /// The 64 bits that have these dwords, the low one first.
    Join,
    /// The width, for zero.
    LeadingZeros,
    TrailingZeros,
    CountOnes,
    Reverse,

    Fma,
    Sqrt,
    Rsq,
    Exp2,
    Log2,
    /// Of a number of full turns.
    Sin,
    Cos,
    RoundToIntegral(Rounding),
    Fract,
    /// The second argument is an `i32`.
    Ldexp,
    FrexpMantissa,
    FrexpExponent,
    /// Whether the second argument has the bit for the class of the first.
    Class,
    /// A NaN if either is one.
    Minimum,
    Maximum,
    /// The other, if one is any NaN.
    MinimumNumber,
    MaximumNumber,
    Canonicalize,
    /// Zero for a denormal, whatever MODE says.
    Flush,
    /// Into the range from 0 to 1.
    Clamp,
    /// The output modifier: a product with this power of two, in the modes that heed it.
    Omod(i8),
    /// To a narrower float, whatever rounding MODE asks for.
    Narrow(Ty, Rounding),
    DivScale,
    /// Whether `DivScale` has scaled the quotient.
    DivIsScaled,
    /// `Fma`, with that scaling undone.
    DivFmas,
    DivFixup,
}

/// In the order of MODE's field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
}

bitflags! {
    /// The outcomes for which a comparison holds.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Relation: u8 {
        const LT = 1;
        const EQ = 2;
        const GT = 4;
        const UNORDERED = 8;
        const LE = 3;
        const NE = 5;
        const GE = 6;
    }
}

impl Op {
    /// The type of its result, when it is applied at `ty`.
    #[inline(always)]
    pub const fn result(self, ty: Ty) -> Ty {
        match self {
            Self::Compare(_)
            | Self::AddOverflows
            | Self::SubOverflows
            | Self::Class
            | Self::DivIsScaled => Ty::BOOL,
            Self::Convert(to) | Self::Narrow(to, _) => to,
            Self::Join => Ty::U64,
            Self::FrexpExponent => Ty::I32,
            _ => ty,
        }
    }

    /// The type at which it reads argument `index`.
    pub const fn argument(self, ty: Ty, index: usize) -> Ty {
        match (self, index) {
            (Self::Select, 0) => Ty::BOOL,
            (Self::Ldexp, 1) => Ty::I32,
            (Self::Class, 1) => Ty::U16,
            (Self::Shl | Self::Shr, 1) if ty.bits.is_power_of_two() && ty.bits > 1 => {
                Ty::unsigned(ty.bits.ilog2() as u8)
            }
            _ => ty,
        }
    }

    pub const fn arity(self) -> usize {
        use Op::*;
        match self {
            Select | Fma | DivScale | DivIsScaled | DivFmas | DivFixup => 3,
            Add | Sub | Mul | Div | Rem | Min | Max | Compare(_) | MulHigh | And | Or | Xor
            | Shl | Shr | AddSat | SubSat | AddOverflows | SubOverflows | Join | Ldexp | Class
            | Minimum | Maximum | MinimumNumber | MaximumNumber | Loosen => 2,
            _ => 1,
        }
    }
}
