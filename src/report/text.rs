//! The report for a terminal.

use std::fmt;

use anstyle::{AnsiColor, Style};

use super::picture::{FramePicture, Reason};
use super::wording::Group;
use super::{FunctionReport, Report};
use crate::diagnostic::Color;

/// Wide enough for the longest title, `frame pointer`.
const TITLE_WIDTH: usize = 15;

impl Report {
    pub fn text(&self, color: Color) -> String {
        let describe = |function| Text { function, llvm: self.llvm, color }.to_string();
        self.functions.iter().map(describe).collect::<Vec<_>>().join("\n")
    }
}

struct Text<'a> {
    function: &'a FunctionReport,
    llvm: u32,
    color: Color,
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let FunctionReport { name, processor, wave_size, frame, .. } = self.function;
        let bold = self.style(Style::new().bold());
        writeln!(
            f,
            "{bold}{}{bold:#} ({processor}, wave{wave_size}, LLVM {})",
            name.escape_debug(),
            self.llvm
        )?;
        for (title, value) in self.function.rows() {
            writeln!(f, "  {title:TITLE_WIDTH$}{value}")?;
        }
        for (title, pointer) in frame.pointers() {
            writeln!(f, "  {title:TITLE_WIDTH$}{pointer}")?;
        }
        self.slots(f, frame)?;
        self.lanes(f, frame)
    }
}

impl Text<'_> {
    fn style(&self, style: Style) -> Style {
        if self.color == Color::Ansi { style } else { Style::new() }
    }

    fn reason(&self, reason: Reason) -> String {
        let style = self.style(match reason.group() {
            Group::Saved => AnsiColor::Blue.on_default(),
            Group::WholeWave => AnsiColor::Magenta.on_default(),
            Group::Spill => AnsiColor::Yellow.on_default(),
            Group::Object => AnsiColor::Green.on_default(),
            Group::Unused => Style::new().dimmed(),
        });
        format!("{style}{reason}{style:#}")
    }

    fn slots(&self, f: &mut fmt::Formatter, frame: &FramePicture) -> fmt::Result {
        if frame.slots.is_empty() {
            return Ok(());
        }
        let owners: Vec<String> =
            frame.slots.iter().map(|slot| slot.owner.escape_debug().to_string()).collect();
        let objects: Vec<&str> =
            frame.slots.iter().map(|slot| slot.object.as_deref().unwrap_or("")).collect();
        let (owner_width, object_width) = (widest(&owners, "owner"), widest(&objects, "object"));
        writeln!(
            f,
            "\n  offset   size  {:object_width$}  {:owner_width$}  reason",
            "object", "owner"
        )?;
        for ((slot, owner), object) in frame.slots.iter().zip(&owners).zip(objects) {
            let reason = self.reason(slot.reason);
            writeln!(
                f,
                "  {:6} {:6}  {object:object_width$}  {owner:owner_width$}  {reason}",
                slot.offset, slot.size
            )?;
        }
        Ok(())
    }

    fn lanes(&self, f: &mut fmt::Formatter, frame: &FramePicture) -> fmt::Result {
        let places: Vec<String> = frame.lanes.iter().map(|lane| lane.place()).collect();
        let owners: Vec<&str> = frame.lanes.iter().map(|lane| lane.owner.as_str()).collect();
        let (place_width, owner_width) = (widest(&places, ""), widest(&owners, ""));
        if !places.is_empty() {
            writeln!(f)?;
        }
        for (lane, place) in frame.lanes.iter().zip(places) {
            writeln!(
                f,
                "  {place:place_width$}  {:owner_width$}  {}",
                lane.owner,
                self.reason(lane.reason)
            )?;
        }
        Ok(())
    }
}

/// The width of a column. One long cell runs over, and does not push all the others out.
fn widest(cells: &[impl AsRef<str>], heading: &str) -> usize {
    const MOST: usize = 40;
    cells.iter().map(|cell| cell.as_ref().chars().count()).fold(heading.len(), usize::max).min(MOST)
}
