//! Follows a range of bits back through artifacts, to a register that holds just that range.

use super::super::Legalizer;
use crate::edit::generic::{MAX_CHAIN, Node, Value};
use crate::mir::Type;
use crate::target::op;

/// The bits that are sought, as they lie in `within`.
#[derive(Clone, Copy)]
struct Field {
    within: Value,
    offset: u32,
    bits: u32,
    /// The type to give them if they turn out to be undefined.
    ty: Type,
}

impl Field {
    fn is_whole(&self) -> bool {
        self.offset == 0 && self.bits == self.within.bits()
    }

    /// The same bits, `offset` into a source.
    fn at(self, within: Value, offset: u32) -> Self {
        Self { within, offset, ty: within.ty, ..self }
    }
}

/// Where the search goes from one instruction.
enum Step {
    Found(Value),
    Follow(Field),
    /// Follows a field that fills its register, which will do if nothing earlier does.
    Remember(Field),
    Stop,
}

impl Legalizer<'_> {
    /// An earlier register of the same type that holds what `value` does.
    pub(super) fn find_other_value(&mut self, value: Value) -> Option<Value> {
        self.find_value(value).filter(|&found| found != value && found.ty == value.ty)
    }

    /// The earliest register that holds just the bits of `value`. It may have to be made.
    pub(super) fn find_value(&mut self, value: Value) -> Option<Value> {
        let mut field = Field { within: value, offset: 0, bits: value.bits(), ty: value.ty };
        // Sources of concatenations and extensions go before results of unmerges.
        let (mut source, mut unmerged) = (None, None);
        for _ in 0..MAX_CHAIN {
            field.within = self.func.ignoring_copies(field.within);
            let Some(node) = self.func.producer(field.within) else { break };
            if node.opcode == op::G_UNMERGE_VALUES && field.is_whole() {
                unmerged = Some(field.within);
            }
            field = match self.trace_through(&node, field).unwrap_or(Step::Stop) {
                Step::Found(found) => return Some(found),
                Step::Follow(next) => next,
                Step::Remember(next) => {
                    source = Some(next.within);
                    next
                }
                Step::Stop => break,
            };
        }
        source.or(unmerged)
    }

    fn trace_through(&mut self, node: &Node, field: Field) -> Option<Step> {
        let into_source = |next: Field| {
            let is_inside = next.offset + next.bits <= next.within.bits();
            is_inside
                .then(|| if next.is_whole() { Step::Remember(next) } else { Step::Follow(next) })
        };
        match node.opcode {
            op::G_UNMERGE_VALUES => {
                let offset =
                    field.offset + node.index_of(field.within)? as u32 * field.within.bits();
                Some(Step::Follow(Field { within: node.source()?, offset, ..field }))
            }
            op::G_CONCAT_VECTORS => {
                let size = node.source()?.bits();
                into_source(
                    field.at(*node.srcs.get((field.offset / size) as usize)?, field.offset % size),
                )
            }
            op::G_ANYEXT | op::G_ZEXT | op::G_SEXT => {
                into_source(field.at(node.source().filter(|src| src.ty.is_scalar())?, field.offset))
            }
            op::G_INSERT => {
                let (_, [container, inserted]) = node.operands()?;
                let start = self.func[node.id].bit_count()?;
                if field.offset + field.bits <= start || start + inserted.bits() <= field.offset {
                    return Some(Step::Follow(field.at(container, field.offset)));
                }
                into_source(field.at(inserted, field.offset.checked_sub(start)?))
            }
            op::G_TRUNC => Some(Step::Follow(
                field.at(node.source().filter(|src| src.ty.is_scalar())?, field.offset),
            )),
            op::G_BUILD_VECTOR => self.take_elements(node, field).map(Step::Found),
            op::G_IMPLICIT_DEF if field.within.ty == field.ty => Some(Step::Found(field.within)),
            op::G_IMPLICIT_DEF => {
                self.go_before(node.id);
                Some(Step::Found(self.undefined(field.ty)))
            }
            _ => None,
        }
    }

    fn take_elements(&mut self, vector: &Node, field: Field) -> Option<Value> {
        let lane = vector.source()?.ty;
        if !field.offset.is_multiple_of(lane.bits()) || !field.bits.is_multiple_of(lane.bits()) {
            return None;
        }
        let (first, count) = (field.offset / lane.bits(), field.bits / lane.bits());
        match vector.srcs.get(first as usize..(first + count) as usize)? {
            &[element] => Some(element),
            all if all.len() == vector.srcs.len() => vector.result(),
            some => self.is_legal(op::G_BUILD_VECTOR, lane.with_count(count), lane).then(|| {
                self.go_before(vector.id);
                self.merge(lane.with_count(count), some)
            }),
        }
    }
}
