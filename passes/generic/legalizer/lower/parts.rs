//! Takes values apart and puts them together by elements or by shifts.

use super::super::Legalizer;
use super::super::numbers::ones;
use crate::edit::generic::{Node, S16, S32, Value, Values, reinterpretation};
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    /// Casts one element of the shorter vector at a time.
    pub(super) fn lower_bitcast(&mut self, node: &Node) -> Option<Value> {
        let (result, [src]) = node.operands()?;
        let pieces = match (src.ty.is_vector(), result.ty.is_vector()) {
            (false, false) => return None,
            (true, false) => self.unmerge(src.ty.scalar_type(), src),
            (false, true) => self.unmerge(result.ty.scalar_type(), src),
            (true, true) => {
                let count = src.ty.num_elements().min(result.ty.num_elements());
                let piece = |ty: Type| {
                    ty.num_elements()
                        .is_multiple_of(count)
                        .then(|| ty.with_count(ty.num_elements() / count))
                };
                let (from, to) = (piece(src.ty)?, piece(result.ty)?);
                let cast = Some(reinterpretation(from, to)).filter(|&cast| {
                    cast == op::G_BITCAST
                        || count == src.ty.num_elements().max(result.ty.num_elements())
                })?;
                self.unmerge(from, src)
                    .into_iter()
                    .map(|piece| self.op(cast, to, &[piece]))
                    .collect()
            }
        };
        Some(self.merge(result, &pieces))
    }

    pub(super) fn lower_unmerge(&mut self, node: &Node) -> Option<Value> {
        let first = node.result().filter(|first| first.ty.is_scalar())?;
        let src = self.as_integer(node.source()?)?;
        self.unmerge_by_shifts(&node.defs, src);
        Some(first)
    }

    pub(super) fn lower_pair_of_halves(&mut self, node: &Node) -> Option<Value> {
        let (result, srcs) = node.operands::<2>()?;
        let halves =
            srcs.map(|src| if src.ty == S16 { src } else { self.op(op::G_TRUNC, S16, &[src]) });
        let packed = self.merge(S32, &halves);
        Some(self.op(op::G_BITCAST, result, &[packed]))
    }

    pub(super) fn lower_extract(&mut self, node: &Node) -> Option<Value> {
        let ((result, [src]), offset) = (node.operands()?, self.func[node.id].bit_count()?);
        if let Some(lanes) = lanes_of(src.ty, offset, result.ty) {
            return Some(match *self.unmerge(src.ty.scalar_type(), src).get(lanes)? {
                [element] => self.op(reinterpretation(element.ty, result.ty), result, &[element]),
                ref several
                    if !result.ty.is_vector() || result.ty.scalar_type() == several[0].ty =>
                {
                    self.merge(result, several)
                }
                ref several => {
                    let joined = self.merge(src.ty.with_count(several.len() as u32), several);
                    self.op(op::G_BITCAST, result, &[joined])
                }
            });
        }
        let is_plain =
            result.ty.is_scalar() && (src.ty.is_scalar() || src.ty.scalar_type() == result.ty);
        let src = self.as_integer(is_plain.then_some(src)?)?;
        self.take_bits(result, src, offset);
        Some(result)
    }

    pub(super) fn lower_insert(&mut self, node: &Node) -> Option<Value> {
        let ((result, [whole, field]), offset) =
            (node.operands()?, self.func[node.id].bit_count()?);
        let lane = whole.ty.scalar_type();
        if let Some(lanes) = lanes_of(whole.ty, offset, field.ty).filter(|_| !field.ty.is_pointer())
        {
            let mut elements = self.unmerge(lane, whole);
            let new = match lanes.len() {
                2.. => self.unmerge(lane, field),
                _ if field.ty == lane => Values::from_elem(field, 1),
                _ => {
                    Values::from_elem(self.op(reinterpretation(field.ty, lane), lane, &[field]), 1)
                }
            };
            elements.get_mut(lanes)?.copy_from_slice(&new);
            return Some(self.merge(result, &elements));
        }
        if field.ty.is_vector() || (whole.ty.is_vector() && field.ty != lane) {
            return None;
        }
        let (whole, field) = (self.as_integer(whole)?, self.as_integer(field)?);
        let mut placed = self.op(op::G_ZEXT, whole.ty, &[field]);
        if offset > 0 {
            placed = self.shift(op::G_SHL, placed, offset);
        }
        let mask = self.wide_constant(whole.ty, &!(ones(field.bits()) << offset));
        let kept = self.binary(op::G_AND, whole, mask);
        let both = self.binary(op::G_OR, kept, placed);
        Some(self.op(reinterpretation(both.ty, result.ty), result, &[both]))
    }
}

/// The elements of `vector` that a `field` at this bit `offset` consists of.
fn lanes_of(vector: Type, offset: u32, field: Type) -> Option<std::ops::Range<usize>> {
    let lane = Some(vector).filter(|ty| ty.is_vector())?.scalar_type();
    let first = (offset / lane.bits()) as usize;
    (field.divides_into(lane) && offset.is_multiple_of(lane.bits()))
        .then(|| first..first + (field.bits() / lane.bits()) as usize)
}
