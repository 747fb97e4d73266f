//! What must have finished before an instruction may run.

use rustc_hash::FxHashMap;

use super::events::{self, Events, LOAD_COUNTERS};
use super::scoreboard::{Place, Scoreboard};
use super::{lds, vccz};
use crate::analysis::access::Access;
use crate::analysis::dominators::PostDominators;
use crate::mir::{BlockId, Function, InstId, MemBase, MemFlags, MemOperand, Operand, RegOperand};
use crate::target::{Counter, Generation, InstKind, OpName, PhysReg, Wait, feature, op, reg};

/// The message that ends a geometry shader's output before gfx11.
const GS_DONE: i64 = 3;

/// Whether the instruction's operands count for [`before`].
pub fn heeds_operands(it: Access) -> bool {
    !it.is_call() && !events::is_return(it) && !is_end(it)
}

pub fn is_end(it: Access) -> bool {
    matches!(it.inst.opcode, op::S_ENDPGM | op::S_ENDPGM_SAVED)
}

pub fn before(
    board: &mut Scoreboard,
    scalar_reads: &mut ScalarReads,
    func: &Function,
    id: InstId,
    it: Access,
) -> Wait {
    let mut wait = of_opcode(board, func, id, it);
    if heeds_operands(it) {
        if !it.inst.memory.is_empty() {
            if scalar_reads.is_overwritten(func, id) {
                wait.add(board.machine.scalar, 0);
            }
            lds::await_writes(board, func, it, &mut wait);
        }
        if !board.holds_nothing() {
            it.inst.regs().for_each(|operand| await_operand(board, it, operand, &mut wait));
        }
    }
    if wait == Wait::NONE {
        return wait;
    }
    board.simplify(&mut wait, Wait::NONE);
    // The hardware keeps ALU instructions in order among themselves, and translations too.
    if it.is(InstKind::VALU) {
        wait.take(Counter::VaVdst);
    }
    if it.is(Access::VECTOR_MEMORY)
        && !events::is_buffer_cache_control(it)
        && let Some(count) = wait.take(Counter::X)
    {
        board.pass_count(Counter::X, count);
    }
    wait
}

fn of_opcode(board: &mut Scoreboard, func: &Function, id: InstId, it: Access) -> Wait {
    let (machine, target) = (board.machine, board.machine.cx.target);
    let first = |id: InstId| func[id].operands.first().and_then(Operand::imm);
    let mut wait = Wait::NONE;
    match it.inst.opcode {
        op::BUFFER_WBINVL1
        | op::BUFFER_WBINVL1_SC
        | op::BUFFER_WBINVL1_VOL
        | op::BUFFER_GL0_INV
        | op::BUFFER_GL1_INV => wait.add(Counter::Load, 0),
        op::S_SENDMSG | op::S_SENDMSGHALT
            if target.generation() < Generation::Gfx11
                && first(id).is_some_and(|message| message & 0xf == GS_DONE) =>
        {
            wait.add(Counter::Load, 0);
        }
        // An exception could not be served while the wave is held.
        op::S_BARRIER
            if !target.has(feature::AUTO_WAITCNT_BEFORE_BARRIER)
                && !target.has(feature::BACK_OFF_BARRIER) =>
        {
            wait = machine.wait_for_results();
            wait.add(Counter::Store, 0);
        }
        op::S_BARRIER_WAIT => {
            let is_signal =
                |&writer: &InstId| func[writer].opcode == op::S_BARRIER_SIGNAL_ISFIRST_IMM;
            if board.scc_writer.filter(is_signal).is_some_and(|signal| first(signal) == first(id)) {
                board.finish_barrier_signal();
            }
        }
        _ if events::is_return(it) => {
            wait = machine.wait_for_results();
            // An invalidation writes no register.
            if machine.has_split_counters && !board.has_pending(Events::VMEM) {
                wait.take(Counter::Load);
            }
        }
        _ if it.is_call() => {
            await_callee(board, it, &mut wait);
            return wait;
        }
        _ if events::is_always_gds(it) => {
            let age = board.age(Place::Gds, Counter::Ds);
            age.into_iter()
                .for_each(|it| wait.add(Counter::Ds, board.within_field(Counter::Ds, it)));
        }
        _ if vccz::is_read_by(it)
            && vccz::loads_corrupt(target)
            && board.has_pending(Events::SMEM) =>
        {
            wait.add(Counter::Ds, 0);
        }
        _ => {}
    }
    if board.has_pending(Events::READ_EXEC_LATE) && func.modifies(machine.cx.release, id, reg::EXEC)
    {
        wait.add(Counter::Exp, 0);
    }
    wait
}

/// A call needs only its address and its link register. The callee waits for all else.
pub fn await_callee(board: &Scoreboard, it: Access, wait: &mut Wait) {
    let callee = it.named(OpName::Src0).and_then(Operand::phys);
    let link = it.named(OpName::Dst).and_then(Operand::phys).filter(|_| callee.is_some());
    for unit in callee.into_iter().chain(link).flat_map(Place::units) {
        board.await_place(unit, &[board.machine.scalar], wait);
    }
}

pub fn await_operand(board: &mut Scoreboard, it: Access, operand: &RegOperand, wait: &mut Wait) {
    use Counter::*;
    let Some(reg) = operand.reg.phys().map(|reg| board.machine.tracked(reg)) else { return };
    let is_kept_half =
        operand.is_use() && operand.tied.is_some() && it.is(InstKind::TIED_SOURCE_NOT_READ);
    // Such an operand is there for liveness alone.
    if is_kept_half || reg.is_vector() && operand.is_implicit() && it.may_load_or_store() {
        return;
    }
    if reg == reg::SCC && operand.is_def() {
        board.await_scc_as_translation(wait);
    }
    let counters: &[Counter] = match (reg.is_vector(), operand.is_def()) {
        (false, false) => &[Ds, Km],
        (false, true) => &[Ds, Km, X],
        (true, false) if board.has_pending(Events::LDS_DIRECT) => &[Ds, VaVdst, Exp],
        (true, false) => &[Ds, VaVdst],
        (true, true) => &[Ds, VaVdst, Exp, X, VmVsrc],
    };
    let awaits_loads = reg.is_vector() && !(operand.is_def() && lands_in_order(board, it, reg));
    for unit in Place::units(reg) {
        board.await_place(unit, counters, wait);
        if awaits_loads {
            board.await_place(unit, &LOAD_COUNTERS, wait);
            board.forget_return_paths(unit);
        }
    }
}

/// Whether the instruction's write to `reg` must come after those of the pending loads.
fn lands_in_order(board: &Scoreboard, it: Access, reg: PhysReg) -> bool {
    let own = board.machine.return_paths(it);
    own != 0
        && board.machine.cx.target.has(feature::VMEM_WRITE_VGPR_IN_ORDER)
        && match board.return_paths(reg) {
            0 => true,
            earlier => earlier == own && own.is_power_of_two(),
        }
}

/// The addresses that scalar loads have read. A store may overtake such a load.
#[derive(Default)]
pub struct ScalarReads {
    /// The block of the first. All addresses that are no IR values count as one.
    blocks: FxHashMap<MemBase, BlockId>,
    post_dominators: Option<PostDominators>,
}

impl ScalarReads {
    pub fn record(&mut self, func: &Function, id: InstId) {
        for memory in func[id].memory.iter().filter(|it| !it.flags.contains(MemFlags::INVARIANT)) {
            self.blocks.entry(ir_value(memory)).or_insert(func.block_of(id));
        }
    }

    /// An address is forgotten at a store that every path from its load passes.
    fn is_overwritten(&mut self, func: &Function, id: InstId) -> bool {
        let mut is_met = false;
        for memory in func[id].memory.iter().filter(|it| it.flags.contains(MemFlags::STORE)) {
            let Some(&read_in) = self.blocks.get(&ir_value(memory)) else { continue };
            is_met = true;
            if read_in == func.block_of(id)
                || (self.post_dominators.get_or_insert_with(|| PostDominators::of(func)))
                    .post_dominates(func, func.block_of(id), read_in)
            {
                self.blocks.remove(&ir_value(memory));
            }
        }
        is_met
    }
}

pub fn ir_value(memory: &MemOperand) -> MemBase {
    match memory.base {
        MemBase::Value(_) | MemBase::Global(_) | MemBase::Constant(_) => memory.base,
        _ => MemBase::Unknown,
    }
}
