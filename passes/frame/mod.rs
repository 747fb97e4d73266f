//! The passes that lower the stack frame.

pub mod lower_sgpr_spills;
pub mod prologepilog;
