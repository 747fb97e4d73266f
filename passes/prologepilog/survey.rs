//! The one walk over the input that tells the planner what is in it.

use rayon::prelude::*;

use crate::analysis::usage::Usage;
use crate::mir::{BlockId, Context, Function, Inst, InstId, RegOperand};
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
        if !func.is_large() {
            return Self::of_blocks(cx, func, func.blocks());
        }
        let runs =
            func.blocks().par_chunks(func.blocks().len().div_ceil(rayon::current_num_threads()));
        runs.map(|blocks| Self::of_blocks(cx, func, blocks))
            .reduce(Self::default, Self::followed_by)
    }

    fn followed_by(mut self, later: Self) -> Self {
        self.usage.merge(later.usage);
        self.call_frames.extend(later.call_frames);
        self.has_stack_aligning_asm |= later.has_stack_aligning_asm;
        self.has_whole_wave_spills |= later.has_whole_wave_spills;
        later
            .lane_holders
            .into_iter()
            .for_each(|holder| self.note_lane_holder(Some(&holder.into())));
        self.last_exit = later.last_exit.or(self.last_exit);
        self
    }

    fn of_blocks(cx: &Context, func: &Function, blocks: &[BlockId]) -> Self {
        let mut survey = Self::default();
        for id in blocks.iter().flat_map(|&block| func.insts(block)) {
            let inst = &func[id];
            if matches!(inst.opcode, op::ADJCALLSTACKUP | op::ADJCALLSTACKDOWN)
                && !inst.is_inside_bundle()
            {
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
                self.has_stack_aligning_asm |=
                    flags.is_some_and(|flags| flags & ASM_ALIGNS_STACK != 0);
            }
            op::SI_SPILL_S32_TO_VGPR => self.note_lane_holder(inst.defs().next()),
            op::SI_RESTORE_S32_FROM_VGPR => self.note_lane_holder(inst.uses().next()),
            op::SI_RETURN | op::SI_RETURN_TO_EPILOG | op::SI_WHOLE_WAVE_FUNC_RETURN => {
                self.last_exit = Some(id)
            }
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
