//! What each instruction means, written once.
//!
//! 1. [`decode`] turns an opcode into an [`Operation`], whatever its encoding.
//! 2. [`Semantics::step`] writes an instruction out in primitives ([`Op`]) and in reads and writes
//!    of a [`Domain`]. An ALU operation's [`Formula`] alone needs only [`Values`].
//! 3. [`concrete`] says what the primitives give on bits.
//!
//! What does not decode or step has no meaning, and nothing defaults to "no effect". Passes never
//! use this module, so that a pass and its judge cannot share a mistake.

mod alu;
mod atomic;
pub mod concrete;
mod decode;
mod domain;
mod evaluate;
mod formula;
mod function;
mod matrix;
mod operation;
mod primitive;
mod step;
mod ty;
mod value;

pub use alu::*;
pub use decode::decode;
pub use domain::*;
pub use evaluate::Computed;
pub use formula::*;
pub use function::*;
pub use matrix::*;
pub use operation::*;
pub use primitive::*;
pub use ty::*;
pub use value::*;
