//! Symbolic values: stack addresses as linear sums, and lane masks as decision diagrams.

pub mod arithmetic;
pub mod masks;
pub mod primitives;
pub mod value;
