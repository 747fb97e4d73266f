//! Which types registers can hold.

use crate::edit::generic::{DWORD, S16, S32};
use crate::mir::{AddressSpace, Type};
use crate::target::Target;

/// The bits of the longest tuple of registers.
pub const MAX_TUPLE: u32 = 1024;

impl Type {
    /// Whether it is an odd number of small elements that ends within a register.
    pub fn is_small_odd_vector(self) -> bool {
        let is_small = (2..DWORD).contains(&self.scalar_bits());
        self.is_vector()
            && is_small
            && !self.num_elements().is_multiple_of(2)
            && !self.bits().is_multiple_of(DWORD)
    }

    /// Whether there are tuples of registers of just its size.
    pub fn has_tuple_size(self) -> bool {
        self.bits().is_multiple_of(DWORD) && matches!(self.bits() / DWORD, 1..=12 | 16 | 32)
    }

    /// Whether it is as large as some number of registers.
    pub fn is_register_size(self, target: &Target) -> bool {
        let is_half = self.bits() == S16.bits() && target.uses_real_true16();
        is_half || (self.bits().is_multiple_of(DWORD) && self.bits() <= MAX_TUPLE)
    }

    /// Whether it fills whole registers, with elements that instructions can pick out of them.
    pub fn is_register_type(self, target: &Target) -> bool {
        self.is_register_size(target)
            && (!self.is_vector() || matches!(self.scalar_bits(), 16 | 32 | 64 | 128 | 256))
    }

    /// Whether a register class is declared to hold it.
    pub fn is_register_class_type(self, target: &Target) -> bool {
        match (self.num_elements(), self.scalar_bits()) {
            (1, 16) => target.uses_real_true16(),
            (1, bits) => matches!(bits, 32 | 64 | 96 | 128 | 160 | 192 | 224 | 256 | 512 | 1024),
            (lanes, 16) => matches!(lanes, 2 | 4 | 6 | 8 | 10 | 12 | 16),
            (_, 32) => self.has_tuple_size(),
            (lanes, 64) => matches!(lanes, 2..=8 | 16),
            (lanes, 128) => matches!(lanes, 2 | 4),
            _ => false,
        }
    }

    /// Whether it is one or more buffer descriptors.
    pub fn is_resource(self) -> bool {
        self.scalar_type().space() == Some(AddressSpace::BUFFER_RESOURCE)
    }

    /// The type to move it as, if that is not itself.
    pub fn bitcast_for_access(self, target: &Target, stored: Type) -> Option<Type> {
        let (bits, element) = (self.bits(), self.scalar_bits());

        let has_odd_elements = self.is_vector()
            && (!stored.is_vector() || stored == self)
            && (bits <= DWORD || self.is_register_size(target))
            && element != 16
            && !element.is_multiple_of(DWORD);
        let is_wanted = match bits == stored.bits() {
            true => (self.has_no_pattern() && self.is_register_type(target)) || has_odd_elements,
            false => bits <= DWORD && self.is_vector(),
        };
        is_wanted
            .then(|| if bits <= DWORD { self.as_scalar() } else { S32.with_count(bits / DWORD) })
    }

    /// Whether selection cannot load or store it, though it can dwords of that size.
    pub fn has_no_pattern(self) -> bool {
        let is_plain_vector = self.is_vector() && matches!(self.scalar_bits(), 32 | 64);
        (self.is_vector() && self.scalar_type().is_pointer())
            || (self.bits() > 64 && !is_plain_vector && !self.is_resource())
    }
}
