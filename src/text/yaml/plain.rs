//! Reads the part of YAML that llc writes: block and flow collections of bare words and of `'quoted
//! text'`.
//!
//! It answers `None` to everything else, mistakes included, and leaves the verdict to serde_yaml.
//! Without it, a run of `prologepilog` on compiled functions takes 200% more CPU time.

use bumpalo::Bump;

use super::{Entry, Kind, Node};
use crate::diagnostic::Span;
use crate::text::MAX_NESTING;
use crate::text::grammar::token::{leading_spaces, name_length};

pub fn parse<'a>(text: &'a str, base: usize, arena: &'a Bump) -> Option<Node<'a>> {
    let mut reader = Reader { text, at: 0, line_start: 0, base, arena, entries: Vec::new() };
    reader.skip_to_content();
    if reader.peek().is_none() {
        return Some(Node { kind: Kind::Empty, span: reader.span_from(0) });
    }
    reader.entries.reserve(text.len().min(USUAL_OPEN_ENTRIES));
    reader.block(0).filter(|_| reader.peek().is_none())
}

const USUAL_OPEN_ENTRIES: usize = 80;

struct Reader<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    base: usize,
    arena: &'a Bump,
    /// Those of every mapping that is still open, the innermost last.
    entries: Vec<Entry<'a>>,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// None at the end of the text, which closes every block.
    fn column(&self) -> Option<usize> {
        self.peek().map(|_| self.at - self.line_start)
    }

    fn span_from(&self, start: usize) -> Span {
        Span::new(self.base + start..self.base + self.at)
    }

    /// Moves past blanks, comments and line breaks. Says whether the line has ended.
    #[inline(always)]
    fn skip_to_content(&mut self) -> bool {
        match *self.rest() {
            [next, ..] if next > b'#' => false,
            [b' ', next, ..] if next > b'#' => {
                self.at += 1;
                false
            }
            [first @ (b' ' | b'\n'), ref rest @ ..] => {
                let blanks = leading_spaces(rest);
                if rest.get(blanks).is_none_or(|&next| next <= b'#') {
                    return self.skip_much();
                }
                if first == b'\n' {
                    self.line_start = self.at + 1;
                }
                self.at += 1 + blanks;
                first == b'\n'
            }
            _ => self.skip_much(),
        }
    }

    #[cold]
    fn skip_much(&mut self) -> bool {
        let line = self.line_start;
        loop {
            match self.peek() {
                Some(b'\n') => (self.at, self.line_start) = (self.at + 1, self.at + 1),
                Some(b' ' | b'\t' | b'\r') => self.at += 1,
                Some(b'#')
                    if self.text.as_bytes()[..self.at]
                        .last()
                        .is_none_or(u8::is_ascii_whitespace) =>
                {
                    self.at += self.rest().iter().take_while(|&&byte| byte != b'\n').count();
                }
                next => return next.is_none() || self.line_start != line,
            }
        }
    }

    /// Whether `indicator` comes next, with white space after it.
    fn at_indicator(&self, indicator: u8) -> bool {
        self.peek() == Some(indicator) && self.rest().get(1).is_none_or(u8::is_ascii_whitespace)
    }

    fn block(&mut self, depth: usize) -> Option<Node<'a>> {
        let (start, column) = (self.at, self.column().filter(|_| depth < MAX_NESTING));
        let span = self.span_from(start);
        column?;
        let kind = if self.at_indicator(b'-') {
            let mut items = Vec::new();
            while self.column() == column && self.at_indicator(b'-') {
                self.at += 1;
                items.push(self.item(depth)?);
            }
            Kind::List(self.arena.alloc_slice_copy(&items))
        } else {
            let first = self.entries.len();
            while self.column() == column {
                let (key, key_span) = self.key()?;
                let value = self.value(column, depth)?;
                self.entries.push(Entry { key, key_span, value });
            }
            self.close_mapping(first)
        };
        Some(Node { kind, span })
    }

    fn close_mapping(&mut self, first: usize) -> Kind<'a> {
        let entries = self.arena.alloc_slice_copy(&self.entries[first..]);
        self.entries.truncate(first);
        Kind::Map(entries)
    }

    fn item(&mut self, depth: usize) -> Option<Node<'a>> {
        if self.skip_to_content() {
            return None;
        }
        let start = self.at;
        let starts_mapping = self.key().is_some();
        self.at = start;
        if starts_mapping {
            self.block(depth + 1)
        } else {
            self.flow(depth).filter(|_| self.skip_to_content())
        }
    }

    /// What follows a key that stands at `column`.
    #[inline(always)]
    fn value(&mut self, column: Option<usize>, depth: usize) -> Option<Node<'a>> {
        let span = self.span_from(self.at);
        if !self.skip_to_content() {
            self.flow(depth).filter(|_| self.skip_to_content())
        } else if self.column() > column || self.column() == column && self.at_indicator(b'-') {
            self.block(depth + 1)
        } else {
            Some(Node { kind: Kind::Empty, span })
        }
    }

    #[inline(always)]
    fn key(&mut self) -> Option<(&'a str, Span)> {
        let key = self.word().filter(|_| self.at_indicator(b':'))?;
        self.at += 1;
        Some(key)
    }

    #[inline(always)]
    fn word(&mut self) -> Option<(&'a str, Span)> {
        let start = self.at;
        self.at += name_length(self.rest());
        let word = &self.text[start..self.at];
        (!matches!(word, "" | "-")).then(|| (word, self.span_from(start)))
    }

    #[inline(always)]
    fn flow(&mut self, depth: usize) -> Option<Node<'a>> {
        let (text, span) = match self.peek()? {
            b'[' | b'{' => return self.flow_collection(depth),
            b'\'' => self.quoted()?,
            _ => self.word()?,
        };
        Some(Node { kind: Kind::Scalar(text), span })
    }

    fn flow_collection(&mut self, depth: usize) -> Option<Node<'a>> {
        let (span, first, mut items) = (self.span_from(self.at), self.entries.len(), Vec::new());
        let close = if self.peek().filter(|_| depth < MAX_NESTING)? == b'[' { b']' } else { b'}' };
        self.at += 1;
        self.skip_to_content();
        while self.peek()? != close {
            if close == b']' {
                items.push(self.flow(depth + 1)?);
            } else {
                let (key, key_span) = self.key()?;
                self.skip_to_content();
                let value = self.flow(depth + 1)?;
                self.entries.push(Entry { key, key_span, value });
            }
            self.skip_to_content();
            match self.peek()? {
                b',' => self.at += 1,
                next if next == close => break,
                _ => return None,
            }
            self.skip_to_content();
        }
        self.at += 1;
        let kind = match close {
            b']' => Kind::List(self.arena.alloc_slice_copy(&items)),
            _ => self.close_mapping(first),
        };
        Some(Node { kind, span })
    }

    #[inline(always)]
    fn quoted(&mut self) -> Option<(&'a str, Span)> {
        self.at += 1;
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| !matches!(byte, b'\'' | b'\n')).count();
        let quoted =
            (self.peek()? == b'\'').then(|| (&self.text[start..self.at], self.span_from(start)));
        self.at += 1;
        quoted
    }
}
