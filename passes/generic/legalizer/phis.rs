//! The actions for PHIs. Each source is converted at the end of the block that it comes from, and
//! the result after the last PHI.

use super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Request, Value, Values, spans};
use crate::mir::{BlockId, InstFlags, InstId, Operand, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn widen_phi(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let (old, new) =
            self.retype_phi(node, wide, |this, src| this.op(op::G_ANYEXT, wide, &[src]))?;
        self.op(op::G_TRUNC, old, &[new]);
        Some(Legalized::Changed)
    }

    pub(super) fn lengthen_phi(&mut self, node: &Node, long: Type) -> Option<Legalized> {
        let (old, new) = self.retype_phi(node, long, |this, src| this.resize_vector(long, src))?;
        self.resize_vector(old, new);
        Some(Legalized::Changed)
    }

    pub(super) fn narrow_phi(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let result = node.result().filter(|result| result.ty.divides_into(piece))?;
        let pieces = self.split_phi(node, piece, |this, src| this.unmerge_anew(piece, src))?;
        self.join_scalar(result, &pieces)
    }

    pub(super) fn shorten_phi(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let pieces =
            self.split_phi(node, piece, |this, src| this.cut_vector(src, piece.num_elements()))?;
        self.join_vector(node.result()?, &pieces);
        Some(Legalized::Replaced)
    }

    /// Returns the old result and the new.
    fn retype_phi(
        &mut self,
        node: &Node,
        ty: Type,
        convert: impl Fn(&mut Self, Value) -> Value,
    ) -> Option<(Value, Value)> {
        let converted = self.on_each_edge(node, convert);
        let results = (node.result()?, self.fresh(ty));
        let mut inst = self.func.inst_mut(node.id);
        let values =
            std::iter::once(results.1).chain(converted.into_iter().map(|(value, _)| value));
        inst.regs_mut().zip(values).for_each(|(operand, value)| operand.reg = value.into());
        drop(inst);
        self.go_after_phis(node.id);
        Some(results)
    }

    /// Makes a PHI for each piece, and returns their results.
    fn split_phi(
        &mut self,
        node: &Node,
        piece: Type,
        cut: impl Fn(&mut Self, Value) -> Values,
    ) -> Option<Values> {
        let edges = self.on_each_edge(node, cut);
        self.go_before(node.id);
        let phi = |(nth, (_, ty))| {
            let edge = |(pieces, block): &(Values, BlockId)| {
                Some([Operand::from(*pieces.get::<usize>(nth)?), Operand::Block(*block)])
            };
            let srcs = edges.iter().map(edge).collect::<Option<Vec<_>>>()?.concat();
            let result = self.fresh(ty);
            let (dsts, flags) = (&[result.into()], InstFlags::empty());
            self.insert(Request { opcode: op::G_PHI, dsts, srcs: &srcs, flags });
            Some(result)
        };
        let results = spans(node.result()?.ty, piece).enumerate().map(phi).collect();
        self.go_after_phis(node.id);
        results
    }

    fn on_each_edge<T>(
        &mut self,
        node: &Node,
        convert: impl Fn(&mut Self, Value) -> T,
    ) -> Vec<(T, BlockId)> {
        let blocks: Vec<BlockId> =
            self.func[node.id].operands.iter().filter_map(Operand::block).collect();
        let edge = |(&src, block)| {
            self.position = self.cx.first_terminator(self.func, block);
            (convert(self, src), block)
        };
        node.srcs.iter().zip(blocks).map(edge).collect()
    }

    fn go_after_phis(&mut self, phi: InstId) {
        // Starting from the last one known keeps a block of many PHIs linear.
        let block = self.func.block_of(phi);
        let known =
            self.observer.last_phis.get(&block).copied().filter(|&last| self.func.contains(last));
        let next_phi =
            |&id: &InstId| self.func.next_inst(id).filter(|&next| self.func[next].is_phi());
        let last = std::iter::successors(known.or(Some(phi)), next_phi).last().unwrap_or(phi);
        self.observer.last_phis.insert(block, last);
        self.go_after(last);
    }
}
