//! Keeps the worklists and the table of reusable instructions in step with the function.

use super::Legalizer;
use super::reuse::Reusable;
use super::worklist::Worklist;
use crate::analysis::control::Orders;
use crate::edit::generic::{Request, Watcher};
use crate::mir::{Context, Function, InstId};
use crate::target::{Opcode, op};

/// The steps allowed for each operand of the input, far more than the widest vector takes.
const STEPS_PER_OPERAND: usize = 1 << 12;

pub struct Tracker {
    pub insts: Worklist,
    pub artifacts: Worklist,
    pub reusable: Reusable,
    steps_left: usize,
}

/// Whether `opcode` only changes how bits are held, so that it may cancel against another.
pub fn is_artifact(opcode: Opcode) -> bool {
    matches!(
        opcode,
        op::G_TRUNC
            | op::G_ZEXT
            | op::G_ANYEXT
            | op::G_SEXT
            | op::G_MERGE_VALUES
            | op::G_UNMERGE_VALUES
            | op::G_CONCAT_VECTORS
            | op::G_BUILD_VECTOR
            | op::G_EXTRACT
    )
}

impl Tracker {
    pub fn new(cx: &Context, func: &Function) -> Self {
        let operands: usize = func.all_insts().map(|id| func[id].operands.len()).sum();
        let mut tracker = Self {
            insts: Worklist::default(),
            artifacts: Worklist::default(),
            reusable: Reusable::of(cx, func),
            steps_left: operands.saturating_mul(STEPS_PER_OPERAND),
        };
        // Users come off the stacks before what they use, so that dead code goes without being legalized.
        for block in Orders::of(func).post.into_iter().rev() {
            func.insts(block).for_each(|id| tracker.enlist(func, id));
        }
        tracker
    }

    fn enlist(&mut self, func: &Function, id: InstId) {
        match func[id].opcode {
            opcode if is_artifact(opcode) => self.artifacts.push(id),
            opcode if opcode.is_generic() => self.insts.push(id),
            _ => {}
        }
    }

    /// Counts a step on `id`, and blames it once there have been too many.
    pub fn spend(&mut self, id: InstId) -> Result<(), InstId> {
        self.steps_left = self.steps_left.checked_sub(1).ok_or(id)?;
        Ok(())
    }
}

impl Watcher for Tracker {
    fn provide(legalizer: &mut Legalizer<'_>, request: Request<'_>) -> InstId {
        legalizer.fold(request).unwrap_or_else(|| legalizer.reuse_or_insert(request))
    }

    fn inserted(&mut self, func: &mut Function, id: InstId) {
        self.reusable.placed(func, id);
        self.changed(func, id);
    }

    fn changed(&mut self, func: &Function, id: InstId) {
        self.enlist(func, id);
        self.reusable.changed(func, id);
    }

    fn removed(&mut self, id: InstId) {
        self.insts.remove(id);
        self.artifacts.remove(id);
        self.reusable.forget(id);
    }
}
