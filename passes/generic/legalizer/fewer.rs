//! The step that does an instruction's work on a vector in pieces.

use super::Legalizer;
use super::query::Slot;
use crate::edit::generic::{Dst, Node, Request, Value, Values, spans};
use crate::mir::{InstFlags, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn fewer(&mut self, node: &Node, slot: Slot, piece: Type) -> Option<()> {
        match (node.opcode, slot) {
            (op::G_UNMERGE_VALUES, Slot::Other) => self.unmerge_in_stages(node, piece)?,
            (op::G_BUILD_VECTOR | op::G_CONCAT_VECTORS, Slot::Main) => {
                self.merge_in_stages(node, &node.srcs, piece)?
            }
            (op::G_CONCAT_VECTORS, Slot::Other) => self.concat_by_elements(node, piece)?,
            (op::G_UNMERGE_VALUES | op::G_MERGE_VALUES, _) => return None,
            (op::G_LOAD | op::G_STORE, _) => self.split_access(node, piece)?,
            _ => self.piecewise(node, piece.lanes())?,
        }
        self.remove(node.id);
        Some(())
    }

    /// For an operation in which each element of the result comes from the same element of the sources.
    fn piecewise(&mut self, node: &Node, lanes: u32) -> Option<()> {
        let result = node.result()?;
        if node.srcs.iter().any(|src| src.ty.is_vector() && src.ty.lanes() != result.ty.lanes()) {
            return None;
        }
        let count = result.ty.lanes().div_ceil(lanes) as usize;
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
        Some(())
    }

    fn unmerge_in_stages(&mut self, node: &Node, stage: Type) -> Option<()> {
        let (part, src) = (node.result()?.ty, node.source()?);
        if stage == part || !src.ty.divides_into(stage) || !stage.divides_into(part) {
            return None;
        }
        let groups = node.defs.chunks((stage.bits() / part.bits()) as usize);
        self.unmerge(stage, src)
            .into_iter()
            .zip(groups)
            .for_each(|(piece, group)| self.unmerge_for_reuse(group, piece));
        Some(())
    }

    /// Unlike [`Self::unmerge_into`], it leaves an instruction that later requests may be met with.
    pub(super) fn unmerge_for_reuse(&mut self, parts: &[Value], src: Value) {
        let dsts: Vec<Dst> = parts.iter().map(|&part| part.into()).collect();
        self.insert(Request {
            opcode: op::G_UNMERGE_VALUES,
            dsts: &dsts,
            srcs: &[src.into()],
            flags: InstFlags::empty(),
        });
    }

    fn merge_in_stages(&mut self, node: &Node, parts: &[Value], stage: Type) -> Option<()> {
        let (result, part) = (node.result()?, parts.first()?.ty);
        if stage == part || !stage.divides_into(part) || !result.ty.divides_into(stage) {
            return None;
        }
        let groups = parts.chunks((stage.bits() / part.bits()) as usize);
        let pieces: Values = groups.map(|group| self.merge(stage, group)).collect();
        self.merge(result, &pieces);
        Some(())
    }

    fn concat_by_elements(&mut self, node: &Node, stage: Type) -> Option<()> {
        node.result().filter(|result| result.ty.divides_into(stage))?;
        let elements: Values =
            node.srcs.iter().flat_map(|&src| self.unmerge(src.ty.lane(), src)).collect();
        self.merge_in_stages(node, &elements, stage)
    }
}
