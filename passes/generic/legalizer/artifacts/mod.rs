//! Cancels merges, unmerges, truncations and extensions against each other. LLVM's counterpart is
//! `LegalizationArtifactCombiner`.

mod casts;
mod merges;
mod unmerges;
mod value_finder;

use smallvec::SmallVec;

use super::Legalizer;
use super::observer::is_artifact;
use crate::edit::generic::{ChangeObserver, MAX_CHAIN, Value, Values};
use crate::mir::{Constraint, InstId, Site};
use crate::target::op;

/// Whenever a value gains a user, llc looks at all its users again, and that sets the order of
/// later steps. Nothing has changed for them, so a value with more users than this is spared, which
/// keeps the time linear.
const MOST_USERS_REVISITED: usize = 256;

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

    /// Lists again the artifacts that read `values` or copies of them.
    fn revisit_users(&mut self, values: Values) {
        let mut pending: SmallVec<[_; 8]> =
            values.into_iter().map(|value| (value.reg, MAX_CHAIN)).collect();
        while let Some((reg, copies_left)) = pending.pop() {
            for Site { inst: id, .. } in self.func.uses_of(reg) {
                let user = &self.func[id];
                if user.is_copy_like() {
                    pending.extend(
                        user.defs()
                            .find_map(|copy| copy.reg.virt())
                            .zip(copies_left.checked_sub(1)),
                    );
                } else if is_artifact(user.opcode)
                    && !matches!(
                        user.opcode,
                        op::G_MERGE_VALUES | op::G_CONCAT_VECTORS | op::G_INSERT
                    )
                {
                    self.observer.changed(self.func, id);
                }
            }
        }
    }

    /// Has the users of `old` read `new`; or defines `old` as a copy, where its type or constraint
    /// must stay.
    fn replace_or_copy(&mut self, old: Value, new: Value, updated_defs: &mut Values) {
        let is_free =
            match (self.func.vregs[old.reg].constraint, self.func.vregs[new.reg].constraint) {
                (Constraint::None, _) => true,
                (Constraint::Bank(bank), Constraint::Class(class)) => {
                    self.cx.target.bank_covers(bank, class)
                }
                (wanted, given) => wanted == given,
            };
        if old.ty != new.ty || !is_free {
            updated_defs.push(self.op(op::COPY, old, &[new]));
            return;
        }
        let sites: SmallVec<[Site; 8]> =
            self.func.uses_of(old.reg).chain(self.func.debug_uses_of(old.reg)).collect();
        sites.iter().for_each(|&site| self.func.edit_reg(site, |operand| operand.reg = new.into()));
        sites.iter().for_each(|site| self.changed(site.inst));
        if self.func.uses_of(new.reg).nth(MOST_USERS_REVISITED).is_none() {
            updated_defs.push(new);
        } else {
            let copies =
                sites.iter().map(|site| &self.func[site.inst]).filter(|user| user.is_copy_like());
            updated_defs.extend(copies.filter_map(|copy| self.func.value(copy.operands.first()?)));
        }
    }
}
