//! The geometry of the plot of pressure along a function. `pressure.html` draws it.

use std::fmt::Write;

use super::live::{Live, Sample};
use crate::analysis::pressure::{Counts, Kind};

pub const WIDTH: f64 = 840.0;
pub const HEIGHT: f64 = 200.0;

/// A longer function shares each column among several lines, and shows their maximum.
const MOST_COLUMNS: usize = 420;

pub struct Plot<'l> {
    live: &'l Live,
    /// The count at the top edge.
    top: u32,
    per_column: usize,
}

pub struct Column {
    pub x: f64,
    pub starts_block: bool,
    live: Counts,
    lines: (usize, usize),
}

impl<'l> Plot<'l> {
    pub fn of(live: &'l Live) -> Self {
        let highest = live.peaks.iter().map(|peak| peak.count).fold(4, u32::max);
        let top = highest.next_multiple_of(grid_step(highest));
        Self { live, top, per_column: live.samples.len().div_ceil(MOST_COLUMNS).max(1) }
    }

    pub fn column_width(&self) -> f64 {
        WIDTH / self.live.samples.len().div_ceil(self.per_column).max(1) as f64
    }

    pub fn y(&self, count: u32) -> f64 {
        HEIGHT * (1.0 - f64::from(count) / f64::from(self.top))
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        let column = |(index, samples): (usize, &[Sample])| Column {
            x: index as f64 * self.column_width(),
            starts_block: samples.iter().any(|sample| sample.starts_block),
            live: samples.iter().fold(Counts::default(), |most, it| most.covering(it.live)),
            lines: (samples[0].line, samples[samples.len() - 1].line),
        };
        self.live.samples.chunks(self.per_column).enumerate().map(column)
    }

    /// An SVG path of steps.
    pub fn path(&self, kind: Kind) -> String {
        let mut path = format!("M0 {HEIGHT}");
        for column in self.columns() {
            let (y, end) = (self.y(column.live[kind]), column.x + self.column_width());
            let _ = write!(path, "V{y:.1}H{end:.1}");
        }
        path
    }

    /// The middle of the column that holds `line`.
    pub fn x(&self, line: usize) -> f64 {
        let index = self.live.samples.partition_point(|sample| sample.line < line);
        ((index / self.per_column) as f64 + 0.5) * self.column_width()
    }

    /// The counts that get a grid line.
    pub fn levels(&self) -> impl Iterator<Item = u32> {
        (0..=self.top).step_by(grid_step(self.top) as usize)
    }

    /// The lines that get a label.
    pub fn ticks(&self) -> impl Iterator<Item = usize> {
        const LABELS: usize = 8;
        let samples = &self.live.samples;
        samples.iter().step_by(samples.len().div_ceil(LABELS).max(1)).map(|sample| sample.line)
    }

    pub fn tooltip(&self, column: &Column) -> String {
        let kinds = self.live.peaks.iter().map(|peak| peak.kind.counted(column.live[peak.kind]));
        let counts = kinds.collect::<Vec<_>>().join(", ");
        match column.lines {
            (first, last) if first == last => format!("after line {first}: {counts}"),
            (first, last) => format!("lines {first} to {last}: up to {counts}"),
        }
    }
}

fn grid_step(top: u32) -> u32 {
    top.div_ceil(8).next_power_of_two()
}
