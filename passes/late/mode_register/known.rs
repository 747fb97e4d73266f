//! What is known of the MODE register.

/// MODE's number among the hardware registers.
const MODE: u32 = 1;

/// The field that rounds 16- and 64-bit results.
pub const ROUNDING: u32 = 0b1100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Known {
    mask: u32,
    bits: u32,
}

impl Known {
    /// To nearest, with ties to even.
    pub const DEFAULT: Self = Self::rounding(0);
    pub const TOWARD_ZERO: Self = Self::rounding(3);

    pub const fn new(mask: u32, bits: u32) -> Self {
        Self { mask, bits: bits & mask }
    }

    pub const fn rounding(mode: u32) -> Self {
        Self::new(ROUNDING, mode << ROUNDING.trailing_zeros())
    }

    pub fn after(self, write: Self) -> Self {
        Self::new(self.mask | write.mask, self.bits & !write.mask | write.bits)
    }

    pub fn without(self, mask: u32) -> Self {
        Self::new(self.mask & !mask, self.bits)
    }

    /// What holds where two paths meet.
    pub fn meet(self, other: Self) -> Self {
        Self::new(self.mask & other.mask & !(self.bits ^ other.bits), self.bits)
    }

    /// The bits of `wanted` that are not known to hold.
    pub fn change_to(self, wanted: Self) -> Self {
        wanted.without(self.meet(wanted).mask)
    }

    pub fn satisfies(self, wanted: Self) -> bool {
        self.change_to(wanted).mask == 0
    }

    /// The two operands of an `S_SETREG_IMM32_B32` for each run of known bits.
    pub fn fields(mut self) -> impl Iterator<Item = (u32, u32)> {
        std::iter::from_fn(move || {
            let offset = (self.mask != 0).then(|| self.mask.trailing_zeros())?;
            let width = (self.mask >> offset).trailing_ones();
            let run = ones(width) << offset;
            let value = (self.bits & run) >> offset;
            self = self.without(run);
            Some((value, MODE | offset << 6 | (width - 1) << 11))
        })
    }
}

/// The bits of MODE that an `S_SETREG`'s field names, if it is one of MODE's.
pub fn written_bits(field: i64) -> Option<u32> {
    let field = field as u32;
    (field & 0x3f == MODE).then(|| ones((field >> 11 & 0x1f) + 1) << (field >> 6 & 0x1f))
}

fn ones(count: u32) -> u32 {
    u32::MAX >> (u32::BITS - count)
}
