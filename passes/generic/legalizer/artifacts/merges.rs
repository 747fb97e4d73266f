//! Merges that only put back together what was taken apart.

use super::super::Legalizer;
use super::Combined;
use crate::edit::generic::{Node, Value, Values};
use crate::mir::InstId;
use crate::target::op;

/// One result of an unmerge.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Piece {
    unmerge: InstId,
    whole: Value,
    index: usize,
    count: usize,
}

impl Legalizer<'_> {
    pub(super) fn combine_merge(
        &mut self,
        node: &Node,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let result = node.result()?;
        if self.may_be_taken_apart(result) {
            updated_defs.push(result);
        }
        let first @ Piece { whole, index, .. } = self.piece(node.source()?)?;
        let is_alike = result.ty.is_vector() == whole.ty.is_vector();
        let has_same_elements = is_alike
            && (!result.ty.is_vector() || result.ty.scalar_type() == whole.ty.scalar_type());
        if result.ty == whole.ty && index == 0 {
            // An undefined element may as well be the one that was there.
            let may_differ = |this: &Self, part| {
                result.ty.is_vector() && this.func.opcode_of(part) == Some(op::G_IMPLICIT_DEF)
            };
            if !self.is_run(&node.srcs, first, may_differ) {
                return None;
            }
            self.replace_or_copy(result, whole, updated_defs);
        } else if result.bits() == whole.bits() {
            return None;
        } else if has_same_elements
            && index.is_multiple_of(node.srcs.len())
            && whole.ty.divides_into(result.ty)
        {
            if !self.is_run(&node.srcs, first, |_, _| false) {
                return None;
            }
            self.go_before(node.id);
            let larger = *self.unmerge(result.ty, whole).get(index / node.srcs.len())?;
            self.replace_or_copy(result, larger, updated_defs);
        } else if is_alike && result.ty.divides_into(whole.ty) {
            let wholes = node
                .srcs
                .chunks(first.count)
                .map(|run| self.whole_of(run))
                .collect::<Option<Values>>()?;
            self.go_before(node.id);
            self.merge(result, &wholes);
        } else {
            return None;
        }
        Some(Combined::Replaced)
    }

    fn piece(&mut self, part: Value) -> Option<Piece> {
        let holder = self.find_value(part)?;
        let unmerge = self.func.opcode_def(op::G_UNMERGE_VALUES, holder)?;
        let (whole, index) = (unmerge.source()?, unmerge.index_of(holder)?);
        Some(Piece { unmerge: unmerge.id, whole, index, count: unmerge.defs.len() })
    }

    /// Whether `parts` are `first` and the results after it, save those that `may_differ`.
    fn is_run(
        &mut self,
        parts: &[Value],
        first: Piece,
        may_differ: impl Fn(&Self, Value) -> bool,
    ) -> bool {
        let mut places = parts.iter().zip(first.index..);
        let in_place = |(&part, index)| match self.piece(part) {
            Some(piece) if piece.unmerge == first.unmerge => piece.index == index,
            _ => may_differ(self, part),
        };
        places.all(in_place)
    }

    /// The value whose pieces, all of them, `run` is.
    fn whole_of(&mut self, run: &[Value]) -> Option<Value> {
        let first = self
            .piece(*run.first()?)
            .filter(|piece| piece.index == 0 && piece.count == run.len())?;
        self.is_run(run, first, |_, _| false).then_some(first.whole)
    }
}
