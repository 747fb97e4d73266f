//! All that the proof of one function works on. The other modules each add the methods for their
//! part.

use std::ops::Range;

use super::program::layout::{self, Objects, Private};
use super::program::pairing::Renames;
use super::program::{Program, Step};
use super::state::machine::{Machine, State, World};
use super::state::places::Place;
use super::state::store::{StepId, Store};
use super::verdict::{Finding, Findings};
use crate::mir::{Context, Function};
use crate::target::PhysReg;

pub struct Checker<'a> {
    pub world: World<'a>,
    pub steps: Vec<Step>,
    /// The steps of each block, by its number.
    pub blocks: Vec<Range<usize>>,
    pub renames: Renames,
    /// Each 32-bit register of the original, with its place and that of the register that stands
    /// for it.
    pub twins: Vec<(PhysReg, (Place, Place))>,
    pub private: Private,
    pub frame_top: i64,
    pub initial: State,
    /// The state before `step`, or part of the way through it.
    pub state: State,
    pub findings: Findings,
    pub step: StepId,
    /// Whether the prologue is behind us.
    pub is_settled: bool,
    /// The lowered function's state when lanes were last switched off, or at the start of the
    /// block.
    pub parted: Option<Store>,
}

impl<'a> Checker<'a> {
    pub fn new(
        cx: &'a Context,
        before: Option<&'a Function>,
        after: &'a Function,
    ) -> Result<Self, Finding> {
        let objects = before.map(|before| Objects::new(before, after)).unwrap_or_default();
        let program = Program::new(cx, before, after, &objects)?;
        let mut world = World::new(cx, before, after, objects, &program);
        let Program { steps, blocks, renames } = program;
        let twin = |(reg, place)| {
            (reg, (place, world.places.register(renames.of(reg), 0).unwrap_or(place)))
        };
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

    pub fn after(&mut self) -> Machine<'_, 'a> {
        Machine {
            world: &mut self.world,
            side: &mut self.state.after,
            step: self.step,
            is_original: false,
        }
    }

    pub fn before(&mut self) -> Machine<'_, 'a> {
        Machine {
            world: &mut self.world,
            side: &mut self.state.before,
            step: self.step,
            is_original: true,
        }
    }
}
