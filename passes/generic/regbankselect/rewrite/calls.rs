//! A call through a pointer that differs between lanes is made once for each callee.

use rustc_hash::FxHashSet;

use super::super::{Mapped, Mapper};
use crate::edit::generic::Node;
use crate::mir::{Function, Inst, InstId, Reg, RegOperand};
use crate::target::{LlcFault, Opcode, op};

/// The copies of the arguments and the results go into the loop too, and nothing else does.
pub fn call(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let call = &mapper.func[node.id];
    let callee = mapper.func.value(call.operands.get(1)?);
    let Some(callee) = callee.filter(|&callee| !mapper.is_scalar(callee)) else {
        return Some(Mapped);
    };
    let is_among = |reg: Reg, is_def: bool| {
        let is_same =
            |operand: &RegOperand| operand.is_def() == is_def && operand.reg.overlaps(reg);
        reg.phys().is_some() && call.regs().any(is_same)
    };
    let descriptor = Reg::from(mapper.func.info.scratch_rsrc);
    let earlier_loop = mapper.observer.waterfalls.last().map(|waterfall| waterfall.last);
    let before =
        |func: &Function, inst| func.prev_inst(inst).filter(|&it| Some(it) != earlier_loop);
    let (first, to_hoist) =
        outermost_copy(mapper.func, node.id, before, op::ADJCALLSTACKUP, |to, from| {
            is_among(to, false) || from == descriptor
        })?;
    let is_result = |_, from| is_among(from, true);
    let (last, mut to_sink) =
        outermost_copy(mapper.func, node.id, Function::next_inst, op::ADJCALLSTACKDOWN, is_result)?;
    // llc turns these round, which matters only if one reads another.
    if !form_a_chain(mapper.func, &to_sink) || mapper.repeats(LlcFault::ResultsReordered, node.id) {
        to_sink.reverse();
    }

    let (above, below) = (mapper.func.before(first), mapper.func.after(last));
    to_hoist.into_iter().rev().for_each(|inst| mapper.func.move_inst(inst, above));
    to_sink.into_iter().for_each(|inst| mapper.func.move_inst(inst, below));
    mapper.waterfall(first, last, &[callee])
}

fn form_a_chain(func: &Function, insts: &[InstId]) -> bool {
    let written: FxHashSet<Reg> =
        insts.iter().flat_map(|&inst| func[inst].defs()).map(|def| def.reg).collect();
    insts.iter().flat_map(|&inst| func[inst].uses()).any(|src| written.contains(&src.reg))
}

/// Walks from `call` to the `bound` of its sequence. Returns the furthest copy that `belongs` to
/// the call, and the other instructions on the way to it.
fn outermost_copy(
    func: &Function,
    call: InstId,
    step: impl Fn(&Function, InstId) -> Option<InstId>,
    bound: Opcode,
    belongs: impl Fn(Reg, Reg) -> bool,
) -> Option<(InstId, Vec<InstId>)> {
    let is_own_copy = |inst: &Inst| match (inst.opcode, &inst.operands[..]) {
        (op::COPY, [to, from, ..]) => {
            to.as_reg().zip(from.as_reg()).is_some_and(|(to, from)| belongs(to.reg, from.reg))
        }
        _ => false,
    };
    let (mut inst, mut outermost, mut others, mut passed) = (call, call, Vec::new(), Vec::new());
    while func[inst].opcode != bound {
        inst = step(func, inst)?;
        if is_own_copy(&func[inst]) {
            outermost = inst;
            others.append(&mut passed);
        } else {
            passed.push(inst);
        }
    }
    Some((outermost, others))
}
