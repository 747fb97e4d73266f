//! What the passes over generic MIR share: typed views of instructions, and a builder that makes
//! more.

mod access;
mod arithmetic;
mod banks;
mod builder;
mod constant;
mod pieces;
mod retype;
mod types;
mod value;

pub use access::*;
pub use builder::*;
pub use constant::*;
pub use pieces::*;
pub use types::*;
pub use value::*;

use crate::diagnostic::{Diagnostic, Severity};
use crate::mir::{Context, Function, GlobalIselAbort, InstId, Props};

/// The error for an instruction that no rule handles. `complaint` is llc's, such as "cannot
/// select".
pub fn gisel_failure(complaint: &str, func: &Function, id: InstId) -> Diagnostic {
    let inst = &func[id];
    let callee =
        inst.intrinsic().map(|intrinsic| format!(" @{}", intrinsic.name())).unwrap_or_default();
    Diagnostic::error(format!(
        "{complaint}: {}{callee} (in function: {})",
        inst.opcode.name(),
        func.name
    ))
    .at(inst.span)
    .help("docs/passes.md lists the opcodes and types that have rules")
}

/// Ends a pass where llc's would fail: with the error, or by marking the function `failedISel` if
/// `-global-isel-abort` says so.
pub fn give_up(cx: &Context, func: &mut Function, failure: Diagnostic) -> Result<(), Diagnostic> {
    match cx.options.global_isel_abort {
        GlobalIselAbort::Enable => return Err(failure),
        GlobalIselAbort::DisableWithDiag if !cx.options.as_llc => {
            func.diagnostics.push(failure.with_severity(Severity::Warning));
        }
        _ => {}
    }
    func.props |= Props::FAILED_ISEL;
    Ok(())
}
