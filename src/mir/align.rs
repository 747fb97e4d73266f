//! Alignments.

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align {
    log2: u8,
}

impl Align {
    pub const BYTE: Self = Self { log2: 0 };
    pub const DWORD: Self = Self { log2: 2 };

    pub const fn new(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() {
            Some(Self { log2: bytes.trailing_zeros() as u8 })
        } else {
            None
        }
    }

    /// The least alignment that is at least `bytes`.
    pub fn covering(bytes: u64) -> Self {
        Self { log2: bytes.checked_next_power_of_two().map_or(63, u64::trailing_zeros) as u8 }
    }

    pub const fn bytes(self) -> u64 {
        1 << self.log2
    }

    /// The alignment of what lies `offset` bytes from an address of this alignment.
    pub fn at_offset(self, offset: i64) -> Self {
        Self { log2: self.log2.min(offset.trailing_zeros() as u8) }
    }

    /// The least multiple of this alignment that is at least `size`, if there is one.
    pub fn round_up(self, size: u64) -> Option<u64> {
        size.checked_next_multiple_of(self.bytes())
    }
}
