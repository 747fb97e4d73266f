//! Walks back from an instruction along every path that leads to it.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashSet;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::pattern::{BUNDLE, Class, READFIRSTLANE, READLANE};
use super::reach::Answers;
use crate::analysis::timing::timing;
use crate::mir::{Context, Function, Inst, InstId, Operand};
use crate::target::abi::hardware_field::HardwareField;
use crate::target::{Dependency, InstDesc, OpName, PhysReg, Target};

/// A function, with its instructions classified.
pub struct Code<'a> {
    pub cx: &'a Context<'a>,
    pub func: &'a mut Function,
    /// The classes that occur in it.
    pub present: Class,
    /// The class and the wait states of each instruction that was there at the start.
    known: SecondaryMap<InstId, (Class, u32)>,
    pub answers: RefCell<Answers>,
}

impl<'a> Code<'a> {
    pub fn new(cx: &'a Context<'a>, func: &'a mut Function) -> Self {
        let (mut known, mut present) =
            (SecondaryMap::with_capacity(func.inst_count()), Class::empty());
        for inst in func.all_insts() {
            let facts = classify(cx, &func[inst]);
            present = present.or(facts.0);
            known.insert(inst, facts);
        }
        Self { cx, func, present, known, answers: RefCell::default() }
    }

    #[inline]
    pub fn site(&self, id: InstId) -> Site<'_> {
        let known = self.known.get(id).copied();
        let (class, wait_states) = known.unwrap_or_else(|| classify(self.cx, &self.func[id]));
        Site { code: self, id, class, wait_states }
    }
}

/// Inline assembly may be empty, so it counts for no time.
fn classify(cx: &Context, inst: &Inst) -> (Class, u32) {
    let desc = cx.desc(inst);
    let wait_states = if inst.is_inline_asm() { 0 } else { inst.wait_states(desc) };
    (Class::of(cx.target, inst, desc), wait_states)
}

/// An instruction in its place.
#[derive(Clone, Copy)]
pub struct Site<'c> {
    pub code: &'c Code<'c>,
    pub id: InstId,
    pub class: Class,
    pub wait_states: u32,
}

/// What a walk does after an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Onward,
    EndPath,
    /// Ends the whole walk.
    Found,
}

/// When a walk enters a block that it has been in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reenter {
    /// As llc, which thereby misses a shorter path to the block.
    Never,
    InNewState,
}

pub struct Walked {
    pub has_found: bool,
    pub has_left_block: bool,
}

impl<'c> Site<'c> {
    /// Shows `visit` the instructions before this one, depth first, with a state for each path.
    #[inline]
    pub fn walk_back<State: Copy + Eq + Hash>(
        self,
        reenter: Reenter,
        start: State,
        mut visit: impl FnMut(&mut State, Site<'c>) -> Step,
    ) -> Walked {
        let func = &*self.code.func;
        let mut walked = Walked { has_found: false, has_left_block: false };
        let (mut entered, mut pending) = (FxHashSet::default(), SmallVec::<[_; 8]>::new());
        let (mut block, mut next, mut state) =
            (func.block_of(self.id), func.prev_inst(self.id), start);
        loop {
            let mut step = Step::Onward;
            while let (Some(inst), Step::Onward) = (next, step) {
                let site = self.code.site(inst);
                if !site.is(BUNDLE) {
                    step = visit(&mut state, site);
                }
                next = func.prev_inst(inst);
            }
            match step {
                Step::Found => return Walked { has_found: true, ..walked },
                Step::EndPath => {}
                Step::Onward => {
                    pending.extend(func[block].predecessors.iter().rev().map(|&it| (it, state)));
                }
            }
            loop {
                let Some(path) = pending.pop() else { return walked };
                (block, state) = path;
                if entered.insert((block, (reenter == Reenter::InNewState).then_some(state))) {
                    break;
                }
            }
            (next, walked.has_left_block) = (func.last_inst(block), true);
        }
    }

    #[inline]
    pub fn is(self, class: Class) -> bool {
        self.class.meets(class)
    }

    #[inline]
    pub fn inst(self) -> &'c Inst {
        &self.code.func[self.id]
    }

    pub fn target(self) -> &'c Target {
        self.code.cx.target
    }

    #[inline]
    pub fn desc(self) -> InstDesc {
        self.code.cx.desc(self.inst())
    }

    #[inline]
    pub fn named(self, name: OpName) -> Option<&'c Operand> {
        self.inst().named(self.desc(), name)
    }

    #[inline]
    pub fn reg(self, name: OpName) -> Option<PhysReg> {
        self.named(name)?.phys()
    }

    pub fn imm(self, name: OpName) -> Option<i64> {
        self.named(name)?.imm()
    }

    #[inline]
    pub fn overlaps(self, name: OpName, reg: PhysReg) -> bool {
        self.reg(name).is_some_and(|own| own.overlaps(reg))
    }

    #[inline]
    pub fn modifies(self, reg: PhysReg) -> bool {
        self.code.func.modifies(self.code.cx.release, self.id, reg)
    }

    pub fn scalar_result(self) -> Option<PhysReg> {
        let name = if self.is(READLANE.or(READFIRSTLANE)) { OpName::Vdst } else { OpName::Sdst };
        let implicit = self.inst().defs().filter(|def| def.is_implicit());
        let mut implicit = implicit.filter_map(|def| def.reg.phys());
        self.reg(name).or_else(|| implicit.find(|&reg| self.target().is_scalar(reg)))
    }

    /// The register that an `S_GETREG` or `S_SETREG` names.
    pub fn hardware_register(self) -> Option<u32> {
        self.imm(OpName::Simm16).map(|field| HardwareField::decode(field).register)
    }

    /// A matrix instruction's passes.
    pub fn passes(self) -> u32 {
        timing(self.target(), self.inst()).latency.into()
    }

    pub fn drains(self, dependency: Dependency) -> bool {
        self.inst().depctr().is_some_and(|wait| wait.drains(dependency))
    }
}

/// The most wait states that any hazard needs.
pub const LONGEST_HAZARD: usize = 20;

/// For each number of wait states, the classes that may have issued no longer ago. It spares most
/// instructions every walk.
pub struct Recent([Class; LONGEST_HAZARD]);

impl Recent {
    pub fn unknown() -> Self {
        Self([Class::ALL; LONGEST_HAZARD])
    }

    /// The classes from which fewer than `wait_states` may have passed.
    #[inline]
    pub fn within(&self, wait_states: u32) -> Class {
        self.0[(wait_states as usize).clamp(1, LONGEST_HAZARD) - 1]
    }

    #[inline]
    pub fn pass(&mut self, class: Class, wait_states: u32) {
        let shift = (wait_states as usize).min(LONGEST_HAZARD);
        if shift > 0 {
            self.0.copy_within(..LONGEST_HAZARD - shift, shift);
            self.0[..shift].fill(Class::empty());
        }
        self.0.iter_mut().for_each(|recent| *recent = recent.or(class));
    }
}
