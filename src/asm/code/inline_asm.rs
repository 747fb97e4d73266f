//! Puts the operands of inline assembly in its text.

use std::fmt::Write;

use super::{Gap, Writer, constants};
use crate::asm::Result;
use crate::asm::names::PRIVATE;
use crate::asm::stream::emit;
use crate::diagnostic::Diagnostic;
use crate::mir::{Inst, Operand};
use crate::target::constants::INTEGERS;
use crate::text::push_integer;

/// After the text and the extra information, operands come in groups, each led by a flag word.
const FIRST_GROUP: usize = 2;

impl Writer<'_> {
    pub(super) fn inline_asm(&mut self, inst: &Inst) -> Result {
        let Some(&Operand::Address(text)) = inst.operands.first() else {
            return Err(Diagnostic::error("inline assembly must start with its text"));
        };
        let text = &self.func.names[text.name];
        emit!(self.out, "\t;;#ASMSTART");
        if !text.is_empty() {
            self.out.text.push('\t');
            self.expand(inst, text)?;
            self.out.end_line();
        }
        emit!(self.out, "\t;;#ASMEND");
        self.asm_ids += usize::from(text.contains("${:uid}"));
        Ok(())
    }

    fn expand(&mut self, inst: &Inst, mut text: &str) -> Result {
        // Of the alternatives in `$(first$|second$)`, only the first is for this assembler.
        let mut alternative: Option<usize> = None;
        loop {
            let is_shown = alternative.is_none_or(|index| index == 0);
            let (plain, rest) = text.split_once('$').unwrap_or((text, ""));
            self.out.text.extend(is_shown.then_some(plain));
            if plain.len() == text.len() {
                return Ok(());
            }
            let length = match rest.as_bytes().first() {
                Some(b'{') => rest.find('}').map_or(0, |end| end + 1),
                Some(b'$' | b'(' | b'|' | b')') => 1,
                _ => rest.bytes().take_while(u8::is_ascii_digit).count(),
            };
            let escape;
            (escape, text) = rest.split_at(length);
            match (escape, alternative) {
                ("(", None) => alternative = Some(0),
                ("|", Some(index)) => alternative = Some(index + 1),
                (")", Some(_)) => alternative = None,
                _ if !is_shown => {}
                _ => self.escape(inst, escape).ok_or_else(|| {
                    Diagnostic::error(format!("this inline assembly has nothing for '${escape}'"))
                })??,
            }
        }
    }

    /// None if `escape`, which is what follows a `$`, means nothing here.
    fn escape(&mut self, inst: &Inst, escape: &str) -> Option<Result> {
        let out = &mut self.out.text;
        match escape {
            "$" | "|" => out.push_str(escape),
            ")" => out.push('}'),
            "{:private}" => out.push_str(PRIVATE),
            "{:comment}" => out.push(';'),
            "{:uid}" => self.leave_gap(Gap::AsmId(self.asm_ids)),
            _ => {
                let reference = escape.trim_matches(['{', '}']);
                let (group, modifier) = reference.split_once(':').unwrap_or((reference, ""));
                return self.asm_operand(first_of_group(inst, group.parse().ok()?)?, modifier);
            }
        }
        Some(Ok(()))
    }

    fn asm_operand(&mut self, operand: &Operand, modifier: &str) -> Option<Result> {
        let out = &mut self.out.text;
        match (*operand, modifier) {
            (Operand::Reg(_), "" | "r")
            | (Operand::Block(_), _)
            | (Operand::Address(_), "a" | "c") => {
                return Some(self.operand(Some(operand)));
            }
            (Operand::Imm(value), "" | "r") if !INTEGERS.contains(&value) => {
                constants::hex(out, value)
            }
            (Operand::Imm(value), "" | "r" | "a" | "c") => push_integer(out, value),
            (Operand::Imm(value), "n") => push_integer(out, value.wrapping_neg()),
            (Operand::Imm(value), "s") => _ = write!(out, "{}", value.wrapping_neg() & 31),
            _ => return None,
        }
        Some(Ok(()))
    }
}

fn first_of_group(inst: &Inst, group: usize) -> Option<&Operand> {
    let next = |&at: &usize| Some(at + 1 + (inst.operands.get(at)?.imm()? >> 3 & 0x1fff) as usize);
    let flag = std::iter::successors(Some(FIRST_GROUP), next).nth(group)?;
    inst.operands.get(flag)?.imm().and(inst.operands.get(flag + 1))
}
