//! Keeps the original function in step with the lowered one, and requires that both read the same.

use smallvec::SmallVec;

use super::action::{self, Action, Computation, Opaque, Pseudo, Transfer};
use super::convention::{Registers, is_allocatable};
use super::machine::Active;
use super::pairing::whole_wave_registers;
use super::places::{Class, Place, half_of, is_vector};
use super::pointers::ADDRESS;
use super::run::Checker;
use super::store::Cell;
use super::value::{Op, Traits, Value};
use super::verdict::{Finding, Kind};
use crate::diagnostic::Span;
use crate::mir::{Block, Function, Inst, LiveIn, Operand, Props, RegOperand};
use crate::target::{PhysReg, reg};

/// A register of the original function, and the one that stands for it.
type Twins = (PhysReg, PhysReg);

impl Checker<'_> {
    /// Requires that `new` reads what `old` read.
    pub fn compare_reads(&mut self, before: &Function, old: &Inst, new: &Inst, action: Action) {
        let exec = self.world.cx.target.exec();
        if self.state.before.exec(&self.world) != self.state.after.exec(&self.world) && depends_on_exec(new, action) {
            self.compare((exec, exec), Active::All, new.span);
            self.before().notice_exec();
        }
        match action {
            Action::Nothing => {}
            Action::Call | Action::Exit(_) => self.compare_outgoing(before, old, new, action),
            Action::Scratch(..) if action::frame_index(old).is_some() => self.compare_access(old, new),
            Action::Compute(Computation::ReadLane | Computation::WriteLane) => self.compare_lane(old, new),
            _ => old.operands.iter().zip(&new.operands).for_each(|(old, now)| self.compare_operand(old, now, new.span)),
        }
    }

    #[inline]
    fn compare_operand(&mut self, old: &Operand, new: &Operand, needed: Span) {
        match (old, new.phys()) {
            (Operand::Reg(old), Some(new)) => {
                if let Some(old) = read_register(old) {
                    self.compare((old, new), self.state.after.active, needed);
                }
            }
            (Operand::Frame(_), _) => {
                let (wanted, found) = (self.before().value(old, 0), self.after().value(new, 0));
                self.require_address(wanted, found, new.phys(), needed);
            }
            _ => {}
        }
    }

    /// Arguments and results are in registers that the convention fixes, so no renumbering applies to them.
    fn compare_outgoing(&mut self, before: &Function, old: &Inst, new: &Inst, action: Action) {
        let active = self.state.after.active;
        let explicit = |inst| action::sources(inst, self.world.cx.desc(inst)).collect::<SmallVec<[_; 6]>>();
        // The exit of a whole-wave function has lost its first operand.
        for (old, now) in explicit(old).into_iter().rev().zip(explicit(new).into_iter().rev()) {
            self.compare_operand(old, now, new.span);
        }
        for reg in old.uses().filter(|used| used.is_implicit()).filter_map(read_register) {
            if action == Action::Call || !self.is_pointer(reg) {
                self.compare((reg, reg), active, new.span);
            }
        }
        if action == Action::Call {
            self.compare((before.info.stack_pointer, self.world.after.info.stack_pointer), active, new.span);
        }
    }

    fn compare_access(&mut self, old: &Inst, new: &Inst) {
        let (old_desc, new_desc) = (self.world.cx.desc(old), self.world.cx.desc(new));
        let names = old_desc.operands().filter_map(|slot| slot.name()).filter(|name| !ADDRESS.contains(name));
        for (old, now) in names.filter_map(|name| old.named(old_desc, name).zip(new.named(new_desc, name))) {
            self.compare_operand(old, now, new.span);
        }
        let (wanted, found) = (self.before().address(old), self.after().address(new));
        let through = ADDRESS.into_iter().find_map(|name| new.named(new_desc, name)?.phys());
        self.require_address(wanted, found, through, new.span);
    }

    /// Only the one lane counts, if the checker can tell which it is.
    fn compare_lane(&mut self, old: &Inst, new: &Inst) {
        let lane = self.lane_of(new);
        for (operand, now) in old.operands.iter().zip(&new.operands) {
            match operand.as_reg().and_then(read_register).filter(|&reg| is_vector(reg)).zip(now.phys()) {
                Some(_) if lane.is_some() && action::result(new).is_some_and(is_vector) => {}
                Some(twins) => {
                    self.compare(twins, lane.map_or(Active::All, |lane| Active::Numbered(1 << lane)), new.span)
                }
                None => self.compare_operand(operand, now, new.span),
            }
        }
    }

    fn lane_of(&mut self, inst: &Inst) -> Option<usize> {
        let lane = action::sources(inst, self.world.cx.desc(inst)).nth(1)?;
        self.after().lane_number(lane)
    }

    fn require_address(&mut self, wanted: Value, found: Value, through: Option<PhysReg>, needed: Span) {
        if self.world.terms.satisfies(wanted, found) {
            return;
        }
        let terms = &self.world.terms;
        let miss = terms.spot(found).zip(terms.spot(wanted)).and_then(|(found, wanted)| found.above(wanted));
        let (kind, message) = match miss {
            _ if found.is(Traits::VAGUE) => (Kind::UnknownAddress, "the checker lost track of this address".to_owned()),
            Some((least, most)) if least == most => {
                (Kind::WrongAddress, format!("this address misses its object's by {least} bytes"))
            }
            _ => (Kind::WrongAddress, "this is not the address of the object that it stands for".to_owned()),
        };
        let writer = through.and_then(|reg| self.after().read(reg, 0, Class::Running).writer);
        self.findings.add(Finding {
            register: through,
            lost: self.span_of(writer),
            ..Finding::new(kind, needed, message)
        });
    }

    /// Requires that twins agree in the lanes of `active`. Afterwards they do, so that one fault is reported once.
    #[inline]
    pub fn compare(&mut self, (old, new): Twins, active: Active, needed: Span) {
        let (classes, active) =
            if is_vector(new) { (active.classes(), active) } else { (&Class::BOTH[..1], Active::All) };
        for dword in 0..old.dwords().min(new.dwords()) {
            let Some((ours, theirs)) = self.places_of((old, new), dword) else { continue };
            let (before, after) = (&self.state.before.store, &self.state.after.store);
            if classes.iter().any(|&class| before.get(ours.of(class)) != after.get(theirs.of(class))) {
                self.compare_closely((old, new), dword, classes, active, needed);
            }
        }
    }

    fn compare_closely(&mut self, (old, new): Twins, dword: u32, classes: &[Class], active: Active, needed: Span) {
        let read =
            |&class: &Class| (class, self.before().read(old, dword, class), self.after().read(new, dword, class));
        let cells: SmallVec<[_; 2]> = classes.iter().map(read).collect();
        let Some(damage) = self.damage(&cells, active) else { return };
        let reg = half_of(new).map_or_else(|| new.dword_parts().nth(dword as usize), |_| Some(new)).unwrap_or(new);
        self.report(Kind::WrongValue, needed, reg, &damage, |what| {
            format!("the original has another value in {what} here")
        });
        if let Some(places) = self.places_of((old, new), dword) {
            classes.iter().for_each(|&class| self.adopt(places, class));
        }
    }

    #[inline]
    fn places_of(&self, (old, new): Twins, dword: u32) -> Option<(Place, Place)> {
        self.world.places.register(old, dword).zip(self.world.places.register(new, dword))
    }

    /// Gives the original what the lowered function has.
    fn adopt(&mut self, (ours, theirs): (Place, Place), class: Class) {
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
                (Action::Compute(Computation::WriteLane), Some(lane)) => self.mirror_lane(twins, lane),
                (Action::Compute(Computation::WriteLane) | Action::Opaque(Opaque::WholeWave), _) => {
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
        (action == Action::Compute(Computation::WriteLane)).then(|| self.lane_of(inst))?
    }

    #[inline]
    fn mirror(&mut self, (old, new): Twins) {
        for dword in 0..old.dwords() {
            for &class in self.before().classes(old) {
                let cell = self.after().read(new, dword, class);
                self.before().write(old, dword, class, cell);
            }
        }
    }

    fn mirror_lane(&mut self, twins: Twins, lane: usize) {
        if let Some((ours, theirs)) = self.places_of(twins, 0) {
            let value = self.state.after.store.get(theirs).lane(lane);
            self.before().set_lane(ours, lane, value);
        }
    }

    /// A definition that writes nothing still says that what was there is of no use, unless it is read as well.
    fn mirror_undefined(&mut self, inst: &Inst, twins @ (old, new): Twins) {
        for (dword, part) in (0..).zip(old.dword_parts()) {
            let is_read = inst.uses().filter_map(read_register).any(|used| used.overlaps(part));
            if let Some(places) = self.places_of(twins, dword).filter(|_| !is_read && half_of(old).is_none()) {
                let classes = if old == new { &Class::BOTH[..1] } else { &Class::BOTH[..] };
                classes.iter().for_each(|&class| self.adopt(places, class));
            }
        }
    }

    /// Runs an original instruction that has no counterpart.
    pub fn run_replaced(&mut self, before: &Function, inst: &Inst, action: Action) {
        match action {
            Action::Compute(Computation::Move | Computation::Arithmetic(_)) if reads_undefined(inst) => {
                for reg in inst.defs().filter_map(|def| def.reg.phys()) {
                    (0..reg.dwords()).for_each(|dword| self.before().set(reg, dword, Value::Undefined));
                }
            }
            Action::Compute(computation) => self.before().compute(inst, computation, Traits::VAGUE),
            Action::Pseudo(Pseudo::Spill(Transfer::Store, _))
                if inst.regs().next().is_some_and(RegOperand::is_undef) =>
            {
                self.mirror_slot(inst);
            }
            Action::Pseudo(pseudo) if self.before().pseudo(before, inst, pseudo).is_some() => {}
            _ => {
                let message = format!("the checker does not know this form of the original's {}", inst.opcode);
                self.findings.add(Finding::new(Kind::UnknownInstruction, self.world.after.span, message));
            }
        }
    }

    /// After a spill of an undefined register, the slot may hold anything.
    fn mirror_slot(&mut self, inst: &Inst) -> Option<()> {
        let spill = self.before().spill_of(inst)?;
        let address = self.world.address_of(spill.object);
        for offset in (0..spill.reg.dwords()).map(|dword| spill.offset_of(dword)) {
            let ours = self.world.places.spill_slot(spill.object, offset, spill.reg);
            match self.world.terms.spot(address).map(|spot| self.world.places.memory(spot.plus(offset), spill.reg)) {
                Some(theirs) => self.adopt((ours, theirs), Class::Running),
                None => self.state.before.store.set(ours, Cell::default()),
            }
        }
        Some(())
    }

    /// Requires the result of a replaced instruction at once, when no more frame code follows that could reuse it.
    pub fn compare_result(&mut self, before: &Function, inst: &Inst) -> Option<()> {
        let old = action::result(inst)?;
        let first = old.dword_parts().next()?;
        let new = if old == first { self.renames.of(old) } else { old };
        if new == old && whole_wave_registers(before).any(|reg| reg.overlaps(old)) {
            return None;
        }
        let writer = self.after().read(new, 0, Class::Running).writer;
        let needed = self.span_of(writer).unwrap_or(self.world.after.span);
        self.compare((old, new), self.state.after.active, needed);
        Some(())
    }

    /// After the prologue, what the original has no value for (SP and FP among it) is what the prologue left.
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
            live.extend(
                units.filter_map(|(unit, _)| reg.dword_parts().find(|part| part.unit_range().contains(&unit.index()))),
            );
        }
        live
    }

    /// Lanes that come back bring whatever frame code did to them while they were off.
    pub fn rejoin_damaged(&mut self) {
        for index in 0..self.twins.len() {
            let (reg, (ours, theirs)) = self.twins[index];
            let wanted = self.state.before.store.get(ours.of(Class::Resting));
            let found = self.state.after.store.get(theirs.of(Class::Resting));
            let is_whole_wave =
                || whole_wave_registers(self.world.after).any(|whole| whole.overlaps(self.renames.of(reg)));
            if wanted != found && wanted.value != Value::Undefined && !is_whole_wave() {
                let (damage, writer) = (found.value, found.writer);
                let cell = self.state.after.store.get_mut(theirs);
                (cell.value, cell.writer) = (self.world.terms.apply(Op::Mixed, cell.value, damage), writer);
            }
        }
    }
}

/// The registers that are live throughout, whether or not blocks list them.
fn reserved(func: &Function) -> impl Iterator<Item = PhysReg> {
    let info = &func.info;
    let pointers = [info.stack_pointer, info.frame_pointer, info.scratch_rsrc];
    pointers.into_iter().chain(info.sgpr_for_exec_copy).chain(whole_wave_registers(func))
}

fn depends_on_exec(inst: &Inst, action: Action) -> bool {
    match action {
        Action::Nothing | Action::Compute(Computation::ReadLane | Computation::WriteLane) => false,
        Action::Call | Action::Exit(_) => true,
        _ => inst.regs().filter_map(|operand| operand.reg.phys()).any(|reg| is_vector(reg) || reg.overlaps(reg::EXEC)),
    }
}

fn reads_undefined(inst: &Inst) -> bool {
    inst.uses().any(|used| used.is_undef() && !used.is_implicit())
}

fn read_register(operand: &RegOperand) -> Option<PhysReg> {
    operand.reg.phys().filter(|_| operand.is_use() && !operand.is_undef())
}
