//! Where each virtual register is defined and used.
//!
//! Passes visit uses in chain order, and that order shows in their results. It is llc's: layout
//! order at first, and an operand that comes to name a register joins the end of its chain.

use std::ops::Index;

use slotmap::{SecondaryMap, SlotMap};
use smallvec::SmallVec;

use super::{Constraint, Function, Inst, InstId, Operand, Reg, RegFlags, RegOperand, VirtReg};
use crate::target::{RegClass, Release, SubReg};

/// Names one operand of one instruction, until operands before it come or go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub inst: InstId,
    pub index: usize,
}

impl Function {
    /// Builds the chains, if they are not there yet. The queries below need them; every edit keeps
    /// them right.
    pub fn track_uses(&mut self) {
        if self.uses.is_none() {
            let mut uses = Uses::default();
            uses.links.reserve(2 * self.inst_count());
            self.all_insts().for_each(|id| uses.inserted(id, &self[id]));
            self.uses = Some(uses);
        }
    }

    fn chain(&self, reg: VirtReg, role: Role) -> impl Iterator<Item = Site> + Clone {
        self.uses.as_ref().expect("the pass declares `Analysis::Uses`").chain(Key { reg, role })
    }

    /// The operands that write `reg`, oldest first.
    pub fn defs_of(&self, reg: VirtReg) -> impl Iterator<Item = Site> + Clone {
        self.chain(reg, Role::Def)
    }

    /// The instruction that defines `reg`; the newest, if the function is not in SSA form and
    /// several do.
    pub fn def_of(&self, reg: VirtReg) -> Option<InstId> {
        let uses = self.uses.as_ref().expect("the pass declares `Analysis::Uses`");
        Some(uses.links[uses.ends(Key { reg, role: Role::Def }).last?].site.inst)
    }

    /// The operands that read `reg`, less those of debug instructions.
    pub fn uses_of(&self, reg: VirtReg) -> impl Iterator<Item = Site> + Clone {
        self.chain(reg, Role::Use)
    }

    pub fn debug_uses_of(&self, reg: VirtReg) -> impl Iterator<Item = Site> + Clone {
        self.chain(reg, Role::DebugUse)
    }

    /// Whether anything but a debug instruction reads `reg`.
    pub fn is_used(&self, reg: VirtReg) -> bool {
        self.uses_of(reg).next().is_some()
    }

    /// The operand that reads `reg`, if just one does outside debug instructions.
    pub fn sole_use(&self, reg: VirtReg) -> Option<Site> {
        let mut uses = self.uses_of(reg);
        uses.next().filter(|_| uses.next().is_none())
    }

    /// Puts `operand` in the place of another. A tie survives only from one register to another.
    pub fn set_operand(&mut self, site: Site, mut operand: Operand) {
        let mut inst = self.inst_mut(site.inst);
        match (&mut operand, &inst.operands[site.index]) {
            (Operand::Reg(new), Operand::Reg(old)) => new.tied = old.tied,
            (Operand::Reg(new), _) => new.tied = None,
            _ => inst.untie(site.index),
        }
        inst.operands[site.index] = operand;
    }

    /// Edits the operand at `site`, if it is a register.
    pub fn edit_reg(&mut self, site: Site, edit: impl FnOnce(&mut RegOperand)) {
        self.inst_mut(site.inst)
            .operands
            .get_mut(site.index)
            .and_then(Operand::as_reg_mut)
            .map(edit);
    }

    /// Makes every operand that names `old`, definitions too, name `new`.
    pub fn replace_reg(&mut self, old: VirtReg, new: impl Into<Reg>) {
        let new = new.into();
        let sites: SmallVec<[Site; 8]> =
            self.defs_of(old).chain(self.uses_of(old)).chain(self.debug_uses_of(old)).collect();
        for site in sites {
            self.edit_reg(site, |operand| {
                operand.reg = new;
                if let Some(part) = new.phys().and_then(|whole| whole.sub(operand.sub)) {
                    (operand.reg, operand.sub) = (part.into(), SubReg::NONE);
                }
            });
        }
    }

    /// Narrows the class of `reg` to what it has in common with `class`. None, and no change, if
    /// that is nothing.
    pub fn constrain(
        &mut self,
        release: Release,
        reg: VirtReg,
        class: RegClass,
    ) -> Option<RegClass> {
        let common = release.class(self.vregs[reg].class()?).common_subclass(class)?;
        self.vregs[reg].constraint = Constraint::Class(common);
        Some(common)
    }

    /// Forgets where `reg` dies, for when it gains a later use.
    pub fn clear_kills(&mut self, reg: VirtReg) {
        let Some(uses) = &mut self.uses else { return };
        // A register with many uses is cleared many times; only the first time has anything to
        // find.
        if !uses
            .regs
            .get_mut(reg.index())
            .is_some_and(|chains| std::mem::take(&mut chains.may_be_killed))
        {
            return;
        }
        let is_kill = |site: &Site| self[*site].as_reg().is_some_and(RegOperand::is_kill);
        for site in self.uses_of(reg).filter(is_kill).collect::<SmallVec<[Site; 2]>>() {
            self.edit_reg(site, |operand| operand.flags.remove(RegFlags::KILL));
        }
    }
}

impl Index<Site> for Function {
    type Output = Operand;

    fn index(&self, site: Site) -> &Operand {
        &self[site.inst].operands[site.index]
    }
}

/// Use and definition chains. While a function has them, it reports every edit here.
#[derive(Clone, Debug, Default)]
pub struct Uses {
    links: SlotMap<LinkId, Link>,
    regs: Vec<Chains>,
    /// Each instruction's links, in the order of its operands.
    owned: SecondaryMap<InstId, Links>,
}

slotmap::new_key_type! {
    struct LinkId;
}

type Links = SmallVec<[LinkId; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Def,
    Use,
    DebugUse,
}

/// Names a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Key {
    reg: VirtReg,
    role: Role,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    site: Site,
    key: Key,
    prev: Option<LinkId>,
    next: Option<LinkId>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Ends {
    first: Option<LinkId>,
    last: Option<LinkId>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Chains {
    by_role: [Ends; 3],
    may_be_killed: bool,
}

impl Uses {
    pub(super) fn inserted(&mut self, id: InstId, inst: &Inst) {
        self.relink(id, inst, |_, _, _| None);
    }

    pub(super) fn removed(&mut self, id: InstId) {
        self.owned.remove(id).into_iter().flatten().for_each(|link| self.unlink(link));
    }

    pub(super) fn changed(&mut self, id: InstId, old_len: usize, inst: &Inst) {
        // An operand that slides because others come or go keeps its place in the chain. One that
        // is overwritten, as in commuting, does not.
        let may_slide = old_len != inst.operands.len();
        self.relink(id, inst, |links, left, (index, key)| {
            let candidates = left.iter().map(|&link| &links[link]);
            let mut in_reach = candidates.take_while(|link| may_slide || link.site.index <= index);
            in_reach.position(|link| link.key == key && (may_slide || link.site.index == index))
        });
    }

    /// Gives each virtual operand the link that `reuse` picks among those that are left, or else a
    /// new one.
    fn relink(
        &mut self,
        id: InstId,
        inst: &Inst,
        reuse: impl Fn(&SlotMap<LinkId, Link>, &[LinkId], (usize, Key)) -> Option<usize>,
    ) {
        let old = self.owned.remove(id).unwrap_or_default();
        let (mut left, mut new) = (old.as_slice(), Links::new());
        for (index, operand) in inst.operands.iter().enumerate() {
            let Some((operand, reg)) = operand.as_reg().zip(operand.virt()) else { continue };
            let role = match operand.is_def() {
                true => Role::Def,
                false if inst.is_debug() => Role::DebugUse,
                false => Role::Use,
            };
            let (key, site) = (Key { reg, role }, Site { inst: id, index });
            if let Some(kept) = reuse(&self.links, left, (index, key)) {
                left[..kept].iter().for_each(|&stale| self.unlink(stale));
                self.links[left[kept]].site = site;
                new.push(left[kept]);
                left = &left[kept + 1..];
            } else {
                new.push(self.append(key, site));
            }
            self.regs[reg.index()].may_be_killed |= operand.is_kill();
        }
        left.iter().for_each(|&stale| self.unlink(stale));
        self.owned.insert(id, new);
    }

    fn append(&mut self, key: Key, site: Site) -> LinkId {
        if self.regs.len() <= key.reg.index() {
            self.regs.resize(key.reg.index() + 1, Chains::default());
        }
        let ends = &mut self.regs[key.reg.index()].by_role[key.role as usize];
        let link = self.links.insert(Link { site, key, prev: ends.last, next: None });
        match ends.last.replace(link) {
            Some(prev) => self.links[prev].next = Some(link),
            None => ends.first = Some(link),
        }
        link
    }

    fn unlink(&mut self, link: LinkId) {
        let Some(Link { key, prev, next, .. }) = self.links.remove(link) else { return };
        let ends = &mut self.regs[key.reg.index()].by_role[key.role as usize];
        *prev.map_or(&mut ends.first, |prev| &mut self.links[prev].next) = next;
        *next.map_or(&mut ends.last, |next| &mut self.links[next].prev) = prev;
    }

    fn ends(&self, key: Key) -> Ends {
        self.regs
            .get(key.reg.index())
            .map_or_else(Ends::default, |chains| chains.by_role[key.role as usize])
    }

    fn chain(&self, key: Key) -> impl Iterator<Item = Site> + Clone {
        let link = |id: Option<LinkId>| id.map(|id| &self.links[id]);
        std::iter::successors(link(self.ends(key).first), move |at| link(at.next))
            .map(|link| link.site)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mir::{Block, Position};
    use crate::target::{class, op};

    /// Three instructions, each of which reads both registers.
    fn readers() -> (Function, [VirtReg; 2], [InstId; 3]) {
        let mut func = Function::default();
        let end = Position::end_of(func.append_block(Block::default()));
        let regs = [(); 2].map(|()| func.vregs.of_class(class::VGPR_32));
        let reader =
            Inst { operands: regs.map(Operand::from).into_iter().collect(), ..Inst::new(op::KILL) };
        let insts = [(); 3].map(|()| func.insert(end, reader.clone()));
        func.track_uses();
        (func, regs, insts)
    }

    fn uses(func: &Function, reg: VirtReg) -> Vec<(InstId, usize)> {
        func.uses_of(reg).map(|site| (site.inst, site.index)).collect()
    }

    #[test]
    fn an_overwritten_operand_goes_last_and_one_that_slides_stays() {
        let (mut func, [reg, _], [first, second, third]) = readers();
        func.inst_mut(first).operands.swap(0, 1);
        func.inst_mut(second).insert(0, Operand::Imm(7));
        assert_eq!(uses(&func, reg), [(second, 1), (third, 0), (first, 1)]);
    }

    #[test]
    fn removing_and_replacing_empty_a_chain() {
        let (mut func, [old, new], [first, second, third]) = readers();
        func.remove(second);
        func.replace_reg(old, new);
        assert!(!func.is_used(old));
        assert_eq!(uses(&func, new), [(first, 1), (third, 1), (first, 0), (third, 0)]);
    }

    #[test]
    fn a_kill_that_came_after_the_last_clearing_is_cleared_too() {
        let (mut func, [reg, _], [_, _, inst]) = readers();
        let site = Site { inst, index: 0 };
        func.clear_kills(reg);
        func.edit_reg(site, |read| read.flags |= RegFlags::KILL);
        func.clear_kills(reg);
        assert_eq!(func[site], reg.into());
    }
}
