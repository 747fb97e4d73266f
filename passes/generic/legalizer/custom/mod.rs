//! The expansions that only AMD GPUs have. LLVM's counterpart is `legalizeCustom`.

use super::{Legalized, Legalizer};
use crate::edit::generic::Node;

impl Legalizer<'_> {
    pub(super) fn custom(&mut self, _node: &Node) -> Option<Legalized> {
        None
    }
}
