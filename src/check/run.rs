//! Sweeps over the blocks until the guesses about loops hold, and takes the findings of that last sweep.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::action::{self, Action, Opaque, Pseudo, Transfer};
use super::encoding;
use super::layout::{self, Objects, Private};
use super::machine::{Machine, Mask, Shift, State, World};
use super::merge::{Loop, Merges};
use super::pairing::{Program, Renames, Step};
use super::places::{Class, Place};
use super::scratch::Author;
use super::store::{StepId, Store};
use super::value::{Op, Traits, Value};
use super::verdict::{Finding, Findings, Kind, Verdict};
use crate::mir::{BlockId, Context, Function, Inst, InstFlags};
use crate::target::{InstProps, PhysReg, op};

/// A function may take this many sweeps, or more if all of them come to no more than `STEP_LIMIT` steps.
const SWEEP_LIMIT: usize = 32;
const STEP_LIMIT: usize = 1 << 20;

pub struct Checker<'a> {
    pub world: World<'a>,
    pub steps: Vec<Step>,
    blocks: Vec<Range<usize>>,
    pub renames: Renames,
    /// Each 32-bit register of the original, with its place and that of the register that stands for it.
    pub twins: Vec<(PhysReg, (Place, Place))>,
    pub private: Private,
    pub frame_top: i64,
    pub initial: State,
    pub state: State,
    pub findings: Findings,
    step: StepId,
    /// Whether the prologue is behind us.
    is_settled: bool,
    /// The lowered function's state when lanes were last switched off, or at the start of the block.
    parted: Option<Store>,
}

impl<'a> Checker<'a> {
    pub fn new(cx: &'a Context, before: Option<&'a Function>, after: &'a Function) -> Result<Self, Finding> {
        if !after.vregs.is_empty()
            && after.all_insts().any(|inst| after[inst].regs().any(|reg| reg.reg.virt().is_some()))
        {
            return Err(Finding::new(Kind::NotLowered, after.span, "it still has virtual registers"));
        }
        let objects = before.map(|before| Objects::new(before, after)).unwrap_or_default();
        let program = Program::new(cx, before, after, &objects)?;
        let mut world = World::new(cx, before, after, objects, &program);
        let Program { steps, blocks, renames } = program;
        let twin = |(reg, place)| (reg, (place, world.places.register(renames.of(reg), 0).unwrap_or(place)));
        let twins = world.places.registers().filter(|_| before.is_some()).map(twin).collect();
        let initial = world.initial_state();
        Ok(Self {
            private: world.private_objects(&steps),
            frame_top: layout::frame_top(after),
            state: initial.clone(),
            findings: Findings::default(),
            step: StepId::at(0),
            is_settled: false,
            parted: None,
            world,
            steps,
            blocks,
            renames,
            twins,
            initial,
        })
    }

    pub fn verdict(mut self) -> Verdict {
        let order = reverse_post_order(self.world.after);
        let mut loops = FxHashMap::default();
        for _ in 0..SWEEP_LIMIT.max(STEP_LIMIT / (self.steps.len() + order.len() + 1)) {
            if self.sweep(&order, &mut loops) == Outcome::Held {
                self.check_layout();
                return self.findings.verdict();
            }
        }
        Verdict::Unknown(Finding::new(Kind::Limit, self.world.after.span, "its loops took too many sweeps to settle"))
    }

    pub fn after(&mut self) -> Machine<'_, 'a> {
        Machine { world: &mut self.world, side: &mut self.state.after, step: self.step }
    }

    pub fn before(&mut self) -> Machine<'_, 'a> {
        Machine { world: &mut self.world, side: &mut self.state.before, step: self.step }
    }

    fn check_layout(&mut self) {
        let World { cx, before, after, .. } = self.world;
        if before.is_some() || after.frame.stack_size > 0 {
            layout::check_apart(after, &mut self.findings);
        }
        if let Some(before) = before {
            let base = self.world.terms.spot(self.world.base).filter(|_| !cx.ir.attributes.has("no-realign-stack"));
            self.world.objects.check_kept(before, after, base, &mut self.findings);
        }
    }

    fn sweep(&mut self, order: &[BlockId], loops: &mut FxHashMap<BlockId, Loop>) -> Outcome {
        let func = self.world.after;
        (self.findings, self.is_settled, self.world.base) = (Findings::default(), false, self.world.incoming);
        let mut position = vec![None; func.blocks().len()];
        order.iter().enumerate().for_each(|(index, &block)| position[func[block].number] = Some(index));
        let mut arriving: FxHashMap<BlockId, State> =
            func.entry().map(|entry| (entry, self.initial.clone())).into_iter().collect();
        // For each loop in hand, EXEC on the way in and the state at its head.
        let mut heads: FxHashMap<BlockId, (Mask, State)> = FxHashMap::default();
        let (mut merges, mut outcome) = (Merges::default(), Outcome::Held);
        for (index, &block) in order.iter().enumerate() {
            let Some(state) = arriving.remove(&block) else { continue };
            self.state = state;
            if func[block].predecessors.iter().any(|&from| position[func[from].number] >= Some(index)) {
                let outside = self.state.after.exec(&self.world);
                loops.entry(block).or_default().enter(&mut self.world, &mut merges, &mut self.state);
                heads.insert(block, (outside, self.state.clone()));
            }
            self.run_block(block);
            for next in func[block].successor_blocks() {
                if let Some(((outside, head), guesses)) = heads.get(&next).zip(loops.get_mut(&next)) {
                    if guesses.revise(&mut self.world, *outside, head, &self.state) {
                        outcome = Outcome::Revised;
                    }
                } else if let Some(earlier) = arriving.get_mut(&next) {
                    merges.join(&mut self.world, earlier, &self.state);
                } else {
                    arriving.insert(next, self.state.clone());
                }
            }
        }
        outcome
    }

    fn run_block(&mut self, block: BlockId) {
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
                (Step::Inserted(inst, action), _) => self.run_inserted(&self.world.after[inst], action),
                (Step::Paired(old, new, action), Some(before)) => {
                    self.run_paired(before, &before[old], &self.world.after[new], action)
                }
                (Step::Replaced(inst, action), Some(before)) => {
                    self.run_replaced(before, &before[inst], action);
                    if index + 1 == steps.end || is_untouched(before, self.steps[index + 1]) {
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
        self.follow_shift();
    }

    fn run_inserted(&mut self, inst: &Inst, action: Action) {
        let effects = InstProps::MAY_STORE | InstProps::TERMINATOR | InstProps::CALL;
        let is_unknown = match action {
            Action::Compute(_) | Action::Scratch(..) => false,
            _ => inst.is_inline_asm() || self.world.cx.desc(inst).props().intersects(effects),
        };
        if is_unknown {
            let message =
                format!("the original has no such {}, and the checker does not know its effects", inst.opcode);
            self.findings.add(Finding::new(Kind::UnknownInstruction, inst.span, message));
        }
        self.require_encodable(inst, encoding::operand_fault);
        self.execute(inst, action, Author::FrameCode);
    }

    fn run_paired(&mut self, before: &Function, old: &Inst, new: &Inst, action: Action) {
        let mut author = Author::Body;
        if action::frame_index(old).is_some() {
            author = Author::BodyInObject;
            self.require_encodable(new, encoding::operand_fault);
            if matches!(action, Action::Scratch(Transfer::Store, _)) {
                self.forget_slot(old);
            }
        } else {
            self.end_prologue();
        }
        if old.opcode != new.opcode && matches!(action, Action::Exit(_)) {
            self.before().pseudo(before, old, Pseudo::WholeWaveExit);
        }
        if action::result(new) == Some(self.world.after.info.stack_pointer) && before.frame.has_variable_sized_objects()
        {
            self.require_stack_top(new);
        }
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
        let traits = if author == Author::FrameCode { Traits::VAGUE } else { Traits::empty() };
        match action {
            Action::Nothing | Action::Pseudo(_) => {}
            Action::Compute(computation) => self.after().compute(inst, computation, traits),
            Action::Opaque(opaque) => self.after().renew(inst, action, opaque, traits),
            Action::Scratch(transfer, width) => {
                self.require_encodable(inst, encoding::offset_fault);
                self.access(inst, transfer, width, author);
            }
            Action::Call => {
                if let Some(top) = self.require_stack_top(inst) {
                    self.give_up_stack(top);
                }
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

    /// Objects count from the frame pointer, if the prologue sets one up.
    fn notice_frame_pointer(&mut self, inst: &Inst) {
        let pointer = self.world.after.info.frame_pointer;
        if action::result(inst) == Some(pointer) && !self.is_settled {
            let value = self.after().read(pointer, 0, Class::Running).value;
            self.world.base =
                self.world.terms.shift_right(value, Value::Const(self.world.cx.target.scratch_scale().ilog2()));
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
        let has_parted = self.world.convention.has_idle_lanes() && self.state.after.running != self.world.entry_exec;
        self.parted = has_parted.then(|| self.state.after.store.clone());
    }

    /// Lanes that come back in mid-block have missed the saves and restores made without them.
    fn rejoin_unrestored(&mut self) {
        let Some(parted) = self.parted.take() else { return };
        for place in
            self.state.after.store.differences(&parted).into_iter().filter(|&place| place == place.of(Class::Running))
        {
            let cell = self.state.after.store.get_mut(place);
            let Value::Entry(owner, traits) = cell.value else { continue };
            let is_saved = self.world.places.register_at(owner).is_some_and(|reg| self.world.convention.is_saved(reg));
            if is_saved && traits.contains(Traits::PER_LANE | Traits::UNREAD) && parted.get(place).value != cell.value {
                cell.value = self.world.terms.apply(Op::Mixed, cell.value, Value::ZERO);
            }
        }
    }
}

#[derive(PartialEq, Eq)]
enum Outcome {
    Held,
    Revised,
}

/// Whether `step` is an original instruction that needs no frame code before it.
fn is_untouched(before: &Function, step: Step) -> bool {
    matches!(step, Step::Paired(old, _, action) if !matches!(action, Action::Exit(_)) && action::frame_index(&before[old]).is_none())
}

/// The blocks that can be reached, each after all its predecessors but those that close a loop.
fn reverse_post_order(func: &Function) -> Vec<BlockId> {
    let (mut order, mut seen) = (Vec::new(), vec![false; func.blocks().len()]);
    let mut visit = |block: BlockId| {
        (!std::mem::replace(&mut seen[func[block].number], true)).then(|| (block, func[block].successor_blocks().rev()))
    };
    let mut path: Vec<_> = func.entry().and_then(&mut visit).into_iter().collect();
    while let Some((block, successors)) = path.last_mut() {
        match successors.find_map(&mut visit) {
            Some(next) => path.push(next),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
