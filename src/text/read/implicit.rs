//! The registers that an opcode always touches, which its text must list.

use super::Reader;
use crate::diagnostic::Diagnostic;
use crate::mir::{Inst, Operand, Reg, RegOperand};
use crate::target::{InstDesc, InstProps, PhysReg, reg};
use crate::text::Result;

impl Reader<'_> {
    /// Requires the registers that the opcode always touches, then gives `$vcc` its wave32 name.
    #[inline(always)]
    pub(super) fn implicit_operands(&self, inst: &mut Inst, desc: InstDesc) -> Result<()> {
        if has_only_listed_operands(inst, desc) {
            return Ok(());
        }
        if !self.input.keeps_misfits
            && self.unknowns.borrow().reason.is_none()
            && let Some((keyword, reg)) = self.missing_implicit_operand(inst, desc)
        {
            return Err(Diagnostic::error(format!("missing operand '{keyword} {reg}'")));
        }
        if self.cx.target.is_wave32()
            && self.cx.release.narrows_implicit_vcc_on_reading()
            && !inst.is_inline_asm()
            && !inst.is_inside_bundle()
        {
            let implicit = inst
                .operands
                .iter_mut()
                .rev()
                .map_while(|last| last.as_reg_mut().filter(|r| r.is_implicit()));
            implicit
                .filter(|operand| operand.reg == reg::VCC.into())
                .for_each(|operand| operand.reg = reg::VCC_LO.into());
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn missing_implicit_operand(
        &self,
        inst: &Inst,
        desc: InstDesc,
    ) -> Option<(&str, PhysReg)> {
        if desc.props().intersects(InstProps::VARIADIC | InstProps::CALL) {
            return None;
        }
        let takes_half = self.cx.target.is_wave32() && self.input.takes_llcs_output();
        let missing = |needed: &[PhysReg], role: fn(&RegOperand) -> bool| {
            needed.iter().copied().find(|&needed| {
                let half = if needed == reg::VCC && takes_half { reg::VCC_LO } else { needed };
                !inst
                    .regs()
                    .rev()
                    .any(|r| (r.reg == needed.into() || r.reg == half.into()) && role(r))
            })
        };
        let def =
            missing(desc.implicit_defs(), RegOperand::is_def).map(|reg| ("implicit-def", reg));
        def.or_else(|| Some(("implicit", missing(desc.implicit_uses(), RegOperand::is_use)?)))
    }
}

/// Whether the implicit operands are just those that the opcode lists, in order, and `$vcc` is not
/// among them.
#[inline(always)]
fn has_only_listed_operands(inst: &Inst, desc: InstDesc) -> bool {
    let (defs, uses) = (desc.implicit_defs(), desc.implicit_uses());
    let are = |given: &[Operand], listed: &[PhysReg], is_def| {
        let is = |(given, &listed): (&Operand, _)| {
            given.as_reg().is_some_and(|r| {
                r.reg == Reg::Phys(listed) && r.is_def() == is_def && listed != reg::VCC
            })
        };
        given.len() == listed.len() && given.iter().zip(listed).all(is)
    };
    let given = inst
        .operands
        .get(desc.num_operands()..)
        .and_then(|implicit| implicit.split_at_checked(defs.len()));
    given.is_some_and(|(given_defs, given_uses)| {
        are(given_defs, defs, true) && are(given_uses, uses, false)
    })
}
