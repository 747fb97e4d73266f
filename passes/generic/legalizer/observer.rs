//! Keeps the worklists and the CSE table in step with the function.

use super::Legalizer;
use super::cse::CseInfo;
use super::custom::SharedAllocations;
use super::worklist::Worklist;
use crate::analysis::control::Orders;
use crate::edit::generic::{ChangeObserver, Request};
use crate::mir::{Context, Function, InstId};
use crate::target::{Opcode, op};

/// Some types send the rules in circles. These bounds, for each byte and element of the input's
/// operands, end that.
const STEPS_PER_PART: usize = 1 << 11;
const NEW_INSTS_PER_PART: usize = 1 << 5;

pub struct WorkListManager {
    pub insts: Worklist,
    pub artifacts: Worklist,
    pub cse: CseInfo,
    pub shared: SharedAllocations,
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

impl WorkListManager {
    pub fn new(cx: &Context, func: &Function, orders: &Orders) -> Self {
        let values = func
            .all_insts()
            .flat_map(|id| &func[id].operands)
            .filter_map(|operand| func.value(operand));
        let parts = func.inst_count()
            + values
                .map(|value| (value.ty.bytes() + value.ty.num_elements()) as usize)
                .sum::<usize>();
        let mut observer = Self {
            insts: Worklist::default(),
            artifacts: Worklist::default(),
            cse: CseInfo::of(cx, func),
            shared: SharedAllocations::default(),
            steps_left: parts.saturating_mul(STEPS_PER_PART),
            new_insts_left: parts.saturating_mul(NEW_INSTS_PER_PART),
        };
        // Users come off the stacks before what they use, so that dead code goes without being
        // legalized.
        for &block in orders.post.iter().rev() {
            func.insts(block).for_each(|id| observer.enlist(func, id));
        }
        observer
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

impl ChangeObserver for WorkListManager {
    fn provide(legalizer: &mut Legalizer<'_>, request: Request<'_>) -> InstId {
        legalizer.fold(request).unwrap_or_else(|| legalizer.build_with_cse(request))
    }

    fn inserted(&mut self, func: &mut Function, id: InstId) {
        self.new_insts_left = self.new_insts_left.saturating_sub(1);

        self.changed(func, id);
    }

    fn changed(&mut self, func: &Function, id: InstId) {
        self.enlist(func, id);
        self.cse.changed(func, id);
    }

    fn removed(&mut self, id: InstId) {
        self.insts.remove(id);
        self.artifacts.remove(id);
        self.cse.forget(id);
    }
}
