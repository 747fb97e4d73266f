//! Changes the types that an instruction works on, in place, with conversions before and after it.

use std::ops::RangeBounds;

use super::{ChangeObserver, MachineIrBuilder, Node, Value};
use crate::mir::{InstId, Site, Type};
use crate::target::Opcode;

impl<W: ChangeObserver> MachineIrBuilder<'_, W> {
    pub fn set_result(&mut self, id: InstId, value: Value) {
        self.func.edit_reg(Site { inst: id, index: 0 }, |operand| operand.reg = value.into());
    }

    /// Replaces the source register that comes `nth`.
    pub fn set_source(&mut self, id: InstId, nth: usize, value: Value) {
        if let Some(operand) =
            self.func.inst_mut(id).regs_mut().filter(|operand| operand.is_use()).nth(nth)
        {
            operand.reg = value.into();
        }
    }

    /// Passes the sources in `range` through `convert`.
    pub fn convert_sources(
        &mut self,
        node: &Node,
        range: impl RangeBounds<usize>,
        mut convert: impl FnMut(&mut Self, Value) -> Value,
    ) {
        for (nth, &src) in node.srcs.iter().enumerate().filter(|(nth, _)| range.contains(nth)) {
            let converted = convert(self, src);
            self.set_source(node.id, nth, converted);
        }
    }

    /// Casts the sources in `range` to `ty`.
    pub fn cast_sources(
        &mut self,
        node: &Node,
        range: impl RangeBounds<usize>,
        cast: Opcode,
        ty: Type,
    ) {
        self.convert_sources(node, range, |this, src| this.op(cast, ty, &[src]));
    }

    /// Gives `node` a result of type `ty`, and goes on after it. Returns the old result and the
    /// new.
    pub fn retype_result(&mut self, node: &Node, ty: Type) -> Option<(Value, Value)> {
        let (old, new) = (node.result()?, self.fresh(ty));
        self.set_result(node.id, new);
        self.go_after(node.id);
        Some((old, new))
    }

    /// Gives `node` a result of type `ty`, from which `cast` makes the old one. Returns the new
    /// one.
    pub fn cast_result(&mut self, node: &Node, cast: Opcode, ty: Type) -> Option<Value> {
        let (old, new) = self.retype_result(node, ty)?;
        self.op(cast, old, &[new]);
        Some(new)
    }
}
