//! `machineverifier`: LLVM's `MachineVerifier`, as a pass that can stand between two others.

use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, Props};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::verify::verify;

pub const PASS: Pass = Pass {
    name: "machineverifier",
    summary: "Verify the function as it stands",
    stage: Stage::Late,
    follows: None,
    needs: Props::empty(),
    sets: Props::empty(),
    clears: Props::empty(),
    analyses: &[],
    run,
};

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    if !func.props.contains(Props::FAILS_VERIFICATION) {
        let (faults, span) = (verify(cx, func), func.span);
        func.diagnostics.extend(faults.into_iter().map(|fault| fault.at(span)));
    }
    Ok(())
}
