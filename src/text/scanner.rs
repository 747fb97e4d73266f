//! The tokens of function bodies and of the IR module, which are spelled much alike.

use std::borrow::Cow;
use std::fmt::Display;

use nom::Parser;
use nom::bytes::complete::{tag, take_till, take_while, take_while1};
use nom::character::complete::{char, digit0, digit1, hex_digit1, one_of};
use nom::combinator::opt;

use super::Result;
use super::bytes::{continues_register, is_name_byte, leading_number, length_before, name_length};
use crate::diagnostic::{Diagnostic, Span};

/// A place in some text. Each token takes the blanks after it along.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    /// Where `text` starts in the file.
    base: usize,
}

/// How far the end of a `/* comment */` is looked for. Without a limit, many that have none would take quadratic time.
const MAX_COMMENT_BYTES: usize = 4 << 10;

/// What llc puts before an instruction.
const LINE_START: &str = "\n    ";

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, base: usize) -> Self {
        let mut scanner = Self { text, at: 0, base };
        scanner.skip_blanks();
        scanner
    }

    /// Scans the part of `file` that `span` covers.
    pub fn within(file: &'a str, span: Span) -> Self {
        Self::new(&file[span.range()], span.start as usize)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The offset in the file.
    #[inline]
    pub fn offset(&self) -> usize {
        self.base + self.at
    }

    /// Moves on by `bytes`, which must end a character, and past the blanks there.
    #[inline(always)]
    pub fn advance(&mut self, bytes: usize) {
        self.at += bytes;
        self.skip_blanks();
    }

    /// Moves on to `rest`, which is a tail of [`Self::rest`], and past the blanks there.
    #[inline(always)]
    pub fn advance_to(&mut self, rest: &[u8]) {
        self.at = self.text.len() - rest.len();
        self.skip_blanks();
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        // Nearly every token is followed by nothing or by one space.
        self.at += usize::from(self.peek() == Some(b' '));
        if matches!(self.peek(), Some(b' ' | b'\t' | b'\r' | b'/')) {
            self.skip_more_blanks();
        }
    }

    #[inline(never)]
    fn skip_more_blanks(&mut self) {
        loop {
            self.at +=
                self.rest().iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r')).count();
            let Some(inside) = self.rest().strip_prefix(b"/*") else { return };
            let Some(length) =
                memchr::memmem::find(&inside[..inside.len().min(MAX_COMMENT_BYTES)], b"*/")
            else {
                return;
            };
            self.at += "/*".len() + length + "*/".len();
        }
    }

    /// The text that `parser` matches here. The blanks after it stay.
    #[inline(always)]
    fn scan(&mut self, mut parser: impl Parser<&'a [u8], Error = ()>) -> Option<&'a str> {
        let (rest, _) = parser.parse(self.rest()).ok()?;
        let end = self.text.len() - rest.len();
        self.text.get(std::mem::replace(&mut self.at, end)..end)
    }

    #[inline(always)]
    fn token(&mut self, parser: impl Parser<&'a [u8], Error = ()>) -> Option<&'a str> {
        let token = self.scan(parser)?;
        self.skip_blanks();
        Some(token)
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
        if self.eat(punctuation) {
            Ok(())
        } else {
            Err(self.expected(format_args!("'{}'", char::from(punctuation))))
        }
    }

    /// Takes the start of a token, such as `%bb.`.
    #[inline(always)]
    pub fn prefix(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix.as_bytes());
        if found {
            self.at += prefix.len();
        }
        found
    }

    /// Takes `word` if it is the whole of the next token.
    #[inline(always)]
    pub fn keyword(&mut self, word: &str) -> bool {
        let rest = self.rest();
        let found = rest.starts_with(word.as_bytes())
            && !rest.get(word.len()).copied().is_some_and(is_name_byte);
        if found {
            self.advance(word.len());
        }
        found
    }

    pub fn expect_keyword(&mut self, word: &str) -> Result<()> {
        if self.keyword(word) { Ok(()) } else { Err(self.expected(format_args!("'{word}'"))) }
    }

    /// Takes whichever word of `table`, whose words start in lower case, comes next.
    #[inline(always)]
    pub fn keyword_in<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        self.peek().filter(u8::is_ascii_lowercase).and_then(|_| self.word_in(table))
    }

    #[inline(never)]
    fn word_in<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        let (next, rest) = self.rest().split_at(name_length(self.rest()));
        let is_next =
            |word: &[u8]| word.len() == next.len() && word.first() == next.first() && word == next;
        let &(_, value) = table.iter().find(|(word, _)| is_next(word.as_bytes()))?;
        self.advance_to(rest);
        Some(value)
    }

    #[inline]
    pub fn word(&mut self) -> Option<&'a str> {
        let word = self
            .text
            .get(self.at..self.at + name_length(self.rest()))
            .filter(|word| !word.is_empty())?;
        self.advance(word.len());
        Some(word)
    }

    /// The `.name` after a block's or an object's number, which llc never quotes.
    pub fn name_suffix(&mut self) -> Option<&'a str> {
        self.prefix(".")
            .then(|| self.token(take_while1(|byte: u8| is_name_byte(byte) || !byte.is_ascii())))?
    }

    /// A name that a dot ends.
    pub fn register_name(&mut self) -> Option<&'a str> {
        self.token(take_while1(continues_register))
    }

    /// What `find` makes of the next word, which is `what`.
    #[inline]
    pub fn known<T>(&mut self, what: &str, find: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let before = *self;
        let word =
            self.word().ok_or_else(|| self.expected(format_args!("the name of the {what}")))?;
        find(word).ok_or_else(|| before.error(format!("unknown {what} '{word}'")))
    }

    /// A name, bare or quoted.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        match self.word() {
            Some(word) => Ok(word.into()),
            None if self.peek() == Some(b'"') => self.string(),
            None => Err(self.expected("a name")),
        }
    }

    /// The contents of a string, with `\\` and `\XX` undone.
    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        self.delimited('"').map(unescape)
    }

    /// The text between two `quote`s on one line.
    pub fn delimited(&mut self, quote: char) -> Result<&'a str> {
        let contents = take_till(|byte| byte == quote as u8 || byte == b'\n');
        let quoted = self.token((char(quote), contents, char(quote)));
        let quoted = quoted
            .ok_or_else(|| self.expected(format_args!("text between two {quote} on one line")))?;
        Ok(&quoted[1..quoted.len() - 1])
    }

    /// A decimal integer of any size, with its sign.
    #[inline]
    pub fn integer_digits(&mut self) -> Option<&'a str> {
        self.token((opt(char('-')), digit1))
    }

    /// A decimal integer that fits in `T`.
    #[inline]
    pub fn integer<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let digits = self.rest().strip_prefix(b"-").unwrap_or(self.rest());
        let (magnitude, rest) = leading_number(digits).ok_or_else(|| self.bad_integer())?;
        let value = if self.peek() == Some(b'-') {
            T::try_from(-i128::from(magnitude))
        } else {
            T::try_from(magnitude.into())
        };
        let value = value.map_err(|_| self.bad_integer())?;
        self.advance_to(rest);
        Ok(value)
    }

    #[cold]
    fn bad_integer(&self) -> Diagnostic {
        match self.clone().integer_digits() {
            Some(digits) => self.error(format!("the integer {digits} is out of range here")),
            None => self.expected("an integer"),
        }
    }

    /// An integer that may also be written `0x...`.
    pub fn bit_pattern(&mut self) -> Result<u64> {
        let before = *self;
        match self.token((char('0'), one_of("xX"), hex_digit1)) {
            Some(hex) => u64::from_str_radix(&hex[2..], 16)
                .map_err(|_| before.error("expected at most 64 bits")),
            None => self.integer(),
        }
    }

    /// `1.5e+00`, `0x3FF8000000000000` or `0xH3E00`.
    pub fn float_literal(&mut self) -> Option<&'a str> {
        let exponent = (one_of("eE"), opt(one_of("+-")), digit1);
        let hexadecimal =
            self.token((tag("0x"), take_while(|byte: u8| byte.is_ascii_alphanumeric())));
        hexadecimal
            .or_else(|| self.token((opt(one_of("+-")), digit1, char('.'), digit0, opt(exponent))))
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
        matches!(self.peek(), None | Some(b'\n' | b';'))
    }

    pub fn expect_line_end(&self) -> Result<()> {
        if self.at_line_end() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    pub fn skip_rest_of_line(&mut self) {
        self.at += length_before(self.rest(), *b"\n");
    }

    /// Moves past comments and line breaks, to the next token.
    #[inline(always)]
    pub fn skip_lines(&mut self) {
        loop {
            match self.peek() {
                Some(b'\n') if self.prefix(LINE_START) => self.skip_blanks(),
                Some(b'\n') => self.advance(1),
                Some(b';') => self.skip_rest_of_line(),
                _ => return,
            }
        }
    }

    /// Moves past one token, whatever it is.
    pub fn skip_token(&mut self) -> Result<()> {
        if self.peek() == Some(b'"') {
            self.delimited('"')?;
        } else if self.word().is_none() {
            let next =
                self.text[self.at..].chars().next().ok_or_else(|| self.expected("more text"))?;
            self.advance(next.len_utf8());
        }
        Ok(())
    }

    /// Takes the text up to the next comma or closing bracket, or the end of the operands.
    pub fn item_text(&mut self) -> Result<&'a str> {
        let (start, mut depth) = (self.offset(), 0usize);
        loop {
            match self.rest() {
                [] | [b'\n' | b';', ..] if depth > 0 => {
                    return Err(self.expected("a closing bracket"));
                }
                [] | [b'\n' | b';' | b',' | b')' | b'{', ..] | [b':', b':', ..] if depth == 0 => {
                    return Ok(self.text_since(start));
                }
                [b'(' | b'[' | b'{' | b'<', ..] => depth += 1,
                [b')' | b']' | b'}' | b'>', ..] => depth = depth.saturating_sub(1),
                _ => {}
            }
            self.skip_token()?;
        }
    }

    /// What has been scanned since the offset `start`, less the blanks at its end.
    pub fn text_since(&self, start: usize) -> &'a str {
        self.text[start - self.base..self.at].trim_ascii_end()
    }

    #[inline]
    pub fn span_since(&self, start: usize) -> Span {
        Span::new(
            start..start + self.text.as_bytes()[start - self.base..self.at].trim_ascii_end().len(),
        )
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

fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let digit = |byte: &u8| char::from(*byte).to_digit(16).map(|digit| digit as u8);
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::with_capacity(text.len()));
    while let [first, after @ ..] = rest {
        let (byte, after) = match (first, after) {
            (b'\\', [b'\\', after @ ..]) => (b'\\', after),
            (b'\\', [high, low, later @ ..]) => digit(high)
                .zip(digit(low))
                .map_or((b'\\', after), |(high, low)| (high << 4 | low, later)),
            _ => (*first, after),
        };
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into_owned().into()
}
