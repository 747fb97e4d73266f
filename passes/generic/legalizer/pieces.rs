//! Cuts scalars into pieces, and makes values of pieces that do not fit them evenly.

use smallvec::smallvec;

use super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Request, S64, Value, Values, spans};
use crate::mir::{InstFlags, Type};
use crate::target::{Opcode, op};

pub fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}

pub fn lcm(a: u32, b: u32) -> u32 {
    a / gcd(a, b) * b
}

impl Legalizer<'_> {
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

    /// `src` in parts of type `unit`, which may be its own.
    pub(super) fn split_to(&mut self, unit: Type, src: Value) -> Values {
        if src.ty == unit { smallvec![src] } else { self.unmerge(unit, src) }
    }

    /// Unlike [`Self::unmerge_into`], it leaves an instruction that later requests may be met with.
    pub(super) fn unmerge_for_cse(&mut self, parts: &[Value], src: Value) {
        let dsts: Vec<Dst> = parts.iter().map(|&part| part.into()).collect();
        let (srcs, flags) = (&[src.into()], InstFlags::empty());
        self.insert(Request { opcode: op::G_UNMERGE_VALUES, dsts: &dsts, srcs, flags });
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
        self.extend_by_pieces(result, last, units, op::G_ANYEXT)
    }

    /// Makes `result` of `units` by way of whole `piece`s, filling up as `extension` does.
    pub(super) fn extend_by_pieces(
        &mut self,
        result: Value,
        piece: Type,
        units: Values,
        extension: Opcode,
    ) -> Option<Legalized> {
        let whole = Type::scalar(lcm(result.bits(), piece.bits()));
        let pieces = self.regroup(whole.bits(), piece, units, extension)?;
        self.merge_low_bits(result, whole, &pieces);
        Some(Legalized::Replaced)
    }

    /// So many `bits` in `piece`s: first the `units`, and then what `extension` adds.
    pub(super) fn regroup(
        &mut self,
        bits: u32,
        piece: Type,
        mut units: Values,
        extension: Opcode,
    ) -> Option<Values> {
        let (top, given) = (*units.last()?, units.len());
        let (count, each) = ((bits / top.bits()) as usize, (piece.bits() / top.bits()) as usize);
        if given < count {
            let filler = self.filler(extension, top.ty).unwrap_or_else(|| {
                let amount = self.constant(S64, top.bits() - 1);
                self.op(op::G_ASHR, top.ty, &[top, amount])
            });
            units.resize(count, filler);
        }
        let mut all_filler = None;
        let mut pieces = Values::new();
        for (start, group) in (0..).step_by(each.max(1)).zip(units.chunks(each.max(1))) {
            let join =
                |this: &mut Self| if let [unit] = *group { unit } else { this.merge(piece, group) };
            pieces.push(match start < given {
                true => join(self),
                false => *all_filler.get_or_insert_with(|| {
                    self.filler(extension, piece).unwrap_or_else(|| join(self))
                }),
            });
        }
        Some(pieces)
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
            return;
        }
        let merged = self.merge(whole, parts);
        if whole.is_vector() {
            let mut results = Values::from_elem(result, 1);
            results.extend((1..whole.bits() / result.bits()).map(|_| self.fresh(result.ty)));
            self.unmerge_into(&results, merged);
        } else {
            self.op(op::G_TRUNC, result, &[merged]);
        }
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

    pub(super) fn take_bits(&mut self, dst: impl Into<Dst>, src: Value, offset: u32) {
        let shifted = if offset == 0 { src } else { self.shift(op::G_LSHR, src, offset) };
        self.op(op::G_TRUNC, dst, &[shifted]);
    }
}
