//! The pseudo-instructions that make room for a call's stack arguments.

use super::Result;
use super::lowering::Lowering;
use crate::analysis::stack::STACK_ALIGNMENT;
use crate::diagnostic::Diagnostic;
use crate::mir::{InstId, Operand};
use crate::target::{op, reg};

impl Lowering<'_> {
    /// Without a frame pointer the room is part of the frame. With one, SP moves around each call.
    pub fn lower_call_frames(&mut self) -> Result {
        let pseudos = std::mem::take(&mut self.survey.call_frames);
        if self.cx.release.infers_adjusts_stack() {
            self.func.frame.adjusts_stack |=
                !pseudos.is_empty() || self.survey.has_stack_aligning_asm;
        }
        let moves_sp = !pseudos.is_empty() && self.rules.has_frame_pointer(&self.func.frame);
        let (sp, mut largest) = (self.func.info.stack_pointer, 0);
        for inst in pseudos {
            let place = self.place_of(inst);
            let (bytes, step) = self.argument_room(inst).map_err(|error| error.at(place.span))?;
            largest = largest.max(bytes);
            if moves_sp && step != 0 {
                let add = self
                    .at(place)
                    .build(op::S_ADD_I32)
                    .def(sp)
                    .arg(sp)
                    .imm(step)
                    .dead(reg::SCC)
                    .emit();
                self.survey.usage.note(&self.cx, self.func, add);
            }
            self.func.remove(inst);
        }
        self.func.frame.max_call_frame_size = Some(largest);
        self.func.edit_blocks(|block| block.attributes.call_frame_size = 0);
        Ok(())
    }

    /// The bytes that the arguments take, and what is added to SP to make or give back their room.
    fn argument_room(&self, pseudo: InstId) -> Result<(u64, i64)> {
        let pseudo = &self.func[pseudo];
        let size = pseudo.operands.first().and_then(Operand::imm).unwrap_or(0);
        let bytes = u64::try_from(size)
            .map_err(|_| Diagnostic::error("a call frame cannot have a negative size"))?;
        let aligned = bytes.next_multiple_of(STACK_ALIGNMENT.bytes());
        let up = i64::from(self.in_pointer_units(aligned, "the call's arguments take")?);
        Ok((bytes, if pseudo.opcode == op::ADJCALLSTACKUP { up } else { -up }))
    }
}
