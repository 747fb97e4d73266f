//! The action that does an instruction's work on a scalar in pieces.

use smallvec::smallvec;

use super::query::TypeIdx;
use super::{Legalized, Legalizer};
use crate::edit::generic::{Node, S64, Value, Values, spans};
use crate::mir::Type;
use crate::target::{Opcode, op};

pub fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

pub fn lcm(a: u32, b: u32) -> u32 {
    a / gcd(a, b) * b
}

impl Legalizer<'_> {
    pub(super) fn narrow_scalar(
        &mut self,
        node: &Node,
        index: TypeIdx,
        piece: Type,
    ) -> Option<Legalized> {
        match (node.opcode, index) {
            (op::G_SHL | op::G_LSHR | op::G_ASHR, TypeIdx::Ty1) => {
                self.cast_sources(node, 1.., op::G_TRUNC, piece);
                Some(Legalized::Changed)
            }
            (op::G_SELECT | op::G_AND | op::G_OR | op::G_XOR, TypeIdx::Ty0) => {
                self.narrow_bitwise(node, piece)
            }
            (op::G_ANYEXT | op::G_ZEXT | op::G_SEXT, TypeIdx::Ty0) => {
                self.narrow_extension(node, piece)
            }
            (op::G_CONSTANT, TypeIdx::Ty0) => self.narrow_constant(node.result()?, piece),
            (op::G_IMPLICIT_DEF, TypeIdx::Ty0) => {
                Some(self.narrow_undefined(node.result()?, piece))
            }
            (op::G_LOAD | op::G_STORE, TypeIdx::Ty0) => self.narrow_access(node, piece),
            _ => None,
        }
    }

    /// For an operation in which each bit of the result comes from the same bit of the sources.
    fn narrow_bitwise(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let [condition @ .., left, right] = &node.srcs[..] else { return None };
        let (left, right) = (self.cut_scalar(*left, piece), self.cut_scalar(*right, piece));
        let pieces: Values = (left.into_iter().zip(right))
            .map(|(left, right)| {
                self.op(node.opcode, left.ty, &[condition, &[left, right]].concat())
            })
            .collect();
        self.join_scalar(node.result()?, &pieces)
    }

    fn narrow_constant(&mut self, result: Value, piece: Type) -> Option<Legalized> {
        let number = self.func.integer(result)?.signed();
        let pieces = spans(result.ty, piece)
            .map(|(offset, ty)| self.constant(ty, number.unbounded_shr(offset)));
        let pieces: Values = pieces.collect();
        self.join_scalar(result, &pieces)
    }

    fn narrow_undefined(&mut self, result: Value, piece: Type) -> Legalized {
        let undefined = self.undefined(piece);
        if result.ty.divides_into(piece) {
            self.merge(
                result,
                &Values::from_elem(undefined, (result.bits() / piece.bits()) as usize),
            );
        } else {
            self.op(op::G_ANYEXT, result, &[undefined]);
        }
        Legalized::Replaced
    }

    fn narrow_extension(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let (result, [src]) = node.operands()?;
        let unit = Type::scalar(gcd(gcd(src.bits(), piece.bits()), result.bits()));
        let units = self.split_to(unit, src);
        self.regroup(result, piece, units, node.opcode)
    }

    /// `src` in parts of type `unit`, which may be its own.
    pub(super) fn split_to(&mut self, unit: Type, src: Value) -> Values {
        if src.ty == unit { smallvec![src] } else { self.unmerge(unit, src) }
    }

    /// `src` in pieces, of which the last may be smaller.
    pub(super) fn cut_scalar(&mut self, src: Value, piece: Type) -> Values {
        if src.ty.divides_into(piece) {
            return self.unmerge_anew(piece, src);
        }
        spans(src.ty, piece)
            .map(|(offset, ty)| self.op_with_bits(op::G_EXTRACT, ty, src, offset))
            .collect()
    }

    /// Undoes [`Self::cut_scalar`].
    pub(super) fn join_scalar(&mut self, result: Value, pieces: &[Value]) -> Option<Legalized> {
        let (first, last) = (pieces.first()?.ty, pieces.last()?.ty);
        if first == last {
            self.merge(result, pieces);
            return Some(Legalized::Replaced);
        }
        let unit = Type::scalar(gcd(first.bits(), last.bits()));
        let units = pieces.iter().flat_map(|&piece| self.split_to(unit, piece)).collect();
        self.regroup(result, last, units, op::G_ANYEXT)
    }

    /// Makes `result` of `units` by way of whole `piece`s, filling up as `extension` does.
    fn regroup(
        &mut self,
        result: Value,
        piece: Type,
        mut units: Values,
        extension: Opcode,
    ) -> Option<Legalized> {
        let (top, given) = (*units.last()?, units.len());
        let whole = Type::scalar(lcm(result.bits(), piece.bits()));
        let (count, each) =
            ((whole.bits() / top.bits()) as usize, (piece.bits() / top.bits()) as usize);
        if given < count {
            let filler = self.filler(extension, top.ty).unwrap_or_else(|| {
                let amount = self.constant(S64, top.bits() - 1);
                self.op(op::G_ASHR, top.ty, &[top, amount])
            });
            units.resize(count, filler);
        }
        let mut all_filler = None;
        let mut pieces = Values::new();
        for (start, group) in (0..).step_by(each).zip(units.chunks(each)) {
            let join =
                |this: &mut Self| if let [unit] = *group { unit } else { this.merge(piece, group) };
            pieces.push(match start < given {
                true => join(self),
                false => *all_filler.get_or_insert_with(|| {
                    self.filler(extension, piece).unwrap_or_else(|| join(self))
                }),
            });
        }
        self.merge_low_bits(result, whole, &pieces);
        Some(Legalized::Replaced)
    }

    /// What `extension` adds, unless that depends on the sign.
    fn filler(&mut self, extension: Opcode, ty: Type) -> Option<Value> {
        match extension {
            op::G_ANYEXT => Some(self.undefined(ty)),
            op::G_ZEXT => Some(self.constant(ty, 0)),
            _ => None,
        }
    }

    /// Makes `result` of the start of `parts`, which together are a `whole`.
    pub(super) fn merge_low_bits(&mut self, result: Value, whole: Type, parts: &[Value]) {
        if whole.bits() == result.bits() {
            self.merge(result, parts);
        } else {
            let merged = self.merge(whole, parts);
            self.op(op::G_TRUNC, result, &[merged]);
        }
    }
}
