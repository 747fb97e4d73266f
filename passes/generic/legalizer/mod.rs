//! `legalizer`: rewrites generic instructions until the processor has each for its types.
//!
//! [`rules`] says what is to be done with an instruction, and a module for each kind of step does it. Steps leave
//! merges, unmerges, truncations and extensions behind. These [`artifacts`] get a chance to cancel each other
//! before the rules are asked about them.

mod artifacts;
mod elements;
mod fewer;
mod folding;
mod image;
mod intrinsics;
mod known_bits;
mod lower;
mod memory;
mod more;
mod narrow;
mod query;
mod reuse;
mod rules;
mod tracker;
mod widen;
mod worklist;

use self::query::{Action, Query};
use self::tracker::{Tracker, is_artifact};
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{Emitter, stuck};
use crate::mir::{Context, Function, InstId, Props};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::{Release, op};

pub const PASS: Pass = Pass {
    name: "legalizer",
    summary: "Rewrite generic instructions until each is legal for its types",
    stage: Stage::Generic,
    follows: Some(Release::LLVM_22),
    needs: Props::IS_SSA,
    sets: Props::LEGALIZED,
    clears: Props::NO_PHIS.union(Props::NO_VREGS),
    analyses: &[Analysis::Uses, Analysis::Orders],
    run,
};

type Legalizer<'f> = Emitter<'f, Tracker>;

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    let tracker = Tracker::new(cx, func, analyses.orders());
    let Some(mut legalizer) = Legalizer::new(cx, func, tracker) else { return Ok(()) };
    legalizer.settle().map_err(|id| stuck("unable to legalize instruction", legalizer.func, id))
}

impl Legalizer<'_> {
    /// Empties both worklists, or names the instruction that stands in the way.
    fn settle(&mut self) -> Result<(), InstId> {
        loop {
            self.apply_rules()?;
            self.combine_artifacts()?;
            if self.watcher.insts.is_empty() {
                return Ok(());
            }
        }
    }

    fn apply_rules(&mut self) -> Result<(), InstId> {
        let mut illegal_artifacts = Vec::new();
        while let Some(id) = self.watcher.insts.pop() {
            self.watcher.spend(id)?;
            if self.func.is_unwanted(&self.cx, id) {
                self.remove_with_sources(id);
            } else if self.step(id).is_none() {
                if !is_artifact(self.func[id].opcode) {
                    return Err(id);
                }
                illegal_artifacts.push(id);
            }
        }
        // An artifact that no rule can mend may yet cancel against a new one.
        illegal_artifacts.retain(|&id| self.func.contains(id));
        match illegal_artifacts.first() {
            Some(&id) if self.watcher.artifacts.is_empty() => return Err(id),
            _ => illegal_artifacts.into_iter().rev().for_each(|id| self.watcher.artifacts.push(id)),
        }
        Ok(())
    }

    fn combine_artifacts(&mut self) -> Result<(), InstId> {
        while let Some(id) = self.watcher.artifacts.pop() {
            self.watcher.spend(id)?;
            if self.func.is_unwanted(&self.cx, id) {
                self.remove_with_sources(id);
            } else if !self.combine(id) {
                self.watcher.insts.push(id);
            }
        }
        Ok(())
    }

    /// Takes one instruction a step closer to being legal. None if there is no such step.
    fn step(&mut self, id: InstId) -> Option<()> {
        self.go_before(id);
        let node = self.func.node(id)?;
        if let Some(intrinsic) = self.func[id].intrinsic() {
            return self.intrinsic(&node, intrinsic);
        }
        match Query::about(self.cx.target, self.func, &node)?.action()? {
            Action::Legal => Some(()),
            Action::Widen(slot, ty) => self.widen(&node, slot, ty),
            Action::Narrow(slot, ty) => self.narrow(&node, slot, ty),
            Action::Fewer(slot, ty) => self.fewer(&node, slot, ty),
            Action::More(ty) => self.more(&node, ty),
            Action::Bitcast(ty) if node.opcode == op::G_EXTRACT_VECTOR_ELT => {
                self.extract_from_dwords(&node, ty)
            }
            Action::Bitcast(ty) => self.bitcast_access(&node, ty),
            Action::Overread => self.overread(&node),
            Action::Lower => self.lower(&node),
        }
    }

    /// Removes `id`, and whatever only it needed.
    fn remove_with_sources(&mut self, id: InstId) {
        let mut suspects = vec![id];
        while let Some(suspect) = suspects.pop() {
            if self.func.contains(suspect)
                && (suspect == id || self.func.is_unwanted(&self.cx, suspect))
            {
                let sources = self.func[suspect].uses().filter_map(|source| source.reg.virt());
                suspects.extend(sources.filter_map(|reg| self.func.def_of(reg)));
                self.remove(suspect);
            }
        }
    }
}
