//! Where each virtual register is defined and used.

use super::{Function, Inst, InstId, Operand};

/// Use and definition chains. While a function has them, it reports every edit here.
#[derive(Clone, Debug, Default)]
pub struct Uses {}

impl Uses {
    pub(super) fn inserted(&mut self, _id: InstId, _inst: &Inst) {}

    pub(super) fn removed(&mut self, _id: InstId, _inst: &Inst) {}

    pub(super) fn changed(&mut self, _id: InstId, _old: &[Operand], _inst: &Inst) {}
}

impl Function {}
