//! `prologepilog`: LLVM's `PrologEpilogInserter`, with the target's `SIFrameLowering` and
//! `SIRegisterInfo::eliminateFrameIndex`. It lays out the stack frame, writes the code that builds
//! and removes it, and turns each frame index into an address.
//!
//! The stack grows upwards. Offsets are bytes of one lane; with buffer scratch, SP and FP count
//! bytes of the wave.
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
//! A function with no FP leaves SP where it was. A kernel, a shader or a chain function starts at
//! address 0.

mod blocks;
mod call_frames;
mod debug;
mod eliminate;
mod emit;
mod limits;
mod place;
mod plan;
mod registers;
mod repair;
mod spill;
mod survey;

use self::blocks::SaveRestoreBlocks;
use self::plan::{FramePlan, Role, Saves};
use self::registers::Registers;
use self::spill::{Bases, Spiller};
use self::survey::Survey;
use crate::analysis::stack::StackRules;
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function};
use crate::pipeline::{Analyses, Pass, Stage};

pub const PASS: Pass = Pass::new(
    "prologepilog",
    "Lay out the stack frame, insert prologues and epilogues, and resolve frame indices",
    Stage::Frame,
    run,
);

type Result<T = (), E = Diagnostic> = std::result::Result<T, E>;

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result {
    func.require_allocation(PASS.name)?;
    let Some(blocks) = SaveRestoreBlocks::take(cx, func)? else { return Ok(()) };
    limits::check_objects(cx, func)?;
    let (role, rules) = (Role::of(cx, func), StackRules::of(cx, func));
    let (mut survey, usage) = Survey::of(cx, func);
    let mut registers = Registers::new(cx, func, usage);
    let parameters = debug::lift_parameter_values(cx, func, blocks.prologue);
    let sp_copy = repair::body(cx, func, &rules, &blocks, &mut survey, &mut registers)?;
    call_frames::lower(cx, func, &rules, &survey, &mut registers.usage)?;

    let mut saves = Saves::choose(cx, func, &rules, &survey, &mut registers)?;
    // A spill that finds a spare register gives up its slot, so these go in before the layout.
    if role != Role::Naked {
        saves.callee_saved.insert_spills(cx, func, &registers.reserved, &blocks);
    }
    let mut spiller = Spiller::new(cx, func, rules, registers, saves.exposure.clone());
    spiller.spill_to_other_bank()?;
    let relay = plan::secure_relay(&mut spiller, &blocks, &mut saves);
    let emergency = plan::lay_out(cx, spiller.func, &rules, &saves);
    spiller.scavenger.set_slots(&emergency);

    let plan = FramePlan::new(cx, spiller.func, &rules, &survey, saves, sp_copy)?;
    spiller.bases = Bases { is_raised: plan.raises_fp(), ..Bases::of(&rules, spiller.func) };
    emit::prologue_and_epilogues(&mut spiller, &plan, &blocks)?;
    debug::put_back(spiller.func, blocks.prologue, parameters);
    plan::lower_set_aside_registers(cx, spiller.func, &mut spiller.registers, relay);
    eliminate::frame_indices(&mut spiller)?;
    spiller.registers.reserved.settle(spiller.func);
    plan.warn_if_large(cx, spiller.func);
    Ok(())
}
