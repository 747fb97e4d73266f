//! Writes prologues and epilogues from the plan.

mod descriptor;
mod edge;
mod entry;
mod epilogue;
mod flat_scratch;
mod prologue;

pub use self::descriptor::lower_descriptor;
pub use self::prologue::whole_wave_setup;
use super::Result;
use super::blocks::SaveRestoreBlocks;
use super::plan::{FramePlan, Role};
use super::spill::Spiller;

pub fn prologue_and_epilogues(
    spiller: &mut Spiller,
    plan: &FramePlan,
    blocks: &SaveRestoreBlocks,
) -> Result {
    match plan.role {
        Role::Naked => Ok(()),
        Role::Entry => entry::emit(spiller, plan, blocks.prologue),
        Role::Chain | Role::Callable | Role::WholeWave => {
            let callers = spiller.scavenger.callers_values(spiller.func).clone();
            prologue::emit(spiller, plan, &callers, blocks.prologue)?;
            blocks
                .epilogues
                .iter()
                .try_for_each(|&block| epilogue::emit(spiller, plan, &callers, block))
        }
    }
}
