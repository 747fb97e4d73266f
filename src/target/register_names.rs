//! Reads and writes registers' names, which have no `$` here.

use std::fmt;
use std::ops::Range;

use super::layout::{Spelling, register};
use super::{PhysReg, Release, data, reg};

impl PhysReg {
    pub fn name(self) -> &'static str {
        self.unknown().map_or_else(|| &data::REGISTER_NAMES[self.place_of_name()], |(name, _)| name)
    }

    /// Text that starts with its name, and the name's length.
    #[inline(always)]
    pub fn spelling(self) -> (&'static [u8], usize) {
        if self.is_unknown() {
            return (self.name().as_bytes(), self.name().len());
        }
        let place = self.place_of_name();
        (&data::REGISTER_NAMES.as_bytes()[place.start..], place.len())
    }

    #[inline(always)]
    fn place_of_name(self) -> Range<usize> {
        let Spelling { start, len } = data::REGISTER_SPELLINGS[usize::from(self.0)];
        usize::from(start)..usize::from(start) + usize::from(len)
    }
}

impl fmt::Display for PhysReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&["$", self.name()].concat())
    }
}

impl fmt::Debug for PhysReg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Release {
    /// The register called `name`. `noreg` is one.
    pub(crate) fn register(self, name: &str) -> Option<PhysReg> {
        self.leading_register(name.as_bytes())
            .filter(|(_, rest)| rest.is_empty())
            .map(|(reg, _)| reg)
    }

    /// The register whose name starts `text`, and the text after it. The caller checks that the
    /// word ends there.
    #[inline(always)]
    pub(crate) fn leading_register(self, text: &[u8]) -> Option<(PhysReg, &[u8])> {
        match self.leading_common(text) {
            None => self.leading_special(text),
            found => found,
        }
    }

    /// The numbered registers, and the two that most vector instructions name.
    #[inline(always)]
    fn leading_common(self, text: &[u8]) -> Option<(PhysReg, &[u8])> {
        let (prefix, rest) = text.split_first_chunk()?;
        let slots = if prefix == b"vgpr" {
            register::VGPRS
        } else if prefix == b"sgpr" {
            register::SGPRS
        } else if prefix == b"exec" && rest.first() != Some(&b'_') {
            return Some((reg::EXEC, rest));
        } else if prefix == b"mode" {
            return Some((reg::MODE, rest));
        } else if prefix == b"agpr" {
            register::AGPRS
        } else if prefix == b"ttmp" {
            register::TTMPS
        } else {
            return None;
        };
        let (first, rest) = leading_index(rest)?;
        let slot = Some(slots.start + first).filter(|&slot| slot < slots.end)?;
        let (id, rest) = match rest {
            [b'_', ..] => wider_or_half(prefix, first, slot, rest)?,
            _ => ((slot << register::WIDTH_BITS) as u16, rest),
        };
        self.has_register(PhysReg(id)).then_some((PhysReg(id), rest))
    }

    #[inline(never)]
    fn leading_special(self, text: &[u8]) -> Option<(PhysReg, &[u8])> {
        let is_in_name = |byte: &&u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_');
        let (name, rest) = text.split_at(text.iter().take_while(is_in_name).count());
        match data::SPECIALS.find(name).map(|index| data::SPECIAL_REGISTERS[usize::from(index)]) {
            Some(reg) => self.has_register(reg).then_some((reg, rest)),
            None => (name == b"noreg").then_some((PhysReg::NONE, rest)),
        }
    }
}

/// Reads the rest of `vgpr4_vgpr5` or `vgpr4_lo16`, from the first `_` on.
fn wider_or_half<'t>(
    prefix: &[u8; 4],
    first: u32,
    slot: u32,
    mut rest: &'t [u8],
) -> Option<(u16, &'t [u8])> {
    for (suffix, unit) in [(b"_lo16", 2 * slot), (b"_hi16", 2 * slot + 1)] {
        if let Some(after) = rest.strip_prefix(suffix) {
            return Some((register::id(unit, 1)?, after));
        }
    }
    let mut dwords = 1;
    while let [b'_', next @ ..] = rest {
        (_, rest) = leading_index(next.strip_prefix(prefix)?)
            .filter(|&(index, _)| index == first + dwords)?;
        dwords += 1;
    }
    Some((register::id(2 * slot, 2 * dwords)?, rest))
}

/// A register's index, which has no leading zeros and at most four digits, and the text after it.
#[inline(always)]
fn leading_index(text: &[u8]) -> Option<(u32, &[u8])> {
    let [first @ b'0'..=b'9', rest @ ..] = text else { return None };
    let (mut index, mut rest) = (u32::from(first - b'0'), rest);
    while let [digit @ b'0'..=b'9', after @ ..] = rest
        && (1..1000).contains(&index)
    {
        (index, rest) = (10 * index + u32::from(digit - b'0'), after);
    }
    Some((index, rest))
}
