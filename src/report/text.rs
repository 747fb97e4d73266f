//! The report for a terminal.

use std::fmt;

use anstyle::{AnsiColor, Style};

use super::live::Peak;
use super::picture::{FramePicture, Reason};
use super::summary::Table;
use super::wording::Group;
use super::{FunctionReport, Report};
use crate::diagnostic::{Color, uncolored};

/// Wide enough for the longest title, `frame pointer`.
const TITLE_WIDTH: usize = 15;

/// How many of the registers at a peak are listed.
const LISTED: usize = 8;

/// How many characters of the instruction at a peak are shown.
const QUOTED: usize = 72;

impl Report {
    pub fn text(&self, color: Color) -> String {
        let llvm = &self.release();
        let describe = |function| Text { function, llvm, color }.to_string();
        let summary = self.summary().map(|table| table.to_string());
        summary
            .into_iter()
            .chain(self.functions.iter().map(describe))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}  function", self.titles.join("  "))?;
        for (name, cells) in &self.rows {
            for (title, cell) in self.titles.iter().zip(cells) {
                write!(f, "{cell:>0$}  ", title.len())?;
            }
            writeln!(f, "{}", name.escape_debug())?;
        }
        Ok(())
    }
}

struct Text<'a> {
    function: &'a FunctionReport,
    llvm: &'a str,
    color: Color,
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { function, llvm, .. } = self;
        let (name, bold) = (function.name().escape_debug(), self.style(Style::new().bold()));
        writeln!(f, "{bold}{name}{bold:#} ({}, {llvm})", uncolored(function.target()))?;
        for (title, value) in function.rows() {
            writeln!(f, "  {title:TITLE_WIDTH$}{}", uncolored(value))?;
        }
        for peak in function.live().iter().flat_map(|live| &live.peaks) {
            write!(f, "\n{}", uncolored(peak))?;
        }
        let Some(frame) = function.frame() else { return Ok(()) };
        for (title, pointer) in frame.pointers() {
            writeln!(f, "  {title:TITLE_WIDTH$}{pointer}")?;
        }
        self.slots(f, frame)?;
        self.lanes(f, frame)
    }
}

impl fmt::Display for Peak {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let instruction = self.text.split(" :: ").next().unwrap_or_default();
        let cut = if instruction.chars().count() > QUOTED { "..." } else { "" };
        writeln!(f, "  {}: {instruction:.QUOTED$}{cut}", self.heading())?;
        writeln!(f, "    live  written  next read  register")?;
        let (listed, others) = self.live.split_at(LISTED.min(self.live.len()));
        for reg in listed {
            let [written, read] = reg.lines();
            writeln!(
                f,
                "    {:4}  {written:>7}  {read:>9}  {}:{}",
                reg.count, reg.register, reg.class
            )?;
        }
        if !others.is_empty() {
            let count: u32 = others.iter().map(|reg| reg.count).sum();
            writeln!(f, "    {count:4}  {:18}  {} more", "", others.len())?;
        }
        Ok(())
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
        let objects: Vec<String> = frame
            .slots
            .iter()
            .map(|slot| uncolored(slot.object.as_deref().unwrap_or("")))
            .collect();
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
