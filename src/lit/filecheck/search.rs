//! Finds a pattern in text as POSIX would: the leftmost match, then the longest, with earlier
//! pieces greedier.
//!
//! The pieces are matched one after another, with backtracking. That gives back-references, which
//! the regex crates lack, and spares compiling a new expression for each value that a variable
//! takes.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effort::Effort;
use super::numeric::undefined;
use super::options::Case;
use super::pattern::{Pattern, Piece};
use super::regexes::{RegexId, Regexes};
use crate::diagnostic::Diagnostic;

/// What it costs to set up a search, in steps of [`Effort`].
const SETUP_STEPS: usize = 32;

/// How many of a pattern's variables a mismatch gives the values of.
const MAX_EXPLAINED: usize = 32;

#[derive(Default)]
pub struct Variables {
    pub strings: FxHashMap<String, Vec<u8>>,
    pub numbers: FxHashMap<String, i128>,
}

impl Variables {
    pub fn forget_locals(&mut self) {
        self.strings.retain(|name, _| name.starts_with('$'));
        self.numbers.retain(|name, _| name.starts_with('$'));
    }
}

/// A piece, with its variables filled in.
enum Step<'a> {
    Bytes(Cow<'a, [u8]>),
    Regex(RegexId),
    Repeat(usize),
}

pub struct Searcher {
    pub regexes: Regexes,
    pub variables: Variables,
    pub effort: Effort,
}

impl Searcher {
    /// The first match in `text`, whose ends count as the ends of lines. A match sets the pattern's
    /// variables.
    pub fn find(
        &mut self,
        pattern: &Pattern,
        text: &[u8],
    ) -> Result<Option<Range<usize>>, Diagnostic> {
        let steps = pattern
            .pieces
            .iter()
            .map(|piece| step(piece, &self.variables))
            .collect::<Result<Vec<_>, _>>()?;
        self.effort.spend(SETUP_STEPS + steps.len())?;
        let mut search = Search::new(&steps, text, &mut self.regexes, &mut self.effort);
        let Some(bounds) = search.leftmost()? else { return Ok(None) };
        for capture in &pattern.captures {
            let matched = &text[bounds[capture.piece]..bounds[capture.piece + 1]];
            match capture.format {
                Some(format) => {
                    _ = self.variables.numbers.insert(capture.name.clone(), format.read(matched)?)
                }
                None => drop(self.variables.strings.insert(capture.name.clone(), matched.to_vec())),
            }
        }
        Ok(bounds.first().zip(bounds.last()).map(|(&start, &end)| start..end))
    }

    /// What the pattern's variables and expressions stand for, to explain a mismatch.
    pub fn substitutions(&self, pattern: &Pattern) -> Vec<String> {
        let explain = |piece| match (piece, step(piece, &self.variables)) {
            (Piece::Variable(name), Ok(Step::Bytes(value))) => {
                Some(format!("`{name}` is `{}`", value.escape_ascii()))
            }
            (Piece::Number(..), Ok(Step::Bytes(value))) => {
                Some(format!("the number is {}", value.escape_ascii()))
            }
            _ => None,
        };
        pattern.pieces.iter().filter_map(explain).take(MAX_EXPLAINED).collect()
    }
}

fn step<'a>(piece: &'a Piece, variables: &'a Variables) -> Result<Step<'a>, Diagnostic> {
    Ok(match piece {
        Piece::Text(text) => Step::Bytes(text.as_bytes().into()),
        Piece::Regex(id) => Step::Regex(*id),
        Piece::Variable(name) => {
            Step::Bytes(variables.strings.get(name).ok_or_else(|| undefined(name))?.into())
        }
        Piece::Repeat(piece) => Step::Repeat(*piece),
        Piece::Number(expr, format) => {
            Step::Bytes(format.spell(expr.value(&variables.numbers)?)?.into_bytes().into())
        }
    })
}

/// The index of a step, and a place in the text at which to begin it.
type Attempt = (usize, usize);

struct Search<'a> {
    steps: &'a [Step<'a>],
    text: &'a [u8],
    regexes: &'a mut Regexes,
    effort: &'a mut Effort,
    /// Where each step of the match in hand starts, and then where the last one ends.
    bounds: Vec<usize>,
    pending: Vec<Attempt>,
    /// The regex steps begun so far, which could find nothing new. None if a back-reference could
    /// make them.
    tried: Option<FxHashSet<Attempt>>,
    /// No attempt lies beyond this place.
    furthest: usize,
}

impl<'a> Search<'a> {
    fn new(
        steps: &'a [Step<'a>],
        text: &'a [u8],
        regexes: &'a mut Regexes,
        effort: &'a mut Effort,
    ) -> Self {
        let tried =
            (!steps.iter().any(|step| matches!(step, Step::Repeat(_)))).then(FxHashSet::default);
        let bounds = vec![0; steps.len() + 1];
        Self { steps, text, regexes, effort, bounds, pending: Vec::new(), tried, furthest: 0 }
    }

    /// The bounds of the first match.
    fn leftmost(&mut self) -> Result<Option<Vec<usize>>, Diagnostic> {
        let finder = match self.steps.first() {
            Some(Step::Bytes(first)) if self.regexes.case() == Case::Exact => {
                Some(memmem::Finder::new(first))
            }
            _ => None,
        };
        let mut start = 0;
        while let Some(rest) = self.text.get(start..) {
            let skipped = match (&finder, self.steps.first()) {
                (Some(finder), _) => finder.find(rest),
                (None, Some(&Step::Regex(id))) => Some(self.regexes.skip(id, rest)),
                (None, _) => Some(0),
            };
            self.effort.compare(skipped.unwrap_or(rest.len()))?;
            let Some(skipped) = skipped else { break };
            if let Some(bounds) = self.longest_from(start + skipped)? {
                return Ok(Some(bounds));
            }
            start += skipped + 1;
        }
        Ok(None)
    }

    fn longest_from(&mut self, start: usize) -> Result<Option<Vec<usize>>, Diagnostic> {
        if start > self.furthest {
            self.tried.iter_mut().for_each(|tried| *tried = FxHashSet::default());
        }
        let mut best: Option<Vec<usize>> = None;
        self.pending.push((0, start));
        while let Some((index, at)) = self.pending.pop() {
            self.effort.spend(1)?;
            self.bounds[index] = at;
            self.furthest = self.furthest.max(at);
            match self.steps.get(index) {
                Some(Step::Regex(id)) => self.match_regex(*id, (index, at))?,
                Some(Step::Bytes(bytes)) => self.match_bytes(bytes, (index, at))?,
                Some(&Step::Repeat(piece)) => {
                    self.match_bytes(
                        &self.text[self.bounds[piece]..self.bounds[piece + 1]],
                        (index, at),
                    )?;
                }
                None if best.as_ref().is_some_and(|best| best[index] >= at) => {}
                None => self.effort.spend(best.insert(self.bounds.clone()).len())?,
            }
        }
        Ok(best)
    }

    fn match_regex(
        &mut self,
        id: RegexId,
        attempt @ (index, at): Attempt,
    ) -> Result<(), Diagnostic> {
        // The first step is begun only once at each place anyway.
        if let Some(tried) = self.tried.as_mut().filter(|_| index > 0) {
            if !tried.insert(attempt) {
                return Ok(());
            }
            self.effort.keep(size_of::<Attempt>())?;
        }
        let room = self.pending.capacity();
        self.regexes
            .ends(id, self.text, at, self.effort, |end| self.pending.push((index + 1, end)))?;
        self.effort.keep((self.pending.capacity() - room) * size_of::<Attempt>())
    }

    fn match_bytes(&mut self, bytes: &[u8], (index, at): Attempt) -> Result<(), Diagnostic> {
        let Some(there) = self.text.get(at..at + bytes.len()) else { return Ok(()) };
        let is_same = match self.regexes.case() {
            Case::Exact => there == bytes,
            Case::Ignored => there.eq_ignore_ascii_case(bytes),
        };
        self.pending.extend(is_same.then_some((index + 1, at + bytes.len())));
        self.effort.compare(bytes.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn searches_share_one_allowance() {
        let mut regexes = Regexes::new(Case::Exact);
        let any = Piece::Regex(regexes.add("a*").unwrap());
        let pieces = vec![any.clone(), any, Piece::Repeat(0), Piece::Text("b".into())];
        let pattern = Pattern { pieces, captures: Vec::new() };
        let mut searcher =
            Searcher { regexes, variables: Variables::default(), effort: Effort::of(100_000) };
        let mut search = || searcher.find(&pattern, &[b'a'; 30]);
        assert_eq!(search(), Ok(None));
        assert!((0..100).any(|_| search().is_err()));
    }
}
