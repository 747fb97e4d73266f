//! A load straight from LDS to a VGPR says how many VALU instructions may still be running.

use super::Recognizer;
use super::pattern::{DS, EXPORT, TRANS, VALU, VMEM};
use super::reach::Hazard;
use super::search::{Reenter, Site, Step};
use crate::mir::InstId;
use crate::target::{LlcFault, OpName};

const ANY_NUMBER: u8 = 15;

pub fn count_valus(recognizer: &mut Recognizer, inst: InstId) {
    let load = recognizer.code.site(inst);
    let Some(result) = load.reg(OpName::Vdst) else { return };
    let conflicts =
        |site: Site| site.is(VALU) && (site.inst().reads(result) || site.modifies(result));
    let is_limited = load.is_reached(Hazard::LdsDirectValu.of(&[result]), |[count, ..], site| {
        if site.is(TRANS) || conflicts(site) { Step::Found } else { pass(site, count) }
    });
    let allowed = |reenter| {
        let mut allowed = ANY_NUMBER;
        load.walk_back(reenter, 0, |count, site| {
            // A TRANS instruction finishes out of order, so after one no count is safe.
            allowed = if site.is(TRANS) { 0 } else { allowed };
            if !conflicts(site) {
                return pass(site, count);
            }
            allowed = allowed.min(*count);
            Step::EndPath
        });
        allowed
    };
    let [by_llc, right] = [Reenter::Never, Reenter::InNewState]
        .map(|reenter| if is_limited { allowed(reenter) } else { ANY_NUMBER });
    let is_mended = right < by_llc && !recognizer.repeats(LlcFault::HazardOnAnotherPath, inst);
    recognizer.set_imm(inst, OpName::Waitvdst, if is_mended { right } else { by_llc });
}

fn pass(site: Site, count: &mut u8) -> Step {
    *count += u8::from(site.is(VALU));
    let has_ended = *count >= ANY_NUMBER || site.is(VMEM.or(DS).or(EXPORT));
    if has_ended { Step::EndPath } else { Step::Onward }
}
