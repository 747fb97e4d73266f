//! `legalizer`, LLVM's `Legalizer` with `AMDGPULegalizerInfo`: rewrites generic instructions until
//! the processor has each for its types.
//!
//! [`rules`] gives an instruction's legalize action, and a module for each action carries it out.
//! Actions leave merges, unmerges, truncations and extensions behind. These [`artifacts`] get a
//! chance to cancel each other before the rules are asked about them.

mod artifacts;
mod constant_folding;
mod cse;
mod custom;
mod elements;
mod fewer_elements;
mod image;

mod lower;
mod memory;
mod more_elements;
mod narrow_scalar;
mod numbers;
mod observer;
mod phis;
mod pieces;
mod query;
mod rules;
mod value_tracking;
mod widen_scalar;
mod worklist;

use self::observer::{WorkListManager, is_artifact};
use self::query::{LegalityQuery, LegalizeAction};
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{MachineIrBuilder, gisel_failure, give_up};
use crate::mir::{Context, Function, InstId, Props};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::{LlcFault, Release, op};

pub const PASS: Pass = Pass::new(
    "legalizer",
    "Rewrite generic instructions until each is legal for its types",
    Stage::Generic,
    run,
)
.following(Release::LLVM_22)
.needing(Props::IS_SSA)
.setting(Props::LEGALIZED)
.clearing(Props::NO_PHIS.union(Props::NO_VREGS))
.using(&[Analysis::Uses, Analysis::Orders]);

/// All instructions advance in each round, so only rules that go in circles need this many.
const MOST_ROUNDS: u32 = 1 << 9;

type Legalizer<'f> = MachineIrBuilder<'f, WorkListManager>;

/// What a step made of an instruction.
enum Legalized {
    /// It is legal as it now stands.
    Legal,
    /// It was changed in place, and the rules must see it again.
    Changed,
    /// Other instructions do its work.
    Replaced,
}

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    let observer = WorkListManager::new(cx, func, analyses.orders());
    let Some(mut legalizer) = Legalizer::new(cx, func, observer) else { return Ok(()) };
    let outcome = legalizer.legalize_all();
    legalizer.observer.split_blocks.arrange(legalizer.func);
    let Err(id) = outcome else { return Ok(()) };
    match legalizer.observer.refusal.take() {
        Some(refusal) => Err(refusal),
        None => {
            let failure = gisel_failure("unable to legalize instruction", func, id);
            give_up(cx, func, failure)
        }
    }
}

impl Legalizer<'_> {
    /// Empties both worklists, or names the instruction that stands in the way.
    fn legalize_all(&mut self) -> Result<(), InstId> {
        for _ in 0..MOST_ROUNDS {
            self.apply_rules()?;
            self.combine_artifacts()?;
            if self.observer.insts.is_empty() {
                break;
            }
        }
        self.observer.insts.pop().map_or(Ok(()), Err)
    }

    fn apply_rules(&mut self) -> Result<(), InstId> {
        let mut illegal_artifacts = Vec::new();
        while let Some(id) = self.observer.insts.pop() {
            self.observer.spend(id)?;
            if self.func.is_trivially_dead(&self.cx, id) {
                self.erase_with_dead_defs(id);
                continue;
            }
            match self.legalize_step(id) {
                Some(Legalized::Legal) => {}
                Some(Legalized::Changed) => self.changed(id),
                Some(Legalized::Replaced) => self.remove(id),
                None if is_artifact(self.func[id].opcode) => illegal_artifacts.push(id),
                None => return Err(id),
            }
        }
        // An artifact that no rule can mend may yet cancel against a new one.
        illegal_artifacts.retain(|&id| self.func.contains(id));
        match illegal_artifacts.first() {
            Some(&id) if self.observer.artifacts.is_empty() => return Err(id),
            _ => {
                illegal_artifacts.into_iter().rev().for_each(|id| self.observer.artifacts.push(id))
            }
        }
        Ok(())
    }

    fn combine_artifacts(&mut self) -> Result<(), InstId> {
        while let Some(id) = self.next_artifact() {
            self.observer.spend(id)?;
            if self.func.is_trivially_dead(&self.cx, id) {
                self.erase_with_dead_defs(id);
            } else if !self.combine(id) {
                self.observer.insts.push(id);
            }
        }
        Ok(())
    }

    /// Takes one instruction a step closer to being legal. None if it is unable to.
    fn legalize_step(&mut self, id: InstId) -> Option<Legalized> {
        self.go_before(id);
        let Some(node) = self.func.node(id) else {
            return self.refuse(id, "a register that has no type, or one of over 131,072 bits");
        };
        if let Some(intrinsic) = self.func[id].intrinsic() {
            return self.intrinsic(&node, intrinsic);
        }
        let query = LegalityQuery::about(self.cx.target, self.func, &node);
        match query.map_or_else(|| rules::without_types(node.opcode), |query| query.action()) {
            LegalizeAction::Legal => Some(Legalized::Legal),
            LegalizeAction::WidenScalar(index, ty) => self.widen_scalar(&node, index, ty),
            LegalizeAction::NarrowScalar(index, ty) => self.narrow_scalar(&node, index, ty),
            LegalizeAction::FewerElements(index, ty) => self.fewer_elements(&node, index, ty),
            LegalizeAction::MoreElements(ty) => self.more_elements(&node, ty),
            LegalizeAction::Bitcast(ty) => match node.opcode {
                op::G_LOAD | op::G_STORE => self.bitcast_access(&node, ty),
                _ => self.bitcast_element_access(&node, ty),
            },
            LegalizeAction::WidenLoad => self.widen_load(&node),
            LegalizeAction::WidenAddress => self.widen_address(&node),
            LegalizeAction::ResourceAsDwords => self.access_resource(&node),
            LegalizeAction::FoldIndex => self.fold_index(&node),
            LegalizeAction::Lower => self.lower(&node),
            LegalizeAction::Custom => self.custom(&node),
            LegalizeAction::Unsupported => None,
        }
    }

    /// Whether to make llc's mistake in the instruction that is being replaced.
    fn repeats(&mut self, fault: LlcFault) -> bool {
        let span = self.position.before.map(|inst| self.func[inst].span);
        self.cx.repeats(fault, self.func, span)
    }

    /// Fails on what llc may well legalize, so that `-global-isel-abort` cannot pass it off as a
    /// failure of llc's.
    fn refuse(&mut self, id: InstId, what: &str) -> Option<Legalized> {
        let inst = &self.func[id];
        let message = format!("mirpass has no rule for {} with {what}", inst.opcode.name());
        self.observer.refusal = Some(Diagnostic::unsupported(message).at(inst.span));
        None
    }

    /// Removes `id`, and whatever only it needed.
    fn erase_with_dead_defs(&mut self, id: InstId) {
        let mut suspects = vec![id];
        while let Some(suspect) = suspects.pop() {
            if self.func.contains(suspect)
                && (suspect == id || self.func.is_trivially_dead(&self.cx, suspect))
            {
                let sources = self.func[suspect].uses().filter_map(|source| source.reg.virt());
                suspects.extend(sources.filter_map(|reg| self.func.def_of(reg)));
                self.remove(suspect);
            }
        }
    }
}
