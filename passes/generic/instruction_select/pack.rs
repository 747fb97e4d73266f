//! Packs two 16-bit values into one register.

use super::write::imm;
use super::{Selected, Selector};
use crate::edit::generic::{DWORD, HALF, Value};
use crate::mir::{Function, Operand, VirtReg};
use crate::target::{RegBank, class, feature, op};

const LOW_HALF: i64 = 0xffff;
/// The bytes that `V_PERM_B32` picks to get the high half of each source.
const HIGH_HALVES: i64 = 0x0706_0302;

/// What is known of one of the two values.
#[derive(Clone, Copy)]
enum Half {
    Undefined,
    Zero,
    /// The high half of this dword.
    HighOf(Value),
    Other,
}

pub fn pack(s: &mut Selector, result: Value, [low, high]: [Value; 2]) -> Option<Selected> {
    let bank = s.bank(result).filter(|bank| matches!(bank, RegBank::Sgpr | RegBank::Vgpr))?;
    if let [Some(low), Some(high)] = [low, high].map(|half| s.func.traced(half, Function::constant))
    {
        let opcode = if bank == RegBank::Sgpr { op::S_MOV_B32 } else { op::V_MOV_B32_e32 };
        s.emit(opcode, result, &[imm((low.unsigned() | high.unsigned() << HALF) as u32)]);
        return Some(Selected);
    }
    let kinds = [low, high].map(|half| s.classify(half));
    match bank {
        RegBank::Sgpr => s.pack_scalars(result, [low, high], kinds),
        _ => s.pack_vectors(result, [low, high], kinds),
    }
}

impl Selector<'_> {
    /// The dword whose high half `value` is, if a shift made it so.
    pub(super) fn shifted_down_by_half(&self, value: Value) -> Option<Value> {
        let (_, [src, amount]) = self.func.opcode_def(op::G_LSHR, value)?.operands()?;
        (self.func.traced(amount, Function::integer)?.signed() == HALF.into()
            && src.bits() == DWORD)
            .then_some(src)
    }

    fn classify(&self, half: Value) -> Half {
        let shifted = || {
            let dword = self.func.opcode_def(op::G_TRUNC, half)?.source()?;
            let is_free = !self.is_scalar(dword) || self.func.sole_use(dword.reg).is_some();
            self.shifted_down_by_half(dword).filter(|_| is_free).map(Half::HighOf)
        };
        match self.func.traced(half, Function::integer) {
            Some(constant) if constant.signed() == 0 => Half::Zero,
            _ if self.func.is_undefined(half) => Half::Undefined,
            _ => shifted().unwrap_or(Half::Other),
        }
    }

    /// The high half may hold anything, so the low one serves as it is.
    fn pack_alone(&mut self, result: Value, low: Value) -> Option<Selected> {
        self.copy(result, low);
        self.constrain_to_bank(low).and(self.constrain_to_bank(result)).and(Some(Selected))
    }

    fn pack_scalars(
        &mut self,
        result: Value,
        [low, high]: [Value; 2],
        kinds: [Half; 2],
    ) -> Option<Selected> {
        let (opcode, srcs) = match kinds {
            [Half::HighOf(low), Half::HighOf(high)] => {
                (op::S_PACK_HH_B32_B16, [low.into(), high.into()])
            }
            [_, Half::HighOf(high)] => (op::S_PACK_LH_B32_B16, [low.into(), high.into()]),
            [Half::HighOf(low), _] if self.target.has(feature::GFX11_INSTS) => {
                (op::S_PACK_HL_B32_B16, [low.into(), high.into()])
            }
            [Half::Zero, _] => (op::S_LSHL_B32, [high.into(), imm(HALF)]),
            [_, Half::Zero] => {
                (op::S_AND_B32, [self.temporary(op::S_MOV_B32, &[imm(LOW_HALF)]), low.into()])
            }
            [Half::Undefined, _] if !self.target.uses_real_true16() => {
                (op::S_LSHL_B32, [high.into(), imm(HALF)])
            }
            [_, Half::Undefined] => return self.pack_alone(result, low),
            _ => (op::S_PACK_LL_B32_B16, [low.into(), high.into()]),
        };
        self.emit(opcode, result, &srcs);
        Some(Selected)
    }

    fn pack_vectors(
        &mut self,
        result: Value,
        [low, high]: [Value; 2],
        kinds: [Half; 2],
    ) -> Option<Selected> {
        let defined =
            [low, high].map(|half| Some(half).filter(|&half| !self.func.is_undefined(half)));
        if self.target.uses_real_true16()
            && defined.into_iter().flatten().all(|half| self.is_in_half(half))
        {
            return self.pack_halves(result, defined);
        }
        let [low_is_vector, high_is_vector] =
            [low, high].map(|half| !self.is_scalar(half) && !self.is_in_half(half));
        let masked = |this: &mut Self, dst: VirtReg| {
            let mask = this.temporary(op::V_MOV_B32_e32, &[imm(LOW_HALF)]);
            this.emit(op::V_AND_B32_e64, dst, &[mask, low.into()]);
        };
        match kinds {
            [Half::HighOf(low), Half::HighOf(high)] if low_is_vector && high_is_vector => {
                let bytes = self.temporary(op::S_MOV_B32, &[imm(HIGH_HALVES)]);
                self.emit(op::V_PERM_B32_e64, result, &[high.into(), low.into(), bytes]);
            }
            [Half::Zero, _] if high_is_vector => {
                self.emit(op::V_LSHLREV_B32_e64, result, &[imm(HALF), high.into()])
            }
            [_, Half::HighOf(high)] if low_is_vector && high_is_vector => {
                let mask = self.temporary(op::S_MOV_B32, &[imm(LOW_HALF)]);
                self.emit(op::V_BFI_B32_e64, result, &[mask, low.into(), high.into()]);
            }
            [Half::HighOf(low), _] if low_is_vector && high_is_vector => {
                let forms = [
                    op::V_ALIGNBIT_B32_opsel_e64,
                    op::V_ALIGNBIT_B32_fake16_e64,
                    op::V_ALIGNBIT_B32_t16_e64,
                ];
                self.emit_vector(
                    self.half_form(forms),
                    result.reg,
                    &[high.into(), low.into(), imm(HALF)],
                );
            }
            [_, Half::Zero] if low_is_vector => masked(self, result.reg),
            [_, Half::Undefined] => return self.pack_alone(result, low),
            [Half::Undefined, _] if high_is_vector => {
                self.emit(op::V_LSHLREV_B32_e64, result, &[imm(HALF), high.into()])
            }
            _ => {
                let cleared = self.func.vregs.of_class(class::VGPR_32);
                match low_is_vector && high_is_vector {
                    true => masked(self, cleared),
                    false => self.emit(op::V_AND_B32_e32, cleared, &[imm(LOW_HALF), low.into()]),
                }
                self.emit(op::V_LSHL_OR_B32_e64, result, &[high.into(), imm(HALF), cleared.into()]);
            }
        }
        Some(Selected)
    }

    /// Joins two halves of registers, of which None is an undefined one.
    fn pack_halves(&mut self, result: Value, halves: [Option<Value>; 2]) -> Option<Selected> {
        let parts = halves
            .map(|half| half.map_or_else(|| self.undefined_of(class::VGPR_16), Operand::from));
        self.sequence(result.reg, HALF, &parts)?;
        for value in halves.into_iter().flatten().chain([result]) {
            self.constrain_to_bank(value)?;
        }
        Some(Selected)
    }
}
