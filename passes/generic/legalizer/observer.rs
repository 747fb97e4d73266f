//! Keeps the worklists and the CSE table in step with the function.

use rustc_hash::FxHashMap;

use super::Legalizer;
use super::artifacts::Postponed;
use super::cse::CseInfo;
use super::custom::{SharedAllocations, SplitBlocks};
use super::worklist::Worklist;
use crate::analysis::control::Orders;
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{ChangeObserver, Request};
use crate::mir::{BlockId, Context, Function, InstId};
use crate::target::{Opcode, op};

/// Some types send the rules in circles. These bounds, for each byte and element of the input's
/// operands, end that.
const STEPS_PER_PART: usize = 1 << 11;
const NEW_INSTS_PER_PART: usize = 1 << 6;
const SPARE_PARTS: usize = 1 << 8;

pub struct WorkListManager {
    pub insts: Worklist,
    pub artifacts: Worklist,
    pub cse: CseInfo,
    pub postponed: Postponed,
    pub shared: SharedAllocations,
    pub split_blocks: SplitBlocks,
    /// The last PHI of each block in which that has been looked for.
    pub last_phis: FxHashMap<BlockId, InstId>,
    /// An error that `-global-isel-abort` has no say in.
    pub refusal: Option<Diagnostic>,
    /// Whether a request may be met with a constant, or with an instruction that is there.
    reuses: bool,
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
            | op::G_INSERT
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
            insts: Worklist::with_capacity(func.inst_count()),
            artifacts: Worklist::default(),
            cse: CseInfo::of(cx, func),
            postponed: Postponed::default(),
            shared: SharedAllocations::default(),
            split_blocks: SplitBlocks::default(),

            last_phis: FxHashMap::default(),
            refusal: None,
            reuses: true,
            steps_left: 0,
            new_insts_left: 0,
        };
        observer.allow(SPARE_PARTS + parts);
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

    /// Makes room for the work on so many more bytes or elements.
    pub fn allow(&mut self, parts: usize) {
        self.steps_left += parts * STEPS_PER_PART;
        self.new_insts_left += parts * NEW_INSTS_PER_PART;
    }

    /// Counts a step on `id`, and blames it once there have been too many.
    pub fn spend(&mut self, id: InstId) -> Result<(), InstId> {
        self.steps_left =
            self.steps_left.checked_sub(1).filter(|_| self.new_insts_left > 0).ok_or(id)?;
        Ok(())
    }
}

impl Legalizer<'_> {
    /// Does `work` as llc does with a builder that neither folds constants nor reuses instructions.
    pub(super) fn without_reuse<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.observer.reuses = false;
        let result = work(self);
        self.observer.reuses = true;
        result
    }
}

impl ChangeObserver for WorkListManager {
    fn provide(legalizer: &mut Legalizer<'_>, request: Request<'_>) -> InstId {
        if !legalizer.observer.reuses {
            return legalizer.insert(request);
        }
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
