//! Words, numbers and punctuation. Each token takes the blanks after it along.

use std::borrow::Cow;

use nom::branch::alt;
use nom::bytes::complete::{take_till, take_while1};
use nom::character::complete::hex_digit1;
use nom::combinator::{consumed, map_opt, opt, peek, recognize, rest, verify};
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded};
use nom::{Mode, OutputMode, PResult, Parser};

use super::{Expected, Grammar, Parsed, expect};
use crate::mir::Align;
use crate::text::spelling::{Words, unescape, value_of};

/// How far the end of a `/* comment */` is looked for. Without a limit, many that have none would
/// take quadratic time.
const MAX_COMMENT_BYTES: usize = 4 << 10;

#[inline(always)]
pub fn is_name_byte(byte: u8) -> bool {
    static TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte.is_ascii() {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'$');
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}

/// How many bytes at the start of `text` are a name's.
#[inline(always)]
pub fn name_length(text: &[u8]) -> usize {
    let stop = |bytes: &[u8]| bytes.iter().position(|&byte| !is_name_byte(byte));
    // Within a chunk, no byte needs a test for the end of the text.
    let (chunks, tail) = text.as_chunks::<8>();
    let within = |(index, chunk): (usize, &[u8; 8])| Some(8 * index + stop(chunk)?);
    let in_tail = || 8 * chunks.len() + stop(tail).unwrap_or(tail.len());
    chunks.iter().enumerate().find_map(within).unwrap_or_else(in_tail)
}

/// How many spaces start `text`.
#[inline(always)]
pub fn leading_spaces(text: &[u8]) -> usize {
    match text
        .first_chunk()
        .map(|&chunk| u128::from_le_bytes(chunk) ^ u128::from_le_bytes([b' '; 16]))
    {
        Some(others @ 1..) => others.trailing_zeros() as usize / 8,
        _ => text.iter().take_while(|&&byte| byte == b' ').count(),
    }
}

/// The decimal number that starts `text`, if 64 bits hold it, and the text after it.
#[inline(always)]
pub fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let [first @ b'0'..=b'9', rest @ ..] = text else { return None };
    let (mut value, mut rest) = (u64::from(first - b'0'), rest);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (value, rest) = (value.checked_mul(10)?.checked_add((digit - b'0').into())?, after);
    }
    Some((value, rest))
}

#[inline(always)]
pub fn skip_blanks(text: &str) -> &str {
    // Nearly every token is followed by nothing or by one space.
    let text = text.strip_prefix(' ').unwrap_or(text);
    match text.as_bytes() {
        [b' ' | b'\t' | b'\r' | b'/', ..] => skip_more_blanks(text),
        _ => text,
    }
}

#[inline(never)]
fn skip_more_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches([' ', '\t', '\r']);
        let Some(inside) = text.strip_prefix("/*") else { return text };
        let searched = &inside.as_bytes()[..inside.len().min(MAX_COMMENT_BYTES)];
        let Some(length) = memchr::memmem::find(searched, b"*/") else { return text };
        text = &inside[length + "*/".len()..];
    }
}

/// Moves past comments and line breaks, to the next token.
#[inline(always)]
pub fn skip_lines(mut text: &str) -> &str {
    loop {
        text = match text.as_bytes() {
            [b'\n', b' ', b' ', b' ', b' ', ..] => skip_blanks(&text[5..]),
            [b'\n', ..] => skip_blanks(&text[1..]),
            [b';', ..] => &text[text.find('\n').unwrap_or(text.len())..],
            _ => return text,
        }
    }
}

#[inline(always)]
pub fn token<'a, T>(mut parser: impl Grammar<'a, T>) -> impl Grammar<'a, T> {
    move |text| parser.parse(text).map(|(rest, value)| (skip_blanks(rest), value))
}

/// The first `length` bytes, unless that is none.
#[inline(always)]
fn take(text: &str, length: usize) -> Parsed<'_, &str> {
    match text.split_at(length) {
        ("", _) => Err(nom::Err::Error(Expected { at: text, what: "" })),
        (taken, rest) => Ok((skip_blanks(rest), taken)),
    }
}

/// The start of a token, such as `%bb.`. As nom's `tag`, but one byte is enough to turn most text
/// down.
#[inline(always)]
pub fn tag<'a>(text: &'static str) -> impl Grammar<'a, &'a str> {
    Literal(text, Some)
}

/// Punctuation.
#[inline(always)]
pub fn symbol<'a>(text: &'static str) -> impl Grammar<'a, &'a str> {
    Literal(text, |rest| Some(skip_blanks(rest)))
}

/// A whole word.
#[inline(always)]
pub fn keyword<'a>(text: &'static str) -> impl Grammar<'a, &'a str> {
    Literal(text, |rest: &'a str| {
        (!rest.bytes().next().is_some_and(is_name_byte)).then(|| skip_blanks(rest))
    })
}

/// Some text, and what then accepts and trims the rest.
struct Literal<F>(&'static str, F);

impl<'a, F: Fn(&'a str) -> Option<&'a str>> Parser<&'a str> for Literal<F> {
    type Output = &'a str;
    type Error = Expected<'a>;

    #[inline(always)]
    fn process<M: OutputMode>(
        &mut self,
        at: &'a str,
    ) -> PResult<M, &'a str, &'a str, Expected<'a>> {
        let Self(text, accept) = self;
        let may_match = at.as_bytes().first() == text.as_bytes().first();
        let found = may_match.then(|| at.split_at_checked(text.len())).flatten();
        let found = found.filter(|(start, _)| text.len() == 1 || start == text);
        match found.and_then(|(start, rest)| Some((accept(rest)?, start))) {
            Some((rest, start)) => Ok((rest, M::Output::bind(|| start))),
            None => Err(nom::Err::Error(M::Error::bind(|| Expected { at, what: "" }))),
        }
    }
}

/// Whether at most a comment is left on the line.
#[inline(always)]
pub fn is_line_end(text: &str) -> bool {
    matches!(text.as_bytes(), [] | [b'\n' | b';', ..])
}

/// Takes nothing.
pub fn line_end(text: &str) -> Parsed<'_, &str> {
    peek(verify(rest, is_line_end)).parse(text)
}

#[inline]
pub fn word(text: &str) -> Parsed<'_, &str> {
    take(text, name_length(text.as_bytes()))
}

/// A word that a dot ends, as it does a register's name.
#[inline]
pub fn undotted_word(text: &str) -> Parsed<'_, &str> {
    take(text, text.bytes().take_while(|&byte| is_name_byte(byte) && byte != b'.').count())
}

#[inline]
pub fn lower_case_word(text: &str) -> Parsed<'_, &str> {
    let is_lower = text.as_bytes().first().is_some_and(u8::is_ascii_lowercase);
    take(text, if is_lower { name_length(text.as_bytes()) } else { 0 })
}

/// The value of whichever of `words` comes next.
#[inline]
pub fn one_of<'a, T: Copy>(words: Words<T>) -> impl Grammar<'a, T> {
    map_opt(lower_case_word, move |word| value_of(words, word))
}

/// A decimal integer, which must fit `T`.
#[inline]
pub fn integer<T: TryFrom<i128>>(text: &str) -> Parsed<'_, T> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    if !digits.as_bytes().first().is_some_and(u8::is_ascii_digit) {
        return Err(nom::Err::Error(Expected { at: text, what: "" }));
    }
    let number = leading_number(digits.as_bytes()).and_then(|(magnitude, rest)| {
        let value = T::try_from(sign * i128::from(magnitude)).ok()?;
        Some((skip_blanks(&text[text.len() - rest.len()..]), value))
    });
    number.ok_or(nom::Err::Failure(Expected { at: text, what: "an integer that is in range here" }))
}

#[inline]
pub fn required_integer<T: TryFrom<i128>>(text: &str) -> Parsed<'_, T> {
    expect("an integer", integer).parse(text)
}

/// An integer that may also be written `0x...`.
pub fn bit_pattern(text: &str) -> Parsed<'_, u64> {
    let hexadecimal = map_opt(hex_digit1, |digits| u64::from_str_radix(digits, 16).ok());
    let radix = alt((tag("0x"), tag("0X")));
    alt((preceded(radix, token(expect("at most 64 bits", hexadecimal))), integer)).parse(text)
}

pub fn alignment(text: &str) -> Parsed<'_, Align> {
    expect("a power of two", map_opt(integer, Align::new)).parse(text)
}

/// Text between two `quote`s on one line, with them.
pub fn quoted<'a>(quote: &'static str) -> impl Grammar<'a, &'a str> {
    let contents = take_till(move |next| next == '\n' || quote.starts_with(next));
    token(recognize((tag(quote), contents, expect("the closing quote", tag(quote)))))
}

/// A name as it is written: bare, in quotes, or the number of something that has none.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a>(pub &'a str);

impl<'a> Name<'a> {
    pub fn unquoted(self) -> Cow<'a, str> {
        self.0.strip_prefix('"').map_or(self.0.into(), |rest| unescape(&rest[..rest.len() - 1]))
    }

    pub fn number(self) -> Option<u32> {
        self.0.parse().ok()
    }
}

pub fn name(text: &str) -> Parsed<'_, Name<'_>> {
    expect("a name", alt((word, quoted("\"")))).map(Name).parse(text)
}

/// The `1.name` of a block or a stack object. llc never quotes this name, whatever it holds.
#[derive(Clone, Copy, Debug)]
pub struct Numbered<'a> {
    pub text: &'a str,
    pub number: u32,
    pub name: Option<&'a str>,
}

#[inline(always)]
pub fn numbered<'a>(prefix: &'static str) -> impl Grammar<'a, Numbered<'a>> {
    let name = take_while1(|next: char| !next.is_ascii() || is_name_byte(next as u8));
    let parts = preceded(tag(prefix), (required_integer, opt(preceded(tag("."), token(name)))));
    consumed(parts).map(|(text, (number, name))| Numbered { text, number, name })
}

#[inline(always)]
pub fn parenthesized<'a, T>(inner: impl Grammar<'a, T>) -> impl Grammar<'a, T> {
    delimited(symbol("("), inner, expect("')'", symbol(")")))
}

/// `name(arguments)`
#[inline(always)]
pub fn call<'a, T>(name: &'static str, arguments: impl Grammar<'a, T>) -> impl Grammar<'a, T> {
    preceded(keyword(name), expect("'(' and its arguments", parenthesized(arguments)))
}

/// Any number of items, with commas between them.
pub fn list<'a, T>(item: impl Grammar<'a, T>) -> impl Grammar<'a, Vec<T>> {
    opt(separated_list1(symbol(","), item)).map(Option::unwrap_or_default)
}

/// Text of no known form, which starts as a word does.
pub fn phrase(text: &str) -> Parsed<'_, &str> {
    let starts_well =
        |text: &str| text.starts_with(|first: char| first.is_alphabetic() || first == '.');
    verify(anything, starts_well).parse(text)
}

/// All up to the end of this item of a list, with whatever its brackets and quotes hold.
pub fn anything(text: &str) -> Parsed<'_, &str> {
    let (mut rest, mut depth) = (text, 0usize);
    loop {
        match rest.as_bytes() {
            [] | [b'\n' | b';' | b',' | b')' | b'{', ..] | [b':', b':', ..] if depth == 0 => {
                return Ok((rest, text[..text.len() - rest.len()].trim_ascii_end()));
            }
            [] | [b'\n' | b';', ..] => {
                return Err(nom::Err::Failure(Expected { at: rest, what: "a closing bracket" }));
            }
            [b'"', ..] => {
                (rest, _) = quoted("\"").parse(rest)?;
                continue;
            }
            [b'(' | b'[' | b'{' | b'<', ..] => depth += 1,
            [b')' | b']' | b'}' | b'>', ..] => depth = depth.saturating_sub(1),
            _ => {}
        }
        rest = skip_blanks(&rest[rest.ceil_char_boundary(1)..]);
    }
}
