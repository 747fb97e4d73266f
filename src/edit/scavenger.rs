//! Finds registers to work in after allocation, walking each block from its end.
//!
//! Liveness is brought up to date only when asked for, so code that needs no temporary pays
//! nothing.

use crate::analysis::liveness::CallersValues;
use crate::analysis::units::RegUnits;
use crate::mir::{
    Align, BlockId, Context, Frame, FrameIndex, Function, InstFlags, InstId, Position,
};
use crate::target::PhysReg;

/// How far back to look for the register whose eviction would serve longest.
const LOOK_BACK: usize = 25;

pub struct Scavenger<'a> {
    cx: Context<'a>,
    /// Filled on first need.
    callers_values: Option<CallersValues>,
    /// Registers are wanted up to here.
    position: Position,
    /// Where `live` holds, which is at or after `position`. None until the block's first question.
    reached: Option<Position>,
    live: RegUnits,
    slots: Vec<Slot>,
}

/// An emergency slot.
struct Slot {
    index: FrameIndex,
    state: SlotState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SlotState {
    Free,
    Taken,
    /// Free above this instruction, which fills it.
    TakenFrom(InstId),
}

impl<'a> Scavenger<'a> {
    /// It takes the function's callee-saved registers as they are at its first question.
    pub fn new(cx: &Context<'a>) -> Self {
        let position = Position::end_of(BlockId::default());
        Self {
            cx: *cx,
            callers_values: None,
            position,
            reached: None,
            live: RegUnits::default(),
            slots: Vec::new(),
        }
    }

    pub fn set_slots(&mut self, slots: &[FrameIndex]) {
        self.slots = slots.iter().map(|&index| Slot { index, state: SlotState::Free }).collect();
    }

    /// Starts at the end of `block`.
    pub fn enter(&mut self, block: BlockId) {
        (self.position, self.reached) = (Position::end_of(block), None);
        self.slots.iter_mut().for_each(|slot| slot.state = SlotState::Free);
    }

    /// Moves towards the start of the block. What lies after `position` must not change any more.
    pub fn retreat_to(&mut self, position: Position) {
        self.position = position;
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn callers_values(&mut self, func: &Function) -> &CallersValues {
        self.callers_values.get_or_insert_with(|| CallersValues::of(&self.cx, func))
    }

    /// What is live at the position. A register that is added stays taken until its definition is
    /// passed.
    pub fn live(&mut self, func: &Function) -> &mut RegUnits {
        let mut reached = self.reached.unwrap_or_else(|| {
            let (cx, block) = (self.cx, self.position.block);
            self.live = self.callers_values(func).live_out(&cx, func, block);
            Position::end_of(block)
        });
        while reached != self.position
            && let Some(inst) = func.bundle_before(reached)
        {
            self.live.step_back(self.cx.release, func, inst);
            let filled_here =
                self.slots.iter_mut().filter(|slot| slot.state == SlotState::TakenFrom(inst));
            filled_here.for_each(|slot| slot.state = SlotState::Free);
            reached.before = Some(inst);
        }
        self.reached = Some(reached);
        &mut self.live
    }

    /// The first of `candidates` that is not live at the position, and that nothing from `from` up
    /// to there touches.
    pub fn find_free(
        &mut self,
        func: &Function,
        mut candidates: impl Iterator<Item = PhysReg>,
        from: InstId,
    ) -> Option<PhysReg> {
        let mut busy = self.live(func).clone();
        self.add_touched(&mut busy, func, from);
        candidates.find(|&reg| !busy.overlaps(reg))
    }

    /// Among the `candidates` that nothing from `from` up to the position touches, the one longest
    /// left alone.
    pub fn choose_eviction(
        &self,
        func: &Function,
        candidates: impl Iterator<Item = PhysReg> + Clone,
        from: InstId,
    ) -> Option<PhysReg> {
        let is_setup = |inst: InstId| func[inst].flags.contains(InstFlags::FRAME_SETUP);
        let is_in_prologue = func.bundle_before(self.position).is_some_and(is_setup);
        let mut touched = RegUnits::default();
        self.add_touched(&mut touched, func, from);

        let earlier =
            [from].into_iter().chain(func.bundles_before(func.before(from))).take(LOOK_BACK);
        // A store cannot go where the frame is still being set up.
        let survivors =
            earlier.take_while(|&inst| is_in_prologue || !is_setup(inst)).map_while(|inst| {
                touched.accumulate(self.cx.release, func, inst);
                candidates.clone().find(|&reg| !touched.overlaps(reg))
            });
        survivors.last()
    }

    fn add_touched(&self, units: &mut RegUnits, func: &Function, from: InstId) {
        let between = func.bundles_before(self.position).take_while(|&inst| inst != from);
        between.chain([from]).for_each(|inst| units.accumulate(self.cx.release, func, inst));
    }

    pub fn free_slots(&self) -> impl Iterator<Item = FrameIndex> {
        self.slots.iter().filter(|slot| slot.state == SlotState::Free).map(|slot| slot.index)
    }

    /// Takes the smallest free slot that can hold one dword.
    pub fn claim_slot(&mut self, frame: &Frame) -> Option<FrameIndex> {
        let fits = |slot: &Slot| {
            frame[slot.index].size >= 4 && frame[slot.index].alignment >= Align::DWORD
        };
        let free = self.slots.iter_mut().filter(|slot| slot.state == SlotState::Free && fits(slot));
        let slot = free.min_by_key(|slot| {
            frame[slot.index].size.saturating_add(frame[slot.index].alignment.bytes())
        })?;
        slot.state = SlotState::Taken;
        Some(slot.index)
    }

    /// Keeps `index` from being claimed: until the walk has passed `filled_by`, or else until told
    /// again.
    pub fn occupy(&mut self, index: FrameIndex, filled_by: Option<InstId>) {
        if let Some(slot) = self.slots.iter_mut().find(|slot| slot.index == index) {
            slot.state = filled_by.map_or(SlotState::Taken, SlotState::TakenFrom);
        }
    }
}
