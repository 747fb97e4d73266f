//! `si-fix-vgpr-copies`: LLVM's `SIFixVGPRCopies`. A copy to a vector register writes only the
//! active lanes. Saying so keeps later passes from moving it across a change of EXEC.

use crate::analysis::legality::Legality;
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, InstId, RegOperand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{Release, op, reg};

pub const PASS: Pass =
    Pass::new("si-fix-vgpr-copies", "Make copies to vector registers read EXEC", Stage::Late, run)
        .following(Release::LLVM_22);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    let legality = Legality::new(cx, func);
    let lacks_exec = |&id: &InstId| {
        let inst = &func[id];
        inst.opcode == op::COPY
            && inst.defs().next().is_some_and(|result| !legality.is_sgpr(result.reg))
            && !inst.reads(reg::EXEC)
    };
    let insts = func.blocks().iter().flat_map(|&block| func.bundles(block));
    for copy in insts.filter(lacks_exec).collect::<Vec<_>>() {
        func.inst_mut(copy).operands.push(RegOperand::implicit_use(reg::EXEC).into());
    }
    Ok(())
}
