//! Truncations and extensions.

use super::write::{imm, part};
use super::{Selected, Selector, copies};
use crate::edit::generic::{DWORD, HALF, Node, S16, S32, S64, V2S16, V2S32, Value, low_mask};
use crate::mir::{Operand, RegOperand, VirtReg};
use crate::target::OpName::{DstSel, DstUnused, Src0, Src0Modifiers, Src0Sel};
use crate::target::constants::Format;
use crate::target::{RegBank, class, feature, op, sub};

/// Values of the SDWA operands.
const LOW_WORD: i64 = 4;
const HIGH_WORD: i64 = 5;
const PRESERVE_THE_REST: i64 = 2;

pub fn truncate(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src]) = node.operands()?;
    s.constrain_to_size(src)?;
    s.constrain(result.reg, s.class_on(s.bank(src)?, result.bits())?)?;
    match (result.ty, src.ty) {
        (V2S16, V2S32) => s.pack_low_halves(result, src),
        (ty, _) if !ty.is_scalar() => None,
        _ if src.bits() > DWORD => s.copy_part(result, src, 0, result.bits().max(DWORD)),
        _ if s.is_in_half(result) && !s.is_in_half(src) => s.copy_part(result, src, 0, HALF),
        _ => {
            s.copy(result, src);
            Some(Selected)
        }
    }
}

pub fn extend_anyhow(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src]) = node
        .operands()
        .filter(|(result, _)| result.ty.is_scalar() && result.bits() <= 2 * DWORD)?;
    if (src.ty, result.ty, s.bank(src)?) == (S16, S64, RegBank::Vgpr) {
        let high = s.temporary(op::V_MOV_B32_e32, &[imm(0)]);
        let low = s.copy_as(class::VGPR_32, src);
        s.sequence(result.reg, DWORD, &[low, high])?;
        return s.constrain_to_bank(src).and(s.constrain_to_bank(result)).and(Some(Selected));
    }
    let is_from_half = src.ty == S16 && s.is_in_half(src);
    if result.bits() <= DWORD && !is_from_half {
        return copies::reinterpret(s, node);
    }
    let class = s.class_on(s.bank(src)?, src.bits())?;
    let undefined = s.undefined_of(class);
    if src.ty == S32 && s.is_scalar(src) {
        return s.scalar_pair(result.reg, src.into(), undefined);
    }
    s.sequence(result.reg, if is_from_half { HALF } else { DWORD }, &[src.into(), undefined])?;
    s.constrain_to_bank(src).and(s.constrain_to_bank(result)).and(Some(Selected))
}

/// Extends the low `bits` of a register.
#[derive(Clone, Copy)]
struct Extension {
    src: Value,
    bits: u32,
    is_signed: bool,
}

pub fn extend(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src]) = node.operands().filter(|(result, _)| result.ty.is_scalar())?;
    let bits =
        if node.opcode == op::G_SEXT_INREG { s.func[node.id].bit_count()? } else { src.bits() };
    let extension = Extension { src, bits, is_signed: node.opcode != op::G_ZEXT };
    match s.bank(src)? {
        RegBank::Vgpr if result.bits() <= DWORD => s.extend_vector(result.reg, extension),
        RegBank::Sgpr if result.bits() <= DWORD => {
            s.extend_scalar(result.reg, extension);
            Some(Selected)
        }
        RegBank::Sgpr if result.ty == S64 => s.extend_scalar_to_pair(result, extension),
        _ => None,
    }
}

pub fn extend_float(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src]) = node.operands()?;
    let opcode = match (src.ty, result.ty) {
        (S16, S32) if s.is_scalar(result) => {
            s.emit(op::S_CVT_F32_F16, result, &[src.into()]);
            return Some(Selected);
        }
        (S16, S32) => s.half_form([
            op::V_CVT_F32_F16_e64,
            op::V_CVT_F32_F16_fake16_e64,
            op::V_CVT_F32_F16_t16_e64,
        ]),
        (S32, S64) => op::V_CVT_F64_F32_e64,
        _ => return None,
    };
    let src = s.modified(src);
    s.write_named(opcode, Some(result.reg), &[(Src0Modifiers, src.modifiers), (Src0, src.source)]);
    Some(Selected)
}

impl Selector<'_> {
    /// The mask that makes a zero extension, if it costs nothing as an operand.
    fn inline_mask(&self, extension: Extension) -> Option<Operand> {
        let mask = i64::from(low_mask(extension.bits) as i32);
        (!extension.is_signed && self.target.is_inline(mask, Format::Word)).then_some(imm(mask))
    }

    fn extend_vector(
        &mut self,
        dst: VirtReg,
        extension @ Extension { src, bits, is_signed }: Extension,
    ) -> Option<Selected> {
        let mut dword = src.into();
        if src.ty == S16 && self.is_in_half(src) {
            self.constrain_to_bank(src)?;
            if !is_signed {
                let zero = self.temporary(op::V_MOV_B16_t16_e64, &[imm(0); 3]);
                self.sequence(dst, HALF, &[dword, zero])?;
                return self.constrain(dst, class::VGPR_32).and(Some(Selected));
            }
            let (undefined, whole) =
                (self.undefined_of(class::VGPR_16), self.func.vregs.of_class(class::VGPR_32));
            self.sequence(whole, HALF, &[dword, undefined])?;
            dword = whole.into();
        }
        if let Some(mask) = self.inline_mask(extension) {
            self.emit(op::V_AND_B32_e32, dst, &[mask, dword]);
        } else if src.ty == S16 && !is_signed {
            let mask = self.temporary(op::S_MOV_B32, &[imm(u16::MAX)]);
            self.emit(op::V_AND_B32_e64, dst, &[mask, dword]);
        } else {
            self.emit(
                if is_signed { op::V_BFE_I32_e64 } else { op::V_BFE_U32_e64 },
                dst,
                &[dword, imm(0), imm(bits)],
            );
        }
        Some(Selected)
    }

    fn extend_scalar(
        &mut self,
        dst: VirtReg,
        extension @ Extension { src, bits, is_signed }: Extension,
    ) {
        match (self.inline_mask(extension), is_signed, bits) {
            (Some(mask), ..) => self.emit(op::S_AND_B32, dst, &[src.into(), mask]),
            (_, true, 8) => self.emit(op::S_SEXT_I32_I8, dst, &[src.into()]),
            (_, true, HALF) => self.emit(op::S_SEXT_I32_I16, dst, &[src.into()]),
            (_, false, HALF) => {
                let mask = self.temporary(op::S_MOV_B32, &[imm(u16::MAX)]);
                self.emit(op::S_AND_B32, dst, &[mask, src.into()]);
            }
            _ => {
                let opcode = if is_signed { op::S_BFE_I32 } else { op::S_BFE_U32 };
                self.write(opcode, [RegOperand::def(dst).into(), src.into(), field(bits)]);
            }
        }
    }

    fn extend_scalar_to_pair(
        &mut self,
        result: Value,
        Extension { src, bits, is_signed }: Extension,
    ) -> Option<Selected> {
        self.constrain_to_size(src)?;
        if bits == src.bits() && [S16, S32].contains(&src.ty) {
            let [low, high] =
                if is_signed { self.signed_dwords(src) } else { self.unsigned_dwords(src) };
            return self.scalar_pair(result.reg, low, high);
        }
        let low = if src.ty == S64 { part(src, sub::SUB0) } else { src.into() };
        if bits == DWORD {
            let high = self.temporary(op::S_ASHR_I32, &[low, imm(DWORD - 1)]);
            self.sequence(result.reg, DWORD, &[low, high])?;
            return self.constrain_to_bank(result).and(Some(Selected));
        }
        let mut pair = src.reg;
        if bits < DWORD {
            let undefined = self.undefined_of(class::SReg_32);
            pair = self.func.vregs.of_class(class::SReg_64);
            self.sequence(pair, DWORD, &[low, undefined])?;
        }
        let opcode = if is_signed { op::S_BFE_I64 } else { op::S_BFE_U64 };
        self.write(opcode, [RegOperand::def(result).into(), pair.into(), field(bits)]);
        Some(Selected)
    }

    fn unsigned_dwords(&mut self, src: Value) -> [Operand; 2] {
        let high = self.temporary(op::S_MOV_B32, &[imm(0)]);
        if src.ty == S32 {
            return [src.into(), high];
        }
        let mask = self.temporary(op::S_MOV_B32, &[imm(u16::MAX)]);
        let low = self.temporary(op::S_AND_B32, &[src.into(), mask]);
        [self.copy_as(class::SGPR_32, low), high]
    }

    fn signed_dwords(&mut self, src: Value) -> [Operand; 2] {
        if src.ty == S32 {
            let high = self.temporary(op::S_ASHR_I32, &[src.into(), imm(DWORD - 1)]);
            return [src.into(), self.copy_as(class::SReg_32_XM0, high)];
        }
        // As llc's pattern does, this extends the source once for each half.
        let amount = self.temporary(op::S_MOV_B32, &[imm(DWORD - 1)]);
        let dword = self.temporary(op::S_SEXT_I32_I16, &[src.into()]);
        let high = self.temporary(op::S_ASHR_I32, &[dword, amount]);
        let high = self.copy_as(class::SGPR_32, high);
        [self.temporary(op::S_SEXT_I32_I16, &[src.into()]), high]
    }

    fn pack_low_halves(&mut self, result: Value, src: Value) -> Option<Selected> {
        let class = self.constrained_class(result.reg)?;
        let [low, high] = [sub::SUB0, sub::SUB1].map(|sub| self.copy_as(class, part(src, sub)));
        let is_scalar = self.is_scalar(src);
        if !is_scalar && self.target.has(feature::SDWA) {
            let operands = [
                (Src0, high),
                (DstSel, imm(HIGH_WORD)),
                (DstUnused, imm(PRESERVE_THE_REST)),
                (Src0Sel, imm(LOW_WORD)),
            ];
            let id = self.write_named(op::V_MOV_B32_sdwa, Some(result.reg), &operands);
            let mut inst = self.func.inst_mut(id);
            let preserved = inst
                .add(self.target.desc(op::V_MOV_B32_sdwa), RegOperand::implicit_use(low.virt()?));
            inst.tie(0, preserved);
            return Some(Selected);
        }
        let (raised, [mov, and, or]) = match is_scalar {
            true => (
                self.temporary(op::S_LSHL_B32, &[high, imm(HALF)]),
                [op::S_MOV_B32, op::S_AND_B32, op::S_OR_B32],
            ),
            false => {
                let raised = self.temporary(op::V_LSHLREV_B32_e64, &[imm(HALF), high]);
                (raised, [op::V_MOV_B32_e32, op::V_AND_B32_e64, op::V_OR_B32_e64])
            }
        };
        let mask = self.temporary(mov, &[imm(u16::MAX)]);
        let low = self.temporary(and, &[low, mask]);
        self.emit(or, result, &[raised, low]);
        Some(Selected)
    }
}

/// The operand of `S_BFE` for the low `bits`: its high half is the width, its low half the offset.
fn field(bits: u32) -> Operand {
    imm(i64::from(bits) << HALF)
}
