//! The mnemonic that stands for `S_DELAY_ALU`'s immediate, such as
//! `.id0_VALU_DEP_1_skip_NEXT_id1_SALU_CYCLE_1`.

use super::Buffer;

/// A field's names: each covers the values from its own up to the next one's. One that ends in `_`
/// is followed by a count from 1.
type Names = &'static [(&'static str, i64)];

const DEPENDENCIES: Names =
    &[("NONE", 0), ("VALU_DEP_", 1), ("TRANS32_DEP_", 5), ("SALU_CYCLE_", 9)];
const SKIPS: Names = &[("SAME", 0), ("NEXT", 1), ("SKIP_", 2)];

/// Each field's label, names, lowest bit and mask.
const FIELDS: [(&str, Names, u32, i64); 3] =
    [(".id0_", DEPENDENCIES, 0, 0xf), ("_skip_", SKIPS, 4, 0x7), ("_id1_", DEPENDENCIES, 7, 0xf)];

pub fn parse(mut text: &str) -> Option<i64> {
    let mut immediate = 0;
    for (label, names, shift, _) in FIELDS {
        let named = text.strip_prefix(label)?;
        let (name, mut value) = *names.iter().find(|(name, _)| named.starts_with(name))?;
        text = &named[name.len()..];
        if name.ends_with('_') {
            let digits = text.bytes().take_while(u8::is_ascii_digit).count();
            value += i64::from(text[..digits].parse::<u8>().ok()?) - 1;
            text = &text[digits..];
        }
        immediate |= value << shift;
        if text.is_empty() {
            return Some(immediate);
        }
    }
    None
}

pub fn print(out: &mut Buffer, immediate: i64) {
    let value = |&(_, _, shift, mask): &(&str, Names, u32, i64)| immediate >> shift & mask;
    let has_second = FIELDS[1..].iter().any(|field| value(field) != 0);
    for field @ (label, names, ..) in if has_second { &FIELDS[..] } else { &FIELDS[..1] } {
        let (name, first) =
            names.iter().rfind(|(_, first)| *first <= value(field)).unwrap_or(&names[0]);
        out.push_str(label);
        out.push_str(name);
        if name.ends_with('_') {
            out.push_integer(value(field) - first + 1);
        }
    }
}
