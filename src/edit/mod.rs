//! What passes share to change a function.

pub mod commute;
pub mod generic;
