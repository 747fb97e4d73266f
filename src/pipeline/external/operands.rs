//! Reads and changes explicit operands.

use super::api::{Block, Instruction, Register};
use super::{MachineFunction, Result};
use crate::mir::{self, InstId, Props, Reg, RegFlags, RegOperand, Site};
use crate::text::Printer;

/// An explicit operand.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// A physical register, such as `$vgpr0_vgpr1`.
    Register(String),
    /// A whole virtual register.
    Virtual(Register),
    /// A part of a virtual register, such as `sub1`.
    Part(Register, String),
    /// An integer.
    Immediate(i64),
    /// The target of a branch, or where an input of a PHI comes from.
    Block(Block),
    /// Anything else, as it is printed. It cannot be inserted.
    Other(String),
}

impl MachineFunction<'_> {
    /// The instruction's explicit operands, definitions first.
    pub fn operands(&self, inst: Instruction) -> Result<Vec<Operand>> {
        let id = self.id(inst)?;
        let explicit =
            self.func[id].operands.iter().enumerate().filter(|(_, it)| !it.is_implicit());
        Ok(explicit.map(|(index, _)| self.view(Site { inst: id, index })).collect())
    }

    /// Where the operand that LLVM calls `name`, such as `src0_modifiers`, is among them.
    pub fn operand_index(&self, inst: Instruction, name: &str) -> Result<Option<usize>> {
        let (desc, name) = (self.cx.desc(&self.func[self.id(inst)?]), name.replace('_', ""));
        let is_wanted = |known| format!("{known:?}").eq_ignore_ascii_case(&name);
        Ok(desc.operands().position(|slot| slot.name().is_some_and(is_wanted)))
    }

    /// Replaces an explicit operand. A definition stays one.
    pub fn set_operand(&mut self, inst: Instruction, index: usize, operand: &Operand) -> Result {
        let site = Site { inst: self.id(inst)?, index };
        let old = self.func[site.inst].operands.get(index).filter(|old| !old.is_implicit());
        let old = *old.ok_or_else(|| self.error(inst, format!("there is no operand {index}")))?;
        let mut new = (self.resolve(operand))
            .ok_or_else(|| self.error(inst, format!("cannot insert the operand {operand:?}")))?;
        if let (mir::Operand::Reg(new), Some(old)) = (&mut new, old.as_reg()) {
            new.flags = old.flags & (RegFlags::DEF | RegFlags::EARLY_CLOBBER | RegFlags::DEBUG);
        }
        self.func.set_operand(site, new);
        self.note_operands(site.inst);
        Ok(())
    }

    fn view(&self, site: Site) -> Operand {
        match self.func[site] {
            mir::Operand::Reg(RegOperand { reg: reg @ Reg::Virt(_), sub, .. }) => {
                match sub.is_none() {
                    true => Operand::Virtual(Register(reg)),
                    false => Operand::Part(Register(reg), sub.name().into()),
                }
            }
            operand if let Some(reg) = operand.phys() => Operand::Register(reg.to_string()),
            mir::Operand::Imm(value) => Operand::Immediate(value),
            mir::Operand::Block(block) => Operand::Block(Block(block)),
            _ => Operand::Other(Printer::new(&self.cx, self.func).operand(site.inst, site.index)),
        }
    }

    /// A register comes out as a plain use.
    pub(super) fn resolve(&self, operand: &Operand) -> Option<mir::Operand> {
        Some(match operand {
            Operand::Register(name) => self.register(name)?.0.into(),
            Operand::Virtual(Register(reg)) => (*reg).into(),
            Operand::Part(Register(reg), part) => {
                RegOperand { sub: self.cx.release.sub_register(part)?, ..reg.virt()?.into() }.into()
            }
            Operand::Immediate(value) => mir::Operand::Imm(*value),
            Operand::Block(Block(block)) => mir::Operand::Block(*block),
            Operand::Other(_) => return None,
        })
    }

    /// Keeps the function's properties and `killed` flags true of an instruction's new operands.
    pub(super) fn note_operands(&mut self, id: InstId) {
        let virtuals = self.func[id].regs().filter_map(|it| Some((it.reg.virt()?, it.is_use())));
        for (reg, is_use) in virtuals.collect::<Vec<_>>() {
            self.func.props -= Props::NO_VREGS;
            if is_use {
                self.func.clear_kills(reg);
            }
        }
    }
}

pub(super) fn as_def(operand: mir::Operand) -> mir::Operand {
    operand.as_reg().map_or(operand, |reg| reg.with(RegFlags::DEF).into())
}
