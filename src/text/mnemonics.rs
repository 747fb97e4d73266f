//! The words that newer LLVMs write in place of an immediate, and the values that they stand for.

use super::spelling::{ASM_EXTRA_INFO, ASM_KINDS, ASM_MEMORY_CONSTRAINTS, value_of};
use crate::target::{Generation, Opcode, Target, feature, op};

/// A counter's name, and the bits that hold it.
type Counter = (&'static str, i64);

/// The immediate for one such as `.Vmcnt_0_Lgkmcnt_3`. A counter that it omits is not waited for.
pub fn wait(target: &Target, opcode: Opcode, text: &str) -> Option<i64> {
    let counters = counters(target, opcode)?;
    let mut immediate = counters.iter().fold(0, |all, (_, bits)| all | bits);
    let mut words = text.strip_prefix('.')?.split('_').filter(|_| text != ".AllOff");
    while let Some(name) = words.next() {
        let &(_, bits) = counters.iter().find(|(known, _)| *known == name)?;
        let count = words.next()?.parse::<u8>().ok().map(i64::from);
        let count = count.filter(|count| count >> bits.count_ones() == 0)?;
        let places = (0..i16::BITS).filter(|place| bits >> place & 1 == 1);
        immediate &= !bits;
        immediate |= places.zip(0..).map(|(place, bit)| (count >> bit & 1) << place).sum::<i64>();
    }
    Some(immediate)
}

fn counters(target: &Target, opcode: Opcode) -> Option<&'static [Counter]> {
    const DEPENDENCIES: &[Counter] = &[
        ("HoldCnt", 0x80),
        ("VaVdst", 0xf000),
        ("VaSdst", 0xe00),
        ("VaSsrc", 0x100),
        ("VmVsrc", 0x1c),
        ("VaVcc", 0x2),
        ("SaSdst", 0x1),
    ];
    Some(match opcode {
        op::S_WAITCNT | op::S_WAITCNT_soft => match target.generation() {
            Generation::Gfx9 => &[("Vmcnt", 0xc00f), ("Expcnt", 0x70), ("Lgkmcnt", 0xf00)],
            Generation::Gfx10 => &[("Vmcnt", 0xc00f), ("Expcnt", 0x70), ("Lgkmcnt", 0x3f00)],
            older if older < Generation::Gfx9 => {
                &[("Vmcnt", 0xf), ("Expcnt", 0x70), ("Lgkmcnt", 0xf00)]
            }
            _ => &[("Vmcnt", 0xfc00), ("Expcnt", 0x7), ("Lgkmcnt", 0x3f0)],
        },
        op::S_WAIT_LOADCNT_DSCNT => &[("Loadcnt", 0x3f00), ("Dscnt", 0x3f)],
        op::S_WAIT_STORECNT_DSCNT => &[("Storecnt", 0x3f00), ("Dscnt", 0x3f)],
        op::S_WAITCNT_DEPCTR if target.has(feature::GFX10_B_ENCODING) => DEPENDENCIES,
        op::S_WAITCNT_DEPCTR => &DEPENDENCIES[1..],
        _ => return None,
    })
}

/// `INLINEASM`'s second operand: `sideeffect attdialect`.
pub fn asm_extra_info(text: &str) -> Option<i64> {
    text.split_ascii_whitespace().try_fold(0, |bits, word| match word {
        "attdialect" => Some(bits),
        "inteldialect" => Some(bits | 4),
        "unwind" => Some(bits | 64),
        _ => Some(bits | value_of(ASM_EXTRA_INFO, word)?),
    })
}

/// The flag word of a group of one operand: `regdef:VGPR_32`, `reguse tiedto:$0`, `mem:m`.
pub fn asm_flag_word(target: &Target, text: &str) -> Option<i64> {
    let mut words = text.split_ascii_whitespace();
    let first = words.next()?;
    let (kind, detail) = first.split_once(':').unwrap_or((first, ""));
    let data = match (kind, detail) {
        (_, "") => 0,
        ("mem", _) => ASM_MEMORY_CONSTRAINTS.iter().position(|&known| known == detail)? as u32,
        _ => target.class(target.release().register_class(&detail.to_lowercase())?).number() + 1,
    };
    let word = ASM_KINDS.iter().position(|&known| known == kind)? as u32 | 1 << 3 | data << 16;
    let word = words.try_fold(word, |word, more| match more.strip_prefix("tiedto:$") {
        Some(group) => Some(word & 0xffff | 1 << 31 | u32::from(group.parse::<u8>().ok()?) << 16),
        None => (more == "foldable").then_some(word | 1 << 30),
    });
    word.map(i64::from)
}
