//! Which bank a register is in, and which classes lie in a bank.

use super::S1;
use crate::mir::{Constraint, Function, Reg, Type};
use crate::target::{Bank, RegBank, RegClass, Target, class};

impl Target {
    /// The bank of a register of `class`. A scalar register that holds an `s1` is a lane mask.
    pub fn bank_of_class(&self, class: RegClass, ty: Option<Type>) -> RegBank {
        match self.class(class) {
            _ if class == class::SReg_1 => RegBank::Vcc,
            desc if desc.is_sgpr() && ty == Some(S1) => RegBank::Vcc,
            desc if desc.is_sgpr() => RegBank::Sgpr,
            desc if desc.is_agpr() => RegBank::Agpr,
            _ => RegBank::Vgpr,
        }
    }

    /// Whether every register of `class` is in `bank`.
    pub fn bank_covers(&self, bank: RegBank, class: RegClass) -> bool {
        let desc = self.class(class);
        match bank {
            RegBank::Sgpr => desc.is_sgpr(),
            RegBank::Vcc => desc.is_sgpr() && desc.bits() <= 64,
            RegBank::Vgpr => desc.is_vgpr(),
            RegBank::Agpr => desc.is_agpr(),
        }
    }
}

impl Function {
    /// None if it has not been given one.
    pub fn bank(&self, target: &Target, reg: impl Into<Reg>) -> Option<RegBank> {
        match reg.into() {
            Reg::Phys(reg) => Some(match reg.bank() {
                Bank::Sgpr => RegBank::Sgpr,
                Bank::Vgpr => RegBank::Vgpr,
                _ => target.bank_of_class(target.release().minimal_class(reg)?, None),
            }),
            Reg::Virt(reg) => match self.vregs[reg].constraint {
                Constraint::None => None,
                Constraint::Bank(bank) => Some(bank),
                Constraint::Class(class) => Some(target.bank_of_class(class, self.vregs[reg].ty)),
            },
        }
    }
}
