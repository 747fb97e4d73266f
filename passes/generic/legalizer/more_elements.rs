//! The action that does an instruction's work on a longer vector, whose last elements are
//! undefined.

use super::{Legalized, Legalizer};
use crate::edit::generic::Node;
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn more_elements(&mut self, node: &Node, long: Type) -> Option<Legalized> {
        match node.opcode {
            op::G_BUILD_VECTOR => return self.build_longer_vector(node, long),
            op::G_PHI => return self.lengthen_phi(node, long),
            op::G_UNMERGE_VALUES => return None,
            _ => {}
        }
        self.convert_sources(node, .., |this, src| match src.ty.is_vector() {
            true => this.resize_vector(src.ty.with_count(long.num_elements()), src),
            false => src,
        });
        if node.result().is_some_and(|result| result.ty.is_vector()) {
            let (old, new) = self.retype_result(node, long)?;
            self.resize_vector(old, new);
        }
        Some(Legalized::Changed)
    }

    fn build_longer_vector(&mut self, node: &Node, long: Type) -> Option<Legalized> {
        let mut elements = node.srcs.clone();
        self.pad(&mut elements, long.num_elements());
        let vector = self.merge(long, &elements);
        self.resize_vector(node.result()?, vector);
        Some(Legalized::Replaced)
    }
}
