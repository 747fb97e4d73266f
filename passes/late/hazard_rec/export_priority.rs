//! On gfx115x a wave must drop its priority after its exports. So code that may export runs at a
//! raised priority, and lowers it for a moment.

use super::Recognizer;
use super::pattern::EXPORT;
use crate::edit::builder::Builder;
use crate::mir::{Inst, InstId, Operand};
use crate::target::{CallingConv, op, reg};

const LOWERED: i64 = 0;
const NORMAL: i64 = 2;
const HIGHEST: i64 = 3;

pub fn adjust(recognizer: &mut Recognizer, inst: InstId) {
    use CallingConv::{Cs, CsChain, CsChainPreserve, Gfx, GfxWholeWave, Kernel};
    let code = &mut recognizer.code;
    let convention = code.cx.ir.calling_conv;
    if matches!(convention, Cs | CsChain | CsChainPreserve | Kernel) {
        return;
    }
    match code.func[inst].opcode {
        // A callee may export.
        op::S_ENDPGM
        | op::S_ENDPGM_SAVED
        | op::S_ENDPGM_ORDERED_PS_DONE
        | op::SI_RETURN_TO_EPILOG
            if code.func.frame.has_calls =>
        {
            raise_at_entry(recognizer);
        }
        op::S_SETPRIO => {
            let follows_export =
                code.func.prev_inst(inst).is_some_and(|it| code.site(it).is(EXPORT));
            let is_too_low = |&it: &i64| it < NORMAL && !(it == LOWERED && follows_export);
            if let Some(own) = priority(&code.func[inst]).filter(is_too_low) {
                code.func.inst_mut(inst).operands[0] = Operand::Imm(HIGHEST.min(own + NORMAL));
            }
        }
        _ if code.site(inst).is(EXPORT) => {
            // These have a caller, which has raised it.
            if !matches!(convention, Gfx | GfxWholeWave) {
                raise_at_entry(recognizer);
            }
            lower_after(recognizer, inst);
        }
        _ => {}
    }
}

fn priority(inst: &Inst) -> Option<i64> {
    inst.first_imm().filter(|_| inst.opcode == op::S_SETPRIO)
}

fn raise_at_entry(recognizer: &mut Recognizer) {
    let func = &mut *recognizer.code.func;
    let Some(start) = func.entry().map(|entry| func.start_of(entry)) else { return };
    if start.before.and_then(|first| priority(&func[first])).is_none_or(|it| it < NORMAL) {
        Builder::new(recognizer.code.cx, func.cursor(start))
            .build(op::S_SETPRIO)
            .imm(NORMAL)
            .emit();
    }
}

fn lower_after(recognizer: &mut Recognizer, export: InstId) {
    let code = &recognizer.code;
    let next = code.func.next_inst(export).map(|next| code.site(next));
    if next.is_some_and(|next| next.is(EXPORT) || priority(next.inst()) == Some(LOWERED)) {
        return;
    }
    let goes_on = next.is_none_or(|next| next.inst().opcode != op::S_ENDPGM);
    let mut at = recognizer.after(export);
    at.build(op::S_SETPRIO).imm(LOWERED).emit();
    if goes_on {
        at.build(op::S_WAITCNT_EXPCNT).arg(reg::SGPR_NULL).imm(0).emit();
    }
    at.build(op::S_NOP).imm(0).emit();
    at.build(op::S_NOP).imm(0).emit();
    if goes_on {
        at.build(op::S_SETPRIO).imm(NORMAL).emit();
    }
}
