//! Runs, proves, explains and diffs machine-level passes on LLVM MIR for AMD GPUs.

mod analysis;
mod check;
mod cli;
mod diagnostic;
mod diff;
mod driver;
mod edit;
mod lit;
mod mir;
#[path = "../passes/mod.rs"]
mod passes;
mod pipeline;
mod report;
mod target;
mod text;
mod verify;

pub use cli::{Captured, main, run_captured};
pub use diagnostic::{Color, Diagnostic, Severity, Source};
pub use driver::{Options, Outcome, run};
pub use pipeline::{Instruction, MachineFunction, Operand};
