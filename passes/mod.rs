//! The passes, one module each, and the table that lists them.

mod dead_mi_elimination;
mod fold_operands;
mod instruction_select;
mod legalizer;
mod prologepilog;
mod regbankselect;

use crate::pipeline::Pass;

pub const FRAME_LOWERING: &str = prologepilog::PASS.name;

pub const PASSES: &[Pass] = &[
    fold_operands::PASS,
    dead_mi_elimination::PASS,
    legalizer::PASS,
    regbankselect::PASS,
    instruction_select::PASS,
    prologepilog::PASS,
];
