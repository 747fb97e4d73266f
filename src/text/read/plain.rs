//! Reads the commonest operands as llc spells them: a physical register with its flags, and a decimal immediate.
//!
//! They are most of a body, and without errors to place or blanks to tolerate they take a fraction of the time.
//! Each function gives the text after what it read. It answers `None` to all else, which is left to the full reader.

use crate::mir::{Operand, RegFlags, RegOperand};
use crate::target::Release;

/// An operand after the opcode, with the comma that follows it, if one does.
#[inline(always)]
pub fn operand(release: Release, text: &[u8]) -> Option<(Operand, &[u8])> {
    let (operand, rest) = match text.first()? {
        b'0'..=b'9' => immediate(text).map(|(value, rest)| (Operand::Imm(value), rest))?,
        _ => register(release, text, RegFlags::empty()).map(|(reg, rest)| (Operand::Reg(reg), rest))?,
    };
    match rest {
        [b',', b' ', after @ ..] => Some((operand, after)),
        [b'\n', ..] | [b' ', b':', b':', ..] => Some((operand, rest)),
        _ => None,
    }
}

/// An instruction's only result, with the `=`.
#[inline(always)]
pub fn result(release: Release, text: &[u8]) -> Option<(RegOperand, &[u8])> {
    let (reg, rest) = register(release, text, RegFlags::DEF)?;
    Some((reg, rest.strip_prefix(b" =")?))
}

#[inline(always)]
fn immediate(mut text: &[u8]) -> Option<(i64, &[u8])> {
    let mut value = 0_i64;
    while let [digit @ b'0'..=b'9', rest @ ..] = text {
        (value, text) = (value.checked_mul(10)?.checked_add((digit - b'0').into())?, rest);
    }
    Some((value, text))
}

#[inline(always)]
fn register(release: Release, mut text: &[u8], mut flags: RegFlags) -> Option<(RegOperand, &[u8])> {
    loop {
        let (flag, rest) = match text.first()? {
            b'$' => break,
            b'i' => match text.strip_prefix(b"implicit")? {
                [b' ', rest @ ..] => (RegFlags::IMPLICIT, rest),
                rest => (RegFlags::IMPLICIT | RegFlags::DEF, rest.strip_prefix(b"-def ")?),
            },
            b'r' => (RegFlags::RENAMABLE, text.strip_prefix(b"renamable ")?),
            b'k' => (RegFlags::KILL, text.strip_prefix(b"killed ")?),
            b'd' => (RegFlags::DEAD, text.strip_prefix(b"dead ")?),
            b'u' => (RegFlags::UNDEF, text.strip_prefix(b"undef ")?),
            _ => return None,
        };
        if flags.intersects(flag) {
            return None;
        }
        (flags, text) = (flags | flag, rest);
    }
    let forbidden = if flags.contains(RegFlags::DEF) { RegFlags::KILL } else { RegFlags::DEAD };
    let (reg, rest) = release.leading_register(&text[1..])?;
    (!flags.contains(forbidden)).then(|| (RegOperand::from(reg).with(flags), rest))
}
