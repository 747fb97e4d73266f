//! Cuts a printed line into operands and words, and finds the names whose spelling means nothing.
//!
//! It works on text so that it serves CHECK lines, which are seldom whole functions, as well as printed MIR.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NameKind {
    VirtReg,
    Block,
    StackObject,
    FixedObject,
    /// Where llc had a metadata node in memory.
    HeapAddress,
    Sgpr,
    Vgpr,
    Agpr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name<'t> {
    pub kind: NameKind,
    pub spelling: &'t str,
}

/// The stretches of `text` between the `separator`s that no bracket or quote encloses.
pub fn split_outside(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let (mut depth, mut is_quoted) = (0usize, false);
        for (at, byte) in text.bytes().enumerate() {
            match byte {
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {}
                // Words are cut inside brackets too, so that the names in a memory operand stand alone.
                b'(' if separator != b' ' => depth += 1,
                b')' => depth = depth.saturating_sub(1),
                _ if byte == separator && depth == 0 => {
                    rest = Some(&text[at + 1..]);
                    return Some(&text[..at]);
                }
                _ => {}
            }
        }
        Some(text)
    })
    .map(str::trim_ascii)
    .filter(|part| !part.is_empty())
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    split_outside(text, b' ')
}

pub fn operands(text: &str) -> impl Iterator<Item = &str> {
    split_outside(text, b',')
}

/// Where `part`, a slice of `whole`, lies in it.
pub fn place(part: &str, whole: &str) -> Range<usize> {
    crate::diagnostic::Span::of(part, whole).range()
}

/// An instruction's line, in its parts.
#[derive(Default)]
pub struct Instruction<'t> {
    pub defs: &'t str,
    /// The words between the definitions and the opcode.
    pub flags: &'t str,
    pub opcode: &'t str,
    pub operands: &'t str,
    pub memory: &'t str,
}

impl<'t> Instruction<'t> {
    /// A line with no opcode, as in a CHECK of a fragment, is all operands.
    pub fn of(line: &'t str) -> Self {
        let mut equals = None;
        let opcode = words(line).find(|&word| {
            if word == "=" {
                equals = Some(place(word, line));
            }
            word.starts_with(|c: char| c.is_ascii_uppercase())
        });
        let Some(opcode) = opcode else { return Self { operands: line, ..Self::default() } };
        let (equals, at) = (equals.unwrap_or_default(), place(opcode, line));
        let rest = &line[at.end..];
        let colons =
            memchr::memmem::find(rest.as_bytes(), b" :: ").and_then(|_| words(rest).find(|&word| word == "::"));
        let colons = colons.map_or(rest.len()..rest.len(), |colons| place(colons, rest));
        let (operands, memory) = (&rest[..colons.start], &rest[colons.end..]);
        Self { defs: &line[..equals.start], flags: &line[equals.end..at.start], opcode, operands, memory }
    }
}

/// Splits a word that holds a virtual register, a block or a stack object into what comes before, the name, and the rest.
pub fn symbolic_name(word: &str) -> Option<(&str, Name<'_>, &str)> {
    const NUMBERED: [(&str, NameKind); 5] = [
        ("bb.", NameKind::Block),
        ("%bb.", NameKind::Block),
        ("%stack.", NameKind::StackObject),
        ("%fixed-stack.", NameKind::FixedObject),
        ("<0x", NameKind::HeapAddress),
    ];
    const FOREIGN: [&str; 5] = ["%ir.", "%ir-block.", "%subreg.", "%const.", "%jump-table."];
    let (before, text) = word.split_at(word.len() - word.trim_start_matches('(').len());
    if !text.starts_with(['%', 'b', '<']) {
        return None;
    }
    let numbered = NUMBERED.iter().find_map(|&(prefix, kind)| Some((kind, text.strip_prefix(prefix)?)));
    let (kind, text) = match numbered {
        Some(numbered) => numbered,
        None if FOREIGN.iter().any(|prefix| text.starts_with(prefix)) => return None,
        None => (NameKind::VirtReg, text.strip_prefix('%')?),
    };
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_-$".contains(c));
    let spelling = &text[..text.len() - rest.len()];
    (!spelling.is_empty()).then_some((before, Name { kind, spelling }, rest))
}

/// Takes the numbered register that `text` starts with, such as the `vgpr2` of `vgpr2_vgpr3`.
pub fn physical_name(text: &str) -> Option<(Name<'_>, &str)> {
    const BANKS: [(&str, NameKind); 3] = [("sgpr", NameKind::Sgpr), ("vgpr", NameKind::Vgpr), ("agpr", NameKind::Agpr)];
    let (kind, text) = BANKS.iter().find_map(|&(prefix, kind)| Some((kind, text.strip_prefix(prefix)?)))?;
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let spelling = &text[..text.len() - rest.len()];
    (!spelling.is_empty()).then_some((Name { kind, spelling }, rest))
}

/// For `1835018 /* regdef:VGPR_32 */`, the part of the number that the comment does not repeat, and the comment.
/// The rest numbers a register class, differently in each release.
pub fn inline_asm_flag(operand: &str) -> Option<(u16, &str)> {
    let comment = operand.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_flag = comment.starts_with(" /* ") && comment.contains(':');
    let number: u32 = is_flag.then(|| operand[..operand.len() - comment.len()].parse().ok())??;
    Some((number as u16, comment))
}
