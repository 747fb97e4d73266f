//! Cancels merges, unmerges, truncations and extensions against each other. LLVM's counterpart is
//! `LegalizationArtifactCombiner`.

mod casts;
mod merges;
mod unmerges;
mod users;
mod value_finder;

pub use self::users::Postponed;
use super::Legalizer;
use crate::edit::generic::Values;
use crate::mir::InstId;
use crate::target::op;

/// What became of an artifact that was combined.
enum Combined {
    /// Other instructions define its results, or nothing uses them any more.
    Replaced,
    /// It is still needed, with another source.
    Shortened,
}

impl Legalizer<'_> {
    /// Tries to simplify an artifact by what defines its sources. Returns whether it did.
    pub(super) fn combine(&mut self, id: InstId) -> bool {
        let Some(node) = self.func.node(id) else { return false };
        self.go_before(id);
        // The values whose users may now combine in turn.
        let mut updated_defs = Values::new();
        let combined = match node.opcode {
            op::G_ANYEXT | op::G_ZEXT | op::G_SEXT => {
                self.combine_extension(&node, &mut updated_defs)
            }
            op::G_TRUNC => self.combine_truncation(&node, &mut updated_defs),
            op::G_UNMERGE_VALUES => self.combine_unmerge(&node, &mut updated_defs),
            op::G_EXTRACT => self.combine_extract(&node, &mut updated_defs),
            op::G_INSERT => None,
            _ => self.combine_merge(&node, &mut updated_defs),
        };
        // Extensions and unmerges look for a truncation behind them, not the other way about.
        if node.opcode == op::G_TRUNC && combined.is_none() {
            updated_defs.extend(node.result());
        }
        self.revisit_users(updated_defs);
        if let Some(Combined::Replaced) = combined {
            self.erase_with_dead_defs(id);
        }
        combined.is_some()
    }
}
