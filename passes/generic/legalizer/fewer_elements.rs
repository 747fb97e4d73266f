//! The action that does an instruction's work on a vector in pieces.

use smallvec::SmallVec;

use super::query::TypeIdx::{self, Ty0, Ty1};
use super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, Value, Values};
use crate::mir::{Operand, Type};
use crate::target::{Opcode, op};

impl Legalizer<'_> {
    pub(super) fn fewer_elements(
        &mut self,
        node: &Node,
        index: TypeIdx,
        piece: Type,
    ) -> Option<Legalized> {
        match (node.opcode, index) {
            (op::G_UNMERGE_VALUES, Ty1) => self.unmerge_in_stages(node, piece),
            (op::G_BUILD_VECTOR, Ty0) => self.merge_in_stages(node, &node.srcs, piece),
            (op::G_CONCAT_VECTORS, Ty1) => self.concat_by_elements(node, piece),
            (op::G_UNMERGE_VALUES | op::G_CONCAT_VECTORS, _) => None,
            (op::G_EXTRACT_VECTOR_ELT | op::G_INSERT_VECTOR_ELT, _) => {
                self.element_of_piece(node, piece)
            }
            (op::G_LOAD | op::G_STORE, _) => self.split_access(node, piece),
            (op::G_PHI, _) => self.shorten_phi(node, piece),
            (opcode, _) => match reducer(opcode) {
                Some(reducer) => self.reduce_by_elements(node, reducer),
                None => self.piecewise(node, piece.num_elements()),
            },
        }
    }

    /// For an operation in which each element of a result comes from the same element of the
    /// sources.
    fn piecewise(&mut self, node: &Node, lanes: u32) -> Option<Legalized> {
        let count = node.result()?.ty.num_elements();
        let operands = node.defs.iter().chain(node.srcs.iter().filter(|src| src.ty.is_vector()));
        if operands.into_iter().any(|operand| operand.ty.num_elements() != count) {
            return None;
        }
        let cut = |&src: &Value| src.ty.is_vector().then(|| self.cut_vector(src, lanes));
        let srcs: SmallVec<[Option<Values>; 3]> = node.srcs.iter().map(cut).collect();
        let mut operands: SmallVec<[Operand; 4]> =
            self.func[node.id].operands[node.defs.len()..].into();
        let mut results = SmallVec::<[Values; 2]>::from_elem(Values::new(), node.defs.len());
        for (nth, first) in (0..count).step_by(lanes as usize).enumerate() {
            let registers = operands.iter_mut().filter(|operand| operand.as_reg().is_some());
            for ((operand, pieces), &whole) in registers.zip(&srcs).zip(&node.srcs) {
                *operand = pieces.as_ref().map_or(whole, |pieces| pieces[nth]).into();
            }
            let piece = |result: &Value| Dst::New(result.ty.with_count(lanes.min(count - first)));
            let dsts: SmallVec<[Dst; 2]> = node.defs.iter().map(piece).collect();
            let pieces = self.emit_all(node.opcode, &dsts, &operands, node.flags);
            results.iter_mut().zip(pieces).for_each(|(result, piece)| result.push(piece));
        }
        node.defs
            .iter()
            .zip(results)
            .for_each(|(&result, pieces)| self.join_vector(result, &pieces));
        Some(Legalized::Replaced)
    }

    /// A power of two of elements is reduced as a tree, and any other number in a row.
    fn reduce_by_elements(&mut self, node: &Node, reducer: Opcode) -> Option<Legalized> {
        let (result, [src]) =
            node.operands().filter(|(result, [src])| result.ty == src.ty.scalar_type())?;
        let mut partial = self.unmerge_anew(result.ty, src);
        while partial.len() > 1 && partial.len().is_power_of_two() {
            partial = partial.chunks(2).map(|pair| self.op(reducer, result.ty, pair)).collect();
        }
        let reduced =
            partial.into_iter().reduce(|left, right| self.binary(reducer, left, right))?;
        self.op(op::COPY, result, &[reduced]);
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

/// The operation that a reduction applies to its elements.
pub fn reducer(opcode: Opcode) -> Option<Opcode> {
    Some(match opcode {
        op::G_VECREDUCE_ADD => op::G_ADD,
        op::G_VECREDUCE_MUL => op::G_MUL,
        op::G_VECREDUCE_AND => op::G_AND,
        op::G_VECREDUCE_OR => op::G_OR,
        op::G_VECREDUCE_XOR => op::G_XOR,
        op::G_VECREDUCE_SMIN => op::G_SMIN,
        op::G_VECREDUCE_SMAX => op::G_SMAX,
        op::G_VECREDUCE_UMIN => op::G_UMIN,
        op::G_VECREDUCE_UMAX => op::G_UMAX,
        op::G_VECREDUCE_FMUL => op::G_FMUL,
        op::G_VECREDUCE_FMIN => op::G_FMINNUM,
        op::G_VECREDUCE_FMAX => op::G_FMAXNUM,
        op::G_VECREDUCE_FMINIMUM => op::G_FMINIMUM,
        op::G_VECREDUCE_FMAXIMUM => op::G_FMAXIMUM,
        _ => return None,
    })
}
