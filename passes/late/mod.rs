//! The passes between frame lowering and the assembly printer.

pub mod create_vopd;
pub mod hazard_rec;
pub mod insert_delay_alu;
pub mod insert_hard_clauses;
pub mod insert_waitcnts;
pub mod lower_vgpr_encoding;
pub mod memory_legalizer;
pub mod mode_register;
pub mod wait_sgpr_hazards;
