//! `regbankselect`, LLVM's `RegBankSelect` with `AMDGPURegisterBankInfo`: puts each generic
//! register in a bank: scalar (`sgpr`), vector (`vgpr`), accumulator (`agpr`) or lane mask (`vcc`).
//!
//! Instructions are visited after their sources. [`rules`] gives one a [`Mapping`] by the banks of
//! its sources, and [`greedy`] may find a cheaper. [`apply`] repairs the operands that are in the
//! wrong bank, [`rewrite`] replaces what a bank cannot do, and [`waterfall`] serves an operand that
//! must be scalar and is not.

mod apply;
mod copies;
mod divergence;
mod greedy;
mod mapping;
mod rewrite;
mod rules;
mod waterfall;

use std::cell::OnceCell;

use mapping::{Mapping, Need};
use waterfall::Waterfall;

use crate::analysis::loops::Loops;
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{
    ChangeObserver, MachineIrBuilder, Node, S1, Value, Values, gisel_failure, give_up,
};
use crate::mir::{BankMode, Constraint, Context, Function, InstId, Props, Reg, Type};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::{InstProps, LlcFault, RegBank, Release, op};

pub const PASS: Pass = Pass::new(
    "regbankselect",
    "Put each generic register in the scalar, vector or lane mask bank",
    Stage::Generic,
    run,
)
.following(Release::LLVM_22)
.needing(Props::IS_SSA.union(Props::LEGALIZED))
.setting(Props::REG_BANK_SELECTED)
.clearing(Props::NO_PHIS)
.using(&[Analysis::Uses, Analysis::Orders]);

type Mapper<'f> = MachineIrBuilder<'f, State>;

/// Says that an instruction has its banks, and that they can do its work.
struct Mapped;

struct State {
    mode: BankMode,
    /// Where the results of new instructions go, unless they have a bank. Beside vector registers,
    /// a boolean is a lane mask.
    bank: RegBank,
    /// Of the block that is being mapped.
    last_phi: Option<InstId>,
    is_divergent_join: bool,
    /// Few functions need them.
    loops: OnceCell<Loops>,
    /// The loops that are still straight code, in the order of their making.
    waterfalls: Vec<Waterfall>,
}

impl ChangeObserver for State {
    fn inserted(&mut self, func: &mut Function, id: InstId) {
        for index in 0..func[id].leading_defs() {
            let Some(reg) = func[id].operands[index].virt() else { continue };
            let result = &mut func.vregs[reg];
            if result.constraint == Constraint::None {
                let is_mask = result.ty == Some(S1) && self.bank == RegBank::Vgpr;
                result.constraint =
                    Constraint::Bank(if is_mask { RegBank::Vcc } else { self.bank });
            }
        }
    }
}

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    let mode = match cx.options.bank_mode {
        BankMode::Greedy if cx.ir.attributes.has("optnone") => BankMode::Fast,
        mode => mode,
    };
    let state = State {
        mode,
        bank: RegBank::Vgpr,
        last_phi: None,
        is_divergent_join: false,
        loops: OnceCell::new(),
        waterfalls: Vec::new(),
    };
    let Some(mut mapper) = Mapper::new(cx, func, state) else { return Ok(()) };
    let mut insts = Vec::new();
    let unmapped = analyses.orders().post.iter().rev().find_map(|&block| {
        // What a PHI has put into this block is mapped with the rest; what goes in now is not.
        insts.clear();
        insts.extend(mapper.func.insts(block));
        mapper.observer.last_phi = mapper.func.phis(block).last();
        mapper.observer.is_divergent_join =
            mapper.observer.last_phi.is_some() && mapper.is_divergent_join(block);
        insts.iter().copied().find(|&id| mapper.assign(id).is_none())
    });
    mapper.close_waterfalls();
    let failure = unmapped.map(|id| gisel_failure("unable to map instruction", func, id));
    failure.map_or(Ok(()), |failure| give_up(cx, func, failure))
}

impl Mapper<'_> {
    fn assign(&mut self, id: InstId) -> Option<Mapped> {
        let inst = &self.func[id];
        match inst.opcode {
            op::COPY => return self.assign_copy(id),
            _ if inst.is_hint() => return self.assign_hint(id),
            op::PHI | op::REG_SEQUENCE => {}
            _ if !self.cx.desc(inst).props().contains(InstProps::PRE_ISEL) => {
                let mut results = inst.defs().filter_map(|def| def.reg.virt());
                return results.all(|reg| self.bank(reg).is_some()).then_some(Mapped);
            }
            _ if inst.regs().next().is_none() => return Some(Mapped),
            _ => {}
        }
        let node = self.typed_operands(id)?;
        let mut mapping = match node.opcode {
            op::G_PHI => rules::phi(self, &node)?,
            _ => rules::mapping(self, &node)?,
        };
        if self.observer.mode == BankMode::Greedy {
            mapping = self.cheapest(&node, mapping)?;
        }
        self.apply(node, &mapping)
    }

    /// Only a register with a type is given a bank. The others are physical, or have a class.
    fn typed_operands(&self, id: InstId) -> Option<Node> {
        let inst = &self.func[id];
        let (mut defs, mut srcs) = (Values::new(), Values::new());
        for &operand in inst.regs() {
            if operand.reg.virt().is_some_and(|reg| self.func.vregs[reg].ty.is_some()) {
                let list = if operand.is_def() { &mut defs } else { &mut srcs };
                list.push(self.func.value(&operand.into())?);
            }
        }
        Some(Node { id, opcode: inst.opcode, flags: inst.flags, defs, srcs })
    }

    fn bank(&self, reg: impl Into<Reg>) -> Option<RegBank> {
        self.func.bank(self.cx.target, reg)
    }

    /// As [`Self::bank`]. What has none yet may differ between lanes.
    fn bank_or_vector(&self, value: Value) -> RegBank {
        self.bank(value).unwrap_or(RegBank::Vgpr)
    }

    fn is_scalar(&self, value: Value) -> bool {
        self.bank(value) == Some(RegBank::Sgpr)
    }

    fn set_bank(&mut self, value: Value, bank: RegBank) {
        self.func.vregs[value.reg].constraint = Constraint::Bank(bank);
    }

    fn new_in(&mut self, bank: RegBank, ty: Type) -> Value {
        self.func.new_value(ty, Constraint::Bank(bank))
    }

    fn copy_to(&mut self, bank: RegBank, src: Value) -> Value {
        let copy = self.new_in(bank, src.ty);
        self.op(op::COPY, copy, &[src])
    }

    /// Has `build` put its results in `bank`.
    fn on<T>(&mut self, bank: RegBank, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.observer.bank, bank);
        let built = build(self);
        self.observer.bank = outer;
        built
    }

    fn repeats(&mut self, fault: LlcFault, id: InstId) -> bool {
        let span = self.func[id].span;
        self.cx.repeats(fault, self.func, Some(span))
    }
}
