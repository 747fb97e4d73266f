//! Questions about instructions and the values that reach them.

use super::Folder;
use crate::analysis::legality::Legality;
use crate::mir::{Inst, InstFlags, InstId, Operand, Reg, RegOperand, Site, VirtReg};
use crate::target::{
    ClassDesc, InstDesc, InstProps, LlcFault, OpName, OperandDesc, RegClass, SubReg, op, reg,
};

/// How many instructions llc looks through, each way, to prove that `$vcc` is free.
const VCC_SEARCH_LIMIT: usize = 16;
/// How many moves a value is followed through. llc has no such limit, and so can take quadratic
/// time.
pub const MOVE_SEARCH_LIMIT: usize = 256;

/// Where an instruction with one result keeps it.
pub fn result_site(inst: InstId) -> Site {
    Site { inst, index: 0 }
}

/// Where an instruction with one result keeps the operand after it: for a copy, the source.
pub fn input_site(inst: InstId) -> Site {
    Site { inst, index: 1 }
}

impl Folder<'_> {
    pub fn legality(&self) -> Legality<'_> {
        Legality::new(self.cx, self.func)
    }

    pub fn desc(&self, inst: InstId) -> InstDesc {
        self.cx.desc(&self.func[inst])
    }

    pub fn slot(&self, site: Site) -> Option<OperandDesc> {
        self.desc(site.inst).operand(site.index)
    }

    pub fn name_at(&self, site: Site) -> Option<OpName> {
        self.slot(site)?.name()
    }

    pub fn site(&self, inst: InstId, name: OpName) -> Option<Site> {
        Some(Site { inst, index: self.desc(inst).index_of(name)? })
    }

    pub fn named(&self, inst: InstId, name: OpName) -> Option<Operand> {
        self.operand(self.site(inst, name)?)
    }

    /// None if the instruction has lost the operand since `site` was noted.
    pub fn operand(&self, site: Site) -> Option<Operand> {
        self.func[site.inst].operands.get(site.index).copied()
    }

    pub fn reg_at(&self, site: Site) -> Option<RegOperand> {
        self.operand(site)?.as_reg().copied()
    }

    pub fn result(&self, inst: InstId) -> Option<VirtReg> {
        self.operand(result_site(inst))?.virt()
    }

    /// Whether `inst` has one of these modifiers, and not as zero.
    pub fn sets_any(&self, inst: InstId, modifiers: &[OpName]) -> bool {
        modifiers
            .iter()
            .any(|&name| self.named(inst, name).is_some_and(|value| value != Operand::Imm(0)))
    }

    pub fn def(&self, reg: Reg) -> Option<InstId> {
        self.func.def_of(reg.virt()?)
    }

    pub fn class(&self, reg: impl Into<Reg>) -> Option<ClassDesc> {
        self.legality().class_of(reg).map(|class| self.cx.target.class(class))
    }

    /// The class of what a virtual operand reads, sub-register and all.
    pub fn class_read(&self, read: RegOperand) -> Option<RegClass> {
        let whole = self.func.vregs[read.reg.virt()?].class()?;
        Some(self.cx.target.class(whole).sub_register_class(read.sub).unwrap_or(whole))
    }

    /// What `inst` reads, if it is a `COPY`.
    pub fn copied(&self, inst: InstId) -> Option<RegOperand> {
        self.reg_at(input_site(inst)).filter(|_| self.func[inst].opcode == op::COPY)
    }

    /// The value of an immediate, or of a register that a move gave one.
    pub fn constant(&mut self, operand: Operand) -> Option<i64> {
        let Operand::Reg(read) = operand else { return operand.imm() };
        let def = self
            .def(read.reg)
            .filter(|&def| self.desc(def).props().contains(InstProps::MOVE_IMM))?;
        let constant = read.sub.of_constant(self.operand(input_site(def))?.imm()?)?;
        let is_conditional = matches!(self.func[def].opcode, op::S_CMOV_B32 | op::S_CMOV_B64);
        (!(is_conditional && self.avoids(LlcFault::FalseConstant, def))).then_some(constant)
    }

    /// Each input of a `PHI` or a `REG_SEQUENCE`, with the operand after it that says what it is
    /// for.
    pub fn labelled_inputs(&self, inst: InstId) -> impl Iterator<Item = (Site, Operand)> {
        let labels = self.func[inst].operands.iter().enumerate().skip(2).step_by(2);
        labels.map(move |(index, &label)| (Site { inst, index: index - 1 }, label))
    }

    /// The part that a `REG_SEQUENCE` names by `label`.
    pub fn part_named(&self, label: Operand) -> Option<SubReg> {
        self.cx.release.sub_register_from_number(label.imm()?)
    }

    pub fn may_trap(&self, inst: InstId) -> bool {
        self.desc(inst).props().contains(InstProps::MAY_RAISE_FP_EXCEPTION)
            && !self.func[inst].flags.contains(InstFlags::NO_FP_EXCEPT)
    }

    pub fn is_vcc_free_before(&self, inst: InstId) -> bool {
        self.cx.liveness_near(self.func, self.func.before(inst), reg::VCC, VCC_SEARCH_LIMIT)
            == Some(false)
    }
}

/// Follows `step` from `start` for as long as it leads on.
pub fn follow<T: Copy>(start: T, step: impl Fn(T) -> Option<T>) -> T {
    std::iter::successors(Some(start), |&at| step(at))
        .take(MOVE_SEARCH_LIMIT)
        .last()
        .unwrap_or(start)
}

/// Whether `inst` has operands beyond those of its opcode.
pub fn has_implicit_operands(inst: &Inst) -> bool {
    inst.operands.last().is_some_and(Operand::is_implicit)
}
