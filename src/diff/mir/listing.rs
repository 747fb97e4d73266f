//! Lines of MIR, for comparing: their operands and names, and what they read and write.

use super::syntax::{self, Instruction};
use crate::diff::align::{self, Access, Code, Effects, Line, Listing, NameKind, Role};
use crate::diff::{Changes, Ignored, Sides};

/// Each header has a `key: value` on each line, where a key that starts with `%` is a name.
pub fn compare(code: Sides<&Code>, ignored: Ignored) -> Changes {
    align::compare(code, Sides::in_parallel(|side| listing(code[side], ignored)), effects)
}

fn listing(code: &Code, ignored: Ignored) -> Listing<'_> {
    let mut listing = Listing::for_text(code.header().len() + code.body().len());
    for text in code.header().lines() {
        let role = if text.starts_with('%') { Role::Declaration } else { Role::Setting };
        let line = Reader { listing: &mut listing, ignored }.keyed(text, role);
        match role {
            Role::Declaration => listing.declarations.push(line),
            _ => listing.header.push(line),
        }
    }
    for text in code.body().lines().filter(|text| !text.trim_ascii().is_empty()) {
        let role = role(align::split_directive(text).1);
        if role == Role::LiveIns && ignored.contains(Ignored::LIVE_INS) {
            continue;
        }
        listing.push_line(text, |listing, code| {
            let mut reader = Reader { listing, ignored };
            match role {
                Role::Label => reader.label(code),
                Role::Instruction => reader.instruction(code),
                _ => reader.keyed(code, role),
            }
        });
    }
    listing
}

pub fn role(line: &str) -> Role {
    match line.trim_ascii_start() {
        start if start.starts_with("bb.") => Role::Label,
        start if start.starts_with("successors:") => Role::Setting,
        start if start.starts_with("liveins:") => Role::LiveIns,
        _ => Role::Instruction,
    }
}

struct Reader<'l, 't> {
    listing: &'l mut Listing<'t>,
    ignored: Ignored,
}

impl<'t> Reader<'_, 't> {
    fn label(&mut self, text: &'t str) -> Line<'t> {
        let (start, mut rest) = (self.listing.items.len(), text.trim_ascii());
        if let Some((name, attributes)) = syntax::name_at(rest) {
            self.listing.push_name(name);
            rest = attributes;
        }
        self.listing.push_text(rest);
        self.listing.finish_item(text.trim_ascii());
        self.listing.mark_definitions(start);
        self.listing.line(text, Role::Label, "", start)
    }

    fn keyed(&mut self, text: &'t str, role: Role) -> Line<'t> {
        let start = self.listing.items.len();
        let (key, values) = text.trim_ascii().split_once(':').unwrap_or((text, ""));
        self.item(key);
        self.listing.mark_definitions(start);
        syntax::operands(values).for_each(|value| self.item(value));
        self.listing.line(text, role, key, start)
    }

    fn instruction(&mut self, text: &'t str) -> Line<'t> {
        let start = self.listing.items.len();
        let Instruction { defs, flags, opcode, operands, memory } = Instruction::of(text);
        syntax::operands(defs).for_each(|def| self.item(def));
        self.listing.mark_definitions(start);
        syntax::words(flags).for_each(|flag| self.item(flag));
        self.listing.finish_item(opcode);
        syntax::operands(operands).for_each(|operand| self.item(operand));
        if !self.ignored.contains(Ignored::MEMORY) {
            syntax::operands(memory).for_each(|access| self.item(access));
        }
        self.listing.line(text, Role::Instruction, opcode, start)
    }

    fn item(&mut self, text: &'t str) {
        if let Some((number, comment)) = syntax::inline_asm_flag(text) {
            self.listing.push_number(number);
            self.listing.push_text(comment);
        } else if self.ignored.intersects(Ignored::LIVENESS | Ignored::REGISTER_NAMES) {
            syntax::words(text).for_each(|word| self.word(word));
        } else {
            let rest = self.symbolic_names(text);
            if rest.len() < text.len() {
                self.listing.push_text(rest);
            }
        }
        self.listing.finish_item(text);
    }

    /// Takes `text` up to the end of its last symbolic name, and returns the rest.
    fn symbolic_names(&mut self, mut text: &'t str) -> &'t str {
        while let Some((before, name, after)) = syntax::symbolic_name(text) {
            self.listing.push_text(before);
            self.listing.push_name(name);
            text = after;
        }
        text
    }

    fn word(&mut self, word: &'t str) {
        if self.ignored.contains(Ignored::LIVENESS) && Listing::is_liveness_flag(word) {
            return;
        }
        let (mut rest, mut joint) = (word, "$");
        // Part by part, so that a tuple follows the renaming of the registers in it.
        while self.ignored.contains(Ignored::REGISTER_NAMES)
            && let Some((name, after)) = rest.strip_prefix(joint).and_then(syntax::physical_name)
        {
            self.listing.push_text(joint);
            self.listing.push_name(name);
            (rest, joint) = (after, "_");
        }
        let rest = self.symbolic_names(rest);
        self.listing.push_text(rest);
    }
}

fn effects(line: &str) -> Effects {
    let Instruction { defs, opcode, operands, .. } = Instruction::of(line);
    let mut effects = Effects::of_opcode(opcode);
    let (mut has_effect, results) = (!effects.is_empty(), syntax::operands(defs).count());
    for (index, operand) in syntax::operands(defs).chain(syntax::operands(operands)).enumerate() {
        let has = |flag| syntax::words(operand).any(|word| word == flag);
        let access = match index < results || has("implicit-def") || has("def") {
            true if has("dead") => Access::Clobber,
            true => Access::Write,
            false => Access::Read,
        };
        has_effect |= access != Access::Read;
        if let Some((_, name, rest)) = syntax::symbolic_name(operand) {
            if name.kind == NameKind::VirtReg {
                effects.add_parts(access, name, dwords(rest));
            }
        } else if let Some((_, register)) = operand.split_once('$') {
            let register = register.split(['(', ' ']).next().unwrap_or(register);
            let is_half = |part: &&str| matches!(*part, "lo" | "hi" | "lo16" | "hi16");
            register.split('_').filter(|part| !is_half(part)).for_each(|r| effects.add(access, r));
        }
    }
    // What writes nothing that we can see is there for something that we cannot.
    if !has_effect && !opcode.starts_with("DBG_") && opcode != "S_NOP" {
        effects.order_memory();
    }
    effects
}

/// Those of a virtual register that `.sub0_sub1` names. Anything else stands for all.
fn dwords(after_name: &str) -> u64 {
    let index = after_name.strip_prefix('.').and_then(|rest| rest.split([':', '(', ' ']).next());
    let dword = |part: &str| 1_u64.checked_shl(part.strip_prefix("sub")?.parse().ok()?);
    let mask = |index: &str| index.split('_').try_fold(0, |mask, part| Some(mask | dword(part)?));
    index.and_then(mask).unwrap_or(u64::MAX)
}
