//! A second walk, over llc's waits, that counts as the hardware does and adds what is missing.

use rustc_hash::FxHashMap;

use super::events::{self, Events};
use super::gap::{self, Gap};
use super::scoreboard::{Place, Scoreboard};
use super::{holds, lds, needs};
use crate::analysis::access::Access;
use crate::mir::{BlockId, Function, InstId, MemOperand, RegOperand, Symbol};
use crate::target::{Counter, Generation, InstKind, InstProps, LlcFault, Wait};

/// The parts of LDS that the function loads to, as alias scopes tell them apart.
#[derive(Default)]
pub struct Auditor {
    parts: Vec<Option<MemOperand>>,
    numbers: FxHashMap<Option<Symbol>, u32>,
    /// It loads to LDS with an instruction that llc also counts in `lgkmcnt`.
    has_miscounted_load: bool,
}

impl Auditor {
    pub fn walk(&mut self, board: &mut Scoreboard, func: &mut Function, block: BlockId) {
        let (machine, cx) = (board.machine, board.machine.cx);
        let mut next = func.first_inst(block);
        while let Some(id) = next {
            next = func.next_inst(id);
            let it = Access::of(cx, func, id);
            if let Some(form) = machine.form_of(it.inst.opcode).filter(|_| machine.is_wait(it)) {
                board.pass(form.decode(gap::count_operand(func, id)));
            } else if !it.has(InstProps::META) {
                for (fault, wait) in self.missing(board, func, it) {
                    if wait != Wait::NONE && !cx.repeats(fault, func, Some(func[id].span)) {
                        Gap::before(machine, func, func.before(id)).settle(board, func, wait);
                    }
                }
                self.record(board, func, id);
            }
        }
    }

    fn missing(
        &self,
        board: &mut Scoreboard,
        func: &Function,
        it: Access,
    ) -> [(LlcFault, Wait); 2] {
        let mut registers = Wait::NONE;
        if needs::heeds_operands(it) {
            for operand in it.inst.regs().filter(|operand| operand.is_def() || operand.reads()) {
                let mut own = Wait::NONE;
                needs::await_operand(board, it, operand, &mut own);
                if follows_in_lds(board, it, operand) {
                    own.take(Counter::Ds);
                }
                registers.join(own);
            }
        } else if it.is_call() {
            needs::await_callee(board, it, &mut registers);
        }
        let is_in_doubt = |&(counter, _): &_| matches!(counter, Counter::Load | Counter::Ds);
        let fault = match self.has_miscounted_load && !registers.has(Counter::Load) {
            true => LlcFault::LdsLoadInLgkmcnt,
            false => LlcFault::FlatTakenInOrder,
        };
        [
            (fault, registers.iter().filter(is_in_doubt).collect()),
            (LlcFault::LdsLoadNotAwaited, self.loads_to_await(board, func, it)),
        ]
    }

    /// Every load that may write what the instruction uses. Only alias scopes can rule one out.
    fn loads_to_await(&self, board: &Scoreboard, func: &Function, it: Access) -> Wait {
        let (cx, mut wait) = (board.machine.cx, Wait::NONE);
        let uses_lds = it.may_load_or_store()
            && (it.is(InstKind::DS) && !events::is_gds(it) || it.is_generic_flat());
        if !uses_lds || board.age(Place::Lds, Counter::Load).is_none() {
            return wait;
        }
        for (part, target) in (0..).zip(&self.parts) {
            let meets = |used: &MemOperand| {
                events::may_be_lds(used)
                    && !target.is_some_and(|it| cx.scopes_part(func, used, &it))
            };
            if it.inst.memory.is_empty() || it.inst.memory.iter().any(meets) {
                board.await_place(Place::LdsPart(part), &[Counter::Load], &mut wait);
            }
        }
        wait
    }

    fn record(&mut self, board: &mut Scoreboard, func: &Function, id: InstId) {
        let machine = board.machine;
        let it = Access::of(machine.cx, func, id);
        let mut started = machine.events_started_by(func, it);
        if it.is_lds_dma() {
            self.has_miscounted_load |= started.contains(Events::LDS);
            started -= Events::LDS;
        }
        let is_unordered = machine.cx.target.generation() < Generation::Gfx10
            && started.contains(Events::VMEM | Events::LDS);
        if is_unordered {
            let results =
                it.inst.defs().filter(|it| !it.is_implicit()).filter_map(|it| it.reg.phys());
            return results.flat_map(Place::units).for_each(|unit| board.hold_until_zero(unit));
        }
        holds::record(board, func, id, it, started);
        if it.loads_to_lds() && started.contains(Events::VMEM) {
            let target = lds::store_of(func, id).copied();
            let part =
                *self.numbers.entry(target.and_then(|it| it.metadata)).or_insert_with(|| {
                    self.parts.push(target);
                    self.parts.len() as u32 - 1
                });
            board.hold(Place::LdsPart(part), Counter::Load, 0);
        }
    }
}

/// Reads of LDS write their results in order, though llc waits between them.
fn follows_in_lds(board: &Scoreboard, it: Access, operand: &RegOperand) -> bool {
    let units = || operand.reg.phys().into_iter().flat_map(Place::units);
    operand.is_def()
        && it.is(InstKind::DS)
        && !events::is_gds(it)
        && !board.has_pending(Events::GDS)
        && board.age(Place::Flat, Counter::Ds).is_none()
        && !units().any(|unit| board.is_held_until_zero(unit, Counter::Ds))
}
