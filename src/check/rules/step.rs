//! Runs a block, step by step.

use super::encoding;
use super::scratch::Author;
use crate::check::checker::Checker;
use crate::check::program::Step;
use crate::check::program::action::{self, Action, Opaque, Pseudo};
use crate::check::state::machine::Shift;
use crate::check::state::places::Class;
use crate::check::state::store::StepId;
use crate::check::values::value::{Op, Traits, Value};
use crate::check::verdict::{Finding, Kind};
use crate::mir::{BlockId, Context, Function, Inst, InstFlags, RegOperand};
use crate::semantics::Transfer;
use crate::target::{InstProps, op};

impl Checker<'_> {
    pub fn run_block(&mut self, block: BlockId) {
        let number = self.world.after[block].number;
        self.after().notice_exec();
        if let Some(before) = self.world.before.filter(|_| self.is_settled) {
            self.before().notice_exec();
            self.forget_dead(before, &before[before.blocks()[number]]);
        }
        self.state.after.shift = Some(Shift::Narrowed);
        self.follow_shift();
        let steps = self.blocks[number].clone();
        for index in steps.clone() {
            self.step = StepId::at(index);
            match (self.steps[index], self.world.before) {
                (Step::Alone(inst, action), _) => self.run_alone(&self.world.after[inst], action),
                (Step::Inserted(inst, action), _) => {
                    self.run_inserted(&self.world.after[inst], action)
                }
                (Step::Paired(old, new, action), Some(before)) => {
                    self.run_paired(before, &before[old], &self.world.after[new], action)
                }
                (Step::Replaced(inst, action), Some(before)) => {
                    self.run_replaced(before, &before[inst], action);
                    let is_last =
                        index + 1 == steps.end || is_untouched(before, self.steps[index + 1]);
                    // The caller's EXEC may be kept in another register than the setup names.
                    if is_last && action != Action::Pseudo(Pseudo::WholeWaveSetup) {
                        self.compare_result(before, &before[inst]);
                    }
                }
                (_, None) => {}
            }
        }
        self.end_prologue();
        self.follow_shift();
    }

    fn end_prologue(&mut self) {
        if !std::mem::replace(&mut self.is_settled, true) {
            self.settle();
        }
    }

    fn run_alone(&mut self, inst: &Inst, action: Action) {
        if matches!(action, Action::Compute(_)) {
            self.require_encodable(inst, encoding::operand_fault);
        }
        self.execute(inst, action, Author::Either);
        self.heed_undef(inst, action);
        self.follow_shift();
    }

    fn run_inserted(&mut self, inst: &Inst, action: Action) {
        self.require_frame_code(inst, action);
        self.require_encodable(inst, encoding::operand_fault);
        self.execute(inst, action, Author::FrameCode);
        self.heed_undef(inst, action);
    }

    fn run_paired(&mut self, before: &Function, old: &Inst, new: &Inst, action: Action) {
        let mut author = Author::Body;
        if action::frame_index(old).is_some() {
            author = Author::BodyInObject;
            self.require_encodable(new, encoding::operand_fault);
            if matches!(action, Action::Scratch(it) if action::transfer(it) == Transfer::Store) {
                self.forget_slot(old);
            }
        } else {
            self.end_prologue();
        }
        if let Action::Exit(exit) = action
            && old.opcode != new.opcode
        {
            self.run_replaced(before, old, Action::Pseudo(Pseudo::WholeWaveExit(exit)));
        }
        if action::result(new) == Some(self.world.after.info.stack_pointer)
            && self.world.has_dynamic_stack
        {
            self.require_stack_top(new);
        }
        self.mend_descriptor(before, old);
        self.compare_reads(before, old, new, action);
        let lane = self.written_lane(new, action);
        self.execute(new, action, author);
        if action == Action::Call {
            self.before().call(before, old);
        }
        self.mirror_writes(old, new, action, lane);
        self.follow_shift();
    }

    /// Runs an instruction of the lowered function.
    fn execute(&mut self, inst: &Inst, action: Action, author: Author) {
        // Frame code may work out an address in some way that the checker does not know.
        let may_compute = || {
            !self.world.cx.desc(inst).props().contains(InstProps::MAY_LOAD)
                && inst.uses().next().is_some()
        };
        let traits = if author == Author::FrameCode && may_compute() {
            Traits::VAGUE
        } else {
            Traits::empty()
        };
        match action {
            Action::Nothing | Action::Pseudo(_) | Action::Unknown => {}
            Action::Branch | Action::Jump | Action::Trap => {
                self.after().renew(inst, action, Opaque::Plain, traits)
            }
            Action::Compute(computation) => self.after().compute(inst, computation, traits),
            Action::Opaque(opaque) => {
                self.notice_flat_access(inst);
                self.after().renew(inst, action, opaque, traits);
            }
            Action::Scratch(memory) => {
                self.require_encodable(inst, encoding::offset_fault);
                self.access(inst, memory, author);
            }
            Action::Call => {
                if let Some(top) = self.require_stack_top(inst) {
                    self.give_up_stack(top);
                }
                self.require_callee_base(inst);
                let func = self.world.after;
                self.after().call(func, inst);
                self.after().renew(inst, action, Opaque::Plain, traits);
            }
            Action::Exit(exit) => self.leave(inst, exit),
        }
        if inst.flags.contains(InstFlags::FRAME_SETUP) || inst.opcode == op::S_CMOVK_I32 {
            self.notice_frame_pointer(inst);
        }
    }

    /// machine-cp may delete a COPY that only `undef` sources read, or that `IMPLICIT_DEF` ends.
    fn heed_undef(&mut self, inst: &Inst, action: Action) {
        let is_unread = |operand: &&RegOperand| match action {
            Action::Compute(_) => {
                operand.is_undef()
                    && operand.is_use()
                    && !operand.is_implicit()
                    && operand.tied.is_none()
            }
            _ => inst.opcode == op::IMPLICIT_DEF && operand.is_def(),
        };
        let mut feeders =
            inst.regs().filter(is_unread).filter_map(|it| self.last_to_write(it.reg.phys()?));
        if feeders.any(|feeder| feeder.opcode == op::COPY) {
            self.after().blur(inst, action);
        }
    }

    fn require_encodable(&mut self, inst: &Inst, fault: fn(&Context, &Inst) -> Option<String>) {
        if let Some(message) = fault(self.world.cx, inst) {
            self.findings.add(Finding::new(Kind::Encoding, inst.span, message));
        }
    }

    #[inline]
    fn follow_shift(&mut self) {
        let Some(shift) = self.state.after.shift.take() else { return };
        if shift == Shift::Widened {
            self.rejoin_unrestored();
            self.rejoin_damaged();
        }
        let has_parted = self.world.convention.has_idle_lanes()
            && self.state.after.running != self.world.entry_exec;
        self.parted = has_parted.then(|| self.state.after.store.clone());
    }

    /// Lanes that come back in mid-block have missed the saves and restores made without them.
    fn rejoin_unrestored(&mut self) {
        let Some(parted) = self.parted.take() else { return };
        for place in self
            .state
            .after
            .store
            .differences(&parted)
            .into_iter()
            .filter(|&place| place == place.of(Class::Running))
        {
            let cell = self.state.after.store.get_mut(place);
            let Value::Entry(owner, traits) = cell.value else { continue };
            let is_saved = self
                .world
                .places
                .register_at(owner)
                .is_some_and(|reg| self.world.convention.is_saved(reg));
            if is_saved
                && traits.contains(Traits::PER_LANE | Traits::UNREAD)
                && parted.get(place).value != cell.value
            {
                cell.value = self.world.terms.apply(Op::Mixed, cell.value, Value::ZERO);
            }
        }
    }
}

/// Whether `step` is an original instruction that needs no frame code before it.
fn is_untouched(before: &Function, step: Step) -> bool {
    let Step::Paired(old, _, action) = step else { return false };
    !matches!(action, Action::Exit(_)) && action::frame_index(&before[old]).is_none()
}
