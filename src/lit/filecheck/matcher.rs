//! Holds an input to a list of checks.

use std::ops::Range;

use super::directive::Kind;
use super::options::Options;
use super::pattern::Pattern;
use super::search::Searcher;
use crate::diagnostic::{Diagnostic, Span};

/// How many lines past the last match may be offered as the one that a failed check meant.
const LINES_NEAR: usize = 40;

/// How many of a pattern's words are looked for in each of those lines.
const WORDS_COMPARED: usize = 40;

pub struct Check<'a> {
    pub name: &'a str,
    pub kind: Kind,
    pub pattern: Pattern,
    /// The pattern as written.
    pub text: &'a str,
    /// None for one from the command line.
    pub span: Option<Span>,
}

/// A check that failed.
pub struct Mismatch {
    /// Placed in the check file.
    pub error: Diagnostic,
    /// Placed in the input.
    pub notes: Vec<Diagnostic>,
}

pub struct Matcher<'a> {
    pub options: &'a Options,
    pub searcher: Searcher,
    pub implicit_nots: &'a [Check<'a>],
    pub input: &'a str,
}

type Found<T> = Result<T, Mismatch>;

impl<'a> Matcher<'a> {
    /// Labels cut the input into regions first, so that a mismatch in one leaves the others to be
    /// checked.
    pub fn run(mut self, checks: &'a [Check<'a>]) -> Vec<Mismatch> {
        let mut mismatches = Vec::new();
        let mut start = 0;
        let ends_in_label = checks.last().is_none_or(|check| check.kind == Kind::Label);
        let tail = ends_in_label.then_some(&[][..]);
        for (index, checks) in
            checks.split_inclusive(|check| check.kind == Kind::Label).chain(tail).enumerate()
        {
            let rest = start..self.input.len();
            let label = checks.last().filter(|check| check.kind == Kind::Label);
            let end = match label.map(|label| self.require(label, rest.clone())).transpose() {
                Ok(found) => found.unwrap_or(rest).end,
                Err(mismatch) => {
                    mismatches.push(mismatch);
                    break;
                }
            };
            if index > 0 && self.options.enable_var_scope {
                self.searcher.variables.forget_locals();
            }
            mismatches.extend(self.region(checks, start..end).err());
            if self.searcher.effort.is_spent() {
                break;
            }
            start = end;
        }
        mismatches
    }

    fn region(&mut self, checks: &'a [Check<'a>], mut rest: Range<usize>) -> Found<()> {
        // Those that must not match between the last match and the next.
        let mut nots: Vec<&Check> = self.implicit_nots.iter().collect();
        for group in checks.chunk_by(|one, next| one.kind == Kind::Dag && next.kind == Kind::Dag) {
            let (matched, implied) = match group {
                [not @ Check { kind: Kind::Not, .. }] => {
                    nots.push(not);
                    continue;
                }
                [check] if check.kind != Kind::Dag => {
                    (self.in_order(check, rest.clone())?, self.implicit_nots)
                }
                dags => (self.in_any_order(dags, rest.clone())?, &[][..]),
            };
            self.forbid(&nots, rest.start..matched.start)?;
            nots.clear();
            nots.extend(implied);
            rest.start = matched.end;
        }
        // What follows a label is the next region's business.
        if checks.last().is_some_and(|check| check.kind == Kind::Label) {
            Ok(())
        } else {
            self.forbid(&nots, rest)
        }
    }

    fn in_order(&mut self, check: &Check, rest: Range<usize>) -> Found<Range<usize>> {
        let mut matched = self.require(check, rest.clone())?;
        let lines_due = match check.kind {
            Kind::Plain(count) => {
                for _ in 1..count.get() {
                    let end = self.require(check, matched.end..rest.end)?.end;
                    // An empty match would be found again for ever.
                    if std::mem::replace(&mut matched.end, end) == end {
                        break;
                    }
                }
                return Ok(matched);
            }
            Kind::Same => 0,
            Kind::Next => 1,
            Kind::Empty => {
                // Its pattern takes in the end of the line before.
                matched.start += 1;
                1
            }
            Kind::Not | Kind::Dag | Kind::Label => return Ok(matched),
        };
        let skipped = &self.input.as_bytes()[rest.start..matched.start];
        let mut line_ends = memchr::memchr_iter(b'\n', skipped);
        if line_ends.clone().count() == lines_due {
            return Ok(matched);
        }
        let due = if lines_due == 0 { "the same line as" } else { "the line after" };
        let first_difference =
            line_ends.next().map_or(rest.start, |end| rest.start + end + lines_due);
        let notes = vec![
            note("expected here", first_difference..first_difference),
            note("found here", matched),
        ];
        Err(self.mismatch(check, &format!("not on {due} the previous match"), notes))
    }

    /// Gives each of `dags` its first match that overlaps no other's. Returns the stretch that they
    /// span.
    fn in_any_order(&mut self, dags: &[Check], rest: Range<usize>) -> Found<Range<usize>> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        for dag in dags {
            let mut from = rest.start;
            loop {
                let found = self.require(dag, from..rest.end)?;
                let place = taken.partition_point(|other| other.end <= found.start);
                match taken.get(place) {
                    Some(other)
                        if other.start < found.end
                            && !self.options.allow_deprecated_dag_overlap =>
                    {
                        from = other.end
                    }
                    _ => break taken.insert(place, found),
                }
            }
        }
        let span =
            taken.into_iter().reduce(|all, one| all.start.min(one.start)..all.end.max(one.end));
        Ok(span.unwrap_or(rest))
    }

    fn forbid(&mut self, nots: &[&Check], within: Range<usize>) -> Found<()> {
        for not in nots {
            if let Some(found) = self.find(not, within.clone())? {
                return Err(self.mismatch(
                    not,
                    "excluded string found in input",
                    vec![note("found here", found)],
                ));
            }
        }
        Ok(())
    }

    fn require(&mut self, check: &Check, within: Range<usize>) -> Found<Range<usize>> {
        self.find(check, within.clone())?.ok_or_else(|| {
            let nearest = self
                .nearest_line(check.text, within.clone())
                .filter(|line| line.start > within.start);
            let nearest = nearest.map(|line| note("the nearest line", line));
            let notes =
                [note("searched from here", within.start..within.start)].into_iter().chain(nearest);
            self.mismatch(check, "expected string not found in input", notes.collect())
        })
    }

    fn find(&mut self, check: &Check, within: Range<usize>) -> Found<Option<Range<usize>>> {
        let found = self.searcher.find(&check.pattern, &self.input.as_bytes()[within.clone()]);
        let found =
            found.map_err(|error| Mismatch { error: error.at(check.span), notes: Vec::new() })?;
        Ok(found.map(|found| within.start + found.start..within.start + found.end))
    }

    /// The line near the start of `within` that shares the most words with `pattern`.
    fn nearest_line(&self, pattern: &str, within: Range<usize>) -> Option<Range<usize>> {
        let words = || {
            pattern
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty())
        };
        let shared = |line: &str| {
            words()
                .take(WORDS_COMPARED)
                .filter(|word| line.contains(word))
                .map(str::len)
                .sum::<usize>()
        };
        let lines = self
            .input
            .get(within)?
            .lines()
            .take(LINES_NEAR)
            .map(|line| (shared(line), line.trim()));
        let (_, line) = lines
            .filter(|&(shared, _)| shared > 0)
            .min_by_key(|&(shared, _)| std::cmp::Reverse(shared))?;
        Some(Span::of(line, self.input).range())
    }

    fn mismatch(&self, check: &Check, fault: &str, notes: Vec<Diagnostic>) -> Mismatch {
        let mut error = Diagnostic::error(format!("{}: {fault}", check.name)).at(check.span);
        let values = self.searcher.substitutions(&check.pattern);
        if !values.is_empty() {
            error = error.help(values.join(", "));
        }
        Mismatch { error, notes }
    }
}

fn note(text: &str, place: Range<usize>) -> Diagnostic {
    Diagnostic::note(text).at(Span::new(place))
}
