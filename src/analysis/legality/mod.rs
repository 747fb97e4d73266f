//! What may stand in an operand. Passes ask before they change one; the verifier asks of what is
//! there.

mod bus;
mod registers;

pub use registers::{modifiers_of, select};

use crate::mir::{Context, Function, Inst, Operand, VirtRegs};
use crate::target::constants::{Format, Takes};
use crate::target::{
    Generation, InstDesc, InstKind, OpName, OperandDesc, OperandType, Target, feature, op,
};

#[derive(Clone, Copy)]
pub struct Legality<'a> {
    target: &'a Target,
    vregs: &'a VirtRegs,
}

impl<'a> Legality<'a> {
    pub fn new(cx: &Context<'a>, func: &'a Function) -> Self {
        Self { target: cx.target, vregs: &func.vregs }
    }

    /// Whether `candidate` could be the operand of `inst` at `index`, beside the others as they
    /// are.
    pub fn accepts(self, inst: &Inst, index: usize, candidate: &Operand) -> bool {
        let desc = self.target.desc(inst.opcode);
        let Some(slot) = desc.operand(index) else { return false };
        let has_room = if self.is_inline(candidate, slot) {
            !self.lacks_inline_constants(inst)
        } else {
            self.has_room_for(inst, desc, index, candidate)
        };
        has_room
            && match candidate {
                Operand::Reg(reg) => self.takes_register(inst, index, reg),
                Operand::Imm(value) if !self.can_encode(desc, slot, *value) => false,
                _ => slot.class().is_none() || self.takes_constant(desc, index, candidate),
            }
    }

    /// Whether the operand at `index` can hold this immediate, frame index or address, whatever the
    /// others hold.
    pub fn takes_constant(self, desc: InstDesc, index: usize, constant: &Operand) -> bool {
        let Some(slot) = desc.operand(index) else { return false };
        let matrix_fault = self.target.has(feature::MFMA_INLINE_LITERAL_BUG);
        match (slot.ty().source(), self.is_inline(constant, slot)) {
            (None, _) if slot.ty() == OperandType::Immediate => true,
            (None, inline) => {
                inline && slot.ty() == OperandType::InlineCAv64Pseudo && !matrix_fault
            }
            (Some((takes, _)), true) => {
                let accumulates =
                    desc.kind().contains(InstKind::MAI) && slot.name() == Some(OpName::Src2);
                !(matrix_fault && (accumulates || takes == Takes::MatrixConstants))
            }
            (Some((takes, _)), false) => takes == Takes::Literals && self.has_literal_field(desc),
        }
    }

    /// Whether `operand` is a constant that costs nothing in `slot`.
    #[inline]
    pub fn is_inline(self, operand: &Operand, slot: OperandDesc) -> bool {
        operand
            .imm_with_any_flags()
            .is_some_and(|value| self.target.is_inline_constant(value, slot.ty()))
    }

    fn has_literal_field(self, desc: InstDesc) -> bool {
        !desc.kind().contains(InstKind::VOP3) || self.target.has_vop3_literal()
    }

    /// A literal has 32 bits, which a double takes for its high half. Only short instructions of
    /// the newest processors have room for 64.
    fn can_encode(self, desc: InstDesc, slot: OperandDesc, value: i64) -> bool {
        const SHORT_BYTES: u32 = 4;
        let has_long_literals = self.target.has(feature::_64_BIT_LITERALS);
        let fits_long = has_long_literals && desc.size() == SHORT_BYTES;
        match slot.ty().source() {
            _ if self.target.is_inline(value, Format::Int64) => true,
            Some((Takes::Literals, Format::Double)) => value as u32 == 0 || fits_long,
            Some((Takes::Literals, Format::Int64 | Format::PackedInt32 | Format::PackedSingle)) => {
                // Whether the hardware extends bit 31 depends on the opcode, so that bit has to be
                // clear.
                let is_short = i32::try_from(value).is_ok() || u32::try_from(value).is_ok();
                if is_short { value as i32 >= 0 } else { fits_long }
            }
            _ => true,
        }
    }

    fn lacks_inline_constants(self, inst: &Inst) -> bool {
        matches!(
            inst.opcode,
            op::V_S_EXP_F16_e64
                | op::V_S_LOG_F16_e64
                | op::V_S_RCP_F16_e64
                | op::V_S_RSQ_F16_e64
                | op::V_S_SQRT_F16_e64
        ) && self.target.generation() == Generation::Gfx12
    }
}
