//! Keeps the worklists and the table of reusable instructions in step with the function.

use super::Legalizer;
use super::reuse::Reusable;
use super::worklist::Worklist;
use crate::analysis::control::Orders;
use crate::edit::generic::{Request, Watcher};
use crate::mir::{Context, Function, InstId};
use crate::target::{Opcode, op};

/// Some types send the rules in circles. These bounds, for each byte and element of the input's operands, end that.
const STEPS_PER_PART: usize = 1 << 11;
const NEW_INSTS_PER_PART: usize = 1 << 5;

pub struct Tracker {
    pub insts: Worklist,
    pub artifacts: Worklist,
    pub reusable: Reusable,
    steps_left: usize,
    new_insts_left: usize,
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
    pub fn new(cx: &Context, func: &Function, orders: &Orders) -> Self {
        let values = func
            .all_insts()
            .flat_map(|id| &func[id].operands)
            .filter_map(|operand| func.value(operand));
        let parts = func.inst_count()
            + values.map(|value| (value.ty.bytes() + value.ty.lanes()) as usize).sum::<usize>();
        let mut tracker = Self {
            insts: Worklist::default(),
            artifacts: Worklist::default(),
            reusable: Reusable::of(cx, func),
            steps_left: parts.saturating_mul(STEPS_PER_PART),
            new_insts_left: parts.saturating_mul(NEW_INSTS_PER_PART),
        };
        // Users come off the stacks before what they use, so that dead code goes without being legalized.
        for &block in orders.post.iter().rev() {
            func.insts(block).for_each(|id| tracker.enlist(func, id));
        }
        tracker
    }

    fn enlist(&mut self, func: &Function, id: InstId) {
        match func[id].opcode {
            opcode if is_artifact(opcode) => self.artifacts.push(id),
            opcode if opcode.is_generic() && !func[id].is_hint() => self.insts.push(id),
            _ => {}
        }
    }

    /// Counts a step on `id`, and blames it once there have been too many.
    pub fn spend(&mut self, id: InstId) -> Result<(), InstId> {
        self.steps_left =
            self.steps_left.checked_sub(1).filter(|_| self.new_insts_left > 0).ok_or(id)?;
        Ok(())
    }
}

impl Watcher for Tracker {
    fn provide(legalizer: &mut Legalizer<'_>, request: Request<'_>) -> InstId {
        legalizer.fold(request).unwrap_or_else(|| legalizer.reuse_or_insert(request))
    }

    fn inserted(&mut self, func: &mut Function, id: InstId) {
        self.new_insts_left = self.new_insts_left.saturating_sub(1);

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
