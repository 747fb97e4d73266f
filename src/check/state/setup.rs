//! The places that a pair of functions needs, and what they hold on entry.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::history::History;
use super::machine::{Active, Side, State, World};
use super::places::{Class, Place, Places};
use super::store::Store;
use crate::check::program::action::{Action, Pseudo};
use crate::check::program::layout::{Objects, Private};
use crate::check::program::{Program, Step};
use crate::check::rules::convention::{Convention, Registers, Role, is_allocatable};
use crate::check::values::value::{Terms, Traits, Value};
use crate::mir::{Context, FrameIndex, Function, Inst, Operand, Preloaded, Props};
use crate::target::{PhysReg, abi, reg};

impl<'a> World<'a> {
    pub fn new(
        cx: &'a Context,
        before: Option<&'a Function>,
        after: &'a Function,
        objects: Objects,
        program: &Program,
    ) -> Self {
        let convention = Convention::new(cx, before, after);
        let places = places(cx, before, after, &convention, program);
        let exec = cx.target.exec();
        let exec: Vec<Place> =
            (0..exec.dwords()).filter_map(|dword| places.register(exec, dword)).collect();
        let mut terms = Terms::default();
        let mut entry_exec = [Value::ZERO; 2];
        for ((mask, &place), within) in entry_exec.iter_mut().zip(&exec).zip(Traits::WITHIN) {
            // With no lanes to keep for anybody, it does not matter how masks relate.
            *mask = Value::Entry(
                place,
                if convention.has_idle_lanes() { Traits::MASK | within } else { Traits::empty() },
            );
            terms.declare(*mask);
        }
        let incoming = (convention.role == Role::Callable).then(|| terms.incoming_stack(1));
        let has_dynamic_stack = before.unwrap_or(after).frame.has_variable_sized_objects();
        Self {
            cx,
            before,
            after,
            objects,
            has_dynamic_stack,
            convention,
            terms,
            places,
            history: History::default(),
            exec,
            entry_exec,
            incoming,
            base: None,
        }
    }

    pub fn initial_state(&mut self) -> State {
        let (received, read) = (self.received(), self.read_on_entry());
        let (mut after, mut before) = (Store::default(), Store::default());
        for (reg, place) in self.places.registers().collect::<Vec<_>>() {
            let traits = self.entry_traits(reg, &received, &read);
            let value = self.known_on_entry(reg, place).unwrap_or(Value::Entry(place, traits));
            // The original sees pointers that are still to be set up only as the prologue leaves
            // them.
            let is_ready = !self.is_unset(reg, &received) && !self.is_set_up_here(reg);
            let is_shared = self.before.is_some()
                && (self.exec.contains(&place) || read.contains(reg) && is_ready);
            for &class in Class::of(reg) {
                after.set(place.of(class), value.into());
                if is_shared {
                    before.set(place.of(class), value.into());
                }
            }
        }
        let side = |store| Side {
            store,
            active: Active::Only(Class::Running),
            running: self.entry_exec,
            shift: None,
        };
        State { after: side(after), before: side(before) }
    }

    /// The registers that come with a value. A prologue can ask for more only among the arguments.
    fn received(&self) -> Registers {
        let mut received = live_on_entry(self.before.unwrap_or(self.after));
        let asked = live_on_entry(self.after);
        let given = self.after.info.arguments.register(Preloaded::PrivateSegmentBuffer);
        let given = given
            .into_iter()
            .chain(self.after.info.arguments.register(Preloaded::PrivateSegmentWaveByteOffset));
        received.extend(given.filter(|&reg| asked.contains(reg)));
        received
    }

    /// The registers whose values on entry may matter to the body.
    fn read_on_entry(&self) -> Registers {
        let all = self.places.registers().map(|(reg, _)| reg);
        match self.before {
            Some(before) if before.props.contains(Props::TRACKS_LIVENESS) => live_on_entry(before),
            Some(_) => all.collect(),
            None => all.filter(|&reg| !reg.is_vector()).collect(),
        }
    }

    fn known_on_entry(&mut self, reg: PhysReg, place: Place) -> Option<Value> {
        match self.exec.iter().position(|&exec| exec == place) {
            Some(dword) => Some(self.entry_exec[dword]),
            None if reg == self.after.info.stack_pointer
                && self.convention.role == Role::Callable =>
            {
                Some(self.terms.incoming_stack(self.cx.target.scratch_scale()))
            }
            None => reg::SGPR_NULL64.contains(reg).then_some(Value::ZERO),
        }
    }

    fn entry_traits(&self, reg: PhysReg, received: &Registers, read: &Registers) -> Traits {
        let is_wave_offset =
            self.after.info.arguments.register(Preloaded::PrivateSegmentWaveByteOffset)
                == Some(reg);
        let is_free = is_allocatable(reg) && !self.is_descriptor(reg) && !self.is_sp_or_fp(reg);
        let mut traits = Traits::empty();
        traits.set(Traits::PER_LANE, reg.is_vector());
        traits.set(Traits::UNSET, self.is_unset(reg, received) && !is_wave_offset);
        traits.set(Traits::WAVE_OFFSET, is_wave_offset);
        traits.set(Traits::UNREAD, is_free && !read.contains(reg));
        traits
    }

    fn is_sp_or_fp(&self, reg: PhysReg) -> bool {
        reg == self.after.info.stack_pointer || reg == self.after.info.frame_pointer
    }

    fn is_descriptor(&self, reg: PhysReg) -> bool {
        self.after.info.scratch_rsrc.contains(reg) && !self.cx.target.uses_flat_scratch()
    }

    /// Whether this is an entry function, and `reg` is part of the way to scratch memory that it
    /// must make itself.
    fn is_set_up_here(&self, reg: PhysReg) -> bool {
        let is_flat_base =
            reg::FLAT_SCR.contains(reg) && !self.cx.target.has_architected_flat_scratch();
        self.convention.role == Role::Entry && (self.is_descriptor(reg) || is_flat_base)
    }

    /// Whether `reg` is a pointer that does not point into this function's frame until the prologue
    /// sets it.
    fn is_unset(&self, reg: PhysReg, received: &Registers) -> bool {
        (self.is_sp_or_fp(reg) || self.is_set_up_here(reg))
            && (self.convention.role == Role::Callable || !received.contains(reg))
    }

    /// The objects that the original's own instructions refer to, and no spill does, where they now
    /// lie.
    pub fn private_objects(&self, steps: &[Step]) -> Private {
        let Some(before) = self.before else { return Private::default() };
        let mut is_private: FxHashMap<FrameIndex, bool> =
            before.frame.fixed_objects().map(|(at, _)| (at, true)).collect();
        for &step in steps {
            let Some(inst) = step.before() else { continue };
            for object in before[inst].operands.iter().filter_map(Operand::frame_index) {
                *is_private.entry(object).or_insert(true) &=
                    !matches!(step.action(), Action::Pseudo(Pseudo::Spill(..)));
            }
        }
        Private::new(is_private.into_iter().filter(|&(_, is_private)| is_private).filter_map(
            |(index, _)| match index {
                FrameIndex::Fixed(_) => Some(before.frame[index]),
                FrameIndex::Stack(_) => Some(self.after.frame[self.objects.lowered(index)?]),
            },
        ))
    }
}

fn live_on_entry(func: &Function) -> Registers {
    func.entry().into_iter().flat_map(|entry| &func[entry].live_ins).map(|live| live.reg).collect()
}

/// A register that is never named keeps its value, unless a callee changes it.
fn places(
    cx: &Context,
    before: Option<&Function>,
    after: &Function,
    convention: &Convention,
    program: &Program,
) -> Places {
    let mut places = Places::new();
    let always = [reg::EXEC, reg::SCC, reg::FLAT_SCR, after.info.stack_pointer];
    let bases = [
        Preloaded::PrivateSegmentBuffer,
        Preloaded::FlatScratchInit,
        Preloaded::PrivateSegmentWaveByteOffset,
    ];
    let bases = bases.into_iter().filter_map(|base| after.info.arguments.register(base));
    always.into_iter().chain(abi::RETURN_ADDRESS).chain(bases).for_each(|reg| places.add(reg));
    let name = |places: &mut Places, inst: &Inst| {
        inst.regs().filter_map(|reg| reg.reg.phys()).for_each(|reg| places.add(reg))
    };
    let mut calls = FxHashMap::default();
    for &step in &program.steps {
        if let Some((inst, before)) = step.before().zip(before) {
            name(&mut places, &before[inst]);
        }
        let Some(inst) = step.after().map(|inst| &after[inst]) else { continue };
        name(&mut places, inst);
        if step.action() == Action::Call && convention.role != Role::Entry {
            let is_mask = |operand: &&Operand| {
                matches!(operand, Operand::RegMask(_) | Operand::CustomRegMask(_))
            };
            calls.entry(inst.operands.iter().find(is_mask)).or_insert(inst);
        }
    }
    let mut exposed = BTreeSet::new();
    for call in calls.into_values() {
        let survives = convention.survivors(cx, after, call);
        // One VGPR stands for all that a call with every lane active would spoil.
        let unnamed = |reg: &PhysReg| !survives(*reg) && places.register(*reg, 0).is_none();
        exposed.extend((0..=u8::MAX.into()).map(PhysReg::vgpr).find(unnamed));
        exposed.extend(convention.saved.iter().copied().filter(|&reg| !survives(reg)));
    }
    exposed.into_iter().for_each(|reg| places.add(reg));
    places
}
