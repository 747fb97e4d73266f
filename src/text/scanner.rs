//! A cursor over the IR module, which is skimmed rather than parsed. Its tokens are the
//! [grammar](super::grammar::token)'s.

use std::borrow::Cow;
use std::fmt::Display;

use nom::Parser;

use super::Result;
use super::grammar::Grammar;
use super::grammar::token::{self, Name, is_line_end, name_length, skip_blanks, skip_lines};
use crate::diagnostic::{Diagnostic, Span};

/// A place in some text. Each token takes the blanks after it along.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a str,
    rest: &'a str,
    /// Where `text` starts in the file.
    base: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, base: usize) -> Self {
        Self { text, rest: skip_blanks(text), base }
    }

    /// Scans the part of `file` that `span` covers.
    pub fn within(file: &'a str, span: Span) -> Self {
        Self::new(&file[span.range()], span.start as usize)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest.as_bytes()
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    /// The offset in the file.
    #[inline]
    pub fn offset(&self) -> usize {
        self.base + self.text.len() - self.rest.len()
    }

    /// Moves on by `bytes`, which must end a character, and past the blanks there.
    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.rest = skip_blanks(&self.rest[bytes..]);
    }

    /// What `parser` makes of the next token, if it takes it.
    #[inline(always)]
    pub fn token<T>(&mut self, mut parser: impl Grammar<'a, T>) -> Option<T> {
        let (rest, value) = parser.parse(self.rest).ok()?;
        self.rest = skip_blanks(rest);
        Some(value)
    }

    #[inline(always)]
    pub fn eat(&mut self, punctuation: u8) -> bool {
        let found = self.peek() == Some(punctuation);
        if found {
            self.advance(1);
        }
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, punctuation: u8) -> Result<()> {
        match self.eat(punctuation) {
            true => Ok(()),
            false => Err(self.expected(format_args!("'{}'", char::from(punctuation)))),
        }
    }

    #[inline(always)]
    pub fn prefix(&mut self, prefix: &'static str) -> bool {
        self.token(token::symbol(prefix)).is_some()
    }

    /// Takes `word` if it is the whole of the next token.
    #[inline(always)]
    pub fn keyword(&mut self, word: &'static str) -> bool {
        self.token(token::keyword(word)).is_some()
    }

    pub fn expect_keyword(&mut self, word: &'static str) -> Result<()> {
        if self.keyword(word) { Ok(()) } else { Err(self.expected(format_args!("'{word}'"))) }
    }

    #[inline]
    pub fn word(&mut self) -> Option<&'a str> {
        self.token(token::word)
    }

    /// A name, bare or quoted.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        self.token(token::name).map(Name::unquoted).ok_or_else(|| self.expected("a name"))
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        let string = self.token(token::quoted("\"").map(Name));
        string.map(Name::unquoted).ok_or_else(|| self.expected("text in quotes on one line"))
    }

    /// A decimal integer that fits in `T`.
    #[inline]
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        self.token(token::integer).ok_or_else(|| self.expected("an integer that is in range here"))
    }

    /// Items separated by commas, up to and including `close`. There may be none.
    pub fn list_until<T>(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(b',') {
                return Err(self.expected(format_args!("',' or '{}'", char::from(close))));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(')?;
        let value = inner(self)?;
        self.expect(b')').map(|()| value)
    }

    /// Whether at most a comment is left on this line.
    #[inline]
    pub fn at_line_end(&self) -> bool {
        is_line_end(self.rest)
    }

    /// Moves past comments and line breaks, to the next token.
    #[inline]
    pub fn skip_lines(&mut self) {
        self.rest = skip_lines(self.rest);
    }

    /// Moves past one token, whatever it is.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.peek() {
            None => return Err(self.expected("more text")),
            Some(b'"') => _ = self.string()?,
            Some(_) => self.advance(self.rest.ceil_char_boundary(name_length(self.rest()).max(1))),
        }
        Ok(())
    }

    /// What has been scanned since the offset `start`, less the blanks at its end.
    pub fn text_since(&self, start: usize) -> &'a str {
        self.text[start - self.base..self.offset() - self.base].trim_ascii_end()
    }

    pub fn span_since(&self, start: usize) -> Span {
        Span::new(start..start + self.text_since(start).len())
    }

    /// An error that marks the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        let sigil = usize::from(matches!(self.peek(), Some(b'%' | b'@' | b'!' | b'&')));
        let length = sigil + name_length(&self.rest()[sigil..]);
        Diagnostic::error(message).at(Span::new(self.offset()..self.offset() + length))
    }

    #[cold]
    pub fn expected(&self, what: impl Display) -> Diagnostic {
        match self.peek() {
            None => self.error(format!("expected {what}, but the text ends here")),
            Some(_) => self.error(format!("expected {what}")),
        }
    }
}
