//! The step that does an instruction's work on a longer vector, whose last elements are undefined.

use super::Legalizer;
use crate::edit::generic::Node;
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn more(&mut self, node: &Node, long: Type) -> Option<()> {
        let lengthened = match node.opcode {
            op::G_BUILD_VECTOR => return self.build_longer_vector(node, long),
            op::G_UNMERGE_VALUES => return None,
            op::G_IMPLICIT_DEF | op::G_LOAD => 0..0,
            op::G_STORE => 0..1,
            op::G_SELECT => 1..node.srcs.len(),
            _ => 0..node.srcs.len(),
        };
        self.convert_sources(node, lengthened, |this, src| this.recount(long, src));
        if let Some((old, new)) = self.retype_result(node, long) {
            self.recount(old, new);
        }
        self.changed(node.id);
        Some(())
    }

    fn build_longer_vector(&mut self, node: &Node, long: Type) -> Option<()> {
        let mut elements = node.srcs.clone();
        self.pad(&mut elements, long.lanes());
        let vector = self.merge(long, &elements);
        self.recount(node.result()?, vector);
        self.remove(node.id);
        Some(())
    }
}
