//! Facts computed from a function.

pub mod legality;
pub mod resources;
