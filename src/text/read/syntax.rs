//! Runs the [grammar](crate::text::grammar), and finds its slices in the file.

use nom::combinator::eof;
use nom::sequence::terminated;

use super::Reader;
use crate::diagnostic::{Diagnostic, Span};
use crate::text::Result;
use crate::text::grammar::token::skip_blanks;
use crate::text::grammar::{Expected, Grammar, expect};
use crate::text::scanner::Scanner;
use crate::text::yaml::Node;

impl Reader<'_> {
    /// What `parser` makes of the start of `rest`, which moves on.
    #[inline(always)]
    pub(super) fn parse<'t, T>(
        &self,
        rest: &mut &'t str,
        mut parser: impl Grammar<'t, T>,
    ) -> Result<T> {
        match parser.parse(rest) {
            Ok((after, value)) => {
                *rest = after;
                Ok(value)
            }
            Err(nom::Err::Error(error) | nom::Err::Failure(error)) => Err(self.syntax_error(error)),
            Err(nom::Err::Incomplete(_)) => {
                Err(self.syntax_error(Expected { at: rest, what: "more" }))
            }
        }
    }

    /// What `parser` makes of the whole of a header's value.
    pub(super) fn parse_node<'t, T>(
        &self,
        node: &Node<'t>,
        parser: impl Grammar<'t, T>,
    ) -> Result<T> {
        let whole = terminated(parser, expect("the end of the value", eof));
        self.parse(&mut skip_blanks(node.text()?), whole).map_err(|e| node.error(e.message()))
    }

    /// Where `text` stands, less the blanks at its end. A header's value that had escapes stands
    /// nowhere, and is placed at the function's name.
    #[inline]
    pub(super) fn span(&self, text: &str) -> Span {
        let start = text.as_ptr().addr().wrapping_sub(self.input.file.as_ptr().addr());
        match start <= self.input.file.len() {
            true => Span::new(start..start + text.trim_ascii_end().len()),
            false => self.func.span,
        }
    }

    #[cold]
    pub(super) fn error(&self, text: &str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.span(text))
    }

    #[cold]
    pub(super) fn syntax_error(&self, Expected { at, what }: Expected) -> Diagnostic {
        Scanner::new(at, self.span(at).start as usize).expected(what)
    }
}
