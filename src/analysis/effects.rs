//! What one instruction does to a register. A bundle's head lists the effects of its members.

use crate::mir::{Function, Inst, InstId, Operand, Reg, RegOperand};
use crate::target::{PhysReg, RegMask, Release};

/// The registers that survive a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallMask<'f> {
    Named(RegMask, Release),
    Listed(&'f [PhysReg]),
}

impl<'f> CallMask<'f> {
    #[inline]
    pub fn of(release: Release, func: &'f Function, operand: &Operand) -> Option<Self> {
        match *operand {
            Operand::RegMask(mask) => Some(Self::Named(mask, release)),
            Operand::CustomRegMask(list) => Some(Self::Listed(&func.side[list])),
            _ => None,
        }
    }

    /// The mask of `inst`, if it is a call that has one.
    pub fn of_call(release: Release, func: &'f Function, inst: &Inst) -> Option<Self> {
        inst.operands.iter().find_map(|operand| Self::of(release, func, operand))
    }

    pub fn preserves(self, reg: PhysReg) -> bool {
        match self {
            Self::Named(mask, release) => mask.preserves(release, reg),
            Self::Listed(regs) => regs.contains(&reg),
        }
    }
}

impl Inst {
    #[inline]
    pub fn explicit_defs(&self) -> impl Iterator<Item = &RegOperand> + Clone {
        self.defs().filter(|def| !def.is_implicit())
    }

    #[inline]
    pub fn explicit_uses(&self) -> impl Iterator<Item = &RegOperand> + Clone {
        self.uses().filter(|used| !used.is_implicit())
    }

    /// Whether a use, even an undefined one, overlaps `reg`.
    pub fn reads(&self, reg: impl Into<Reg>) -> bool {
        let reg = reg.into();
        self.uses().any(|used| used.reg.overlaps(reg))
    }

    /// Whether a definition overlaps `reg`. [`Function::modifies`] also counts what a call
    /// clobbers.
    pub fn writes(&self, reg: impl Into<Reg>) -> bool {
        let reg = reg.into();
        self.defs().any(|def| def.reg.overlaps(reg))
    }

    /// Whether one definition covers all of `reg`.
    pub fn defines(&self, reg: PhysReg) -> bool {
        self.defs().any(|def| def.reg.phys().is_some_and(|def| def.contains(reg)))
    }
}

impl Function {
    /// Whether `inst` writes any part of `reg`, or is a call that does not preserve it.
    pub fn modifies(&self, release: Release, inst: InstId, reg: PhysReg) -> bool {
        let mut masks =
            self[inst].operands.iter().filter_map(|operand| CallMask::of(release, self, operand));
        self[inst].writes(reg) || masks.any(|mask| !mask.preserves(reg))
    }
}
