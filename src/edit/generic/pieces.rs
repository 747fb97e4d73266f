//! Cuts vectors into pieces and joins them again.

use super::{ChangeObserver, MachineIrBuilder, Value, Values};
use crate::mir::Type;

/// The offset and the type of each piece of `whole`. The last may be smaller.
pub fn spans(whole: Type, piece: Type) -> impl Iterator<Item = (u32, Type)> {
    (0..whole.bits()).step_by(piece.bits().max(1) as usize).map(move |offset| {
        match whole.bits() - offset {
            left if left >= piece.bits() => (offset, piece),
            left if piece.is_vector() => (offset, piece.with_count(left / piece.scalar_bits())),
            left => (offset, Type::scalar(left)),
        }
    })
}

impl<W: ChangeObserver> MachineIrBuilder<'_, W> {
    /// `src` in pieces of so many elements, of which the last may be shorter.
    pub fn cut_vector(&mut self, src: Value, lanes: u32) -> Values {
        if src.ty.num_elements().is_multiple_of(lanes) {
            return self.unmerge_anew(src.ty.with_count(lanes), src);
        }
        let elements = self.unmerge_anew(src.ty.scalar_type(), src);
        let join = |group: &[Value]| match *group {
            [element] => element,
            _ => self.merge(src.ty.with_count(group.len() as u32), group),
        };
        elements.chunks(lanes as usize).map(join).collect()
    }

    /// Undoes [`Self::cut_vector`].
    pub fn join_vector(&mut self, result: Value, pieces: &[Value]) {
        if pieces.first().map(|piece| piece.ty) == pieces.last().map(|piece| piece.ty) {
            self.merge(result, pieces);
            return;
        }
        let split = |&piece: &Value| match piece.ty.is_vector() {
            true => self.unmerge_anew(piece.ty.scalar_type(), piece),
            false => Values::from_elem(piece, 1),
        };
        let elements: Values = pieces.iter().flat_map(split).collect();
        self.merge(result, &elements);
    }
}
