//! Runs, proves, explains and diffs machine-level passes on LLVM MIR for AMD GPUs.

mod diagnostic;
mod lit;
mod target;

pub use diagnostic::{Color, Diagnostic, Severity, Source};
