//! Registers, and the instructions that write and read them.

use super::api::Instruction;
use super::{MachineFunction, Result};
use crate::diagnostic::Diagnostic;
use crate::mir::{Reg, RegOperand, Site};

/// A physical register, or a virtual one of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub(super) Reg);

impl Register {
    /// Whether it is a virtual register, such as `%0`.
    pub fn is_virtual(self) -> bool {
        self.0.virt().is_some()
    }

    /// Whether the two share storage. A virtual register overlaps only itself.
    pub fn overlaps(self, other: Self) -> bool {
        self.0.overlaps(other.0)
    }
}

impl MachineFunction<'_> {
    /// The physical register of this name, such as `$exec`.
    pub fn register(&self, name: &str) -> Option<Register> {
        Some(Register(self.cx.release.register(name.strip_prefix('$')?)?.into()))
    }

    /// Makes a virtual register of a class, such as `vgpr_32`.
    pub fn new_register(&mut self, class: &str) -> Result<Register> {
        let unknown = || Diagnostic::error(format!("there is no register class {class}"));
        let class = self.cx.release.register_class(class).ok_or_else(unknown)?;
        Ok(Register(self.func.vregs.of_class(class).into()))
    }

    /// The class of a virtual register, if it has one.
    pub fn class_of(&self, Register(reg): Register) -> Option<&'static str> {
        Some(self.func.vregs[reg.virt()?].class()?.lower_name())
    }

    /// The registers that an instruction defines, implicitly too.
    pub fn writes(&self, inst: Instruction) -> Result<Vec<Register>> {
        Ok(named(self.func[self.id(inst)?].defs()))
    }

    /// The registers whose values an instruction needs, implicitly too.
    pub fn reads(&self, inst: Instruction) -> Result<Vec<Register>> {
        Ok(named(self.func[self.id(inst)?].regs().filter(|operand| operand.reads())))
    }

    /// The instruction of each operand that defines a virtual register: one, in SSA form.
    pub fn writers(&self, Register(reg): Register) -> impl Iterator<Item = Instruction> {
        reg.virt().into_iter().flat_map(|reg| self.func.defs_of(reg)).map(owner)
    }

    /// The instruction of each operand that uses a virtual register, debug instructions aside.
    pub fn readers(&self, Register(reg): Register) -> impl Iterator<Item = Instruction> {
        reg.virt().into_iter().flat_map(|reg| self.func.uses_of(reg)).map(owner)
    }

    /// Makes every operand that names the virtual register `old`, definitions too, name `new`.
    pub fn replace_register(&mut self, Register(old): Register, Register(new): Register) -> Result {
        let physical = || Diagnostic::error("only a virtual register can be replaced");
        self.func.replace_reg(old.virt().ok_or_else(physical)?, new);
        new.virt().into_iter().for_each(|new| self.func.clear_kills(new));
        Ok(())
    }
}

fn named<'a>(operands: impl Iterator<Item = &'a RegOperand>) -> Vec<Register> {
    operands.map(|operand| operand.reg).filter(|&reg| reg != Reg::NONE).map(Register).collect()
}

fn owner(site: Site) -> Instruction {
    Instruction(site.inst)
}
