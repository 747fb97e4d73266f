//! `regbankselect`, LLVM's `RegBankSelect` with `AMDGPURegisterBankInfo`: puts each generic
//! register in a bank: scalar (`sgpr`), vector (`vgpr`) or lane mask (`vcc`).
//!
//! Instructions are visited after their sources. [`rules`] maps one to banks by the banks of its
//! sources, and [`apply`] repairs what is in the wrong bank and rewrites what the bank cannot do.

mod apply;
mod rules;

use crate::diagnostic::Diagnostic;
use crate::edit::generic::{ChangeObserver, MachineIrBuilder, S1, gisel_failure};
use crate::mir::{Constraint, Context, Function, InstId, Props, Reg};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::{InstProps, RegBank, Release, op};

pub const PASS: Pass = Pass {
    name: "regbankselect",
    summary: "Put each generic register in the scalar, vector or lane mask bank",
    stage: Stage::Generic,
    follows: Some(Release::LLVM_22),
    needs: Props::IS_SSA.union(Props::LEGALIZED),
    sets: Props::REG_BANK_SELECTED,
    clears: Props::NO_PHIS,
    analyses: &[Analysis::Uses, Analysis::Orders],
    run,
};

type Mapper<'f> = MachineIrBuilder<'f, NewResults>;

/// Says that an instruction has its banks, and that they can do its work.
struct Mapped;

/// The bank that the results of new instructions go to, unless they have one.
struct NewResults(RegBank);

impl ChangeObserver for NewResults {
    fn inserted(&mut self, func: &mut Function, id: InstId) {
        for index in 0..func[id].leading_defs() {
            let result = func[id].operands[index].virt();
            if let Some(reg) = result.filter(|&reg| func.vregs[reg].constraint == Constraint::None)
            {
                func.vregs[reg].constraint = Constraint::Bank(self.0);
            }
        }
    }
}

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    let blocks = analyses.orders().post.iter().rev();
    let insts: Vec<InstId> = blocks.flat_map(|&block| func.insts(block)).collect();
    let Some(mut mapper) = Mapper::new(cx, func, NewResults(RegBank::Vgpr)) else { return Ok(()) };
    for id in insts {
        mapper
            .assign(id)
            .ok_or_else(|| gisel_failure("unable to map instruction", mapper.func, id))?;
    }
    Ok(())
}

impl Mapper<'_> {
    fn bank(&self, reg: impl Into<Reg>) -> Option<RegBank> {
        self.func.bank(self.cx.target, reg)
    }

    fn assign(&mut self, id: InstId) -> Option<Mapped> {
        let inst = &self.func[id];
        if inst.opcode == op::COPY {
            return self.assign_copy(id);
        }
        if !self.cx.desc(inst).props().contains(InstProps::PRE_ISEL) {
            return inst
                .defs()
                .all(|def| def.reg.virt().is_none_or(|reg| self.bank(reg).is_some()))
                .then_some(Mapped);
        }
        let node = self.func.node(id)?;
        let mapping = rules::of(node.opcode)?(self, &node)?;
        self.go_before(id);
        self.apply(node, &mapping)
    }

    /// A copy stays in its source's bank, unless told otherwise.
    fn assign_copy(&mut self, id: InstId) -> Option<Mapped> {
        let [dst, src] = self.func[id].operands[..] else { return None };
        let is_bool = |operand| self.func.value(operand).is_some_and(|value| value.ty == S1);
        let from = self.bank(src.as_reg()?.reg)?;
        let to = match self.bank(dst.as_reg()?.reg) {
            // Calls and returns pass a boolean as a lane mask.
            None if src.phys().is_some() && is_bool(&dst) => RegBank::Vcc,
            _ if dst.phys().is_some() && is_bool(&src) => RegBank::Vcc,
            given => given.unwrap_or(from),
        };
        if to == RegBank::Sgpr && (from != RegBank::Sgpr || is_bool(&dst)) {
            return None;
        }
        if let Some(reg) = dst.virt().filter(|&reg| self.bank(reg).is_none()) {
            self.func.vregs[reg].constraint = Constraint::Bank(to);
        }
        Some(Mapped)
    }
}
