//! Leaves VGPR indexing on between two accesses at the same index.

use smallvec::SmallVec;

use crate::mir::{BlockId, Context, Function, Inst, InstId, Operand};
use crate::target::{PhysReg, op, reg};

/// How many instructions may lie between the two `S_SET_GPR_IDX_ON`.
const REACH: usize = 20;

/// The `S_SET_GPR_IDX_ON` that is in force, and the first instruction not known to allow it.
#[derive(Clone, Copy)]
struct Open {
    switch: InstId,
    unseen: Option<InstId>,
}

pub fn merge(cx: &Context, func: &mut Function, block: BlockId) {
    let (mut next, mut open, mut distance) = (func.first_inst(block), None, 0);
    while let Some(inst) = next {
        next = func.next_inst(inst);
        distance += 1;
        if func[inst].opcode != op::S_SET_GPR_IDX_ON {
            continue;
        }
        let near = open.filter(|_| distance <= REACH);
        match near.and_then(|open| needless_switches(cx, func, open, inst)) {
            Some(switches) => switches.into_iter().for_each(|switch| _ = func.remove(switch)),
            None => open = Some(Open { switch: inst, unseen: None }),
        }
        open = open.map(|open| Open { unseen: next, ..open });
        distance = 0;
    }
}

/// `second` and what turns indexing off before it, if `open` can stay in force up to there.
fn needless_switches(
    cx: &Context,
    func: &Function,
    open: Open,
    second: InstId,
) -> Option<SmallVec<[InstId; 2]>> {
    let settings = |inst: InstId| {
        func[inst].operands.iter().map(|it| it.as_reg().map_or(*it, |reg| reg.reg.into()))
    };
    if !settings(open.switch).eq(settings(second)) {
        return None;
    }
    let inputs = func[second].operands.first().and_then(Operand::phys).into_iter().chain([reg::M0]);
    let mut switches = SmallVec::new();
    let earlier = std::iter::successors(open.unseen, |&inst| func.next_inst(inst));
    for inst in earlier.take_while(|&inst| inst != second) {
        match func[inst].opcode {
            op::BUNDLE => {}
            op::S_SET_GPR_IDX_MODE => return None,
            op::S_SET_GPR_IDX_OFF => switches.push(inst),
            _ if inputs.clone().any(|reg| func.modifies(cx.release, inst, reg)) => return None,
            op::V_MOV_B32_indirect_read | op::V_MOV_B32_indirect_write if switches.is_empty() => {}
            _ if names_vector_register(&func[inst]) => return None,
            _ => {}
        }
    }
    switches.push(second);
    Some(switches)
}

fn names_vector_register(inst: &Inst) -> bool {
    inst.regs().any(|operand| operand.reg.phys().is_some_and(PhysReg::is_vector))
}
