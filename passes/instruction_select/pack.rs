//! Packs two 16-bit values into one register.

use super::Selector;
use super::write::imm;
use crate::edit::generic::Value;
use crate::mir::{Function, Operand};
use crate::target::{RegBank, class, feature, op};

const HALF: u32 = 16;
const LOW_HALF: i64 = 0xffff;

/// What is known of one of the two values.
#[derive(Clone, Copy)]
enum Half {
    Undefined,
    Zero,
    /// The high half of this dword.
    HighOf(Value),
    Other,
}

pub fn pack(s: &mut Selector, result: Value, [low, high]: [Value; 2]) -> Option<()> {
    let bank = s.bank(result).filter(|bank| matches!(bank, RegBank::Sgpr | RegBank::Vgpr))?;
    if let [Some(low), Some(high)] = [low, high].map(|half| s.func.traced(half, Function::constant)) {
        let opcode = if bank == RegBank::Sgpr { op::S_MOV_B32 } else { op::V_MOV_B32_e32 };
        s.emit(opcode, result, &[imm((low.unsigned() | high.unsigned() << HALF) as u32)]);
        return Some(());
    }
    let kinds = [low, high].map(|half| s.classify(half));
    if s.is_in_half(low) {
        let high = if let [_, Half::Undefined] = kinds { s.undefined_of(class::VGPR_16) } else { high.into() };
        s.sequence(result.reg, HALF, &[low.into(), high])?;
        high.virt().and_then(|high| s.constrain(high, s.natural_class(high)?))?;
        return s.settle(low).and(s.settle(result));
    }
    if let [_, Half::Undefined] = kinds {
        s.copy(result, low);
        return s.settle(low).and(s.settle(result));
    }
    let halves = [low.into(), high.into()];
    match bank {
        RegBank::Sgpr => s.pack_scalars(result, halves, kinds),
        _ => s.pack_vectors(result, halves, kinds),
    }
    Some(())
}

impl Selector<'_> {
    fn classify(&self, half: Value) -> Half {
        let shifted = || {
            let dword = self.func.made_by(op::G_TRUNC, half)?.source()?;
            let (_, [src, amount]) = self.func.made_by(op::G_LSHR, dword)?.operands()?;
            let is_free = !self.is_scalar(dword) || self.func.sole_use(dword.reg).is_some();
            let is_high = self.func.traced(amount, Function::integer)?.signed() == HALF.into();
            (is_high && is_free && src.bits() == 2 * HALF).then_some(Half::HighOf(src))
        };
        match self.func.traced(half, Function::integer) {
            Some(constant) if constant.signed() == 0 => Half::Zero,
            _ if self.func.is_undefined(half) => Half::Undefined,
            _ => shifted().unwrap_or(Half::Other),
        }
    }

    fn pack_scalars(&mut self, result: Value, [low, high]: [Operand; 2], kinds: [Half; 2]) {
        let (opcode, srcs) = match kinds {
            [Half::HighOf(low), Half::HighOf(high)] => (op::S_PACK_HH_B32_B16, [low.into(), high.into()]),
            [_, Half::HighOf(high)] => (op::S_PACK_LH_B32_B16, [low, high.into()]),
            [Half::HighOf(low), _] if self.target.has(feature::GFX11_INSTS) => {
                (op::S_PACK_HL_B32_B16, [low.into(), high])
            }
            [Half::Zero | Half::Undefined, _] => (op::S_LSHL_B32, [high, imm(HALF)]),
            [_, Half::Zero] => (op::S_AND_B32, [self.temporary(op::S_MOV_B32, &[imm(LOW_HALF)]), low]),
            _ => (op::S_PACK_LL_B32_B16, [low, high]),
        };
        self.emit(opcode, result, &srcs);
    }

    fn pack_vectors(&mut self, result: Value, [low, high]: [Operand; 2], kinds: [Half; 2]) {
        match kinds {
            [_, Half::HighOf(high)] => {
                let mask = self.temporary(op::S_MOV_B32, &[imm(LOW_HALF)]);
                self.emit(op::V_BFI_B32_e64, result, &[mask, low, high.into()]);
            }
            [Half::Zero | Half::Undefined, _] => self.emit(op::V_LSHLREV_B32_e64, result, &[imm(HALF), high]),
            [_, Half::Zero] => {
                let mask = self.temporary(op::V_MOV_B32_e32, &[imm(LOW_HALF)]);
                self.emit(op::V_AND_B32_e64, result, &[mask, low]);
            }
            _ => {
                let mask = self.temporary(op::V_MOV_B32_e32, &[imm(LOW_HALF)]);
                let low = self.temporary(op::V_AND_B32_e64, &[mask, low]);
                self.emit(op::V_LSHL_OR_B32_e64, result, &[high, imm(HALF), low]);
            }
        }
    }
}
