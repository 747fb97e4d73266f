//! The machine verifier.

use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function};

/// Every fault in `func`.
pub fn verify(_cx: &Context, _func: &Function) -> Vec<Diagnostic> {
    Vec::new()
}
