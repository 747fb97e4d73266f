//! On gfx1250 a read of the scratch base takes a recent write to `$sgpr102` or `$sgpr103`.

use super::Recognizer;
use super::pattern::{GETREG, SALU, VALU};
use super::reach::Hazard;
use super::search::{Reenter, Site, Step};
use crate::analysis::reserved::Reserved;
use crate::mir::InstId;
use crate::target::Dependency::{SaSdst, VaSdst};
use crate::target::abi::hardware_field::{FLAT_SCRATCH_HIGH_REGISTER, FLAT_SCRATCH_LOW_REGISTER};
use crate::target::{DepCtr, LlcFault, PhysReg, op, reg};

/// Each half of the base: as an operand, as a hardware register, and the SGPR that is taken for it.
const HALVES: [(PhysReg, u32, PhysReg); 2] = [
    (reg::SRC_FLAT_SCRATCH_BASE_LO, FLAT_SCRATCH_LOW_REGISTER, PhysReg::sgpr(102)),
    (reg::SRC_FLAT_SCRATCH_BASE_HI, FLAT_SCRATCH_HIGH_REGISTER, PhysReg::sgpr(103)),
];

/// After so many writes to SGPRs, one is no longer forwarded.
const SCALAR_WRITES: u8 = 10;

pub fn wait_before(recognizer: &mut Recognizer, inst: InstId) {
    let reader = recognizer.code.site(inst);
    let (mut holds, mut is_seen_by_llc) = (false, false);
    for (half, register, sgpr) in HALVES {
        let is_read = reader.inst().reads(half)
            || reader.is(GETREG) && reader.hardware_register() == Some(register);
        let question = Hazard::ScratchBase.of(&[sgpr]);
        if is_read
            && reader.is_reached(question, |[writes, ..], site| seek_write(sgpr, writes, site))
            && can_change(recognizer, sgpr)
        {
            let seek = |writes: &mut u8, site| seek_write(sgpr, writes, site);
            holds = true;
            is_seen_by_llc |= reader.walk_back(Reenter::Never, 0, seek).has_found;
        }
    }
    if is_seen_by_llc || holds && !recognizer.repeats(LlcFault::HazardOnAnotherPath, inst) {
        let wait = DepCtr::idle(recognizer.code.cx.target).draining(SaSdst).draining(VaSdst);
        recognizer.before(inst).build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
    }
}

fn seek_write(sgpr: PhysReg, writes: &mut u8, site: Site) -> Step {
    let mut written = site.inst().defs().filter_map(|def| def.reg.phys());
    *writes += u8::from(site.is(SALU.or(VALU)) && written.any(|it| site.target().is_scalar(it)));
    match site {
        _ if site.modifies(sgpr) => Step::Found,
        _ if *writes >= SCALAR_WRITES || site.drains(SaSdst) && site.drains(VaSdst) => {
            Step::EndPath
        }
        _ => Step::Onward,
    }
}

/// A call does not write a reserved register.
fn can_change(recognizer: &Recognizer, sgpr: PhysReg) -> bool {
    let code = &recognizer.code;
    recognizer.usage().is_written(sgpr) || !Reserved::of(code.cx, code.func).contains(sgpr)
}
