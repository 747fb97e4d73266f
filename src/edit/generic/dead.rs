//! Finds instructions whose results nobody wants.

use crate::mir::{Context, Function, InstId, MemFlags};
use crate::target::{InstProps, op};

impl Function {
    /// Whether `id` defines only virtual registers that nothing reads, and does nothing else.
    pub fn is_unwanted(&self, cx: &Context, id: InstId) -> bool {
        let inst = &self[id];
        let props = cx.desc(inst).props();
        inst.defs().all(|def| def.reg.virt().is_some_and(|reg| !self.is_used(reg)))
            && !inst.is_debug()
            && !inst.is_inline_asm()
            && inst.defs().next().is_some()
            && !props
                .intersects(InstProps::MAY_STORE | InstProps::CALL | InstProps::TERMINATOR | InstProps::SIDE_EFFECTS)
            && !(props.contains(InstProps::MAY_LOAD)
                && (inst.memory.is_empty()
                    || inst.memory.iter().any(|m| m.ordering.is_some() || m.flags.contains(MemFlags::VOLATILE))))
    }
}
