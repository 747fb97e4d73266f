//! GlobalISel: the passes over generic MIR.

pub mod instruction_select;
pub mod legalizer;
pub mod regbankselect;
