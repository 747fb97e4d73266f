//! Carries out a plan. A fold may still fail here, since earlier ones have used up room in its
//! instruction.

use smallvec::SmallVec;

use super::lookup::result_site;
use super::moves::is_same_value;
use super::plan::{Fit, FoldCandidate};
use super::{Folded, Folder};
use crate::edit::commute::commute;
use crate::mir::{InstId, Operand, Reg, RegFlags, RegOperand, Site};
use crate::target::{LlcFault, OpName, Opcode, OpcodeMap, SubReg, op, reg, sub};

impl Folder<'_> {
    /// Counts as a rewrite even if every fold fails.
    pub fn apply_plan(&mut self) -> Option<Folded> {
        let mut given_immediates = SmallVec::<[InstId; 8]>::new();
        for fold in self.plan.take()? {
            if !self.is_same_in_all_lanes(fold) {
                continue;
            }
            match self.apply(fold) {
                Some(Folded) if fold.value.is_immediate() => given_immediates.push(fold.site.inst),
                None if fold.fit != Fit::AsItIs => _ = commute(self.cx, self.func, fold.site.inst),
                _ => {}
            }
        }
        given_immediates.into_iter().for_each(|inst| _ = self.constant_fold(inst));
        Some(Folded)
    }

    /// A vector move copies only the active lanes, so its source stands for it only while those
    /// stay the same.
    fn is_same_in_all_lanes(&self, FoldCandidate { site, value, .. }: FoldCandidate) -> bool {
        value.source.virt().is_none()
            || !self.func[value.origin].reads(reg::EXEC)
            || self.keeps_lanes(value.origin, site.inst)
    }

    fn apply(&mut self, FoldCandidate { site, value, fit, read }: FoldCandidate) -> Option<Folded> {
        // Making room for a later fold may have swapped the sources.
        let has_moved = !is_same_value(self.reg_at(site)?.into(), read);
        require!(!(has_moved && self.avoids(LlcFault::FoldIntoSwappedOperand, site.inst)));
        if let Fit::Shrunk(short) = fit {
            return self.shrink(site.inst, short);
        }
        match value.operand()? {
            Operand::Imm(constant) if self.can_select_halves(site, constant) => self
                .put_inline_halves(site, constant)
                .or_else(|| self.put_immediate(site, constant)),
            Operand::Imm(constant) => {
                require!(self.reg_at(site)?.tied.is_none() || self.untie_accumulator(site));
                self.put_immediate(site, constant)
            }
            Operand::Reg(source) if self.avoids_loop_exit(source.reg, value.origin, site.inst) => {
                None
            }
            Operand::Reg(source) => self.put_register(site, source),
            address => {
                self.func.set_operand(site, address);
                Some(Folded)
            }
        }
    }

    fn put_immediate(&mut self, site: Site, value: i64) -> Option<Folded> {
        let constant = Operand::Imm(value);
        require!(self.legality().accepts(&self.func[site.inst], site.index, &constant));
        require!(
            !(self.loses_high_half(site, value)
                && self.avoids(LlcFault::FoldDropsSubRegister, site.inst))
        );
        self.func.set_operand(site, constant);
        Some(Folded)
    }

    /// A constant cannot be tied to a result. Only matrix instructions have a form to get round
    /// that.
    fn untie_accumulator(&mut self, site: Site) -> bool {
        let untied =
            self.cx.target.sibling(self.func[site.inst].opcode, OpcodeMap::MfmaEarlyClobber);
        if let Some(untied) = untied {
            let slots = self.cx.target.desc(untied).operands();
            let mut inst = self.func.inst_mut(site.inst);
            inst.opcode = untied;
            inst.untie(site.index);
            let early =
                inst.operands.iter_mut().zip(slots).filter(|(_, slot)| slot.early_clobber());
            early
                .filter_map(|(result, _)| result.as_reg_mut())
                .for_each(|result| result.flags |= RegFlags::EARLY_CLOBBER);
        }
        untied.is_some()
    }

    fn put_register(&mut self, site: Site, source: RegOperand) -> Option<Folded> {
        if let Some((reg, wanted)) = source.reg.virt().zip(self.slot(site)?.class()) {
            let whole = if source.sub.is_none() {
                wanted
            } else {
                self.class(reg)?.subclass_with_part_in(source.sub, wanted)?
            };
            self.func.constrain(self.cx.release, reg, whole)?;
        }
        let mut read = self.reg_at(site)?;
        // A 16-bit source takes a scalar whole.
        if read.sub == sub::LO16 && self.legality().is_sgpr(source.reg) {
            read.sub = SubReg::NONE;
        }
        read.set_reg(source.reg);
        read.sub = source.sub.compose(read.sub)?;
        read.flags.remove(RegFlags::KILL);
        if let Reg::Virt(reg) = source.reg {
            read.flags.set(RegFlags::UNDEF, source.is_undef());
            self.func.clear_kills(reg);
        }
        self.func.set_operand(site, read.into());
        Some(Folded)
    }

    /// Rebuilds an add with a carry in its short form, which writes `$vcc`. As in llc, the constant
    /// itself is left for a later run, and the old instruction stays as a dead `IMPLICIT_DEF`.
    fn shrink(&mut self, long: InstId, short: Opcode) -> Option<Folded> {
        require!(self.is_vcc_free_before(long));
        require!(
            !(self.sets_any(long, &[OpName::Clamp])
                && self.avoids(LlcFault::ShrinkDropsClamp, long))
        );
        let [result, carry, src0, src1] = [OpName::Vdst, OpName::Sdst, OpName::Src0, OpName::Src1]
            .map(|name| self.named(long, name));
        let carry = *carry?.as_reg()?;
        let is_carry_read = self.is_read_anywhere(carry.reg);
        let class = self.legality().class_of(result?.virt()?)?;
        let unused = self.func.vregs.of_class(class);
        let flags = self.func[long].flags;

        let mut at = self.before(long);
        let shrunk = at.build(short).args([result?, src0?, src1?]).flags(flags).narrow_vcc().emit();
        if is_carry_read {
            at.build(op::COPY).def(carry.reg).kill(reg::VCC).emit();
            self.physical_reads.iter_mut().for_each(|read| _ = read.insert(reg::VCC));
        }
        self.func.edit_reg(result_site(long), |result| result.set_reg(unused));
        self.mutate(long, op::IMPLICIT_DEF, &[]);
        commute(self.cx, self.func, shrunk);
        Some(Folded)
    }

    fn is_read_anywhere(&mut self, reg: Reg) -> bool {
        let func = &*self.func;
        let physical = || {
            func.all_insts()
                .flat_map(|inst| func[inst].uses())
                .filter_map(|read| read.reg.phys())
                .collect()
        };
        match reg {
            Reg::Virt(reg) => func.is_used(reg),
            Reg::Phys(reg) => self.physical_reads.get_or_insert_with(physical).contains(&reg),
        }
    }
}
