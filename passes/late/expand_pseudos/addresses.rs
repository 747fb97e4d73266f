//! Addresses that are relative to the program counter.

use super::{Pseudo, Result};
use crate::edit::builder::Builder;
use crate::edit::bundle::finalize_bundle;
use crate::mir::{Address, AddressKind, Operand};
use crate::target::op;

/// The length of a scalar instruction, and of a literal.
const WORD: i64 = 4;

impl Pseudo<'_, '_> {
    pub(super) fn program_counter(&mut self) -> Result {
        if self.cx.target.zero_extends_pc() {
            let [_, high] = self.halves(self.reg(0)?)?;
            let cursor = self.func.cursor(self.func.after(self.id)).located_as(self.id);
            Builder::new(self.cx, cursor).build(op::S_SEXT_I32_I16).def(high).arg(high).emit();
        }
        self.rename(op::S_GETPC_B64)
    }

    /// The bundle keeps anything from coming between, and so the distances right.
    pub(super) fn address_by_halves(&mut self) -> Result {
        let (pair, offsets) = (self.reg(0)?, [self.operand(1)?, self.operand(2)?]);
        let ([low, high], extends) = (self.halves(pair)?, self.cx.target.zero_extends_pc());
        let mut at = self.at();
        let first = at.build(op::S_GETPC_B64).def(pair).emit();
        if extends {
            at.build(op::S_SEXT_I32_I16).def(high).arg(high).emit();
        }
        let gap = WORD * (1 + i64::from(extends));
        at.build(op::S_ADD_U32).def(low).arg(low).arg(seen_from(offsets[0], gap)).emit();
        let high_offset = seen_from(offsets[1], gap + 2 * WORD);
        let last = at.build(op::S_ADDC_U32).def(high).arg(high).arg(high_offset).emit();
        finalize_bundle(self.cx, self.func, first, last);
        self.erase()
    }

    pub(super) fn address(&mut self) -> Result {
        let (pair, offset) = (self.reg(0)?, seen_from(self.operand(1)?, WORD));
        let first = self.at().build(op::S_GETPC_B64).def(pair).emit();
        let last = self.at().build(op::S_ADD_U64).def(pair).arg(pair).arg(offset).emit();
        finalize_bundle(self.cx, self.func, first, last);
        self.erase()
    }
}

/// A relocation counts from its own literal, which is `gap` bytes past the address that was read.
fn seen_from(operand: Operand, gap: i64) -> Operand {
    match operand {
        Operand::Address(
            global @ Address { kind: AddressKind::Global | AddressKind::NumberedGlobal, .. },
        ) => Operand::Address(Address { offset: global.offset.wrapping_add(gap), ..global }),
        other => other,
    }
}
