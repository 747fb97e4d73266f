//! The low-level types of generic registers and memory operands.

use crate::target::UnknownName;

/// `s32`, `p1` or `<4 x s16>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Single(Element),
    Vector(u16, Element),
    /// `<vscale x 2 x s32>`, which no AMD GPU has. Its size counts as the least that it can be.
    Scalable(u16, Element),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// So many bits.
    Scalar(u32),
    Pointer(AddressSpace),
    /// A scalar as newer LLVMs have them, such as `i32` or `bf16`: its spelling and its bits.
    Named(UnknownName, u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u32);

impl AddressSpace {
    pub const FLAT: Self = Self(0);
    pub const GLOBAL: Self = Self(1);
    pub const REGION: Self = Self(2);
    pub const LOCAL: Self = Self(3);
    pub const CONSTANT: Self = Self(4);
    pub const PRIVATE: Self = Self(5);
    pub const CONSTANT_32BIT: Self = Self(6);
    pub const BUFFER_FAT_POINTER: Self = Self(7);
    pub const BUFFER_RESOURCE: Self = Self(8);
    pub const BUFFER_STRIDED_POINTER: Self = Self(9);

    /// Whether its addresses are flat ones, as those of every space past AMDGPU's own are.
    pub const fn is_flat_or_global(self) -> bool {
        matches!(self, Self::FLAT | Self::GLOBAL | Self::CONSTANT)
            || self.0 > Self::BUFFER_STRIDED_POINTER.0
    }

    pub const fn pointer_bits(self) -> u32 {
        match self {
            Self::REGION | Self::LOCAL | Self::PRIVATE | Self::CONSTANT_32BIT => 32,
            Self::BUFFER_FAT_POINTER => 160,
            Self::BUFFER_RESOURCE => 128,
            Self::BUFFER_STRIDED_POINTER => 192,
            _ => 64,
        }
    }
}

impl Element {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Scalar(bits) | Self::Named(_, bits) => bits,
            Self::Pointer(space) => space.pointer_bits(),
        }
    }
}

impl Type {
    pub const fn scalar(bits: u32) -> Self {
        Self::Single(Element::Scalar(bits))
    }

    /// `count` elements: a vector, unless it is one.
    pub const fn of(count: u16, element: Element) -> Self {
        if count == 1 { Self::Single(element) } else { Self::Vector(count, element) }
    }

    pub const fn element(self) -> Element {
        match self {
            Self::Single(element) | Self::Vector(_, element) | Self::Scalable(_, element) => {
                element
            }
        }
    }

    /// How many elements it has; one, if it is no vector.
    pub const fn count(self) -> u16 {
        match self {
            Self::Single(_) => 1,
            Self::Vector(count, _) | Self::Scalable(count, _) => count,
        }
    }

    pub const fn bits(self) -> u32 {
        self.element().bits().saturating_mul(self.count() as u32)
    }

    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn is_scalar(self) -> bool {
        matches!(self, Self::Single(Element::Scalar(_) | Element::Named(..)))
    }

    pub const fn is_pointer(self) -> bool {
        matches!(self, Self::Single(Element::Pointer(_)))
    }

    pub const fn is_vector(self) -> bool {
        !matches!(self, Self::Single(_))
    }
}
