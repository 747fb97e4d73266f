//! Names for common types, and the questions that rules ask of a type.

use crate::mir::{AddressSpace, Element, Type};
use crate::target::{Opcode, op};

pub const S1: Type = Type::scalar(1);
pub const S16: Type = Type::scalar(16);
pub const S32: Type = Type::scalar(32);
pub const S64: Type = Type::scalar(64);
pub const V2S16: Type = S16.with_count(2);
pub const V4S16: Type = S16.with_count(4);
pub const V2S32: Type = S32.with_count(2);

/// The bits of one register.
pub const DWORD: u32 = 32;
pub const HALF: u32 = DWORD / 2;

/// The opcode that changes a value's type and not its bits.
pub fn reinterpretation(from: Type, to: Type) -> Opcode {
    match () {
        () if from == to => op::COPY,
        () if to.is_pointer() => op::G_INTTOPTR,
        () if from.is_pointer() => op::G_PTRTOINT,
        () => op::G_BITCAST,
    }
}

impl Type {
    pub const fn pointer(space: AddressSpace) -> Self {
        Self::Single(Element::Pointer(space))
    }

    /// Where it points, if it is a pointer.
    pub const fn space(self) -> Option<AddressSpace> {
        if let Self::Single(Element::Pointer(space)) = self { Some(space) } else { None }
    }

    /// The type of one element.
    pub const fn scalar_type(self) -> Self {
        Self::Single(self.element())
    }

    pub const fn scalar_bits(self) -> u32 {
        self.element().bits()
    }

    pub const fn num_elements(self) -> u32 {
        self.count() as u32
    }

    /// So many of the same element, and at least one.
    pub const fn with_count(self, count: u32) -> Self {
        let count = if count > u16::MAX as u32 { u16::MAX } else { count as u16 };
        Self::of(if count == 0 { 1 } else { count }, self.element())
    }

    /// As many elements, each a scalar of `bits`.
    pub const fn with_scalar_bits(self, bits: u32) -> Self {
        Self::of(self.count(), Element::Scalar(bits))
    }

    /// The scalar of the same size.
    pub const fn as_scalar(self) -> Self {
        Self::scalar(self.bits())
    }

    /// Whether it is a whole number of `part`s.
    pub const fn divides_into(self, part: Self) -> bool {
        self.bits().is_multiple_of(part.bits())
    }
}
