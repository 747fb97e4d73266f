//! Writes prologues and epilogues from the plan.

mod edge;
mod entry;
mod epilogue;
mod prologue;

use super::Result;
use super::lowering::{Ends, Lowering};
use super::plan::{FramePlan, Role};

pub fn prologues_and_epilogues(lowering: &mut Lowering, plan: &FramePlan, ends: &Ends) -> Result {
    match plan.role {
        Role::Naked => Ok(()),
        Role::Entry => ends.prologues.iter().try_for_each(|&block| entry::emit(lowering, plan, block)),
        Role::Chain | Role::Callable | Role::WholeWave => {
            let callers = lowering.scavenger.callers_values(lowering.func).clone();
            ends.prologues.iter().try_for_each(|&block| prologue::emit(lowering, plan, &callers, block))?;
            ends.epilogues.iter().try_for_each(|&block| epilogue::emit(lowering, plan, &callers, block))
        }
    }
}

/// What a kernel or a chain function sets SP to, if anything there reads it.
fn first_stack_pointer(lowering: &Lowering, plan: &FramePlan) -> Option<i64> {
    let frame = &lowering.func.frame;
    let top = plan.size.wrapping_mul(lowering.cx.target.scratch_scale().into());
    (frame.has_calls || frame.exposes_stack_pointer()).then_some(top.cast_signed())
}
