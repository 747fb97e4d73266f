//! `ADJCALLSTACKUP` and `ADJCALLSTACKDOWN` must pair up along every path.

use super::fault::{Check, Fault, Faults, require};
use crate::analysis::control::Orders;
use crate::mir::{Context, Function, Inst, Operand, Props};
use crate::target::op;

/// The size of the call frame that is open, if one is.
type Open = Option<i64>;

pub fn check(cx: &Context, func: &Function, faults: &mut Faults) {
    let needs_flag = cx.release.demands_adjusts_stack() && !func.props.contains(Props::IS_SSA);
    let mut on_entry: Vec<Option<Open>> = vec![None; func.blocks().len()];
    for block in Orders::of(func).pre {
        let mut open = *on_entry[func[block].number].get_or_insert(None);
        let is_declared = i64::from(func[block].attributes.call_frame_size) == open.unwrap_or(0);
        faults.at_block(
            block,
            require(
                is_declared,
                "`call-frame-size` must be the size of the call frame that is open here",
            ),
        );
        for id in func
            .insts(block)
            .filter(|&id| matches!(func[id].opcode, op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN))
        {
            faults.at_inst(id, step(&func[id], &mut open));
            faults.at_inst(
                id,
                require(
                    func.frame.adjusts_stack || !needs_flag,
                    "a call frame needs `adjustsStack: true`",
                ),
            );
        }
        faults.at_block(
            block,
            require(
                open.is_none() || !cx.is_return_block(func, block),
                "it returns with a call frame open",
            ),
        );
        for successor in func[block].successor_blocks() {
            let agrees = *on_entry[func[successor].number].get_or_insert(open) == open;
            faults.at_block(
                successor,
                require(agrees, "its predecessors disagree on the call frame that is open"),
            );
        }
    }
}

fn step(inst: &Inst, open: &mut Open) -> Check {
    let mut amounts = inst.operands.iter().filter_map(Operand::imm);
    let size = amounts.next().unwrap_or(0);
    if inst.opcode == op::ADJCALLSTACKUP {
        let pushed = amounts.next().unwrap_or(0);
        return require(
            open.replace(size.wrapping_add(pushed)).is_none(),
            "a call frame is open already",
        );
    }
    match open.take() {
        None => require(false, "no call frame is open"),
        Some(opened) if opened != size => {
            Err(Fault::new(format!("the open call frame has {opened} bytes, not {size}")))
        }
        Some(_) => Ok(()),
    }
}
