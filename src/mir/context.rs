//! What surrounds a machine function and no pass changes.

use super::{Inst, IrFunction, Module};
use crate::target::{InstDesc, Release, Target};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub release: Release,
    /// The processor and features of this function, whose attributes may differ from the command line.
    pub target: &'a Target,
    pub module: &'a Module,
    pub ir: &'a IrFunction,
    pub options: &'a CodegenOptions,
}

impl Context<'_> {
    #[inline(always)]
    pub fn desc(&self, inst: &Inst) -> InstDesc {
        self.target.desc(inst.opcode)
    }
}

/// llc's options that bear on what passes do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodegenOptions {
    /// The digit of `-O`.
    pub opt_level: u8,
    pub spill_vgpr_to_agpr: bool,
    pub spill_sgpr_to_vgpr: bool,
}

impl Default for CodegenOptions {
    fn default() -> Self {
        Self { opt_level: 2, spill_vgpr_to_agpr: true, spill_sgpr_to_vgpr: true }
    }
}
