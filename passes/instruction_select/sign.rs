//! Negations and absolute values: as modifiers of a source where they can be, or else as bit operations.

use super::Selector;
use super::write::{imm, part};
use crate::edit::generic::{DWORD, Node, S16, S32, S64, V2S16, Value};
use crate::mir::Operand;
use crate::target::{RegBank, op, sub};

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
            if let Some(inner) = self.func.made_by(opcode, self.func.origin(source)).and_then(|node| node.source()) {
                (source, modifiers) = (inner, modifiers | modifier);
            }
        }
        if modifiers != 0 && self.bank(source) != Some(RegBank::Vgpr) {
            // The search went past the copy that keeps the instruction within its limit of scalar sources.
            let copy = self.func.new_value(value.ty, self.func.vregs[value.reg].constraint);
            self.copy(copy, source);
            source = copy;
        }
        Modified { source: source.into(), modifiers: imm(modifiers) }
    }
}

pub fn change_sign(s: &mut Selector, node: &Node) -> Option<()> {
    let (result, [src]) = node.operands()?;
    let (sign, rest): (u32, u32) = match result.ty {
        S16 => (0x8000, 0x7fff),
        V2S16 => (0x8000_8000, 0x7fff_7fff),
        S32 | S64 => (0x8000_0000, 0x7fff_ffff),
        _ => return None,
    };
    let absolute = s.func.made_by(op::G_FABS, src).and_then(|node| node.source());
    let (operation, src, mask) = match (node.opcode, absolute) {
        (op::G_FABS, _) => (op::G_AND, src, rest),
        (_, Some(inner)) => (op::G_OR, inner, sign),
        (_, None) => (op::G_XOR, src, sign),
    };
    let forms = super::logic::forms(operation)?;
    if s.is_in_half(result) {
        s.emit_vector(forms.half, result.reg, &[imm(mask as i16), src.into()]);
        return Some(());
    }
    let bank = s.bank(result)?;
    let dword = s.class_on(bank, DWORD)?;
    let apply = |s: &mut Selector, dst, src: Operand, mask| match bank {
        RegBank::Sgpr => s.emit(forms.scalar, dst, &[src, mask]),
        _ => s.emit(forms.vector, dst, &[mask, src]),
    };
    if result.ty != S64 {
        let mask = s.temporary(op::S_MOV_B32, &[imm(mask)]);
        apply(s, result.reg, src.into(), mask);
        return Some(());
    }
    let high = s.copy_as(dword, part(src, sub::SUB1));
    let mask = s.temporary(op::S_MOV_B32, &[imm(mask)]);
    let changed = s.func.vregs.of_class(dword);
    apply(s, changed, high, mask);
    let low = s.copy_as(dword, part(src, sub::SUB0));
    s.sequence(result.reg, DWORD, &[low, changed.into()])?;
    s.settle(src).and(s.settle(result))
}
