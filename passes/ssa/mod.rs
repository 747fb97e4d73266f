//! The passes over selected instructions in SSA form, before register allocation.

pub mod dead_mi_elimination;
pub mod fold_operands;
