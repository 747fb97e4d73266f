//! The actions for shuffles, and for reading or writing one element of a vector.

use super::{Legalized, Legalizer};
use crate::edit::generic::{DWORD, Node, S32, Value, Values};
use crate::mir::{Function, Operand, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn lower_shuffle(&mut self, node: &Node) -> Option<Legalized> {
        let (result, [first, second]) = node.operands()?;
        let &Operand::ShuffleMask(mask) = self.func[node.id].operands.last()? else { return None };
        let (mask, lanes) = (self.func.side[mask].to_vec(), first.ty.num_elements());
        let pick = |index: Option<u32>| {
            let Some(index) = index else { return self.undefined(result.ty.scalar_type()) };
            let (vector, index) =
                if index < lanes { (first, index) } else { (second, index - lanes) };
            let index = self.constant(S32, index);
            self.op(op::G_EXTRACT_VECTOR_ELT, result.ty.scalar_type(), &[vector, index])
        };
        let elements: Values = mask.into_iter().map(pick).collect();
        (first.ty.is_vector() && result.ty.is_vector())
            .then(|| self.merge(result, &elements))
            .and(Some(Legalized::Replaced))
    }

    /// There is no rule for an index that is not constant.
    pub(super) fn lower_element_access(&mut self, node: &Node) -> Option<Legalized> {
        let (result, vector) = (node.result()?, node.source()?);
        let index = self.func.traced(*node.srcs.last()?, Function::integer)?.unsigned();
        if index >= vector.ty.num_elements().into() {
            self.undefined(result);
        } else if let [_, element, _] = node.srcs[..] {
            let mut elements = self.unmerge_anew(vector.ty.scalar_type(), vector);
            *elements.get_mut(index as usize)? = element;
            self.merge(result, &elements);
        } else {
            let element = *self.unmerge(vector.ty.scalar_type(), vector).get(index as usize)?;
            self.op(op::COPY, result, &[element]);
        }
        Some(Legalized::Replaced)
    }

    /// Takes a small element out of the dword that holds it.
    pub(super) fn extract_from_dwords(&mut self, node: &Node, dwords: Type) -> Option<Legalized> {
        let (result, [vector, index]) =
            node.operands().filter(|(result, _)| S32.divides_into(result.ty))?;
        let in_each = DWORD / result.bits();
        let mut dword: Value = self.op(op::G_BITCAST, dwords, &[vector]);
        let which = self.shift(op::G_LSHR, index, in_each.ilog2());
        if dwords.is_vector() {
            dword = self.op(op::G_EXTRACT_VECTOR_ELT, S32, &[dword, which]);
        }
        let mask = self.constant(index.ty, in_each - 1);
        let place = self.op(op::G_AND, index.ty, &[index, mask]);
        let offset = self.shift(op::G_SHL, place, result.bits().ilog2());
        let shifted = self.op(op::G_LSHR, S32, &[dword, offset]);
        self.op(op::G_TRUNC, result, &[shifted]);
        Some(Legalized::Replaced)
    }
}
