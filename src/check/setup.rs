//! The places that a pair of functions needs, and what they hold on entry.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::action::{Action, Pseudo};
use super::convention::{Convention, Registers, Role, is_allocatable};
use super::layout::{Objects, Private};
use super::machine::{Active, Side, State, World};
use super::pairing::{Program, Step};
use super::places::{Class, Place, Places, is_vector};
use super::store::Store;
use super::value::{Terms, Traits, Value};
use crate::mir::{Context, FrameIndex, Function, Inst, Operand, Preloaded, Props};
use crate::target::{PhysReg, reg};

impl<'a> World<'a> {
    pub fn new(
        cx: &'a Context,
        before: Option<&'a Function>,
        after: &'a Function,
        objects: Objects,
        program: &Program,
    ) -> Self {
        let convention = Convention::new(cx, after);
        let places = places(cx, before, after, &convention, program);
        let exec = cx.target.exec();
        let exec: Vec<Place> = (0..exec.dwords()).filter_map(|dword| places.register(exec, dword)).collect();
        let mut terms = Terms::default();
        let mut entry_exec = [Value::ZERO; 2];
        for ((mask, &place), within) in entry_exec.iter_mut().zip(&exec).zip(Traits::WITHIN) {
            // With no lanes to keep for anybody, it does not matter how masks relate.
            *mask =
                Value::Entry(place, if convention.has_idle_lanes() { Traits::MASK | within } else { Traits::empty() });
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
            exec,
            entry_exec,
            incoming,
            base: None,
        }
    }

    pub fn initial_state(&mut self) -> State {
        let (cx, info, role) = (self.cx, &self.after.info, self.convention.role);
        let received = received(self.after);
        let read = self.before.map(|before| (before.props.contains(Props::TRACKS_LIVENESS), self::received(before)));
        let (mut after, mut before) = (Store::default(), Store::default());
        for (reg, place) in self.places.registers() {
            let is_pointer = reg == info.stack_pointer || reg == info.frame_pointer;
            let is_descriptor = info.scratch_rsrc.contains(reg) && !cx.target.uses_flat_scratch();
            let is_set_up = role == Role::Entry
                && (is_descriptor || reg::FLAT_SCR.contains(reg) && !cx.target.has_architected_flat_scratch());
            let is_unset = (is_pointer || is_set_up) && (role == Role::Callable || !received.contains(reg));
            let is_read = read.as_ref().map_or(!is_vector(reg), |(tracks, read)| !tracks || read.contains(reg));
            let is_wave_offset = info.arguments.register(Preloaded::PrivateSegmentWaveByteOffset) == Some(reg);
            let mut traits = Traits::empty();
            traits.set(Traits::PER_LANE, is_vector(reg));
            traits.set(Traits::UNSET, is_unset && !is_wave_offset);
            traits.set(Traits::WAVE_OFFSET, is_wave_offset);
            traits.set(Traits::UNREAD, !is_read && is_allocatable(reg) && !is_descriptor && !is_pointer);
            let exec = self.exec.iter().position(|&exec| exec == place);
            let value = match exec {
                Some(dword) => self.entry_exec[dword],
                None if reg == info.stack_pointer && role == Role::Callable => {
                    self.terms.incoming_stack(cx.target.scratch_scale())
                }
                None if reg::SGPR_NULL64.contains(reg) => Value::ZERO,
                None => Value::Entry(place, traits),
            };
            // The original sees these only as the prologue leaves them.
            let is_known = self.before.is_some() && (exec.is_some() || is_read && !is_unset && !is_set_up);
            for &class in if is_vector(reg) { &Class::BOTH[..] } else { &Class::BOTH[..1] } {
                after.set(place.of(class), value.into());
                if is_known {
                    before.set(place.of(class), value.into());
                }
            }
        }
        let side = |store| Side { store, active: Active::Only(Class::Running), running: self.entry_exec, shift: None };
        State { after: side(after), before: side(before) }
    }

    /// The objects that the original's own instructions refer to, and no spill does, where they now lie.
    pub fn private_objects(&self, steps: &[Step]) -> Private {
        let Some(before) = self.before else { return Private::default() };
        let mut is_private: FxHashMap<FrameIndex, bool> =
            before.frame.fixed_objects().map(|(at, _)| (at, true)).collect();
        for &step in steps {
            let (Step::Paired(inst, ..) | Step::Replaced(inst, _)) = step else { continue };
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

fn received(func: &Function) -> Registers {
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
    [reg::EXEC, reg::SCC, after.info.stack_pointer].into_iter().for_each(|reg| places.add(reg));
    let name =
        |places: &mut Places, inst: &Inst| inst.regs().filter_map(|reg| reg.reg.phys()).for_each(|reg| places.add(reg));
    let mut calls = FxHashMap::default();
    for &step in &program.steps {
        if let (Step::Paired(inst, ..) | Step::Replaced(inst, _), Some(before)) = (step, before) {
            name(&mut places, &before[inst]);
        }
        let Some(inst) = step.after().map(|inst| &after[inst]) else { continue };
        name(&mut places, inst);
        if step.action() == Action::Call && convention.role != Role::Entry {
            let is_mask = |operand: &&Operand| matches!(operand, Operand::RegMask(_) | Operand::CustomRegMask(_));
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
