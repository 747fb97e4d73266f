//! The one walk over the input that tells the planner what is in it.

use crate::analysis::usage::Usage;
use crate::mir::{Context, Function, Inst, InstId, RegOperand};
use crate::target::{PhysReg, op};

#[derive(Default)]
pub struct Survey {
    pub usage: Usage,
    /// The pseudo-instructions around calls.
    pub call_frames: Vec<InstId>,
    pub has_stack_aligning_asm: bool,
    pub has_whole_wave_spills: bool,
    /// The VGPRs whose lanes hold SGPRs, in order of first mention.
    pub lane_holders: Vec<PhysReg>,
    /// The last return or chain call. Its registers carry results, so nothing may be restored into them.
    pub last_exit: Option<InstId>,
}

/// The `alignstack` bit of inline assembly's first flag word.
const ASM_ALIGNS_STACK: i64 = 2;

impl Survey {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let mut survey = Self::default();
        for id in func.all_insts() {
            let inst = &func[id];
            if matches!(inst.opcode, op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN) && !inst.is_inside_bundle() {
                // It is about to go, so the registers that it names do not count as used.
                survey.call_frames.push(id);
                continue;
            }
            survey.usage.note(cx, func, id);
            if !inst.is_inside_bundle() {
                survey.note(cx, id, inst);
            }
        }
        survey
    }

    fn note(&mut self, cx: &Context, id: InstId, inst: &Inst) {
        match inst.opcode {
            op::INLINEASM | op::INLINEASM_BR => {
                let flags = inst.operands.iter().find_map(|operand| operand.imm());
                self.has_stack_aligning_asm |= flags.is_some_and(|flags| flags & ASM_ALIGNS_STACK != 0);
            }
            op::SI_SPILL_S32_TO_VGPR => self.note_lane_holder(inst.defs().next()),
            op::SI_RESTORE_S32_FROM_VGPR => self.note_lane_holder(inst.uses().next()),
            op::SI_RETURN | op::SI_RETURN_TO_EPILOG | op::SI_WHOLE_WAVE_FUNC_RETURN => self.last_exit = Some(id),
            op::SI_CS_CHAIN_TC_W32 | op::SI_CS_CHAIN_TC_W64 if cx.ir.calling_conv.is_chain() => {
                self.last_exit = Some(id);
            }
            opcode => self.has_whole_wave_spills |= super::spill::is_whole_wave(opcode),
        }
    }

    fn note_lane_holder(&mut self, operand: Option<&RegOperand>) {
        let holder = operand.and_then(|operand| operand.reg.phys());
        self.lane_holders.extend(holder.filter(|holder| !self.lane_holders.contains(holder)));
    }
}
