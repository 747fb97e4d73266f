//! The passes between frame lowering and the assembly printer.

pub mod insert_hard_clauses;
pub mod insert_waitcnts;
pub mod memory_legalizer;
pub mod mode_register;
