//! Cuts a line of MIR into operands and words, and finds the names whose spelling means nothing.
//!
//! It works on text so that it serves CHECK lines, which are seldom whole functions, as well as
//! printed MIR.

use std::ops::Range;

use crate::diff::align::{Name, NameKind};

/// The stretches of `text` between the `SEPARATOR`s that no parenthesis or quote encloses.
fn split_outside<const SEPARATOR: u8>(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let text = rest.trim_ascii_start();
        let end = unenclosed::<SEPARATOR>(text.as_bytes());
        rest = text.get(end + 1..).unwrap_or_default();
        (!text.is_empty()).then(|| text[..end].trim_ascii_end())
    })
}

fn unenclosed<const SEPARATOR: u8>(text: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0usize);
    while let Some(&byte) = text.get(at) {
        // Most bytes are letters and digits, which sort after all that matter here.
        if byte <= b',' {
            match byte {
                b'"' => at += quoted_length(&text[at..]) - 1,
                b'(' => depth += 1,
                b')' => depth = depth.saturating_sub(1),
                _ if byte == SEPARATOR && depth == 0 => break,
                _ => {}
            }
        }
        at += 1;
    }
    at
}

/// Of the string or IR constant that `text` starts with, quotes included. MIR escapes a quote.
fn quoted_length(text: &[u8]) -> usize {
    memchr::memchr_iter(text[0], text).nth(1).map_or(text.len(), |close| close + 1)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    split_outside::<b' '>(text)
}

pub fn operands(text: &str) -> impl Iterator<Item = &str> {
    split_outside::<b','>(text)
}

/// Where `part`, a slice of `whole`, lies in it.
fn place(part: &str, whole: &str) -> Range<usize> {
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
        // Only the text of inline assembly could hold the colons too, and it comes first.
        let text_end =
            if opcode.starts_with("INLINEASM") { unenclosed::<b','>(rest.as_bytes()) } else { 0 };
        let mut colons = memchr::memchr_iter(b':', rest.as_bytes()).filter(|&at| at >= text_end);
        let colons = colons.find(|&at| rest[at..].starts_with(":: ("));
        let (operands, memory) =
            colons.map_or((rest, ""), |at| (&rest[..at], &rest[at + "::".len()..]));
        Self {
            defs: &line[..equals.start],
            flags: &line[equals.end..at.start],
            opcode,
            operands,
            memory,
        }
    }
}

/// Splits `text` at the first virtual register, block, stack object or heap address in it.
pub fn symbolic_name(text: &str) -> Option<(&str, Name<'_>, &str)> {
    let mut at = 0;
    loop {
        let is_opening = |byte: &u8| matches!(byte, b'%' | b'<' | b'"' | b'`');
        at += text.as_bytes()[at..].iter().position(is_opening)?;
        let (before, text) = text.split_at(at);
        match name_at(text) {
            Some((name, rest)) => return Some((before, name, rest)),
            None if text.starts_with(['"', '`']) => at += quoted_length(text.as_bytes()),
            None => at += 1,
        }
    }
}

/// Takes the name that `text` starts with. A label is a block's name with no `%`.
pub fn name_at(text: &str) -> Option<(Name<'_>, &str)> {
    const NUMBERED: [(&str, NameKind); 5] = [
        ("%stack.", NameKind::StackObject),
        ("%bb.", NameKind::Block),
        ("bb.", NameKind::Block),
        ("%fixed-stack.", NameKind::FixedObject),
        ("<0x", NameKind::HeapAddress),
    ];
    const FOREIGN: [&str; 5] = ["%ir.", "%ir-block.", "%subreg.", "%const.", "%jump-table."];
    let (kind, text) = match NUMBERED
        .iter()
        .find_map(|&(prefix, kind)| Some((kind, text.strip_prefix(prefix)?)))
    {
        Some(numbered) => numbered,
        None if FOREIGN.iter().any(|prefix| text.starts_with(prefix)) => return None,
        None => (NameKind::VirtReg, text.strip_prefix('%')?),
    };
    let length = text
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'$'));
    let (spelling, rest) = text.split_at(length.count());
    (!spelling.is_empty()).then_some((Name::new(kind, spelling), rest))
}

/// Takes the numbered register that `text` starts with, such as the `vgpr2` of `vgpr2_vgpr3`.
pub fn physical_name(text: &str) -> Option<(Name<'_>, &str)> {
    const BANKS: [(&str, NameKind); 3] =
        [("sgpr", NameKind::Sgpr), ("vgpr", NameKind::Vgpr), ("agpr", NameKind::Agpr)];
    let (kind, text) =
        BANKS.iter().find_map(|&(prefix, kind)| Some((kind, text.strip_prefix(prefix)?)))?;
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let spelling = &text[..text.len() - rest.len()];
    (!spelling.is_empty()).then_some((Name::new(kind, spelling), rest))
}

/// For `1835018 /* regdef:VGPR_32 */`, the part of the number that the comment does not repeat, and
/// the comment. The rest numbers a register class, differently in each release.
pub fn inline_asm_flag(operand: &str) -> Option<(u16, &str)> {
    let (number, comment) = operand
        .strip_suffix("*/")?
        .split_once(" /*")
        .filter(|(_, comment)| comment.contains(':'))?;
    Some((number.parse::<u32>().ok()? as u16, comment))
}
