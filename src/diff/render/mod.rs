//! Writes a [`Diff`] or a [`Patch`](super::Patch) as text, JSON, Markdown or HTML. This file holds
//! what they say alike.

pub mod html;
pub mod json;
pub mod markdown;
mod table;
pub mod text;

use std::fmt;

use super::align::split_directive;
use super::{Cell, Diff, FunctionDiff, Input, Patch, Place, Row, Status, TestDiff};

/// How many unchanged rows stay in view on each side of a change.
const CONTEXT: usize = 3;

const OUTSIDE: &str = "outside the functions";

impl Status {
    fn word(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Renamed => "renamed",
            Self::Reordered => "reordered",
            Self::Changed => "changed",
            Self::Removed => "removed",
            Self::Added => "added",
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let release = self.llvm.map(|release| format!("LLVM {release}"));
        let facts: Vec<String> = release.into_iter().chain(self.processor.clone()).collect();
        match facts.is_empty() {
            true => f.write_str(&self.name),
            false => write!(f, "{} ({})", self.name, facts.join(", ")),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} after line {}: {}", self.live, self.line, self.text)
    }
}

fn verdict(is_same: bool) -> &'static str {
    if is_same { "same" } else { "different" }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `2 functions changed, 1 added, 7 unchanged`.
fn tally<'d>(functions: impl Iterator<Item = &'d FunctionDiff> + Clone) -> Vec<String> {
    use Status::*;
    let mut parts = Vec::new();
    for status in [Changed, Reordered, Added, Removed, Renamed, Same] {
        let count = functions.clone().filter(|function| function.status == status).count();
        let word = match status {
            Same => "unchanged",
            Renamed => "only renamed",
            _ => status.word(),
        };
        match count {
            0 => {}
            _ if parts.is_empty() => parts.push(format!("{} {word}", counted(count, "function"))),
            _ => parts.push(format!("{count} {word}")),
        }
    }
    parts
}

impl Diff {
    fn verdict(&self) -> &'static str {
        verdict(self.is_same())
    }

    fn tally(&self) -> String {
        let parts = tally(self.functions.iter());
        let functions = if parts.is_empty() { "no functions".to_owned() } else { parts.join(", ") };
        if self.outside.is_empty() { functions } else { format!("{functions}; changes {OUTSIDE}") }
    }

    fn notable(&self) -> impl Iterator<Item = &FunctionDiff> + Clone {
        self.functions.iter().filter(|function| function.is_notable())
    }
}

impl Patch {
    fn verdict(&self) -> &'static str {
        verdict(self.is_same())
    }

    fn functions(&self) -> impl Iterator<Item = &FunctionDiff> + Clone {
        self.tests.iter().chain(&self.renamed).flat_map(|test| &test.diff.functions)
    }

    /// Such as `3 tests changed, 1 only renamed; 7 functions changed, 40 unchanged`.
    fn tally(&self) -> String {
        let mut files = format!("{} changed", counted(self.tests.len(), "test"));
        if !self.renamed.is_empty() {
            files += &format!(", {} only renamed", self.renamed.len());
        }
        if !self.others.is_empty() {
            files += &format!(", {}", counted(self.others.len(), "other file"));
        }
        let functions = tally(self.functions());
        if functions.is_empty() { files } else { format!("{files}; {}", functions.join(", ")) }
    }
}

impl TestDiff {
    /// What happened to it that its functions' figures do not tell.
    fn remarks(&self) -> Vec<String> {
        if self.status != Status::Changed {
            return vec![format!("{} file", self.status.word())];
        }
        let mut kinds: Vec<&str> = self.switches().collect();
        kinds.extend(self.has_other_changed_lines().then_some("other"));
        let lines = (!kinds.is_empty()).then(|| format!("{} lines changed", kinds.join(", ")));
        lines.into_iter().chain(self.diff.notes.iter().cloned()).collect()
    }
}

impl FunctionDiff {
    fn title(&self) -> String {
        match &self.prefix {
            Some(prefix) => format!("{} [{prefix}]", self.name),
            None => self.name.clone(),
        }
    }

    /// Its status, and any doubt about it.
    fn summary(&self) -> String {
        let word = self.status.word();
        self.doubt.map_or(word.to_owned(), |doubt| format!("{word}, but {doubt}"))
    }
}

impl Cell {
    /// The text in pieces, each with whether it is marked.
    fn pieces(&self) -> impl Iterator<Item = (&str, bool)> {
        let (text, mut start) = (self.text(), 0);
        let ends = self
            .marks
            .iter()
            .flat_map(|mark| [(mark.range().start, false), (mark.range().end, true)]);
        ends.chain([(text.len(), false)]).map(move |(end, is_marked)| {
            (&text[std::mem::replace(&mut start, end)..end], is_marked)
        })
    }
}

impl Row {
    /// The block that it opens, if it is a label.
    fn label(&self) -> Option<&str> {
        let cell = self.cells.new.as_ref().or(self.cells.old.as_ref()).filter(|_| self.is_label)?;
        let line = split_directive(cell.text()).1.trim_start_matches([' ', ';']);
        line.split_whitespace().next().map(|label| label.trim_end_matches(':'))
    }
}

/// Consecutive rows that are all in view or all folded away.
struct Run<'d> {
    rows: &'d [Row],
    is_folded: bool,
    /// Where its first change lies.
    block: Option<&'d str>,
}

fn runs(rows: &[Row]) -> Vec<Run<'_>> {
    let is_change = |row: &Row| row.status != Status::Same;
    let near = |at: usize| &rows[at.saturating_sub(CONTEXT)..rows.len().min(at + CONTEXT + 1)];
    let in_view: Vec<bool> = (0..rows.len()).map(|at| near(at).iter().any(is_change)).collect();
    let (mut rest, mut last_label) = (rows, None);
    let run = |alike: &[bool]| {
        let rows = rest.split_off(..alike.len()).unwrap_or_default();
        let lead = rows.iter().position(is_change).map_or(&[][..], |first| &rows[..=first]);
        let block = lead.iter().rev().find_map(Row::label).or(last_label);
        last_label = rows.iter().rev().find_map(Row::label).or(last_label);
        Run { rows, is_folded: lead.is_empty(), block }
    };
    in_view.chunk_by(bool::eq).map(run).collect()
}
