//! The syntax of function bodies, as nom parsers. LLVM's counterpart is `MILexer` and half of
//! `MIParser`.
//!
//! They know no target and no function: each gives a small tree whose names are slices of the text,
//! and [`read`](super::read) looks those up.

pub mod block;
pub mod instruction;
pub mod memory;
pub mod operand;
pub mod register;
pub mod token;

use nom::error::{ErrorKind, ParseError};
use nom::{IResult, Parser};

pub type Parsed<'a, T> = IResult<&'a str, T, Expected<'a>>;

/// Any parser of this grammar.
pub trait Grammar<'a, T>: Parser<&'a str, Output = T, Error = Expected<'a>> {}

impl<'a, T, P: Parser<&'a str, Output = T, Error = Expected<'a>>> Grammar<'a, T> for P {}

/// Where a parser gave up. Only [`expect`] says what it wanted, so all others leave that empty.
#[derive(Clone, Copy, Debug)]
pub struct Expected<'a> {
    pub at: &'a str,
    pub what: &'static str,
}

impl<'a> ParseError<&'a str> for Expected<'a> {
    #[inline]
    fn from_error_kind(at: &'a str, _: ErrorKind) -> Self {
        Self { at, what: "" }
    }

    #[inline]
    fn append(_: &'a str, _: ErrorKind, inner: Self) -> Self {
        inner
    }
}

/// As nom's `cut`, and names what is missing.
#[inline(always)]
pub fn expect<'a, T>(what: &'static str, mut parser: impl Grammar<'a, T>) -> impl Grammar<'a, T> {
    move |at: &'a str| match parser.parse(at) {
        Err(nom::Err::Error(_)) => Err(nom::Err::Failure(Expected { at, what })),
        done => done,
    }
}
