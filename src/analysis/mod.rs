//! Facts computed from a function.

pub mod access;
pub mod alias;
pub mod branches;
pub mod control;
pub mod dataflow;
pub mod dominators;
pub mod effects;
mod forest;
pub mod legality;
pub mod live_list;
pub mod liveness;
pub mod loops;
pub mod pressure;
pub mod removable;
pub mod reserved;
pub mod resources;
pub mod size;
pub mod stack;
pub mod timing;
pub mod units;
pub mod usage;
