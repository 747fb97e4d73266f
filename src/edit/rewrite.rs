//! Changes to one instruction's operands that several passes make.

use crate::mir::{Inst, Reg, RegFlags, RegOperand};
use crate::target::{InstDesc, PhysReg, Target, reg};

impl Inst {
    /// Appends the definitions, then the uses, that `desc` implies.
    #[inline]
    pub fn add_implicit_operands(&mut self, desc: InstDesc) {
        desc.implicit_defs()
            .iter()
            .for_each(|&reg| self.operands.push(RegOperand::implicit_def(reg).into()));
        desc.implicit_uses()
            .iter()
            .for_each(|&reg| self.operands.push(RegOperand::implicit_use(reg).into()));
    }

    /// In wave32, turns an implicit `$vcc` into `$vcc_lo`. llc does so only in some of the places
    /// where it builds an instruction, so the builder does not do it unasked.
    pub fn narrow_vcc(&mut self, target: &Target) {
        if target.is_wave32() && !self.is_inline_asm() {
            let wide = self
                .regs_mut()
                .filter(|operand| operand.is_implicit() && operand.reg == reg::VCC.into());
            wide.for_each(|operand| operand.set_reg(reg::VCC_LO));
        }
    }

    /// Marks the first definition of this very register dead.
    pub fn mark_dead(&mut self, reg: PhysReg) {
        if let Some(def) =
            self.regs_mut().find(|operand| operand.is_def() && operand.reg == reg.into())
        {
            def.flags |= RegFlags::DEAD;
        }
    }
}

impl RegOperand {
    /// Names another register, of which nobody has said that it is renamable.
    pub fn set_reg(&mut self, reg: impl Into<Reg>) {
        let reg = reg.into();
        if self.reg != reg {
            self.reg = reg;
            self.flags.remove(RegFlags::RENAMABLE);
        }
    }
}
