//! Requires that an instruction reads the same values in the lowered function as in the original.

use smallvec::SmallVec;

use super::pointers::ADDRESS;
use crate::check::checker::Checker;
use crate::check::program::action::{self, Action, Computation};
use crate::check::program::pairing::whole_wave_registers;
use crate::check::state::machine::Active;
use crate::check::state::places::{Class, Place, half_of};
use crate::check::values::value::{Traits, Value};
use crate::check::verdict::{Finding, Kind};
use crate::diagnostic::Span;
use crate::mir::{Function, Inst, Operand, RegOperand};
use crate::target::{PhysReg, reg};

/// A register of the original function, and the one that stands for it.
pub type Twins = (PhysReg, PhysReg);

impl Checker<'_> {
    /// Requires that `new` reads what `old` read.
    pub fn compare_reads(&mut self, before: &Function, old: &Inst, new: &Inst, action: Action) {
        let exec = self.world.cx.target.exec();
        if self.state.before.exec(&self.world) != self.state.after.exec(&self.world)
            && depends_on_exec(new, action)
        {
            self.compare((exec, exec), Active::All, new.span);
            self.before().notice_exec();
        }
        match action {
            Action::Nothing => {}
            Action::Call | Action::Exit(_) => self.compare_outgoing(before, old, new, action),
            Action::Scratch(..) if action::frame_index(old).is_some() => {
                self.compare_access(old, new)
            }
            Action::Compute(Computation::ReadLane | Computation::WriteLane) => {
                self.compare_lane(old, new)
            }
            _ => old
                .operands
                .iter()
                .zip(&new.operands)
                .for_each(|(old, now)| self.compare_operand(old, now, new.span)),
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

    /// Arguments and results are in registers that the convention fixes, so no renumbering applies
    /// to them.
    fn compare_outgoing(&mut self, before: &Function, old: &Inst, new: &Inst, action: Action) {
        let active = self.state.after.active;
        // The exit of a whole-wave function has lost its first operand.
        for (old, now) in action::sources(old).rev().zip(action::sources(new).rev()) {
            self.compare_operand(old, now, new.span);
        }
        for reg in old.uses().filter(|used| used.is_implicit()).filter_map(read_register) {
            if action == Action::Call || !self.is_pointer(reg) {
                self.compare((reg, reg), active, new.span);
            }
        }
        if action == Action::Call {
            self.compare(
                (before.info.stack_pointer, self.world.after.info.stack_pointer),
                active,
                new.span,
            );
        }
    }

    fn compare_access(&mut self, old: &Inst, new: &Inst) {
        let (old_desc, new_desc) = (self.world.cx.desc(old), self.world.cx.desc(new));
        let names = old_desc
            .operands()
            .filter_map(|slot| slot.name())
            .filter(|name| !ADDRESS.contains(name));
        for (old, now) in
            names.filter_map(|name| old.named(old_desc, name).zip(new.named(new_desc, name)))
        {
            self.compare_operand(old, now, new.span);
        }
        let (wanted, found) = (self.before().address(old), self.after().address(new));
        let through = ADDRESS.into_iter().find_map(|name| new.named(new_desc, name)?.phys());
        self.require_address(wanted, found, through, new.span);
    }

    /// Only the one lane counts, if the checker can tell which it is.
    fn compare_lane(&mut self, old: &Inst, new: &Inst) {
        let lane = self.after().lane_number(new);
        for (operand, now) in old.operands.iter().zip(&new.operands) {
            match operand
                .as_reg()
                .and_then(read_register)
                .filter(|&reg| reg.is_vector())
                .zip(now.phys())
            {
                Some(_)
                    if lane.is_some() && action::result(new).is_some_and(PhysReg::is_vector) => {}
                Some(twins) => self.compare(
                    twins,
                    lane.map_or(Active::All, |lane| Active::Numbered(1 << lane)),
                    new.span,
                ),
                None => self.compare_operand(operand, now, new.span),
            }
        }
    }

    fn require_address(
        &mut self,
        wanted: Value,
        found: Value,
        through: Option<PhysReg>,
        needed: Span,
    ) {
        if self.world.terms.satisfies(wanted, found) {
            return;
        }
        let terms = &self.world.terms;
        let miss = terms
            .spot(found)
            .zip(terms.spot(wanted))
            .and_then(|(found, wanted)| found.above(wanted));
        let (kind, message) = match miss {
            _ if found.is(Traits::VAGUE) => {
                (Kind::UnknownAddress, "the checker lost track of this address".to_owned())
            }
            Some((least, most)) if least == most => {
                (Kind::WrongAddress, format!("this address misses its object's by {least} bytes"))
            }
            _ => (
                Kind::WrongAddress,
                "this is not the address of the object that it stands for".to_owned(),
            ),
        };
        self.report(Finding::new(kind, needed, message), through);
    }

    /// Requires that twins agree in the lanes of `active`. Afterwards they do, so that one fault is
    /// reported once.
    #[inline]
    pub fn compare(&mut self, (old, new): Twins, active: Active, needed: Span) {
        let (classes, active) = if new.is_vector() {
            (active.classes(), active)
        } else {
            (Class::of(new), Active::All)
        };
        for dword in 0..old.dwords().min(new.dwords()) {
            let Some((ours, theirs)) = self.places_of((old, new), dword) else { continue };
            let (before, after) = (&self.state.before.store, &self.state.after.store);
            if classes
                .iter()
                .any(|&class| before.get(ours.of(class)) != after.get(theirs.of(class)))
            {
                self.compare_closely((old, new), dword, classes, active, needed);
            }
        }
    }

    fn compare_closely(
        &mut self,
        (old, new): Twins,
        dword: u32,
        classes: &[Class],
        active: Active,
        needed: Span,
    ) {
        let read = |&class: &Class| {
            (class, self.before().read(old, dword, class), self.after().read(new, dword, class))
        };
        let cells: SmallVec<[_; 2]> = classes.iter().map(read).collect();
        let Some(damage) = self.damage(&cells, active) else { return };
        let reg = half_of(new)
            .map_or_else(|| new.dword_parts().nth(dword as usize), |_| Some(new))
            .unwrap_or(new);
        let describe = |what: &str| format!("the original has another value in {what} here");
        self.findings.add(self.finding(Kind::WrongValue, needed, reg, &damage, describe));
        if let Some(places) = self.places_of((old, new), dword) {
            classes.iter().for_each(|&class| self.adopt(places, class));
        }
    }

    #[inline]
    pub fn places_of(&self, (old, new): Twins, dword: u32) -> Option<(Place, Place)> {
        self.world.places.register(old, dword).zip(self.world.places.register(new, dword))
    }

    /// Requires the result of a replaced instruction at once, when no more frame code follows that
    /// could reuse it.
    pub fn compare_result(&mut self, before: &Function, inst: &Inst) {
        let Some(old) = action::result(inst) else { return };
        let new = if old.bits() == u32::BITS { self.renames.of(old) } else { old };
        if new != old || !whole_wave_registers(before).any(|reg| reg.overlaps(old)) {
            let writer = self.after().read(new, 0, Class::Running).writer;
            let needed = writer.and_then(|writer| self.span_of(writer.step));
            self.compare(
                (old, new),
                self.state.after.active,
                needed.unwrap_or(self.world.after.span),
            );
        }
    }
}

fn depends_on_exec(inst: &Inst, action: Action) -> bool {
    match action {
        Action::Nothing | Action::Compute(Computation::ReadLane | Computation::WriteLane) => false,
        Action::Call | Action::Exit(_) => true,
        _ if inst.is_inline_asm() => true,
        _ => inst
            .regs()
            .filter_map(|operand| operand.reg.phys())
            .any(|reg| reg.is_vector() || reg.overlaps(reg::EXEC)),
    }
}

pub fn read_register(operand: &RegOperand) -> Option<PhysReg> {
    operand.reg.phys().filter(|_| operand.is_use() && !operand.is_undef())
}
