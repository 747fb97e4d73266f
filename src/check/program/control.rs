//! Requires that control goes only where the control flow graph says, or out by a known exit.

use super::Line;
use super::action::{self, Action};
use super::header::{NOT_LOWERED, not_lowered};
use crate::check::verdict::{Finding, Kind};
use crate::mir::{AddressKind, BlockId, Context, Function, Inst, IrName, Operand};
use crate::target::InstProps;

/// Afterwards, the state at the end of `block` is the state on each of its edges.
pub fn require_understood(func: &Function, block: BlockId, lines: &[Line]) -> Result<(), Finding> {
    let mut has_branched = false;
    for &(id, action) in lines {
        let inst = &func[id];
        if matches!(action, Action::Pseudo(_)) || action::frame_index(inst).is_some() {
            return Err(not_lowered(inst.span, NOT_LOWERED));
        }
        let mut targets = inst.operands.iter().filter_map(Operand::block);
        let has_effect = inst.defs().next().is_some() || matches!(action, Action::Scratch(..));
        let (kind, why) = match action {
            Action::Unknown => {
                (Kind::UnknownInstruction, format!("the checker does not follow {}", inst.opcode))
            }
            Action::Jump if !is_long_branch(func, block, lines) => {
                (Kind::UnknownExit, "the checker cannot tell where this jumps".into())
            }
            Action::Branch if targets.any(|target| !func.has_edge(block, target)) => {
                (Kind::UnknownExit, "this branches to a block that is not a successor".into())
            }
            _ if has_branched && has_effect && action != Action::Branch => {
                (Kind::UnknownInstruction, "something is written between two branches".into())
            }
            _ => {
                has_branched |= action == Action::Branch;
                continue;
            }
        };
        return Err(Finding::new(kind, inst.span, why));
    }
    Ok(())
}

/// Requires that `block` branches, exits or runs on into a successor, or has a reason not to.
pub fn require_end(
    cx: &Context,
    func: &Function,
    block: BlockId,
    lines: &[Line],
) -> Result<(), Finding> {
    let last = lines.last().map(|&(inst, action)| (&func[inst], action));
    if last.is_some_and(|(inst, action)| stops(cx, inst, action))
        || func.next_block(block).is_some_and(|next| func.has_edge(block, next))
        || may_be_dead_end(cx, func, block, last)
    {
        return Ok(());
    }
    let span = last.map_or(func[block].span, |(inst, _)| inst.span);
    Err(match func.next_block(block) {
        Some(_) => Finding::new(Kind::UnknownExit, span, "this runs on into no successor"),
        None => Finding::new(Kind::UnknownExit, span, "it ends without a return")
            .help("was the file cut short?"),
    })
}

fn stops(cx: &Context, inst: &Inst, action: Action) -> bool {
    matches!(action, Action::Exit(_) | Action::Jump)
        || action == Action::Branch && cx.desc(inst).props().contains(InstProps::BARRIER)
}

/// Branch relaxation adds the distance between two labels to the program counter.
fn is_long_branch(func: &Function, block: BlockId, lines: &[Line]) -> bool {
    let is_label = |operand: &Operand| match operand {
        Operand::Address(address) => address.kind == AddressKind::McSymbol,
        _ => false,
    };
    func[block].successors.len() == 1
        && lines.iter().any(|&(inst, _)| func[inst].operands.iter().any(is_label))
}

/// Whether there is a reason why nothing follows `last`, the end of `block`.
fn may_be_dead_end(
    cx: &Context,
    func: &Function,
    block: BlockId,
    last: Option<(&Inst, Action)>,
) -> bool {
    let never_returns = |operand: &Operand| match operand {
        Operand::Address(callee) => cx
            .module
            .function(&func.names[callee.name])
            .is_some_and(|callee| callee.never_returns()),
        _ => false,
    };
    // A shader with results runs on into the epilogue that the driver appends.
    let runs_into_epilogue = cx.ir.calling_conv.is_shader() && !cx.ir.returns_void;
    may_be_unreachable(cx, func, block)
        || runs_into_epilogue && func.next_block(block).is_none()
        || last.is_some_and(|(inst, action)| {
            action == Action::Trap
                || action == Action::Call && inst.operands.iter().any(never_returns)
        })
}

/// Whether `block` may stand for an `unreachable` of the IR that it was compiled from. Blocks are
/// merged and split, so it need not have that one's name.
fn may_be_unreachable(cx: &Context, func: &Function, block: BlockId) -> bool {
    let Some(returns) = &cx.ir.returns_beside_unreachable else { return false };
    let is_return = func[block].ir_block.is_some_and(|label| match label {
        IrName::Named(name) => returns.contains(&func.names[name].into()),
        IrName::Numbered(number) => returns.contains(&number.to_string().into()),
    });
    let is_compiled = func.entry().is_some_and(|entry| func[entry].ir_block.is_some());
    let has_return = || func.blocks().iter().rev().any(|&block| cx.is_return_block(func, block));
    is_compiled && !is_return && (returns.is_empty() || has_return())
}
