//! The passes between frame lowering and the assembly printer.

pub mod branch_relaxation;
pub mod create_vopd;
pub mod expand_pseudos;
pub mod fix_vgpr_copies;
pub mod hazard_rec;
pub mod insert_delay_alu;
pub mod insert_hard_clauses;
pub mod insert_waitcnts;
pub mod late_branch_lowering;
pub mod lower_vgpr_encoding;
pub mod machine_verifier;
pub mod memory_legalizer;
pub mod mode_register;
pub mod post_ra_bundler;
pub mod pre_emit_peephole;
pub mod preload_kern_arg_prolog;
pub mod shrink;
pub mod wait_sgpr_hazards;
