//! The action that puts simpler instructions in the place of one.

use super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, S32, Value, Values, reinterpretation};
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn lower(&mut self, node: &Node) -> Option<Legalized> {
        match node.opcode {
            op::G_BITCAST => self.lower_bitcast(node),
            op::G_MERGE_VALUES => {
                self.merge_by_shifts(node.result()?, &node.srcs, node.result()?.ty.as_scalar())
            }
            op::G_UNMERGE_VALUES => {
                let src = self.as_integer(
                    node.source().filter(|_| node.defs.iter().all(|def| def.ty.is_scalar()))?,
                )?;
                self.unmerge_by_shifts(&node.defs, src);
                Some(Legalized::Replaced)
            }
            op::G_BUILD_VECTOR => {
                let packed = self.merge(S32, &node.srcs);
                self.op(op::G_BITCAST, node.result()?, &[packed]);
                Some(Legalized::Replaced)
            }
            op::G_EXTRACT => self.lower_extract(node),
            op::G_SHUFFLE_VECTOR => self.lower_shuffle(node),
            op::G_EXTRACT_VECTOR_ELT | op::G_INSERT_VECTOR_ELT => self.lower_element_access(node),
            op::G_SEXT_INREG => self.lower_extension_in_register(node),
            op::G_LOAD | op::G_ZEXTLOAD => self.lower_load(node),
            op::G_STORE => self.lower_store(node),
            _ => None,
        }
    }

    /// The bits of `value` as one scalar. Pointers wider than 64 bits are no plain numbers.
    pub(super) fn as_integer(&mut self, value: Value) -> Option<Value> {
        let cast = match value.ty {
            ty if ty.is_scalar() => return Some(value),
            ty if ty.is_pointer() && ty.bits() <= 64 => op::G_PTRTOINT,
            ty if ty.scalar_type().is_scalar() => op::G_BITCAST,
            _ => return None,
        };
        Some(self.op(cast, value.ty.as_scalar(), &[value]))
    }

    /// Shifts each part to its place in a scalar of type `wide`, and takes `result` from that.
    pub(super) fn merge_by_shifts(
        &mut self,
        result: Value,
        parts: &[Value],
        wide: Type,
    ) -> Option<Legalized> {
        let (&first, rest) = parts.split_first()?;
        let mut merged = self.op(op::G_ZEXT, wide, &[first]);
        for (place, &part) in (1..).zip(rest) {
            let extended = self.op(op::G_ZEXT, wide, &[part]);
            let shifted = self.shift(op::G_SHL, extended, place * part.bits());
            let is_final = place as usize == rest.len() && wide == result.ty;
            let dst = if is_final { result } else { self.fresh(wide) };
            merged = self.op(op::G_OR, dst, &[merged, shifted]);
        }
        if wide != result.ty {
            self.op(
                if wide.bits() > result.bits() { op::G_TRUNC } else { op::G_INTTOPTR },
                result,
                &[merged],
            );
        }
        Some(Legalized::Replaced)
    }

    pub(super) fn unmerge_by_shifts(&mut self, parts: &[Value], src: Value) {
        for (place, &part) in (0..).zip(parts) {
            self.take_bits(part, src, place * part.bits());
        }
    }

    fn take_bits(&mut self, dst: impl Into<Dst>, src: Value, offset: u32) {
        let shifted = if offset == 0 { src } else { self.shift(op::G_LSHR, src, offset) };
        self.op(op::G_TRUNC, dst, &[shifted]);
    }

    /// Casts one element of the shorter vector at a time.
    fn lower_bitcast(&mut self, node: &Node) -> Option<Legalized> {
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
        self.merge(result, &pieces);
        Some(Legalized::Replaced)
    }

    fn lower_extract(&mut self, node: &Node) -> Option<Legalized> {
        let (result, [src]) = node.operands()?;
        let (offset, lane) = (self.func[node.id].bit_count()?, src.ty.scalar_type());
        if src.ty.is_vector()
            && offset.is_multiple_of(lane.bits())
            && result.ty.scalar_type() == lane
        {
            let elements: Values = self.unmerge(lane, src);
            match *elements.get(
                (offset / lane.bits()) as usize..((offset + result.bits()) / lane.bits()) as usize,
            )? {
                [element] => self.op(op::COPY, result, &[element]),
                ref several => self.merge(result, several),
            };
        } else {
            let src = self.as_integer(result.ty.is_scalar().then_some(src)?)?;
            self.take_bits(result, src, offset);
        }
        Some(Legalized::Replaced)
    }

    fn lower_extension_in_register(&mut self, node: &Node) -> Option<Legalized> {
        let (result, [src]) = node.operands()?;
        let amount = self
            .constant(src.ty, src.ty.scalar_bits().checked_sub(self.func[node.id].bit_count()?)?);
        let raised = self.fresh(src.ty);
        self.op(op::G_SHL, raised, &[src, amount]);
        self.op(op::G_ASHR, result, &[raised, amount]);
        Some(Legalized::Replaced)
    }
}
