//! The diff for a terminal: a verdict, the deltas, then the changes in the manner of a unified diff.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::{Delta, runs};
use crate::diagnostic::Color;
use crate::diff::{Cell, Diff, FunctionDiff, Row, Status};

const HEADING: Style = Style::new().bold();
const PLACE: Style = AnsiColor::Cyan.on_default();
const OLD: Style = AnsiColor::Red.on_default();
const NEW: Style = AnsiColor::Green.on_default();

/// In pieces, which a large diff is spared joining.
pub fn text(diff: &Diff, color: Color) -> Vec<String> {
    let write = |part: &dyn Fn(&mut Writer) -> fmt::Result| {
        let mut writer = Writer { out: String::new(), color };
        // Writing to a string cannot fail.
        let _ = part(&mut writer);
        writer.out
    };
    let changes =
        diff.functions.par_iter().map(|function| write(&|writer| writer.changes(function)));
    rayon::iter::once(write(&|writer| writer.opening(diff))).chain(changes).collect()
}

struct Writer {
    out: String,
    color: Color,
}

impl Writer {
    fn styled(&mut self, style: Style, text: impl fmt::Display) -> fmt::Result {
        match self.color {
            Color::Plain => write!(self.out, "{text}"),
            Color::Ansi => write!(self.out, "{style}{text}{style:#}"),
        }
    }

    fn opening(&mut self, diff: &Diff) -> fmt::Result {
        self.styled(HEADING, format_args!("{}: {}", diff.verdict(), diff.tally()))?;
        writeln!(self.out, "\n--- {}\n+++ {}", diff.inputs.old, diff.inputs.new)?;
        for (index, function) in diff.notable().enumerate() {
            self.out += if index == 0 { "\n" } else { "" };
            self.styled(HEADING, &function.name)?;
            write!(self.out, ": {}", function.status.word())?;
            let deltas: Vec<String> =
                function.deltas().filter_map(|delta| describe(&delta, function.status)).collect();
            writeln!(
                self.out,
                "{}{}",
                if deltas.is_empty() { "" } else { "; " },
                deltas.join(", ")
            )?;
        }
        Ok(())
    }

    fn changes(&mut self, function: &FunctionDiff) -> fmt::Result {
        if !function.changes.header.is_empty() {
            self.hunk(&function.name, "header", &function.changes.header)?;
        }
        let mut in_view = runs(&function.changes.body).into_iter().filter(|run| !run.is_folded);
        in_view.try_for_each(|run| self.hunk(&function.name, run.block.unwrap_or("body"), run.rows))
    }

    fn hunk(&mut self, function: &str, place: &str, rows: &[Row]) -> fmt::Result {
        self.out.push('\n');
        self.styled(PLACE, format_args!("@@ {function}: {place}"))?;
        self.out.push('\n');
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
fn describe(delta: &Delta, status: Status) -> Option<String> {
    let Delta { title, values } = delta;
    match status {
        Status::Added | Status::Removed => values
            .old
            .or(values.new)
            .filter(|&value| value > 0)
            .map(|value| format!("{title} {value}")),
        Status::Same | Status::Changed => {
            Some(format!("{title} {} -> {} ({:+})", values.old?, values.new?, delta.step()?))
        }
    }
}
