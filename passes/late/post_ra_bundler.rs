//! `si-post-ra-bundler`: LLVM's `SIPostRABundler`. It bundles each run of like memory instructions,
//! so that the scheduler keeps them together as a clause.

use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::edit::bundle::finalize_bundle;
use crate::mir::{Context, Function, Inst, InstFlags, InstId, RegOperand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{InstKind, InstProps, PhysReg, Release, op};

pub const PASS: Pass = Pass::new(
    "si-post-ra-bundler",
    "Bundle runs of like memory instructions",
    Stage::LateOptimization,
    run,
)
.following(Release::LLVM_22);

const MEMORY_ENCODINGS: InstKind = InstKind::MTBUF
    .union(InstKind::MUBUF)
    .union(InstKind::SMRD)
    .union(InstKind::DS)
    .union(InstKind::FLAT)
    .union(InstKind::MIMG)
    .union(InstKind::VIMAGE)
    .union(InstKind::VSAMPLE);

/// What the instructions of a clause have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Access {
    encoding: InstKind,
    directions: InstProps,
}

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    for block in func.blocks().to_vec() {
        // These ask for a schedule of their own.
        let is_directive = |inst| matches!(inst, op::SCHED_GROUP_BARRIER | op::IGLP_OPT);
        if func.insts(block).any(|inst| is_directive(func[inst].opcode)) {
            continue;
        }
        let mut next = func.first_inst(block);
        while let Some(first) = next {
            let last = end_of_clause(cx, func, first);
            if last != first {
                erase_guards(func, first, last);
                finalize_bundle(cx, func, first, last);
            }
            next = func.next_inst(last);
        }
    }
    Ok(())
}

fn access(cx: &Context, inst: &Inst) -> Option<Access> {
    let desc = cx.desc(inst);
    let encoding = desc.kind() & MEMORY_ENCODINGS;
    let directions = desc.props() & (InstProps::MAY_LOAD | InstProps::MAY_STORE);
    let is_bundled = inst.flags.intersects(InstFlags::BUNDLED_PRED | InstFlags::BUNDLED_SUCC);
    (!encoding.is_empty() && !directions.is_empty() && !is_bundled)
        .then_some(Access { encoding, directions })
}

/// The last instruction of the longest clause that starts at `first`.
fn end_of_clause(cx: &Context, func: &Function, first: InstId) -> InstId {
    let Some(shared) = access(cx, &func[first]) else { return first };
    let (mut last, mut results) = (first, RegUnits::default());
    for id in following(func, first) {
        let inst = &func[id];
        if access(cx, inst) == Some(shared) {
            let result = func[last].defs().next().filter(|def| !def.is_implicit());
            physical(result).for_each(|reg| results.add(reg));
            let mut named = physical(inst.regs().filter(|reg| !reg.is_implicit()));
            let loads = shared.directions.contains(InstProps::MAY_LOAD);
            if loads && named.any(|reg| results.overlaps(reg)) {
                break;
            }
            last = id;
        } else if !cx.desc(inst).props().contains(InstProps::META)
            || inst.opcode == op::SCHED_BARRIER
        {
            break;
        }
    }
    last
}

/// Erases the `KILL`s that kept the allocator from giving a clause's results the registers that it
/// reads.
fn erase_guards(func: &mut Function, first: InstId, last: InstId) {
    let guard = |func: &Function| func.next_inst(last).filter(|&it| func[it].opcode == op::KILL);
    if guard(func).is_none() {
        return;
    }
    let mut read = RegUnits::default();
    let members = following(func, first).take_while(|&inst| inst != last).chain([first, last]);
    let members = members.map(|inst| &func[inst]).filter(|inst| !inst.is_debug());
    members.flat_map(reads).for_each(|reg| read.add(reg));
    while let Some(kill) = guard(func)
        && reads(&func[kill]).all(|reg| read.contains(reg))
    {
        func.erase(kill);
    }
}

fn following(func: &Function, inst: InstId) -> impl Iterator<Item = InstId> {
    std::iter::successors(func.next_inst(inst), |&inst| func.next_inst(inst))
}

fn reads(inst: &Inst) -> impl Iterator<Item = PhysReg> {
    physical(inst.regs().filter(|reg| reg.reads()))
}

fn physical<'i>(regs: impl IntoIterator<Item = &'i RegOperand>) -> impl Iterator<Item = PhysReg> {
    regs.into_iter().filter_map(|operand| operand.reg.phys())
}
