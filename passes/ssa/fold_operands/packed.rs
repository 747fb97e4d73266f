//! Constants for packed 16-bit operands, where `op_sel` can turn some literals into inline
//! constants.

use super::{Folded, Folder};
use crate::analysis::legality::{modifiers_of, select};
use crate::mir::{Operand, Site};
use crate::target::constants::Format;
use crate::target::{InstKind, OpName, OperandDesc, OperandType, Target, feature, op};

/// The values that the two halves of an instruction read.
#[derive(Clone, Copy)]
struct Halves {
    low: u16,
    high: u16,
}

impl Halves {
    fn selected(constant: i64, modifiers: i64) -> Self {
        let half =
            |reads_high| (constant >> if modifiers & reads_high == 0 { 0 } else { 16 }) as u16;
        Self { low: half(select::LOW_READS_HIGH), high: half(select::HIGH_READS_HIGH) }
    }

    fn negated(self) -> Self {
        Self { low: self.low.wrapping_neg(), high: self.high.wrapping_neg() }
    }

    /// An inline constant, and the selection that reads these halves from it.
    fn as_inline(self, target: &Target, ty: OperandType) -> Option<(i64, i64)> {
        let Self { low, high } = self;
        let join = |low: u16, high: u16| i64::from(high) << 16 | i64::from(low);
        let spellings = [
            Some((join(low, high), select::HIGH_READS_HIGH)),
            (low != high).then(|| (join(high, low), select::LOW_READS_HIGH)),
            (low == high).then(|| (low.into(), 0)),
            (low == high).then(|| (low.cast_signed().into(), 0)),
            (low == high && ty == OperandType::RegImmV2int16).then(|| (join(0, low), select::BOTH)),
        ];
        spellings
            .into_iter()
            .flatten()
            .find(|&(constant, _)| target.is_inline_constant(constant, ty))
    }
}

impl Folder<'_> {
    /// Whether the operand is a pair of halves that its modifiers may rearrange.
    pub fn can_select_halves(&self, site: Site, constant: i64) -> bool {
        let (target, kind) = (self.cx.target, self.desc(site.inst).kind());
        let format = || self.slot(site).and_then(|slot| slot.ty().format());
        let has_dot_fault = || target.has_gfx940_insts() || target.has(feature::GFX11_INSTS);
        let ignores_selection = kind.contains(InstKind::VOP3) && !kind.contains(InstKind::VOP3P);
        kind.contains(InstKind::PACKED)
            && !kind.intersects(InstKind::MAI | InstKind::WMMA | InstKind::SWMMAC)
            && !(kind.contains(InstKind::DOT) && has_dot_fault())
            && (!ignores_selection || constant as u16 == (constant >> 16) as u16)
            && matches!(
                format(),
                Some(
                    Format::PackedInt16
                        | Format::PackedHalf
                        | Format::PackedBFloat
                        | Format::LiteralHalves
                )
            )
    }

    /// Whether a 16-bit operand reads more of a register than is left of `constant` once it is
    /// encoded there: the high half by `op_sel`, or the whole as the `f32` of a mix instruction.
    pub fn loses_high_half(&self, site: Site, constant: i64) -> bool {
        let is_16_bit = |slot: &OperandDesc| {
            matches!(slot.ty().format(), Some(Format::Half | Format::BFloat | Format::Int16))
        };
        let modifiers = || {
            self.named(site.inst, modifiers_of(self.slot(site).filter(is_16_bit)?.name()?)?)?.imm()
        };
        let Some(modifiers) = modifiers() else { return false };
        if self.desc(site.inst).kind().contains(InstKind::VOP3P)
            && modifiers & select::HIGH_READS_HIGH == 0
        {
            return !self.cx.target.is_inline(constant, Format::Int16);
        }
        let is_kept = constant >> 16 == 0 || self.cx.target.is_inline(constant, Format::Int16);
        modifiers & select::LOW_READS_HIGH != 0 && !is_kept
    }

    pub fn put_inline_halves(&mut self, site: Site, constant: i64) -> Option<Folded> {
        let (target, slot) = (self.cx.target, self.slot(site)?);
        if target.is_inline_constant(constant, slot.ty()) {
            self.func.set_operand(site, Operand::Imm(constant));
            return Some(Folded);
        }
        let modifiers_site = self.site(site.inst, modifiers_of(slot.name()?)?)?;
        let modifiers = self.operand(modifiers_site)?.imm()?;
        let halves = Halves::selected(constant, modifiers);
        let (constant, selection) = halves.as_inline(target, slot.ty()).or_else(|| {
            let opposite = match self.func[site.inst].opcode {
                _ if slot.name() != Some(OpName::Src1)
                    || self.sets_any(site.inst, &[OpName::Clamp]) =>
                {
                    return None;
                }
                op::V_PK_ADD_U16 => op::V_PK_SUB_U16,
                op::V_PK_SUB_U16 => op::V_PK_ADD_U16,
                _ => return None,
            };
            halves
                .negated()
                .as_inline(target, slot.ty())
                .inspect(|_| self.set_opcode(site.inst, opposite))
        })?;
        self.func.set_operand(modifiers_site, Operand::Imm(modifiers & !select::BOTH | selection));
        self.func.set_operand(site, Operand::Imm(constant));
        Some(Folded)
    }
}
