//! What a function owes its caller, or the next function of a chain, and what it may count on from a callee.

use bitvec::prelude::*;

use super::action::{self, Exit};
use super::checker::Checker;
use super::machine::{Active, Machine};
use super::places::{Class, is_vector, slot_of};
use super::store::Cell;
use super::value::{Traits, Value};
use super::verdict::{Finding, Kind};
use crate::mir::{Context, Function, Inst, InstFlags, Operand};
use crate::target::{Bank, PhysReg, RegUnit, abi, reg};

/// Where a callee finds the stack's buffer descriptor.
pub fn passed_descriptor(cx: &Context) -> Option<PhysReg> {
    PhysReg::tuple(Bank::Sgpr, 0, abi::DESCRIPTOR_DWORDS).filter(|_| !cx.target.uses_flat_scratch())
}

/// A bit for each 32-bit register.
#[derive(Clone, Default)]
pub struct Registers(BitArr!(for RegUnit::COUNT / 2, in u64));

impl Registers {
    pub fn contains(&self, reg: PhysReg) -> bool {
        self.0[slot_of(reg)]
    }
}

impl Extend<PhysReg> for Registers {
    fn extend<I: IntoIterator<Item = PhysReg>>(&mut self, regs: I) {
        regs.into_iter().for_each(|reg| self.0[slot_of(reg)..][..reg.dwords() as usize].fill(true));
    }
}

impl FromIterator<PhysReg> for Registers {
    fn from_iter<I: IntoIterator<Item = PhysReg>>(regs: I) -> Self {
        let mut set = Self::default();
        set.extend(regs);
        set
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Started by the hardware. Its frame is at address zero.
    Entry,
    /// Its frame is at address zero too.
    Chain,
    Callable,
}

pub struct Convention {
    pub role: Role,
    /// The registers that it keeps in every lane.
    pub saved: Vec<PhysReg>,
    is_saved: Registers,
    /// The registers that no callee changes, whatever the mask on the call says.
    fixed: Registers,
    starts_whole_wave: bool,
}

impl Convention {
    pub fn new(cx: &Context, func: &Function) -> Self {
        let role = match cx.ir.calling_conv {
            _ if func.info.is_entry_function => Role::Entry,
            conv if conv.is_chain() => Role::Chain,
            _ => Role::Callable,
        };
        let pointers = [func.info.stack_pointer, func.info.frame_pointer];
        let fixed = || pointers.into_iter().chain(passed_descriptor(cx));
        let mut saved = promised(cx, func);
        if role == Role::Callable {
            let own_descriptor =
                Some(func.info.scratch_rsrc).filter(|_| !cx.target.uses_flat_scratch());
            saved.extend(
                pointers
                    .into_iter()
                    .chain(abi::RETURN_ADDRESS)
                    .chain(own_descriptor)
                    .flat_map(PhysReg::dword_parts),
            );
            saved.extend(Some(abi::BASE_POINTER).filter(|_| has_base_pointer(func)));
        }
        let (is_saved, fixed) = (saved.iter().copied().collect(), fixed().collect());
        Self { role, saved, is_saved, fixed, starts_whole_wave: func.info.has_init_whole_wave }
    }

    pub fn is_saved(&self, reg: PhysReg) -> bool {
        self.is_saved.contains(reg)
    }

    /// Whether the lanes that are off at entry hold somebody else's values.
    pub fn has_idle_lanes(&self) -> bool {
        self.role != Role::Entry && !self.starts_whole_wave
    }

    /// The classes of `reg` that must be as on entry, for a register that is or is not passed on.
    fn kept(&self, reg: PhysReg, outgoing: &Registers) -> &'static [Class] {
        let keeps_running = self.is_saved.contains(reg) && !outgoing.contains(reg);
        let keeps_resting = is_vector(reg)
            && self.has_idle_lanes()
            && !(self.role == Role::Chain && abi::is_chain_scratch(reg));
        match (keeps_running, keeps_resting) {
            (true, true) => &Class::BOTH,
            (true, false) => &[Class::Running],
            (false, true) => &[Class::Resting],
            (false, false) => &[],
        }
    }

    /// Tells which 32-bit registers `call` leaves as they are.
    pub fn survivors<'c>(
        &'c self,
        cx: &'c Context,
        func: &Function,
        call: &Inst,
    ) -> impl Fn(PhysReg) -> bool + use<'c> {
        let (mut named, mut listed) = (None, None);
        for operand in &call.operands {
            match *operand {
                Operand::RegMask(mask) => named = Some(mask),
                Operand::CustomRegMask(list) => {
                    listed = Some(
                        func.side[list]
                            .iter()
                            .copied()
                            .filter(|reg| reg.bits() == u32::BITS)
                            .collect::<Registers>(),
                    );
                }
                _ => {}
            }
        }
        move |reg| {
            !is_allocatable(reg)
                || self.fixed.contains(reg)
                || named.is_none_or(|mask| mask.preserves(cx.release, reg))
                    && listed.as_ref().is_none_or(|listed| listed.contains(reg))
        }
    }
}

/// Whether code is free to use the 32-bit register `reg` for its values.
pub fn is_allocatable(reg: PhysReg) -> bool {
    matches!(reg.bank(), Bank::Sgpr | Bank::Vgpr | Bank::Agpr)
        || matches!(reg, reg::VCC_LO | reg::VCC_HI | reg::SCC | reg::M0)
}

/// The callee-saved registers. Callers of a private function that does not recurse know what it writes.
fn promised(cx: &Context, func: &Function) -> Vec<PhysReg> {
    let listed = func
        .callee_saved_registers
        .as_deref()
        .unwrap_or_else(|| cx.target.callee_saved(cx.ir.calling_conv));
    let is_private = cx.ir.has_local_linkage && cx.ir.attributes.has("norecurse");
    let has_slot =
        |reg: &PhysReg| func.frame.callee_saved.iter().any(|saved| saved.reg.overlaps(*reg));
    let regs = listed.iter().flat_map(|reg| reg.dword_parts());
    regs.filter(|reg| !func.info.is_entry_function && (!is_private || has_slot(reg))).collect()
}

fn has_base_pointer(func: &Function) -> bool {
    let prologue =
        func.entry().into_iter().flat_map(|block| func.insts(block)).map(|inst| &func[inst]);
    prologue.filter(|inst| inst.flags.contains(InstFlags::FRAME_SETUP)).any(|inst| {
        action::result(inst) == Some(abi::BASE_POINTER)
            && inst.uses().any(|used| used.reg == func.info.stack_pointer.into())
    })
}

impl Machine<'_, '_> {
    /// A callee may change the active lanes of whatever it does not save. `func` is the function of this side.
    pub fn call(&mut self, func: &Function, call: &Inst) {
        let survives = self.world.convention.survivors(self.world.cx, func, call);
        let lost: Vec<PhysReg> = self
            .world
            .places
            .registers()
            .map(|(reg, _)| reg)
            .filter(|&reg| !survives(reg))
            .collect();
        drop(survives);
        // A caller that switches idle lanes on for a call counts on more than the convention: on what that callee writes.
        let is_exact =
            call.operands.iter().any(|operand| matches!(operand, Operand::CustomRegMask(_)));
        let resting = self.junk(if is_exact { Traits::empty() } else { Traits::VAGUE });
        for reg in lost {
            for &class in self.classes(reg) {
                let junk =
                    if class == Class::Running { self.junk(Traits::empty()) } else { resting };
                self.write(reg, 0, class, junk.into());
            }
        }
    }
}

impl Checker<'_> {
    /// Requires what the convention promises at `inst`.
    pub fn leave(&mut self, inst: &Inst, exit: Exit) {
        if exit == Exit::End || self.world.convention.role == Role::Entry {
            return;
        }
        let receiver = if exit == Exit::Chain { "the next function" } else { "the caller" };
        if !self.world.convention.starts_whole_wave {
            self.require_entry_exec(inst, receiver);
        }
        let passed =
            inst.uses().filter(|used| used.is_implicit()).filter_map(|used| used.reg.phys());
        let outgoing = passed.filter(|&reg| is_vector(reg) || !self.is_pointer(reg)).collect();
        for (reg, place) in self.world.places.registers().collect::<Vec<_>>() {
            let wanted = Cell::from(self.initial.after.store.get(place).value);
            let classes = self.world.convention.kept(reg, &outgoing).iter();
            let cells = classes.map(|&class| {
                (class, wanted.clone(), self.state.after.store.get(place.of(class)).clone())
            });
            if let Some(damage) = self.damage(&cells.collect::<Vec<_>>(), Active::All) {
                self.report(Kind::NotPreserved, inst.span, reg, &damage, |what| {
                    format!("{receiver} loses {what}")
                });
            }
        }
    }

    /// Whether `reg` overlaps SP, FP or the return address, which are kept even where an exit names them.
    pub fn is_pointer(&self, reg: PhysReg) -> bool {
        let info = &self.world.after.info;
        [info.stack_pointer, info.frame_pointer]
            .iter()
            .chain(&abi::RETURN_ADDRESS)
            .any(|pointer| pointer.overlaps(reg))
    }

    fn require_entry_exec(&mut self, inst: &Inst, receiver: &str) {
        let (exec, entry) = (self.state.after.exec(&self.world), self.world.entry_exec);
        if exec == entry {
            return;
        }
        // What the function's own branches left behind may be right for reasons that masks do not show.
        let is_computed = |dword: Value| {
            dword.traits().intersects(Traits::MASK | Traits::VAGUE)
                || matches!(dword, Value::Merged(..))
        };
        let is_unsure = match self.state.after.active {
            Active::Only(class) => class == Class::Running,
            Active::Unknown(_) => exec
                .into_iter()
                .zip(entry)
                .all(|(dword, entry)| dword == entry || is_computed(dword)),
            Active::All | Active::Numbered(_) => false,
        };
        let reg = self.world.cx.target.exec();
        let (kind, message) = if is_unsure {
            (Kind::UnknownValue, format!("{reg} may not be back at its value on entry"))
        } else {
            (Kind::NotPreserved, format!("{receiver} loses {reg}"))
        };
        let writer = self
            .world
            .exec
            .iter()
            .filter_map(|&place| self.state.after.store.get(place).writer)
            .max();
        self.findings.add(Finding {
            register: Some(reg),
            lost: self.span_of(writer),
            ..Finding::new(kind, inst.span, message)
        });
    }
}
