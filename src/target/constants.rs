//! Constants in operands. An inline constant is free: it is one of the few values that a source
//! field can name. Any other is a literal, which follows the instruction and takes a place on the
//! constant bus.

use std::ops::RangeInclusive;

use super::{Generation, OperandType, SubReg, Target, feature, sub};

/// How a source operand reads a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Int16,
    Half,
    BFloat,
    /// Integer or float: the two have the same inline constants.
    Word,
    Int64,
    Double,
    PackedInt16,
    PackedHalf,
    PackedBFloat,
    /// Two halves, which from gfx11 on both get an inline constant.
    SplatHalf,
    /// Two halves, with no inline constants.
    LiteralHalves,
    PackedInt32,
    PackedSingle,
}

/// What a source operand takes besides registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Literals,
    InlineConstants,
    /// Inline constants, where the matrix unit has no fault with them.
    MatrixConstants,
}

impl OperandType {
    /// None unless it is a source, which holds a register or a constant.
    #[inline]
    pub fn source(self) -> Option<(Takes, Format)> {
        use {Format::*, OperandType::*, Takes::*};
        Some(match self {
            RegImmInt16 => (Literals, Int16),
            RegImmFp16 | RegImmFp16Deferred => (Literals, Half),
            RegImmBf16 => (Literals, BFloat),
            RegImmInt32 | RegImmFp32 | RegImmFp32Deferred => (Literals, Word),
            RegImmInt64 => (Literals, Int64),
            RegImmFp64 => (Literals, Double),
            RegImmV2int16 => (Literals, PackedInt16),
            RegImmV2fp16 => (Literals, PackedHalf),
            RegImmV2bf16 => (Literals, PackedBFloat),
            RegImmV2fp16Splat => (Literals, SplatHalf),
            RegImmNoinlineV2fp16 => (Literals, LiteralHalves),
            RegImmV2int32 => (Literals, PackedInt32),
            RegImmV2fp32 => (Literals, PackedSingle),
            RegInlineCInt16 => (InlineConstants, Int16),
            RegInlineCFp16 => (InlineConstants, Half),
            RegInlineCBf16 => (InlineConstants, BFloat),
            RegInlineCInt32 | RegInlineCFp32 | InlineSplitBarrierInt32 => (InlineConstants, Word),
            RegInlineCInt64 => (InlineConstants, Int64),
            RegInlineCFp64 => (InlineConstants, Double),
            RegInlineCV2int16 => (InlineConstants, PackedInt16),
            RegInlineCV2fp16 => (InlineConstants, PackedHalf),
            RegInlineCV2bf16 => (InlineConstants, PackedBFloat),
            RegInlineAcInt32 | RegInlineAcFp32 => (MatrixConstants, Word),
            RegInlineAcFp64 => (MatrixConstants, Double),
            _ => return None,
        })
    }

    /// Whether it is the literal that a K form, such as `V_FMAAK_F32`, always has.
    pub fn is_fixed_literal(self) -> bool {
        matches!(self, Self::Kimm16 | Self::Kimm32 | Self::Kimm64)
    }

    pub fn format(self) -> Option<Format> {
        self.source().map(|(_, format)| format)
    }
}

/// The integers that every source operand can hold without a literal.
pub const INTEGERS: RangeInclusive<i64> = -16..=64;

/// The inline floats of one encoding.
struct Floats {
    sign: u64,
    /// 0.5, 1, 2 and 4, each of which may have either sign.
    magnitudes: [u64; 4],
    inverse_two_pi: u64,
}

const HALVES: Floats =
    Floats { sign: 1 << 15, magnitudes: [0x3800, 0x3c00, 0x4000, 0x4400], inverse_two_pi: 0x3118 };
const BFLOATS: Floats =
    Floats { sign: 1 << 15, magnitudes: [0x3f00, 0x3f80, 0x4000, 0x4080], inverse_two_pi: 0x3e22 };
const SINGLES: Floats = Floats {
    sign: 1 << 31,
    magnitudes: [0x3f00_0000, 0x3f80_0000, 0x4000_0000, 0x4080_0000],
    inverse_two_pi: 0x3e22_f983,
};
const DOUBLES: Floats = Floats {
    sign: 1 << 63,
    magnitudes: [0.5_f64.to_bits(), 1_f64.to_bits(), 2_f64.to_bits(), 4_f64.to_bits()],
    inverse_two_pi: 0x3fc4_5f30_6dc9_c882,
};

impl Target {
    /// Whether `value` costs nothing in an operand of this type. So it is in a field of the
    /// instruction's own.
    #[inline]
    pub fn is_inline_constant(&self, value: i64, ty: OperandType) -> bool {
        match ty {
            _ if ty.is_fixed_literal() => false,
            OperandType::InlineCAv64Pseudo => {
                [value, value >> 32].iter().all(|&word| self.is_inline(word, Format::Word))
            }
            _ => ty.format().is_none_or(|format| self.is_inline(value, format)),
        }
    }

    /// Whether `value` is an inline constant to a source that reads it as `format`.
    pub fn is_inline(&self, value: i64, format: Format) -> bool {
        let word =
            |floats| self.is_inline_among(floats, (value as i32).into(), (value as u32).into());
        let half = |floats| {
            let fits = i16::try_from(value).is_ok() || u16::try_from(value).is_ok();
            let has_halves =
                self.has(feature::_16_BIT_INSTS) && self.has(feature::INV_2PI_INLINE_IMM);
            fits && has_halves
                && self.is_inline_among(floats, (value as i16).into(), (value as u16).into())
        };
        match format {
            Format::Int16 => INTEGERS.contains(&value),
            Format::Half => half(&HALVES),
            Format::BFloat => half(&BFLOATS),
            Format::Word | Format::PackedInt16 | Format::PackedInt32 | Format::PackedSingle => {
                word(&SINGLES)
            }
            Format::Int64 | Format::Double => {
                self.is_inline_among(&DOUBLES, value, value.cast_unsigned())
            }
            Format::SplatHalf if self.generation() >= Generation::Gfx11 => {
                value as u16 == (value >> 16) as u16
                    && self.is_inline((value as u16).into(), Format::PackedHalf)
            }
            Format::PackedHalf | Format::SplatHalf => word(&HALVES),
            Format::PackedBFloat => word(&BFLOATS),
            Format::LiteralHalves => false,
        }
    }

    /// How assembly spells `value`, if a source of this format takes it for an inline float.
    pub fn inline_float(&self, value: i64, format: Format) -> Option<&'static str> {
        const MAGNITUDES: [&str; 4] = ["-0.5", "-1.0", "-2.0", "-4.0"];
        let (half, word) = (u64::from(value as u16), u64::from(value as u32));
        let (floats, encoding) = match format {
            Format::Half => (&HALVES, half),
            Format::BFloat => (&BFLOATS, half),
            Format::SplatHalf if self.generation() >= Generation::Gfx11 => {
                (&HALVES, Some(half).filter(|&low| low == word >> 16)?)
            }
            Format::PackedHalf | Format::SplatHalf => (&HALVES, word),
            Format::PackedBFloat => (&BFLOATS, word),
            Format::Int64 | Format::Double => (&DOUBLES, value.cast_unsigned()),
            Format::LiteralHalves => return None,
            _ => (&SINGLES, word),
        };
        if encoding == floats.inverse_two_pi && self.has(feature::INV_2PI_INLINE_IMM) {
            return Some(if floats.sign == DOUBLES.sign {
                "0.15915494309189532"
            } else {
                "0.15915494"
            });
        }
        let magnitude = floats.magnitudes.iter().position(|&it| it == encoding & !floats.sign)?;
        Some(&MAGNITUDES[magnitude][usize::from(encoding & floats.sign == 0)..])
    }

    fn is_inline_among(&self, floats: &Floats, integer: i64, encoding: u64) -> bool {
        INTEGERS.contains(&integer)
            || floats.magnitudes.contains(&(encoding & !floats.sign))
            || (encoding == floats.inverse_two_pi && self.has(feature::INV_2PI_INLINE_IMM))
    }
}

impl SubReg {
    /// This part of a 64-bit constant, sign-extended. None for the few parts that llc does not
    /// take.
    pub fn of_constant(self, value: i64) -> Option<i64> {
        let shifted = || value >> self.offset_bits();
        match self {
            Self::NONE => Some(value),
            sub::SUB0 | sub::SUB1 => Some((shifted() as i32).into()),
            sub::LO16 | sub::HI16 | sub::SUB1_LO16 | sub::SUB1_HI16 => {
                Some((shifted() as i16).into())
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Release;

    fn target(cpu: &str) -> Target {
        Target::new(Release::from_number(22).unwrap(), "amdgcn", cpu, "").unwrap()
    }

    #[test]
    fn integers_end_at_minus_16_and_64() {
        let inline =
            [-17, -16, 64, 65].map(|value| target("gfx900").is_inline(value, Format::Word));
        assert_eq!(inline, [false, true, true, false]);
    }

    #[test]
    fn a_float_is_inline_only_in_its_own_width() {
        let one = i64::from(1_f32.to_bits());
        let inline = [Format::Word, Format::Double, Format::Half]
            .map(|format| target("gfx900").is_inline(one, format));
        assert_eq!(inline, [true, false, false]);
    }

    #[test]
    fn inverse_two_pi_came_with_gfx8_and_has_no_negative() {
        assert!(!target("hawaii").is_inline(0x3e22_f983, Format::Word));
        assert!(target("tonga").is_inline(0x3e22_f983, Format::Word));
        assert!(!target("tonga").is_inline(0xbe22_f983, Format::Word));
    }
}
