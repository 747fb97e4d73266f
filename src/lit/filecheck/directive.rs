//! Finds the directives in a check file.

use std::num::NonZeroU32;

use super::options::is_word_byte;
use crate::diagnostic::{Diagnostic, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `CHECK:`, or `CHECK-COUNT-n:`.
    Plain(NonZeroU32),
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
}

#[derive(Clone, Copy, Debug)]
pub struct Directive<'a> {
    pub prefix: &'a str,
    /// The prefix and its suffixes, such as `GCN-NEXT`.
    pub name: &'a str,
    pub kind: Kind,
    /// It has the `{LITERAL}` modifier.
    pub is_literal: bool,
    /// All that follows the colon.
    pub pattern: &'a str,
    /// From 1.
    pub line: usize,
}

/// Which words begin a directive, and which a comment that hides the rest of its line.
pub struct Prefixes<'a> {
    pub check: Vec<&'a str>,
    pub comment: Vec<&'a str>,
}

impl Prefixes<'_> {
    pub fn directives<'t>(
        &self,
        text: &'t str,
    ) -> impl Iterator<Item = Result<Directive<'t>, Diagnostic>> {
        text.lines().zip(1..).filter_map(move |(line, number)| {
            self.in_line(line, number)
                .map_err(|(part, error)| error.at(Span::of(part, text)))
                .transpose()
        })
    }

    fn in_line<'t>(
        &self,
        line: &'t str,
        number: usize,
    ) -> Result<Option<Directive<'t>>, (&'t str, Diagnostic)> {
        let bytes = line.as_bytes();
        let starts_word = |&at: &usize| {
            is_word_byte(bytes[at]) && !bytes[..at].last().copied().is_some_and(is_word_byte)
        };
        for word in (0..line.len()).filter(starts_word).map(|at| &line[at..]) {
            let fitting =
                self.check.iter().chain(&self.comment).filter(|prefix| word.starts_with(**prefix));
            let Some(longest) = fitting.max_by_key(|prefix| prefix.len()) else { continue };
            let (prefix, rest) = word.split_at(longest.len());
            if self.comment.contains(longest) {
                if rest.starts_with(':') {
                    return Ok(None);
                }
                continue;
            }
            let Some((kind, rest)) = suffix(rest).map_err(|error| (prefix, error))? else {
                continue;
            };
            let Some((is_literal, pattern)) = modifiers(rest) else { continue };
            let name = &word[..word.len() - rest.len()];
            if name[prefix.len()..].starts_with('_') {
                let error = Diagnostic::error(format!("misspelled directive `{name}`"));
                return Err((name, error.help("a `-` joins the prefix to its suffix")));
            }
            return Ok(Some(Directive { prefix, name, kind, is_literal, pattern, line: number }));
        }
        Ok(None)
    }
}

fn suffix(text: &str) -> Result<Option<(Kind, &str)>, Diagnostic> {
    const KINDS: [(&str, Kind); 6] = [
        ("NEXT", Kind::Next),
        ("SAME", Kind::Same),
        ("EMPTY", Kind::Empty),
        ("DAG", Kind::Dag),
        ("NOT", Kind::Not),
        ("LABEL", Kind::Label),
    ];
    let Some(text) = text.strip_prefix(['-', '_']) else {
        return Ok(Some((Kind::Plain(NonZeroU32::MIN), text)));
    };
    if let Some(text) = text.strip_prefix("COUNT-") {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        return match text[..text.len() - rest.len()].parse() {
            Ok(count) if rest.starts_with([':', '{']) => Ok(Some((Kind::Plain(count), rest))),
            _ => Err(Diagnostic::error("`-COUNT-` needs a number above zero, then `:`")),
        };
    }
    let kind =
        |text| KINDS.iter().find_map(|&(name, kind)| Some((kind, str::strip_prefix(text, name)?)));
    let Some((first, rest)) = kind(text) else { return Ok(None) };
    if let Some((second, after)) = rest.strip_prefix('-').and_then(kind)
        && (first == Kind::Not) != (second == Kind::Not)
        && first != Kind::Label
        && second != Kind::Label
        && after.starts_with(':')
    {
        return Err(Diagnostic::error("`-NOT` cannot be combined with another suffix"));
    }
    Ok(Some((first, rest)))
}

/// Whether the pattern is literal, and the pattern. None if the word turns out to be no directive.
fn modifiers(text: &str) -> Option<(bool, &str)> {
    if let Some(pattern) = text.strip_prefix(':') {
        return Some((false, pattern));
    }
    let list = text.strip_prefix('{')?;
    let rest = list.trim_start_matches(|c| "LITERAL, \t".contains(c));
    let is_literal =
        list[..list.len() - rest.len()].split(',').all(|modifier| modifier.trim() == "LITERAL");
    rest.strip_prefix("}:").filter(|_| is_literal).map(|pattern| (true, pattern))
}
