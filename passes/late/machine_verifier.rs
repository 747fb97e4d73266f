//! `machineverifier`: LLVM's `MachineVerifier`, as a pass that can stand between two others.

use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, Props};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::verify::verify;

pub const PASS: Pass =
    Pass::new("machineverifier", "Verify the function as it stands", Stage::Late, run);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    if !func.props.contains(Props::FAILS_VERIFICATION) {
        let (faults, span) = (verify(cx, func), func.span);
        func.diagnostics.extend(faults.into_iter().map(|fault| fault.at(span)));
    }
    Ok(())
}
