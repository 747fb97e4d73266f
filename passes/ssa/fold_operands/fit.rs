//! Makes a reader fit a value: by another opcode that does the same work, or by swapping its
//! sources.

use super::moves::is_same_value;
use super::plan::{Fit, FoldableDef};
use super::{Folded, Folder};
use crate::edit::commute::{commutable, commute, commuting_fault};
use crate::mir::{Operand, Site};
use crate::target::{OpName, Opcode, OpcodeMap, op};

/// The multiply-add that, unlike this multiply-accumulate, need not overwrite its addend.
pub fn untied_form(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        op::V_MAC_F16_e64 => op::V_MAD_F16_e64,
        op::V_MAC_F32_e64 => op::V_MAD_F32_e64,
        op::V_FMAC_F16_e64 => op::V_FMA_F16_gfx9_e64,
        op::V_FMAC_F16_t16_e64 => op::V_FMA_F16_gfx9_t16_e64,
        op::V_FMAC_F16_fake16_e64 => op::V_FMA_F16_gfx9_fake16_e64,
        op::V_FMAC_F32_e64 => op::V_FMA_F32_e64,
        op::V_FMAC_LEGACY_F32_e64 => op::V_FMA_LEGACY_F32_e64,
        op::V_FMAC_F64_e64 => op::V_FMA_F64_e64,
        _ => return None,
    })
}

/// The form that has a field for a constant in place of the operand `name`.
fn constant_form(opcode: Opcode, name: Option<OpName>) -> Option<Opcode> {
    match (opcode, name) {
        (op::S_FMAC_F32, Some(OpName::Src2)) => Some(op::S_FMAAK_F32),
        (op::S_SETREG_B32, _) => Some(op::S_SETREG_IMM32_B32),
        (op::S_SETREG_B32_mode, _) => Some(op::S_SETREG_IMM32_B32_mode),
        _ => None,
    }
}

impl Folder<'_> {
    /// Adds the fold to the plan, if the reader takes the value or can be made to.
    pub fn fit(&mut self, site: Site, value: FoldableDef) -> Option<Folded> {
        if self.accepts(site, value)
            || value.immediate().is_some_and(|constant| self.can_select_halves(site, constant))
        {
            self.plan_fold(site, value, Fit::AsItIs);
            return Some(Folded);
        }
        let opcode = self.func[site.inst].opcode;
        let other_form = untied_form(opcode)
            .or_else(|| constant_form(opcode, self.name_at(site)).filter(|_| value.is_immediate()));
        other_form
            .and_then(|form| self.fit_as(form, site, value))
            .or_else(|| self.fit_commuted(site, value))
    }

    fn fit_as(&mut self, form: Opcode, site: Site, value: FoldableDef) -> Option<Folded> {
        let (opcode, desc) = (self.func[site.inst].opcode, self.cx.target.desc(form));
        let gains_op_sel =
            desc.index_of(OpName::OpSel).is_some() && self.site(site.inst, OpName::OpSel).is_none();
        let added = gains_op_sel.then(|| self.func.inst_mut(site.inst).add(desc, Operand::Imm(0)));
        self.set_opcode(site.inst, form);
        let fitted = self.fit(site, value);
        let mut inst = self.func.inst_mut(site.inst);
        if fitted.is_some() {
            inst.untie(site.index);
        } else {
            inst.opcode = opcode;
            added.map(|index| inst.remove(index));
        }
        fitted
    }

    fn fit_commuted(&mut self, site: Site, value: FoldableDef) -> Option<Folded> {
        let other = match commutable(self.desc(site.inst))? {
            [here, index] | [index, here] if here == site.index => Site { index, ..site },
            _ => return None,
        };
        // Another fold may be on its way to a constant's place, or to the register's second place.
        let (read, other_read) = (self.reg_at(site)?, self.reg_at(other)?);
        require!(!is_same_value(read.into(), other_read.into()));
        let adds_with_carry = matches!(
            self.func[site.inst].opcode,
            op::V_ADD_CO_U32_e64 | op::V_SUB_CO_U32_e64 | op::V_SUBREV_CO_U32_e64
        );
        let fault = commuting_fault(self.desc(site.inst), &self.func[site.inst]);
        require!(commute(self.cx, self.func, site.inst));
        let fit = if self.accepts(other, value) {
            Fit::Commuted
        } else if adds_with_carry && value.source.as_reg().is_none() {
            // The short form has a literal, but then no room on the bus for a scalar. llc leaves
            // the sources swapped.
            require!(self.legality().is_vgpr(other_read.reg));
            Fit::Shrunk(self.cx.target.sibling(self.func[site.inst].opcode, OpcodeMap::E32)?)
        } else {
            commute(self.cx, self.func, site.inst);
            return None;
        };
        if let Some(fault) = fault
            && self.avoids(fault, site.inst)
        {
            commute(self.cx, self.func, site.inst);
            return None;
        }
        self.plan_fold(other, value, fit);
        Some(Folded)
    }
}
