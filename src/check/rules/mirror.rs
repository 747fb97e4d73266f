//! Keeps the original function's state in step with the lowered one's.

use super::compare::{Twins, read_register};
use super::convention::{Registers, is_allocatable, reserved};
use crate::check::checker::Checker;
use crate::check::program::action::{Action, Computation, Opaque, Pseudo};
use crate::check::program::pairing::whole_wave_registers;
use crate::check::state::machine::Active;
use crate::check::state::places::{Class, Place, half_of};
use crate::check::state::store::Cell;
use crate::check::values::value::{Op, Traits, Value};
use crate::check::verdict::{Finding, Kind};
use crate::mir::{Block, Function, Inst, LiveIn, Props, RegOperand};
use crate::semantics::Transfer;
use crate::target::reg;

impl Checker<'_> {
    /// Gives the original what the lowered function has.
    pub fn adopt(&mut self, (ours, theirs): (Place, Place), class: Class) {
        let found = self.state.after.store.get(theirs.of(class));
        if self.state.before.store.get(ours.of(class)) != found {
            self.state.before.store.set(ours.of(class), found.clone());
        }
    }

    /// `new` has run. As it read what `old` would have, it has made what `old` would have.
    pub fn mirror_writes(&mut self, old: &Inst, new: &Inst, action: Action, lane: Option<usize>) {
        let mut writes_exec = false;
        for (def, now) in old.defs().zip(new.defs()) {
            let Some(twins @ (reg, _)) = def.reg.phys().zip(now.reg.phys()) else { continue };
            writes_exec |= reg.overlaps(reg::EXEC);
            match (action, lane) {
                _ if !action.writes(self.world.cx, new, now) => self.mirror_undefined(old, twins),
                (Action::Compute(Computation::WriteLane), Some(lane)) => {
                    self.mirror_lane(twins, lane)
                }
                (
                    Action::Compute(Computation::WriteLane) | Action::Opaque(Opaque::WholeWave),
                    _,
                ) => {
                    let active = std::mem::replace(&mut self.state.before.active, Active::All);
                    self.mirror(twins);
                    self.state.before.active = active;
                }
                _ => self.mirror(twins),
            }
        }
        if writes_exec {
            self.before().notice_exec();
        }
    }

    /// The lane that `inst` is about to write, if it writes just one.
    pub fn written_lane(&mut self, inst: &Inst, action: Action) -> Option<usize> {
        (action == Action::Compute(Computation::WriteLane))
            .then(|| self.after().lane_number(inst))?
    }

    #[inline]
    fn mirror(&mut self, (old, new): Twins) {
        for dword in 0..old.dwords() {
            for &class in self.before().classes(old) {
                let cell = Cell { writer: None, ..self.after().read(new, dword, class) };
                self.before().write(old, dword, class, cell);
            }
        }
    }

    fn mirror_lane(&mut self, twins: Twins, lane: usize) {
        if let Some((ours, theirs)) = self.places_of(twins, 0) {
            let value = self.state.after.store.get(theirs).lane(lane);
            self.before().set_lane(ours, lane, &value.into());
        }
    }

    /// A definition that writes nothing still says that what was there is of no use, unless it is
    /// read as well.
    fn mirror_undefined(&mut self, inst: &Inst, twins @ (old, new): Twins) {
        for (dword, part) in (0..).zip(old.dword_parts()) {
            let is_read = inst.uses().filter_map(read_register).any(|used| used.overlaps(part));
            if let Some(places) =
                self.places_of(twins, dword).filter(|_| !is_read && half_of(old).is_none())
            {
                let classes: &[Class] = if old == new { &[Class::Running] } else { &Class::BOTH };
                classes.iter().for_each(|&class| self.adopt(places, class));
            }
        }
    }

    /// Runs an original instruction that has no counterpart.
    pub fn run_replaced(&mut self, before: &Function, inst: &Inst, action: Action) {
        match action {
            Action::Compute(Computation::Move | Computation::Alu(_)) if reads_undefined(inst) => {
                for reg in inst.defs().filter_map(|def| def.reg.phys()) {
                    (0..reg.dwords())
                        .for_each(|dword| self.before().set(reg, dword, Value::Undefined));
                }
            }
            Action::Compute(computation) => self.before().compute(inst, computation, Traits::VAGUE),
            Action::Pseudo(Pseudo::Spill(Transfer::Store, _))
                if inst.regs().next().is_some_and(RegOperand::is_undef) =>
            {
                self.mirror_slot(inst);
            }
            Action::Pseudo(pseudo) if self.before().pseudo(before, inst, pseudo).is_ok() => {}
            _ => {
                let message = format!(
                    "the checker does not know this form of the original's {}",
                    inst.opcode
                );
                self.findings.add(Finding::new(
                    Kind::UnknownInstruction,
                    self.world.after.span,
                    message,
                ));
            }
        }
    }

    /// After a spill of an undefined register, the slot may hold anything.
    fn mirror_slot(&mut self, inst: &Inst) {
        let Some(spill) = self.before().spill_of(inst) else { return };
        let address = self.world.address_of(spill.object);
        for offset in (0..spill.reg.dwords()).map(|dword| spill.offset_of(dword)) {
            let ours = self.world.places.spill_slot(spill.object, offset, spill.reg);
            match self
                .world
                .terms
                .spot(address)
                .map(|spot| self.world.places.memory(spot.plus(offset), spill.reg))
            {
                Some(theirs) => self.adopt((ours, theirs), Class::Running),
                None => self.state.before.store.set(ours, Cell::default()),
            }
        }
    }

    /// After the prologue, what the original has no value for (SP and FP among it) is what the
    /// prologue left.
    pub fn settle(&mut self) {
        for index in 0..self.twins.len() {
            let (_, places @ (ours, _)) = self.twins[index];
            for class in Class::BOTH {
                if *self.state.before.store.get(ours.of(class)) == Cell::default() {
                    self.adopt(places, class);
                }
            }
        }
    }

    /// Frame code is free to use what is not live into a block.
    pub fn forget_dead(&mut self, before: &Function, block: &Block) {
        if !before.props.contains(Props::TRACKS_LIVENESS) {
            return;
        }
        let mut live = None;
        for index in 0..self.twins.len() {
            let (reg, places @ (ours, theirs)) = self.twins[index];
            if self.state.before.store.get(ours) != self.state.after.store.get(theirs)
                && is_allocatable(reg)
                && !live.get_or_insert_with(|| self.live_into(before, block)).contains(reg)
            {
                self.adopt(places, Class::Running);
            }
        }
    }

    fn live_into(&self, func: &Function, block: &Block) -> Registers {
        let mut live: Registers = reserved(func).collect();
        for &LiveIn { reg, lanes } in &block.live_ins {
            if lanes == LiveIn::ALL_LANES {
                live.extend([reg]);
                continue;
            }
            let units = reg.unit_lanes(self.world.cx.release).filter(|(_, mask)| mask & lanes != 0);
            live.extend(units.filter_map(|(unit, _)| {
                reg.dword_parts().find(|part| part.unit_range().contains(&unit.index()))
            }));
        }
        live
    }

    /// Lanes that come back bring whatever frame code did to them while they were off.
    pub fn rejoin_damaged(&mut self) {
        for index in 0..self.twins.len() {
            let (reg, (ours, theirs)) = self.twins[index];
            let wanted = self.state.before.store.get(ours.of(Class::Resting));
            let found = self.state.after.store.get(theirs.of(Class::Resting));
            let is_whole_wave = || {
                whole_wave_registers(self.world.after)
                    .any(|whole| whole.overlaps(self.renames.of(reg)))
            };
            if wanted != found && wanted.value != Value::Undefined && !is_whole_wave() {
                let (damage, writer) = (found.value, found.writer);
                let cell = self.state.after.store.get_mut(theirs);
                (cell.value, cell.writer) =
                    (self.world.terms.apply(Op::Mixed, cell.value, damage), writer);
            }
        }
    }
}

fn reads_undefined(inst: &Inst) -> bool {
    inst.uses().any(|used| used.is_undef() && !used.is_implicit())
}
