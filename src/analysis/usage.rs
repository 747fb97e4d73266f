//! Which physical registers a function touches anywhere.

use super::effects::CallMask;
use super::reserved::Reserved;
use super::units::RegUnits;
use crate::mir::{
    AddressKind, Context, Function, InstId, IrFunction, Operand, Props, Reg, RegFlags, RegOperand,
};
use crate::target::{PhysReg, RegClass};

#[derive(Clone, Debug, Default)]
pub struct Usage {
    read: RegUnits,
    written: RegUnits,
    clobbered: RegUnits,
    /// What every call that lists its preserved registers preserves. Such a list implies neither
    /// parts nor tuples.
    always_listed: Option<Vec<PhysReg>>,
}

impl Usage {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let mut usage = Self::default();
        func.all_insts().for_each(|inst| usage.note(cx, func, inst));
        usage
    }

    #[inline(always)]
    pub fn note(&mut self, cx: &Context, func: &Function, inst: InstId) {
        // Nobody sees what a call that never comes back writes.
        let is_last_call =
            cx.module.has_function_that_never_returns && is_last_call(cx, func, inst);
        for operand in &func[inst].operands {
            match *operand {
                Operand::Reg(RegOperand { reg: Reg::Phys(reg), flags, .. })
                    if !flags.contains(RegFlags::DEBUG) =>
                {
                    if flags.contains(RegFlags::DEF) && !is_last_call {
                        self.written.add(reg)
                    } else {
                        self.read.add(reg)
                    }
                }
                Operand::Reg(_) | Operand::Imm(_) => {}
                _ => CallMask::of(cx.release, func, operand)
                    .into_iter()
                    .for_each(|mask| self.note_mask(mask)),
            }
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.read |= &other.read;
        self.written |= &other.written;
        self.clobbered |= &other.clobbered;
        if let Some(listed) = other.always_listed {
            self.note_mask(CallMask::Listed(&listed));
        }
    }

    #[inline(never)]
    fn note_mask(&mut self, mask: CallMask) {
        match mask {
            CallMask::Named(..) => self.clobbered.add_clobbered(mask),
            CallMask::Listed(regs) => {
                self.always_listed
                    .get_or_insert_with(|| regs.to_vec())
                    .retain(|reg| regs.contains(reg));
            }
        }
    }

    /// Whether an operand overlaps `reg`, debug values aside.
    #[inline]
    pub fn is_named(&self, reg: PhysReg) -> bool {
        self.read.overlaps(reg) || self.written.overlaps(reg)
    }

    #[inline]
    pub fn is_used(&self, reg: PhysReg) -> bool {
        self.is_named(reg) || self.is_clobbered(reg)
    }

    /// The members of `class` that are neither used, reserved nor `taken`.
    pub fn unused(
        &self,
        reserved: &Reserved,
        class: RegClass,
        mut taken: RegUnits,
    ) -> impl Iterator<Item = PhysReg> {
        [&self.clobbered, &self.read, &self.written].into_iter().for_each(|used| taken |= used);
        reserved.allocatable_outside(class, taken).filter(|&reg| !self.is_unlisted(reg))
    }

    /// Whether an operand writes a part of `reg`. What calls clobber does not count.
    pub fn is_written(&self, reg: PhysReg) -> bool {
        self.written.overlaps(reg)
    }

    #[inline]
    pub fn is_modified(&self, reg: PhysReg) -> bool {
        self.written.overlaps(reg) || self.is_clobbered(reg)
    }

    /// The callee-saved registers that the function writes.
    pub fn callee_saved_to_keep(&self, cx: &Context, func: &Function) -> Vec<PhysReg> {
        // Callers that are all known learn what it really clobbers, so it keeps nothing for them.
        if cx.ir.attributes.has("naked") || cx.ir.has_only_known_callers {
            return Vec::new();
        }
        let saves_all = func.props.contains(Props::CALLS_UNWIND_INIT);
        let mut modified = self.written.clone();
        modified |= &self.clobbered;
        let mut kept = cx.callee_saved(func).to_vec();
        kept.retain(|&reg| modified.overlaps(reg) || saves_all || self.is_unlisted(reg));
        kept
    }

    #[inline]
    fn is_clobbered(&self, reg: PhysReg) -> bool {
        self.clobbered.overlaps(reg) || self.is_unlisted(reg)
    }

    #[inline(always)]
    fn is_unlisted(&self, reg: PhysReg) -> bool {
        self.always_listed.as_ref().is_some_and(|listed| !listed.contains(&reg))
    }
}

#[cold]
fn is_last_call(cx: &Context, func: &Function, call: InstId) -> bool {
    if !func[func.block_of(call)].successors.is_empty() || !cx.is_call(func, call) {
        return false;
    }
    let callee = func[call].operands.iter().find_map(|operand| match operand {
        Operand::Address(address) if address.kind == AddressKind::Global => {
            cx.module.function(&func.names[address.name])
        }
        _ => None,
    });
    !cx.ir.attributes.has("uwtable") && callee.is_some_and(IrFunction::never_returns)
}
