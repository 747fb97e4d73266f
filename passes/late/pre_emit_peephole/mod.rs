//! `si-pre-emit-peephole`: LLVM's `SIPreEmitPeephole`. It makes the last small savings, those that
//! depend on the final order of blocks and instructions.

mod index_mode;
mod skips;
mod unpack;
mod vcc_branches;

use std::cell::OnceCell;

use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{BlockId, Context, Function};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{LlcFault, Release, feature, op};

pub const PASS: Pass = Pass::new(
    "si-pre-emit-peephole",
    "Simplify branches on VCC and EXEC, and unpack what can run beside an MFMA",
    // llc runs it on an `optnone` function too.
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    func.relabel_blocks();
    let liveness = OnceCell::new();
    for block in func.blocks().to_vec() {
        if let Some(branch) = cx.first_terminator(func, block).before {
            match func[branch].opcode {
                op::S_CBRANCH_VCCZ | op::S_CBRANCH_VCCNZ => {
                    vcc_branches::simplify(cx, func, branch, &liveness);
                }
                op::S_CBRANCH_EXECZ => skips::remove_if_short(cx, func, branch),
                _ => {}
            }
        }
        if cx.target.has(feature::VGPR_INDEX_MODE) {
            index_mode::merge(cx, func, block);
        }
    }
    if cx.target.has_gfx940_insts() {
        unpack::beside_mfmas(cx, func);
    }
    Ok(())
}

/// Removes the edge that the branch at `span` took, unless `from` has another way to get there.
fn drop_edge(cx: &Context, func: &mut Function, from: BlockId, to: BlockId, span: Span) {
    let is_still_taken = cx.fallthrough(func, from) == Some(to)
        || cx.terminators(func, from).any(|inst| func[inst].destination() == Some(to));
    if !is_still_taken || cx.repeats(LlcFault::TakenEdgeDropped, func, Some(span)) {
        func.remove_successor(from, to);
    }
}
