//! Carries the state along the control flow graph to a fixed point.

mod loops;
mod merge;
mod sweep;
