//! On gfx11 in wave64, once the VALU has read an SGPR as a lane mask, the next write to it is not
//! ordered before its readers. So a wait follows that write.

use smallvec::SmallVec;

use super::Recognizer;
use super::pattern::{BUNDLE, INLINE_ASM, VALU};
use super::reach::Hazard;
use super::search::{Site, Step};
use crate::edit::bundle::move_pc_offsets;
use crate::mir::{InstFlags, InstId, RegOperand};
use crate::target::Dependency::{SaSdst, VaSdst, VaVcc};
use crate::target::{DepCtr, OpName, PhysReg, op, reg};

pub fn wait_after(recognizer: &mut Recognizer, inst: InstId) {
    let writer = recognizer.code.site(inst);
    let Some(written) = sgprs(writer, RegOperand::is_def).next() else { return };
    if !written.dword_parts().take(2).any(|half| follows_read_as_mask(writer, written, half)) {
        return;
    }
    let counter = match writer.is(VALU) {
        true if written.overlaps(reg::VCC) => VaVcc,
        true => VaSdst,
        false => SaSdst,
    };
    let mut wait = DepCtr::idle(writer.target()).draining(counter);
    for (earlier, its_wait) in waits_that_can_move(writer) {
        recognizer.code.func.remove(earlier);
        wait = wait.and(its_wait);
    }
    let new = recognizer.after(inst).build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
    move_pc_offsets(recognizer.code.func, new, 4);
}

/// Whether `written` can have been read as a mask since the last write to its `half`, which has had
/// its own wait.
fn follows_read_as_mask(writer: Site, written: PhysReg, half: PhysReg) -> bool {
    writer.is_reached(Hazard::MaskWrite.of(&[written, half]), |_, site| match site {
        _ if mask(site).is_some_and(|mask| mask.overlaps(written)) => Step::Found,
        _ if sgprs(site, RegOperand::is_def).any(|it| it.overlaps(half)) => Step::EndPath,
        _ => Step::Onward,
    })
}

#[rustfmt::skip]
#[allow(non_upper_case_globals, reason = "opcodes keep LLVM's spelling")]
fn mask(site: Site) -> Option<PhysReg> {
    use op::*;
    match site.inst().opcode {
        V_ADDC_U32_e32 | V_ADDC_U32_dpp | V_SUBB_U32_e32 | V_SUBB_U32_dpp
        | V_SUBBREV_U32_e32 | V_SUBBREV_U32_dpp | V_CNDMASK_B32_e32 | V_CNDMASK_B32_dpp
        | V_CNDMASK_B16_t16_e32 | V_CNDMASK_B16_t16_dpp
        | V_CNDMASK_B16_fake16_e32 | V_CNDMASK_B16_fake16_dpp
        | V_DIV_FMAS_F32_e64 | V_DIV_FMAS_F64_e64 => Some(reg::VCC),
        V_ADDC_U32_e64 | V_ADDC_U32_e64_dpp | V_SUBB_U32_e64 | V_SUBB_U32_e64_dpp
        | V_SUBBREV_U32_e64 | V_SUBBREV_U32_e64_dpp | V_CNDMASK_B32_e64 | V_CNDMASK_B32_e64_dpp
        | V_CNDMASK_B16_t16_e64 | V_CNDMASK_B16_t16_e64_dpp
        | V_CNDMASK_B16_fake16_e64 | V_CNDMASK_B16_fake16_e64_dpp => site.reg(OpName::Src2),
        _ => None,
    }
}

/// The waits for scalar writes that can go below `writer`, as no SGPR is read on the way.
fn waits_that_can_move(writer: Site) -> SmallVec<[(InstId, DepCtr); 2]> {
    let func = &*writer.code.func;
    let only_scalar =
        DepCtr::idle(writer.target()).draining(SaSdst).draining(VaSdst).draining(VaVcc);
    let upward = std::iter::successors(Some(writer.id), |&inst| func.prev_inst(inst));
    let passed =
        upward.take_while(|&it| sgprs(writer.code.site(it), RegOperand::is_use).next().is_none());
    let bundled = InstFlags::BUNDLED_PRED | InstFlags::BUNDLED_SUCC;
    let waits = passed.filter(|&inst| !func[inst].flags.intersects(bundled));
    let waits = waits.filter_map(|inst| Some((inst, func[inst].depctr()?)));
    waits.filter(|(_, wait)| wait.and(only_scalar) == only_scalar).collect()
}

/// The scalar registers that a machine instruction names, and VCC even where it is implied.
fn sgprs(site: Site, is_wanted: fn(&RegOperand) -> bool) -> impl Iterator<Item = PhysReg> {
    const EXEMPT: [PhysReg; 4] = [reg::EXEC, reg::M0, reg::SGPR_NULL64, reg::SCC];
    let is_real = site.wait_states > 0 && !site.is(BUNDLE.or(INLINE_ASM));
    site.inst().regs().filter(move |it| is_real && is_wanted(it)).filter_map(move |operand| {
        let named = operand.reg.phys()?;
        let is_sgpr = !operand.is_implicit()
            && site.target().is_scalar(named)
            && !EXEMPT.iter().any(|exempt| exempt.contains(named));
        (is_sgpr || reg::VCC.contains(named)).then_some(named)
    })
}
