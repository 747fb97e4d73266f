//! SP in a function whose body moves it, for a dynamic alloca or `llvm.stackrestore`.

use rustc_hash::FxHashMap;

use super::super::spill::Spill;
use super::Repairer;
use crate::analysis::dataflow::{Direction, Problem, solve};
use crate::mir::{BlockId, Context, FrameIndex, Function, InstId, Operand};
use crate::target::{LlcFault, PhysReg, Release, op};

/// Whether an epilogue copies SP back from FP or BP, which undoes whatever the body did to it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SpCopy {
    AsRelease,
    Needed,
}

impl SpCopy {
    pub fn is_made(self, release: Release) -> bool {
        self == Self::Needed || release.restores_sp_by_copy()
    }
}

impl Repairer<'_, '_, '_> {
    pub fn keep_stack_pointer(&mut self) -> SpCopy {
        let (cx, func, rules) = (self.cx, &*self.func, self.rules);
        let (sp, frame) = (func.info.stack_pointer, &func.frame);
        if rules.starts_at_zero() || !self.copies.registers.usage.is_written(sp) {
            return SpCopy::AsRelease;
        }
        let will_have_size = frame.has_live_objects() || !func.info.wwm_reserved_regs.is_empty();
        let can_copy = will_have_size
            && (frame.has_calls || rules.has_frame_pointer(frame))
            && (!rules.realigns(frame) || rules.has_base_pointer(frame));
        if can_copy && cx.release.restores_sp_by_copy() {
            return SpCopy::AsRelease;
        }
        let Some(exit) = exit_with_moved_sp(cx, func, &self.survey.exits) else {
            return SpCopy::AsRelease;
        };
        let span = func[exit].span;
        if cx.repeats(LlcFault::StackPointerNotRestored, self.func, Some(span)) {
            return SpCopy::AsRelease;
        }
        if can_copy {
            return SpCopy::Needed;
        }
        let start = self.func.start_of(self.blocks.prologue);
        let copy = self.copies.make(cx, self.func, start, sp);
        for &block in &self.blocks.epilogues {
            let end = cx.first_terminator(self.func, block);
            copy.restore(cx, self.func, end, sp);
        }
        SpCopy::AsRelease
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Register(PhysReg),
    Slot(FrameIndex),
}

/// `(SP + offset) >> shift`, of the SP with which the body starts.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Derived {
    offset: i32,
    shift: i64,
}

/// What each holder has: as a whole, or in one lane.
type State = FxHashMap<(Holder, Option<i64>), Derived>;

/// An exit at which the body cannot be seen to have put SP back itself.
fn exit_with_moved_sp(cx: &Context, func: &Function, exits: &[InstId]) -> Option<InstId> {
    let sp = (Holder::Register(func.info.stack_pointer), None);
    let ends = solve(func, &Tracking { cx, func }).outputs;
    exits.iter().copied().find(|&exit| {
        let end = ends[func.block_of(exit)].as_ref();
        end.is_some_and(|state| state.get(&sp) != Some(&Derived::default()))
    })
}

/// Follows SP through copies, spills and the arithmetic of `llvm.stacksave`.
struct Tracking<'t> {
    cx: &'t Context<'t>,
    func: &'t Function,
}

impl Problem for Tracking<'_> {
    /// None until the block is reached.
    type Fact = Option<State>;

    const DIRECTION: Direction = Direction::Forward;

    fn seed(&self, block: BlockId) -> Self::Fact {
        let sp = (Holder::Register(self.func.info.stack_pointer), None);
        (Some(block) == self.func.entry()).then(|| State::from_iter([(sp, Derived::default())]))
    }

    fn join(&self, input: &mut Self::Fact, output: &Self::Fact) {
        match (input.as_mut(), output) {
            (Some(ours), Some(theirs)) => ours.retain(|at, value| theirs.get(at) == Some(value)),
            (None, _) => input.clone_from(output),
            (_, None) => {}
        }
    }

    fn transfer(&self, block: BlockId, fact: &mut Self::Fact) {
        let Some(state) = fact else { return };
        self.func.insts(block).for_each(|inst| step(self.cx, self.func, inst, state));
    }
}

fn step(cx: &Context, func: &Function, id: InstId, state: &mut State) {
    let inst = &func[id];
    let register = |index: usize| inst.operands.get(index)?.phys().map(Holder::Register);
    let constant = inst.operands.get(2).and_then(Operand::imm);
    let source = |lane| state.get(&(register(1)?, lane)).copied();
    let shifted = |sign: i64| {
        let Derived { offset, shift } = source(None)?;
        let shift = shift.checked_add(constant?.checked_mul(sign)?)?;
        (0..32).contains(&shift).then_some(Derived { offset, shift })
    };
    let plus = |sign: i32| {
        let Derived { offset, shift } = source(None)?;
        let addend = (constant? as i32).wrapping_mul(sign) << shift;
        Some(Derived { offset: offset.wrapping_add(addend), shift })
    };
    let contents = |from: Option<Holder>| -> Vec<_> {
        let held = state.iter().filter(|((holder, _), _)| Some(*holder) == from);
        held.map(|(&(_, lane), &value)| (lane, value)).collect()
    };
    let whole = |value: Option<Derived>| Vec::from_iter(value.map(|value| (None, value)));
    let slot = inst.operands.iter().find_map(Operand::frame_index).map(Holder::Slot);
    let (written, values) = match inst.opcode {
        op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN => return,
        op::COPY | op::WWM_COPY | op::S_MOV_B32 | op::V_MOV_B32_e32 | op::V_READFIRSTLANE_B32 => {
            (register(0), contents(register(1)))
        }
        op::S_LSHR_B32 => (register(0), whole(shifted(1))),
        op::S_LSHL_B32 => (register(0), whole(shifted(-1))),
        op::S_ADD_I32 | op::S_ADD_U32 => (register(0), whole(plus(1))),
        op::S_SUB_I32 | op::S_SUB_U32 => (register(0), whole(plus(-1))),
        op::SI_RESTORE_S32_FROM_VGPR => (register(0), whole(source(constant))),
        op::SI_SPILL_S32_TO_VGPR => {
            let mut lanes = contents(register(0));
            lanes.retain(|&(lane, _)| lane.is_some() && lane != constant);
            lanes.extend(source(None).map(|value| (constant, value)));
            (register(0), lanes)
        }
        opcode if Spill::of(opcode, cx.desc(inst)).is_none() => (None, Vec::new()),
        _ if inst.leading_defs() == 0 => (slot, contents(register(0))),
        _ => (register(0), contents(slot)),
    };
    state.retain(|&(holder, _), _| match holder {
        _ if Some(holder) == written => false,
        // No call's mask lists SP, yet every callee keeps it.
        Holder::Register(reg) if reg == func.info.stack_pointer => !inst.writes(reg),
        Holder::Register(reg) => !func.modifies(cx.release, id, reg),
        Holder::Slot(_) => true,
    });
    if let Some(holder) = written {
        state.extend(values.into_iter().map(|(lane, value)| ((holder, lane), value)));
    }
}
