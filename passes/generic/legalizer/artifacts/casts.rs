//! Extensions and truncations of what is itself extended, truncated, merged, constant or undefined.

use super::super::Legalizer;
use super::super::value_tracking::{is_sign_extended, is_zero_extended};
use super::Combined;
use crate::edit::generic::{Node, Value, Values, reinterpretation};
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn combine_extension(
        &mut self,
        node: &Node,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let (result, src, inner) = self.cast_of(node)?;
        match (node.opcode, inner.opcode) {
            (op::G_ANYEXT, op::G_TRUNC) => match inner.source()? {
                whole if whole.ty == result.ty => self.replace_or_copy(result, whole, updated_defs),
                whole => updated_defs.push(self.resize(op::G_ANYEXT, result, whole)),
            },
            (op::G_ZEXT, op::G_TRUNC | op::G_SEXT) => {
                return self.extend_by_mask(result, &inner, updated_defs);
            }
            (op::G_SEXT, op::G_TRUNC) => {
                return self.extend_in_register(result, &inner, updated_defs);
            }
            (op::G_ZEXT, op::G_ZEXT) => {
                self.set_source(node.id, 0, inner.source()?);
                self.changed(node.id);
                updated_defs.push(result);
                return Some(Combined::Shortened);
            }
            (op::G_ANYEXT, op::G_ANYEXT) | (op::G_ANYEXT | op::G_SEXT, op::G_ZEXT | op::G_SEXT) => {
                updated_defs.push(self.op(inner.opcode, result, &inner.srcs));
            }
            (_, op::G_CONSTANT) if self.is_legal(op::G_CONSTANT, result.ty, result.ty) => {
                let old = self.integer_number(src)?;
                let number = if node.opcode == op::G_ZEXT { old.unsigned() } else { old.signed };
                updated_defs.push(self.wide_constant(result, &number));
            }
            (op::G_ANYEXT, op::G_IMPLICIT_DEF)
                if self.is_legal(op::G_IMPLICIT_DEF, result.ty, result.ty) =>
            {
                let undefined = self.undefined(result.ty);
                self.replace_or_copy(result, undefined, updated_defs);
            }
            // The high bits must agree with the low ones, and zero is one choice that does.
            (op::G_ZEXT | op::G_SEXT, op::G_IMPLICIT_DEF) if self.has_constants(result.ty) => {
                let zero = self.constant(result.ty, 0);
                self.replace_or_copy(result, zero, updated_defs);
            }
            _ => return None,
        }
        Some(Combined::Replaced)
    }

    /// A cast's result, its source behind any copies, and what defines that.
    fn cast_of(&self, node: &Node) -> Option<(Value, Value, Node)> {
        let (result, [src]) = node.operands()?;
        let src = self.func.ignoring_copies(src);
        Some((result, src, self.func.producer(src)?))
    }

    fn has_constants(&self, ty: Type) -> bool {
        let lane = ty.scalar_type();
        self.has_rule(op::G_CONSTANT, lane, lane)
            && (!ty.is_vector() || self.has_rule(op::G_BUILD_VECTOR, ty, lane))
    }

    /// The source of `cast`, brought to the size of `result`, and how many of its bits `cast`
    /// keeps.
    fn bypass(&mut self, result: Value, cast: &Node) -> Option<(Value, u32)> {
        let (narrow, [src]) = cast.operands()?;
        let extension = if cast.opcode == op::G_SEXT { op::G_SEXT } else { op::G_ANYEXT };
        let resized =
            if src.ty == result.ty { src } else { self.resize(extension, result.ty, src) };
        Some((resized, narrow.ty.scalar_bits()))
    }

    fn extend_by_mask(
        &mut self,
        result: Value,
        cast: &Node,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        if !self.has_rule(op::G_AND, result.ty, result.ty) || !self.has_constants(result.ty) {
            return None;
        }
        let (src, kept) = self.bypass(result, cast)?;
        if is_zero_extended(&self.cx, self.func, src, kept) {
            self.replace_or_copy(result, src, updated_defs);
        } else {
            self.keep_low_bits(result, src, kept);
        }
        Some(Combined::Replaced)
    }

    fn extend_in_register(
        &mut self,
        result: Value,
        truncation: &Node,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let (src, kept) = self.bypass(result, truncation)?;
        if is_sign_extended(&self.cx, self.func, src, kept) {
            self.replace_or_copy(result, src, updated_defs);
        } else {
            self.op_with_bits(op::G_SEXT_INREG, result, src, kept);
        }
        Some(Combined::Replaced)
    }

    pub(super) fn combine_truncation(
        &mut self,
        node: &Node,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let (result, src, inner) = self.cast_of(node)?;
        match inner.opcode {
            op::G_CONSTANT if self.is_legal(op::G_CONSTANT, result.ty, result.ty) => {
                let number = self.integer_number(src)?.signed;
                updated_defs.push(self.wide_constant(result, &number));
            }
            op::G_MERGE_VALUES => return self.truncate_merge(result, &inner.srcs, updated_defs),
            op::G_TRUNC => updated_defs.push(self.op(op::G_TRUNC, result, &inner.srcs)),
            _ => {
                let found = self.find_other_value(result)?;
                self.replace_or_copy(result, found, updated_defs);
            }
        }
        Some(Combined::Replaced)
    }

    fn truncate_merge(
        &mut self,
        result: Value,
        parts: &[Value],
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let first = *parts.first().filter(|first| first.ty.is_scalar() && result.ty.is_scalar())?;
        if result.bits() < first.bits() {
            updated_defs.push(self.op(op::G_TRUNC, result, &[first]));
        } else if result.bits() == first.bits() {
            self.replace_or_copy(result, first, updated_defs);
        } else if result.ty.divides_into(first.ty)
            && self.has_rule(op::G_MERGE_VALUES, result.ty, first.ty)
        {
            updated_defs
                .push(self.merge(result, parts.get(..(result.bits() / first.bits()) as usize)?));
        } else {
            return None;
        }
        Some(Combined::Replaced)
    }

    pub(super) fn combine_extract(
        &mut self,
        node: &Node,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let (result, [src]) = node.operands()?;
        if self.func.is_undefined(src) {
            updated_defs.push(self.undefined(result));
            return Some(Combined::Replaced);
        }
        let merge = self.func.producer(self.func.ignoring_copies(src)).filter(Node::is_merge)?;
        let (offset, size) = (self.func[node.id].bit_count()?, merge.source()?.bits());
        let part = *merge
            .srcs
            .get((offset / size) as usize)
            .filter(|_| offset % size + result.bits() <= size)?;
        updated_defs.push(match result.bits() == size {
            true => self.op(reinterpretation(part.ty, result.ty), result, &[part]),
            false => self.op_with_bits(op::G_EXTRACT, result, part, offset % size),
        });
        Some(Combined::Replaced)
    }
}
