//! The passes that lower the stack frame.

pub mod prologepilog;
