//! For a terminal: a verdict, the figures, then the changes in the manner of a unified diff.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::table::{Entry, Table, Trend, Value};
use super::{OUTSIDE, runs};
use crate::diagnostic::{Color, uncolored};
use crate::diff::{Cell, Diff, Figure, FunctionDiff, Patch, Row, Status};

/// With more functions than this to list, they get a table.
const MAX_LISTED: usize = 5;

/// A longer name has a line to itself.
const MAX_NAME_WIDTH: usize = 56;

const HEADING: Style = Style::new().bold();
const PLACE: Style = AnsiColor::Cyan.on_default();
const OLD: Style = AnsiColor::Red.on_default();
const NEW: Style = AnsiColor::Green.on_default();

/// In pieces, which a large diff is spared joining.
pub fn diff(diff: &Diff, color: Color) -> Vec<String> {
    let opening = written(color, |writer| {
        writer.opening(diff)?;
        writer.hunks(&diff.outside, |_| OUTSIDE.to_owned())
    });
    let changes = diff.functions.par_iter().map(|own| written(color, |writer| writer.changes(own)));
    rayon::iter::once(opening).chain(changes).collect()
}

pub fn patch(patch: &Patch, color: Color) -> String {
    written(color, |writer| {
        writer.styled(HEADING, format_args!("{}: {}", patch.verdict(), patch.tally()))?;
        writeln!(writer.out, "\n--- {}\n+++ {}", patch.inputs.old, patch.inputs.new)?;
        if !patch.tests.is_empty() {
            writer.table(&Table::of_patch(patch))?;
        }
        let renamed: Vec<String> = patch.renamed.iter().map(|test| test.path.clone()).collect();
        for (title, paths) in [("only renamed", &renamed), ("other files", &patch.others)] {
            if !paths.is_empty() {
                let shown = paths[..paths.len().min(MAX_LISTED)].join(", ");
                write!(writer.out, "\n{title}: {shown}")?;
                match paths.len().saturating_sub(MAX_LISTED) {
                    0 => writeln!(writer.out)?,
                    more => writeln!(writer.out, " and {more} more")?,
                }
            }
        }
        Ok(())
    })
}

fn written(color: Color, write: impl FnOnce(&mut Writer) -> fmt::Result) -> String {
    let mut writer = Writer { out: String::new(), color, styled_until: 0 };
    // Writing to a string cannot fail.
    _ = write(&mut writer);
    writer.uncolor_rest();
    writer.out
}

struct Writer {
    out: String,
    color: Color,
    /// Where the last style ended. What follows may quote an input.
    styled_until: usize,
}

impl Writer {
    fn styled(&mut self, style: Style, text: impl fmt::Display) -> fmt::Result {
        if self.color == Color::Plain {
            return write!(self.out, "{text}");
        }
        self.uncolor_rest();
        write!(self.out, "{style}{}{style:#}", uncolored(text))?;
        self.styled_until = self.out.len();
        Ok(())
    }

    fn uncolor_rest(&mut self) {
        if self.color == Color::Ansi {
            let rest = self.out.split_off(self.styled_until);
            self.out += &uncolored(rest);
        }
    }

    fn opening(&mut self, diff: &Diff) -> fmt::Result {
        self.styled(HEADING, format_args!("{}: {}", diff.verdict(), diff.tally()))?;
        writeln!(self.out, "\n--- {}\n+++ {}", diff.inputs.old, diff.inputs.new)?;
        diff.notes.iter().try_for_each(|note| writeln!(self.out, "note: {note}"))?;
        if diff.notable().count() > MAX_LISTED {
            return self.table(&Table::of_functions(diff.notable()));
        }
        for (index, function) in diff.notable().enumerate() {
            self.out += if index == 0 { "\n" } else { "" };
            self.styled(HEADING, function.title())?;
            let figures: Vec<_> = Figure::all().filter_map(|it| describe(function, it)).collect();
            let joint = if figures.is_empty() { "" } else { "; " };
            writeln!(self.out, ": {}{joint}{}", function.summary(), figures.join(", "))?;
        }
        Ok(())
    }

    fn table(&mut self, table: &Table) -> fmt::Result {
        let name = |entry: &Entry| [if entry.is_nested { "  " } else { "" }, &entry.name].concat();
        let names = table.entries.iter().map(|entry| name(entry).chars().count());
        let name_width = names.max().unwrap_or(0).min(MAX_NAME_WIDTH);
        let width = |(column, figure): (usize, &Figure)| {
            let values = table.entries.iter().map(|entry| entry.values[column].to_string().len());
            values.fold(figure.title().len(), usize::max)
        };
        let widths: Vec<usize> = table.columns.iter().enumerate().map(width).collect();
        if !widths.is_empty() {
            write!(self.out, "\n{:name_width$}", "")?;
            for (figure, width) in table.columns.iter().zip(&widths) {
                write!(self.out, "  {:>width$}", figure.title())?;
            }
        }
        self.out.push('\n');
        for entry in &table.entries {
            let style = if entry.is_nested { Style::new() } else { HEADING };
            self.styled(style, format_args!("{:name_width$}", name(entry)))?;
            if name(entry).chars().count() > name_width {
                write!(self.out, "\n{:name_width$}", "")?;
            }
            for (value, width) in entry.values.iter().zip(&widths) {
                let style = match value.trend() {
                    Some(Trend::Worse) => OLD,
                    Some(Trend::Better) => NEW,
                    None => Style::new(),
                };
                self.styled(style, format_args!("  {:>width$}", value.to_string()))?;
            }
            write!(self.out, "  {}", entry.remark)?;
            self.out.truncate(self.out.trim_end_matches(' ').len());
            self.out.push('\n');
        }
        Ok(())
    }

    fn changes(&mut self, function: &FunctionDiff) -> fmt::Result {
        let title = function.title();
        for peak in &function.peaks {
            self.place(format_args!("{title}: peak of {}", peak.figure.title()))?;
            self.styled(OLD, format_args!("- {}", peak.places.old))?;
            self.out.push('\n');
            self.styled(NEW, format_args!("+ {}", peak.places.new))?;
            self.out.push('\n');
        }
        self.hunks(&function.changes.header, |_| format!("{title}: header"))?;
        self.hunks(&function.changes.body, |block| format!("{title}: {}", block.unwrap_or("body")))
    }

    /// `place` words where a hunk lies, given its block.
    fn hunks(&mut self, rows: &[Row], place: impl Fn(Option<&str>) -> String) -> fmt::Result {
        for run in runs(rows).into_iter().filter(|run| !run.is_folded) {
            self.place(place(run.block))?;
            self.rows(run.rows)?;
        }
        Ok(())
    }

    fn place(&mut self, place: impl fmt::Display) -> fmt::Result {
        self.out.push('\n');
        self.styled(PLACE, format_args!("@@ {place}"))?;
        self.out.write_char('\n')
    }

    fn rows(&mut self, rows: &[Row]) -> fmt::Result {
        for row in rows {
            match (row.status, &row.cells.old, &row.cells.new) {
                (Status::Same, _, Some(new)) => self.out.extend(["  ", new.text(), "\n"]),
                (_, old, new) => {
                    old.iter().try_for_each(|old| self.line("- ", OLD, old))?;
                    new.iter().try_for_each(|new| self.line("+ ", NEW, new))?;
                }
            }
        }
        Ok(())
    }

    fn line(&mut self, sign: &str, style: Style, cell: &Cell) -> fmt::Result {
        if self.color == Color::Plain {
            self.out.extend([sign, cell.text(), "\n"]);
            self.carets(cell);
            return Ok(());
        }
        self.styled(style, sign)?;
        for (piece, is_marked) in cell.pieces() {
            self.styled(if is_marked { style.invert() } else { style }, piece)?;
        }
        self.out.write_char('\n')
    }

    /// Marks the operands where there is no colour to do it.
    fn carets(&mut self, cell: &Cell) {
        const BLANKS: &str = "                                ";
        const CARETS: &str = "^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^";
        if cell.marks.is_empty() {
            return;
        }
        self.out += "? ";
        for (piece, is_marked) in cell.pieces().take(2 * cell.marks.len()) {
            let fill = if is_marked { CARETS } else { BLANKS };
            let width = if piece.is_ascii() { piece.len() } else { piece.chars().count() };
            self.out.extend(
                std::iter::repeat_n(fill, width / fill.len()).chain([&fill[..width % fill.len()]]),
            );
        }
        self.out.push('\n');
    }
}

/// A figure that moved, or one of a function that only one side has.
fn describe(function: &FunctionDiff, figure: Figure) -> Option<String> {
    match Value::of(function, figure) {
        Value::Absent | Value::Steady(_) | Value::Alone(0) => None,
        value => Some(format!("{} {value}", figure.title())),
    }
}
