//! The pseudo-instructions that make room for a call's stack arguments.

use super::Result;
use super::limits::in_pointer_units;
use super::place::Place;
use super::survey::Survey;
use crate::analysis::stack::{STACK_ALIGNMENT, StackRules};
use crate::analysis::usage::Usage;
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function, Inst, Operand};
use crate::target::{op, reg};

/// The `alignstack` bit of inline assembly's first flag word.
const ASM_ALIGNS_STACK: i64 = 2;

/// Without a frame pointer the room is part of the frame. With one, SP moves around each call.
pub fn lower(
    cx: &Context,
    func: &mut Function,
    rules: &StackRules,
    survey: &Survey,
    usage: &mut Usage,
) -> Result {
    let has_pseudos = !survey.call_frames.is_empty();
    if cx.release.infers_adjusts_stack() {
        let mut flags = (survey.inline_asm.iter())
            .filter_map(|&asm| func[asm].operands.iter().find_map(Operand::imm));
        func.frame.adjusts_stack |= has_pseudos || flags.any(|word| word & ASM_ALIGNS_STACK != 0);
    }
    let moves_sp = has_pseudos && rules.has_frame_pointer(&func.frame);
    let (sp, mut largest) = (func.info.stack_pointer, 0);
    for &inst in &survey.call_frames {
        let place = Place::before(func, inst);
        let (bytes, step) = argument_room(cx, &func[inst]).map_err(|error| error.at(place.span))?;
        largest = largest.max(bytes);
        if moves_sp && step != 0 {
            let mut at = place.builder(cx, func);
            let add = at.build(op::S_ADD_I32).def(sp).arg(sp).imm(step).dead(reg::SCC).emit();
            usage.note(cx, func, add);
        }
        func.remove(inst);
    }
    func.frame.max_call_frame_size = Some(largest);
    func.edit_blocks(|block| block.attributes.call_frame_size = 0);
    Ok(())
}

/// The bytes that the arguments take, and what is added to SP to make or give back their room.
fn argument_room(cx: &Context, pseudo: &Inst) -> Result<(u64, i64)> {
    let size = pseudo.operands.first().and_then(Operand::imm).unwrap_or(0);
    let bytes = u64::try_from(size)
        .map_err(|_| Diagnostic::error("a call frame cannot have a negative size"))?;
    let aligned = bytes.next_multiple_of(STACK_ALIGNMENT.bytes());
    let up = i64::from(in_pointer_units(cx, aligned, "the call's arguments take")?);
    Ok((bytes, if pseudo.opcode == op::ADJCALLSTACKUP { up } else { -up }))
}
