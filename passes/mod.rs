//! The passes, one module each, and the table that lists them in the order of llc's pipeline.

mod frame;
mod generic;
mod late;
mod ssa;

use crate::pipeline::Pass;

pub const FRAME_LOWERING: &str = frame::prologepilog::PASS.name;

pub const PASSES: &[Pass] = &[
    generic::legalizer::PASS,
    generic::regbankselect::PASS,
    generic::instruction_select::PASS,
    ssa::fold_operands::PASS,
    ssa::dead_mi_elimination::PASS,
    frame::lower_sgpr_spills::PASS,
    late::fix_vgpr_copies::PASS,
    frame::prologepilog::PASS,
    late::expand_pseudos::PASS,
    late::shrink::PASS,
    late::post_ra_bundler::PASS,
    late::create_vopd::PASS,
    late::memory_legalizer::PASS,
    late::insert_waitcnts::PASS,
    late::mode_register::PASS,
    late::insert_hard_clauses::PASS,
    late::late_branch_lowering::PASS,
    late::pre_emit_peephole::PASS,
    late::hazard_rec::PASS,
    late::wait_sgpr_hazards::PASS,
    late::lower_vgpr_encoding::PASS,
    late::insert_delay_alu::PASS,
    late::branch_relaxation::PASS,
    late::machine_verifier::PASS,
    late::preload_kern_arg_prolog::PASS,
];
