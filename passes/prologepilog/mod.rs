//! `prologepilog`: lays out the stack frame, writes the code that builds and removes it, and turns each stack
//! object's name into an address.
//!
//! The stack grows upwards. Offsets are bytes of one lane; with buffer scratch, SP and FP count bytes of the wave.
//!
//! ```text
//!   SP in the body  ──▶ ┌────────────────────────────────┐
//!                       │ padding, outgoing arguments    │
//!                       │ emergency slots, if in reach   │
//!                       │ whole-wave VGPRs, FP, BP       │  in order of creation
//!                       │ locals and spill slots         │
//!                       │ emergency slots, otherwise     │
//!                       │ callee-saved VGPRs             │  the highest register lowest
//!                       │ incoming arguments             │  fixed objects
//!   FP              ──▶ └────────────────────────────────┘
//!                         padding, in a realigned frame
//!   SP on entry, BP ──▶
//! ```
//!
//! A function with no FP leaves SP where it was. A kernel, a shader or a chain function starts at address 0.

mod call_frames;
mod debug;
mod emit;
mod ends;
mod limits;
mod lowering;
mod plan;
mod resolve;
mod spill;
mod survey;

use self::ends::Ends;
use self::lowering::Lowering;
use self::plan::{FramePlan, Role, Saves};
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, InstId, Props};
use crate::pipeline::{Analyses, Pass, Stage};

pub const PASS: Pass = Pass {
    name: "prologepilog",
    summary: "Lay out the stack frame, insert prologues and epilogues, and resolve frame indices",
    stage: Stage::Frame,
    follows: None,
    needs: Props::empty(),
    sets: Props::empty(),
    clears: Props::empty(),
    analyses: &[],
    run,
};

type Result<T = (), E = Diagnostic> = std::result::Result<T, E>;

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result {
    require_allocation(func)?;
    let Some(ends) = Ends::take(cx, func)? else { return Ok(()) };
    let mut lowering = Lowering::new(cx, func);
    lowering.check_objects()?;
    lowering.lower_call_frames()?;
    let parameters = lowering.lift_parameter_values(ends.prologue);

    let role = Role::of(cx, lowering.func);
    let saves = Saves::choose(&mut lowering)?;
    // A spill that finds a spare register gives up its slot, so these go in before the frame has a size to plan with.
    if role != Role::Naked {
        lowering.spill_callee_saved(&ends, &saves.callee_saved.block_masks);
    }
    lowering.park_spills()?;
    lowering.lay_out(&saves);

    let plan = FramePlan::new(&lowering, role, saves)?;
    emit::prologue_and_epilogues(&mut lowering, &plan, &ends)?;
    lowering.put_back(ends.prologue, parameters);
    lowering.lower_set_aside_registers();
    lowering.resolve_frame_indices()?;
    lowering.reserved.settle(lowering.func);
    plan.warn_if_large(cx, lowering.func);
    Ok(())
}

/// Only a virtual register that is in use matters, whatever the header declares or denies.
fn require_allocation(func: &Function) -> Result {
    let names_virtual =
        |&inst: &InstId| func[inst].regs().any(|operand| operand.reg.virt().is_some());
    match (!func.vregs.is_empty()).then(|| func.all_insts().find(names_virtual)).flatten() {
        Some(inst) => Err(Diagnostic::error(
            "prologepilog runs after register allocation, but this names a virtual register",
        )
        .at(func[inst].span)),
        None => Ok(()),
    }
}
