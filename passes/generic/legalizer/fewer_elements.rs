//! The action that does an instruction's work on a vector in pieces.

use super::query::TypeIdx;
use super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, Request, Value, Values, spans};
use crate::mir::{InstFlags, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn fewer_elements(
        &mut self,
        node: &Node,
        index: TypeIdx,
        piece: Type,
    ) -> Option<Legalized> {
        match (node.opcode, index) {
            (op::G_UNMERGE_VALUES, TypeIdx::Ty1) => self.unmerge_in_stages(node, piece),
            (op::G_BUILD_VECTOR | op::G_CONCAT_VECTORS, TypeIdx::Ty0) => {
                self.merge_in_stages(node, &node.srcs, piece)
            }
            (op::G_CONCAT_VECTORS, TypeIdx::Ty1) => self.concat_by_elements(node, piece),
            (op::G_UNMERGE_VALUES | op::G_MERGE_VALUES, _) => None,
            (op::G_LOAD | op::G_STORE, _) => self.split_access(node, piece),
            _ => self.piecewise(node, piece.num_elements()),
        }
    }

    /// For an operation in which each element of the result comes from the same element of the
    /// sources.
    fn piecewise(&mut self, node: &Node, lanes: u32) -> Option<Legalized> {
        let result = node.result()?;
        if node
            .srcs
            .iter()
            .any(|src| src.ty.is_vector() && src.ty.num_elements() != result.ty.num_elements())
        {
            return None;
        }
        let count = result.ty.num_elements().div_ceil(lanes) as usize;
        let cut = |src: &Value| {
            if src.ty.is_vector() {
                self.cut_vector(*src, lanes)
            } else {
                Values::from_elem(*src, count)
            }
        };
        let srcs: Vec<Values> = node.srcs.iter().map(cut).collect();
        let pieces: Values = (spans(result.ty, result.ty.with_count(lanes)).enumerate())
            .map(|(nth, (_, ty))| {
                self.repeat(node, ty, srcs.iter().filter_map(|pieces| pieces.get(nth).copied()))
            })
            .collect();
        self.join_vector(result, &pieces);
        Some(Legalized::Replaced)
    }

    fn unmerge_in_stages(&mut self, node: &Node, stage: Type) -> Option<Legalized> {
        let (part, src) = (node.result()?.ty, node.source()?);
        if stage == part || !src.ty.divides_into(stage) || !stage.divides_into(part) {
            return None;
        }
        let groups = node.defs.chunks((stage.bits() / part.bits()) as usize);
        self.unmerge(stage, src)
            .into_iter()
            .zip(groups)
            .for_each(|(piece, group)| self.unmerge_for_cse(group, piece));
        Some(Legalized::Replaced)
    }

    /// Unlike [`Self::unmerge_into`], it leaves an instruction that later requests may be met with.
    pub(super) fn unmerge_for_cse(&mut self, parts: &[Value], src: Value) {
        let dsts: Vec<Dst> = parts.iter().map(|&part| part.into()).collect();
        self.insert(Request {
            opcode: op::G_UNMERGE_VALUES,
            dsts: &dsts,
            srcs: &[src.into()],
            flags: InstFlags::empty(),
        });
    }

    fn merge_in_stages(&mut self, node: &Node, parts: &[Value], stage: Type) -> Option<Legalized> {
        let (result, part) = (node.result()?, parts.first()?.ty);
        if stage == part || !stage.divides_into(part) || !result.ty.divides_into(stage) {
            return None;
        }
        let groups = parts.chunks((stage.bits() / part.bits()) as usize);
        let pieces: Values = groups.map(|group| self.merge(stage, group)).collect();
        self.merge(result, &pieces);
        Some(Legalized::Replaced)
    }

    fn concat_by_elements(&mut self, node: &Node, stage: Type) -> Option<Legalized> {
        node.result().filter(|result| result.ty.divides_into(stage))?;
        let elements: Values =
            node.srcs.iter().flat_map(|&src| self.unmerge(src.ty.scalar_type(), src)).collect();
        self.merge_in_stages(node, &elements, stage)
    }
}
