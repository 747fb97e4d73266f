//! `si-lower-sgpr-spills`: LLVM's `SILowerSGPRSpills`. It runs once SGPRs are allocated and before
//! VGPRs are. It saves the callee-saved SGPRs, and gives each spilled SGPR a lane of a VGPR.
//!
//! A save goes to a physical VGPR, so that its place is fixed for a debugger. Any other spill goes
//! to a virtual one, which is then allocated for the whole wave.

mod births;
mod lanes;
mod saves;

use rustc_hash::FxHashSet;

use self::lanes::Lanes;
use crate::analysis::reserved::Reserved;
use crate::analysis::units::RegUnits;
use crate::analysis::usage::Usage;
use crate::diagnostic::Diagnostic;
use crate::mir::{
    Context, FrameIndex, Function, InstId, Operand, Props, Reg, RegFlags, RegOperand,
};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{Bank, InstKind, OpName, Release, class};

pub const PASS: Pass = Pass::new(
    "si-lower-sgpr-spills",
    "Save callee-saved SGPRs, and spill SGPRs to lanes of VGPRs",
    Stage::Frame,
    run,
)
.following(Release::LLVM_22)
.clearing(Props::IS_SSA.union(Props::NO_VREGS));

/// The most VGPRs that the allocation of whole-wave registers is given.
const WHOLE_WAVE_VGPRS: usize = 10;

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    let (reserved, usage) = (Reserved::of(cx, func), Usage::of(cx, func));
    reserved.settle(func);
    let save_slots = saves::insert(cx, func, &usage);
    if func.frame.objects().next().is_none() {
        return Ok(());
    }
    let mut lanes = Lanes::new(&usage, &reserved, save_slots);
    if cx.options.spill_sgpr_to_vgpr && func.info.has_spilled_sgprs {
        for spill in spills(cx, func) {
            lanes.lower(cx, func, spill).map_err(|error| error.at(func[spill].span))?;
        }
    }
    let (slots, holders) = lanes.finish(cx, func);
    release_slots(func, &slots);
    if holders.is_empty() {
        func.info.sgpr_for_exec_copy = None;
        return Ok(());
    }
    births::insert(cx, func, &holders);
    let usage = Usage::of(cx, func);
    lower_exec_copy(cx, func, &usage, &reserved);
    let spare = reserved.allocatable(class::VGPR_32).filter(|&reg| !usage.is_named(reg));
    match spare.count() < holders.len().min(WHOLE_WAVE_VGPRS) {
        true => Err(Diagnostic::error("too few VGPRs are unused to hold the spilled SGPRs")),
        false => Ok(()),
    }
}

fn spills(cx: &Context, func: &Function) -> Vec<InstId> {
    let is_spill = |&inst: &InstId| {
        let desc = cx.desc(&func[inst]);
        desc.kind().contains(InstKind::SGPR_SPILL) && desc.index_of(OpName::Addr).is_some()
    };
    func.blocks().iter().flat_map(|&block| func.bundles(block)).filter(is_spill).collect()
}

/// Removes the slots, and with them the places of the debug values that were there.
fn release_slots(func: &mut Function, slots: &FxHashSet<FrameIndex>) {
    if slots.is_empty() {
        return;
    }
    slots.iter().for_each(|&slot| func.frame[slot].is_dead = true);
    let values: Vec<_> = func.all_insts().filter(|&inst| func[inst].is_debug_value()).collect();
    for value in values {
        for operand in &mut func.inst_mut(value).operands {
            if operand.frame_index().is_some_and(|slot| slots.contains(&slot)) {
                *operand = Operand::Reg(RegOperand::from(Reg::NONE).with(RegFlags::DEBUG));
            }
        }
    }
}

/// The SGPR that keeps EXEC around whole-wave spills was taken from the top. Now that the others
/// are allocated, a lower one may be free.
fn lower_exec_copy(cx: &Context, func: &mut Function, usage: &Usage, reserved: &Reserved) {
    let lowest = usage.unused(reserved, cx.target.wave().mask_class, RegUnits::default()).next();
    if let (Some(lowest), Some(copy)) = (lowest, &mut func.info.sgpr_for_exec_copy)
        && lowest.bank() == Bank::Sgpr
        && lowest.index() < copy.index()
    {
        *copy = lowest;
    }
}
