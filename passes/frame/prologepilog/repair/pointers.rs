//! The buffer descriptor, FP and BP, which inline assembly may overwrite; and BP, which a callee of
//! the `amdgpu_gfx` convention may.

use super::super::Result;
use super::super::emit::lower_descriptor;
use super::super::place::following;
use super::super::spill::Spill;
use super::super::survey::is_exit;
use super::copies::Kept;
use super::{Repairer, SpCopy};
use crate::diagnostic::Diagnostic;
use crate::mir::{FrameIndex, Inst, InstId, Operand, Position};
use crate::target::abi::BASE_POINTER;
use crate::target::{Bank, LlcFault, PhysReg};

impl Repairer<'_, '_, '_> {
    pub fn keep_pointers(&mut self, sp_copy: SpCopy) -> Result {
        let (func, rules) = (&*self.func, self.rules);
        let (descriptor, fp) = (func.info.scratch_rsrc, func.info.frame_pointer);
        let has_base_pointer = rules.has_base_pointer(&func.frame);
        let has_asm = !self.survey.inline_asm.is_empty();
        let needs_fp =
            func.frame.has_calls && !rules.starts_at_zero() || rules.has_frame_pointer(&func.frame);
        if has_asm && descriptor.bank() == Bank::Sgpr && !self.cx.target.uses_flat_scratch() {
            let is_entry = func.info.is_entry_function;
            if !is_entry || lower_descriptor(self.cx, func, self.copies.registers).is_none() {
                self.keep(descriptor, sp_copy)?;
            }
        }
        if has_asm && fp.bank() == Bank::Sgpr && needs_fp {
            self.keep(fp, sp_copy)?;
        }
        if has_base_pointer { self.keep(BASE_POINTER, sp_copy) } else { Ok(()) }
    }

    fn keep(&mut self, pointer: PhysReg, sp_copy: SpCopy) -> Result {
        let (cx, func) = (self.cx, &*self.func);
        let calls = self.survey.calls.iter().filter(|_| pointer == BASE_POINTER);
        let suspects = self.survey.inline_asm.iter().chain(calls).copied();
        let clobbers: Vec<_> =
            suspects.filter(|&inst| func.modifies(cx.release, inst, pointer)).collect();
        let later = following(func, clobbers.iter().copied());
        if !later.into_iter().any(|inst| self.needs(inst, pointer, sp_copy)) {
            return Ok(());
        }
        let (first, span) = (&func[clobbers[0]], func[clobbers[0]].span);
        let fault = match first.is_inline_asm() {
            true => LlcFault::PointerClobberedByAsm,
            false => LlcFault::BasePointerAcrossCall,
        };
        if cx.repeats(fault, self.func, Some(span)) {
            return Ok(());
        }
        let start = self.func.start_of(self.blocks.prologue);
        for part in pointer.dword_parts() {
            let is_hit = |&inst: &InstId| self.func.modifies(cx.release, inst, part);
            let clobbers: Vec<_> = clobbers.iter().copied().filter(is_hit).collect();
            if clobbers.is_empty() {
                continue;
            }
            let copy = self.copies.make(cx, self.func, start, part);
            if matches!(copy, Kept::Slot(_)) && pointer != BASE_POINTER {
                let message = format!(
                    "this overwrites {part}, which the frame needs, and no register is unused to \
                     keep a copy in"
                );
                return Err(Diagnostic::error(message).at(span));
            }
            for clobber in clobbers {
                let position = self.end_of_result(clobber, pointer, part, sp_copy)?;
                copy.restore(cx, self.func, position, part);
            }
        }
        Ok(())
    }

    /// Whether `inst`, or the frame code that goes with it, counts on `pointer`.
    fn needs(&self, id: InstId, pointer: PhysReg, sp_copy: SpCopy) -> bool {
        let inst = &self.func[id];
        let mut objects = inst.operands.iter().filter_map(Operand::frame_index);
        let leaves = is_exit(self.cx, inst);
        match pointer {
            _ if inst.is_debug() => false,
            BASE_POINTER => {
                objects.any(|object| matches!(object, FrameIndex::Fixed(_)))
                    || leaves && sp_copy.is_made(self.cx.release)
            }
            _ if pointer == self.func.info.frame_pointer => leaves || objects.next().is_some(),
            _ => {
                names_whole(inst, pointer)
                    || leaves && !self.func.info.is_entry_function
                    || Spill::of(inst.opcode, self.cx.desc(inst)).is_some()
                        && objects.next().is_some()
            }
        }
    }

    /// Where `part` can be put back: after the last reader of what `clobber` leaves in it.
    fn end_of_result(
        &self,
        clobber: InstId,
        pointer: PhysReg,
        part: PhysReg,
        sp_copy: SpCopy,
    ) -> Result<Position> {
        let func = &*self.func;
        let mut later = func.bundles_after(func.after(clobber));
        let (mut last, mut first_need) = (clobber, None::<InstId>);
        let is_result =
            func[clobber].defs().any(|def| def.reg.overlaps(part.into()) && !def.is_dead());
        while let Some(id) = later.next().filter(|_| is_result) {
            if func[id].reads(part) && !names_whole(&func[id], pointer) && !func[id].is_debug() {
                if let Some(need) = first_need {
                    let message =
                        format!("the frame needs {pointer} here, while it holds a result");
                    let error = Diagnostic::error(message).at(func[need].span);
                    return Err(error.related(func[clobber].span, "of this"));
                }
                last = id;
            } else if self.needs(id, pointer, sp_copy) {
                first_need = first_need.or(Some(id));
            }
            if func[id].writes(part) {
                break;
            }
        }
        Ok(func.after(last))
    }
}

/// Only a descriptor is named whole for its own sake.
fn names_whole(inst: &Inst, pointer: PhysReg) -> bool {
    pointer.dwords() > 1
        && !inst.is_inline_asm()
        && inst.uses().any(|used| used.reg == pointer.into() && !used.is_undef())
}
