//! Which instructions matter only for their results.

use crate::mir::{Context, Function, InstFlags, InstId, MemFlags, MemOperand, Ordering};
use crate::target::{InstProps, op};

impl Context<'_> {
    /// Whether the instruction does nothing but write its results, and so may go if nobody reads
    /// them.
    pub fn is_removable(&self, func: &Function, id: InstId) -> bool {
        let inst = &func[id];
        let has = |props| self.has_prop(func, id, props);
        match inst.opcode {
            op::LIFETIME_START | op::LIFETIME_END => true,
            op::LOCAL_ESCAPE | op::FAKE_USE | op::JUMP_TABLE_DEBUG_INFO => false,
            _ if inst.is_phi() => true,
            _ if inst.is_debug() || inst.is_position() || inst.is_inline_asm() => false,
            _ if has(InstProps::MAY_STORE
                | InstProps::CALL
                | InstProps::TERMINATOR
                | InstProps::SIDE_EFFECTS) =>
            {
                false
            }
            _ if has(InstProps::MAY_RAISE_FP_EXCEPTION)
                && !inst.flags.contains(InstFlags::NO_FP_EXCEPT) =>
            {
                false
            }
            // A load that says nothing of its memory may be volatile.
            _ => {
                !has(InstProps::MAY_LOAD)
                    || (!inst.memory.is_empty() && inst.memory.iter().all(is_unordered))
            }
        }
    }
}

fn is_unordered(memory: &MemOperand) -> bool {
    !memory.flags.contains(MemFlags::VOLATILE)
        && matches!(memory.ordering, None | Some(Ordering::Unordered))
}
