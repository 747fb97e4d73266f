//! `post-RA-hazard-rec`: keeps apart the instructions that the hardware does not interlock. LLVM's
//! counterpart is `GCNHazardRecognizer.cpp`.
//!
//! The hazards are rows of three tables. Those of [`wait_states`] and [`matrix`] pass with time,
//! which `S_NOP` fills; those of [`workarounds`] last until a certain instruction ends them.

mod clause;
mod export_priority;
mod forwarding;
mod lds_direct;
mod mask_write;
mod matrix;
mod pattern;
mod processors;
mod reach;
mod rule;
mod scratch_base;
mod search;
mod shift64;
mod wait_states;
mod wmma;
mod workarounds;

use std::cell::OnceCell;

use self::clause::SoftClause;
use self::pattern::{BUNDLE, Class, MFMA};
use self::rule::{Rule, Shortfall};
use self::search::{Code, Recent};
use self::workarounds::{WORKAROUNDS, Workaround};
use crate::analysis::usage::Usage;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{Context, Function, InstId, Operand, Position};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{Generation, LlcFault, OpName, Release, op};

pub const PASS: Pass = Pass::new(
    "post-RA-hazard-rec",
    "Separate the instructions that the hardware does not interlock",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    // Tests put virtual registers that carry no value where the register does not matter.
    let carries_value =
        |inst: InstId| func[inst].uses().any(|it| it.reg.virt().is_some() && it.reads());
    if !func.vregs.is_empty() && func.all_insts().any(carries_value) {
        return func.require_allocation(PASS.name);
    }
    let blocks = func.blocks().to_vec();
    let code = Code::new(cx, func);
    let rules = wait_states::RULES.iter().chain(matrix::RULES);
    let rules = Vec::from_iter(rules.filter(|rule| rule.applies_to(&code)));
    let workarounds = Vec::from_iter(WORKAROUNDS.iter().filter(|it| it.applies_to(&code)));
    let mut recognizer = Recognizer {
        rules: &rules,
        workarounds: &workarounds,
        recent: Recent::unknown(),
        clause: SoftClause::default(),
        usage: OnceCell::new(),
        has_loose_lds_and_vmem: OnceCell::new(),
        code,
    };
    for block in blocks {
        recognizer.recent = Recent::unknown();
        let mut next = recognizer.code.func.first_inst(block);
        while let Some(inst) = next {
            recognizer.protect(inst);
            next = recognizer.code.func.next_inst(inst);
        }
    }
    Ok(())
}

struct Recognizer<'a> {
    code: Code<'a>,
    /// The rows that this processor has, and that this function could meet.
    rules: &'a [&'static Rule],
    workarounds: &'a [&'static Workaround],
    recent: Recent,
    clause: SoftClause,
    usage: OnceCell<Usage>,
    /// Whether both kinds of access occur outside bundles.
    has_loose_lds_and_vmem: OnceCell<bool>,
}

impl Recognizer<'_> {
    /// Inserts all that `inst` needs, given what can run before it.
    fn protect(&mut self, inst: InstId) {
        let site = self.code.site(inst);
        let class = site.class;
        let rules = self.rules.iter().filter(|rule| rule.may_hold(class, &self.recent));
        let shortfall =
            rules.map(|rule| rule.shortfall(site)).fold(Shortfall::NONE, Shortfall::max);
        let wanted = u32::from(self.breaks_soft_clause(site)).max(self.padding(inst));
        let nops = self.settle(shortfall.at_least(wanted), inst);

        for workaround in self.workarounds.iter().filter(|it| it.second.admits(class)) {
            workaround.apply(self, inst);
        }
        self.insert_nops(inst, nops);
        self.recent.pass(Class::empty(), nops);
        let site = self.code.site(inst);
        if !site.is(BUNDLE) {
            self.recent.pass(site.class, site.wait_states);
        }
        self.clause.pass(site, nops);
    }

    /// The wait states that options ask for.
    fn padding(&self, inst: InstId) -> u32 {
        let (site, options) = (self.code.site(inst), &self.code.cx.options.hazards);
        let before_all = match options.snop_padding {
            padding @ 1.. if !site.inst().is_inside_bundle() => padding,
            _ => 0,
        };
        match options.mfma_padding_ratio {
            percent @ 1.. if site.is(MFMA) => before_all.max(matrix::padding(site, percent)),
            _ => before_all,
        }
    }

    fn insert_nops(&mut self, inst: InstId, mut wait_states: u32) {
        while wait_states > 0 {
            let longest = match self.code.cx.target.generation() {
                _ if self.code.func[inst].is_inside_bundle() => 8,
                Generation::Gfx6 | Generation::Gfx7 => 8,
                Generation::Gfx12 => 128,
                _ => 16,
            };
            let now = wait_states.min(longest);
            self.before(inst).build(op::S_NOP).imm(now - 1).emit();
            wait_states -= now;
        }
    }

    /// The right number, or llc's where that is asked for.
    fn settle(&mut self, shortfall: Shortfall, inst: InstId) -> u32 {
        match shortfall.missed() {
            Some((right, fault)) if !self.repeats(fault, inst) => right,
            _ => shortfall.by_llc,
        }
    }

    fn repeats(&mut self, fault: LlcFault, inst: InstId) -> bool {
        let span = self.code.func[inst].span;
        self.code.cx.repeats(fault, self.code.func, Some(span))
    }

    fn set_imm(&mut self, inst: InstId, name: OpName, value: u8) {
        if let Some(index) = self.code.site(inst).desc().index_of(name) {
            self.code.func.inst_mut(inst).operands[index] = Operand::Imm(value.into());
        }
    }

    fn usage(&self) -> &Usage {
        self.usage.get_or_init(|| Usage::of(self.code.cx, self.code.func))
    }

    fn before(&mut self, inst: InstId) -> Builder<'_> {
        self.builder(self.code.func.before(inst), inst)
    }

    fn after(&mut self, inst: InstId) -> Builder<'_> {
        self.builder(self.code.func.after(inst), inst)
    }

    fn builder(&mut self, position: Position, cause: InstId) -> Builder<'_> {
        Builder::new(self.code.cx, self.code.func.cursor(position).located_as(cause))
    }
}
