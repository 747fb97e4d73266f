//! What the passes over generic MIR share: typed views of instructions, and an emitter that makes more.

mod access;
mod banks;
mod constant;
mod emit;
mod pieces;
mod retype;
mod types;
mod value;

pub use access::*;
pub use constant::*;
pub use emit::*;
pub use pieces::*;
pub use types::*;
pub use value::*;

use crate::diagnostic::Diagnostic;
use crate::mir::{Function, InstId};

/// The error for an instruction that no rule handles. `complaint` is llc's, such as "cannot select".
pub fn stuck(complaint: &str, func: &Function, id: InstId) -> Diagnostic {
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
