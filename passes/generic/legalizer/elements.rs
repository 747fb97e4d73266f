//! The steps for shuffles, and for reading or writing one element of a vector.

use super::Legalizer;
use crate::edit::generic::{DWORD, Node, S32, Value, Values};
use crate::mir::{Function, Operand, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn lower_shuffle(&mut self, node: &Node) -> Option<()> {
        let (result, [first, second]) = node.operands()?;
        let &Operand::ShuffleMask(mask) = self.func[node.id].operands.last()? else { return None };
        let (mask, lanes) = (self.func.side[mask].to_vec(), first.ty.lanes());
        let pick = |index: Option<u32>| {
            let Some(index) = index else { return self.undefined(result.ty.lane()) };
            let (vector, index) =
                if index < lanes { (first, index) } else { (second, index - lanes) };
            let index = self.constant(S32, index);
            self.op(op::G_EXTRACT_VECTOR_ELT, result.ty.lane(), &[vector, index])
        };
        let elements: Values = mask.into_iter().map(pick).collect();
        (first.ty.is_vector() && result.ty.is_vector()).then(|| _ = self.merge(result, &elements))
    }

    /// There is no rule for an index that is not constant.
    pub(super) fn lower_element_access(&mut self, node: &Node) -> Option<()> {
        let (result, vector) = (node.result()?, node.source()?);
        let index = self.func.traced(*node.srcs.last()?, Function::integer)?.unsigned();
        if index >= vector.ty.lanes().into() {
            self.undefined(result);
        } else if let [_, element, _] = node.srcs[..] {
            let mut elements = self.unmerge_anew(vector.ty.lane(), vector);
            *elements.get_mut(index as usize)? = element;
            self.merge(result, &elements);
        } else {
            let element = *self.unmerge(vector.ty.lane(), vector).get(index as usize)?;
            self.op(op::COPY, result, &[element]);
        }
        Some(())
    }

    /// Takes a small element out of the dword that holds it.
    pub(super) fn extract_from_dwords(&mut self, node: &Node, dwords: Type) -> Option<()> {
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
        self.remove(node.id);
        Some(())
    }
}
