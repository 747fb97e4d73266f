//! The view of a function that a pass outside this crate gets. All of it is promised, so it deals
//! in opaque handles and in LLVM's names, and shows none of the crate's own types.

mod analyses;
mod blocks;
mod instructions;
mod operands;
mod registers;

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function};

/// What the crate exports.
pub mod api {
    pub use super::MachineFunction;
    pub use super::analyses::{Dominators, LiveRegisters, Liveness, Loops};
    pub use super::blocks::Block;
    pub use super::instructions::{Instruction, Property};
    pub use super::operands::Operand;
    pub use super::registers::Register;
}

type Result<T = (), E = Diagnostic> = std::result::Result<T, E>;
type Run = dyn Fn(&mut MachineFunction) -> Result + Send + Sync;

#[derive(Clone)]
pub struct ExternalPass {
    pub name: &'static str,
    pub run: Arc<Run>,
}

impl ExternalPass {
    pub(super) fn apply(&self, cx: &Context, func: &mut Function) -> Result {
        func.track_uses();
        (self.run)(&mut MachineFunction { cx: *cx, func })
    }
}

/// A function as a pass added with [`Options::add_pass`](crate::Options::add_pass) sees it.
///
/// Opcodes, operands, registers and classes go by LLVM's names. An instruction that has been
/// removed is an error wherever it is passed. A handle means nothing in another function, and may
/// cause a panic there. Edits are not checked as they are made: `-verify-machineinstrs` does that.
pub struct MachineFunction<'a> {
    cx: Context<'a>,
    func: &'a mut Function,
}

impl MachineFunction<'_> {
    /// Its name, without `@`.
    pub fn name(&self) -> &str {
        &self.func.name
    }

    /// Its processor, such as `gfx1100`.
    pub fn processor(&self) -> &'static str {
        self.cx.target.cpu()
    }

    /// 32 or 64.
    pub fn wave_size(&self) -> u32 {
        self.cx.target.wave_size()
    }

    /// Whether its IR function has an attribute, such as `optnone`.
    pub fn has_attribute(&self, name: &str) -> bool {
        self.cx.ir.attributes.has(name)
    }
}
