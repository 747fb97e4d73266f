//! Reads the commonest parts of an instruction as llc spells them: physical registers with their
//! flags, decimal immediates and stack slots.
//!
//! Without this, a run of `prologepilog` takes 35% more CPU time on compiled functions, and 80%
//! more on one huge one. Each function gives the text after what it read, and leaves all else,
//! errors included, to the [grammar](crate::text::grammar).

use rustc_hash::FxHashMap;

use crate::mir::{FrameIndex, Inst, InstFlags, Operand, Operands, RegFlags, RegOperand};
use crate::target::{PhysReg, Release, reg};
use crate::text::grammar::token::leading_number;

/// Appends operands, each with the comma after it, until there are `limit` or the next is not
/// plain.
#[inline(never)]
pub fn operands<'t>(
    release: Release,
    stack: &FxHashMap<u32, FrameIndex>,
    mut text: &'t [u8],
    operands: &mut Operands,
    limit: usize,
) -> &'t [u8] {
    // An explicit operand after an implicit one would have to be moved.
    let mut required = if operands.last().is_some_and(Operand::is_implicit) {
        RegFlags::IMPLICIT
    } else {
        RegFlags::empty()
    };
    for _ in operands.len()..limit {
        let (operand, rest) = match text {
            [digit @ b'0'..=b'9', b',', b' ', rest @ ..] if required.is_empty() => {
                operands.push(Operand::Imm((digit - b'0').into()));
                text = rest;
                continue;
            }
            [b'0'..=b'9', ..] if required.is_empty() => {
                let Some((value, Some(rest))) =
                    leading_number(text).map(|(value, rest)| (value, after_operand(rest)))
                else {
                    break;
                };
                operands.push(Operand::Imm(value.cast_signed()));
                text = rest;
                continue;
            }
            [b'%', ..] if required.is_empty() => {
                let Some((index, rest)) = stack_object(stack, text) else { break };
                operands.push(Operand::Frame(index));
                text = rest;
                continue;
            }
            _ if let Some(rest) = text.strip_prefix(b"implicit $mode, ") => {
                (RegOperand::implicit_use(reg::MODE), rest)
            }
            _ if text.starts_with(b"implicit $exec\n") => {
                operands.push(RegOperand::implicit_use(reg::EXEC).into());
                return &text["implicit $exec".len()..];
            }
            _ => {
                let Some((flags, reg, rest)) = register(release, text, RegFlags::empty()) else {
                    break;
                };
                let Some(rest) = after_operand(rest).filter(|_| flags.contains(required)) else {
                    break;
                };
                (RegOperand::from(reg).with(flags), rest)
            }
        };
        operands.push(operand.into());
        (required, text) = (operand.flags & RegFlags::IMPLICIT, rest);
    }
    text
}

/// Fills in what comes before the operands: at most one result, at most the commonest flag, and the
/// opcode.
#[inline(always)]
pub fn head<'t>(release: Release, mut text: &'t [u8], inst: &mut Inst) -> Option<&'t [u8]> {
    let mut result = None;
    if !text.first()?.is_ascii_uppercase() {
        let (flags, reg, rest) = register(release, text, RegFlags::DEF)?;
        (result, text) = (Some((flags, reg)), rest.strip_prefix(b" = ")?);
    }
    let (flags, text) = text
        .strip_prefix(b"nofpexcept ")
        .map_or((InstFlags::empty(), text), |rest| (InstFlags::NO_FP_EXCEPT, rest));
    let (name, rest) = text.split_at(memchr::memchr2(b' ', b'\n', text)?);
    (inst.opcode, inst.flags) = (release.opcode(name)?, inst.flags | flags);
    if let Some((flags, reg)) = result {
        inst.operands.push(RegOperand::from(reg).with(flags).into());
    }
    Some(rest.strip_prefix(b" ").unwrap_or(rest))
}

#[inline(always)]
fn after_operand(text: &[u8]) -> Option<&[u8]> {
    match text.split_first_chunk()? {
        (b", ", rest) => Some(rest),
        ([b'\n', _] | b" :", _) => Some(text),
        _ => None,
    }
}

#[inline(never)]
fn stack_object<'t>(
    stack: &FxHashMap<u32, FrameIndex>,
    text: &'t [u8],
) -> Option<(FrameIndex, &'t [u8])> {
    let (id, rest) = leading_number(text.strip_prefix(b"%stack.")?)?;
    Some((*stack.get(&id.try_into().ok()?)?, after_operand(rest)?))
}

#[inline(always)]
fn register(
    release: Release,
    mut text: &[u8],
    mut flags: RegFlags,
) -> Option<(RegFlags, PhysReg, &[u8])> {
    while *text.first()? != b'$' {
        let (flag, rest) = match text[0] {
            b'i' => match text.strip_prefix(b"implicit")? {
                [b' ', rest @ ..] => (RegFlags::IMPLICIT, rest),
                rest => (RegFlags::IMPLICIT | RegFlags::DEF, rest.strip_prefix(b"-def ")?),
            },
            b'r' => (RegFlags::RENAMABLE, text.strip_prefix(b"renamable ")?),
            b'k' => (RegFlags::KILL, text.strip_prefix(b"killed ")?),
            b'd' if flags.contains(RegFlags::DEF) => (RegFlags::DEAD, text.strip_prefix(b"dead ")?),
            b'u' => (RegFlags::UNDEF, text.strip_prefix(b"undef ")?),
            _ => return None,
        };
        if flags.intersects(flag) || (flags | flag).contains(RegFlags::DEF | RegFlags::KILL) {
            return None;
        }
        (flags, text) = (flags | flag, rest);
    }
    let (reg, rest) = release.leading_register(&text[1..])?;
    Some((flags, reg, rest))
}
