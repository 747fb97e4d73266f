//! What a pass is, and the manager that orders, times, dumps and verifies.

mod external;
mod manager;

pub use external::{ExternalPass, Instruction, MachineFunction, Operand};
pub use manager::{Audit, Pipeline, Record, Selection, Step};

use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, Props};
use crate::target::Release;

/// A row of the table of passes.
#[derive(Clone, Copy)]
pub struct Pass {
    /// Its name in `-run-pass`.
    pub name: &'static str,
    pub summary: &'static str,
    /// What must hold of a function beforehand.
    pub needs: Props,
    /// It only improves the code, and so leaves an `optnone` function alone.
    pub is_optional: bool,
    /// The one release that it follows, if it does not follow them all.
    pub follows: Option<Release>,
    pub run: fn(&Context, &mut Function) -> Result<(), Diagnostic>,
}
