//! What a proof requires of each step.

mod compare;
pub mod convention;
mod damage;
mod encoding;
mod exits;
mod frame_code;
mod mirror;
mod pointers;
mod scratch;
mod scratch_base;
mod step;
