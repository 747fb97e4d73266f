//! Facts computed from a function.

pub mod control;
pub mod effects;
pub mod legality;
pub mod liveness;
pub mod removable;
pub mod reserved;
pub mod resources;
pub mod stack;
pub mod units;
pub mod usage;
