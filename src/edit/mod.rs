//! What passes share to change a function.

pub mod builder;
pub mod bundle;
pub mod cfg;
pub mod commute;
pub mod generic;
mod registers;
mod rewrite;
pub mod scavenger;
