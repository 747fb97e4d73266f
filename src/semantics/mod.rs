//! What each instruction means, written once.
//!
//! [`decode`] turns an opcode into an [`Operation`]. An ALU operation has a [`Formula`], which
//! [`Alu::evaluate`] writes out in primitives ([`Op`]) over any [`Values`]. What does not decode
//! has no meaning, and nothing defaults to "no effect".
//!
//! Passes never use this module, so that a pass and its judge cannot share a mistake.

mod alu;
mod decode;
mod formula;
mod matrix;
mod operation;
mod primitive;
mod ty;
mod value;

pub use alu::*;
pub use decode::decode;
pub use formula::*;
pub use matrix::*;
pub use operation::*;
pub use primitive::*;
pub use ty::*;
pub use value::*;
