//! Passes the news of a combined artifact on to the users of its results.
//!
//! llc looks at all the users of a value whenever it gains one, and moves them all at each link of
//! a chain of casts. That sets the order of later steps, so it is done here too; but for a value
//! with many users it is postponed and done once, which keeps the time linear.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::super::Legalizer;
use super::super::observer::is_artifact;
use crate::edit::generic::{ChangeObserver, MAX_CHAIN, Value, Values};
use crate::mir::{Constraint, InstId, Site, VirtReg};
use crate::target::op;

const MANY_USERS: usize = 256;

/// What waits until no artifact is listed.
#[derive(Default)]
pub struct Postponed {
    /// Copies that stand in for moving the users of their results.
    copies: Vec<InstId>,
    /// Values whose users are to be looked at again, in order and as a set.
    revisits: Vec<VirtReg>,
    is_revisited: FxHashSet<VirtReg>,
}

impl Legalizer<'_> {
    pub(in super::super) fn next_artifact(&mut self) -> Option<InstId> {
        while self.observer.artifacts.is_empty() {
            let Postponed { copies, revisits, .. } = std::mem::take(&mut self.observer.postponed);
            if copies.is_empty() && revisits.is_empty() {
                return None;
            }
            // The newest is nearest the start of a chain, so each user moves only once.
            for copy in copies.into_iter().rev() {
                let node = self.func.contains(copy).then(|| self.func.node(copy)).flatten();
                if let Some((old, [new])) = node.and_then(|node| node.operands()) {
                    self.move_users(old, new);
                    self.remove(copy);
                }
            }
            for reg in revisits {
                let copies = self.enlist_users(reg);
                self.revisit(copies.into_iter());
            }
        }
        self.observer.artifacts.pop()
    }

    /// Lists again the artifacts that read `values` or copies of them.
    pub(super) fn revisit_users(&mut self, values: Values) {
        self.revisit(values.into_iter().map(|value| value.reg));
    }

    fn revisit(&mut self, regs: impl Iterator<Item = VirtReg>) {
        let mut pending: SmallVec<[_; 8]> = regs.map(|reg| (reg, MAX_CHAIN)).collect();
        while let Some((reg, copies_left)) = pending.pop() {
            if self.observer.postponed.is_revisited.contains(&reg) {
                continue;
            }
            if self.has_many_users(reg) {
                self.observer.postponed.is_revisited.insert(reg);
                self.observer.postponed.revisits.push(reg);
            } else {
                let copies = self.enlist_users(reg);
                pending.extend(
                    copies.into_iter().filter_map(|copy| Some((copy, copies_left.checked_sub(1)?))),
                );
            }
        }
    }

    /// Lists the artifacts that look at what defines `reg`. Returns the copies of `reg`.
    fn enlist_users(&mut self, reg: VirtReg) -> SmallVec<[VirtReg; 4]> {
        let mut copies = SmallVec::new();
        for Site { inst: id, .. } in self.func.uses_of(reg) {
            let user = &self.func[id];
            if user.is_copy_like() {
                copies.extend(user.defs().find_map(|copy| copy.reg.virt()));
            } else if is_artifact(user.opcode)
                && !matches!(user.opcode, op::G_MERGE_VALUES | op::G_CONCAT_VECTORS | op::G_INSERT)
            {
                self.observer.changed(self.func, id);
            }
        }
        copies
    }

    /// Whether an unmerge or a truncation may read `value`.
    pub(super) fn may_be_taken_apart(&self, value: Value) -> bool {
        let takes_apart =
            |user: InstId| matches!(self.func[user].opcode, op::G_UNMERGE_VALUES | op::G_TRUNC);
        let mut users = self.func.uses_of(value.reg).enumerate();
        users.any(|(nth, site)| nth == MANY_USERS || takes_apart(site.inst))
    }

    fn has_many_users(&self, reg: VirtReg) -> bool {
        self.func.uses_of(reg).nth(MANY_USERS).is_some()
    }

    /// Has the users of `old` read `new`; or defines `old` as a copy, where its type or constraint
    /// must stay.
    pub(super) fn replace_or_copy(&mut self, old: Value, new: Value, updated_defs: &mut Values) {
        let is_free =
            match (self.func.vregs[old.reg].constraint, self.func.vregs[new.reg].constraint) {
                (Constraint::None, _) => true,
                (Constraint::Bank(bank), Constraint::Class(class)) => {
                    self.cx.target.bank_covers(bank, class)
                }
                (wanted, given) => wanted == given,
            };
        let can_move = old.ty == new.ty && is_free;
        if can_move && !self.has_many_users(old.reg) {
            self.move_users(old, new);
            updated_defs.push(new);
            return;
        }
        updated_defs.push(self.op(op::COPY, old, &[new]));
        self.observer.postponed.copies.extend(self.func.def_of(old.reg).filter(|_| can_move));
    }

    fn move_users(&mut self, old: Value, new: Value) {
        let sites: SmallVec<[Site; 8]> =
            self.func.uses_of(old.reg).chain(self.func.debug_uses_of(old.reg)).collect();
        sites.iter().for_each(|&site| self.func.edit_reg(site, |operand| operand.reg = new.into()));
        sites.iter().for_each(|site| self.changed(site.inst));
    }
}
