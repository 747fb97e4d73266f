//! Finds a pattern in text as POSIX would: the leftmost match, then the longest, with earlier pieces greedier.
//!
//! The pieces are matched one after another, with backtracking. That gives back-references, which the regex
//! crates lack, and spares compiling a new expression for each value that a variable takes.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::numeric::undefined;
use super::options::Case;
use super::pattern::{Pattern, Piece};
use super::posix::{RegexId, Regexes};
use crate::diagnostic::Diagnostic;

/// Steps allowed to one search, beyond [`STEPS_PER_BYTE`], so that no pattern can hang a test.
const BASE_STEPS: usize = 50_000_000;
const STEPS_PER_BYTE: usize = 1000;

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
}

impl Searcher {
    /// The first match in `text`, whose ends count as the ends of lines. A match sets the pattern's variables.
    pub fn find(&mut self, pattern: &Pattern, text: &[u8]) -> Result<Option<Range<usize>>, Diagnostic> {
        let steps = pattern.pieces.iter().map(|piece| step(piece, &self.variables)).collect::<Result<Vec<_>, _>>()?;
        let budget = BASE_STEPS.saturating_add(text.len().saturating_mul(STEPS_PER_BYTE));
        let mut search =
            Search { steps: &steps, text, regexes: &mut self.regexes, tried: FxHashSet::default(), budget };
        let Some(bounds) = search.leftmost()? else { return Ok(None) };
        for capture in &pattern.captures {
            let matched = &text[bounds[capture.piece]..bounds[capture.piece + 1]];
            match capture.format {
                Some(format) => drop(self.variables.numbers.insert(capture.name.clone(), format.read(matched)?)),
                None => drop(self.variables.strings.insert(capture.name.clone(), matched.to_vec())),
            }
        }
        Ok(bounds.first().zip(bounds.last()).map(|(&start, &end)| start..end))
    }

    /// What the pattern's variables and expressions stand for, to explain a mismatch.
    pub fn substitutions(&self, pattern: &Pattern) -> Vec<String> {
        let explain = |piece| match (piece, step(piece, &self.variables)) {
            (Piece::Variable(name), Ok(Step::Bytes(value))) => Some(format!("`{name}` is `{}`", value.escape_ascii())),
            (Piece::Number(..), Ok(Step::Bytes(value))) => Some(format!("the number is {}", value.escape_ascii())),
            _ => None,
        };
        pattern.pieces.iter().filter_map(explain).collect()
    }
}

fn step<'a>(piece: &'a Piece, variables: &'a Variables) -> Result<Step<'a>, Diagnostic> {
    Ok(match piece {
        Piece::Text(text) => Step::Bytes(text.as_bytes().into()),
        Piece::Regex(id) => Step::Regex(*id),
        Piece::Variable(name) => Step::Bytes(variables.strings.get(name).ok_or_else(|| undefined(name))?.into()),
        Piece::Repeat(piece) => Step::Repeat(*piece),
        Piece::Number(expr, format) => Step::Bytes(format.spell(expr.value(&variables.numbers)?)?.into_bytes().into()),
    })
}

struct Search<'a> {
    steps: &'a [Step<'a>],
    text: &'a [u8],
    regexes: &'a mut Regexes,
    /// The regex steps begun so far, each with its place. Beginning one there again could find nothing new.
    tried: FxHashSet<(usize, usize)>,
    budget: usize,
}

impl Search<'_> {
    /// Where each step of the first match starts, and then where the last one ends.
    fn leftmost(&mut self) -> Result<Option<Vec<usize>>, Diagnostic> {
        let finder = match self.steps.first() {
            Some(Step::Bytes(first)) if self.regexes.case() == Case::Exact => Some(memmem::Finder::new(first)),
            _ => None,
        };
        let can_remember = !self.steps.iter().any(|step| matches!(step, Step::Repeat(_)));
        let mut bounds = vec![0; self.steps.len() + 1];
        let mut pending = Vec::new();
        let mut best: Option<Vec<usize>> = None;
        let mut start = 0;
        while best.is_none() && start <= self.text.len() {
            match finder.as_ref().map(|finder| finder.find(&self.text[start..])) {
                Some(None) => break,
                skipped => start += skipped.flatten().unwrap_or(0),
            }
            pending.push((0, start));
            while let Some((index, at)) = pending.pop() {
                bounds[index] = at;
                let mut reach = |end| pending.push((index + 1, end));
                let cost = match self.steps.get(index) {
                    Some(Step::Regex(_)) if index > 0 && can_remember && !self.tried.insert((index, at)) => 0,
                    Some(Step::Regex(id)) => self.regexes.ends(*id, self.text, at, reach),
                    Some(Step::Bytes(bytes)) => self.after(bytes, at).map(&mut reach).map_or(0, |()| bytes.len()),
                    Some(&Step::Repeat(piece)) => {
                        let bytes = &self.text[bounds[piece]..bounds[piece + 1]];
                        self.after(bytes, at).map(&mut reach).map_or(0, |()| bytes.len())
                    }
                    None if best.as_ref().and_then(|best| best.last()).is_some_and(|&end| end >= at) => 0,
                    None => best.insert(bounds.clone()).len(),
                };
                self.spend(cost + 1)?;
            }
            start += 1;
        }
        Ok(best)
    }

    /// Where `bytes` end, if they stand at `at`.
    fn after(&self, bytes: &[u8], at: usize) -> Option<usize> {
        let there = self.text.get(at..at + bytes.len())?;
        let is_same = match self.regexes.case() {
            Case::Exact => there == bytes,
            Case::Ignored => there.eq_ignore_ascii_case(bytes),
        };
        is_same.then_some(at + bytes.len())
    }

    fn spend(&mut self, steps: usize) -> Result<(), Diagnostic> {
        let too_slow = || Diagnostic::error("the pattern can match in too many ways").help("narrow its `.*` parts");
        self.budget = self.budget.checked_sub(steps).ok_or_else(too_slow)?;
        Ok(())
    }
}
