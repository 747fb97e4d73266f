//! PHIs of values that come from AGPRs.

use rustc_hash::FxHashMap;

use super::hash_order::{Part, in_hash_order};
use super::lookup::result_site;
use super::{Folded, Folder};
use crate::mir::{BlockId, InstId, Position, RegOperand, Site};
use crate::target::{InstKind, LlcFault, RegClass, SubReg, class, op, reg};

impl Folder<'_> {
    /// Makes a VGPR PHI of copied AGPRs an AGPR PHI with one copy after it, which its readers may
    /// then fold.
    pub fn fold_phi_agpr(&mut self, phi: InstId) -> Option<Folded> {
        let result = self.result(phi).filter(|&result| self.legality().is_vgpr(result))?;
        let mut common: Option<RegClass> = None;
        for agpr in self.labelled_inputs(phi).filter_map(|(input, _)| self.copied_agpr(input)) {
            let class = self.class_read(agpr)?;
            require!(
                common.replace(class).is_none_or(|earlier| self
                    .cx
                    .target
                    .class(class)
                    .is_subclass_of(earlier))
            );
        }
        let class = common?;
        let reads_part = self.func[phi].uses().any(|read| !read.sub.is_none());
        require!(!(reads_part && self.avoids(LlcFault::FoldDropsSubRegister, phi)));

        for (input, label) in self.labelled_inputs(phi).collect::<Vec<_>>() {
            match self.copied_agpr(input) {
                Some(agpr) => {
                    self.func.edit_reg(input, |read| (read.reg, read.sub) = (agpr.reg, agpr.sub))
                }
                None => _ = self.copy_phi_input(input, label.block()?, class)?,
            }
        }
        let moved = self.func.vregs.of_class(class);
        self.func.edit_reg(result_site(phi), |result| result.set_reg(moved));
        let position = self.past_phis_after(phi);
        self.at(position, phi).build(op::COPY).def(result).arg(moved).emit();
        Some(Folded)
    }

    /// The first place after `inst` that is not among PHIs.
    fn past_phis_after(&mut self, inst: InstId) -> Position {
        let (func, block) = (&*self.func, self.func.block_of(inst));
        let last = || func.phis(block).last().unwrap_or(inst);
        func.after(if func[inst].is_phi() {
            *self.last_phis.entry(block).or_insert_with(last)
        } else {
            inst
        })
    }

    /// The AGPR that one or two copies bring to `site`.
    fn copied_agpr(&self, site: Site) -> Option<RegOperand> {
        let is_agpr =
            |read: &RegOperand| read.reg.virt().is_some() && self.legality().is_agpr(read.reg);
        let source = self.copied(self.def(self.reg_at(site)?.reg)?)?;
        if is_agpr(&source) {
            return Some(source);
        }
        let earlier = self
            .def(source.reg)
            .filter(|&def| self.reg_at(result_site(def)).is_some_and(|it| it.sub.is_none()))?;
        let whole = self.copied(earlier).filter(|whole| whole.sub.is_none() && is_agpr(whole))?;
        Some(RegOperand { sub: source.sub, ..whole })
    }

    fn copy_phi_input(
        &mut self,
        input: Site,
        predecessor: BlockId,
        class: RegClass,
    ) -> Option<Folded> {
        let value = self.reg_at(input)?.reg.virt()?;
        let def = self.func.def_of(value);
        let position = match def {
            Some(def) => {
                let start = self.past_phis_after(def);
                Position {
                    before: self.func.bundles_after(start).find(|&inst| !self.opens_block(inst)),
                    ..start
                }
            }
            None => self.cx.first_terminator(self.func, predecessor),
        };
        // A COPY would be folded into one from the SGPR, which gfx908 can do only through yet
        // another VGPR.
        let is_shared_scalar = class == class::AGPR_32
            && !self.cx.target.has_gfx90a_insts()
            && self.func.sole_use(value).is_none()
            && def
                .and_then(|def| self.copied(def))
                .is_some_and(|source| self.legality().is_sgpr(source.reg));
        let opcode = if is_shared_scalar { op::V_ACCVGPR_WRITE_B32_e64 } else { op::COPY };
        let copy = self.func.vregs.of_class(class);
        self.at(position, input.inst).build(opcode).def(copy).arg(value).emit();
        self.func.edit_reg(input, |read| read.set_reg(copy));
        Some(Folded)
    }

    /// Whether it is of the kinds that must stay ahead of a block's vector code.
    fn opens_block(&self, id: InstId) -> bool {
        let inst = &self.func[id];
        let sets_lanes = inst.opcode != op::COPY
            && !self.cx.is_terminator(self.func, id)
            && self.func.modifies(self.cx.release, id, reg::EXEC);
        inst.is_debug()
            || inst.is_position()
            || sets_lanes
            || self.desc(id).kind().contains(InstKind::SGPR_SPILL)
    }

    /// Before gfx90a a copy between AGPRs goes through a VGPR. A part that several PHIs read goes
    /// there only once.
    pub fn share_phi_inputs(&mut self, block: BlockId) {
        if self.cx.target.has_gfx90a_insts() {
            return;
        }
        let mut parts = Vec::new();
        let mut readers = FxHashMap::<Part, Vec<Site>>::default();
        let phis = self.func.phis(block);
        for phi in phis
            .filter(|&phi| self.result(phi).is_some_and(|result| self.legality().is_agpr(result)))
        {
            for (input, _) in self.labelled_inputs(phi) {
                let Some(read) = self.reg_at(input).filter(|read| !read.sub.is_none()) else {
                    continue;
                };
                let Some(part) = read.reg.virt().map(|reg| (reg, read.sub)) else { continue };
                parts.extend((!readers.contains_key(&part)).then_some(part));
                readers.entry(part).or_default().push(input);
            }
        }
        for part in in_hash_order(self.cx.release, parts) {
            if let Some(readers) = readers.get(&part).filter(|readers| readers.len() > 1) {
                self.stage_in_vgpr(part, readers);
            }
        }
    }

    fn stage_in_vgpr(&mut self, (whole, sub): Part, readers: &[Site]) -> Option<Folded> {
        let (def, read) = (self.func.def_of(whole)?, RegOperand { sub, ..whole.into() });
        let class = self.class_read(read)?;
        let vgpr = self
            .func
            .vregs
            .of_class(self.cx.target.vgpr_class(self.cx.target.class(class).bits())?);
        let agpr = self.func.vregs.of_class(class);
        let mut at = self.at(self.func.after(def), def);
        at.build(op::V_ACCVGPR_READ_B32_e64).def(vgpr).arg(read).emit();
        at.build(op::COPY).def(agpr).arg(vgpr).emit();
        for &reader in readers {
            self.func.edit_reg(reader, |read| (read.reg, read.sub) = (agpr.into(), SubReg::NONE));
        }
        Some(Folded)
    }
}
