//! Copies, and the casts that change no bit.

use super::write::imm;
use super::{Selected, Selector};
use crate::edit::generic::{Node, Value};
use crate::mir::{Function, Operand, VirtReg};
use crate::target::{class, op, reg};

pub fn reinterpret(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src]) = node.operands()?;
    s.copy(result, src);
    s.constrain_to_bank(result).and(s.constrain_to_bank(src)).and(Some(Selected))
}

impl Selector<'_> {
    /// A hint's readers will read its source, which must therefore have the class that they gave
    /// its result.
    pub(super) fn select_hint(&mut self) -> Option<Selected> {
        let (result, [src]) = self.func.node(self.id)?.operands()?;
        if self.func.vregs[result.reg].class().is_some() {
            self.func.vregs[src.reg].constraint = self.func.vregs[result.reg].constraint;
        }
        Some(Selected)
    }

    pub(super) fn select_copy(&mut self) -> Option<Selected> {
        let [dst, src, ..] = self.func[self.id].operands[..] else { return None };
        let mask = self.func.value(&dst).filter(|&dst| self.is_lane_mask(dst));
        let from_mask = src.phys() == Some(reg::SCC)
            || self.func.value(&src).is_some_and(|src| self.is_lane_mask(src));
        match mask {
            Some(mask) if from_mask => _ = self.constrain_to_bank(mask)?,
            Some(mask) => {
                self.spread_to_lanes(mask, src)?;
                self.func.remove(self.id);
            }
            None => {
                for reg in [dst, src].iter().filter_map(Operand::virt) {
                    self.constrained_class(reg).and_then(|class| self.constrain(reg, class));
                }
            }
        }
        Some(Selected)
    }

    /// Makes a lane mask of the lowest bit of `src`. Its other bits may hold anything.
    fn spread_to_lanes(&mut self, mask: Value, src: Operand) -> Option<Selected> {
        self.constrain(mask.reg, self.target.wave().carry_class)?;
        let Some(src) = self.func.value(&src) else {
            // A physical register holds a lane mask already.
            self.copy(mask, src.phys()?);
            return Some(Selected);
        };
        let class = self.constrained_class(src.reg)?;
        if let Some(constant) = self.func.traced(src, Function::integer) {
            self.emit(self.target.wave().mov, mask, &[imm(-i64::from(constant.signed() != 0))]);
        } else {
            let bit: VirtReg = self.func.vregs.of_class(class);
            let (and, compare) = match class {
                class::VGPR_16 => (op::V_AND_B16_t16_e64, op::V_CMP_NE_U16_t16_e64),
                _ if self.is_scalar(src) => (op::S_AND_B32, op::V_CMP_NE_U32_e64),
                _ => (op::V_AND_B32_e32, op::V_CMP_NE_U32_e64),
            };
            match class {
                class::VGPR_16 => self.emit_vector(and, bit, &[imm(1), src.into()]),
                _ => self.emit(and, bit, &[imm(1), src.into()]),
            }
            self.emit_vector(compare, mask.reg, &[imm(0), bit.into()]);
        }
        self.constrain(src.reg, class).and(Some(Selected))
    }
}
