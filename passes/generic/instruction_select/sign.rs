//! Negations and absolute values: as modifiers of a source where they can be, or else as bit
//! operations.

use super::write::{imm, part};
use super::{Selected, Selector, logic};
use crate::edit::generic::{DWORD, Node, S16, S32, S64, V2S16, Value};
use crate::mir::Operand;
use crate::target::{Opcode, RegBank, class, op, sub};

const NEGATE: i64 = 1;
const ABSOLUTE: i64 = 2;

/// A source of a vector instruction, and the operand that says what is done to its sign.
#[derive(Clone, Copy)]
pub struct Modified {
    pub source: Operand,
    pub modifiers: Operand,
}

impl Modified {
    pub fn plain(value: Value) -> Self {
        Self { source: value.into(), modifiers: imm(0) }
    }
}

impl Selector<'_> {
    pub(super) fn modified(&mut self, value: Value) -> Modified {
        let (mut source, mut modifiers) = (value, 0);
        for (opcode, modifier) in [(op::G_FNEG, NEGATE), (op::G_FABS, ABSOLUTE)] {
            if let Some(inner) = self
                .func
                .opcode_def(opcode, self.func.ignoring_copies(source))
                .and_then(|node| node.source())
            {
                (source, modifiers) = (inner, modifiers | modifier);
            }
        }
        if modifiers != 0 && self.bank(source) != Some(RegBank::Vgpr) {
            // The search went past the copy that keeps the instruction within its limit of scalar
            // sources.
            let copy = self.func.new_value(value.ty, self.func.vregs[value.reg].constraint);
            self.copy(copy, source);
            source = copy;
        }
        Modified { source: source.into(), modifiers: imm(modifiers) }
    }
}

pub fn change_sign(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src]) = node.operands()?;
    let (sign, rest): (u32, u32) = match result.ty {
        S16 => (0x8000, 0x7fff),
        V2S16 => (0x8000_8000, 0x7fff_7fff),
        S32 | S64 => (0x8000_0000, 0x7fff_ffff),
        _ => return None,
    };
    let absolute = s.func.opcode_def(op::G_FABS, src).and_then(|node| node.source());
    let (operation, src, mask) = match (node.opcode, absolute) {
        (op::G_FABS, _) => (op::G_AND, src, rest),
        (_, Some(inner)) => (op::G_OR, inner, sign),
        (_, None) => (op::G_XOR, src, sign),
    };
    let forms = logic::forms(operation)?;
    if s.is_in_half(result) {
        s.emit_vector(forms.half, result.reg, &[imm(mask), src.into()]);
        return Some(Selected);
    }
    match (s.is_scalar(result), result.ty) {
        (true, S64) => s.mask_scalar_pair(forms.scalar, Masking { result, src, mask }),
        (false, S64) => s.mask_vector_pair(forms.vector, Masking { result, src, mask }),
        (is_scalar, _) => {
            let mask = s.temporary(op::S_MOV_B32, &[imm(mask)]);
            let (opcode, srcs) = if is_scalar {
                (forms.scalar, [src.into(), mask])
            } else {
                (forms.vector, [mask, src.into()])
            };
            s.emit(opcode, result, &srcs);
            Some(Selected)
        }
    }
}

/// A 64-bit operation whose mask applies to the high dword.
struct Masking {
    result: Value,
    src: Value,
    mask: u32,
}

/// The order and the classes are those of llc's two
/// patterns.
impl Selector<'_> {
    fn mask_scalar_pair(&mut self, opcode: Opcode, masking: Masking) -> Option<Selected> {
        let Masking { result, src, mask } = masking;
        let mask = self.temporary(op::S_MOV_B32, &[imm(mask)]);
        let high = self.copy_as(class::SReg_32_XM0, part(src, sub::SUB1));
        let high = self.temporary(opcode, &[high, mask]);
        let high = self.copy_as(class::SReg_32_XM0, high);
        let low = self.copy_as(class::SReg_32, part(src, sub::SUB0));
        self.constrain_to_bank(src).and(self.scalar_pair(result.reg, low, high))
    }

    fn mask_vector_pair(&mut self, opcode: Opcode, masking: Masking) -> Option<Selected> {
        let Masking { result, src, mask } = masking;
        let high = self.copy_as(class::VGPR_32, part(src, sub::SUB1));
        let mask = self.temporary(op::S_MOV_B32, &[imm(mask)]);
        let high = self.temporary(opcode, &[mask, high]);
        let low = self.copy_as(class::VGPR_32, part(src, sub::SUB0));
        self.sequence(result.reg, DWORD, &[low, high])?;
        self.constrain_to_bank(src).and(self.constrain_to_bank(result)).and(Some(Selected))
    }
}
