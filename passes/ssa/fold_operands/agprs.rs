//! Keeps the values of matrix instructions in AGPRs, where copies would take them through VGPRs.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::lookup::{MOVE_SEARCH_LIMIT, follow, result_site};
use super::sequences::Input;
use super::{Folded, Folder};
use crate::mir::{Constraint, InstId, Operand, RegFlags, RegOperand, Site, VirtReg};
use crate::target::constants::Format;
use crate::target::{ClassDesc, LlcFault, Opcode, RegClass, SubReg, class, op};

impl Folder<'_> {
    /// Turns a copy of a `REG_SEQUENCE` to AGPRs into a sequence of its own. An AGPR can be written
    /// only with a VGPR or an inline constant, which is easier to arrange for each input than for
    /// the whole.
    pub fn fold_copy_to_agpr_sequence(&mut self, copy: InstId) -> Option<Folded> {
        let result_class = self.class(self.result(copy)?).filter(|class| class.is_agpr())?;
        let source = self.copied(copy)?.reg;
        let sequence = self.def(source).filter(|&def| self.func[def].opcode == op::REG_SEQUENCE)?;
        let source_class = self.class(source)?;
        let mut gains = false;
        let mut inputs = SmallVec::<[(Input, Operand); 4]>::new();
        for (site, label) in self.labelled_inputs(sequence) {
            let part = self.part_named(label)?;
            let origin = self.better_input(site, part, result_class);
            gains |= origin.is_some();
            inputs.push((Input { origin: origin.unwrap_or(site), part }, label));
        }
        require!(gains);
        require!(
            self.copied(copy)?.sub.is_none() || !self.avoids(LlcFault::FoldDropsSubRegister, copy)
        );

        self.mutate(copy, op::REG_SEQUENCE, &[]);
        self.func.inst_mut(copy).operands.truncate(result_site(copy).index + 1);
        let mut staged = FxHashMap::default();
        for (Input { origin, part }, label) in inputs {
            let input = match self.take_later(origin) {
                Operand::Reg(read) => match source_class.sub_register_class(part) {
                    Some(wanted) if !self.reads_class(read, wanted) => {
                        let stage = || self.write_new(copy, op::COPY, wanted, read.into());
                        (*staged.entry((read.reg, read.sub)).or_insert_with(stage)).into()
                    }
                    _ => read.into(),
                },
                constant => self
                    .write_new(copy, op::V_ACCVGPR_WRITE_B32_e64, class::AGPR_32, constant)
                    .into(),
            };
            self.func.inst_mut(copy).operands.extend([input, label]);
        }
        Some(Folded)
    }

    /// Where to take an input from, unless it would only change its class.
    fn better_input(&self, input: Site, part: SubReg, result: ClassDesc) -> Option<Site> {
        let read = self.reg_at(input).filter(|read| read.sub.is_none())?;
        let origin = self.origin_of(input);
        let fits = |class| result.subclass_with_part_in(part, class).is_some();
        let holder = match self.operand(origin)? {
            Operand::Imm(value)
                if fits(class::AGPR_32) && self.cx.target.is_inline(value, Format::Word) =>
            {
                return Some(origin);
            }
            Operand::Reg(source) => source.reg,
            _ => read.reg,
        };
        (!fits(self.legality().class_of(holder)?)).then_some(input)
    }

    fn reads_class(&self, read: RegOperand, wanted: RegClass) -> bool {
        self.class_read(read)
            .is_some_and(|class| self.cx.target.class(class).is_subclass_of(wanted))
    }

    /// The operand at `site`, for a later instruction to read too.
    fn take_later(&mut self, site: Site) -> Operand {
        self.func.edit_reg(site, |read| read.flags.remove(RegFlags::KILL));
        self.func[site]
    }

    fn write_new(
        &mut self,
        before: InstId,
        opcode: Opcode,
        class: RegClass,
        source: Operand,
    ) -> VirtReg {
        let result = self.func.vregs.of_class(class);
        self.before(before).build(opcode).def(result).arg(source).emit();
        result
    }

    /// Gives the one reader of a VGPR sequence of AGPR values a sequence of AGPRs, if it takes
    /// either bank.
    pub fn fold_reg_sequence(&mut self, sequence: InstId) -> Option<Folded> {
        require!(self.cx.target.has_gfx90a_insts());
        let result = self.result(sequence)?;
        let first_reader = self.sole_vgpr_reader(result)?;
        let (_, inputs) = self.uniform_inputs(sequence)?;
        let agprs = inputs
            .iter()
            .map(|input| self.agpr_behind(input.origin))
            .collect::<Option<SmallVec<[Site; 4]>>>()?;
        let reader = follow(first_reader, |site| {
            self.copied(site.inst).filter(|read| read.sub.is_none())?;
            self.sole_vgpr_reader(self.result(site.inst)?)
        });
        let read = self.reg_at(reader).filter(|read| read.sub.is_none())?;
        let wanted = self.cx.target.class(self.slot(reader)?.class()?);
        require!(wanted.has_vgprs() && wanted.has_agprs() && !wanted.has_sgprs());

        let class = self.agpr_class_like(read.reg.virt()?)?;
        let moved = self.func.vregs.of_class(class);
        let mut operands = SmallVec::<[Operand; 8]>::new();
        for (input, agpr) in inputs.into_iter().zip(agprs) {
            let (origin, source) = (self.take_later(input.origin), self.take_later(agpr));
            let (origin, source) = (*origin.as_reg()?, *source.as_reg()?);
            let agpr = if agpr == input.origin {
                origin
            } else {
                RegOperand { sub: origin.sub, ..source.reg.into() }
            };
            operands.extend([
                agpr.into(),
                Operand::Imm(self.cx.release.sub_register_number(input.part)),
            ]);
        }
        let new_read = RegOperand { reg: moved.into(), ..read }.into();
        require!(self.legality().accepts(&self.func[reader.inst], reader.index, &new_read));
        self.before(sequence).build(op::REG_SEQUENCE).def(moved).args(operands).emit();
        self.func.set_operand(reader, new_read);
        if !self.func.is_used(result) {
            self.erase(sequence);
        }
        Some(Folded)
    }

    fn sole_vgpr_reader(&self, reg: VirtReg) -> Option<Site> {
        self.func.sole_use(reg).filter(|_| self.legality().is_vgpr(reg))
    }

    /// `site` if it reads an AGPR, or else the source of the copy of a whole AGPR that it reads.
    fn agpr_behind(&self, site: Site) -> Option<Site> {
        let read = self.reg_at(site)?;
        if self.legality().is_agpr(read.reg) {
            return Some(site);
        }
        let copy = self.def(read.reg)?;
        self.copied(copy)
            .filter(|source| source.sub.is_none() && self.legality().is_agpr(source.reg))?;
        self.move_source(copy)
    }

    fn agpr_class_like(&self, reg: VirtReg) -> Option<RegClass> {
        self.cx.target.agpr_class(self.class(reg)?.bits())
    }

    /// Makes a load write AGPRs, if its result only passes through copies and sequences to get
    /// there.
    pub fn fold_load(&mut self, load: InstId) -> Option<Folded> {
        require!(self.cx.target.has_gfx90a_insts() && self.desc(load).num_defs() == 1);
        let result = self
            .result(load)
            .filter(|&result| self.legality().is_vgpr(result) && self.func.is_used(result))?;
        let carriers = self.carriers_to_agprs(result)?;
        let before = self.func.vregs[result].constraint;
        self.move_to_agprs(result)?;
        let written = result_site(load);
        if !self.legality().accepts(&self.func[load], written.index, &self.func[written]) {
            self.func.vregs[result].constraint = before;
            return None;
        }
        carriers.into_iter().for_each(|carrier| _ = self.move_to_agprs(carrier));
        Some(Folded)
    }

    /// The registers through which `value` reaches AGPRs, if it goes nowhere else.
    fn carriers_to_agprs(&self, value: VirtReg) -> Option<FxHashSet<VirtReg>> {
        let mut carriers = FxHashSet::default();
        let mut open: SmallVec<[VirtReg; 4]> = SmallVec::from_iter([value]);
        let mut moves_left = MOVE_SEARCH_LIMIT;
        while let Some(reg) = open.pop() {
            for reader in self.func.uses_of(reg) {
                require!(matches!(self.func[reader.inst].opcode, op::COPY | op::REG_SEQUENCE));
                moves_left = moves_left.checked_sub(1)?;
                let carrier = self.result(reader.inst)?;
                if !self.legality().is_agpr(carrier) && carriers.insert(carrier) {
                    open.push(carrier);
                }
            }
        }
        Some(carriers)
    }

    fn move_to_agprs(&mut self, reg: VirtReg) -> Option<Folded> {
        self.func.vregs[reg].constraint = Constraint::Class(self.agpr_class_like(reg)?);
        Some(Folded)
    }
}
