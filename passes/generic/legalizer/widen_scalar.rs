//! The action that does an instruction's work on more bits than it asks for.

use super::narrow_scalar::{gcd, lcm};
use super::query::TypeIdx;
use super::{Legalized, Legalizer};
use crate::edit::generic::{Constant, Node, S1, Value, Values};
use crate::mir::{IntPredicate, Predicate, Site, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn widen_scalar(
        &mut self,
        node: &Node,
        index: TypeIdx,
        wide: Type,
    ) -> Option<Legalized> {
        match (node.opcode, index) {
            (op::G_MERGE_VALUES, TypeIdx::Ty1) => self.widen_merge(node, wide),
            (op::G_UNMERGE_VALUES, TypeIdx::Ty0) => self.widen_unmerge(node, wide),
            (op::G_EXTRACT, TypeIdx::Ty0) => self.widen_extract(node, wide),
            _ => self.widen_in_place(node, index, wide),
        }
    }

    fn widen_in_place(&mut self, node: &Node, index: TypeIdx, wide: Type) -> Option<Legalized> {
        match (node.opcode, index) {
            (op::G_SHL | op::G_LSHR | op::G_ASHR, TypeIdx::Ty1) => {
                self.cast_sources(node, 1.., op::G_ZEXT, wide)
            }
            (op::G_ICMP, TypeIdx::Ty1) => {
                use IntPredicate::{Sge, Sgt, Sle, Slt};
                let is_signed = matches!(
                    self.func[node.id].predicate()?,
                    Predicate::Int(Sgt | Sge | Slt | Sle)
                );
                self.cast_sources(node, .., if is_signed { op::G_SEXT } else { op::G_ZEXT }, wide);
            }
            (op::G_FCMP, TypeIdx::Ty1) => self.cast_sources(node, .., op::G_FPEXT, wide),
            (op::G_EXTRACT, TypeIdx::Ty1) => self.cast_sources(node, .., op::G_ANYEXT, wide),
            (op::G_STORE, TypeIdx::Ty0) => {
                self.cast_sources(
                    node,
                    ..1,
                    if node.source()?.ty == S1 { op::G_ZEXT } else { op::G_ANYEXT },
                    wide,
                );
            }
            (
                op::G_AND
                | op::G_OR
                | op::G_XOR
                | op::G_SHL
                | op::G_LSHR
                | op::G_ASHR
                | op::G_SEXT_INREG,
                TypeIdx::Ty0,
            ) => {
                self.widen_arithmetic(node, wide)?;
            }
            (_, TypeIdx::Ty0) => return self.widen_result(node, wide),
            (_, TypeIdx::Ty1) => return None,
        }
        Some(Legalized::Changed)
    }

    fn widen_result(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        match node.opcode {
            op::G_SELECT => self.cast_sources(node, 1.., op::G_ANYEXT, wide),
            op::G_BUILD_VECTOR => self.cast_sources(node, .., op::G_ANYEXT, wide.scalar_type()),
            op::G_EXTRACT_VECTOR_ELT => self.cast_sources(
                node,
                ..1,
                op::G_ANYEXT,
                wide.with_count(node.source()?.ty.num_elements()),
            ),
            op::G_CONSTANT => {
                let result = node.result()?;
                let constant = self.func.integer(result)?;
                let number = if result.bits().is_multiple_of(8) {
                    constant.signed()
                } else {
                    constant.unsigned() as i128
                };
                let operand = Constant::new(wide.bits(), number).to_operand(self.func);
                self.func.set_operand(Site { inst: node.id, index: node.defs.len() }, operand);
            }
            op::G_IMPLICIT_DEF | op::G_LOAD | op::G_ZEXTLOAD => {}
            _ => return None,
        }
        self.cast_result(node, op::G_TRUNC, wide)?;
        Some(Legalized::Changed)
    }

    fn widen_merge(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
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

    fn widen_unmerge(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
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

    fn widen_extract(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (result, [src]) = node
            .operands()
            .filter(|(result, [src])| result.ty.is_scalar() && src.ty.is_scalar())?;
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
