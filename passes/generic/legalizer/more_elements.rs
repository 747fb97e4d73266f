//! The action that does an instruction's work on a longer vector, whose last elements are
//! undefined.

use super::{Legalized, Legalizer};
use crate::edit::generic::Node;
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn more_elements(&mut self, node: &Node, long: Type) -> Option<Legalized> {
        let lengthened = match node.opcode {
            op::G_BUILD_VECTOR => return self.build_longer_vector(node, long),
            op::G_UNMERGE_VALUES => return None,
            op::G_IMPLICIT_DEF | op::G_LOAD => 0..0,
            op::G_STORE => 0..1,
            op::G_SELECT => 1..node.srcs.len(),
            _ => 0..node.srcs.len(),
        };
        self.convert_sources(node, lengthened, |this, src| this.resize_vector(long, src));
        if let Some((old, new)) = self.retype_result(node, long) {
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
