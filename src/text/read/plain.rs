//! Reads the commonest parts of an instruction as llc spells them: physical registers with their
//! flags, decimal immediates and stack slots.
//!
//! Without this, a run of `prologepilog` takes 35% more CPU time on compiled functions, and 60%
//! more on one huge one. Each function gives the text after what it read, and leaves all else,
//! errors included, to the [grammar](crate::text::grammar).

use super::Reader;
use crate::mir::{FrameIndex, Inst, InstFlags, Operand, Operands, RegFlags, RegOperand};
use crate::target::{InstDesc, Release};
use crate::text::grammar::token::{leading_number, name_length};

impl Reader<'_> {
    /// Fills in what comes before the operands: at most one result, at most the commonest flag,
    /// and the opcode.
    #[inline(always)]
    pub(super) fn plain_head<'t>(
        &self,
        mut text: &'t [u8],
        inst: &mut Inst,
    ) -> Option<(InstDesc, &'t [u8])> {
        let mut result = None;
        if !text.first()?.is_ascii_uppercase() {
            let (operand, rest) = register(self.cx.release, text, RegFlags::DEF)?;
            (result, text) = (Some(operand), rest.strip_prefix(b" = ")?);
        }
        let (flags, text) = text
            .strip_prefix(b"nofpexcept ")
            .map_or((InstFlags::empty(), text), |rest| (InstFlags::NO_FP_EXCEPT, rest));
        let (name, rest) = text.split_at(memchr::memchr2(b' ', b'\n', text)?);
        (inst.opcode, inst.flags) = (self.cx.release.opcode(name)?, inst.flags | flags);
        let desc = self.cx.desc(inst);
        inst.make_room_for(desc);
        if let Some(result) = result {
            inst.operands.push(result.into());
        }
        Some((desc, rest.strip_prefix(b" ").unwrap_or(rest)))
    }

    /// Appends operands, each with the comma after it, until there are `limit` or the next is not
    /// plain.
    #[inline(never)]
    pub(super) fn plain_operands<'t>(
        &self,
        mut text: &'t [u8],
        operands: &mut Operands,
        limit: usize,
    ) -> &'t [u8] {
        let release = self.cx.release;
        // An explicit operand after an implicit one would have to be moved.
        let mut is_explicit = !operands.last().is_some_and(Operand::is_implicit);
        while operands.len() < limit {
            let read = match text {
                [b'i', ..] => {
                    is_explicit = false;
                    implicit_register(release, text).map(|(reg, rest)| (reg.into(), rest))
                }
                _ if !is_explicit => None,
                [b'0'..=b'9', ..] => leading_number(text)
                    .map(|(value, rest)| (Operand::Imm(value.cast_signed()), rest)),
                [b'%', ..] => {
                    self.stack_object_at(text).map(|(it, rest)| (Operand::Frame(it), rest))
                }
                _ => register(release, text, RegFlags::empty()).map(|(it, rest)| (it.into(), rest)),
            };
            let Some((operand, rest)) = read else { break };
            match rest.split_first_chunk() {
                Some((b", ", next)) => text = next,
                Some(([b'\n', _] | b" :", _)) => {
                    operands.push(operand);
                    return rest;
                }
                _ => break,
            }
            operands.push(operand);
        }
        text
    }

    #[inline(never)]
    fn stack_object_at<'t>(&self, text: &'t [u8]) -> Option<(FrameIndex, &'t [u8])> {
        let (id, rest) = leading_number(text.strip_prefix(b"%stack.")?)?;
        let index = *self.stack.get(&id.try_into().ok()?)?;
        let Some(named) = rest.strip_prefix(b".") else { return Some((index, rest)) };
        let (name, rest) = named.split_at(name_length(named));
        (name == self.func.names[self.func.frame[index].name?].as_bytes()).then_some((index, rest))
    }
}

#[inline(always)]
fn implicit_register(release: Release, text: &[u8]) -> Option<(RegOperand, &[u8])> {
    let (flags, rest) = match text.strip_prefix(b"implicit ") {
        Some(rest) => (RegFlags::IMPLICIT, rest),
        None => (RegFlags::IMPLICIT | RegFlags::DEF, text.strip_prefix(b"implicit-def ")?),
    };
    register(release, rest, flags)
}

/// `flags` are those of its place.
#[inline(always)]
fn register(release: Release, mut text: &[u8], mut flags: RegFlags) -> Option<(RegOperand, &[u8])> {
    if *text.first()? != b'$' {
        let is_def = flags.contains(RegFlags::DEF);
        let mut take = |word: &[u8], flag| {
            if let Some(rest) = text.strip_prefix(word) {
                (flags, text) = (flags | flag, rest);
            }
        };
        if is_def {
            take(b"dead ", RegFlags::DEAD)
        } else {
            take(b"killed ", RegFlags::KILL)
        }
        take(b"undef ", RegFlags::UNDEF);
        take(b"renamable ", RegFlags::RENAMABLE);
    }
    let (reg, rest) = release.leading_register(text.strip_prefix(b"$")?)?;
    Some((RegOperand::from(reg).with(flags), rest))
}
