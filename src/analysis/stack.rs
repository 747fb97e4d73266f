//! Which of the frame pointer, the base pointer and realignment a function needs.

use crate::mir::{Align, BlockId, Context, Frame, Function};
use crate::target::{Bank, PhysReg};

/// What the calling conventions promise of SP.
pub const STACK_ALIGNMENT: Align = Align::new(16).unwrap();

/// What a function's attributes and convention say about its stack. The answers also depend on the
/// frame, which grows while it is lowered.
#[derive(Clone, Copy, Debug)]
pub struct StackRules {
    starts_at_zero: bool,
    may_realign: bool,
    must_realign: bool,
    /// The alignment above which an object calls for realignment.
    threshold: Align,
    incoming_alignment: Align,
    base_pointer_needs_arguments: bool,
    never_has_frame_pointer: bool,
    always_has_frame_pointer: bool,
    has_frame_pointer_if_sp_moves: bool,
    has_frame_pointer_with_calls: bool,
}

impl StackRules {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let (attributes, conv) = (&cx.ir.attributes, cx.ir.calling_conv);
        let asked = attributes.integer("alignstack").and_then(|bytes| Align::new(bytes.into()));
        let may_realign = !attributes.has("no-realign-stack");
        let is_forced = asked.is_some() || attributes.has("stackrealign");
        let follows_frame = cx.release.realigns_by_frame_alignment();
        let is_distrusted = may_realign && if follows_frame { is_forced } else { asked.is_some() };
        let policy = attributes.get("frame-pointer");
        Self {
            starts_at_zero: func.info.is_entry_function || conv.is_chain(),
            may_realign,
            must_realign: is_forced && (may_realign || !follows_frame),
            threshold: asked.filter(|_| follows_frame).unwrap_or(STACK_ALIGNMENT),
            incoming_alignment: if is_distrusted {
                Align::BYTE
            } else {
                asked.unwrap_or(STACK_ALIGNMENT)
            },
            base_pointer_needs_arguments: !cx.release.gives_every_realigned_frame_a_base_pointer(),
            never_has_frame_pointer: attributes.has("naked")
                && cx.release.denies_naked_functions_a_frame_pointer(),
            has_frame_pointer_if_sp_moves: !(conv.is_chain()
                && cx.release.grows_chain_stacks_without_frame_pointer()),
            always_has_frame_pointer: policy == Some("all")
                || cx.reserves_scratch_for_dynamic_vgprs(func),
            has_frame_pointer_with_calls: policy == Some("non-leaf"),
        }
    }

    /// Kernels, shaders and chain functions have no frame below theirs.
    pub fn starts_at_zero(&self) -> bool {
        self.starts_at_zero
    }

    /// The alignment that is assumed of offset 0 among the fixed objects.
    pub fn incoming_alignment(&self) -> Align {
        self.incoming_alignment
    }

    fn wants_realignment(&self, frame: &Frame) -> bool {
        !self.starts_at_zero && (self.must_realign || frame.max_alignment > self.threshold)
    }

    pub fn realigns(&self, frame: &Frame) -> bool {
        self.may_realign && self.wants_realignment(frame)
    }

    /// Realignment puts a gap of unknown size between FP and the incoming arguments.
    pub fn has_base_pointer(&self, frame: &Frame) -> bool {
        self.wants_realignment(frame)
            && (!self.base_pointer_needs_arguments || frame.fixed_objects().next().is_some())
    }

    /// A callable function that calls has one exactly if its frame has a size, whatever else is
    /// asked for.
    pub fn has_frame_pointer(&self, frame: &Frame) -> bool {
        if self.never_has_frame_pointer {
            return false;
        }
        if frame.has_calls && !self.starts_at_zero {
            return frame.stack_size != 0;
        }
        self.always_has_frame_pointer
            || self.has_frame_pointer_with_calls && frame.has_calls
            || frame.is_frame_address_taken
            || self.realigns(frame)
            || self.has_frame_pointer_if_sp_moves && frame.exposes_stack_pointer()
    }
}

impl Frame {
    /// Whether the body itself moves or records SP.
    pub fn exposes_stack_pointer(&self) -> bool {
        self.has_stack_map || self.has_patch_point || self.has_variable_sized_objects()
    }

    pub fn has_live_objects(&self) -> bool {
        self.objects().any(|(_, object)| !object.is_dead)
    }
}

impl Context<'_> {
    /// On a compute queue the trap handler keeps dynamically allocated VGPRs at the start of
    /// scratch, below the frame.
    pub fn reserves_scratch_for_dynamic_vgprs(&self, func: &Function) -> bool {
        let conv = self.ir.calling_conv;
        func.info.dynamic_vgpr_block_size != 0 && conv.is_entry() && conv.is_compute()
    }

    /// The block that saves registers for the caller, and those that restore them.
    pub fn save_and_restore_blocks(&self, func: &Function) -> Option<(BlockId, Vec<BlockId>)> {
        let returns = |&block: &BlockId| self.is_return_block(func, block);
        let Some(&save) = func.frame.save_points.first() else {
            return Some((func.entry()?, func.blocks().iter().copied().filter(returns).collect()));
        };
        let restore = func.frame.restore_points.first().copied();
        let goes_on = |end: &BlockId| returns(end) || !func[*end].successors.is_empty();
        Some((save, restore.filter(goes_on).into_iter().collect()))
    }

    /// The highest aligned tuple of `count` SGPRs that `func` may use: where one is set aside
    /// before allocation.
    pub fn last_sgprs(&self, func: &Function, count: u32) -> Option<PhysReg> {
        PhysReg::tuple(Bank::Sgpr, (self.max_sgprs(func) / count).checked_sub(1)? * count, count)
    }
}
