//! What later passes are going to make of a function, where its meaning depends on that.

use super::{Holding, Semantics};
use crate::mir::{Operand, Props, VirtReg};
use crate::semantics::{Lane, Operation, Unit};
use crate::target::{OpName, op};

impl Semantics<'_> {
    /// Constants, and what control flow intrinsics make and take. These are read while the lanes
    /// that were on when they were made are off.
    pub(super) fn find_scalars(&mut self) {
        let mut masks = Vec::new();
        for inst in self.func.all_insts().map(|id| &self.func[id]) {
            let result = inst.operands.first().and_then(Operand::virt);
            if self.structured(inst).is_some() {
                let is_mask =
                    |&reg: &VirtReg| self.func.vregs[reg].ty.is_some_and(|ty| ty.bits() > 1);
                masks.extend(inst.regs().filter_map(|reg| reg.reg.virt()).filter(is_mask));
                self.scalars.extend(result.filter(|reg| !is_mask(reg)));
            } else if matches!(inst.opcode, op::G_CONSTANT | op::G_FCONSTANT)
                || result.is_some_and(|reg| self.holds_with_no_lanes(reg, 4).is_some())
            {
                self.scalars.extend(result);
            }
        }
        while let Some(mask) = masks.pop() {
            let moves =
                self.definition(mask).filter(|inst| inst.is_phi() || inst.opcode == op::COPY);
            if self.scalars.insert(mask) {
                masks.extend(
                    moves.iter().flat_map(|inst| inst.uses()).filter_map(|it| it.reg.virt()),
                );
            }
        }
    }

    /// SelectionDAG copies vector registers to scalar ones freely, and computes on with those.
    pub(super) fn find_divergent(&mut self) {
        let func = self.func;
        if !func.props.contains(Props::IS_SSA)
            || func.props.intersects(Props::LEGALIZED | Props::SELECTED)
        {
            return;
        }
        let mut results = vec![Vec::new(); func.vregs.len()];
        for inst in func.all_insts().map(|id| &func[id]) {
            let passes_on = match self.operation(inst) {
                Some(Operation::Alu(alu)) => alu.unit == Unit::Scalar,
                other => matches!(
                    other,
                    Some(Operation::Copy(_) | Operation::Subregisters(_) | Operation::Phi)
                ),
            };
            let result = inst
                .defs()
                .next()
                .and_then(|def| def.reg.virt())
                .filter(|&reg| passes_on && func.vregs[reg].ty.is_none());
            for source in inst.uses().filter_map(|source| source.reg.virt()) {
                results[source.index()].extend(result);
            }
        }
        let all = func.vregs.iter().map(|(reg, _)| reg);
        let mut pending: Vec<_> = all.filter(|&reg| self.holding(reg) == Holding::Vector).collect();
        while let Some(reg) = pending.pop() {
            for &result in &results[reg.index()] {
                if self.holding(result) == Holding::Scalar && self.divergent.insert(result) {
                    pending.push(result);
                }
            }
        }
    }

    /// All that feeds a `STRICT_WWM`, back to where `V_SET_INACTIVE` fills the other lanes, and all
    /// that feeds the value that it fills them with.
    pub(super) fn find_whole_wave(&mut self) {
        let func = self.func;
        let mut pending = Vec::new();
        for inst in func.all_insts().map(|id| &func[id]) {
            let explicit = inst.operands.iter().rfind(|operand| !operand.is_implicit());
            pending.extend(
                match self.operation(inst) {
                    Some(Operation::StrictWwm) => explicit,
                    Some(Operation::Lane(Lane::SetInactive)) if !self.has_wwm_regions() => {
                        inst.named(self.cx.desc(inst), OpName::Src1).or(explicit)
                    }
                    _ => None,
                }
                .and_then(Operand::virt),
            );
        }
        while let Some(reg) = pending.pop() {
            for &def in &self.definitions[reg.index()] {
                let fills = self.operation(&func[def]) == Some(Operation::Lane(Lane::SetInactive));
                if !fills && self.whole_wave.insert(def) {
                    pending.extend(func[def].uses().filter_map(|source| source.reg.virt()));
                }
            }
        }
    }
}
