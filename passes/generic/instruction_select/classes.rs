//! Gives registers their classes.

use super::Selector;
use crate::edit::generic::{DWORD, S1, Value};
use crate::mir::{Constraint, InstId, Operand, Position, Reg, RegOperand, Site, VirtReg};
use crate::target::{RegBank, RegClass, op};

impl Selector<'_> {
    /// Only [`Self::is_lane_mask`] can tell whether a boolean in a scalar class is one.
    pub(super) fn bank(&self, value: Value) -> Option<RegBank> {
        match self.func.vregs[value.reg].constraint {
            Constraint::Class(class) if !self.is_lane_mask(value) => {
                Some(self.target.bank_of_class(class, None))
            }
            _ => self.func.bank(self.target, value),
        }
    }

    pub(super) fn is_scalar(&self, value: Value) -> bool {
        self.bank(value) == Some(RegBank::Sgpr)
    }

    pub(super) fn is_lane_mask(&self, value: Value) -> bool {
        match self.func.vregs[value.reg].constraint {
            Constraint::Class(class) => {
                let is_mask_class =
                    self.target.class(class).is_subclass_of(self.target.wave().carry_class);
                value.ty == S1 && is_mask_class && self.func.opcode_of(value) != Some(op::G_TRUNC)
            }
            constraint => constraint == Constraint::Bank(RegBank::Vcc),
        }
    }

    /// Whether `value` is in half a vector register.
    pub(super) fn is_in_half(&self, value: Value) -> bool {
        value.bits() < DWORD
            && self.target.uses_real_true16()
            && self.bank(value) == Some(RegBank::Vgpr)
    }

    pub(super) fn class_on(&self, bank: RegBank, bits: u32) -> Option<RegClass> {
        match bank {
            RegBank::Vcc => Some(self.target.wave().mask_class),
            RegBank::Sgpr => self.target.sgpr_class(bits.max(DWORD)),
            RegBank::Agpr => self.target.agpr_class(bits.max(DWORD)),
            RegBank::Vgpr => self.target.vgpr_class(bits.max(if self.target.uses_real_true16() {
                16
            } else {
                DWORD
            })),
        }
    }

    /// The class that `reg` has, or else the one that its bank has for its type.
    pub(super) fn constrained_class(&self, reg: VirtReg) -> Option<RegClass> {
        match self.func.vregs[reg].constraint {
            Constraint::None => None,
            Constraint::Bank(bank) => self.class_on(bank, self.func.vregs[reg].ty?.bits()),
            Constraint::Class(class) => self.target.class(class).allocatable(),
        }
    }

    /// Returns the class that `reg` now has; None if it cannot be of `class`.
    pub(super) fn constrain(&mut self, reg: VirtReg, class: RegClass) -> Option<RegClass> {
        match self.func.vregs[reg].constraint {
            Constraint::Class(_) => {
                return self.func.constrain(self.cx.release, reg, class);
            }
            Constraint::Bank(bank) if !self.target.bank_covers(bank, class) => return None,
            _ => self.func.vregs[reg].constraint = Constraint::Class(class),
        }
        Some(class)
    }

    /// Gives `value` its natural class.
    pub(super) fn constrain_to_bank(&mut self, value: Value) -> Option<RegClass> {
        self.constrain(value.reg, self.constrained_class(value.reg)?)
    }

    /// Gives the operands of `id` the classes that it demands. One that cannot have its class goes
    /// through a copy.
    pub(super) fn constrain_operands(&mut self, id: InstId) {
        for (index, slot) in self.cx.desc(&self.func[id]).operands().enumerate() {
            let reg = self.func[id].operands.get(index).and_then(Operand::virt);
            let Some((reg, demanded)) = reg.zip(slot.class()) else { continue };
            let common = self
                .constrained_class(reg)
                .and_then(|natural| self.target.class(demanded).common_subclass(natural));
            if let Some(class) = self.target.class(common.unwrap_or(demanded)).allocatable()
                && self.constrain(reg, class).is_none()
            {
                self.go_through_copy(Site { inst: id, index }, reg, class);
            }
        }
    }

    fn go_through_copy(&mut self, site: Site, reg: VirtReg, class: RegClass) {
        let stand_in = self.func.vregs.of_class(class);
        self.func.edit_reg(site, |operand| operand.reg = stand_in.into());
        let (position, to, from): (Position, Reg, _) =
            match self.func[site].as_reg().is_some_and(RegOperand::is_def) {
                true => (self.func.after(site.inst), reg.into(), stand_in),
                false => (self.func.before(site.inst), stand_in.into(), reg),
            };
        self.builder(position).build(op::COPY).def(to).arg(from).emit();
    }
}
