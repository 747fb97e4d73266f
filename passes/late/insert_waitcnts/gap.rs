//! The waits between two instructions: merges those that are there with what is needed.

use smallvec::SmallVec;

use super::events::Machine;
use super::scoreboard::{Place, Scoreboard};
use crate::analysis::access::Access;
use crate::edit::builder::Builder;
use crate::mir::{Function, InstId, Operand, Position, RegFlags, RegOperand};
use crate::target::{Counter, DepCtr, InstProps, OpName, Opcode, Wait, WaitForm, op, reg};

pub struct Gap {
    pub end: Position,
    pub waits: SmallVec<[InstId; 4]>,
}

/// What the soft waits of a gap ask for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Soft {
    pub wait: Wait,
    pub awaits_lds_loads: bool,
}

impl Machine<'_> {
    pub fn form_of(&self, opcode: Opcode) -> Option<&'static WaitForm> {
        self.forms.iter().find(|form| form.opcode == opcode || form.soft == Some(opcode))
    }

    pub fn is_wait(&self, it: Access) -> bool {
        match it.inst.opcode {
            op::S_WAITCNT_DEPCTR => self.is_expert,
            // With a register, its count is not known.
            op::S_WAITCNT_VSCNT | op::S_WAITCNT_VSCNT_soft => {
                it.inst.operands.first().and_then(Operand::phys) == Some(reg::SGPR_NULL)
            }
            opcode => opcode.is_counter_wait(),
        }
    }
}

impl Gap {
    pub fn empty(end: Position) -> Self {
        Self { end, waits: SmallVec::new() }
    }

    /// The gap with the waits that now stand before `end`.
    pub fn before(machine: &Machine, func: &Function, end: Position) -> Self {
        let earlier = std::iter::successors(func.inst_before(end), |&id| func.prev_inst(id));
        let code =
            earlier.filter(|&id| !machine.cx.desc(&func[id]).props().contains(InstProps::META));
        let mut waits: SmallVec<_> =
            code.take_while(|&id| machine.is_wait(Access::of(machine.cx, func, id))).collect();
        waits.reverse();
        Self { end, waits }
    }

    pub fn soft(&self, machine: &Machine, func: &Function) -> Option<Soft> {
        let none = Soft { wait: Wait::NONE, awaits_lds_loads: false };
        let mut soft = none;
        for &id in &self.waits {
            let opcode = func[id].opcode;
            soft.awaits_lds_loads |= opcode == op::S_WAITCNT_lds_direct;
            if let Some(form) = machine.form_of(opcode).filter(|form| form.opcode != opcode) {
                let counts = form.decode(count_operand(func, id)).iter();
                soft.wait.join(counts.filter(|&(it, count)| count < machine.limits[it]).collect());
            }
        }
        (soft != none).then_some(soft)
    }

    /// Makes the gap wait for `needed`, and moves `board` past it. Gives all that it waits for.
    pub fn settle(self, board: &mut Scoreboard, func: &mut Function, needed: Wait) -> Wait {
        let machine = board.machine;
        let (kept, whole) = match self.waits.is_empty() {
            true => (SmallVec::new(), needed),
            false => self.merge(board, func, needed),
        };
        let mut rest = whole;
        for form in machine.forms {
            if let Some(&(_, id)) = kept.iter().find(|&&(own, _)| own.opcode == form.opcode) {
                reuse(board, func, form, id, &mut rest);
            }
        }
        // An interpolation has a field of its own for `expcnt`.
        if let Some(next) = self.end.before.filter(|_| rest.has(Counter::Exp))
            && let Some(index) = machine.cx.desc(&func[next]).index_of(OpName::Waitexp)
            && let Some(count) = rest.take(Counter::Exp)
        {
            if let Some(Operand::Imm(own)) = func.inst_mut(next).operands.get_mut(index) {
                *own = i64::from(count).min(*own);
            }
            board.pass_count(Counter::Exp, count);
        }
        if rest != Wait::NONE {
            let mut cursor = func.cursor(self.end);
            let later = std::iter::successors(self.end.before, |&id| cursor.func.next_inst(id));
            let code = later.map(|id| &cursor.func[id]).find(|inst| !inst.is_debug());
            cursor.debug_location = code.and_then(|inst| inst.debug_location);
            let mut at = Builder::new(machine.cx, cursor);
            match machine.counts_down {
                true => write_countdown(&mut at, board, rest),
                false => write(&mut at, machine, rest),
            }
            board.pass(rest);
        }
        whole
    }

    /// Keeps the first wait of each form, and gives what they and `needed` come to.
    fn merge(
        &self,
        board: &Scoreboard,
        func: &mut Function,
        mut needed: Wait,
    ) -> (SmallVec<[(&'static WaitForm, InstId); 4]>, Wait) {
        let machine = board.machine;
        let (mut kept, mut hard) = (SmallVec::<[(&WaitForm, _); 4]>::new(), Wait::NONE);
        for &id in &self.waits {
            let opcode = func[id].opcode;
            if opcode == op::S_WAITCNT_lds_direct {
                if !machine.has_split_counters {
                    board.await_place(Place::Lds, &[Counter::Load], &mut needed);
                }
                func.remove(id);
            }
            // gfx12 still has an `S_WAITCNT`, which is left as it is.
            let Some(form) = machine.form_of(opcode) else { continue };
            let mut own = form.decode(count_operand(func, id));
            let is_soft = opcode != form.opcode && machine.optimizes;
            if is_soft && !machine.has_split_counters {
                board.simplify(&mut own, Wait::NONE);
            }
            let is_required = machine.has_split_counters && !is_soft && !is_depctr(form);
            if is_required {
                hard.join(own)
            } else {
                needed.join(own)
            }

            let is_idle = !machine.has_split_counters && !form.counters().any(|it| needed.has(it));
            if kept.iter().any(|(first, _)| first.opcode == form.opcode) || is_soft && is_idle {
                rewrite(machine, func, form, id, None);
            } else {
                kept.push((form, id));
            }
        }
        if machine.has_split_counters {
            let all = needed.iter().chain(hard.iter()).collect();
            board.simplify(&mut needed, all);
        }
        needed.join(hard);
        (kept, needed)
    }
}

/// Lets a wait that is there do its share of `rest`, unless another form would do better.
fn reuse(
    board: &mut Scoreboard,
    func: &mut Function,
    form: &WaitForm,
    id: InstId,
    rest: &mut Wait,
) {
    let machine = board.machine;
    let is_pair = |form: &&WaitForm| form.counters().len() == 2 && !is_depctr(form);
    let pair = machine.forms.iter().filter(is_pair).find(|pair| serves(machine, pair, rest));
    let is_paired = |counter| pair.is_some_and(|pair| pair.counters().any(|it| it == counter));
    let is_outdone = form.counters().len() == 1 && form.counters().all(is_paired);
    if is_outdone || !serves(machine, form, rest) {
        return rewrite(machine, func, form, id, None);
    }
    rewrite(machine, func, form, id, Some(rest));
    for counter in form.counters() {
        rest.take(counter).into_iter().for_each(|count| board.pass_count(counter, count));
    }
}

/// gfx12's forms of two memory counters are used only for both.
fn serves(machine: &Machine, form: &WaitForm, wait: &Wait) -> bool {
    match machine.has_split_counters && !is_depctr(form) {
        true => form.counters().all(|counter| wait.has(counter)),
        false => form.counters().any(|counter| wait.has(counter)),
    }
}

/// Gives a wait new counts, or removes it. `S_WAITCNT_DEPCTR` stays for its other fields.
fn rewrite(
    machine: &Machine,
    func: &mut Function,
    form: &WaitForm,
    id: InstId,
    wait: Option<&Wait>,
) {
    let mut immediate = form.encode(wait.unwrap_or(&Wait::NONE));
    let mut is_idle = wait.is_none();
    if is_depctr(form) {
        immediate |= count_operand(func, id) & i64::from(u32::MAX) & !form.mask();
        is_idle = DepCtr(immediate) == DepCtr::idle(machine.cx.target);
    }
    if is_idle {
        func.remove(id);
        return;
    }
    let mut inst = func.inst_mut(id);
    inst.opcode = form.opcode;
    let count = inst.operands.iter_mut().find(|operand| operand.imm().is_some());
    count.into_iter().for_each(|count| *count = Operand::Imm(immediate));
}

fn is_depctr(form: &WaitForm) -> bool {
    form.opcode == op::S_WAITCNT_DEPCTR
}

pub fn count_operand(func: &Function, id: InstId) -> i64 {
    func[id].operands.iter().find_map(Operand::imm).unwrap_or(0)
}

pub fn write(at: &mut Builder, machine: &Machine, mut wait: Wait) {
    for form in machine.forms {
        if serves(machine, form, &wait) {
            let others = if is_depctr(form) { DepCtr::idle(at.target).0 & !form.mask() } else { 0 };
            let null = RegOperand::from(reg::SGPR_NULL).with(RegFlags::UNDEF);
            let register = (form.opcode == op::S_WAITCNT_VSCNT).then_some(null);
            at.build(form.opcode).args(register).imm(form.encode(&wait) | others).emit();
            form.counters().for_each(|counter| _ = wait.take(counter));
        }
    }
}

/// Writes a wait for each count on the way down, where the counts mean something.
fn write_countdown(at: &mut Builder, board: &Scoreboard, wait: Wait) {
    let machine = board.machine;
    let in_waitcnt = |counter| !machine.has_split_counters && counter != Counter::Store;
    let is_spoiled = wait.iter().any(|(it, _)| in_waitcnt(it) && board.is_out_of_order(it));
    let stays_whole = |&(counter, _): &(Counter, u32)| {
        matches!(counter, Counter::VaVdst | Counter::VmVsrc) || is_spoiled && in_waitcnt(counter)
    };
    write(at, machine, wait.iter().filter(stays_whole).collect());
    for (counter, count) in wait.iter().filter(|it| !stays_whole(it)) {
        let top = if board.is_out_of_order(counter) { 0 } else { board.outstanding(counter) };
        for step in (count..board.within_field(counter, top).max(count + 1)).rev() {
            write(at, machine, Wait::from_iter([(counter, step)]));
        }
    }
}
