//! Lays YAML out exactly as llc does: padded keys, and flow collections that wrap after column 70.

use std::fmt::Write;

use crate::mir::Align;
use crate::target::{PhysReg, Release};
use crate::text::Buffer;
use crate::text::Detail;

const WRAP_COLUMN: usize = 70;
/// How far after the start of its key a value stands, outside flow collections.
const PADDED_KEY: usize = 17;

/// Every line break is written just before the line that it starts.
pub struct Writer<'a> {
    out: &'a mut Buffer,
    release: Release,
    detail: Detail,
    line_start: usize,
    style: Style,
    /// Whether the mapping being written has no entry yet.
    is_empty: bool,
}

#[derive(Clone, Copy)]
enum Style {
    Block {
        indent: usize,
    },
    /// A block mapping whose first entry shares the line of its `-`.
    Item {
        indent: usize,
    },
    Flow {
        column: usize,
    },
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut Buffer, release: Release, detail: Detail) -> Self {
        Self {
            line_start: out.len(),
            out,
            release,
            detail,
            style: Style::Block { indent: 0 },
            is_empty: true,
        }
    }

    #[inline(always)]
    fn new_line(&mut self, indent: usize) {
        self.out.push_str("\n");
        self.line_start = self.out.len();
        self.out.push_spaces(indent);
    }

    fn column(&self) -> usize {
        self.out.len() - self.line_start
    }

    #[inline]
    fn indent(&self) -> usize {
        let (Style::Block { indent } | Style::Item { indent } | Style::Flow { column: indent }) =
            self.style;
        indent
    }

    /// Starts the next entry or element.
    #[inline(always)]
    fn separate(&mut self) {
        let is_first = std::mem::take(&mut self.is_empty);
        match self.style {
            Style::Item { .. } if is_first => {}
            Style::Block { indent } | Style::Item { indent } => self.new_line(indent),
            Style::Flow { column } => {
                if !is_first {
                    self.out.push_str(", ");
                }
                if self.column() > WRAP_COLUMN {
                    self.new_line(column + 2);
                }
            }
        }
    }

    /// Writes a key whose value starts on the next line.
    #[inline(never)]
    fn bare_key(&mut self, key: &str) {
        self.separate();
        self.out.push_str(key);
        self.out.push_str(":");
    }

    /// Writes a key whose value follows on this line.
    #[inline(always)]
    pub fn key(&mut self, key: &str) {
        self.room_for_key(key.len()).copy_from_slice(key.as_bytes());
    }

    /// Writes all around a key. Its caller has the key as a constant, and so copies it best.
    #[inline(never)]
    fn room_for_key(&mut self, length: usize) -> &mut [u8] {
        self.separate();
        let least = if matches!(self.style, Style::Flow { .. }) { 0 } else { PADDED_KEY };
        let room = self.out.push_spaces(least.max(length + ": ".len()));
        room[length] = b':';
        &mut room[..length]
    }

    /// An entry that is written whatever its value, by a release that has the key.
    #[inline(always)]
    pub fn always(&mut self, key: &str, value: impl Scalar) {
        if self.release.knows_key(key) {
            self.in_every_release(key, value);
        }
    }

    #[inline(always)]
    pub fn in_every_release(&mut self, key: &str, value: impl Scalar) {
        self.key(key);
        value.write(self.out);
    }

    /// An entry that `-simplify-mir` leaves out when it has its default value.
    #[inline(always)]
    pub fn field<T: Scalar + PartialEq>(&mut self, key: &str, value: T, default: T) {
        if self.shows_defaults() || value != default {
            self.always(key, value);
        }
    }

    /// An entry whose default is its type's.
    #[inline(always)]
    pub fn entry<T: Scalar + PartialEq + Default>(&mut self, key: &str, value: T) {
        self.field(key, value, T::default());
    }

    pub fn shows_defaults(&self) -> bool {
        self.detail == Detail::Full
    }

    fn nested(&mut self, style: Style, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.style, style);
        self.is_empty = true;
        write(self);
        (self.style, self.is_empty) = (outer, false);
    }

    pub fn mapping(&mut self, key: &str, write: impl FnOnce(&mut Self)) {
        self.bare_key(key);
        self.nested(Style::Block { indent: self.indent() + 2 }, write);
    }

    /// Writes `{ ... }` as a value or as a list's item.
    pub fn flow_mapping(&mut self, write: impl FnOnce(&mut Self)) {
        self.bracketed("{ ", " }", write);
    }

    /// Writes a block mapping as a list's item.
    pub fn item_mapping(&mut self, write: impl FnOnce(&mut Self)) {
        self.nested(Style::Item { indent: self.column() }, write);
    }

    /// Writes a scalar as a list's item.
    pub fn scalar(&mut self, value: impl Scalar) {
        value.write(self.out);
    }

    #[inline(always)]
    fn bracketed(&mut self, open: &str, close: &str, write: impl FnOnce(&mut Self)) {
        let column = self.column();
        self.out.push_str(open);
        self.nested(Style::Flow { column }, write);
        self.out.push_str(close);
    }

    pub fn flow_list(&mut self, key: &str, items: impl IntoIterator<Item: Scalar>) {
        self.key(key);
        self.bracketed("[ ", " ]", |writer| {
            for item in items {
                writer.separate();
                writer.scalar(item);
            }
        });
    }

    /// A list with an item a line.
    pub fn list<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T),
    ) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            self.empty_list(key)
        } else {
            self.list_if_any(key, items, write)
        }
    }

    /// `[]`, which `-simplify-mir` leaves out.
    pub fn empty_list(&mut self, key: &str) {
        if self.shows_defaults() {
            self.key(key);
            self.out.push_str("[]");
        }
    }

    /// A list that is always left out when it is empty.
    pub fn list_if_any<T>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index == 0 {
                self.bare_key(key);
            }
            self.new_line(self.indent() + 2);
            self.out.push_str("- ");
            write(self, item);
        }
    }
}

pub trait Scalar {
    fn write(&self, out: &mut Buffer);
}

impl Scalar for bool {
    #[inline(never)]
    fn write(&self, out: &mut Buffer) {
        out.push_bool(*self);
    }
}

macro_rules! integer_scalars {
    ($($type:ty),*) => {$(
        impl Scalar for $type {
            #[inline(never)]
            fn write(&self, out: &mut Buffer) {
                out.push_integer(*self);
            }
        }
    )*};
}

integer_scalars!(u32, u64, i64, usize);

impl Scalar for Align {
    fn write(&self, out: &mut Buffer) {
        self.bytes().write(out);
    }
}

impl Scalar for PhysReg {
    #[inline(never)]
    fn write(&self, out: &mut Buffer) {
        out.push_str("'");
        out.push_register(*self);
        out.push_str("'");
    }
}

impl<T: Scalar> Scalar for Option<T> {
    fn write(&self, out: &mut Buffer) {
        match self {
            Some(value) => value.write(out),
            None => out.push_str("''"),
        }
    }
}

/// One of the format's own words, which need no quotes.
#[derive(PartialEq)]
pub struct Word(pub &'static str);

impl Scalar for Word {
    fn write(&self, out: &mut Buffer) {
        out.push_str(self.0);
    }
}

impl Scalar for String {
    fn write(&self, out: &mut Buffer) {
        self.as_str().write(out);
    }
}

impl Scalar for &str {
    #[inline]
    fn write(&self, out: &mut Buffer) {
        if self.is_empty() { out.push_str("''") } else { write_text(out, self) }
    }
}

/// A string, in quotes if LLVM would put it in any.
pub fn push_scalar(out: &mut String, text: &str) {
    *out += &Buffer::spell(|out| text.write(out));
}

#[inline(never)]
fn write_text(out: &mut Buffer, text: &str) {
    if text.bytes().any(|byte| !matches!(byte, b'\t' | b' '..=b'~')) {
        write_escaped(out, text);
    } else if is_safe_bare(text) {
        out.push_str(text);
    } else {
        out.push_all(["'", &text.replace('\'', "''"), "'"]);
    }
}

fn is_safe_bare(text: &str) -> bool {
    let is_word = matches!(
        text,
        "null" | "Null" | "NULL" | "true" | "True" | "TRUE" | "false" | "False" | "FALSE"
    );
    let looks_numeric = text.starts_with(|first: char| first.is_ascii_digit() || first == '.')
        && (text.parse::<f64>().is_ok()
            || crate::mir::unsigned(text).is_some()
            || matches!(text, ".nan" | ".inf"));
    let has_safe_ends = !text.starts_with(['-', ',']) && text.trim_ascii() == text;
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"_-^., \t".contains(&byte);
    has_safe_ends && !is_word && !looks_numeric && text.bytes().all(is_safe)
}

fn write_escaped(out: &mut Buffer, text: &str) {
    out.push_str("\"");
    for character in text.chars() {
        match character {
            '\\' | '"' => _ = write!(out, "\\{character}"),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\r' => out.push_str("\\r"),
            '\0'..' ' => _ = write!(out, "\\x{:02X}", u32::from(character)),
            _ => _ = out.write_char(character),
        }
    }
    out.push_str("\"");
}
