//! What a function owes its caller, or the next function of a chain, and what it may count on from
//! a callee.

use bitvec::prelude::*;

use crate::check::program::action;
use crate::check::program::pairing::whole_wave_registers;
use crate::check::state::machine::Machine;
use crate::check::state::places::{Class, slot_of};
use crate::check::values::value::Traits;
use crate::mir::{Context, Function, Inst, InstFlags, Operand};
use crate::target::{Bank, CallingConv, PhysReg, RegUnit, abi, reg};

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
    /// Those of `saved` that the header leaves out, where no original vouches for it.
    waived: Registers,
    reserved: Registers,
    starts_whole_wave: bool,
}

impl Convention {
    /// The promise is read from `before` if there is one, whose header says the same as `func`'s.
    pub fn new(cx: &Context, before: Option<&Function>, func: &Function) -> Self {
        let role = match cx.ir.calling_conv {
            _ if func.info.is_entry_function => Role::Entry,
            conv if conv.is_chain() => Role::Chain,
            _ => Role::Callable,
        };
        let usual = cx.target.callee_saved(cx.ir.calling_conv);
        let listed = before.unwrap_or(func).callee_saved_registers.as_deref().unwrap_or(usual);
        let mut saved = promised(cx, func, listed);
        let pointers = [func.info.stack_pointer, func.info.frame_pointer];
        let base_pointer = has_base_pointer(func).then_some(abi::BASE_POINTER);
        if role == Role::Callable {
            let descriptor =
                Some(func.info.scratch_rsrc).filter(|_| !cx.target.uses_flat_scratch());
            let fixed = [abi::STACK_POINTER, abi::FRAME_POINTER].into_iter().chain(pointers);
            let kept = fixed.chain(abi::RETURN_ADDRESS).chain(descriptor).chain(base_pointer);
            saved.extend(kept.flat_map(PhysReg::dword_parts));
        }
        let vouched: Registers = saved.iter().copied().collect();
        let mut waived = promised(cx, func, if before.is_some() { &[] } else { usual });
        waived.retain(|&reg| !vouched.contains(reg));
        saved.extend(&waived);
        Self {
            role,
            is_saved: saved.iter().copied().collect(),
            saved,
            fixed: pointers.into_iter().chain(passed_descriptor(cx)).collect(),
            waived: waived.into_iter().collect(),
            reserved: reserved(func).chain(base_pointer).collect(),
            starts_whole_wave: func.info.has_init_whole_wave && role != Role::Callable,
        }
    }

    pub fn is_waived(&self, reg: PhysReg) -> bool {
        self.waived.contains(reg)
    }

    pub fn is_reserved(&self, reg: PhysReg) -> bool {
        self.reserved.contains(reg)
    }

    pub fn is_saved(&self, reg: PhysReg) -> bool {
        self.is_saved.contains(reg)
    }

    /// Whether the lanes that are off at entry hold somebody else's values.
    pub fn has_idle_lanes(&self) -> bool {
        self.role != Role::Entry && !self.starts_whole_wave
    }

    /// The classes of `reg` that must be as on entry, for a register that is or is not passed on.
    pub fn kept(&self, reg: PhysReg, outgoing: &Registers) -> &'static [Class] {
        let keeps_running = self.is_saved.contains(reg) && !outgoing.contains(reg);
        let keeps_resting = reg.is_vector()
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
        // A call with no mask is still to a function that has a convention.
        let usual = cx.target.preserved_by(CallingConv::C).filter(|_| listed.is_none());
        let named = named.or(usual);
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
    reg.is_general() || matches!(reg, reg::VCC_LO | reg::VCC_HI | reg::SCC | reg::M0)
}

/// Those of `listed` that `func` must keep. Callers that are all known are told what it writes.
fn promised(cx: &Context, func: &Function, listed: &[PhysReg]) -> Vec<PhysReg> {
    let has_slot = |reg| func.frame.callee_saved.iter().any(|saved| saved.reg.overlaps(reg));
    let is_owed = |&reg: &PhysReg| {
        !func.info.is_entry_function && (!cx.ir.has_only_known_callers || has_slot(reg))
    };
    listed.iter().flat_map(|reg| reg.dword_parts()).filter(is_owed).collect()
}

/// The registers that are live throughout, whether or not blocks list them.
pub fn reserved(func: &Function) -> impl Iterator<Item = PhysReg> {
    let info = &func.info;
    let pointers = [info.stack_pointer, info.frame_pointer, info.scratch_rsrc];
    pointers.into_iter().chain(info.sgpr_for_exec_copy).chain(whole_wave_registers(func))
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
    /// A callee may change the active lanes of whatever it does not save. `func` is the function of
    /// this side.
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
        // A caller that switches idle lanes on for a call counts on more than the convention: on
        // what that callee writes.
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
