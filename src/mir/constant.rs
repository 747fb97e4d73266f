//! The initializers of global variables.

use super::FloatFormat;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant {
    /// The bytes that it takes in an array, with its padding.
    pub size: u64,
    pub value: ConstantValue,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConstantValue {
    /// An aggregate or a vector that is all zeros.
    Zeros,
    Undefined,
    Integer {
        bits: u64,
        value: i128,
    },
    Float(FloatFormat, u64),
    /// `null`, or a number cast to a pointer.
    Pointer(i64),
    /// So many bytes into a global.
    Address(String, i64),
    /// An array of `i8`.
    Bytes(Vec<u8>),
    Array(Vec<Constant>),
    Vector(Vec<Constant>),
    /// Each field with its offset.
    Struct(Vec<(u64, Constant)>),
}

impl Constant {
    /// An aggregate's members, each with its offset.
    pub fn members(&self) -> impl Iterator<Item = (u64, &Self)> {
        let (elements, fields): (&[_], &[_]) = match &self.value {
            ConstantValue::Array(elements) | ConstantValue::Vector(elements) => (elements, &[]),
            ConstantValue::Struct(fields) => (&[], fields),
            _ => (&[], &[]),
        };
        let elements = elements.iter().zip(0..).map(|(it, at)| (it.size.saturating_mul(at), it));
        elements.chain(fields.iter().map(|(offset, field)| (*offset, field)))
    }

    pub fn is_zero(&self) -> bool {
        use ConstantValue::*;
        matches!(self.value, Zeros | Integer { value: 0, .. } | Float(_, 0) | Pointer(0))
    }

    /// Whether `holds` of each part that has no members.
    pub fn all_leaves(&self, holds: &impl Fn(&Self) -> bool) -> bool {
        let mut members = self.members().peekable();
        match members.peek() {
            Some(_) => members.all(|(_, member)| member.all_leaves(holds)),
            None => holds(self),
        }
    }
}
