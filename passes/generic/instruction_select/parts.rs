//! Merges become `REG_SEQUENCE`s; unmerges and extracts become copies of sub-registers.

use smallvec::SmallVec;

use super::write::{imm, part, sub_register};
use super::{Selected, Selector, pack};
use crate::edit::generic::{DWORD, HALF, Node, V2S16, Value};
use crate::mir::Operand;
use crate::target::{LlcFault, RegClass, class, op};

pub fn merge(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, bits) = (node.result()?, node.source()?.bits());
    if bits < DWORD {
        return node
            .operands()
            .filter(|_| result.ty == V2S16)
            .and_then(|(_, halves)| pack::pack(s, result, halves));
    }
    s.sequence(
        result.reg,
        bits,
        &node.srcs.iter().map(|&src| src.into()).collect::<SmallVec<[Operand; 4]>>(),
    )?;
    for &src in &node.srcs {
        s.constrain_to_bank(src)?;
    }
    s.constrain_to_size(result).and(Some(Selected))
}

pub fn unmerge(s: &mut Selector, node: &Node) -> Option<Selected> {
    let src = node.source()?;
    for (place, &result) in (0..).zip(&node.defs) {
        s.copy_part(result, src, place * result.bits(), result.bits())?;
    }
    Some(Selected)
}

pub fn extract(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src]) = node.operands()?;
    let offset = s.func[node.id].bit_count().filter(|offset| offset.is_multiple_of(DWORD))?;
    s.copy_part(result, src, offset, result.bits().max(DWORD))
}

impl Selector<'_> {
    /// Gives `value` the class that its bank has for its size.
    pub(super) fn constrain_to_size(&mut self, value: Value) -> Option<RegClass> {
        self.constrain(value.reg, self.class_on(self.bank(value)?, value.bits())?)
    }

    pub(super) fn copy_part(
        &mut self,
        result: Value,
        src: Value,
        offset: u32,
        bits: u32,
    ) -> Option<Selected> {
        let sub = sub_register(offset, bits)?;
        let class = self.class_on(self.bank(src)?, src.bits())?;
        self.constrain(src.reg, self.target.class(class).subclass_with(sub)?)?;
        let is_high_half = self.is_scalar(src) && !offset.is_multiple_of(DWORD);
        let span = Some(self.func[self.id].span);
        if is_high_half
            && self.func.is_used(result.reg)
            && !self.cx.repeats(LlcFault::ScalarHighHalf, self.func, span)
        {
            // Scalar registers have no halves of their own.
            let dword = match src.bits() {
                DWORD => src.into(),
                _ => self.copy_as(class::SReg_32, part(src, sub_register(offset - HALF, DWORD)?)),
            };
            self.emit(op::S_LSHR_B32, result, &[dword, imm(HALF)]);
        } else {
            self.copy(result, part(src, sub));
        }
        self.constrain_to_bank(result).and(Some(Selected))
    }
}
