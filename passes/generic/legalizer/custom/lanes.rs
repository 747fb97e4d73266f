//! Operations that move a value between lanes, which the hardware does a register at a time.

use std::ops::RangeInclusive;

use super::super::{Legalized, Legalizer};
use super::emit::Operands;
use crate::edit::generic::{DWORD, Node, S32, Values};
use crate::mir::{InstFlags, Operand, Type};
use crate::target::{Intrinsic, feature, intrinsic, op};

/// The DPP controls that have a whole row read one of its lanes. Only these work on 64 bits.
const ROW_SHARE: RangeInclusive<i64> = 0x150..=0x15f;

impl Legalizer<'_> {
    /// `data` lists the arguments that have the type of the result.
    pub(super) fn lane_operation(
        &mut self,
        node: &Node,
        intrinsic: Intrinsic,
        data: &[usize],
    ) -> Option<Legalized> {
        let (result, mut arguments) = (node.result()?, self.arguments(node));
        let is_row_share = intrinsic == intrinsic::AMDGCN_UPDATE_DPP
            && arguments.get(2).and_then(Operand::imm).is_some_and(|it| ROW_SHARE.contains(&it));
        let takes_pairs = is_row_share && self.cx.target.has(feature::DPP_64BIT);
        let bits = if takes_pairs && result.bits().is_multiple_of(64) { 64 } else { DWORD };
        if result.bits() == bits {
            return Some(Legalized::Legal);
        }
        let argument = |&index: &usize| self.func.value(arguments.get(index)?);
        let values: Values = data.iter().map(argument).collect::<Option<_>>()?;
        if values.iter().any(|value| value.ty != result.ty) {
            return None;
        }
        let call = |this: &mut Self, ty: Type, arguments: &Operands| {
            this.call(intrinsic, [ty], arguments, InstFlags::empty())[0]
        };

        if result.bits() < DWORD && !result.ty.is_vector() {
            for (&index, value) in data.iter().zip(values) {
                arguments[index] = self.op(op::G_ANYEXT, S32, &[value]).into();
            }
            let wide = call(self, S32, &arguments);
            self.op(op::G_TRUNC, result, &[wide]);
            return Some(Legalized::Replaced);
        }
        let count =
            result.bits().is_multiple_of(bits).then_some((result.bits() / bits) as usize)?;
        let element = result.ty.scalar_bits();
        let keeps_elements = result.ty.is_vector() && [16, DWORD, bits].contains(&element);
        let piece =
            if keeps_elements { result.ty.with_count(bits / element) } else { Type::scalar(bits) };
        let pieces = Vec::from_iter(values.into_iter().map(|value| self.unmerge(piece, value)));
        let moved = Values::from_iter((0..count).map(|nth| {
            data.iter().zip(&pieces).for_each(|(&index, of)| arguments[index] = of[nth].into());
            call(self, piece, &arguments)
        }));
        if result.ty.is_vector() && !keeps_elements {
            let whole = self.merge(result.ty.as_scalar(), &moved);
            self.op(op::G_BITCAST, result, &[whole]);
        } else {
            self.merge(result, &moved);
        }
        Some(Legalized::Replaced)
    }
}
