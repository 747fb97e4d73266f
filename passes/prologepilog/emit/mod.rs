//! Writes prologues and epilogues from the plan.

mod descriptor;
mod edge;
mod entry;
mod epilogue;
mod flat_scratch;
mod prologue;

use super::Result;
use super::ends::Ends;
use super::lowering::Lowering;
use super::plan::{FramePlan, Role};

pub fn prologue_and_epilogues(lowering: &mut Lowering, plan: &FramePlan, ends: &Ends) -> Result {
    match plan.role {
        Role::Naked => Ok(()),
        Role::Entry => entry::emit(lowering, plan, ends.prologue),
        Role::Chain | Role::Callable | Role::WholeWave => {
            let callers = lowering.scavenger.callers_values(lowering.func).clone();
            prologue::emit(lowering, plan, &callers, ends.prologue)?;
            ends.epilogues
                .iter()
                .try_for_each(|&block| epilogue::emit(lowering, plan, &callers, block))
        }
    }
}
