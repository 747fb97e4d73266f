//! What a function must hand over when it returns, or passes control on for good.

use super::convention::{Registers, Role};
use crate::check::checker::Checker;
use crate::check::program::Step;
use crate::check::program::action::{self, Exit};
use crate::check::state::machine::Active;
use crate::check::state::places::{Class, Place};
use crate::check::state::store::Cell;
use crate::check::values::value::{Traits, Value};
use crate::check::verdict::{Finding, Kind};
use crate::mir::{Inst, Operand, RegOperand};
use crate::target::{Bank, CallingConv, PhysReg, abi, op};

impl Checker<'_> {
    /// Requires what the convention promises at `inst`.
    pub fn leave(&mut self, inst: &Inst, exit: Exit) {
        let role = self.world.convention.role;
        if exit == Exit::End || role == Role::Entry {
            return self.require_entry_may_leave(inst, exit);
        }
        // A chain call ends as a write of EXEC and a tail call.
        let is_expanded_chain = role == Role::Chain && exit == Exit::TailCall;
        let is_chain = exit == Exit::Chain || is_expanded_chain;
        let receiver = if is_chain { "the next function" } else { "the caller" };
        if self.world.convention.has_idle_lanes() && !is_expanded_chain {
            self.require_entry_exec(inst, receiver);
        }
        if exit == Exit::Return {
            self.require_return_address(inst);
        }
        self.require_flat_scratch(inst);
        let (passed, named) = self.outgoing(inst, exit);
        for (reg, place) in self.world.places.registers().collect::<Vec<_>>() {
            let wanted = Cell::from(self.initial.after.store.get(place).value);
            let classes = self.world.convention.kept(reg, &passed);
            let found = |class| self.state.after.store.get(place.of(class)).clone();
            let cells: Vec<_> = classes.iter().map(|&it| (it, wanted.clone(), found(it))).collect();
            let Some(damage) = self.damage(&cells, Active::All) else {
                if classes.contains(&Class::Running) && !named.contains(reg) {
                    self.require_lasting_restore(reg, place);
                }
                continue;
            };
            let excuse = match () {
                () if damage.has_idle_lanes() => None,
                () if named.contains(reg) => Some("the exit names it, but nothing is passed there"),
                () if self.world.convention.is_waived(reg) => {
                    Some("`calleeSavedRegisters` omits it")
                }
                () => None,
            };
            let finding = self.finding(Kind::NotPreserved, inst.span, reg, &damage, |what| {
                format!("{receiver} loses {what}")
            });
            self.findings.add(match excuse {
                None => finding,
                Some(excuse) => Finding {
                    kind: Kind::UnknownExit,
                    message: format!("{}, unless that is meant: {excuse}", finding.message),
                    ..finding.help("with --before, the original says what the function promises")
                },
            });
        }
    }

    /// With no original, only the header says that nobody called the function.
    fn require_entry_may_leave(&mut self, inst: &Inst, exit: Exit) {
        let returns = matches!(exit, Exit::Return | Exit::TailCall);
        let is_entry = self.world.cx.ir.calling_conv.is_entry();
        if returns && !is_entry && self.world.before.is_none() {
            let message = "it returns to a caller, but its header says `isEntryFunction`";
            self.findings.add(Finding::new(Kind::UnknownExit, inst.span, message));
        }
    }

    /// The registers that an exit passes on, and all that it names.
    fn outgoing(&self, inst: &Inst, exit: Exit) -> (Registers, Registers) {
        let original = self.world.before.zip(self.steps[self.step.index()].before());
        let uses = original.map_or(inst, |(before, old)| &before[old]).uses();
        let is_trusted = original.is_some() || self.world.convention.role == Role::Chain;
        let named = uses
            .filter(|used| used.is_implicit() && (is_trusted || !used.is_undef()))
            .filter_map(|used| used.reg.phys())
            .filter(|&reg| !self.is_pointer(reg));
        // Only graphics functions pass values in registers that they would otherwise keep.
        let ir = self.world.cx.ir;
        let is_gfx = matches!(ir.calling_conv, CallingConv::Gfx | CallingConv::GfxWholeWave);
        let can_pass = |reg: &PhysReg| match exit {
            Exit::TailCall => is_gfx && reg.bank() == Bank::Sgpr && *reg < abi::RETURN_ADDRESS[0],
            _ => is_gfx && reg.is_vector() && !ir.returns_void,
        };
        let parts = named.flat_map(PhysReg::dword_parts);
        (parts.clone().filter(|reg| is_trusted || can_pass(reg)).collect(), parts.collect())
    }

    /// Whether `reg` overlaps SP, FP or the return address, which are kept even where an exit
    /// names them.
    pub fn is_pointer(&self, reg: PhysReg) -> bool {
        let info = &self.world.after.info;
        let mut pointers = [info.stack_pointer, info.frame_pointer].into_iter();
        pointers.any(|pointer| pointer.overlaps(reg))
            || abi::RETURN_ADDRESS.iter().any(|pointer| pointer.overlaps(reg))
    }

    fn require_return_address(&mut self, inst: &Inst) {
        let is_explicit = |operand: &&Operand| !operand.is_implicit();
        let Some(through) = inst.operands.first().filter(is_explicit).and_then(Operand::phys)
        else {
            return;
        };
        for (part, given) in through.dword_parts().zip(abi::RETURN_ADDRESS) {
            let place = self.world.places.register(given, 0).filter(|_| part != given);
            let Some(place) = place else { continue };
            let wanted = self.initial.after.store.get(place).clone();
            let found = self.after().read(part, 0, Class::Running);
            if let Some(damage) = self.damage(&[(Class::Running, wanted, found)], Active::All) {
                let finding = self.finding(Kind::NotPreserved, inst.span, part, &damage, |what| {
                    format!("it returns through {what}, which is not the caller's address")
                });
                self.findings.add(finding);
            }
        }
    }

    /// In a block with no successors, machine-cp deletes a COPY that nothing is seen to read,
    /// unless its register is reserved.
    fn require_lasting_restore(&mut self, reg: PhysReg, place: Place) {
        let (func, exit) = (self.world.after, self.step.index());
        let Some(writer) = self.state.after.store.get(place).writer else { return };
        let at = writer.step.index();
        let (Step::Alone(copy, _) | Step::Inserted(copy, _)) = self.steps[at] else { return };
        let block = func[func.block_of(copy)].number;
        if func[copy].opcode != op::COPY
            || !self.blocks[block].contains(&exit)
            || self.world.convention.is_reserved(reg)
            || self.world.cx.ir.attributes.has("optnone")
        {
            return;
        }
        let Some(written) = action::result(&func[copy]) else { return };
        let mut later = (at + 1..=exit).filter_map(|index| self.steps[index].after());
        let reads = |used: &RegOperand| used.reads() && used.reg.overlaps(written.into());
        if !later.any(|inst| func[inst].uses().any(reads)) {
            let message = format!("machine-cp deletes this COPY, as nothing reads {reg} after it");
            let finding = Finding::new(Kind::UnknownValue, func[copy].span, message)
                .help("restore it with a move, or give the exit an implicit use of it");
            self.findings.add(Finding { register: Some(reg), ..finding });
        }
    }

    fn require_entry_exec(&mut self, inst: &Inst, receiver: &str) {
        let (exec, entry) = (self.state.after.exec(&self.world), self.world.entry_exec);
        if exec == entry {
            return;
        }
        // What the function's own branches left behind may be right for reasons that masks do not
        // show.
        let is_computed = |dword: Value| {
            dword.traits().intersects(Traits::MASK | Traits::VAGUE)
                || matches!(dword, Value::Merged(..) | Value::Undefined)
        };
        let is_unsure = match self.state.after.active {
            Active::Only(class) => class == Class::Running,
            Active::Unknown(_) => {
                exec.into_iter().zip(entry).all(|(now, entry)| now == entry || is_computed(now))
            }
            Active::All | Active::Numbered(_) => false,
        };
        let reg = self.world.cx.target.exec();
        let (kind, message) = if is_unsure {
            (Kind::UnknownValue, format!("{reg} may not be back at its value on entry"))
        } else {
            (Kind::NotPreserved, format!("{receiver} loses {reg}"))
        };
        self.report(Finding::new(kind, inst.span, message), reg);
    }
}
