//! Unmerges of what was merged, unmerged or truncated.

use std::cmp::Ordering;

use super::super::Legalizer;
use super::super::query::{LegalizeAction, TypeIdx};
use super::Combined;
use crate::edit::generic::{Node, Value, Values, reinterpretation};
use crate::target::{Opcode, op};

impl Legalizer<'_> {
    pub(super) fn combine_unmerge(
        &mut self,
        node: &Node,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let src = self.func.ignoring_copies(node.source()?);
        let inner = self.func.producer(src);
        if self.forward_results(node, updated_defs) {
            return Some(Combined::Replaced);
        }
        let inner = inner?;
        match inner.opcode {
            op::G_UNMERGE_VALUES => self.unmerge_directly(node, &inner, src, updated_defs),
            _ if inner.is_merge() => self.regroup_parts(node, &inner.srcs, None, updated_defs),
            cast if let Some(merge) = self.merge_behind_cast(node, &inner) => {
                self.regroup_parts(node, &merge.srcs, Some(cast), updated_defs)
            }
            op::G_TRUNC => self.unmerge_before_truncating(node, inner.source()?, updated_defs),
            _ => None,
        }
    }

    /// Takes each result that some earlier register holds from there. Returns whether none is left
    /// in use.
    fn forward_results(&mut self, node: &Node, updated_defs: &mut Values) -> bool {
        let mut all_gone = true;
        for &result in &node.defs {
            if !self.func.is_used(result.reg) {
                continue;
            }
            let Some(holder) = self.find_other_value(result) else {
                all_gone = false;
                continue;
            };
            self.replace_or_copy(result, holder, updated_defs);
            if self.func.def_of(result.reg) != Some(node.id) {
                // A copy defines it now, so the unmerge must not.
                let unused = self.fresh(result.ty);
                self.func
                    .inst_mut(node.id)
                    .regs_mut()
                    .filter(|def| def.reg == result.into())
                    .for_each(|def| def.reg = unused.into());
            }
            self.changed(node.id);
        }
        all_gone
    }

    /// Takes the results straight from what `outer` took `src` from.
    fn unmerge_directly(
        &mut self,
        node: &Node,
        outer: &Node,
        src: Value,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let (part, middle, whole) = (node.result()?.ty, node.source()?.ty, outer.source()?);
        // Where the rules made two stages of it, joining them again would go on for ever.
        let is_progress = match self.action_for(op::G_UNMERGE_VALUES, middle, whole.ty) {
            LegalizeAction::Legal => {
                middle.is_vector() && self.is_legal(op::G_UNMERGE_VALUES, part, whole.ty)
            }
            LegalizeAction::Unsupported
            | LegalizeAction::Lower
            | LegalizeAction::FewerElements(TypeIdx::Ty0, _)
            | LegalizeAction::NarrowScalar(TypeIdx::Ty0, _) => true,
            _ => false,
        };
        let skipped = outer.index_of(src).filter(|_| is_progress)? * node.defs.len();
        for (&old, new) in node.defs.iter().zip(self.unmerge(part, whole).into_iter().skip(skipped))
        {
            self.replace_or_copy(old, new, updated_defs);
        }
        Some(Combined::Replaced)
    }

    /// The merge that `cast` converts, if the conversion can be done part by part instead.
    fn merge_behind_cast(&self, node: &Node, cast: &Node) -> Option<Node> {
        let (part, whole) = (node.result()?.ty, node.source()?.ty);
        let cast_src =
            cast.source().filter(|_| cast.is_extension() || cast.opcode == op::G_TRUNC)?;
        self.func.producer(self.func.ignoring_copies(cast_src)).filter(|merge| match merge.opcode {
            op::G_BUILD_VECTOR | op::G_MERGE_VALUES => {
                whole.is_vector() && part == whole.scalar_type()
            }
            op::G_CONCAT_VECTORS => part.is_vector() && cast.is_extension(),
            _ => false,
        })
    }

    /// Makes the results of an unmerge from the `parts` of a merge, each after a `cast`.
    fn regroup_parts(
        &mut self,
        node: &Node,
        parts: &[Value],
        cast: Option<Opcode>,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let (results, whole) = (&node.defs, node.source()?.ty);
        let (fewer, more) = (results.len().min(parts.len()), results.len().max(parts.len()));
        let ratio = more.checked_div(fewer).filter(|_| more.is_multiple_of(fewer))?;
        let order = parts.len().cmp(&results.len());
        if order == Ordering::Greater && cast.is_some() {
            return None;
        }
        self.go_before(node.id);
        match order {
            Ordering::Less => {
                for (group, &part) in results.chunks(ratio).zip(parts) {
                    let converted = cast.map(|cast| {
                        (cast, self.fresh(whole.with_count(whole.num_elements() / fewer as u32)))
                    });
                    let part = converted
                        .map_or(part, |(cast, converted)| self.op(cast, converted, &[part]));
                    self.unmerge_into(group, part);
                    updated_defs.extend_from_slice(group);
                }
            }
            Ordering::Greater => {
                updated_defs.extend(
                    results
                        .iter()
                        .zip(parts.chunks(ratio))
                        .map(|(&result, group)| self.merge(result, group)),
                );
            }
            Ordering::Equal => {
                for (&result, &part) in results.iter().zip(parts) {
                    match cast.unwrap_or(reinterpretation(part.ty, result.ty)) {
                        op::COPY => self.replace_or_copy(result, part, updated_defs),
                        cast if self.func.is_used(result.reg) => {
                            updated_defs.push(self.op(cast, result, &[part]))
                        }
                        _ => {}
                    }
                }
            }
        }
        Some(Combined::Replaced)
    }

    fn unmerge_before_truncating(
        &mut self,
        node: &Node,
        wide: Value,
        updated_defs: &mut Values,
    ) -> Option<Combined> {
        let (part, whole) = (node.result()?.ty, node.source()?.ty);
        let by_elements = whole.is_vector() && whole.scalar_type() == part.scalar_type();
        let wide_part = if by_elements { wide.ty.with_count(part.num_elements()) } else { part };
        let by_bits = wide.ty.is_scalar()
            && whole.is_scalar()
            && !part.is_vector()
            && wide.ty.divides_into(part);
        if !(by_elements || by_bits) || !self.has_rule(op::G_UNMERGE_VALUES, wide_part, wide.ty) {
            return None;
        }
        self.go_before(node.id);
        if by_elements {
            let wide_parts = self.unmerge(wide_part, wide);
            updated_defs.extend(
                node.defs
                    .iter()
                    .zip(wide_parts)
                    .map(|(&result, wide)| self.op(op::G_TRUNC, result, &[wide])),
            );
        } else {
            let mut results = node.defs.clone();
            results.extend(
                (node.defs.len() as u32..wide.bits() / part.bits()).map(|_| self.fresh(part)),
            );
            self.unmerge_into(&results, wide);
            updated_defs.extend(results);
        }
        Some(Combined::Replaced)
    }
}
