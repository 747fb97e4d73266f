//! Widens the parts of merges and unmerges, and extracted fields.

use super::super::pieces::{gcd, lcm};
use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Value, Values};
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn widen_merge(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (result, part) = (node.result()?, node.source()?.ty);
        if wide.bits() >= result.bits() {
            return self.merge_by_shifts(result, &node.srcs, wide);
        }
        let unit = Type::scalar(gcd(part.bits(), wide.bits()));
        let mut units: Values =
            node.srcs.iter().flat_map(|&src| self.split_to(unit, src)).collect();
        let whole = Type::scalar(result.bits().next_multiple_of(wide.bits()));
        // llc makes the padding whether or not any is needed, and later code may come to reuse it.
        units.resize((whole.bits() / unit.bits()) as usize, self.undefined(unit));
        let groups = units.chunks((wide.bits() / unit.bits()) as usize);
        let parts: Values = groups.map(|group| self.merge(wide, group)).collect();
        self.merge_low_bits(result, whole, &parts);
        Some(Legalized::Replaced)
    }

    pub(super) fn widen_unmerge(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (part, mut src) = (node.result()?.ty, node.source()?);
        if src.ty.is_vector() || !part.is_scalar() {
            return None;
        }
        if wide.bits() >= src.bits() {
            src = self.as_integer(src)?;
            src = self.extended_to(wide, src);
            self.unmerge_by_shifts(&node.defs, src);
            return Some(Legalized::Replaced);
        }
        let whole = Type::scalar(lcm(src.bits(), wide.bits()));
        if whole.bits() > src.bits() {
            src = self.op(op::G_ANYEXT, whole, &[src.ty.is_scalar().then_some(src)?]);
        }
        let wide_parts = self.unmerge(wide, src);
        if wide.divides_into(part) {
            let each = wide.bits() / part.bits();
            let mut results = node.defs.iter().copied();
            for wide_part in wide_parts {
                let group: Values =
                    (0..each).map(|_| results.next().unwrap_or_else(|| self.fresh(part))).collect();
                self.unmerge_for_cse(&group, wide_part);
            }
        } else {
            let unit = Type::scalar(gcd(wide.bits(), part.bits()));
            let units: Values = wide_parts
                .into_iter()
                .flat_map(|wide_part| self.split_to(unit, wide_part))
                .collect();
            for (&result, group) in
                node.defs.iter().zip(units.chunks((part.bits() / unit.bits()) as usize))
            {
                self.merge(result, group);
            }
        }
        Some(Legalized::Replaced)
    }

    pub(super) fn widen_extract(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (result, [src]) = node
            .operands()
            .filter(|(result, [src])| result.ty.is_scalar() && !src.ty.is_vector())?;
        let src = self.as_integer(src)?;
        let field = match self.func[node.id].bit_count()? {
            0 => self.resize(op::G_ANYEXT, wide, src),
            offset => {
                let src = self.extended_to(wide, src);
                self.shift(op::G_LSHR, src, offset)
            }
        };
        self.op(op::G_TRUNC, result, &[field]);
        Some(Legalized::Replaced)
    }

    fn extended_to(&mut self, wide: Type, src: Value) -> Value {
        if wide.bits() > src.bits() { self.op(op::G_ANYEXT, wide, &[src]) } else { src }
    }
}
