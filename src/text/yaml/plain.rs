//! Reads the part of YAML that llc writes: block and flow collections of bare words and of `'quoted text'`.
//!
//! It answers `None` to everything else, mistakes included, and leaves the verdict to serde_yaml.

use super::{Entry, Kind, Node};
use crate::diagnostic::Span;
use crate::text::MAX_NESTING;
use crate::text::bytes::{name_length, run_length};

pub fn parse(text: &str, base: usize) -> Option<Node<'_>> {
    let mut reader = Reader { text, at: 0, line_start: 0, base };
    reader.skip_to_content();
    if reader.peek().is_none() {
        return Some(Node { kind: Kind::Empty, span: reader.span_from(0) });
    }
    reader.block(0).filter(|_| reader.peek().is_none())
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    base: usize,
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

    #[inline(always)]
    fn skip_while(&mut self, belongs: impl Fn(u8) -> bool) {
        self.at += run_length(self.rest(), belongs);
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
            _ => self.skip_much(),
        }
    }

    fn skip_much(&mut self) -> bool {
        let line = self.line_start;
        loop {
            if self.peek() == Some(b'\n') {
                (self.at, self.line_start) = (self.at + 1, self.at + 1);
            }
            self.skip_while(|byte| byte == b' ');
            match self.peek() {
                Some(b'\n') => {}
                Some(b'\t' | b'\r') => self.at += 1,
                Some(b'#') if self.text.as_bytes()[..self.at].last().is_none_or(u8::is_ascii_whitespace) => {
                    self.skip_while(|byte| byte != b'\n');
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
            Kind::List(items)
        } else {
            let mut entries = Vec::with_capacity(32);
            while self.column() == column {
                let (key, key_span) = self.key()?;
                entries.push(Entry { key: key.into(), key_span, value: self.value(column, depth)? });
            }
            Kind::Map(entries)
        };
        Some(Node { kind, span })
    }

    fn item(&mut self, depth: usize) -> Option<Node<'a>> {
        if self.skip_to_content() {
            return None;
        }
        let start = self.at;
        let starts_mapping = self.key().is_some();
        self.at = start;
        if starts_mapping { self.block(depth + 1) } else { self.flow(depth).filter(|_| self.skip_to_content()) }
    }

    /// What follows a key that stands at `column`.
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
        Some(Node { kind: Kind::Scalar(text.into()), span })
    }

    fn flow_collection(&mut self, depth: usize) -> Option<Node<'a>> {
        let span = self.span_from(self.at);
        let kind = match self.peek().filter(|_| depth < MAX_NESTING)? {
            b'[' => Kind::List(self.collection(b']', |reader| reader.flow(depth + 1))?),
            _ => Kind::Map(self.collection(b'}', |reader| {
                let (key, key_span) = reader.key()?;
                reader.skip_to_content();
                Some(Entry { key: key.into(), key_span, value: reader.flow(depth + 1)? })
            })?),
        };
        Some(Node { kind, span })
    }

    fn quoted(&mut self) -> Option<(&'a str, Span)> {
        self.at += 1;
        let start = self.at;
        self.skip_while(|byte| (byte != b'\'') & (byte != b'\n'));
        let quoted = (self.peek()? == b'\'').then(|| (&self.text[start..self.at], self.span_from(start)));
        self.at += 1;
        quoted
    }

    fn collection<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        self.at += 1;
        self.skip_to_content();
        while self.peek()? != close {
            items.push(item(self)?);
            self.skip_to_content();
            match self.peek()? {
                b',' => self.at += 1,
                next if next == close => break,
                _ => return None,
            }
            self.skip_to_content();
        }
        self.at += 1;
        Some(items)
    }
}
