//! The types at which operations read their sources.

/// A number of at most 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty {
    pub kind: Kind,
    pub bits: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Unsigned,
    Signed,
    /// IEEE's half, single or double.
    Float,
    BFloat,
    /// Four bits of exponent, and three of mantissa.
    Fp8,
    /// Five bits of exponent, and two of mantissa.
    Bf8,
}

impl Ty {
    pub const BOOL: Self = Self::unsigned(1);
    pub const U8: Self = Self::unsigned(8);
    pub const U16: Self = Self::unsigned(16);
    pub const U32: Self = Self::unsigned(32);
    pub const U64: Self = Self::unsigned(64);
    pub const I32: Self = Self::signed(32);
    pub const I64: Self = Self::signed(64);
    pub const F16: Self = Self::float(16);
    pub const F32: Self = Self::float(32);
    pub const F64: Self = Self::float(64);

    pub const fn unsigned(bits: u8) -> Self {
        Self { kind: Kind::Unsigned, bits }
    }

    pub const fn signed(bits: u8) -> Self {
        Self { kind: Kind::Signed, bits }
    }

    pub const fn float(bits: u8) -> Self {
        Self { kind: Kind::Float, bits }
    }

    /// The type that the ISA spells `U32`, `B16`, `BF16` or `FP8`.
    pub fn from_name(name: &str) -> Option<Self> {
        let (kind, bits) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
        let bits = bits.parse().ok().filter(|bits| matches!(bits, 4 | 8 | 16 | 24 | 32 | 64))?;
        let kind = match (kind, bits) {
            ("B" | "U" | "IU", _) => Kind::Unsigned,
            ("I", _) => Kind::Signed,
            ("F", 16 | 32 | 64) => Kind::Float,
            ("BF", 16) => Kind::BFloat,
            ("FP", 8) => Kind::Fp8,
            ("BF", 8) => Kind::Bf8,
            _ => return None,
        };
        Some(Self { kind, bits })
    }

    #[inline(always)]
    pub const fn is_float(self) -> bool {
        !matches!(self.kind, Kind::Unsigned | Kind::Signed)
    }

    #[inline(always)]
    pub const fn is_signed(self) -> bool {
        matches!(self.kind, Kind::Signed)
    }

    #[must_use]
    pub const fn with_bits(self, bits: u8) -> Self {
        Self { bits, ..self }
    }

    /// A one for each of its bits.
    #[inline(always)]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    /// The least and the greatest integer.
    #[inline(always)]
    pub const fn range(self) -> (i128, i128) {
        if self.is_signed() {
            (-(self.sign_bit() as i128), self.sign_bit() as i128 - 1)
        } else {
            (0, self.mask() as i128)
        }
    }
}
