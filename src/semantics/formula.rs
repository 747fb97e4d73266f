//! The formulas of the ALU. Each serves a family of opcodes, at all of its types.

use super::{Half, Op, Relation, Rounding, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formula {
    Move,
    Not,
    Apply(Op),
    /// `outer(inner(a, b), c)`, with the inner one first.
    Nested(Op, Op),
    Inverted(Op, Inverted),
    /// `Add` or `Sub`, with the incoming flag.
    WithCarry(Op),
    /// The second source where the incoming flag is set, and the first elsewhere.
    Select,
    /// `(a << count) + b`.
    ShiftAdd(u8),
    /// These three first extend their sources to the result's type.
    Multiply,
    MultiplyHigh,
    MultiplyAdd,
    Median,
    Abs,
    AbsDiff,
    /// A bit field, by offset and width.
    Extract,
    /// The same, with both in one source.
    ScalarExtract,
    /// `V_BFI`.
    Blend,
    Mask,
    /// A funnel shift to the right, in steps of this many bits.
    Align(u8),
    Permute,
    Bitop3,
    /// Counts the bits of this value.
    Count(bool),
    CountAdd,
    /// The lowest bit of this value, or -1.
    FindLowest(bool),
    /// How far from the top the first one is; of a signed type, the first bit unlike the sign.
    FindHighest,
    TestBit(bool),
    SetBit(bool),
    WholeQuads,
    QuadMask,
    Replicate,
    Pack(Half, Half),
    Sad(Sad),
    Lerp,
    /// So many products are added to the third source. The type is that of the second's elements.
    Dot(u8, Ty),
    /// Two sources are shifted, saturated and packed.
    PackShifted,
    /// The two halves of one source are saturated and packed.
    PackSaturated,

    /// Rounds twice, and flushes denormals.
    Mad,
    /// In these, zero times anything is zero.
    LegacyMul,
    LegacyMad,
    LegacyFma,
    /// The first source if it stands in this relation to the second, or else the second.
    LegacyChoice(Relation),
    Reciprocal,
    Ldexp,
    DivFmas,
    Cube(Cube),
    Convert(Conversion),
    /// Converts the source's element of this index.
    ConvertElement(u8),
    PackConvert(Conversion),
    UnpackConvert,
    /// Converts a packed pair to or from 8-bit floats, which the last source's exponent scales.
    ScaledConvert,
    /// The same from two singles.
    ScaledPack,
    InsertByte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inverted {
    First,
    Second,
    Result,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sad {
    Plain,
    /// The sum is added to the high half.
    High,
    /// Where the second source has a zero, nothing is added.
    Masked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cube {
    Face,
    S,
    T,
    MajorAxis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Plain,
    Saturating,
    Rounded(Rounding),
    Floor,
    /// The floor, after a half has been added.
    HalfUp,
    /// One becomes the greatest integer.
    Normalized,
    Sixteenths,
}

/// What an integer result does when it does not fit: the `clamp` bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    Wrap,
    Saturate,
}

impl Formula {
    /// Whether its last source is SCC, or a lane's bit of a mask.
    pub fn takes_flag(self) -> bool {
        matches!(self, Self::WithCarry(_) | Self::Select | Self::DivFmas)
    }

    /// How many sources it has, the incoming flag among them.
    pub fn arity(self) -> usize {
        use Formula::*;
        match self {
            Apply(op) => op.arity(),
            Move | Not | Abs | Count(_) | FindLowest(_) | FindHighest | WholeQuads | QuadMask
            | Replicate | PackSaturated | Reciprocal | Convert(_) | ConvertElement(_)
            | UnpackConvert => 1,
            Inverted(..) | ShiftAdd(_) | Multiply | MultiplyHigh | AbsDiff | ScalarExtract
            | Mask | CountAdd | TestBit(_) | SetBit(_) | Pack(..) | LegacyMul | LegacyChoice(_)
            | Ldexp | PackConvert(_) | ScaledConvert => 2,
            Nested(..) | WithCarry(_) | Select | MultiplyAdd | Median | Extract | Blend
            | Align(_) | Permute | Sad(_) | Lerp | Dot(..) | PackShifted | Mad | LegacyMad
            | LegacyFma | Cube(_) | InsertByte | ScaledPack => 3,
            Bitop3 | DivFmas => 4,
        }
    }
}
