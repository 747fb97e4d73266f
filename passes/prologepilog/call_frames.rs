//! The pseudo-instructions that make room for a call's stack arguments.

use super::lowering::Lowering;
use crate::analysis::stack::STACK_ALIGNMENT;
use crate::mir::Inst;
use crate::target::{op, reg};

fn argument_bytes(inst: &Inst) -> u64 {
    inst.operands.first().and_then(|size| size.imm()).unwrap_or(0).cast_unsigned()
}

impl Lowering<'_> {
    /// Without a frame pointer the room is part of the frame. With one, SP moves around each call.
    pub fn lower_call_frames(&mut self) {
        let pseudos = std::mem::take(&mut self.survey.call_frames);
        let largest = pseudos.iter().map(|&inst| argument_bytes(&self.func[inst])).max();
        self.func.frame.max_call_frame_size = Some(largest.unwrap_or(0));
        if self.cx.release.infers_adjusts_stack() {
            self.func.frame.adjusts_stack |= largest.is_some() || self.survey.has_stack_aligning_asm;
        }
        let moves_sp = !pseudos.is_empty() && self.rules.has_frame_pointer(&self.func.frame);
        let (sp, scale) = (self.func.info.stack_pointer, self.cx.target.scratch_scale());
        for inst in pseudos {
            let bytes = STACK_ALIGNMENT.round_up(argument_bytes(&self.func[inst])).unwrap_or(0);
            if moves_sp && bytes != 0 {
                let up = bytes.cast_signed().wrapping_mul(scale.into());
                let step = if self.func[inst].opcode == op::ADJCALLSTACKUP { up } else { up.wrapping_neg() };
                let add =
                    self.at(self.place_of(inst)).build(op::S_ADD_I32).def(sp).arg(sp).imm(step).dead(reg::SCC).emit();
                self.survey.usage.note(&self.cx, self.func, add);
            }
            self.func.remove(inst);
        }
        self.func.edit_blocks(|block| block.attributes.call_frame_size = 0);
    }
}
