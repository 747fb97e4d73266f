//! What registers and scratch memory hold at one point, and how an instruction changes that.

pub mod execute;
pub mod history;
pub mod machine;
mod original;
pub mod places;
mod setup;
pub mod store;
