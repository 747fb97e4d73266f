//! Sweeps over the blocks until the guesses about loops hold, and takes the findings of that last sweep.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::layout::{self, Objects, Private};
use super::machine::{Machine, Mask, State, World};
use super::merge::{Loop, Merges};
use super::pairing::{Program, Renames, Step};
use super::places::Place;
use super::store::{StepId, Store};
use super::verdict::{Finding, Findings, Kind, Verdict};
use crate::mir::{BlockId, Context, Function};
use crate::target::PhysReg;

/// A function may take this many sweeps, or more if all of them come to no more than `STEP_LIMIT` steps.
const SWEEP_LIMIT: usize = 32;
const STEP_LIMIT: usize = 1 << 18;

pub struct Checker<'a> {
    pub world: World<'a>,
    pub steps: Vec<Step>,
    pub blocks: Vec<Range<usize>>,
    pub renames: Renames,
    /// Each 32-bit register of the original, with its place and that of the register that stands for it.
    pub twins: Vec<(PhysReg, (Place, Place))>,
    pub private: Private,
    pub frame_top: i64,
    pub initial: State,
    pub state: State,
    pub findings: Findings,
    pub step: StepId,
    /// Whether the prologue is behind us.
    pub is_settled: bool,
    /// The lowered function's state when lanes were last switched off, or at the start of the block.
    pub parted: Option<Store>,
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
                self.require_layout();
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

    fn sweep(&mut self, order: &[BlockId], loops: &mut FxHashMap<BlockId, Loop>) -> Outcome {
        let func = self.world.after;
        (self.findings, self.is_settled, self.world.base) = (Findings::default(), false, None);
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
}

#[derive(PartialEq, Eq)]
enum Outcome {
    Held,
    Revised,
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
