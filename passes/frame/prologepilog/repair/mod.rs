//! Where the body overwrites a scalar that frame code counts on, makes it keep a copy and put that
//! back. llc does none of this. It comes first, so the rest of the pass sees ordinary instructions.

mod copies;
mod exec;
mod pointers;
mod stack_pointer;

pub use self::stack_pointer::SpCopy;

use self::copies::Copies;
use super::Result;
use super::blocks::SaveRestoreBlocks;
use super::plan::Role;
use super::registers::Registers;
use super::survey::Survey;
use crate::analysis::stack::StackRules;
use crate::mir::{Context, Function};

struct Repairer<'r, 'c, 'a> {
    cx: &'r Context<'a>,
    func: &'r mut Function,
    rules: &'r StackRules,
    blocks: &'r SaveRestoreBlocks,
    survey: &'r Survey,
    copies: Copies<'c>,
}

pub fn body(
    cx: &Context,
    func: &mut Function,
    rules: &StackRules,
    blocks: &SaveRestoreBlocks,
    survey: &mut Survey,
    registers: &mut Registers,
) -> Result<SpCopy> {
    if Role::of(cx, func) == Role::Naked {
        return Ok(SpCopy::AsRelease);
    }
    let copies = Copies::new(registers);
    let mut repairer = Repairer { cx, func, rules, blocks, survey, copies };
    let sp_copy = repairer.keep_stack_pointer();
    repairer.keep_pointers(sp_copy)?;
    repairer.keep_callers_exec()?;
    let Repairer { copies, .. } = repairer;
    if copies.finish(cx, func) {
        let usage;
        (*survey, usage) = Survey::of(cx, func);
        *registers = Registers::new(cx, func, usage);
    }
    Ok(sp_copy)
}
