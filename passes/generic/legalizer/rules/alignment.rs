//! Which accesses the hardware allows with less than their natural alignment.

use crate::edit::generic::DWORD;
use crate::mir::{AddressSpace, Align};
use crate::target::{Generation, Target, feature};

/// How the hardware takes an access that it allows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Speed {
    Fast,
    Slow,
}

/// Whether one instruction can move `bits` at an address with no more than this alignment.
pub fn misaligned_access(
    target: &Target,
    bits: u32,
    space: AddressSpace,
    align: Align,
) -> Option<Speed> {
    let tolerates = |feature| target.has(feature) && target.has(feature::UNALIGNED_ACCESS_MODE);
    let by_dwords = align >= Align::DWORD;
    match space {
        AddressSpace::LOCAL | AddressSpace::REGION => {
            misaligned_in_lds(target, bits, align, tolerates(feature::UNALIGNED_DS_ACCESS))
        }
        AddressSpace::PRIVATE | AddressSpace::FLAT => {
            (by_dwords || tolerates(feature::UNALIGNED_SCRATCH_ACCESS)).then_some(Speed::Fast)
        }
        _ if space.pointer_bits() > 64 => {
            let is_whole = target.has(feature::RELAXED_BUFFER_OOB_MODE)
                || align >= Align::covering(bits.div_ceil(8).into());
            (is_whole && by_dwords && bits >= DWORD).then_some(Speed::Fast)
        }
        _ => (by_dwords || tolerates(feature::UNALIGNED_BUFFER_ACCESS)).then_some(Speed::Fast),
    }
}

fn misaligned_in_lds(target: &Target, bits: u32, align: Align, tolerated: bool) -> Option<Speed> {
    let is_natural = align >= Align::covering(bits.div_ceil(8).into());
    let has_bug = target.has(feature::LDS_MISALIGNED_BUG) && !target.has(feature::CUMODE);
    if (align < Align::DWORD && !tolerated) || (has_bug && bits > DWORD && !is_natural) {
        return None;
    }
    // A pair of addresses in one instruction serves for 64 and 128 bits.
    let is_enough = match bits {
        ..=32 => is_natural,
        64 if is_natural || target.generation() >= Generation::Gfx7 => true,
        96 if target.has(feature::CI_INSTS) => is_natural,
        128 if uses_ds128(target) => align.bytes() >= 8,
        _ => return None,
    };
    let speed = if is_enough || bits > DWORD { Speed::Fast } else { Speed::Slow };
    (is_enough || tolerated).then_some(speed)
}

pub fn uses_ds128(target: &Target) -> bool {
    target.has(feature::CI_INSTS) && target.has(feature::ENABLE_DS128)
}
