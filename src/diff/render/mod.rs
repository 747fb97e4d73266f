//! Writes a [`Diff`] as text, JSON or HTML. This file holds what they say alike.

mod html;
mod json;
mod text;

use std::fmt;

pub use html::html;
pub use json::json;
pub use text::text;

use super::{Cell, Diff, Figures, FunctionDiff, Input, Row, Sides, Status};

/// How many unchanged rows stay in view on each side of a change.
const CONTEXT: usize = 3;

impl Status {
    fn word(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Changed => "changed",
            Self::Removed => "removed",
            Self::Added => "added",
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.llvm.map_or(Ok(()), |release| write!(f, " (LLVM {release})"))
    }
}

impl Diff {
    fn verdict(&self) -> &'static str {
        if self.is_same() { "same" } else { "different" }
    }

    /// Such as `2 functions changed, 1 added, 7 unchanged`.
    fn tally(&self) -> String {
        let mut parts = Vec::new();
        for status in [Status::Changed, Status::Added, Status::Removed, Status::Same] {
            let count = self.functions.iter().filter(|function| function.status == status).count();
            let noun = match count {
                0 => continue,
                _ if !parts.is_empty() => "",
                1 => " function",
                _ => " functions",
            };
            parts.push(format!(
                "{count}{noun} {}",
                if status == Status::Same { "unchanged" } else { status.word() }
            ));
        }
        if parts.is_empty() { "no functions".to_owned() } else { parts.join(", ") }
    }

    /// Those that changed, and those whose figures did: through a callee, or through what was set aside.
    fn notable(&self) -> impl Iterator<Item = &FunctionDiff> {
        self.functions.iter().filter(|function| {
            function.status != Status::Same || function.deltas().any(|d| d.step().is_some())
        })
    }
}

/// One figure on both sides.
struct Delta {
    title: &'static str,
    values: Sides<Option<u64>>,
}

impl Delta {
    /// How far it moved, if it did.
    fn step(&self) -> Option<i128> {
        self.values
            .both()
            .filter(|values| !values.agree())
            .map(|values| i128::from(values.new) - i128::from(values.old))
    }
}

impl FunctionDiff {
    fn deltas(&self) -> impl Iterator<Item = Delta> {
        let values = self.figures.map(|figures| figures.unwrap_or_default().values());
        let delta = move |(index, title): (usize, &'static str)| Delta {
            title,
            values: values.map(|values| values[index]),
        };
        Figures::TITLES.into_iter().enumerate().map(delta)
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
        cell.text().split_whitespace().next().map(|label| label.trim_end_matches(':'))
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
