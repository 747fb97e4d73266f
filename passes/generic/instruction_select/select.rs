//! `G_SELECT`: `S_CSELECT` on a scalar condition, `V_CNDMASK` on a lane mask.

use super::sign::Modified;
use super::{Selected, Selector};
use crate::edit::generic::{DWORD, Node, S32};
use crate::mir::InstFlags;
use crate::target::OpName::{Src0, Src0Modifiers, Src1, Src1Modifiers, Src2};
use crate::target::{op, reg};

pub fn select(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [condition, if_set, if_clear]) = node.operands()?;
    if !s.is_lane_mask(condition) {
        let opcode = match result.bits() {
            ..=DWORD => op::S_CSELECT_B32,
            64 => op::S_CSELECT_B64,
            _ => return None,
        };
        s.flags = InstFlags::empty();
        s.copy(reg::SCC, condition);
        s.emit(opcode, result, &[if_set.into(), if_clear.into()]);
        return s.constrain_to_bank(condition).and(Some(Selected));
    }
    if result.bits() > DWORD {
        return None;
    }
    // The modifiers work on bit 31, so they suit only what fills a dword.
    let [if_set, if_clear] = [if_set, if_clear]
        .map(|src| if result.ty == S32 { s.modified(src) } else { Modified::plain(src) });
    let operands = [
        (Src0Modifiers, if_clear.modifiers),
        (Src0, if_clear.source),
        (Src1Modifiers, if_set.modifiers),
        (Src1, if_set.source),
        (Src2, condition.into()),
    ];
    let opcode =
        if s.is_in_half(result) { op::V_CNDMASK_B16_t16_e64 } else { op::V_CNDMASK_B32_e64 };
    s.write_named(opcode, Some(result.reg), &operands);
    Some(Selected)
}
