//! Runs, proves, explains and diffs machine-level passes on LLVM MIR for AMD GPUs.

mod analysis;
mod check;
mod diagnostic;
mod diff;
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

pub use diagnostic::{Color, Diagnostic, Severity, Source};
