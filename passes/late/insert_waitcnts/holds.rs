//! What an instruction leaves running, and the registers that this holds.

use super::events::{self, Events, LOAD_COUNTERS};
use super::lds;
use super::scoreboard::{Place, Scoreboard};
use crate::analysis::access::Access;
use crate::mir::{Function, InstId, Operand, RegOperand};
use crate::target::{Counter, InstKind, OpName, PhysReg};

pub fn record(board: &mut Scoreboard, func: &Function, id: InstId, it: Access, started: Events) {
    let machine = board.machine;
    if it.is_call() {
        board.pass(machine.wait_for_results());
        return board.assume_stores();
    }
    for event in started.iter() {
        let Some(counter) = machine.counter_of(event) else { continue };
        board.start(counter, event);
        let is_load = LOAD_COUNTERS.contains(&counter);
        let paths = if is_load { machine.return_paths(it) } else { 0 };
        for (index, operand) in it.inst.operands.iter().enumerate() {
            if let Operand::Reg(operand) = operand
                && let Some(reg) = operand.reg.phys()
                && is_held(it, event, counter, index, operand, reg)
            {
                Place::units(machine.tracked(reg))
                    .for_each(|unit| board.hold(unit, counter, paths));
            }
        }
        if it.may_store()
            && (it.is(InstKind::DS) && counter == Counter::Ds || it.loads_to_lds() && is_load)
        {
            lds::record(board, func, id, counter);
        }
    }
    if started.contains(Events::GDS) {
        board.hold(Place::Gds, Counter::Ds, 0);
    } else if started.contains(Events::BARRIER_SCC) {
        board.hold_scc(id);
    } else if started.contains(Events::LDS) && events::reaches_vector_memory(it) && !it.is_lds_dma()
    {
        board.hold(Place::Flat, Counter::Load, 0);
        board.hold(Place::Flat, Counter::Ds, 0);
    } else if let Some(count) = it.immediate(OpName::Waitexp) {
        board.pass_count(Counter::Exp, count as u32);
    }
}

fn is_held(
    it: Access,
    event: Events,
    counter: Counter,
    index: usize,
    operand: &RegOperand,
    reg: PhysReg,
) -> bool {
    let is_any_of =
        |names: &[OpName]| names.iter().any(|&name| it.desc.index_of(name) == Some(index));
    // A memory instruction's implicit definitions are there for liveness alone.
    let is_result = operand.is_def() && !operand.is_implicit();
    match counter {
        Counter::Exp => match event {
            Events::GDS_DATA if it.may_load_or_store() => {
                is_any_of(&[OpName::Addr])
                    || it.may_store() && is_any_of(&[OpName::Data0, OpName::Data1])
            }
            Events::STORE_DATA => index == 0,
            Events::LDS_DIRECT => is_any_of(&[OpName::Vdst]),
            _ => reg.is_vector() && (operand.is_use() || it.is(InstKind::EXP)),
        },
        Counter::X => operand.is_use(),
        Counter::VaVdst => operand.is_def() && reg.is_vector(),
        Counter::VmVsrc => operand.is_use() && reg.is_vector(),
        Counter::Load | Counter::Sample | Counter::Bvh => is_result && reg.is_vector(),
        Counter::Ds | Counter::Km | Counter::Store => is_result,
    }
}
